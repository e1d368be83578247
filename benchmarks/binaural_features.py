"""Dry audio through a measured binaural room, the front end and the detector."""

import sys
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

sys.path.append(str(Path(__file__).parents[1] / "training"))
from scene_features import analyze_scene

from robot_audition.acoustics import vad
from robot_audition.kernels import kernel
from robot_audition.microphones import Microphones

RATE_HZ, BLOCK = 16_000, 320
HEAD = Microphones()
MAX_AZIMUTH_DEG = 70


def read_audio(path):
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return signal.resample_poly(samples[:, 0], RATE_HZ, rate)


def find_loud_blocks(samples, range_db):
    power = np.mean(samples[: len(samples) // BLOCK * BLOCK].reshape(-1, BLOCK) ** 2, axis=1)
    return power > np.percentile(power, 98) * 10 ** (-range_db / 10)


class BinauralRoom:
    def __init__(self, path):
        with np.load(path) as stored:
            is_frontal = np.abs(stored["azimuth_deg"]) <= MAX_AZIMUTH_DEG
            self.azimuth = np.radians(stored["azimuth_deg"][is_frontal])
            responses = stored["ir"][is_frontal].astype(np.float32)
        latency = int(np.median(np.abs(responses).max(axis=2).argmax(axis=1)))
        self.responses = responses[:, max(latency - 24, 0) :]

    def render_source(self, samples, index):
        """Return (samples, 2) audio of unit power from the azimuth at `index`."""
        audio = signal.oaconvolve(samples[:, None], self.responses[index], axes=0)[: len(samples)]
        return audio / np.sqrt(np.mean(audio**2))

    def compute_features(self, audio, indices, snr_db, rng):
        """Return `audio` with low-pass noise added, and its (tracks, blocks, features)."""
        noise = signal.lfilter([0.19**0.5], [1, -0.9], rng.normal(size=audio.shape), axis=0)
        audio = 0.02 * (audio + noise * 10 ** (-snr_db / 20))
        azimuth = np.tile(self.azimuth[indices], (len(audio) // BLOCK, 1))
        directions = np.stack([np.cos(azimuth), np.sin(azimuth), 0 * azimuth], axis=-1)
        features = analyze_scene(audio, RATE_HZ, HEAD, directions, np.zeros(len(azimuth)))
        return audio.astype(np.float32), features.transpose(1, 0, 2).copy()


@kernel
def run_detector(weights, features):
    state = np.zeros(vad.DETECTOR_STATE_LENGTH, np.float32)
    logits = np.empty((len(features), vad.LOGIT_COUNT), np.float32)
    for block in range(len(features)):
        vad.detect_speech(weights, features[block], state, logits[block])
    return logits

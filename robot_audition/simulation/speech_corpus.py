"""Dry speech for simulated talkers: the bundled voices, or a directory of the user's."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr

from robot_audition.errors import InputError

RATE_HZ = 16_000  # scenes are rendered at the bandwidth of the speech, then resampled
BUNDLED_SPEECH_DIRECTORY = Path(__file__).parent / "speech"
FRAME_SAMPLES = RATE_HZ // 100
SPEECH_RANGE_DB = 32  # a frame this far under the loud ones is a pause
PHRASE_GAP_FRAMES = 8  # shorter gaps are stop consonants
MAX_PAUSE_FRAMES = 25  # a longer pause would be a gap between turns, not part of one
SPEED_FACTORS = (1.0, 0.88, 1.12, 0.8, 1.2)  # a voice played at another speed is another talker


@dataclass(frozen=True, eq=False)
class SpeechSample:
    samples: np.ndarray  # float32 at RATE_HZ, with a root mean square of 1
    phrases: np.ndarray  # (phrases, 2): first and last sample

    def sample_utterance(self, length: int, rng: np.random.Generator) -> np.ndarray:
        """`length` samples that begin as a phrase begins and end close to the end of one."""
        starts, ends = rng.permutation(self.phrases[:, 0])[:24], self.phrases[:, 1]
        end_error = np.abs(ends - (starts[:, None] + length) % len(self.samples)).min(axis=1)
        start = starts[rng.choice(np.argsort(end_error)[:3])]
        edge = np.minimum(np.arange(length), np.arange(length)[::-1])
        fade = np.minimum(edge / FRAME_SAMPLES, 1).astype(np.float32)
        return self.samples[(start + np.arange(length)) % len(self.samples)] * fade


def find_phrases(samples: np.ndarray) -> np.ndarray:
    """Stretches of speech as (phrases, 2) sample indices."""
    power = np.mean(
        samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES) ** 2,
        axis=1,
    )
    loud = np.flatnonzero(power >= np.percentile(power, 95) * 10 ** (-SPEECH_RANGE_DB / 10))
    gaps = np.flatnonzero(np.diff(loud) > PHRASE_GAP_FRAMES)
    return np.column_stack([loud[np.r_[0, gaps + 1]], loud[np.r_[gaps, -1]] + 1]) * FRAME_SAMPLES


def trim_pauses(samples: np.ndarray) -> np.ndarray:
    margin = MAX_PAUSE_FRAMES * FRAME_SAMPLES // 2
    keep = np.zeros(len(samples), bool)
    for start, end in find_phrases(samples):
        keep[max(start - margin, 0) : end + margin] = True
    return samples[keep]


@cache
def list_speech_files(directory: Path) -> tuple[Path, ...]:
    files = sorted(p for p in directory.glob("*") if p.suffix.lower() in (".wav", ".flac", ".ogg"))
    if not files:
        raise InputError(f"voices={directory} holds no voices: expected WAV, FLAC or Ogg files")
    return tuple(files)


@cache
def load_speech_sample(index: int, directory: Path = BUNDLED_SPEECH_DIRECTORY) -> SpeechSample:
    """Voice `index` of `directory`. Past the last, the voices repeat at other speeds."""
    files = list_speech_files(directory)
    cycle, file_index = divmod(index, len(files))
    try:
        samples, rate = soundfile.read(files[file_index], dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{files[file_index]} cannot be read: {error.error_string}") from error
    if len(samples) < rate or not np.isfinite(samples).all() or not samples[:, 0].any():
        raise InputError(
            f"{files[file_index]} is not usable as a voice: expected 1 s or more of speech"
        )
    samples = trim_pauses(
        soxr.resample(samples[:, 0], rate * SPEED_FACTORS[cycle % len(SPEED_FACTORS)], RATE_HZ)
    )
    return SpeechSample(samples / np.sqrt(np.mean(samples**2)), find_phrases(samples))

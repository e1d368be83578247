"""Poses of a standing talker round one microphone in a `ShoeboxRoom`, and their recordings."""

from dataclasses import dataclass

import numpy as np

from robot_audition.simulation.rooms import ShoeboxRoom
from robot_audition.simulation.scene import Scene
from robot_audition.simulation.signals import convolve_responses, mix_into
from robot_audition.simulation.speech_corpus import FRAME_SAMPLES, RATE_HZ

SWAY_M, SWAY_RAD = 0.03, np.radians(5)  # standard deviations of a person who stands still
RECORDING_RMS = 0.03
LEVEL_STD_DB = 3.0  # between utterances
TAIL_SAMPLES = RATE_HZ // 5


@dataclass(frozen=True)
class SingleMicRoom:
    size_m: tuple[float, float, float] = (5.4, 4.3, 2.6)
    reverberation_s: float = 0.35
    microphone_m: tuple[float, float, float] = (2.3, 0.7, 1.0)
    distance_m: float = 1.8  # horizontal, from the microphone to each position
    mouth_height_m: float = 1.55

    def get_mouth_position(self, azimuth_deg: float) -> np.ndarray:
        """The mouth of a talker who stands at `azimuth_deg` from the microphone."""
        x, y, _ = self.microphone_m
        offset = self.distance_m * np.exp(1j * np.radians(azimuth_deg))
        return np.array([x + offset.real, y + offset.imag, self.mouth_height_m])

    def sample_impulse_response(
        self, mouth_m: np.ndarray, orientation_deg: float, rng: np.random.Generator, sway: float = 1
    ) -> np.ndarray:
        """The response of a pose with random sway. Orientation 0 faces the microphone."""
        x, y, _ = self.microphone_m - mouth_m
        heading = np.arctan2(y, x) + np.radians(orientation_deg) + sway * rng.normal(0, SWAY_RAD)
        return self.compute_impulse_response(mouth_m + sway * rng.normal(0, SWAY_M, 3), heading)

    def compute_impulse_response(self, mouth_m: np.ndarray, heading_rad: float) -> np.ndarray:
        """The impulse response at RATE_HZ."""
        room = ShoeboxRoom(Scene(1, room_m=self.size_m, reverberation_s=self.reverberation_s))
        return room.compute_static_response(mouth_m, heading_rad, np.array(self.microphone_m))


def render_recording(
    speech: np.ndarray, response: np.ndarray, rng: np.random.Generator, snr_db: float = 30
) -> np.ndarray:
    """Dry `speech` as the microphone records it, with 0.2 s of its tail and white noise."""
    recording = np.zeros(len(speech) + TAIL_SAMPLES)
    mix_into(recording, convolve_responses(speech, response[None])[:, 0], 0)
    recording *= RECORDING_RMS * 10 ** (rng.normal(0, LEVEL_STD_DB) / 20) / recording.std()
    noise = rng.normal(0, RECORDING_RMS * 10 ** (-snr_db / 20), len(recording))
    return (recording + noise).astype(np.float32)


def split_speech_segments(speech: np.ndarray, seconds: float = 0.8) -> list[np.ndarray]:
    """The segments of `seconds` each that are mostly speech, faded in and out."""
    frame_count = int(seconds * 100)
    length = frame_count * FRAME_SAMPLES
    segments = speech[: len(speech) // length * length].reshape(-1, length)
    frame_std = segments.reshape(len(segments), frame_count, FRAME_SAMPLES).std(axis=2)
    is_speech = (frame_std > 0.1 * speech.std()).mean(axis=1) > 0.7
    fade = np.minimum(1, np.minimum(np.arange(length), np.arange(length)[::-1]) / FRAME_SAMPLES)
    return list(segments[is_speech] * fade)

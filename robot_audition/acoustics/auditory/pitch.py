"""Several pitch estimates a frame, each with the channels that share its period."""

from typing import NamedTuple

import numpy as np
from numba import float32

from robot_audition.acoustics.auditory.correlogram import Correlogram
from robot_audition.acoustics.auditory.peaks import find_peaks
from robot_audition.kernels import kernel

WINDOW_FRAMES = 3  # 30 ms holds two of the longest periods
MIN_PERIOD_S = 0.002  # 500 Hz, over any speaking voice
PHASE_LOCKING_HZ = 1000.0  # above this a hair cell follows the envelope, which beats at the pitch
MAX_PITCHES = 3
# Each channel votes for a period with its loudness times the fourth power of its correlation, so
# that a few channels held by one voice outvote many that two voices share.
LOUDNESS_EXPONENT = 0.18  # of power: compressed, so that one formant does not decide alone
MIN_SUMMARY_PEAK = 0.1  # of a unanimous vote; white noise stays under it
MIN_CHANNEL_CORRELATION = 0.6  # correlation at the period by which a channel belongs to a pitch
MIN_LOUDNESS_FRACTION = 0.15  # of the frame; a few channels alone look periodic even in noise
# A periodic sound repeats at every multiple of its period, so the shortest period wins if its peak
# is this close to the highest.
PEAK_HEIGHT_RATIO = 0.8


class Pitch(NamedTuple):
    frequency_hz: float
    channels: np.ndarray  # (channels,) bool; no channel belongs to two pitches of a frame
    loudness: float  # summed over those channels


@kernel(signature=(float32[:, ::1], float32[:, ::1], float32))
def apply_hair_cell_model(
    bands: np.ndarray, state: np.ndarray, smoothing: np.float32
) -> np.ndarray:
    """Half-wave rectify and twice smooth `bands` (samples, channels). `state` is (2, channels)."""
    output = np.empty_like(bands)
    for n in range(len(bands)):
        for c in range(bands.shape[1]):
            # The floor keeps the state out of the slow denormal numbers.
            state[0, c] += smoothing * (max(bands[n, c], np.float32(1e-15)) - state[0, c])
            state[1, c] += smoothing * (state[0, c] - state[1, c])
            output[n, c] = state[1, c]
    return output


def find_dominant_period(summary: np.ndarray, min_period: float) -> float | None:
    """The period, in samples, of a summary autocorrelogram, if it has a clear one."""
    periods, heights = find_peaks(summary)
    heights[periods < min_period] = 0
    max_height = heights.max(initial=0)
    if max_height < MIN_SUMMARY_PEAK:
        return None
    return periods[np.argmax(heights >= PEAK_HEIGHT_RATIO * max_height)]


class PitchEstimator:
    """Finds the strongest period, removes its channels, and repeats on the rest."""

    def __init__(self, rate: float, channels: int, longest_period_s: float) -> None:
        self._rate = rate
        self._smoothing = np.float32(1 - np.exp(-2 * np.pi * PHASE_LOCKING_HZ / rate))
        self._hair_cells = np.zeros((2, channels), np.float32)
        lags = round(longest_period_s * rate) + 2  # a peak needs a neighbour on both sides
        self._correlogram = Correlogram(channels, lags, WINDOW_FRAMES)

    def push(self, bands: np.ndarray) -> list[Pitch]:
        """The pitches in the next frame of filterbank output (samples, channels)."""
        firing = apply_hair_cell_model(bands, self._hair_cells, self._smoothing)
        correlation, power = self._correlogram.push(firing, firing)
        loudness = (power**LOUDNESS_EXPONENT).astype(np.float32)
        votes = np.square(np.square(np.maximum(correlation, 0)))
        total_loudness = loudness.sum()
        pitches: list[Pitch] = []
        while (
            len(pitches) < MAX_PITCHES
            and (remaining_loudness := loudness.sum()) > MIN_LOUDNESS_FRACTION * total_loudness
        ):
            # Normalizing by the remainder alone gives false pitches; by the total, misses one.
            summary = votes @ loudness / np.sqrt(remaining_loudness * total_loudness)
            period = find_dominant_period(summary, MIN_PERIOD_S * self._rate)
            if period is None:
                break
            channels = (correlation[round(period)] > MIN_CHANNEL_CORRELATION) & (loudness > 0)
            pitches.append(Pitch(self._rate / period, channels, float(loudness[channels].sum())))
            loudness[channels] = 0
        return pitches

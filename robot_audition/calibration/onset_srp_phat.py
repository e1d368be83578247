"""SRP-PHAT in every window, weighted by onset strength.

The consistency check samples a few onsets a second. A calibration needs all of them.
"""

from itertools import combinations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from robot_audition.microphones import Microphones
from robot_audition.tracking.consistency.onset_features import (
    BIN_ONSET_RATIO,
    create_analysis_window,
)

HOP_S = 0.008
HISTORY_HOPS = 6  # a bin's onset is its power over the maximum of this many earlier windows
MAX_PAIRS = 8  # the longest are kept


class OnsetSrpPhat:
    def __init__(self, microphones: Microphones, rate: int, cell_count: int) -> None:
        self._window, self._band, self.frequency_hz = create_analysis_window(rate)
        self._rate = rate
        self.azimuth = np.arange(cell_count) * (2 * np.pi / cell_count) - np.pi
        advance_s = microphones.compute_time_advances(self.azimuth, self.frequency_hz)
        pairs = np.array(list(combinations(range(microphones.count), 2)))
        delay_s = advance_s[:, pairs[:, 0]] - advance_s[:, pairs[:, 1]]
        longest = np.argsort(-np.abs(delay_s).max(axis=(0, 2)), kind="stable")[:MAX_PAIRS]
        self.pairs = pairs[longest]
        steering = np.exp(2j * np.pi * self.frequency_hz * delay_s[:, longest]).astype(np.complex64)
        self._steering = np.ascontiguousarray(steering.reshape(cell_count, -1)).view(np.float32).T
        # A linear array cannot tell these azimuths from their frontal mirror images.
        self.rear_mask = microphones.is_collinear & (np.abs(self.azimuth) > np.pi / 2 + 1e-6)

    def compute_onset_spectra(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each window's centre in seconds, and the spectra as (windows, microphones, bins).

        A bin keeps its phase, and its magnitude is its onset weight from 0 to 1: direct sound
        precedes its reflections, and machine noise is stationary.
        """
        length, hop_size = len(self._window), round(HOP_S * self._rate)
        windows = sliding_window_view(samples, length, axis=0)[::hop_size] * self._window
        spectra = fft.rfft(windows, overwrite_x=True)[..., self._band]
        magnitude = np.abs(spectra) + np.float32(1e-12)
        power = np.square(magnitude).sum(axis=1)
        earlier = np.zeros_like(power)
        for lag in range(2, HISTORY_HOPS + 2):  # the window at lag 1 overlaps this one
            np.maximum(earlier[lag:], power[:-lag], out=earlier[lag:])
        earlier[:HISTORY_HOPS] = power[:HISTORY_HOPS]
        weight = np.maximum(1 - BIN_ONSET_RATIO * earlier / power, 0)
        time = (np.arange(len(windows)) * hop_size + length / 2) / self._rate
        return time, spectra * (weight[:, None] / magnitude)

    def compute_pair_phases(self, spectra: np.ndarray) -> np.ndarray:
        """Return the cross-spectra as (windows, pairs, bins)."""
        return np.ascontiguousarray(
            spectra[:, self.pairs[:, 0]] * spectra[:, self.pairs[:, 1]].conj()
        )

    def compute_steered_response(self, phases: np.ndarray) -> np.ndarray:
        """Return (windows, azimuths), at most each window's sum of magnitudes."""
        return phases.reshape(len(phases), -1).view(np.float32) @ self._steering

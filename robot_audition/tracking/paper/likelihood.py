"""The paper's measurement model, as tables that the particles look up."""

import math

import numpy as np
from numba import float64

from robot_audition.kernels import kernel
from robot_audition.settings.paper import PaperSettings

AZIMUTH_BITS = 10  # 1,024 directions, 0.35 degrees apart
DIRECTION_COUNT = 1 << AZIMUTH_BITS
GAUSSIAN_CUTOFF_STDS = 6.0  # here a Gaussian is 1e-8 of its peak: negligible beside the clutter


@kernel(signature=(float64[::1], float64[::1], float64[::1], float64, float64))
def sum_hypotheses(
    peaks: np.ndarray, lateral: np.ndarray, gain: np.ndarray, peak_std: float, all_clutter: float
) -> np.ndarray:
    """The likelihood ratio of `peaks` to pure clutter, for a source at each of `lateral`.

    Either all peaks are clutter or exactly one is true. Angles are in radians.
    """
    table = np.full(len(lateral), all_clutter)
    for peak in peaks:
        prior = (1 - all_clutter) / len(peaks)
        for direction in range(len(lateral)):
            error = (peak - lateral[direction]) / peak_std
            if abs(error) < GAUSSIAN_CUTOFF_STDS:
                table[direction] += prior * gain[direction] * math.exp(-0.5 * error * error)
    return table


class PeakLikelihood:
    """Equations 5 to 7: a true peak is Gaussian about the speaker, and clutter is uniform."""

    def __init__(self, settings: PaperSettings) -> None:
        self._peak_std = math.radians(settings.peak_spread_deg)
        self._all_clutter = settings.all_clutter
        # To two ears, a source behind equals its mirror image in front.
        self._lateral = np.arcsin(
            np.sin((np.arange(DIRECTION_COUNT) + 0.5) * 2 * np.pi / DIRECTION_COUNT)
        )
        edges = (np.pi / 2 + np.outer([1, -1], self._lateral)) / (self._peak_std * math.sqrt(2))
        admissible = np.vectorize(math.erf)(edges).mean(axis=0)  # the Gaussian's mass within +-90
        self._gain = np.pi / (admissible * self._peak_std * math.sqrt(2 * np.pi))

    def __call__(self, peaks: np.ndarray) -> np.ndarray:
        """(DIRECTION_COUNT,) for a speaker at each head-relative azimuth from 0 up to 2 pi."""
        return sum_hypotheses(peaks, self._lateral, self._gain, self._peak_std, self._all_clutter)

"""Local maxima of a summary correlogram."""

import numpy as np
from numba import float32

from robot_audition.kernels import kernel


@kernel(signature=(float32[::1],))
def find_peaks(curve: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions, in samples, and heights of the maxima inside `curve`, refined by a parabola."""
    positions, heights = np.empty(len(curve)), np.empty(len(curve))
    peak_count = 0
    for index in range(1, len(curve) - 1):
        rise, fall = curve[index] - curve[index - 1], curve[index] - curve[index + 1]
        if rise > 0 and fall >= 0:
            shift = 0.5 * (rise - fall) / (rise + fall)
            positions[peak_count], heights[peak_count] = (
                index + shift,
                curve[index] + 0.25 * (rise - fall) * shift,
            )
            peak_count += 1
    return positions[:peak_count], heights[:peak_count]

"""Minimum-statistics estimate of the stationary noise power in each bin."""

import numpy as np

from robot_audition.kernels import vector_kernel

SMOOTHED, NOISE_FLOOR, RUNNING_MINIMUM, NOISE_ROW_COUNT = range(4)
MIN_POWER = np.float32(1e-16)  # far below 24-bit quantisation noise; keeps ratios finite


@vector_kernel
def update_noise_floor(
    state: np.ndarray, power: np.ndarray, spectrum_count: int, smoothing: int, span: int
) -> None:
    """Add one (bins,) `power` spectrum to the (NOISE_ROW_COUNT, bins) `state`.

    `spectrum_count` spectra came before. Power is smoothed over about `smoothing` spectra, and
    the minimum is taken over the last `span` to `2 * span` of them.
    """
    gain = np.float32(1 / min(spectrum_count + 1, smoothing))
    is_starting, is_new_span = spectrum_count < 2 * smoothing, spectrum_count % span == 0
    smoothed, floor, minimum = state[SMOOTHED], state[NOISE_FLOOR], state[RUNNING_MINIMUM]
    for index in range(len(power)):
        value = smoothed[index] + gain * (power[index] - smoothed[index])
        previous = minimum[index] if is_new_span else floor[index]
        smoothed[index] = value
        floor[index] = value if is_starting else min(previous, value)
        minimum[index] = value if is_starting or is_new_span else min(minimum[index], value)

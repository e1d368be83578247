"""Estimate the noise of yaw samples online."""

import math

import numpy as np

from robot_audition.kernels import kernel

MEDIAN_WINDOW_SAMPLES = 255
MEDIAN_UPDATE_SAMPLES = 64  # between two medians, after the first 64 samples
MIN_MEDIAN_SAMPLES = 12  # fewer give no useful median
PRIOR_SAMPLE_COUNT = 3  # inflates an early estimate
INITIAL_STD = 0.5  # radians, for the first sample
UNIT_NOISE_MEDIAN_RESIDUAL = 0.826  # the median absolute residual of unit white noise
SMOOTH_FRACTION = 0.5  # of consecutive residuals with the same sign; white noise gives 0.27
WRAPPING_STD = 0.5  # radians; beyond this, steps wrap often enough to bias the residuals
COSINE_WINDOW_SAMPLES = 3000  # the mean cosine needs many samples under 90 degrees of noise
MIN_COSINE = 0.01  # caps the estimate at 123 degrees

# Indexes in the state. RESIDUALS starts a ring buffer of absolute residuals.
COUNT, STEP, PERIOD, RESIDUAL, MEAN_COSINE, RESIDUAL_STD, SAME_SIGN_FRACTION, RESIDUALS = range(8)
NOISE_STATE_SIZE = RESIDUALS + MEDIAN_WINDOW_SAMPLES


@kernel
def compute_median(values: np.ndarray) -> float:
    """By counting ranks, which vectorises, and compiles far faster than numpy's median."""
    low, high = -np.inf, np.inf
    for pivot in values:
        if low < pivot < high:
            rank = 0
            for index in range(len(values)):
                rank += values[index] < pivot
            if rank > len(values) // 2:
                high = pivot
            else:
                low = pivot
    return low


@kernel
def update_noise(state: np.ndarray, step: float, period: float) -> float:
    """Return the noise in radians, after a wrapped `step` in yaw that took `period` seconds.

    A residual is a sample's distance from the line through its neighbours. Noise gives consecutive
    residuals opposite signs and smooth motion the same sign, and only in the first case does their
    size count. Under noise that wraps, the steps' mean cosine, exp(-variance), is used instead.
    """
    residual = (state[STEP] * period - step * state[PERIOD]) / (period + state[PERIOD])
    count = int(state[COUNT]) + 1
    window_size = min(count, MEDIAN_WINDOW_SAMPLES)
    state[RESIDUALS + (count - 1) % MEDIAN_WINDOW_SAMPLES] = abs(residual)
    has_same_sign = residual * state[RESIDUAL] > 0
    state[SAME_SIGN_FRACTION] += (has_same_sign - state[SAME_SIGN_FRACTION]) / window_size
    state[COUNT], state[STEP], state[PERIOD], state[RESIDUAL] = count, step, period, residual
    state[MEAN_COSINE] += (math.cos(step) - state[MEAN_COSINE]) / min(count, COSINE_WINDOW_SAMPLES)

    is_early = count < MEDIAN_UPDATE_SAMPLES
    if count >= MIN_MEDIAN_SAMPLES and count % (4 if is_early else MEDIAN_UPDATE_SAMPLES) == 0:
        state[RESIDUAL_STD] = 0.0
        if state[SAME_SIGN_FRACTION] <= SMOOTH_FRACTION + PRIOR_SAMPLE_COUNT / count:
            median = compute_median(state[RESIDUALS : RESIDUALS + window_size])
            state[RESIDUAL_STD] = median / UNIT_NOISE_MEDIAN_RESIDUAL
    std = math.sqrt(-math.log(max(state[MEAN_COSINE], MIN_COSINE)))
    is_unwrapped = state[RESIDUAL_STD] < WRAPPING_STD and (not is_early or std < 1)
    if count >= MIN_MEDIAN_SAMPLES and is_unwrapped:
        std = state[RESIDUAL_STD]
    # An underestimate does more harm than an overestimate, so early estimates are inflated.
    return abs(std) * (1 + PRIOR_SAMPLE_COUNT / count)

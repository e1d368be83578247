"""Running correlation in every channel: between the ears, or of a signal with its own past."""

from collections import deque

import numpy as np
from numba import float32, int64

from robot_audition.kernels import kernel

SILENCE_POWER = 1e-16  # -160 dB: under any converter's noise, and over the filterbank's bias


@kernel(signature=(float32[:, ::1], float32[:, ::1], int64), fastmath={"contract"})
def compute_lagged_products(current: np.ndarray, history: np.ndarray, lag_count: int) -> np.ndarray:
    """Sums (lags, channels) of `current` times `history` delayed by 0 to `lag_count` - 1.

    `current` is (samples, channels). `history` ends at the same time, and is at least
    `lag_count` - 1 rows longer.
    """
    samples, channels = current.shape
    sums = np.zeros((lag_count, channels), np.float32)
    unrolled_count = samples - samples % 4  # four rows a pass, as stores dominate the cost
    for lag in range(lag_count):
        total, delayed = sums[lag], history[len(history) - samples - lag :]
        for n in range(0, unrolled_count, 4):
            a0, a1, a2, a3 = current[n], current[n + 1], current[n + 2], current[n + 3]
            b0, b1, b2, b3 = delayed[n], delayed[n + 1], delayed[n + 2], delayed[n + 3]
            for c in range(channels):
                total[c] += a0[c] * b0[c] + a1[c] * b1[c] + a2[c] * b2[c] + a3[c] * b3[c]
        for n in range(unrolled_count, samples):
            for c in range(channels):
                total[c] += current[n, c] * delayed[n, c]
    return sums


@kernel
def compute_window_moments(
    signal: np.ndarray, samples: int, lag_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Mean and variance, each (lags, channels), of the `samples` rows that end `lag` rows early."""
    channels = signal.shape[1]
    mean, variance = np.empty((lag_count, channels)), np.empty((lag_count, channels))
    total, squares = np.zeros(channels), np.zeros(channels)
    for age in range(samples + lag_count - 1):
        entering = signal[len(signal) - 1 - age]
        for c in range(channels):
            total[c] += entering[c]
            squares[c] += np.float64(entering[c]) ** 2
        lag = age - samples + 1
        if lag >= 0:
            leaving = signal[len(signal) - 1 - lag]
            for c in range(channels):
                mean[lag, c] = total[c] / samples
                variance[lag, c] = max(squares[c] / samples - mean[lag, c] ** 2, 0.0)
                total[c] -= leaving[c]
                squares[c] -= np.float64(leaving[c]) ** 2
    return mean, variance


@kernel(signature=(float32[:, ::1],) * 3)
def normalize_correlation(
    products: np.ndarray, current: np.ndarray, history: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pearson's coefficients (lags, channels) from `products`, and the variance of `current`."""
    lag_count, channels = products.shape
    samples = len(current)
    mean, variance = compute_window_moments(history, samples, lag_count)
    current_mean, current_variance = compute_window_moments(current, samples, 1)
    correlation = np.empty((lag_count, channels), np.float32)
    for lag in range(lag_count):
        for c in range(channels):
            covariance = products[lag, c] / samples - current_mean[0, c] * mean[lag, c]
            scale = np.sqrt(current_variance[0, c] * variance[lag, c])
            correlation[lag, c] = (
                min(max(covariance / scale, -1.0), 1.0) if scale > SILENCE_POWER else 0.0
            )
    return correlation, current_variance[0]


class Correlogram:
    """Correlates the last frames of one signal with another at `lag_count` consecutive delays.

    The first delay is `-lead` samples. Each frame's products are summed once and then reused by
    every window that holds the frame.
    """

    def __init__(self, channels: int, lag_count: int, frames: int, lead: int = 0) -> None:
        self._lag_count, self._lead = lag_count, lead
        self._first = self._second = np.zeros((lag_count, channels), np.float32)
        # Samples and products of each frame. It starts with a silent one, so no window is empty.
        self._frames = deque([(1, np.zeros((lag_count, channels), np.float32))], frames)

    def push(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Add one frame of both signals (samples, channels). See `normalize_correlation`."""
        history_length = self._lag_count + sum(samples for samples, _ in self._frames)
        self._first = np.concatenate([self._first[-history_length:], first])
        self._second = np.concatenate([self._second[-history_length:], second])
        end = len(self._first) - self._lead
        if len(first):
            newest = self._first[end - len(first) : end]
            self._frames.append(
                (len(first), compute_lagged_products(newest, self._second, self._lag_count))
            )
        window = sum(samples for samples, _ in self._frames)
        products = np.sum([products for _, products in self._frames], axis=0)
        return normalize_correlation(products, self._first[end - window : end], self._second)

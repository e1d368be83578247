"""A streaming bank of fourth-order gammatone filters, spaced as in the cochlea."""

import numpy as np
from numba import float32, int64

from robot_audition.kernels import kernel

ORDER = 4
BANDWIDTH_ERB = 1.019  # gives a fourth-order gammatone the bandwidth of the ear's own filter
MIN_OUTPUT_RATE_HZ = 16_000  # twice the paper's highest channel
# Added to every sample. Without it the filters decay, in digital silence, into denormal numbers,
# on which a CPU is many times slower.
DENORMAL_BIAS = np.float32(1e-11)


def compute_erb_hz(frequency_hz: np.ndarray) -> np.ndarray:
    """The ear's equivalent rectangular bandwidth, by Glasberg and Moore."""
    return 24.7 * (1 + 4.37e-3 * frequency_hz)


def compute_centre_frequencies(lowest_hz: float, highest_hz: float, channels: int) -> np.ndarray:
    """Evenly spaced on the ERB scale, which is the logarithm of the ERB."""
    low, high = compute_erb_hz(np.array([lowest_hz, highest_hz]))
    return np.clip((np.geomspace(low, high, channels) / 24.7 - 1) / 4.37e-3, lowest_hz, highest_hz)


@kernel(signature=(float32[::1], float32[:, ::1], float32[:, :, ::1], int64, int64))
def filter_channels(
    signal: np.ndarray, filters: np.ndarray, state: np.ndarray, skip: int, stride: int
) -> np.ndarray:
    """Run `signal` (samples,) through ORDER equal complex one-pole stages in each channel.

    `filters` is (3, channels): the pole's real and imaginary parts, and each stage's gain.
    `state` is (ORDER, 2, channels). Returns (kept, channels): twice the real part of every
    `stride`th output, starting at sample `skip`.
    """
    channels = filters.shape[1]
    output = np.empty(((len(signal) - skip + stride - 1) // stride, channels), np.float32)
    real, imaginary = np.empty(channels, np.float32), np.empty(channels, np.float32)
    for n in range(len(signal)):
        real[:] = signal[n] + DENORMAL_BIAS
        imaginary[:] = 0
        for stage in range(ORDER):
            for c in range(channels):
                x, y = state[stage, 0, c], state[stage, 1, c]
                real[c] = filters[2, c] * real[c] + filters[0, c] * x - filters[1, c] * y
                imaginary[c] = filters[2, c] * imaginary[c] + filters[0, c] * y + filters[1, c] * x
                state[stage, 0, c], state[stage, 1, c] = real[c], imaginary[c]
        if n >= skip and (n - skip) % stride == 0:
            row = (n - skip) // stride
            for c in range(channels):
                output[row, c] = real[c] + real[c]
    return output


class Filterbank:
    """One ear. Each channel has unit gain at its centre.

    The filters run at the recording's rate and are their own anti-aliasing: at 32 kHz and above
    the output is decimated to `rate`, with no resampler to add delay.
    """

    def __init__(self, rate: int, centres_hz: np.ndarray) -> None:
        self._stride = max(1, rate // MIN_OUTPUT_RATE_HZ)
        self.rate = rate / self._stride
        pole = np.exp(
            2 * np.pi * (1j * centres_hz - BANDWIDTH_ERB * compute_erb_hz(centres_hz)) / rate
        )
        self._filters = np.array([pole.real, pole.imag, 1 - np.abs(pole)], np.float32)
        self._state = np.zeros((ORDER, 2, len(centres_hz)), np.float32)
        self._skip = 0

    def push(self, signal: np.ndarray) -> np.ndarray:
        """Filter the next samples of one ear. Returns (samples at `rate`, channels)."""
        signal = np.ascontiguousarray(signal, np.float32)
        output = filter_channels(signal, self._filters, self._state, self._skip, self._stride)
        self._skip = (self._skip - len(signal)) % self._stride
        return output

"""Block sizes of the echo canceller, and its real FFTs between samples and split spectra."""

import math
from typing import NamedTuple

import numpy as np
from rocket_fft import c2r, r2c
from scipy import fft

from robot_audition.kernels import vector_kernel

BLOCK_RATE_HZ = 100
BLOCKS_PER_TRANSFORM = 3.2  # one partition and an error window of 22 ms
BIN_COUNT = 256  # about 31 Hz apart at every sample rate: the band up to 8 kHz
REAL, IMAGINARY = range(2)  # a spectrum is (2, BIN_COUNT), so that loops over bins vectorise
MIN_ROW_COUNT = 4  # the reference and its three distortion terms
TRANSFORM_AXES = np.array([1])
HISTORY_S = 1.6  # the longest delay, plus the window of the delay search
ERROR_TAPER = 0.2  # fraction of the error window, which limits leakage between bins


class Buffers(NamedTuple):
    """The arrays whose sizes depend on the sample rate."""

    history: np.ndarray  # (channels + 1, a power of two) ring buffer; the last row is the reference
    signals: np.ndarray  # (rows, FFT length) float32 work space
    transformed: np.ndarray  # (rows, FFT length / 2 + 1) complex64 work space
    error_window: np.ndarray  # (FFT length,) 0 where circular convolution aliases


def create_buffers(rate: int, channel_count: int) -> Buffers:
    block_length = math.ceil(rate / BLOCK_RATE_HZ)
    length = 2 * fft.next_fast_len(round(BLOCKS_PER_TRANSFORM * block_length / 2), real=True)
    position = (np.arange(length) + 0.5 - block_length) / (length - block_length)
    ramp = np.clip(np.minimum(position, 2 * (1 - position)) / ERROR_TAPER, 0, 1)
    row_count = max(channel_count, MIN_ROW_COUNT)
    return Buffers(
        np.zeros((channel_count + 1, 1 << int(HISTORY_S * rate).bit_length()), np.float32),
        np.zeros((row_count, length), np.float32),
        np.zeros((row_count, length // 2 + 1), np.complex64),
        (np.sin(np.pi / 2 * ramp) ** 2).astype(np.float32),
    )


@vector_kernel
def compute_spectra(signals: np.ndarray, transformed: np.ndarray, spectra: np.ndarray) -> None:
    """Fill (rows, 2, BIN_COUNT) `spectra` from the first rows of `signals`, scaled by 1/length."""
    row_count, scale = len(spectra), 1 / signals.shape[1]
    r2c(signals[:row_count], transformed[:row_count], TRANSFORM_AXES, True, scale, 1)
    for row in range(row_count):
        for k in range(min(BIN_COUNT, transformed.shape[1] - 1)):
            spectra[row, REAL, k] = transformed[row, k].real
            spectra[row, IMAGINARY, k] = transformed[row, k].imag


@vector_kernel
def compute_signals(spectra: np.ndarray, transformed: np.ndarray, signals: np.ndarray) -> None:
    """Invert `compute_spectra`. The result has nothing above the last bin."""
    row_count, bin_count = len(spectra), min(BIN_COUNT, transformed.shape[1] - 1)
    for row in range(row_count):
        values = transformed[row].view(np.float32)
        for k in range(bin_count):
            values[2 * k], values[2 * k + 1] = spectra[row, REAL, k], spectra[row, IMAGINARY, k]
        values[2 * bin_count :] = 0
    c2r(transformed[:row_count], signals[:row_count], TRANSFORM_AXES, False, 1.0, 1)


@vector_kernel
def read_history(ring: np.ndarray, stop: int, out: np.ndarray) -> None:
    """Fill `out` with the samples of a ring buffer that precede sample number `stop`."""
    start = (stop - len(out)) % len(ring)
    first_count = min(len(out), len(ring) - start)
    first, second = ring[start:], out[first_count:]
    for index in range(first_count):
        out[index] = first[index]
    for index in range(len(second)):
        second[index] = ring[index]

"""Streaming conversion of any input rate to the analysis rate, with 1 ms of delay."""

import math

import numpy as np

from robot_audition.kernels import kernel, vector_kernel

ANALYSIS_RATE_HZ = 16_000
MAX_MICROPHONES = 16
HISTORY_LENGTH = 512  # samples at the analysis rate: the longest STFT window
PHASE_COUNT = 128  # fractional delays; the timing error is the same in every channel
FILTER_SPAN = 32  # samples at the lower of the two rates: 60 dB down from 1.1 times its Nyquist
MAX_TAP_COUNT = FILTER_SPAN * 192_000 // ANALYSIS_RATE_HZ
INPUT_BLOCK = 256  # input samples converted at a time

RESAMPLER = np.dtype(
    [
        ("input", "f4", (MAX_MICROPHONES, MAX_TAP_COUNT + INPUT_BLOCK)),
        ("output", "f4", (MAX_MICROPHONES, HISTORY_LENGTH)),  # oldest sample first
        ("position", "i8"),  # of the next output, in input samples times ANALYSIS_RATE_HZ
    ],
    align=True,
)


def create_filter(rate: int) -> np.ndarray:
    """Return the (PHASE_COUNT, taps) Kaiser-windowed sinc filter for input at `rate` Hz."""
    ratio = max(rate / ANALYSIS_RATE_HZ, 1.0)
    tap_count = math.ceil(FILTER_SPAN * ratio)
    offset = (
        np.arange(tap_count) - tap_count / 2 + 1 - np.arange(PHASE_COUNT)[:, None] / PHASE_COUNT
    )
    window = np.i0(5.7 * np.sqrt(np.maximum(1 - (2 * offset / tap_count) ** 2, 0)))
    taps = np.sinc(offset / ratio) * window
    return taps / taps.sum(axis=1, keepdims=True)


@vector_kernel
def copy_vector(source: np.ndarray, target: np.ndarray) -> None:
    """Copy forward into `target`. numba's slice assignment is several times slower."""
    for index in range(len(target)):
        target[index] = source[index]


@vector_kernel
def _apply_filter(
    samples: np.ndarray, taps: np.ndarray, tap_count: int, position: int, rate: int, out: np.ndarray
) -> None:
    for index in range(len(out)):
        start, remainder = divmod(position + index * rate, ANALYSIS_RATE_HZ)
        window = samples[start : start + tap_count]
        phase, total = taps[remainder * PHASE_COUNT // ANALYSIS_RATE_HZ], np.float32(0)
        for tap in range(tap_count):
            total += phase[tap] * window[tap]
        out[index] = total


@kernel
def append_samples(
    resampler: np.record, samples: np.ndarray, rate: int, taps: np.ndarray, tap_count: int
) -> None:
    """Shift (samples, microphones) at `rate` Hz into `resampler.output`."""
    for first in range(0, len(samples), INPUT_BLOCK):
        input_count = min(INPUT_BLOCK, len(samples) - first)
        output_count = -((resampler.position - input_count * ANALYSIS_RATE_HZ) // rate)
        for channel in range(samples.shape[1]):
            buffer, output = resampler.input[channel], resampler.output[channel]
            copy_vector(output[output_count:], output[: HISTORY_LENGTH - output_count])
            newest = output[HISTORY_LENGTH - output_count :]
            target = newest if rate == ANALYSIS_RATE_HZ else buffer[tap_count:]
            for index in range(input_count):
                target[index] = samples[first + index, channel]
            if rate != ANALYSIS_RATE_HZ:
                _apply_filter(buffer[1:], taps, tap_count, resampler.position, rate, newest)
                copy_vector(buffer[input_count:], buffer[:tap_count])
        resampler.position += output_count * rate - input_count * ANALYSIS_RATE_HZ

"""The two STFTs of a 20 ms block: four short windows for direction, and one long for spectrum."""

import numpy as np
from rocket_fft import r2c

from robot_audition.acoustics.polyphase import ANALYSIS_RATE_HZ, HISTORY_LENGTH, MAX_MICROPHONES
from robot_audition.kernels import vector_kernel

BLOCK_FRAMES, BLOCK_S = 2, 0.02
HOP_COUNT, HOP_LENGTH = 4, 80
SHORT_LENGTH = 256  # 16 ms, so that the direct sound is analysed before its reflections arrive
LONG_LENGTH = 512  # 32 ms, which resolves the harmonics of a voice
FIRST_BIN, BIN_COUNT = 3, 112  # of the short window: 190 Hz to 7.1 kHz
FIRST_LONG_BIN, LONG_BIN_COUNT = 2, 224  # 60 Hz to 7 kHz
FREQUENCY_HZ = (FIRST_BIN + np.arange(BIN_COUNT)) * ANALYSIS_RATE_HZ / SHORT_LENGTH
LONG_FREQUENCY_HZ = (FIRST_LONG_BIN + np.arange(LONG_BIN_COUNT)) * ANALYSIS_RATE_HZ / LONG_LENGTH
REAL, IMAGINARY = range(2)  # complex spectra are two rows, so that loops over bins vectorise
TRANSFORM_AXES = np.array([1])


def _create_window(length: int) -> np.ndarray:
    window = np.hanning(length + 2)[1:-1]
    return (window / window.sum()).astype(np.float32)


SHORT_WINDOW, LONG_WINDOW = _create_window(SHORT_LENGTH), _create_window(LONG_LENGTH)
MAX_ROWS = HOP_COUNT * MAX_MICROPHONES

STFT = np.dtype(
    [
        ("short", "f4", (MAX_ROWS, 2, BIN_COUNT)),  # row = hop * microphone count + microphone
        ("long", "f4", (MAX_MICROPHONES, 2, LONG_BIN_COUNT)),
        ("short_windowed", "f4", (MAX_ROWS, SHORT_LENGTH)),
        ("long_windowed", "f4", (MAX_MICROPHONES, LONG_LENGTH)),
        ("short_complex", "c8", (MAX_ROWS, SHORT_LENGTH // 2 + 1)),
        ("long_complex", "c8", (MAX_MICROPHONES, LONG_LENGTH // 2 + 1)),
    ],
    align=True,
)


@vector_kernel
def _transform_windows(
    history: np.ndarray,
    window: np.ndarray,
    windowed: np.ndarray,
    transformed: np.ndarray,
    first_bin: int,
    out: np.ndarray,
) -> None:
    hop_count = len(out) // len(history)
    for row in range(len(out)):
        hop, channel = divmod(row, len(history))
        start = HISTORY_LENGTH - len(window) - (hop_count - 1 - hop) * HOP_LENGTH
        samples, target = history[channel, start:], windowed[row]
        for index in range(len(window)):
            target[index] = samples[index] * window[index]
    r2c(windowed[: len(out)], transformed[: len(out)], TRANSFORM_AXES, True, 1.0, 1)
    for row in range(len(out)):
        spectrum = transformed[row, first_bin:]
        for index in range(out.shape[2]):
            out[row, REAL, index] = spectrum[index].real
            out[row, IMAGINARY, index] = spectrum[index].imag


@vector_kernel
def compute_stft(stft: np.record, history: np.ndarray) -> None:
    """Fill `stft.short` and `stft.long` from the (microphones, HISTORY_LENGTH) `history`."""
    short, long = stft.short[: HOP_COUNT * len(history)], stft.long[: len(history)]
    _transform_windows(
        history, SHORT_WINDOW, stft.short_windowed, stft.short_complex, FIRST_BIN, short
    )
    _transform_windows(
        history, LONG_WINDOW, stft.long_windowed, stft.long_complex, FIRST_LONG_BIN, long
    )

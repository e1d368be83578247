"""The paper's features: 16 MFCCs of 12 kHz speech, in 32 ms Hamming windows every 8 ms."""

import numpy as np
import soxr
from scipy import fft

from robot_audition.single_mic.vad import RATE_HZ

PAPER_RATE_HZ = 12_000
WINDOW, HOP, FFT_SIZE = 384, 96, 512
HOP_S = HOP / PAPER_RATE_HZ
MEL_BANDS, COEFFICIENTS = 32, 16  # c0, the level, is left out
PRE_EMPHASIS = 0.97
POWER_FLOOR = 1e-7  # -70 dB from the mean band: digital silence must not become an outlier


def _build_mel_filters() -> np.ndarray:
    mel = np.log1p(fft.rfftfreq(FFT_SIZE, 1 / PAPER_RATE_HZ) / 700)
    centres, step = np.linspace(0, mel[-1], MEL_BANDS + 2, retstep=True)
    return np.maximum(0, 1 - np.abs(mel[:, None] - centres[1:-1]) / step).astype(np.float32)


_FILTERS = _build_mel_filters()


def compute_mfcc(samples: np.ndarray) -> np.ndarray:
    """(frames, COEFFICIENTS) for samples at RATE_HZ."""
    return compute_mfcc_and_level(samples)[0]


def compute_mfcc_and_level(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The MFCCs, and the logarithm of each frame's power."""
    signal = soxr.resample(samples.astype(np.float32), RATE_HZ, PAPER_RATE_HZ)
    signal = signal[1:] - PRE_EMPHASIS * signal[:-1]
    signal = np.pad(signal, (0, max(0, WINDOW - len(signal))))
    frames = np.lib.stride_tricks.sliding_window_view(signal, WINDOW)[::HOP]
    spectra = fft.rfft(frames * np.hamming(WINDOW).astype(np.float32), FFT_SIZE)
    bands = np.abs(spectra) ** 2 @ _FILTERS
    bands += POWER_FLOOR * bands.mean() + 1e-30
    return fft.dct(np.log(bands), norm="ortho")[:, 1 : COEFFICIENTS + 1], np.log(bands.sum(axis=1))

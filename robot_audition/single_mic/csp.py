"""The paper's two-microphone baseline: cross-power spectrum phase, also called GCC-PHAT."""

import numpy as np
from scipy import fft

from robot_audition.geometry import SPEED_OF_SOUND_M_S

WINDOW_S = 0.064
UPSAMPLING_FACTOR = 8  # the peak is found between samples


def estimate_csp_delay_s(pair: np.ndarray, rate: int, max_delay_s: float) -> float:
    """The delay of the second channel of `pair` (samples, 2) relative to the first."""
    window = fft.next_fast_len(int(WINDOW_S * rate), real=True)
    pair = np.pad(pair, ((0, max(0, window - len(pair))), (0, 0)))
    frames = np.lib.stride_tricks.sliding_window_view(pair, window, axis=0)[:: window // 2]
    spectra = fft.rfft(frames * np.hanning(window).astype(np.float32))
    cross = spectra[:, 1] * spectra[:, 0].conj()
    correlation = fft.irfft(
        (cross / (np.abs(cross) + 1e-20)).sum(axis=0), UPSAMPLING_FACTOR * window
    )
    max_lag = int(max_delay_s * rate * UPSAMPLING_FACTOR)
    lags = np.arange(-max_lag, max_lag + 1)
    return float(lags[correlation[lags].argmax()] / (rate * UPSAMPLING_FACTOR))


def convert_delay_to_direction_deg(delay_s: float, spacing_m: float) -> float:
    """As in the paper: 90 is broadside, and 0 lies along the pair on the first channel's side."""
    return float(np.degrees(np.arccos(np.clip(delay_s * SPEED_OF_SOUND_M_S / spacing_m, -1, 1))))

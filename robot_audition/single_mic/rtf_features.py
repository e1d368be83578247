"""Features of the room transfer function (RTF) in a second of speech from any talker.

Reflections interfere, so the RTF has a peak or a dip every few hertz. Speech has no stationary
detail that fine. The pattern identifies the position, and changes slightly with orientation,
because the voice's directivity then weights each reflection differently.
"""

from collections.abc import Sequence

import numpy as np
from scipy import fft, ndimage

from robot_audition.single_mic.vad import RATE_HZ

WINDOW = 2048  # samples: 128 ms resolves the harmonics, so that each is compressed separately
DOWNSAMPLED_WINDOW = 768  # the same 128 ms at 6 kHz, which covers the fine structure's bands
LONG_FFT_SIZE = 12_000  # samples at 6 kHz: bins of 0.5 Hz, and longer than any segment
COMPRESSION_EXPONENT = 0.8  # 1 would give every frame and harmonic the same level
DYNAMIC_RANGE = 3e-4  # -35 dB: bins further below the band's mean are not amplified
NOISE_MARGIN = 8.0  # 9 dB: bins closer to the noise floor get little weight
MIN_ECHO_DELAY_S, MAX_ECHO_DELAY_S = 0.008, 0.25  # the voice lies below, and only noise above
EARLY_TAPS = slice(3 * RATE_HZ // 1000, 40 * RATE_HZ // 1000)  # 3 to 40 ms

MIN_FREQUENCY_HZ, BAND_HZ, STEP_HZ = 100, 200, 2
BAND_COUNT = 12  # above 2.5 kHz, a sway of 3 cm decorrelates the fine structure
FINE_STRUCTURE_FREQUENCIES_HZ = np.arange(
    MIN_FREQUENCY_HZ, MIN_FREQUENCY_HZ + BAND_COUNT * BAND_HZ, STEP_HZ
)
BAND_CENTRES_HZ = MIN_FREQUENCY_HZ + BAND_HZ * (np.arange(BAND_COUNT) + 0.5)
MAX_FREQUENCY_HZ = 2600  # includes a margin for frequency stretching

ENVELOPE_TAPS = slice(RATE_HZ // 1000, 50 * RATE_HZ // 1000)  # 1 to 50 ms
# Standard deviations in samples, and weights, of the envelope's smoothing scales. The scales
# tolerate changes of 4, 13 and 50 cm in a reflection's path.
ENVELOPE_SCALES = {2: 0.7, 6: 1.0, 24: 3.0}
# A voice is most directional, and its pitch harmonics are least stable, above 1.5 kHz.
_ENVELOPE_BAND = np.interp(
    fft.rfftfreq(WINDOW, 1 / RATE_HZ), [1500, 2000, 7500, 8000], [0, 1, 1, 0]
)
_ENVELOPE_START = MAX_FREQUENCY_HZ + EARLY_TAPS.stop - EARLY_TAPS.start
_EPSILON = 1e-12


def extract_rtf_features(segments: Sequence[np.ndarray]) -> np.ndarray:
    """One row for each segment: fine structure at each hertz, early cepstrum, cepstral envelope."""
    return np.array([_extract_segment_features(segment) for segment in segments])


def get_fine_structure_bands(rows: np.ndarray, stretch: float = 0.0) -> np.ndarray:
    """The fine structure as (rows, BAND_COUNT, bins), at frequencies scaled by 1 + `stretch`."""
    frequency = FINE_STRUCTURE_FREQUENCIES_HZ * (1 + stretch)
    lower_bin, fraction = frequency.astype(int), (frequency % 1).astype(np.float32)
    fine_structure = rows[:, lower_bin] * (1 - fraction) + rows[:, lower_bin + 1] * fraction
    return fine_structure.reshape(len(rows), BAND_COUNT, -1)


def get_early_cepstrum(rows: np.ndarray) -> np.ndarray:
    return rows[:, MAX_FREQUENCY_HZ:_ENVELOPE_START]


def get_cepstral_envelope(rows: np.ndarray) -> np.ndarray:
    return rows[:, _ENVELOPE_START:]


def _extract_segment_features(segment: np.ndarray) -> np.ndarray:
    hop = WINDOW // 2
    padded = np.pad((segment - segment.mean()) / (segment.std() + _EPSILON), (hop, WINDOW))
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[::hop]
    spectra = fft.rfft(frames * _create_sine_window(WINDOW))
    power = np.abs(spectra) ** 2 + _EPSILON
    smooth_power = ndimage.uniform_filter1d(power, 51) + _EPSILON  # 400 Hz: wider than any pitch
    noise = NOISE_MARGIN * _estimate_noise_floor(smooth_power)
    low_bins = slice(DOWNSAMPLED_WINDOW // 2 + 1)
    compressed = _compress_dynamics(spectra[:, low_bins], power[:, low_bins], noise[low_bins])
    detail = _compute_spectral_detail(power, smooth_power, noise)
    parts = (
        _compute_fine_structure(compressed),
        _compute_early_cepstrum(detail),
        _compute_cepstral_envelope(detail),
    )
    return np.concatenate(parts, dtype=np.float32)


def _create_sine_window(length: int) -> np.ndarray:
    return np.sin(np.pi * np.arange(length, dtype=np.float32) / length)


def _estimate_noise_floor(smooth_power: np.ndarray) -> np.ndarray:
    """Noise power for each bin, limited to the median, since few bands fall silent in a word."""
    whole_frames = smooth_power[1 : max(2, len(smooth_power) - 2)]
    minimum = whole_frames.min(axis=0)
    return np.minimum(minimum, np.median(minimum))


def _compress_dynamics(spectra: np.ndarray, power: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The signal at 6 kHz with loud vowels attenuated, so that every syllable contributes."""
    min_power = noise + DYNAMIC_RANGE * ndimage.uniform_filter1d(power.mean(axis=0), 25)
    gain = (np.abs(ndimage.uniform_filter1d(power, 3)) + min_power) ** (-COMPRESSION_EXPONENT / 2)
    frames = fft.irfft(spectra * gain) * _create_sine_window(DOWNSAMPLED_WINDOW)
    return (frames[:-1, DOWNSAMPLED_WINDOW // 2 :] + frames[1:, : DOWNSAMPLED_WINDOW // 2]).ravel()


def _compute_fine_structure(compressed: np.ndarray) -> np.ndarray:
    size = 2 * MAX_FREQUENCY_HZ + 200
    power = np.abs(fft.rfft(compressed, LONG_FFT_SIZE)[:size]) ** 2
    power /= np.abs(ndimage.uniform_filter1d(power, 201)) + _EPSILON
    cepstrum = fft.rfft(power**0.3)  # a logarithm would emphasise the nulls, which sway moves most
    lag_s = fft.rfftfreq(size, 0.5)
    lifter = (
        lag_s**2 / (lag_s**2 + MIN_ECHO_DELAY_S**2) * np.exp(-((lag_s / MAX_ECHO_DELAY_S) ** 2))
    )
    spectrum = fft.irfft(cepstrum * lifter)[: 2 * MAX_FREQUENCY_HZ : 2]
    return spectrum / np.sqrt(np.abs(ndimage.uniform_filter1d(spectrum**2, BAND_HZ + 1)) + _EPSILON)


def _compute_spectral_detail(
    power: np.ndarray, smooth_power: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """The whitened root spectrum (bins,), summed over frames with Wiener weights."""
    weight = smooth_power / (smooth_power + noise)
    detail = np.abs(power / smooth_power) ** 0.4 - 0.887  # 0.887 is the mean for noise
    return (weight * detail).sum(axis=0) / np.sqrt((weight**2).sum(axis=0))


def _compute_early_cepstrum(detail: np.ndarray) -> np.ndarray:
    cepstrum = fft.irfft(detail)[EARLY_TAPS]
    cepstrum = np.tanh(0.5 * cepstrum / (cepstrum.std() + _EPSILON))  # limits the pitch peak
    return cepstrum / (cepstrum.std() + _EPSILON)


def _compute_cepstral_envelope(detail: np.ndarray) -> np.ndarray:
    """The root magnitude of the high band's analytic cepstrum, at each of ENVELOPE_SCALES."""
    energy = np.abs(fft.ifft(detail * _ENVELOPE_BAND, WINDOW)[: WINDOW // 2]) ** 2
    return np.concatenate(
        [
            weight * ndimage.gaussian_filter1d(energy, std)[ENVELOPE_TAPS][::std] ** 0.25
            for std, weight in ENVELOPE_SCALES.items()
        ]
    )

"""Time differences of arrival (TDOA) at onsets, by GCC-PHAT, and the directions they imply."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from scipy import fft

from robot_audition.geometry import SPEED_OF_SOUND_M_S
from robot_audition.microphones import Microphones
from robot_audition.tracking.consistency.onset_detection import HOP_S, WINDOW_HOPS
from robot_audition.tracking.stream.correction import Correction

MIN_FREQUENCY_HZ, MAX_FREQUENCY_HZ = 180.0, 7000.0
MAX_RELATIVE_FREQUENCY = 0.45  # of the sample rate; an anti-aliasing filter distorts phase above it
ILD_BANDS_HZ = ((0.0, 1100.0), (1500.0, MAX_FREQUENCY_HZ))
CODING_BANDS_HZ = ((1000.0, 2000.0), (3000.0, 4000.0))
REAL_PHASE_SINE = 0.04  # a bin whose phase difference has a smaller sine counts as real
LEAKAGE_MAGNITUDE = 1e-4  # relative to the strongest bin; the window's leakage is also real
BIN_ONSET_RATIO = 4.0  # in power; stationary noise seldom rises so far
MIN_WEIGHT = 12.0  # summed over bins; a narrowband onset has an ambiguous delay
MIN_CORRELATION = 0.45  # the GCC peak, where 1 is a single plane wave
LAG_STEP_S = 25e-6  # six steps in the shortest period
MIN_LAG_RANGE_S = 7e-4  # so that an array much larger than described is still measured
LAG_RANGE_APERTURES = 1.8
HEAD_BASELINE_RADII = 3.0  # a head is treated as a pair of this spacing, with its own dispersion
MAX_CLOSURE_ERROR_S = 40e-6  # RMS disagreement among the pairs' delays
MIN_RELATIVE_EXTENT = 0.1  # along an axis, for the array to measure direction along it


class Onsets(NamedTuple):
    """One row for each onset. Pair features without a pair axis are of microphones 0 and 1."""

    frame: np.ndarray  # index since the start of the pass
    polarity: np.ndarray  # (onsets, pairs): the GCC's maximum minus the magnitude of its minimum
    is_located: np.ndarray  # whether `advance_s` is reliable
    advance_s: np.ndarray  # (onsets, microphones): how early each receives it; zero mean
    ild_db: np.ndarray  # (onsets, 2): level difference in ILD_BANDS_HZ
    # (onsets, 2): in CODING_BANDS_HZ, the fraction of bins before the onset with a phase of 0 or pi
    real_fraction: np.ndarray

    @classmethod
    def concatenate(cls, parts: Iterable[Self]) -> Self:
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))


class ArrayModel:
    """The plane-wave model: `advance_s = delay_matrix @ direction`."""

    def __init__(self, microphones: Microphones) -> None:
        positions_m = microphones.positions_m
        if positions_m is None:
            baseline_m = HEAD_BASELINE_RADII * microphones.head_radius_m
            positions_m = np.outer([0.5, -0.5], [0, baseline_m, 0])
        self.delay_matrix = (positions_m - positions_m.mean(axis=0)) / SPEED_OF_SOUND_M_S
        self.solver = np.linalg.pinv(self.delay_matrix, MIN_RELATIVE_EXTENT)
        self.rank = round(float(np.trace(self.solver @ self.delay_matrix)))
        self.max_delay_s = float(
            np.linalg.norm(self.delay_matrix[:, None] - self.delay_matrix, axis=2).max()
        )
        _, extents, axes = np.linalg.svd(self.delay_matrix[:, :2])
        self.is_collinear = bool(extents[1] <= MIN_RELATIVE_EXTENT * extents[0])
        # The broadside direction of a linear array, on its forward side.
        normal = axes[1, 0] + 1j * axes[1, 1]
        self.broadside = -normal if normal.real < 0 else normal

    def compute_directions(self, advance_s: np.ndarray) -> np.ndarray:
        """Return exp(j azimuth) in the head's frame. A linear array assumes its forward side."""
        direction = advance_s @ (self.solver[0] + 1j * self.solver[1])
        if self.is_collinear:
            sine = (direction / self.broadside).imag.clip(-1, 1)
            return self.broadside * (np.sqrt(1 - sine**2) + 1j * sine)
        return direction / (np.abs(direction) + 1e-9)


def create_analysis_window(rate: int) -> tuple[np.ndarray, slice, np.ndarray]:
    """Return a Hann window, the slice of the FFT bins that are used, and their frequencies."""
    length = WINDOW_HOPS * round(HOP_S * rate)
    frequency_hz = fft.rfftfreq(length, 1 / rate)
    top_hz = min(MAX_FREQUENCY_HZ, MAX_RELATIVE_FREQUENCY * rate)
    band = slice(*frequency_hz.searchsorted([MIN_FREQUENCY_HZ, top_hz]))
    return np.hanning(length + 2)[1:-1].astype(np.float32), band, frequency_hz[band]


class OnsetAnalyzer:
    def __init__(self, microphones: Microphones, model: ArrayModel, rate: int) -> None:
        self.hop_size = round(HOP_S * rate)
        self.window, self._band, frequency_hz = create_analysis_window(rate)
        self._radians_per_sample = 2 * np.pi * frequency_hz / rate
        self._ild_bands = _create_band_masks(frequency_hz, ILD_BANDS_HZ)
        self._coding_bands = _create_band_masks(frequency_hz, CODING_BANDS_HZ)
        self._coding_bands /= self._coding_bands.sum(axis=0)

        self.pairs = np.array(list(combinations(range(microphones.count), 2)))
        identity = np.eye(microphones.count)
        self._incidence = identity[self.pairs[:, 0]] - identity[self.pairs[:, 1]]
        half_count = int(max(LAG_RANGE_APERTURES * model.max_delay_s, MIN_LAG_RANGE_S) / LAG_STEP_S)
        self._lags_s = np.arange(-half_count, half_count + 1) * LAG_STEP_S
        delay_s = self._lags_s[:, None]
        if microphones.positions_m is None:
            sine = self._lags_s / model.max_delay_s
            delay_s = microphones.compute_itd(np.arcsin(sine.clip(-1, 1)), frequency_hz)
            delay_s *= np.maximum(np.abs(sine), 1)[:, None]
        steering = np.exp(2j * np.pi * frequency_hz * delay_s).astype(np.complex64, order="C")
        self._steering = np.ascontiguousarray(steering.view(np.float32).T)

    def analyze_windows(
        self, frame: np.ndarray, windows: np.ndarray, correction: Correction
    ) -> Onsets:
        """Measure the windows as if `correction` had been applied to the audio."""
        spectra = fft.rfft(windows, overwrite_x=True)[..., self._band]
        squares = np.square(spectra.real) + np.square(spectra.imag) + np.float32(1e-24)
        power = np.einsum("ohmb->hob", squares)
        weight = np.maximum(1 - BIN_ONSET_RATIO * power[0] / power[1], 0)
        total_weight = weight.sum(axis=1)
        kept = np.flatnonzero(total_weight > MIN_WEIGHT)
        weight, magnitude = weight[kept], np.sqrt(squares[kept])
        normalized = spectra[kept] * (1 / magnitude)
        phasors = self._apply_correction(normalized[:, 1], correction)
        cross = phasors[:, self.pairs[:, 0]] * phasors[:, self.pairs[:, 1]].conj()

        weighted = np.multiply(cross, (weight / total_weight[kept, None])[:, None], order="C")
        gcc = weighted.view(np.float32).reshape(-1, len(self._steering)) @ self._steering
        rows, peak_index = np.arange(len(gcc)), gcc[:, 1:-1].argmax(axis=1) + 1
        before, peak, after = (gcc[rows, peak_index + offset] for offset in (-1, 0, 1))
        fraction = ((before - after) / (2 * (before - 2 * peak + after) - 1e-9)).clip(-1, 1)
        shape = len(kept), len(self.pairs)
        delay_s = (self._lags_s[peak_index] + LAG_STEP_S * fraction).reshape(shape)
        advance_s = delay_s @ self._incidence / self._incidence.shape[1]
        closure = np.square(advance_s @ self._incidence.T - delay_s).sum(axis=1)
        is_located = peak.reshape(shape).sum(axis=1) > MIN_CORRELATION * len(self.pairs)
        is_located &= closure < MAX_CLOSURE_ERROR_S**2 * len(self.pairs)
        polarity = (peak + gcc.min(axis=1)).reshape(shape)

        weight += np.float32(0.01)  # for a band with no onset
        ild_db = 20 * np.log10(magnitude[:, 1, 0] / magnitude[:, 1, 1])
        ild_db = (ild_db * weight) @ self._ild_bands / (weight @ self._ild_bands)
        is_real = np.abs((normalized[:, 0, 0] * normalized[:, 0, 1].conj()).imag) < REAL_PHASE_SINE
        earlier = magnitude[:, 0, 0]
        is_real &= earlier > LEAKAGE_MAGNITUDE * earlier.max(axis=1, keepdims=True) + 1e-9
        real_fraction = is_real @ self._coding_bands
        return Onsets(frame[kept], polarity, is_located, advance_s, ild_db, real_fraction)

    def _apply_correction(self, phasors: np.ndarray, correction: Correction) -> np.ndarray:
        if correction.channel_order:
            phasors = phasors[:, correction.channel_order]
        if correction.channel_gain:
            phasors *= np.array(correction.channel_gain, np.float32)[:, None]
        if correction.channel_delay:
            phasors *= np.exp(-1j * np.outer(correction.channel_delay, self._radians_per_sample))
        return phasors


def _create_band_masks(frequency_hz: np.ndarray, bands_hz: Iterable[Sequence[float]]) -> np.ndarray:
    """Return (bins, bands), 1 inside a band and 0 outside."""
    masks = [(frequency_hz > low) & (frequency_hz <= high) for low, high in bands_hz]
    return np.column_stack(masks).astype(np.float32)

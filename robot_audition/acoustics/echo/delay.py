"""The bulk delay of the echo by GCC-PHAT, and the clock drift from the filter's own movement."""

from collections import deque

import numpy as np
from scipy import fft

SEARCH_WINDOW_S = 0.4  # of the microphone signal
TAPER_S = 0.02
SEARCH_BAND_HZ = (200, 7000)
SPECTRUM_DECAY = 0.5  # of the cross-spectrum, from one search to the next
MIN_PEAK_RATIO = 9.0  # over the mean magnitude around the peak; chance reaches about 6
MIN_DOMINANCE = 1.5  # over the highest peak that is not an early reflection
REFLECTION_SPAN_S = 0.03
PRECURSOR_S, PRECURSOR_RATIO = 0.006, 0.6  # the direct sound may be weaker than a reflection
UPSAMPLING = 4  # of the correlation of two impulse responses
DRIFT_MEASUREMENTS, MIN_DRIFT_MEASUREMENTS = 31, 3
MAX_DRIFT = 1e-3  # ten times a sound card's tolerance


def _interpolate_peak(values: np.ndarray, index: int) -> float:
    before, peak, after = values.take([index - 1, index, index + 1], mode="wrap")
    curvature = before - 2 * peak + after
    return index + float(np.clip((before - after) / (2 * curvature), -1, 1) if curvature else 0)


class DelaySearch:
    """GCC-PHAT between a microphone and the reference, averaged over recent searches."""

    def __init__(self, rate: int, max_delay_s: float) -> None:
        self._rate, self._max_delay = rate, round(max_delay_s * rate)
        self.microphone_length = round(SEARCH_WINDOW_S * rate)
        self.reference_length = self.microphone_length + self._max_delay
        self._length = fft.next_fast_len(self.reference_length, real=True)
        frequency_hz = fft.rfftfreq(self._length, 1 / rate)
        self._band = slice(*np.searchsorted(frequency_hz, SEARCH_BAND_HZ))
        self._taper = np.hanning(2 * round(TAPER_S * rate)).astype(np.float32).reshape(2, -1)
        self._spectrum = np.zeros(len(frequency_hz), np.complex64)

    def reset(self) -> None:
        self._spectrum[:] = 0

    def find_delay(self, microphone: np.ndarray, reference: np.ndarray) -> float | None:
        """Return the direct sound's delay in samples, or None if no peak stands out.

        Both signals end at the same sample.
        """
        signals = np.zeros((2, self._length), np.float32)
        for row, signal in zip(signals, (microphone, reference), strict=True):
            segment = row[self._length - len(signal) :]
            segment[:] = signal
            segment[: self._taper.shape[1]] *= self._taper[0]
            segment[-self._taper.shape[1] :] *= self._taper[1]
        spectra = fft.rfft(signals)[:, self._band]
        cross = spectra[0] * spectra[1].conj()
        self._spectrum *= SPECTRUM_DECAY
        self._spectrum[self._band] += cross / (np.abs(cross) + np.float32(1e-20))
        correlation = np.abs(fft.irfft(self._spectrum, self._length)[: self._max_delay])

        index, span = int(correlation.argmax()), round(REFLECTION_SPAN_S * self._rate)
        # At the onset of playback the correlation's variance is far from even over the lags.
        level = correlation[max(index - span // 4, 0) : index + span // 4].mean()
        peak = correlation[index]
        rival = max(
            correlation[: max(index - span, 0)].max(initial=0),
            correlation[index + span :].max(initial=0),
        )
        if peak <= MIN_PEAK_RATIO * level or peak <= MIN_DOMINANCE * rival:
            return None
        start = max(index - round(PRECURSOR_S * self._rate), 0)
        precursors = correlation[start : max(index - self._rate // 1000, start)]
        if precursors.max(initial=0) > PRECURSOR_RATIO * peak:
            index = start + int(precursors.argmax())
        return _interpolate_peak(correlation, index)


def measure_shift(response: np.ndarray, previous: np.ndarray, fft_length: int) -> float:
    """Return the samples by which the (channels, bins) frequency `response` lags `previous`."""
    length = 2 * UPSAMPLING * response.shape[1]
    correlation = fft.irfft((response * previous.conj()).sum(axis=0), length)
    lag = _interpolate_peak(correlation, int(correlation.argmax()))
    return ((lag + length / 2) % length - length / 2) * fft_length / length


class DriftEstimator:
    """The median rate at which the echo's delay changes, which head rotations do not bias."""

    def __init__(self, fft_length: int) -> None:
        self._fft_length = fft_length
        self._rates: deque[float] = deque(maxlen=DRIFT_MEASUREMENTS)
        self._previous: tuple[np.ndarray, float, int] | None = None

    def clear_response(self) -> None:
        """Exclude a jump of the delay from the next measurement."""
        self._previous = None

    def update_drift(self, response: np.ndarray, delay: float, sample_count: int) -> float:
        """Return samples of delay for each sample, given the filter's first partition now."""
        if self._previous:
            previous_response, previous_delay, previous_count = self._previous
            shift = measure_shift(response, previous_response, self._fft_length)
            self._rates.append((shift + delay - previous_delay) / (sample_count - previous_count))
        self._previous = response, delay, sample_count
        if len(self._rates) < MIN_DRIFT_MEASUREMENTS:
            return 0.0
        rates = sorted(self._rates)
        lower, median, upper = (rates[len(rates) * quarter // 4] for quarter in (1, 2, 3))
        # One clock often drives both converters, so a drift has to be significant.
        return 0.0 if lower <= 0 <= upper else min(max(median, -MAX_DRIFT), MAX_DRIFT)

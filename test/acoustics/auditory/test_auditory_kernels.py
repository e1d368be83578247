import numpy as np
import pytest

from robot_audition.acoustics.auditory.correlogram import Correlogram
from robot_audition.acoustics.auditory.gammatone import (
    Filterbank,
    compute_centre_frequencies,
    compute_erb_hz,
)
from robot_audition.acoustics.auditory.peaks import find_peaks


def test_centres_are_even_on_the_erb_scale():
    centres = compute_centre_frequencies(50, 8000, 64)
    assert centres[[0, -1]] == pytest.approx([50, 8000])
    assert np.ptp(np.diff(21.4 * np.log10(1 + 0.00437 * centres))) < 1e-9


@pytest.mark.parametrize("rate", [16_000, 44_100, 48_000])
def test_each_filter_is_a_gammatone_of_unit_gain_and_one_erb(rate):
    centres = np.array([200.0, 1000.0, 4000.0])
    bank = Filterbank(rate, centres)
    response = bank.push(np.eye(1, rate)[0]) * rate / bank.rate
    time = np.arange(len(response))[:, None] / bank.rate
    envelope = (time + 2 / rate) ** 3 * np.exp(-2 * np.pi * 1.019 * compute_erb_hz(centres) * time)
    formula = envelope * np.cos(2 * np.pi * centres * time)
    for channel in range(3):
        assert np.corrcoef(response[:, channel], formula[:, channel])[0, 1] > 0.999
    power = np.abs(np.fft.rfft(response, axis=0)) ** 2  # a bin for each Hz
    assert power[centres.astype(int), range(3)] == pytest.approx(1, abs=0.01)
    assert power.sum(axis=0) == pytest.approx(compute_erb_hz(centres), rel=0.02)


def test_the_filterbank_does_not_depend_on_chunks():
    sound = np.random.default_rng(0).normal(size=1000)
    centres = compute_centre_frequencies(50, 8000, 64)
    bank = Filterbank(48_000, centres)
    outputs = [bank.push(chunk) for chunk in np.split(sound, [1, 2, 2, 9, 500])]
    assert np.array_equal(np.concatenate(outputs), Filterbank(48_000, centres).push(sound))


@pytest.mark.parametrize(("frames", "lead"), [(3, 0), (2, 4)])
def test_the_correlogram_is_pearsons_coefficient(frames, lead):
    first, second = np.random.default_rng(0).random((2, 300, 5), np.float32)
    ends = [0, 50, 111, 160, 223, 300]
    correlogram = Correlogram(5, 9, frames, lead)
    for frame in map(slice, ends, ends[1:]):
        result, power = correlogram.push(first[frame], second[frame])
    window = np.arange(ends[-1 - frames], 300)
    for lag, channel in np.ndindex(9, 5):
        expected = np.corrcoef(first[window - lead, channel], second[window - lag, channel])[0, 1]
        assert result[lag, channel] == pytest.approx(expected, abs=1e-4)
    assert power == pytest.approx(first[window - lead].var(axis=0), rel=1e-4)


def test_peaks_lie_between_samples_and_never_at_the_ends():
    lag = np.arange(12.0)
    positions, heights = find_peaks(np.maximum(3 - (lag - 3.3) ** 2, lag - 9))
    assert positions == pytest.approx([3.3])
    assert heights == pytest.approx([3])

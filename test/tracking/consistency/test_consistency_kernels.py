import numpy as np
import pytest
from scipy import stats

from robot_audition.tracking.consistency import channel_health
from robot_audition.tracking.consistency.onset_detection import (
    compute_hop_energy,
    extract_onset_windows,
)
from robot_audition.tracking.consistency.pose import motion_scores

SAMPLES = np.random.default_rng(0).normal(0.1, 0.01, (16000, 3)).astype(np.float32)


@pytest.mark.parametrize("lag", [1, 3])
def test_hop_energy_matches_numpy(lag):
    differences = (SAMPLES[lag:] - SAMPLES[:-lag])[: 83 * 192]
    expected = np.square(differences).reshape(83, -1, 3).sum(axis=1)
    np.testing.assert_allclose(compute_hop_energy(SAMPLES, 192, lag), expected, rtol=1e-4)


def test_channel_statistics_match_numpy():
    samples = SAMPLES.copy()
    samples[:, 2] = -0.5 * samples[:, 0]
    energy = compute_hop_energy(samples, 64, 1)
    statistics = channel_health.compute_channel_statistics(samples, energy, 8)
    envelope = energy[:240].reshape(10, -1, 3).sum(axis=1)
    expected = [samples[:-8:8].var(axis=0), envelope.min(0), envelope.max(0), [0] * 3, [-1, -1, 0]]
    np.testing.assert_allclose(statistics, expected, rtol=1e-4)


def test_onset_windows_are_cut_at_level_steps():
    samples = SAMPLES - np.float32(0.1)
    samples[4000:] *= 10
    samples[9000:] *= 10
    window = np.hanning(256).astype(np.float32)
    centres, windows = extract_onset_windows(
        samples, compute_hop_energy(samples, 64, 1), 64, window, 8
    )
    np.testing.assert_allclose(centres, [4000, 9000], atol=128)
    for centre, cut in zip(centres, windows, strict=True):
        expected = samples[centre - 384 : centre + 128].reshape(2, 256, 3).swapaxes(1, 2) * window
        np.testing.assert_array_equal(cut, expected)


@pytest.mark.parametrize("is_collinear", [False, True])
def test_predictive_density_matches_student_t(is_collinear):
    angles = np.float32([[0.0, 0.1, 0.2], [0.3, -0.2, 0.2]])
    direction = np.exp(1j * np.array([0.5, 0.25]))
    densities = motion_scores.compute_predictive_densities(
        np.array([0, 50]),
        direction,
        np.cos(angles),
        np.sin(angles),
        np.zeros((51, 7)),
        is_collinear,
    )
    rotation = np.outer([1, -1], angles[1] - angles[0])
    error = direction[0] * np.exp(-1j * rotation) - direction[1]
    variance = motion_scores.DIRECTION_STD_RAD**2 + (motion_scores.SOURCE_SPEED_RAD_S / 2) ** 2
    variance += (2 * motion_scores.ROTATION_ERROR * np.sin(rotation / 2)) ** 2
    density = stats.t.pdf(error.imag if is_collinear else abs(error), 3, scale=np.sqrt(variance))
    density *= (2 if is_collinear else 2 * np.pi) / motion_scores.PREDECESSOR_COUNT
    change = motion_scores.SOURCE_CHANGE_PROBABILITY
    np.testing.assert_allclose(densities[0], change)
    np.testing.assert_allclose(densities[1], change + (1 - change) * density, rtol=1e-3)

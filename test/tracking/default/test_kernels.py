"""The default method's filters and scores against the plain formulas."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scipy.stats import multivariate_normal

from robot_audition.tracking.default import doa_prediction, ekf
from robot_audition.tracking.default.speakers.diarization import join_turns
from robot_audition.tracking.default.speakers.voice_model import VoiceModel
from robot_audition.tracking.resampling import (
    create_random_state,
    draw_uniform,
    resample_systematic,
)

rng = np.random.default_rng(0)


def sample_gaussian(count=ekf.STATE_COUNT):
    root = rng.normal(size=(count, count))
    return np.vstack([root @ root.T, rng.normal(size=count)])


def apply_kalman_update(gaussian, jacobian, innovation, noise_variance):
    covariance, mean = gaussian[:-1], gaussian[-1]
    gain = covariance @ jacobian / (jacobian @ covariance @ jacobian + noise_variance)
    return np.vstack([covariance - np.outer(gain, jacobian @ covariance), mean + gain * innovation])


def test_systematic_resampling_copies_each_parent_in_proportion_to_its_weight():
    weights, parents = rng.random(40) ** 4, np.empty(500, np.int64)
    resample_systematic(weights, 0.37, parents)
    assert np.abs(np.bincount(parents, minlength=40) - 500 * weights / weights.sum()).max() < 1


def test_uniform_draws_are_uniform():
    state = create_random_state(3)
    counts, _ = np.histogram([draw_uniform(state) for _ in range(5000)], 10, (0, 1))
    assert counts.sum() == 5000 and np.abs(counts - 500).max() < 80


def test_measurement_update_is_a_kalman_update_and_discounts_outliers():
    prior, jacobian = sample_gaussian(), rng.normal(size=ekf.STATE_COUNT)
    inlier, outlier, scratch = prior.copy(), prior.copy(), np.empty(ekf.STATE_COUNT)
    ekf.update_gaussian(inlier, jacobian, 0.7, 0.3, scratch)
    np.testing.assert_allclose(inlier, apply_kalman_update(prior, jacobian, 0.7, 0.3))
    ekf.update_gaussian(outlier, jacobian, 1e4, 0.3, scratch)
    np.testing.assert_allclose(outlier, prior, atol=1e-3)


def test_combining_states_is_a_linear_transform():
    gaussian, transform = sample_gaussian(), np.eye(ekf.STATE_COUNT)
    transform[5, [5, 2]] = -0.8, 2.0
    expected = np.vstack([transform @ gaussian[:-1] @ transform.T, transform @ gaussian[-1]])
    ekf.combine_states(gaussian, 5, -0.8, 2, 2.0)
    np.testing.assert_allclose(gaussian, expected)


def test_shared_update_equals_a_joint_update_by_a_measurement_of_the_shared_states():
    gaussian, jacobian = sample_gaussian(), rng.normal(size=ekf.STATE_COUNT)
    jacobian[ekf.SHARED_COUNT :] = 0
    expected = apply_kalman_update(gaussian, jacobian, 0.5, 0.2)
    update = np.zeros((ekf.SHARED_COUNT, 3 * ekf.SHARED_COUNT + 1))
    ekf.compute_shared_update(gaussian, expected, update)
    ekf.apply_shared_update(gaussian, update, expected)
    np.testing.assert_allclose(gaussian, expected, atol=1e-8)


def test_source_direction_follows_the_translation_and_rotation_of_the_head():
    state, anchor = np.zeros(ekf.STATE_COUNT), np.array([1.0, -2.0, 0.5])
    state[[ekf.AZIMUTH, ekf.ELEVATION, ekf.INVERSE_RANGE]] = 2.0, 0.3, 0.4
    pose = np.array([0.7, -0.2, 0.1, 1.5, -1.0, 0.6, 0.0])
    offset = anchor + Rotation.from_euler("ZY", [2.0, -0.3]).apply([2.5, 0, 0]) - pose[3:6]
    *direction, inverse_range = doa_prediction.locate_source(state, anchor, pose)
    np.testing.assert_allclose(np.divide(direction, inverse_range), offset)
    expected = Rotation.from_euler("ZYX", pose[:3]).inv().apply(direction)
    np.testing.assert_allclose(doa_prediction.rotate_into_head(*direction, pose), expected)


def test_voice_match_is_the_log_ratio_of_two_gaussians():
    between, channel, segment, second = rng.uniform(0.2, 1, (4, 3))
    model = VoiceModel(between, channel, segment, second, channel, 1.0, 0.0)
    embeddings, durations_s = rng.normal(size=(2, 3)), np.array([0.5, 4.0])
    expected = 0.0
    for k in range(3):
        within = np.diag(channel[k] + segment[k] + second[k] / durations_s)
        expected += multivariate_normal(cov=within + between[k]).logpdf(embeddings[:, k])
        expected -= multivariate_normal(cov=within + between[k] * np.eye(2)).logpdf(
            embeddings[:, k]
        )
    statistics = map(model.compute_statistics, embeddings, durations_s)
    assert model.score_match(*statistics) == pytest.approx(expected)


def test_turns_bridge_short_pauses_and_drop_discovered_speakers_with_little_speech():
    segments = [(0, 1, 0.9, 1), (1.5, 3, 1, 1), (2, 2.2, 0.1, 2), (5, 6, 1, 1), (7, 7.2, 0.1, 0)]
    assert join_turns(segments, seat_count=1) == [(1, 0, 3), (1, 5, 6), (0, 7, 7.2)]

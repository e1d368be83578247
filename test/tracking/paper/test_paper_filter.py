import math

import numpy as np
import pytest
from scipy.stats import norm, truncnorm

from robot_audition.errors import InputError
from robot_audition.geometry import wrap_angle
from robot_audition.settings.paper import PaperSettings
from robot_audition.tracking.paper.filter import BootstrapFilter
from robot_audition.tracking.paper.likelihood import DIRECTION_COUNT, PeakLikelihood

PAPER = PaperSettings()
NO_PEAKS, NAN = np.zeros(0), math.nan


def compute_likelihood_ratio(peaks_deg, source_deg):
    """Equations 5 to 7 as written, over the likelihood of pure clutter."""
    source = np.degrees(np.arcsin(np.sin(np.radians(source_deg))))[..., None]
    spread = PAPER.peak_spread_deg
    true = truncnorm.pdf(peaks_deg, (-90 - source) / spread, (90 - source) / spread, source, spread)
    return PAPER.all_clutter + (1 - PAPER.all_clutter) * 180 * true.mean(axis=-1)


def create_filter(seats_deg, particles=40_000, **settings):
    return BootstrapFilter(PaperSettings(**settings), np.radians(seats_deg), particles, 0, 0.0)


def test_the_table_is_the_papers_likelihood():
    peaks = np.array([-88.0, 10, 17])
    expected = compute_likelihood_ratio(
        peaks, (np.arange(DIRECTION_COUNT) + 0.5) * 360 / DIRECTION_COUNT
    )
    assert PeakLikelihood(PAPER)(np.radians(peaks)) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("pose_std_deg", [10.0, NAN])
def test_the_particles_agree_with_exact_inference_on_a_grid(pose_std_deg):
    """The whole model, equations 2 to 9, by the forward algorithm over yaw and speaker."""
    rng, seats, stay = np.random.default_rng(0), np.array([-40.0, 0, 25]), 0.95
    yaw, offsets = np.arange(-120, 120, 0.5), norm.ppf((np.arange(15) + 0.5) / 15, 0, 2)
    walk = norm.pdf(yaw[:, None], yaw, 1)
    change = np.where(np.eye(3), stay, (1 - stay) / 2)
    exact = np.tile(norm.pdf(yaw, 0, PAPER.start_spread_deg), (3, 1))
    particles = create_filter(seats)
    for frame in range(40):
        peaks = np.r_[seats[frame // 20] - 8 + rng.normal(0, 5), rng.uniform(-90, 90, 2)]
        pose = rng.normal(8, 1) + rng.normal() * pose_std_deg
        if frame == 0 and not math.isnan(pose):
            exact[:] = norm.pdf(yaw, pose, pose_std_deg)
        exact = change @ exact @ walk
        exact *= compute_likelihood_ratio(
            peaks, seats[:, None, None] + offsets - yaw[:, None]
        ).mean(axis=2)
        if frame and not math.isnan(pose):
            exact *= norm.pdf(pose, yaw, pose_std_deg)
        exact /= exact.sum()
        estimate = particles.step(np.radians(peaks), stay, *np.radians([pose, pose_std_deg]))
        assert estimate.speakers == pytest.approx(exact.sum(axis=1), abs=0.03)
    assert np.degrees(estimate.yaw) == pytest.approx(exact.sum(axis=0) @ yaw, abs=4)


@pytest.mark.parametrize("stay", [0.995, 0.998])
def test_the_speaker_posterior_decays_at_the_rate_of_the_stay_probability(stay):
    particles = create_filter([-40, 40])
    for _ in range(30):
        initial = particles.step(np.radians([40.0]), stay, 0.0, 0.0).speakers[1]
    for _ in range(100):
        later = particles.step(NO_PEAKS, stay, 0.0, 0.0).speakers[1]
    assert later - 0.5 == pytest.approx((initial - 0.5) * (2 * stay - 1) ** 100, abs=0.01)


def test_a_pose_that_jumps_far_from_every_particle_is_followed():
    particles = create_filter([0], 500)
    for pose in [0.0] * 5 + [3.14] * 5:
        estimate = particles.step(NO_PEAKS, 0.995, pose, 0.03)
        assert abs(wrap_angle(estimate.yaw - pose)) < 0.05
        assert estimate.speakers == pytest.approx([1])


def test_a_measured_rotation_shifts_the_yaw():
    particles = create_filter([0, 30], 2000, start_spread_deg=0)
    for _ in range(10):
        estimate = particles.step(NO_PEAKS, 0.995, NAN, NAN, turned=-0.1)
    assert estimate.yaw == pytest.approx(-1, abs=0.02)


def test_lowest_hz_must_be_under_highest_hz():
    with pytest.raises(InputError, match="under highest_hz"):
        PaperSettings(lowest_hz=1000, highest_hz=600)

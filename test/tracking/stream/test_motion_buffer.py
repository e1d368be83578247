import numpy as np
import pytest
from method_spy import (
    generate_noise,
    record_method_inputs,
    sort_by_arrival_time,
    split_into_chunks,
    split_motion_samples,
)

from robot_audition.geometry import wrap_angle
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.tracking.inputs import AudioChunk, Motion
from robot_audition.tracking.stream.pose_noise import compute_median

SECONDS = 20
AUDIO = AudioChunk(generate_noise(SECONDS, 8000), 8000, 0.0)


def compute_true_yaw(time):
    return 3 + np.sin(3 * time)  # across the wrap at 180 degrees, at up to 170 degrees a second


def sample_yaw(hz, noise_deg=0.0):
    time = np.arange(SECONDS * hz + 1) / hz
    errors = np.random.default_rng(hz).normal(0, np.radians(noise_deg), len(time))
    return time, wrap_angle(compute_true_yaw(time) + errors)


def resample_motion(*motion, settings=None):
    return record_method_inputs([*motion, AUDIO], settings).frames


@pytest.mark.parametrize("hz", [10, 30, 100, 1000])
def test_a_clean_pose_is_followed_closely_and_trusted(hz):
    frames = resample_motion(Motion("yaw", *sample_yaw(hz)))
    assert np.abs(wrap_angle(frames.yaw - compute_true_yaw(frames.time))).max() < np.radians(0.7)
    assert frames.yaw_std[200:].max() < np.radians(0.1)


@pytest.mark.parametrize("noise_deg", [1, 5, 20, 45, 90])
def test_noise_is_estimated_and_wrapping_adds_no_bias(noise_deg):
    frames = resample_motion(Motion("yaw", *sample_yaw(100, noise_deg)))
    assert np.degrees(np.median(frames.yaw_std[300:])) == pytest.approx(noise_deg, rel=0.15)
    assert np.degrees(frames.yaw_std[1:].min()) > noise_deg / 3
    bias = np.angle(np.exp(1j * (frames.yaw - compute_true_yaw(frames.time))).mean())
    assert abs(np.degrees(bias)) < noise_deg / 10


@pytest.mark.parametrize("hz", [20, 50, 100, 400])
def test_frames_carry_as_much_weight_as_their_samples(hz):
    frames = resample_motion(Motion("yaw", *sample_yaw(hz, 10)))
    weight_per_s = 100 / np.median(frames.yaw_std[500:]) ** 2
    assert weight_per_s == pytest.approx(hz / np.radians(10) ** 2, rel=0.3)


def test_a_step_in_a_clean_pose_is_not_noise():
    time = np.arange(SECONDS * 100) / 100
    assert resample_motion(Motion("yaw", time, 0.5 * (time > 10))).yaw_std[1:].max() < 1e-6


def test_noise_setting_overrides_std_and_std_overrides_the_estimate():
    time, yaw = sample_yaw(100)
    stated = Motion("yaw", time, yaw, std=np.full(len(time), 0.02))
    np.testing.assert_allclose(resample_motion(stated).yaw_std, 0.02)
    given = resample_motion(stated, settings=TrackerSettings(pose_noise_deg=1.5))
    np.testing.assert_allclose(given.yaw_std, np.radians(1.5))


@pytest.mark.parametrize("hz", [25, 100, 333])
@pytest.mark.parametrize("kind", ["gyro", "heading"])
def test_turned_sums_to_the_rotation(kind, hz):
    time, yaw = sample_yaw(hz)
    frames = resample_motion(Motion(kind, time, 3 * np.cos(3 * time) if kind == "gyro" else yaw))
    assert np.isnan(frames.yaw).all()
    turned = compute_true_yaw(frames.time[1:]) - compute_true_yaw(0)
    np.testing.assert_allclose(np.cumsum(frames.turned[1:]), turned, atol=0.003)


@pytest.mark.parametrize(("kind", "column"), [("yaw", "yaw"), ("gyro", "turned")])
def test_sensor_outage_gives_nan(kind, column):
    time, value = sample_yaw(100)
    sent = (time < 5) | (time >= 10)
    frames = resample_motion(Motion(kind, time[sent], value[sent]))
    silent = frames.time[1:][np.isnan(getattr(frames, column)[1:])]
    assert 5 < silent[0] < 5.25 and 9.98 < silent[-1] < 10.01


def test_shuffled_repeated_and_invalid_samples_change_nothing():
    time, yaw = sample_yaw(100, 5)
    order = np.random.default_rng(0).permutation(np.r_[: len(time), :50])
    corrupted = Motion("yaw", np.r_[time[order], np.nan, 3.005], np.r_[yaw[order], 0, np.nan])
    np.testing.assert_array_equal(
        resample_motion(corrupted).yaw, resample_motion(Motion("yaw", time, yaw)).yaw
    )


@pytest.mark.parametrize(("kind", "glitch"), [("gyro", 1e3), ("gyro", -1e20), ("heading", 3e38)])
def test_out_of_range_sample_is_skipped(kind, glitch):
    time, value = sample_yaw(100)
    clean = Motion(kind, time, value)
    alone = Motion(kind, np.array([time[-1] - 0.105]), np.array([glitch]))
    among = Motion(kind, np.r_[time, 3.005], np.r_[value, glitch])
    for corrupted in resample_motion(clean, alone), resample_motion(among):
        np.testing.assert_array_equal(corrupted.turned, resample_motion(clean).turned)


def test_out_of_order_poses_are_sorted():
    time, yaw = sample_yaw(100, 5)
    motion = split_motion_samples("yaw", time[:400], yaw[:400])
    items = sort_by_arrival_time(split_into_chunks(generate_noise(4), 160), motion, 0.05)
    slots = [index for index, item in enumerate(items) if isinstance(item, Motion)]
    for early, late in zip(slots[::7], slots[3::7], strict=False):
        items[early], items[late] = items[late], items[early]
    frames = record_method_inputs(items, expect_motion=True).frames
    np.testing.assert_allclose(frames.yaw[10:], yaw[10:400], atol=1e-9)


def test_frames_still_wait_after_a_pose_stamped_years_ahead():
    time, yaw = sample_yaw(100)
    items = sort_by_arrival_time(
        split_into_chunks(generate_noise(2), 160),
        split_motion_samples("yaw", time[:201], yaw[:201]),
        0.1,
    )
    items.insert(150, Motion("yaw", np.array([1e8]), np.array([0.0])))
    frames = record_method_inputs(items, expect_motion=True).frames
    np.testing.assert_allclose(frames.yaw[100:], yaw[100:200], atol=1e-9)


def test_tilt_is_passed_on():
    time, yaw = sample_yaw(100)
    tilt = np.column_stack([time / 100, -time / 200])
    np.testing.assert_allclose(resample_motion(Motion("yaw", time, yaw, tilt=tilt)).tilt, tilt[:-1])


def test_median_against_numpy():
    rng = np.random.default_rng(0)
    for size in [3, 13, 255] * 10:
        values = rng.normal(size=size).round(rng.integers(0, 4))
        assert compute_median(values) == np.median(values)

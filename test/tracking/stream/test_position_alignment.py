import numpy as np
import pytest
from method_spy import (
    assert_same_frames,
    create_spy_tracker,
    generate_noise,
    record_method_inputs,
    split_into_chunks,
)

from robot_audition.geometry import wrap_angle
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.tracking.inputs import AudioChunk, Motion, Position

DURATION_S, RATE = 60, 8000
AUDIO = AudioChunk(generate_noise(DURATION_S, RATE), RATE, 0.0)
IMU_TIMES = np.arange(DURATION_S * 100 + 1) / 100
ODOMETRY_TIMES = np.arange(DURATION_S * 30 + 1) / 30


def compute_yaw(time):
    return 2 + 0.2 * time + 0.7 * np.sin(time)


def compute_yaw_rate(time):
    return 0.2 + 0.7 * np.cos(time)


def compute_path(time):
    """A circle of radius 2 m at 0.4 m/s, as x + iy."""
    return 1 + 2 * np.exp(0.2j * time)


def create_position(path, yaw=None, time=ODOMETRY_TIMES):
    return Position(time, np.column_stack([path.real, path.imag, 1.2 + 0 * time]), yaw)


def resample_pose(*items, settings=None):
    return record_method_inputs([*items, AUDIO], settings).frames


def get_path(frames):
    return frames.position[:, 0] + 1j * frames.position[:, 1]


def compute_travel_error_deg(frames):
    """The error of the direction of travel relative to the head, which parallax depends on."""
    actual = np.diff(get_path(frames)) * np.exp(-1j * frames.yaw[1:])
    expected = np.diff(compute_path(frames.time)) * np.exp(-1j * compute_yaw(frames.time[1:]))
    return np.abs(np.angle(actual / expected, deg=True))


ODOMETRY = create_position(compute_path(ODOMETRY_TIMES), wrap_angle(compute_yaw(ODOMETRY_TIMES)))
YAW = Motion("yaw", IMU_TIMES, wrap_angle(compute_yaw(IMU_TIMES)))


def test_position_without_yaw_is_interpolated_in_its_own_frame():
    frames = resample_pose(YAW, create_position(compute_path(ODOMETRY_TIMES)))
    np.testing.assert_allclose(get_path(frames), compute_path(frames.time), atol=1e-4)
    np.testing.assert_allclose(frames.position[:, 2], 1.2)


def test_position_is_nan_without_a_sensor_during_an_outage_and_for_a_fixed_head():
    assert np.isnan(resample_pose(YAW).position).all()
    fixed = resample_pose(ODOMETRY, settings=TrackerSettings(fixed_head=True))
    assert np.isnan(fixed.position).all() and np.isnan(fixed.yaw).all()
    time = ODOMETRY_TIMES[(ODOMETRY_TIMES < 20) | (ODOMETRY_TIMES >= 30)]
    frames = resample_pose(YAW, create_position(compute_path(time), time=time))
    assert np.isnan(frames.position[2030:2999]).all()
    np.testing.assert_allclose(get_path(frames)[3000:], compute_path(frames.time[3000:]), atol=1e-4)


def test_position_with_yaw_is_a_complete_pose():
    tracker, passes = create_spy_tracker(expect_motion=True)
    tracker.push(ODOMETRY, AUDIO)
    frames = passes[0].frames
    assert np.abs(wrap_angle(frames.yaw - compute_yaw(frames.time))).max() < 1e-3
    assert "no_pose" not in [problem.code for problem in tracker.problems_seen()]


@pytest.mark.parametrize("noise_deg", [0, 10])
def test_position_is_rotated_into_the_frame_of_a_yaw_sensor(noise_deg):
    noise = np.random.default_rng(0).normal(0, np.radians(noise_deg), len(IMU_TIMES))
    frames = resample_pose(Motion("yaw", IMU_TIMES, YAW.value + 2.5 + noise), ODOMETRY)
    expected = compute_path(frames.time) * np.exp(2.5j)
    error = get_path(frames) - expected
    assert np.abs(error - error[0]).max() < (0.1 if noise_deg else 1e-3)


@pytest.mark.parametrize(
    "imu",
    [
        Motion("heading", IMU_TIMES, wrap_angle(compute_yaw(IMU_TIMES) - 1.9 + 0.002 * IMU_TIMES)),
        Motion("gyro", IMU_TIMES, 1.01 * compute_yaw_rate(IMU_TIMES) + np.radians(1)),
    ],
    ids=["heading", "gyro"],
)
def test_odometry_fixes_the_frame_of_an_imu_and_bounds_its_drift(imu):
    frames = resample_pose(imu, ODOMETRY)
    error_deg = np.degrees(np.abs(wrap_angle(frames.yaw - compute_yaw(frames.time))))
    assert error_deg.max() < 3 and error_deg[-1000:].max() < 1
    assert compute_travel_error_deg(frames).max() < 1.5
    assert np.abs(get_path(frames) - compute_path(frames.time)).max() < 0.25


def test_wheel_slip_turns_neither_the_head_nor_the_direction_of_travel():
    slip = np.radians(40) * np.clip(ODOMETRY_TIMES - 20, 0, 1)
    steps = np.diff(compute_path(ODOMETRY_TIMES), prepend=0) * np.exp(1j * slip)
    odometry = create_position(np.cumsum(steps), wrap_angle(compute_yaw(ODOMETRY_TIMES) + slip))
    frames = resample_pose(Motion("gyro", IMU_TIMES, compute_yaw_rate(IMU_TIMES)), odometry)
    assert np.degrees(np.abs(wrap_angle(frames.yaw - compute_yaw(frames.time)))).max() < 8
    assert compute_travel_error_deg(frames)[2500:].max() < 2


def test_an_odometry_reset_is_not_motion():
    path = compute_path(ODOMETRY_TIMES) - compute_path(30) * (ODOMETRY_TIMES >= 30)
    frames = resample_pose(YAW, create_position(path))
    np.testing.assert_allclose(get_path(frames), compute_path(frames.time), atol=0.02)


def test_single_samples_in_arrival_order_equal_one_push():
    gyro = Motion("gyro", IMU_TIMES[:400], compute_yaw_rate(IMU_TIMES[:400]))
    audio = AUDIO.samples[: 3 * RATE]
    expected = record_method_inputs([gyro, ODOMETRY, AudioChunk(audio, RATE, 0.0)]).frames
    arrivals = [(chunk.time + 0.01, chunk) for chunk in split_into_chunks(audio, 80, RATE)]
    for time, rate in zip(gyro.time, gyro.value, strict=True):
        arrivals.append((time, Motion("gyro", time, rate)))
    for time, value, yaw in zip(ODOMETRY_TIMES[:120], ODOMETRY.value, ODOMETRY.yaw, strict=False):
        arrivals.append((time + 0.1 * (time > 0), Position(time, value, yaw)))
    items = [item for _, item in sorted(arrivals, key=lambda arrival: arrival[0])]
    assert_same_frames(record_method_inputs(items).frames, expected)


def test_a_late_position_is_reported_beside_a_punctual_yaw():
    tracker, _ = create_spy_tracker()
    for chunk in split_into_chunks(AUDIO.samples[: 3 * RATE], 80, RATE):
        late_position = Position(chunk.time - 0.6, (0.0, 0.0, 1.0))
        tracker.push(late_position, Motion("yaw", chunk.time, 0.0), chunk)
    assert [problem.code for problem in tracker.problems()] == ["late_pose"]

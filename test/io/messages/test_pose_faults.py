"""Poses in other axes, on another clock, with jumps, or from a source that misses the head."""

import numpy as np
import pytest
import robot_messages as robot
from robot_messages import (
    EPOCH,
    concatenate_motion_field,
    create_imu_records,
    create_rotation,
    create_tf_message,
    merge_records,
    push_all,
    save_bag,
)
from scipy.spatial.transform import Rotation

from robot_audition.geometry import wrap_angle
from robot_audition.io.messages.input_decoder import InputDecoder
from robot_audition.io.messages.typestore import create_header
from robot_audition.io.recording import open_recording
from robot_audition.settings.input_decoder import InputDecoderSettings
from robot_audition.tracking.inputs import Motion

ELAPSED_S = np.arange(400) / 50
TIMES = EPOCH + ELAPSED_S
YAW = 60 * np.sin(1.3 * ELAPSED_S)
HEAD = create_rotation(YAW, 20)
AUDIO = robot.create_audio_records(robot.generate_noise(8))
LEVEL, Y_UP = create_rotation(), create_rotation(roll=90)  # a y-up frame in a z-up one
OPTICAL = create_rotation(-90, 0, -90)


def decode_records(records, **options):
    decoder = InputDecoder(InputDecoderSettings(**options))
    return push_all(decoder, records), decoder


def read_bag(directory, records):
    with open_recording(save_bag(directory, records)) as recording:
        return [item for batch in recording.batches() for item in batch], recording


def get_codes(problems):
    return [problem.code for problem in problems]


def compute_yaw_error_deg(inputs):
    """The largest error of the rotation since the first sample."""
    value = concatenate_motion_field(inputs)
    if next(item for item in inputs if isinstance(item, Motion)).kind == "gyro":
        value = np.append(0, np.cumsum(value[1:] + value[:-1]) / 100)
    return np.abs(np.degrees(wrap_angle(value - value[0] - np.radians(YAW)))).max()


def create_tf_records(parent, child, rotations):
    pairs = zip(TIMES, rotations, strict=True)
    return [(t, "/tf", create_tf_message(t, (parent, child, rotation))) for t, rotation in pairs]


def create_static_record(*links):
    return [(EPOCH, "/tf_static", create_tf_message(0, *links))]


def shift_stamps(records, offset_s):
    for time, _, message in records:
        for stamped in getattr(message, "transforms", [message]):
            stamped.header = robot.create_message(
                "std_msgs/msg/Header", **create_header(time + offset_s, stamped.header.frame_id)
            )
    return records


@pytest.mark.parametrize("source", ["tf", "imu", "gyro"])
@pytest.mark.parametrize(
    ("frame", "axes"),
    [
        ("head_2_link", Y_UP),
        ("camera_optical_frame", OPTICAL),
        ("unnamed_camera", OPTICAL),
        ("x_up", create_rotation(90, -90)),
    ],
)
def test_a_head_frame_with_other_axes_is_converted(source, frame, axes):
    head = create_rotation(YAW, 0 if frame == "x_up" else 20)
    static = create_static_record(("skull", frame, axes), ("skull", "imu", Y_UP))
    moving = create_tf_records("odom", "skull", head)
    if source != "tf":
        moving = create_imu_records(TIMES, head * Y_UP)
    inputs, decoder = decode_records(static + moving, head_frame=frame, pose_source=source)
    assert compute_yaw_error_deg(inputs) < 0.5
    expected_tilt = head.as_euler("ZYX")[:, 1:]
    np.testing.assert_allclose(concatenate_motion_field(inputs, "tilt"), expected_tilt, atol=0.01)
    assert (axes * Rotation.from_quat(decoder.head_axes)).magnitude() < 1e-6
    assert get_codes(decoder.get_problems()) == ["head_axes"]


def test_tiagos_rolled_tilt_link_is_converted_unless_up_axis_forbids_it():
    records = merge_records(
        create_static_record(("odom", "base_link", LEVEL)),
        create_tf_records("base_link", "head_1_link", create_rotation(70 + YAW)),
        create_tf_records("head_1_link", "head_2_link", [create_rotation(0, 20, 90)] * 400),
    )
    for up_axis, roll_deg in ("auto", 0), ("z", 90):
        inputs, _ = decode_records(records, head_frame="head_2_link", up_axis=up_axis)
        yaw, tilt = (np.degrees(concatenate_motion_field(inputs, f)) for f in ("value", "tilt"))
        np.testing.assert_allclose(yaw, 70 + YAW, atol=1e-6)
        np.testing.assert_allclose(tilt, [[20, roll_deg]] * 400, atol=1e-6)


@pytest.mark.parametrize("tilt_deg", [(0, 180), (70, 0), (10, 35)])
def test_an_upside_down_or_steeply_tilted_head_is_not_converted(tilt_deg):
    inputs, decoder = decode_records(
        create_tf_records("odom", "head", create_rotation(YAW, *tilt_deg))
    )
    np.testing.assert_allclose(np.abs(np.degrees(inputs[0].tilt[0])), tilt_deg, atol=1e-6)
    assert decoder.get_problems() == []


@pytest.mark.parametrize("world", [Y_UP, create_rotation(90, 0, 180)], ids=["y up", "NED"])
def test_an_imus_orientation_in_another_world_frame_follows_gravity(world):
    records = create_imu_records(TIMES, HEAD * world)
    for (*_, imu), rotation in zip(records, world.inv() * HEAD * world, strict=True):
        fields = robot.to_quaternion_fields(rotation)
        imu.orientation = robot.create_message("geometry_msgs/msg/Quaternion", **fields)
    inputs, _ = decode_records(create_static_record(("head", "imu", world)) + records)
    assert compute_yaw_error_deg(inputs) < 0.1


def test_up_axis_or_tf_converts_a_y_up_pose_and_its_position():
    records = [
        robot.create_pose_record(time, rotation, (1, 2, -3), "mocap")
        for time, rotation in zip(TIMES, Y_UP.inv() * HEAD * Y_UP, strict=True)
    ]
    static = create_static_record(("odom", "mocap", Y_UP))
    for inputs, _ in decode_records(records, up_axis="y"), decode_records(static + records):
        assert compute_yaw_error_deg(inputs) < 1e-6
        np.testing.assert_allclose(robot.concatenate_position_field(inputs), [[1, 3, 2]] * 400)


def test_a_gyro_without_gravity_needs_a_named_axis_or_passes_on_its_other_rates():
    def create_records(frame):
        return create_imu_records(TIMES, create_rotation(YAW) * OPTICAL, False, 0.0, frame)

    assert compute_yaw_error_deg(decode_records(create_records("imu"), up_axis="-y")[0]) < 0.5
    assert compute_yaw_error_deg(decode_records(create_records("imu_optical_frame"))[0]) < 0.5
    off_axis_rate = concatenate_motion_field(
        decode_records(create_records("imu"))[0], "off_axis_rate"
    )
    np.testing.assert_allclose(-np.degrees(off_axis_rate[:, 1]), np.gradient(YAW, 0.02), atol=0.1)


def create_disturbed_imu(heading_error_deg, gyro_scale=1.0, gyro_bias_deg_s=0.0):
    records = create_imu_records(TIMES, HEAD)
    for (*_, imu), rotation in zip(records, create_rotation(heading_error_deg) * HEAD, strict=True):
        fields = robot.to_quaternion_fields(rotation)
        imu.orientation = robot.create_message("geometry_msgs/msg/Quaternion", **fields)
        rate = imu.angular_velocity
        rate.x, rate.y, rate.z = gyro_scale * np.array([rate.x, rate.y, rate.z])
        rate.z += np.radians(gyro_bias_deg_s)
    return records


@pytest.mark.parametrize(
    ("jump_deg", "duration_s", "max_error_deg"), [(50, 0.01, 1), (-170, 0.01, 1), (60, 1, 20)]
)
def test_a_heading_jump_that_the_gyro_does_not_show_is_removed(jump_deg, duration_s, max_error_deg):
    error_deg = jump_deg * np.clip((ELAPSED_S - 4.005) / duration_s, 0, 1)
    inputs, decoder = decode_records(create_disturbed_imu(error_deg))
    assert compute_yaw_error_deg(inputs) < max_error_deg
    (problem,) = decoder.get_problems()
    assert problem.code == "heading_jump" and "jumped 1 time " in problem.message


@pytest.mark.parametrize(
    ("scale", "bias_deg_s", "lag_s"),
    [(0, 0, 0), (57.3, 0, 0), (1 / 57.3, 0, 0), (-1, 0, 0), (1.05, 3, 0), (1, 0, 0.08)],
)
def test_a_faulty_or_lagging_gyro_never_overrules_the_orientation(scale, bias_deg_s, lag_s):
    error_deg = 60 * np.sin(1.3 * np.maximum(ELAPSED_S - lag_s, 0)) - YAW
    inputs, decoder = decode_records(create_disturbed_imu(error_deg, scale, bias_deg_s))
    np.testing.assert_allclose(
        np.degrees(concatenate_motion_field(inputs)), YAW + error_deg, atol=1e-6
    )
    assert decoder.get_problems() == []


@pytest.mark.parametrize("offset_s", [523 - EPOCH, 0.8, 3.0, -4.0])
@pytest.mark.parametrize("source", ["imu", "tf"])
def test_a_pose_on_another_clock_is_aligned_by_arrival(tmp_path, source, offset_s):
    moving = (
        create_imu_records(TIMES, HEAD)
        if source == "imu"
        else create_tf_records("odom", "head", HEAD)
    )
    records = merge_records(AUDIO, shift_stamps(moving, offset_s))
    inputs, decoder = decode_records(records)
    np.testing.assert_allclose(
        concatenate_motion_field(inputs, "time")[-250:], TIMES[-250:], rtol=0, atol=1e-3
    )
    assert get_codes(decoder.get_problems()) == ["pose_clock"]
    inputs, recording = read_bag(tmp_path / "bag", records)
    np.testing.assert_allclose(concatenate_motion_field(inputs, "time"), TIMES, rtol=0, atol=1e-3)
    assert f"{abs(offset_s):.1f} s" in recording.problems[0].message
    assert decode_records(records, align_clocks=False)[1].get_problems() == []


@pytest.mark.parametrize(
    "to_arrival",
    [
        lambda time, is_pose: time + 1e6,
        lambda time, is_pose: time + 0.9 * is_pose,
        lambda time, is_pose: max(time, EPOCH + 5) if is_pose and time > EPOCH + 2 else time,
        lambda time, is_pose: max(time, EPOCH + 5) if not is_pose and time > EPOCH + 2 else time,
        lambda time, is_pose: EPOCH + (time - EPOCH) * 2 + 30 * (time > EPOCH + 4),
    ],
    ids=["replay", "latency", "pose stall", "audio stall", "slow replay with a pause"],
)
def test_irregular_arrival_on_one_clock_changes_no_stamp(to_arrival):
    records = AUDIO + create_imu_records(TIMES, HEAD)
    records = [(to_arrival(time, topic == "/imu"), topic, m) for time, topic, m in records]
    inputs, decoder = decode_records(merge_records(records))
    np.testing.assert_allclose(concatenate_motion_field(inputs, "time"), TIMES, rtol=0, atol=1e-6)
    assert decoder.get_problems() == []


def create_nao_records():
    absent = dict.fromkeys(
        ("angular_velocity_covariance", "linear_acceleration_covariance"), [-1.0] * 9
    )
    joints = [robot.create_joint_record(t, HeadYaw=yaw) for t, yaw in zip(TIMES, YAW, strict=True)]
    return create_imu_records(TIMES, HEAD, False, **absent), joints


@pytest.mark.parametrize(
    ("create_streams", "source"),
    [
        (
            lambda: (
                create_tf_records("odom", "head", [LEVEL] * 400),
                create_imu_records(TIMES, HEAD),
            ),
            "imu",
        ),
        (lambda: (create_tf_records("odom", "head", HEAD), create_imu_records(TIMES, HEAD)), "tf"),
        (
            lambda: (create_imu_records(TIMES, create_rotation(0 * YAW)), create_nao_records()[1]),
            "joint",
        ),
        (create_nao_records, "joint"),
    ],
    ids=["fixed head link", "both work", "IMU in the torso", "IMU without data"],
)
def test_the_source_that_shows_the_rotation_is_selected(tmp_path, create_streams, source):
    joint_first = reversed(create_streams())
    records = merge_records(AUDIO, *joint_first)
    assert decode_records(records)[1].pose_source == source
    inputs, recording = read_bag(tmp_path / "bag", records)
    assert recording.pose.startswith(source) and recording.problems == []
    assert compute_yaw_error_deg(inputs) < 0.1


def test_a_gyro_in_degrees_does_not_replace_a_working_transform():
    yaw = YAW * (ELAPSED_S < 4.8) + 0.4 * np.sin(9 * ELAPSED_S)
    imu = create_imu_records(TIMES, create_rotation(yaw), orientation=False)
    for *_, message in imu:
        message.angular_velocity.z *= 57.3
    records = merge_records(create_tf_records("odom", "head", create_rotation(yaw)), imu)
    assert decode_records(records)[1].pose_source == "tf"


def test_a_head_that_holds_its_gaze_on_a_turning_base_keeps_its_source():
    head_yaw = 25 * np.minimum(ELAPSED_S, 2.5)
    base_yaw = 30 * np.maximum(ELAPSED_S - 3, 0)
    neck_yaws = zip(TIMES, head_yaw - base_yaw, strict=True)
    joints = [robot.create_joint_record(time, head_yaw=yaw) for time, yaw in neck_yaws]
    records = merge_records(create_tf_records("odom", "head", create_rotation(head_yaw)), joints)
    assert decode_records(records)[1].pose_source == "tf"

import numpy as np
import pytest
import robot_messages as robot
from robot_messages import (
    EPOCH,
    concatenate_motion_field,
    create_imu_records,
    create_joint_record,
    create_odometry_record,
    create_rotation,
    create_tf_message,
    merge_records,
    push_all,
)

from robot_audition.errors import InputError
from robot_audition.geometry import wrap_angle
from robot_audition.io.messages.input_decoder import InputDecoder
from robot_audition.io.messages.typestore import create_header, create_message
from robot_audition.settings.input_decoder import InputDecoderSettings

STEP_S = 0.02
TIMES = EPOCH + STEP_S * np.arange(100)
YAW = 70 * np.sin(2 * (TIMES - EPOCH))
MOUNTINGS = {
    "upright": create_rotation(),
    "upside down": create_rotation(roll=180),
    "on its side": create_rotation(roll=90),
    "on its end": create_rotation(40, 90),
    "askew": create_rotation(130, 20, -65),
}


def decode_records(records, **options):
    return push_all(InputDecoder(InputDecoderSettings(**options)), records)


def compute_rotation_deg(inputs):
    """How far the head has turned since the first sample."""
    value = concatenate_motion_field(inputs)
    if inputs[0].kind == "gyro":
        value = np.append(0, np.cumsum(value[1:] + value[:-1]) * STEP_S / 2)
    return np.degrees(wrap_angle(value - value[0]))


@pytest.mark.parametrize("mounting", MOUNTINGS)
@pytest.mark.parametrize("orientation", [True, False])
@pytest.mark.parametrize("has_tf", [True, False])
def test_an_imu_in_any_mounting_on_a_pitched_head(mounting, orientation, has_tf):
    sensor = create_rotation(YAW + 25, 30, 10) * MOUNTINGS[mounting]
    static = [(EPOCH, "/tf_static", create_tf_message(0, ("head", "imu", MOUNTINGS[mounting])))]
    inputs = decode_records(static * has_tf + create_imu_records(TIMES, sensor, orientation))
    assert {item.kind for item in inputs} == {"heading" if orientation else "gyro"}
    np.testing.assert_allclose(compute_rotation_deg(inputs), YAW, atol=1)
    if has_tf or mounting == "upright":
        assert np.abs(np.degrees(concatenate_motion_field(inputs, "tilt")) - [30, 10]).max() < 1


def test_a_raw_gyro_follows_a_head_that_nods_as_it_turns():
    pitch = 30 * np.sin(5 * (TIMES - EPOCH))
    inputs = decode_records(
        create_imu_records(TIMES, create_rotation(YAW, pitch, pitch / 3), orientation=False)
    )
    np.testing.assert_allclose(compute_rotation_deg(inputs), YAW, atol=2)
    np.testing.assert_allclose(
        np.degrees(concatenate_motion_field(inputs, "tilt"))[:, 0], pitch, atol=3
    )


@pytest.mark.parametrize("gravity", [0.0, 1.0, -9.81])
def test_a_gyro_whose_accelerometer_is_absent_or_in_other_units(gravity):
    static = [
        (EPOCH, "/tf_static", create_tf_message(0, ("head", "imu", create_rotation(roll=90))))
    ]
    imu = create_imu_records(TIMES, create_rotation(YAW, 0, 90), orientation=False, gravity=gravity)
    np.testing.assert_allclose(compute_rotation_deg(decode_records(static + imu)), YAW, atol=1)


@pytest.mark.parametrize("orientation", [True, False])
def test_an_imu_in_the_torso_has_the_neck_added(orientation):
    neck = [
        (t, "/tf", create_tf_message(t, ("imu", "head", create_rotation(y / 4))))
        for t, y in zip(TIMES, YAW, strict=True)
    ]
    inputs = decode_records(
        merge_records(neck, create_imu_records(TIMES, create_rotation(0.75 * YAW + 9), orientation))
    )
    np.testing.assert_allclose(compute_rotation_deg(inputs), YAW, atol=1.5)


def test_a_late_mounting_is_not_a_rotation():
    static = [(TIMES[50], "/tf_static", create_tf_message(0, ("head", "imu", create_rotation(90))))]
    inputs = decode_records(
        merge_records(static, create_imu_records(TIMES, create_rotation(YAW + 90)))
    )
    np.testing.assert_allclose(compute_rotation_deg(inputs), YAW, atol=1e-6)


@pytest.mark.parametrize("w", [0.0, 1.0])
def test_an_unfilled_orientation_is_ignored(w):
    records = create_imu_records(TIMES, create_rotation(YAW), False, orientation_covariance=[0] * 9)
    for *_, imu in records:
        imu.orientation = create_message("geometry_msgs/msg/Quaternion", w=w)
    np.testing.assert_allclose(compute_rotation_deg(decode_records(records)), YAW, atol=1)


def test_covariances_become_standard_deviations():
    stated = {"orientation_covariance": np.diag([1, 1, 0.04]).ravel()}
    stated["angular_velocity_covariance"] = np.diag([1, 0.01, 1]).ravel()
    records = create_imu_records(TIMES[:3], create_rotation(YAW[:3], 0, 90), **stated)
    assert decode_records(records)[0].std == pytest.approx(0.2)
    assert decode_records(records, pose_source="gyro")[0].std == pytest.approx(0.1)
    assert decode_records([create_odometry_record(EPOCH, create_rotation(), 0.09)])[
        0
    ].std == pytest.approx(0.3)
    assert [
        decode_records([create_odometry_record(EPOCH, create_rotation(), v)])[0].std
        for v in (0, 1e6)
    ] == [
        None,
        None,
    ]


def create_tf_records():
    static = create_tf_message(0, ("neck", "ears", create_rotation(pitch=30)))
    base = [
        (t, "/tf", create_tf_message(t, ("odom", "base", create_rotation(20))))
        for t in (*TIMES[::9],)
    ]
    neck = [
        (t, "/tf", create_tf_message(t, ("base", "neck", create_rotation(y - 20))))
        for t, y in zip(TIMES, YAW, strict=True)
    ]
    audio = (
        EPOCH,
        "/audio",
        robot.create_audio_message("ours", robot.generate_noise(0.01), EPOCH, frame="ears"),
    )
    return merge_records([(EPOCH, "/tf_static", static), audio], base, neck)


def test_a_tf_chain_gives_the_room_yaw_of_the_audios_frame():
    inputs = decode_records(create_tf_records())
    np.testing.assert_allclose(concatenate_motion_field(inputs, "time"), TIMES, rtol=0, atol=1e-6)
    np.testing.assert_allclose(np.degrees(concatenate_motion_field(inputs)), YAW, atol=1e-6)
    np.testing.assert_allclose(
        np.degrees(concatenate_motion_field(inputs, "tilt")[:, 0]), 30, atol=1e-6
    )


@pytest.mark.parametrize("source", ["tf", "auto"])
def test_a_missing_transform_names_both_frames_and_those_that_exist(source):
    decoder = InputDecoder(InputDecoderSettings(pose_source=source, fixed_frame="world"))
    push_all(decoder, create_tf_records())
    (problem,) = decoder.get_problems()
    assert "from 'world' to 'ears'" in problem.message
    assert "base, ears, neck, odom" in problem.message


def test_the_trackers_own_transforms_are_not_a_pose():
    decoder = InputDecoder(InputDecoderSettings())
    own = create_tf_message(EPOCH, ("head", "r1_audition_room", create_rotation()))
    assert push_all(decoder, [(EPOCH, "/tf", own)]) == decoder.get_problems() == []


def test_a_fixed_head_in_static_tf():
    static = [(EPOCH, "/tf_static", create_tf_message(0, ("odom", "head", create_rotation(40))))]
    inputs = decode_records(
        static + robot.create_audio_records(robot.generate_noise()), pose_source="tf"
    )
    np.testing.assert_allclose(np.degrees(concatenate_motion_field(inputs)), [40] * 5)


@pytest.mark.parametrize(
    "make",
    [create_tf_records, lambda: create_imu_records(TIMES, create_rotation(YAW, YAW / 3), False)],
)
def test_the_second_pass_of_a_loop_equals_the_first(make):
    decoder, records = InputDecoder(InputDecoderSettings()), make()
    first = push_all(decoder, records)
    second = push_all(decoder, [record for record in records if record[1] != "/tf_static"])
    for field in ("time", "value", "tilt"):
        np.testing.assert_array_equal(
            concatenate_motion_field(second, field), concatenate_motion_field(first, field)
        )


def test_a_bad_transform_is_refused_and_the_rest_go_on():
    decoder = InputDecoder(InputDecoderSettings())
    push_all(
        decoder, [(EPOCH, "/tf", create_tf_message(EPOCH, ("odom", "head", create_rotation(5))))]
    )
    zero = create_tf_message(EPOCH, ("head", "camera", create_rotation()))
    zero.transforms[0].transform.rotation.w = 0.0
    faults = {
        "loop": create_tf_message(EPOCH, ("head", "odom", create_rotation())),
        "ahead": create_tf_message(EPOCH + 3e8, ("odom", "head", create_rotation())),
        "length 0": zero,
    }
    for named, fault in faults.items():
        with pytest.raises(InputError, match=named):
            push_all(decoder, [(EPOCH, "/tf", fault)])
    good = (EPOCH + 1, "/tf", create_tf_message(EPOCH + 1, ("odom", "head", create_rotation(9))))
    assert np.degrees(concatenate_motion_field(push_all(decoder, [good]))) == pytest.approx([9])


@pytest.mark.parametrize("names", [("HeadYaw", "HeadPitch"), ("neck_pan_joint", "neck_pitch")])
def test_the_neck_joint_is_found_by_name(names):
    neck = create_joint_record(EPOCH, elbow=5, **dict(zip(names, (40, 15), strict=True)))
    (motion,) = decode_records([create_joint_record(EPOCH, wheel=1), neck])
    np.testing.assert_allclose(np.degrees([*motion.value, *motion.tilt[0]]), [40, 15, 0], atol=1e-9)


def test_a_missing_neck_joint_lists_those_that_exist():
    decoder = InputDecoder(InputDecoderSettings(neck_joint="pan"))
    assert push_all(decoder, [create_joint_record(EPOCH, j1=1, j2=2)]) == []
    assert (
        "'pan'" in decoder.get_problems()[0].message
        and "j1, j2" in decoder.get_problems()[0].message
    )
    assert push_all(decoder, [create_joint_record(EPOCH, pan=3)]) and not decoder.get_problems()


def test_odometry_is_carried_up_to_the_head_by_tf_or_by_the_neck_joint():
    neck = (EPOCH, "/tf", create_tf_message(EPOCH, ("base", "head", create_rotation(30))))
    for first in (neck, create_joint_record(EPOCH, head_yaw=30)):
        inputs = decode_records(
            [first, create_odometry_record(EPOCH, create_rotation(100))], pose_source="odometry"
        )
        assert np.degrees(concatenate_motion_field(inputs)) == pytest.approx([130])


def test_a_pose_topic_is_the_heads_own_and_a_better_source_takes_over():
    pose = {"orientation": robot.to_quaternion_fields(create_rotation(-50, 10))}
    stamped = create_message(
        "geometry_msgs/msg/PoseStamped", header=create_header(EPOCH), pose=pose
    )
    records = [
        (EPOCH, "/pose", stamped),
        *create_imu_records(TIMES[:2], create_rotation(YAW[:2] + 1)),
    ]
    inputs = decode_records([*records, records[0]])
    assert [item.kind for item in inputs] == ["yaw", "heading", "heading"]
    assert np.degrees(inputs[0].value) == pytest.approx([-50])
    assert decode_records(records, pose_source="none") == []

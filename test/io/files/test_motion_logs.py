"""Motion logs with the headers, units and faults of the tools that write them."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from robot_audition.errors import InputError
from robot_audition.io.files.pose.table import read_pose_table

DURATION_S, EPOCH = 4.0, 1_750_000_000
TIME = np.arange(200) / 50
YAW, RATE = 0.8 * np.sin(TIME), 0.8 * np.cos(TIME)
POSITION = np.column_stack([TIME / 4, -TIME / 2, np.full_like(TIME, 1.25)])
HEAD = Rotation.from_rotvec(np.outer(YAW, [0, 0, 1]))
QX, QY, QZ, QW = HEAD.as_quat().T
NANOSECONDS = EPOCH * 10**9 + np.arange(200) * 20_000_000
ISO = [(datetime(2026, 3, 14, 23, 59, 58) + timedelta(seconds=t)).isoformat(" ") for t in TIME]
SEEDED = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def format_log(header, *columns, separator=","):
    cells = [np.broadcast_to(column, len(TIME)).tolist() for column in columns]
    rows = (separator.join(map(str, row)) for row in zip(*cells, strict=True))
    return "\n".join([header, *rows, ""]).lstrip("\n")


def format_axes(prefix, axes="xyz", suffix=""):
    return ",".join(f"{prefix}{axis}{suffix}" for axis in axes)


@pytest.fixture(scope="module")
def read_log(tmp_path_factory):
    directory = tmp_path_factory.mktemp("logs")

    def read_text(text, option=None, name="log.csv", **options):
        (directory / name).write_text(text, encoding="utf-8")
        return read_pose_table(directory / name, DURATION_S, option, **options)

    return read_text


def assert_motion_matches(motion, kind):
    assert motion.kind == kind
    np.testing.assert_allclose(motion.time, TIME, atol=2e-6)
    np.testing.assert_allclose(motion.value, RATE if kind == "gyro" else YAW, atol=1e-6)


def interleave_rows(first, second):
    (header, *rows), other_rows = first.splitlines(), second.splitlines()[1:]
    return "\n".join([header, *map("\n".join, zip(rows, other_rows, strict=True))])


PLOTJUGGLER_HEADER = "__time,/battery/voltage,/cmd_vel/angular/z," + ",".join(
    [format_axes("/imu/angular_velocity/"), format_axes("/imu/orientation/", "wxyz")]
)
EUROC_IMU_HEADER = "#timestamp [ns]," + ",".join(
    [format_axes("w_RS_S_", suffix=" [rad s^-1]"), format_axes("a_RS_S_", suffix=" [m s^-2]")]
)
EUROC_TRUTH_HEADER = "#timestamp, " + ",".join(
    format_axes(*parts)
    for parts in [
        (" p_RS_R_", "xyz", " [m]"),
        (" q_RS_", "wxyz", " []"),
        (" v_RS_R_", "xyz", " [m s^-1]"),
        (" b_w_RS_S_", "xyz", " [rad s^-1]"),
    ]
)
# The kind of motion, whether there is a position, and the text
TOOL_LOGS = {
    "own": (
        "yaw",
        True,
        format_log("time,x_m,y_m,z_m,yaw_deg", TIME, *POSITION.T, np.degrees(YAW)),
    ),
    "head prefix": (
        "yaw",
        True,
        format_log(
            "seconds,head_x_m,head_y_m,head_z_m,base_yaw_rad,head_yaw_rad",
            TIME,
            *POSITION.T,
            0,
            YAW,
        ),
    ),
    "radians": ("yaw", False, format_log("t_ms,head_yaw_rad", TIME * 1000, YAW)),
    "ISO times": ("yaw", False, format_log("Date Time,Yaw (°)", ISO, np.degrees(YAW))),
    "local dates past midnight": (
        "yaw",
        False,
        format_log("time,yaw_rad", [f"{t[8:10]}/03/2026 {t[11:]}" for t in ISO], YAW),
    ),
    "row of units": ("gyro", False, format_log("t,wz\nms,°/s", TIME * 1e3, np.degrees(RATE))),
    "yaw rate": (
        "gyro",
        False,
        format_log("millis,yaw_rate_dps", TIME * 1e3, np.degrees(RATE)),
    ),
    "phyphox": (
        "gyro",
        False,
        format_log(
            '"Time (s)",' + format_axes('"Gyroscope ', suffix=' (deg/s)"') + ',"Absolute (deg/s)"',
            *(TIME, 0, 0, np.degrees(RATE), 1),
        ),
    ),
    "axes with a unit": (
        "gyro",
        False,
        format_log("Time (s)," + format_axes("", "XYZ", " (rad/s)"), TIME, 0, 0, RATE),
    ),
    "short names, epoch in ms": (
        "gyro",
        False,
        format_log("timestamp,ax,ay,az,gx,gy,gz", NANOSECONDS // 10**6, 0, 0, 9.8, 0, 0, RATE),
    ),
    "SensorLog": (
        "heading",
        False,
        format_log(
            "loggingTime(txt),gyroTimestamp_sinceReboot(s),gyroRotationZ(rad/s),"
            "motionTimestamp_sinceReboot(s),motionYaw(rad)",
            *(ISO, 523 + TIME // 1, 0, 523 + TIME, YAW),
        ),
    ),
    "PlotJuggler, one message a row": (
        "heading",
        False,
        interleave_rows(
            format_log(PLOTJUGGLER_HEADER, EPOCH + TIME, "", "", 0, 0, RATE, QW, QX, QY, QZ),
            format_log(PLOTJUGGLER_HEADER, EPOCH + TIME + 0.003, 12.1, 0.5, *[""] * 7),
        ),
    ),
    "PlotJuggler, IMU without orientation": (
        "gyro",
        False,
        format_log(PLOTJUGGLER_HEADER, EPOCH + TIME, 12, 0.5, 0, 0, RATE, 1, 0, 0, 0),
    ),
    "PlotJuggler, split stamp": (
        "gyro",
        False,
        format_log(
            "__time,/imu/angular_velocity/z,/imu/header/stamp/nanosec,/imu/header/stamp/sec",
            *(EPOCH + TIME * 1.01, RATE, NANOSECONDS % 10**9, NANOSECONDS // 10**9),
        ),
    ),
    "rostopic echo, unset stamps": (
        "yaw",
        True,
        format_log(
            "%time,field.header.stamp,field.header.frame_id,"
            + format_axes("field.pose.pose.position.")
            + ","
            + format_axes("field.pose.pose.orientation.", "xyzw")
            + ",field.pose.covariance0,field.twist.twist.angular.z",
            *(NANOSECONDS, 0, "odom", *POSITION.T, QX, QY, QZ, QW, 0.1, RATE),
        ),
    ),
    "EuRoC IMU": ("gyro", False, format_log(EUROC_IMU_HEADER, NANOSECONDS, RATE, 0, 0, 9.8, 0, 0)),
    "EuRoC ground truth": (
        "yaw",
        True,
        format_log(EUROC_TRUTH_HEADER, NANOSECONDS, *POSITION.T, QW, QX, QY, QZ, *[0.1] * 6),
    ),
    "TUM": (
        "yaw",
        True,
        format_log(
            "# ground truth trajectory\n# file: 'a.bag'\n# timestamp tx ty tz qx qy qz qw",
            *(EPOCH + TIME, *POSITION.T, QX, QY, QZ, QW),
            separator=" ",
        ),
    ),
}


@pytest.mark.parametrize("tool", TOOL_LOGS)
def test_header_of_tool_is_read_without_options(read_log, tool):
    kind, has_position, text = TOOL_LOGS[tool]
    table = read_log(text)
    assert_motion_matches(table.motion, kind)
    assert (table.position is not None) == has_position
    if has_position:
        np.testing.assert_allclose(table.position.value, POSITION)
        np.testing.assert_array_equal(table.position.time, table.motion.time)


def test_bare_axes_take_their_quantity_from_file_name(read_log):
    text = format_log("time,seconds_elapsed,z,y,x", NANOSECONDS, TIME, RATE, 0, 0)
    assert_motion_matches(read_log(text, name="Gyroscope.csv").motion, "gyro")
    with pytest.raises(InputError, match="--pose-columns"):
        read_log(text, name="Magnetometer.csv")


@pytest.mark.parametrize(
    ("option", "kind", "text"),
    [
        (
            "time[ms]=tick,gyro_z[deg/s]=-b",
            "gyro",
            format_log("tick,a,b", TIME * 1e3, 1, -np.degrees(RATE)),
        ),
        ("yaw[rad]=yaw", "yaw", format_log("time,yaw", TIME, YAW)),
        ("time[us]=time", "gyro", format_log("time,gyro_z", TIME * 1e6, RATE)),
        ("gyro_z=Gyro Y", "gyro", format_log("t,yaw_deg,Gyro Y (dps)", TIME, 0, np.degrees(RATE))),
        ("yaw_rad=3", "yaw", format_log("time,yaw,yaw", TIME, 0, YAW)),
        ("time,_,yaw_rad", "yaw", format_log("zeit;a;gier", TIME, 0, YAW, separator=";")),
        (
            "time,x_m,y_m,z_m,qx,qy,qz,qw",
            "yaw",
            format_log("", TIME, *POSITION.T, QX, QY, QZ, QW, separator=" "),
        ),
    ],
    ids=lambda value: value[:24],
)
def test_column_option_settles_what_header_does_not(read_log, option, kind, text):
    assert_motion_matches(read_log(text, option).motion, kind)


@pytest.mark.parametrize(
    ("text", "option", "cause"),
    [
        (format_log("time,left_gyro_z,right_gyro_z", TIME, 0, 0), None, "2 sources.*=left_gyro_z"),
        (format_log("time,gyro_z (LSB)", TIME, RATE), None, "unit of gyro_z .LSB. is unknown"),
        (format_log("time,gyro_z", TIME, RATE), "gyro_z=wz", "no column 'wz'"),
        (format_log("time,gyro_z", TIME, RATE), "speed=gyro_z", "--pose-columns has 'speed'"),
        (format_log("time,gyro_z", np.floor(EPOCH + TIME), RATE), None, "200 different rows but 4"),
        (format_log("time,frame_time,gyro_z", EPOCH + 2 * TIME, TIME / 99, 0), None, "subtract"),
        (format_log("time,gyro_z", "1.75E+18", RATE), None, "rounded"),
        (format_log("time,gyro_z", TIME, RATE) + format_log("", TIME, -RATE), None, "one run"),
        (format_log("time,gyro_z", TIME, 0) + format_log("", TIME + 0.01, 0), None, "one run"),
        (format_log("time,gyro_z", "14/03/2026 09:26", RATE), None, "ISO 8601"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_ambiguous_log_is_rejected_with_cause(read_log, text, option, cause):
    with pytest.raises(InputError, match=cause):
        read_log(text, option)


def test_position_in_centimetres_without_height_is_converted(read_log):
    header = "time,yaw_rad,x (cm),y (cm)"
    position = read_log(format_log(header, TIME, YAW, *(100 * POSITION.T[:2]))).position
    np.testing.assert_allclose(position.value, POSITION * [1, 1, 0])
    assert read_log(format_log("time,yaw_rad,x,y", TIME, YAW, 320, 240)).position is None


def test_gyro_without_gravity_keeps_other_axes_for_consistency_check(read_log):
    for acceleration in ([], [0.02, -0.01, 0.03], [np.sin(9 * TIME)] * 3):
        header = "time,wx,wy,wz" + ",ax,ay,az" * bool(acceleration)
        motion = read_log(format_log(header, TIME, 0.1, -0.2, RATE, *acceleration)).motion
        assert_motion_matches(motion, "gyro")
        np.testing.assert_array_equal(motion.off_axis_rate, [[0.1, -0.2]] * len(TIME))


@SEEDED
@given(st.integers(0, 2**32 - 1))
def test_gravity_gives_yaw_rate_in_any_mounting(read_log, seed):
    up = Rotation.random(rng=seed).apply([0, 0, 1])
    table = read_log(format_log("t,gx,gy,gz,ax,ay,az", TIME, *np.outer(up, RATE), *9.81 * up))
    assert_motion_matches(table.motion, "gyro")
    assert bool(table.problems) == (up[2] < np.abs(up).max())


@pytest.mark.parametrize("mounting", list(Rotation.create_group("O")))
def test_quaternions_give_rotation_about_vertical_in_any_mounting(read_log, mounting):
    text = format_log("time,qx,qy,qz,qw", TIME, *(HEAD * mounting).as_quat().T)
    yaw = np.unwrap(read_log(text).motion.value)
    np.testing.assert_allclose(yaw - yaw[0], YAW, atol=1e-6)


def test_up_axis_reads_quaternions_of_y_up_room(read_log):
    text = format_log("time,qx,qy,qz,qw", TIME, 0, QZ, 0, QW)
    assert_motion_matches(read_log(text, up_axis="y").motion, "heading")


@SEEDED
@given(
    time_unit=st.sampled_from([("s", 1), ("ms", 1e3), ("us", 1e6), ("ns", 1e9)]),
    rate_unit=st.sampled_from([("rad/s", 1), ("deg/s", 180 / np.pi), ("dps", 180 / np.pi)]),
    name=st.sampled_from(["gyro_z", "Gyroscope Z", "imu.angularVelocity.z", "wz", "gyrZ"]),
    pattern=st.sampled_from(["{} ({})", "{}[{}]", "{}_{}"]),
    separator=st.sampled_from(",;\t|"),
    order=st.permutations(range(3)),
    title=st.sampled_from(["", "Gyro log, take 2\n\n", "# start time: 12:00\n"]),
    origin=st.sampled_from([0, 523, EPOCH]),
)
def test_units_names_and_layout_do_not_change_motion(
    read_log, time_unit, rate_unit, name, pattern, separator, order, title, origin
):
    headings = [pattern.format("Time", time_unit[0]), pattern.format(name, rate_unit[0]), "note"]
    columns = [(TIME + origin) * time_unit[1], RATE * rate_unit[1], "ok"]
    header = title + separator.join(headings[index] for index in order)
    text = format_log(header, *(columns[index] for index in order), separator=separator)
    assert_motion_matches(read_log(text).motion, "gyro")


@SEEDED
@given(st.integers(1, 45), st.sampled_from(["", "\0" * 300]))
def test_truncated_log_gives_its_complete_rows(read_log, byte_count, padding):
    rows = np.column_stack([TIME, QX, QY, QZ, QW])
    text = "time,qx,qy,qz,qw\n" + "".join(",".join(f"{v:.6f}" for v in row) + "\n" for row in rows)
    table, complete = read_log(text[: -byte_count - 1] + padding), read_log(text)
    np.testing.assert_array_equal(table.motion.value, complete.motion.value[:-1])


@SEEDED
@given(
    st.sampled_from(list(TOOL_LOGS)), st.integers(0, 400), st.integers(0, 9), st.text(max_size=4)
)
def test_corrupted_log_gives_finite_motion_or_input_error(read_log, tool, start, length, insertion):
    text = TOOL_LOGS[tool][2]
    try:
        motion = read_log(text[:start] + insertion + text[start + length :]).motion
    except InputError as error:
        assert "log.csv" in str(error)
    else:
        assert np.isfinite(motion.value).all() and (np.diff(motion.time) > 0).all()

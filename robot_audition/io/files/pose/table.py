"""Head motion from a table: yaw, quaternions or a gyro's rates, and optionally the position."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from robot_audition.errors import InputError, Problem
from robot_audition.geometry import wrap_angle
from robot_audition.io.files.pose import orientation, timestamps
from robot_audition.io.files.pose.headings import Column
from robot_audition.io.files.pose.layout import (
    ROTATION_AXES,
    Layout,
    Vector,
    get_first_column,
    read_layout,
)
from robot_audition.io.rotations import MAX_NORM_ERROR
from robot_audition.tracking.inputs import Input, Motion, Position

MAX_RATE_RAD_S = 35.0  # 2,000 degrees a second, the full scale of common gyros
# An orientation under such a prefix is an IMU's or a phone's, whose zero heading is arbitrary.
_IMU_PREFIX = re.compile(r"(^|_)imu\d*(_|$)|^motion$")


@dataclass(frozen=True)
class PoseTable:
    """The contents of a motion log, with times from the first audio sample."""

    motion: Motion
    position: Position | None
    problems: list[Problem]

    def select_inputs(self, start_s: float, end_s: float, time_origin: float) -> list[Input]:
        """Return the samples from `start_s` to before `end_s`, with `time_origin` added."""
        inputs: list[Input] = []
        for series in (self.motion, self.position):
            if series is None:
                continue
            rows = slice(*series.time.searchsorted([start_s, end_s]))
            if rows.stop > rows.start:
                arrays = {k: v[rows] for k, v in vars(series).items() if isinstance(v, np.ndarray)}
                arrays["time"] = arrays["time"] + time_origin
                inputs.append(replace(series, **arrays))  # type: ignore[arg-type]
        return inputs


def read_pose_table(
    path: Path, audio_s: float, column_option: str | None = None, up_axis: str = "auto"
) -> PoseTable:
    """Read the motion log of audio that lasts `audio_s` seconds.

    `column_option` is the text of `--pose-columns`, and `up_axis` the sensor's axis that is up.
    """
    layout, problems = read_layout(path, column_option), []
    if (table := layout.table.drop_truncated_row()).last_line:
        layout = replace(layout, table=table)
        message = f"{path} is cut off in line {table.last_line + 1}, which was left out."
        problems.append(Problem("cut_off", message))
    for quantity in ROTATION_AXES:
        if rotation := layout.find_rotation(quantity):
            reader = _open_reader(layout, rotation, audio_s)
            if not (reader.has_unset_quaternions() and layout.find_rotation("gyro")):
                motion = reader.read_motion(up_axis)
                position = reader.read_position(motion)
                return PoseTable(motion, position, problems + reader.problems)
    raise InputError(layout.format_missing_rotation_error())


def _open_reader(layout: Layout, rotation: Vector, audio_s: float) -> "_RowReader":
    """Use the rotation's own time column, or else another that spans the audio."""
    first, *others = layout.list_time_columns(rotation)
    try:
        return _RowReader(layout, first, rotation, audio_s)
    except InputError:
        for time_columns in others:
            with suppress(InputError):
                reader = _RowReader(layout, time_columns, rotation, audio_s)
                if all(problem.code != "pose_coverage" for problem in reader.problems):
                    return reader
        raise


class _RowReader:
    """Reads one time column, one source of rotation and its companions in one pass."""

    def __init__(
        self, layout: Layout, time_columns: Vector, rotation: Vector, audio_s: float
    ) -> None:
        self._path, self._rotation = layout.table.path, rotation
        self._quantity = get_first_column(rotation).quantity
        positions = layout.find_companions("position", "xy", rotation)
        self._position = positions[0] if len(positions) == 1 else {}
        self._accelerometers = []
        if self._quantity == "gyro" and len(rotation) >= 3:
            self._accelerometers = layout.find_companions("gravity", "xyz", rotation)
        self._tilt = {
            angle: vector[""]
            for angle in ("pitch", "roll") * (self._quantity != "quaternion")
            for vector in layout.find_companions(angle, [""], rotation)
            if vector[""].scale
        }
        vectors = (rotation, self._position, self._tilt, *self._accelerometers)
        columns = [column for vector in vectors for column in vector.values()]
        time, values = _read_columns(layout, time_columns, columns)
        self._values = dict(zip(columns, values.T, strict=True))

        required = [rotation[axis] for axis in ROTATION_AXES[self._quantity]]
        if not np.isfinite([time, *(self._values[c] for c in required)]).all(axis=0).any():
            raise InputError(
                f"{self._path} has no rows with both {time_columns[''].heading} and "
                f"{required[0].heading}: check the export"
            )
        self._time = time
        rotation_time = self._read_rows(required)[0]
        origin, self.problems = timestamps.find_time_origin(
            self._path, rotation_time, time_columns[""], audio_s
        )
        if origin:
            # Epoch seconds are exact to a quarter of a microsecond; rounding removes the rest.
            self._time = np.round(time - origin, 6)

    def has_unset_quaternions(self) -> bool:
        """Return whether the orientation is the constant that an IMU without one publishes."""
        if self._quantity != "quaternion":
            return False
        return not self._read_rows([self._rotation[axis] for axis in "xyz"])[1].any()

    def read_motion(self, up_axis: str) -> Motion:
        if self._quantity == "yaw":
            # Wrapping in the file's unit gives the same bits wherever the file itself wraps.
            column = self._rotation[""]
            half_turn = math.pi if column.scale == 1 else 180
            self._values[column] = (self._values[column] + half_turn) % (2 * half_turn) - half_turn
            time, yaw = self._read_rows([column])
            motion, used_axis = Motion("yaw", time, yaw[:, 0]), "z"
        elif self._quantity == "quaternion":
            motion, used_axis = self._read_quaternions(up_axis)
        else:
            motion, used_axis = self._read_rates(up_axis)
        if up_axis == "auto" and used_axis != "z":
            message = (
                f"In {self._path} the sensor's {used_axis} axis points up, so the rotation about "
                "that axis was used, without pitch, roll or position."
            )
            self.problems.append(Problem("pose_axis", message))
        if used_axis != "z":
            self._position = {}
        elif self._tilt:
            motion = replace(motion, tilt=self._read_tilt(motion.time))
        is_imu = _IMU_PREFIX.search(get_first_column(self._rotation).prefix)
        return replace(motion, kind="heading") if is_imu and motion.kind == "yaw" else motion

    def read_position(self, motion: Motion) -> Position | None:
        columns = [self._position[axis] for axis in "xyz" if axis in self._position]
        if not columns:
            return None
        self._validate_units(columns, "m")
        if not np.isfinite(self._values[columns[-1]]).any():
            columns = columns[:2]
        time, position = self._read_rows(columns)
        if not len(time):
            message = (
                f"{self._path} has no row with a whole position, so the base is taken to stay."
            )
            self.problems.append(Problem("pose_position", message))
            return None
        yaw = None
        if motion.kind == "heading":
            yaw = wrap_angle(np.interp(time, motion.time, np.unwrap(motion.value)))
        return Position(time, np.pad(position, ((0, 0), (0, 3 - len(columns)))), yaw)

    def _read_quaternions(self, up_axis: str) -> tuple[Motion, str]:
        time, quaternions = self._read_rows([self._rotation[axis] for axis in "xyzw"])
        norms = np.linalg.norm(quaternions, axis=1)
        if norms.any():  # a tracker writes all zeros while it has no pose
            time, quaternions, norms = time[norms > 0], quaternions[norms > 0], norms[norms > 0]
        if abs(norms[worst := np.abs(norms - 1).argmax()] - 1) >= MAX_NORM_ERROR:
            raise InputError(
                f"{self._path}: the quaternion at time {time[worst]:g} has length "
                f"{norms[worst]:.3g}: give unit quaternions"
            )
        return orientation.convert_quaternions(time, quaternions, up_axis)

    def _read_rates(self, up_axis: str) -> tuple[Motion, str]:
        has_three_axes = all(
            axis in self._rotation and np.isfinite(self._values[self._rotation[axis]]).any()
            for axis in "xyz"
        )
        columns = [self._rotation[axis] for axis in ("xyz" if has_three_axes else "z")]
        self._validate_units(columns, "deg/s")
        time, rates = self._read_rows(columns)
        fastest = np.quantile(np.abs(rates), 0.999, axis=0)
        if fastest.max() > MAX_RATE_RAD_S:
            heading = columns[fastest.argmax()].heading
            raise InputError(
                f"{self._path}: {heading} reaches {fastest.max():.0f} rad/s, over the limit of "
                f"{MAX_RATE_RAD_S:g}: if it is in degrees a second, give "
                f"--pose-columns 'gyro_z[deg/s]={heading}'"
            )
        if not has_three_axes:
            return Motion("gyro", time, rates[:, 0]), "z"
        directions = (
            orientation.estimate_up_direction(time, *self._read_rows([vector[a] for a in "xyz"]))
            for vector in self._accelerometers
        )
        up = next((direction for direction in directions if direction is not None), None)
        return orientation.convert_rates(time, rates, up, up_axis)

    def _read_tilt(self, time: np.ndarray) -> np.ndarray:
        tilt = np.zeros((len(time), 2))
        for angle, column in self._tilt.items():
            angle_time, values = self._read_rows([column])
            if len(angle_time):
                tilt[:, int(angle == "roll")] = np.interp(time, angle_time, values[:, 0])
        return tilt

    def _read_rows(self, columns: list[Column]) -> tuple[np.ndarray, np.ndarray]:
        """Return the increasing times and the SI values of the rows that have all of `columns`."""
        # A unit that is stated on one axis holds for the others.
        scale = next((column.scale for column in columns if column.scale), 1.0)
        series = [self._values[c] * (c.sign * (c.scale or scale)) for c in columns]
        rows = np.column_stack([self._time, *series])
        if not math.isfinite(rows.sum()):
            rows = rows[np.isfinite(rows).all(axis=1)]
        rows = timestamps.sort_rows(self._path, rows)
        return rows[:, 0].copy(), rows[:, 1:].copy()

    def _validate_units(self, columns: list[Column], example: str) -> None:
        for column in columns:
            if column.unit and column.scale is None:
                raise InputError(
                    f"{self._path}: the unit of {column.heading} is unknown: state it, as in "
                    f"--pose-columns '{column.quantity}_{column.axis}[{example}]={column.heading}'"
                )


def _read_columns(
    layout: Layout, time_columns: Vector, columns: list[Column]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the time in seconds (rows,), and the values of `columns` as written."""
    table, time_column = layout.table, time_columns[""]
    indices = [column.index for column in columns]
    if timestamps.is_clock_column(table, time_column.index):
        return timestamps.read_clock_times(table, time_column.index), table.read_numbers(*indices)
    values = table.read_numbers(*indices, *(column.index for column in time_columns.values()))
    parts = zip(values.T[len(indices) :], time_columns.values(), strict=True)
    time = np.sum([timestamps.convert_to_seconds(*part) for part in parts], axis=0)
    return time, values[:, : len(indices)]

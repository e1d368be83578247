"""Buffer `Motion` and `Position` samples until the audio of their time arrives."""

import math
from collections import deque
from typing import Any

import numpy as np

from robot_audition.errors import InputError
from robot_audition.tracking.inputs import Motion, Position
from robot_audition.tracking.method import FRAME_S, TIME
from robot_audition.tracking.stream.audio_clock import JUMP_BACK_S
from robot_audition.tracking.stream.input_validation import copy_field
from robot_audition.tracking.stream.motion_resampling import (
    ANGLE,
    DELAY_S,
    GYRO_SENSOR,
    HEADING_SENSOR,
    POSITION_SENSOR,
    SAMPLE_PITCH,
    SAMPLE_POSITION,
    SAMPLE_SIZE,
    SAMPLE_STD,
    SAMPLE_TIME,
    SAMPLE_VALUE,
    SCALE,
    TIME_TOLERANCE_S,
    YAW_SENSOR,
    fill_frames,
)
from robot_audition.tracking.stream.sensor_buffer import Samples, SensorBuffer

# Sensors fill a frame in the order of their kinds, so a gyro overrides a heading.
MOTION_KINDS = {"yaw": YAW_SENSOR, "heading": HEADING_SENSOR, "gyro": GYRO_SENSOR}
MAX_NEXT_PASS_PUSHES = 2000  # kept from a looping bag's next pass until its audio arrives
SENSOR_LAG_TIMEOUT_S = 1.0  # frames do not wait for a sensor this far behind another
MAX_POSITION_M = 1e8  # more than UTM coordinates; anything larger is corrupt


class MotionBuffer:
    """`offset_s` moves the pose's timestamps to the audio's clock, and `sign` multiplies `Motion`.

    `std` overrides `Motion.std`. A frame uses no sample more than `lookahead_s` after it.
    """

    def __init__(self, offset_s: float, sign: int, std: float | None, lookahead_s: float) -> None:
        self.sensors: list[SensorBuffer] = []
        self.complete_until = -math.inf  # no more samples are expected up to this timestamp
        self.delay_s = 0.0  # a frame takes the samples that are stamped this much later
        self.audio_end_time = -math.inf
        self.consecutive_late_count = 0  # the highest `late_count` of the sensors
        self.lateness_s = 0.0  # of the last late push
        self._offset_s, self._sign, self._std, self._lookahead_s = offset_s, sign, std, lookahead_s
        self._scale = 1.0
        self._sensors_by_kind: dict[int, SensorBuffer] = {}
        self._off_axis = SensorBuffer(GYRO_SENSOR, lookahead_s)
        self._processed_until = -math.inf
        self._next_pass: deque[tuple[int, Samples, float]] = deque(maxlen=MAX_NEXT_PASS_PUSHES)

    @property
    def has_orientation_sensor(self) -> bool:
        return bool(self.sensors) and self.sensors[0].kind != POSITION_SENSOR

    def add_motion(self, motion: Motion) -> None:
        kind = MOTION_KINDS.get(motion.kind)
        if kind is None:
            raise InputError(
                f"Motion.kind={motion.kind!r} is unknown: expected one of {', '.join(MOTION_KINDS)}"
            )
        time, value, tilt = motion.time, motion.value, motion.tilt
        if time is None or value is None:
            raise InputError("Motion.time or Motion.value is None: give numbers")
        std = motion.std if self._std is None else self._std
        # A live sensor pushes one sample at a time, which array operations would slow fivefold.
        row: tuple[float, ...] | None
        if isinstance(time, float) and isinstance(value, float) and std is tilt is None:
            row = (time, value, math.nan, math.nan, math.nan)
        else:
            row = _try_single_row((time, value, std), tilt, 2)
        if row is None:
            rows = self._create_rows(time, "Motion")
            copy_field(rows[:, SAMPLE_VALUE], value, "Motion.value")
            rows[:, SAMPLE_VALUE] *= self._sign
            if std is not None:
                copy_field(rows[:, SAMPLE_STD], std, "Motion.std", may_repeat=True)
            if tilt is not None:
                copy_field(rows[:, SAMPLE_PITCH:], tilt, "Motion.tilt", may_repeat=True)
            self._add_rows(kind, rows, np.isfinite(rows[:, SAMPLE_VALUE]))
        elif math.isfinite(row[0] + row[1]):
            if self._offset_s or self._sign != 1:
                row = (row[0] + self._offset_s, row[1] * self._sign, *row[2:])
            self._add_samples(kind, row, row[0])
        if motion.off_axis_rate is not None:
            self._add_off_axis_rate(motion)

    def add_position(self, position: Position) -> None:
        if position.time is None or position.value is None:
            raise InputError("Position.time or Position.value is None: give numbers")
        row = _try_single_row((position.time, position.yaw), position.value, 3)
        if row is None:
            rows = self._create_rows(position.time, "Position")
            copy_field(rows[:, SAMPLE_POSITION:], position.value, "Position.value")
            if position.yaw is not None:
                copy_field(rows[:, SAMPLE_VALUE], position.yaw, "Position.yaw")
            is_valid = np.abs(rows[:, SAMPLE_POSITION:]).sum(axis=1) < MAX_POSITION_M
            self._add_rows(POSITION_SENSOR, rows, is_valid)
        elif math.isfinite(row[0]) and sum(map(abs, row[SAMPLE_POSITION:])) < MAX_POSITION_M:
            time = row[0] + self._offset_s
            self._add_samples(POSITION_SENSOR, (time, *row[1:]), time)

    def set_correction(self, scale: float, delay_s: float) -> None:
        self._scale, self.delay_s = scale, delay_s
        for sensor in self.sensors:
            state = sensor.state
            state[DELAY_S] = delay_s
            if sensor.kind != POSITION_SENSOR and state[SCALE] != scale:
                state[SCALE] = scale
                if sensor.kind == YAW_SENSOR:
                    state[ANGLE] = scale * state[SAMPLE_VALUE]

    def start_next_pass(self) -> None:
        """Discard all but the samples that have arrived of the next pass."""
        pushes = list(self._next_pass)
        self._next_pass.clear()
        self.sensors, self._sensors_by_kind, self.consecutive_late_count = [], {}, 0
        self.complete_until = self.audio_end_time = self._processed_until = -math.inf
        for push in pushes:
            self._add_samples(*push)

    def fill_frames(self, table: np.ndarray) -> int:
        """Fill the pose columns of `table`, and return how many frames got an orientation."""
        max_filled_count = 0
        for sensor in self.sensors:
            queue = sensor.samples
            queue.front, filled_count = fill_frames(
                sensor.state, queue.array, queue.front, queue.back, table
            )
            if filled_count > max_filled_count:
                max_filled_count = filled_count
        self._processed_until = table.item(-1, TIME) + self.delay_s
        return max_filled_count

    def pop_off_axis_turned(self, times: np.ndarray) -> np.ndarray | None:
        """Return (frames, 2): the rotation about the gyro's x and y axes in frames at `times`."""
        queue, times = self._off_axis.samples, times + self.delay_s
        count = int(queue.rows[:, SAMPLE_TIME].searchsorted(times[-1], "right"))
        if not count:
            return None
        rows = queue.pop_rows(count)
        rates = [np.interp(times, rows[:, SAMPLE_TIME], rate) for rate in rows.T[SAMPLE_PITCH:]]
        return np.column_stack(rates) * (self._scale * FRAME_S)

    def _create_rows(self, time: np.ndarray, type_name: str) -> np.ndarray:
        rows = np.empty(
            (len(time) if isinstance(time, list | tuple) else np.size(time), SAMPLE_SIZE)
        )
        rows.fill(np.nan)
        copy_field(rows[:, SAMPLE_TIME], time, f"{type_name}.time")
        if self._offset_s:
            rows[:, SAMPLE_TIME] += self._offset_s
        return rows

    def _add_rows(self, kind: int, rows: np.ndarray, is_valid: np.ndarray) -> None:
        if len(rows := _sort_valid_rows(rows, is_valid)):
            self._add_samples(kind, rows, rows.item(0, SAMPLE_TIME))

    def _add_off_axis_rate(self, motion: Motion) -> None:
        assert motion.off_axis_rate is not None
        rows = self._create_rows(motion.time, "Motion")
        copy_field(rows[:, SAMPLE_PITCH:], motion.off_axis_rate, "Motion.off_axis_rate")
        rows[:, SAMPLE_PITCH:] *= self._sign
        if len(rows := _sort_valid_rows(rows, np.isfinite(rows[:, SAMPLE_PITCH:]).all(axis=1))):
            first_time = rows.item(0, SAMPLE_TIME)
            if first_time < self._off_axis.newest_time - JUMP_BACK_S:
                self._off_axis.discard_from(first_time)
            self._off_axis.add_samples(rows, first_time)

    def _add_samples(self, kind: int, samples: Samples, first_time: float) -> None:
        sensor = self._sensors_by_kind.get(kind) or self._create_sensor(kind)
        if first_time < sensor.newest_time - JUMP_BACK_S:
            if first_time < self.audio_end_time + self.delay_s - JUMP_BACK_S:
                self._next_pass.append((kind, samples, first_time))
                return
            sensor.discard_from(first_time)  # those were outliers, or the end of the previous pass
        elif self._next_pass and self._next_pass[-1][0] == kind:
            self._next_pass.clear()  # they were delayed samples, not a new pass
        sensor.add_samples(samples, first_time)
        newest_time = sensor.newest_time
        if (is_late := newest_time < self._processed_until) or sensor.late_count:
            sensor.late_count = sensor.late_count + 1 if is_late else 0
            self.consecutive_late_count = max(other.late_count for other in self.sensors)
            if is_late:
                self.lateness_s = self.audio_end_time - newest_time
        complete_until = newest_time - sensor.disorder_s
        for other in self.sensors:
            if other is not sensor and (
                other.newest_time > min(newest_time, self.audio_end_time) - SENSOR_LAG_TIMEOUT_S
            ):
                complete_until = min(complete_until, other.newest_time - other.disorder_s)
        self.complete_until = complete_until + TIME_TOLERANCE_S

    def _create_sensor(self, kind: int) -> SensorBuffer:
        sensor = self._sensors_by_kind[kind] = SensorBuffer(kind, self._lookahead_s)
        self.sensors = [sensor for _, sensor in sorted(self._sensors_by_kind.items())]
        self.set_correction(self._scale, self.delay_s)
        return sensor


def _try_single_row(scalars: tuple[Any, ...], vector: Any, size: int) -> tuple[float, ...] | None:
    """Return one sample's fields as floats, with NaN for None. Anything else gives None."""
    try:
        row = [
            math.nan
            if field is None
            else float(field.item() if type(field) is np.ndarray else field)
            for field in scalars
        ]
        if vector is None:
            vector = (math.nan,) * size
        row += map(float, vector.ravel().tolist() if type(vector) is np.ndarray else vector)
    except (TypeError, ValueError):
        return None
    return tuple(row) if len(row) == SAMPLE_SIZE else None


def _sort_valid_rows(rows: np.ndarray, is_valid: np.ndarray) -> np.ndarray:
    times = rows[:, SAMPLE_TIME]
    is_valid &= np.isfinite(times)
    if is_valid.all() and (times[1:] >= times[:-1]).all():
        return rows
    return rows[is_valid][np.argsort(times[is_valid], kind="stable")]

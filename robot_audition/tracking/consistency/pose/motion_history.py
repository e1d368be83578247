"""The head's recent cumulative motion, one row for each frame."""

import math

import numpy as np
from numba import float64

from robot_audition.kernels import kernel
from robot_audition.tracking.consistency.pose.motion_scores import (
    MISSING_COUNT,
    PATH_LENGTH,
    X_ANGLE,
    Y_ANGLE,
    YAW_ANGLE,
)
from robot_audition.tracking.method import (
    COLUMN_COUNT,
    FRAME_S,
    PITCH,
    POSITION,
    ROLL,
    TURNED,
    YAW,
    YAW_STD,
    Frames,
)

HISTORY_FRAMES = 2800  # the longest batch, its predecessors, and the largest delay on each side
MAX_YAW_STD_RAD = math.radians(4)  # a noisier yaw cannot be checked
MAX_PLAUSIBLE_RATE_RAD_S = 35.0  # 2,000 degrees a second, the full scale of common gyros
# Columns after those that `motion_scores` reads: the measured room yaw (NaN if there is none), and
# the number of frames with an implausible rate.
ROOM_YAW, IMPLAUSIBLE_COUNT = MISSING_COUNT + 1, MISSING_COUNT + 2


class MotionHistory:
    def __init__(self) -> None:
        self.rows = np.zeros((1, IMPLAUSIBLE_COUNT + 1))
        self._blocks = [self.rows]  # `rows`, and what has been appended since `update_rows`
        self.first_frame = -1  # of `rows`; the initial row precedes the pass
        self._previous = np.full(COLUMN_COUNT, np.nan)

    @property
    def has_pose(self) -> bool:
        return bool(self.rows[-1, MISSING_COUNT] - self.rows[0, MISSING_COUNT] < len(self.rows) - 1)

    @property
    def has_any_sensor(self) -> bool:
        """Whether the last frame had a yaw or a rotation, however noisy."""
        return not np.isnan(self._previous[[YAW, TURNED]]).all()

    def append_frames(self, frames: Frames, off_axis_turned: np.ndarray | None) -> None:
        off_axis = np.empty((0, 2)) if off_axis_turned is None else off_axis_turned
        off_axis = np.ascontiguousarray(off_axis, float)
        last_row = self._blocks[-1][-1]
        self._blocks.append(accumulate_motion(frames.table, off_axis, self._previous, last_row))

    def update_rows(self) -> None:
        """Make the appended frames part of `rows`, and drop the oldest."""
        rows = np.concatenate(self._blocks)
        self.first_frame += max(len(rows) - HISTORY_FRAMES, 0)
        self.rows = rows[-HISTORY_FRAMES:]
        self._blocks = [self.rows]

    def mark_missing(self) -> None:
        """Mark the rows so far as missing, after a change of the pose's correction."""
        self.rows[:, MISSING_COUNT] += np.arange(len(self.rows))
        self.rows[:, IMPLAUSIBLE_COUNT] = 0
        self._previous[:] = np.nan


@kernel(signature=(float64[:, ::1], float64[:, ::1], float64[::1], float64[::1]))
def accumulate_motion(
    table: np.ndarray, off_axis_turned: np.ndarray, previous: np.ndarray, last_row: np.ndarray
) -> np.ndarray:
    """Continue the history after `last_row`. `previous` holds the last frame, and is updated."""
    rows = np.empty((len(table), len(last_row)))
    for index in range(len(table)):
        frame, row = table[index], rows[index]
        before = table[index - 1] if index else previous
        for column in range(len(row)):
            row[column] = rows[index - 1, column] if index else last_row[column]
        is_precise = frame[YAW_STD] < MAX_YAW_STD_RAD
        row[ROOM_YAW] = frame[YAW] if is_precise else np.nan
        step = frame[TURNED]
        row[IMPLAUSIBLE_COUNT] += abs(step) > MAX_PLAUSIBLE_RATE_RAD_S * FRAME_S
        if np.isnan(step) and is_precise:
            step = (frame[YAW] - before[YAW] + np.pi) % (2 * np.pi) - np.pi
        if np.isnan(step):
            row[MISSING_COUNT] += 1
            continue
        row[YAW_ANGLE] += step
        if not len(off_axis_turned):
            row[X_ANGLE], row[Y_ANGLE] = frame[ROLL], frame[PITCH]
        elif not np.isnan(off_axis_turned[index, 0] + off_axis_turned[index, 1]):
            row[X_ANGLE] += off_axis_turned[index, 0]
            row[Y_ANGLE] += off_axis_turned[index, 1]
        travel = math.hypot(
            frame[POSITION] - before[POSITION], frame[POSITION + 1] - before[POSITION + 1]
        )
        if not np.isnan(travel):
            row[PATH_LENGTH] += travel
    for column in range(len(previous)):
        previous[column] = table[-1, column]
    return rows

"""frames.csv: the live decision for every 10 ms frame.

Formatting one float costs as much as tracking a tenth of a frame, so cells are looked up in
tables of preformatted text, a block of rows at a time.
"""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import BinaryIO

import numpy as np

from robot_audition.geometry import wrap_angle
from robot_audition.io.files.csv_table import format_csv
from robot_audition.tracking.outputs import NO_ONE, Speaker, States

COLUMNS = (
    "time",
    "speaker",
    "azimuth_deg",
    "head_yaw_deg",
    "azimuth_std_deg",
    "probability",
    "ambiguous",
    "second_speaker",
    "second_azimuth_deg",
    "elevation_deg",
    "elevation_std_deg",
    "range_m",
    "range_std_m",
    "facing_probability",
)
HEADER = (",".join(COLUMNS) + "\n").encode()
_WRITTEN_FIELDS = (
    *("time", "head_yaw", "active", "azimuth", "azimuth_std", "speaking", "ambiguous"),
    *("elevation", "elevation_std", "range", "range_std", "facing"),
)
BLOCK_FRAMES = 2000
STEPS_PER_DEGREE = 10
MAX_HUNDREDTHS = 9_999  # a range or its deviation saturates at 99.99 m
EMPTY_CELL_INDEX = -1  # the last cell of every table
_HALF_CIRCLE_STEPS = 180 * STEPS_PER_DEGREE
_MAX_ANGLE_STD = np.pi - 1e-6  # stays positive when wrapped


class FrameTableWriter:
    """Buffers the states, since a block costs about as much to format as 200 of its rows."""

    def __init__(self, file: BinaryIO) -> None:
        self.time_origin = 0.0  # the time of the first frame
        self._is_empty = True
        self._file = file
        self._pending: list[States] = []  # with the same speakers
        self._pending_count = 0
        file.write(HEADER)

    def add_states(self, states: States) -> None:
        """Add at least one frame."""
        if self._is_empty:
            self.time_origin, self._is_empty = float(states.time[0]), False
        if self._pending and states.speakers != self._pending[0].speakers:
            self.flush_rows()
        self._pending.append(states)
        self._pending_count += len(states.time)
        if self._pending_count >= BLOCK_FRAMES:
            self.flush_rows()

    def flush_rows(self) -> None:
        if self._pending:
            arrays = {
                name: np.concatenate([getattr(states, name) for states in self._pending])
                for name in _WRITTEN_FIELDS
            }
            block = States(self._pending[0].speakers, **arrays)
            self._file.write(format_frame_rows(block, self.time_origin))
        self._pending, self._pending_count = [], 0


def _build_cell_table(cells: Iterable[str]) -> np.ndarray:
    return np.array([f",{cell}".encode() for cell in (*cells, "")])


@cache
def _build_number_tables() -> tuple[np.ndarray, ...]:
    angle_steps = range(-_HALF_CIRCLE_STEPS, _HALF_CIRCLE_STEPS + 1)
    return (
        np.array([b".%03d" % millisecond for millisecond in range(1000)]),
        _build_cell_table(f"{step / STEPS_PER_DEGREE:.1f}" for step in angle_steps),
        _build_cell_table(f"{step / 100:.2f}" for step in range(MAX_HUNDREDTHS + 1)),
        _build_cell_table(["false", "true"]),
    )


@lru_cache(maxsize=1)
def _build_name_table(speakers: tuple[Speaker, ...]) -> np.ndarray:
    return _build_cell_table(format_csv([speaker.name], []).rstrip("\n") for speaker in speakers)


def _select_cells(table: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return the cells of `table` at the whole numbers `steps`, and the empty cell for NaN."""
    return table.take(np.fmax(steps, EMPTY_CELL_INDEX).astype(np.intp))


def format_frame_rows(states: States, time_origin: float) -> bytes:
    """Format the frames as CSV rows, with times counted from `time_origin`."""
    frame_count = len(states.time)
    if not frame_count:
        return b""
    millisecond_table, angle_table, decimal_table, boolean_table = _build_number_tables()
    angles, decimals = np.full((6, frame_count), np.nan), np.full((4, frame_count), np.nan)
    ambiguous, second = np.full((2, frame_count), EMPTY_CELL_INDEX)
    angles[0] = states.head_yaw
    if len(rows := np.flatnonzero(states.active != NO_ONE)):
        main = rows, states.active[rows]
        angles[1:5, rows] = (
            states.azimuth[main],
            np.minimum(states.azimuth_std[main], _MAX_ANGLE_STD),
            states.elevation[main],
            np.minimum(states.elevation_std[main], _MAX_ANGLE_STD),
        )
        values = states.speaking, states.range, states.range_std, states.facing
        decimals[:, rows] = [value[main] for value in values]
        ambiguous[rows] = states.ambiguous[main]
        is_other = states.speaking > 0.5
        is_other[main] = False
        if is_other.any():
            rows = rows[is_other[rows].any(axis=1)]
            second[rows] = np.where(is_other[rows], states.speaking[rows], 0).argmax(axis=1)
            angles[5, rows] = states.azimuth[rows, second[rows]]
    # The remainder of a NaN is slow, and nearly all angles are in range already.
    is_outside = (angles < -np.pi) | (angles >= np.pi)
    angles[is_outside] = wrap_angle(angles[is_outside])
    yaw, azimuth, azimuth_std, elevation, elevation_std, second_azimuth = _select_cells(
        angle_table, np.rint(np.degrees(angles) * STEPS_PER_DEGREE) + _HALF_CIRCLE_STEPS
    )
    probability, range_m, range_std_m, facing = _select_cells(
        decimal_table, np.rint(np.minimum(100 * decimals, MAX_HUNDREDTHS))
    )

    total_milliseconds = np.rint((states.time - time_origin) * 1000).astype(np.int64)
    seconds, milliseconds = np.divmod(total_milliseconds, 1000)
    distinct_seconds, second_indices = np.unique(seconds, return_inverse=True)
    name_table = _build_name_table(states.speakers)
    cells = [
        np.array([b"%d" % value for value in distinct_seconds.tolist()]).take(second_indices),
        millisecond_table.take(milliseconds),
        name_table.take(states.active),
        *(azimuth, yaw, azimuth_std, probability),
        boolean_table.take(ambiguous),
        name_table.take(second),
        *(second_azimuth, elevation, elevation_std, range_m, range_std_m, facing),
        np.full(frame_count, b"\n"),
    ]
    padded = np.concatenate([cell.view(np.uint8).reshape(frame_count, -1) for cell in cells], 1)
    return padded.tobytes().translate(None, b"\0")

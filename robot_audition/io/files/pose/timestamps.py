"""The time column of a motion log: its unit, its order, and its alignment with the audio."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import numpy as np

from robot_audition.errors import InputError, Problem
from robot_audition.io.files.csv_table import MISSING_VALUES, Table
from robot_audition.io.files.pose.headings import Column

ALIGNMENT_TOLERANCE_S = 0.5  # a logger that starts or stops this near the audio ran with it
MAX_STEP_S = 2.0  # rows further apart do not describe a turning head
MAX_ROUNDING_S = 0.05  # rounding by more misplaces a fast turn by over 5 degrees
MIN_RUN_ROWS = 5  # fewer rows out of order are late messages, not another run
EPOCH_RANGE_S = (9e8, 5e9)  # 1998 to 2128
STEP_SAMPLE_COUNT = 10_000
SECONDS_PER_DAY = 86_400
_TIME_OF_DAY = re.compile(r"(?<![\d:])(\d\d?):(\d\d):(\d\d)(?:[.,:](\d+))?Z?$", re.ASCII)
_CLOCK_TIME = re.compile(r"\d:\d\d")


def is_clock_column(table: Table, index: int) -> bool:
    """Return whether the first value in column `index` is a date with a time, or a time of day."""
    cell = next((cells[index] for _, cells in table.iter_rows() if cells[index]), "")
    return bool(_CLOCK_TIME.search(cell))


def read_clock_times(table: Table, index: int) -> np.ndarray:
    """Read ISO 8601 times as epoch seconds, and other 24-hour times as seconds from midnight.

    A date in another form is not parsed, so the order of its day and month does not matter.
    """
    times = np.array([_parse_clock_time(table, n, cells[index]) for n, cells in table.iter_rows()])
    is_known = np.isfinite(times)
    if is_known.any() and times[is_known].max() < SECONDS_PER_DAY + 1:
        times[is_known] = np.unwrap(times[is_known], period=SECONDS_PER_DAY)  # past midnight
    return times


def _parse_clock_time(table: Table, line_number: int, cell: str) -> float:
    if cell.casefold() in MISSING_VALUES:
        return math.nan
    with suppress(ValueError):
        parsed = datetime.fromisoformat(cell)
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    if not (match := _TIME_OF_DAY.search(cell)):
        raise InputError(
            f"{table.path}, line {line_number}: the time is {cell[:40]!r}: "
            "give seconds, or ISO 8601 as in 2026-03-14T09:26:53.589"
        )
    hour, minute, seconds, fraction = match.groups("0")
    return 3600 * int(hour) + 60 * int(minute) + float(f"{seconds}.{fraction}")


def convert_to_seconds(time: np.ndarray, column: Column) -> np.ndarray:
    """Apply the heading's unit. Without one, an epoch time shows its unit by its magnitude."""
    if column.scale:
        return time / round(1 / column.scale)
    latest = np.nanmax(time, initial=0.0)
    for divisor in (1e3, 1e6, 1e9):
        if EPOCH_RANGE_S[0] < latest / divisor < EPOCH_RANGE_S[1]:
            return time / divisor
    return time


def sort_rows(path: Path, rows: np.ndarray) -> np.ndarray:
    """Sort `rows` by their first column, in seconds, and keep the first row of each time.

    Raises InputError where that would mix two runs or discard most of the samples.
    """
    if (np.diff(rows[:, 0]) > 0).all():
        return rows
    rows = rows[np.sort(np.unique(np.nan_to_num(rows), axis=0, return_index=True)[1])]
    time = rows[:, 0]
    _validate_single_run(path, time)
    distinct, first_indices = np.unique(time, return_index=True)
    resolution_s = compute_median_step(distinct) or math.inf
    if 2 * len(distinct) < len(time) and resolution_s > MAX_ROUNDING_S * 1.001:
        raise InputError(
            f"{path} has {len(time)} different rows but {len(distinct)} different times, so the "
            "times are rounded: export them to 0.01 s or better"
        )
    return rows[first_indices]


def _validate_single_run(path: Path, time: np.ndarray) -> None:
    starts = np.flatnonzero(np.diff(time) < -ALIGNMENT_TOLERANCE_S) + 1
    if len(starts) * MIN_RUN_ROWS > len(time):  # shuffled, not in runs
        return
    runs = np.split(time, starts)
    for before, after in pairwise(runs):
        shared = (after <= before.max()) & (after >= before.min()), before >= after.min()
        if min(map(np.count_nonzero, shared)) >= MIN_RUN_ROWS:
            raise InputError(
                f"{path}: time jumps back from {before[-1]:.2f} to {after[0]:.2f} s, so the file "
                "holds more than one run or sensor: keep the rows that belong to this audio"
            )


def compute_median_step(time: np.ndarray) -> float:
    return float(np.median(np.diff(time[:STEP_SAMPLE_COUNT]))) if len(time) > 1 else 0.0


def find_time_origin(
    path: Path, time: np.ndarray, column: Column, audio_s: float
) -> tuple[float, list[Problem]]:
    """Return the value of the increasing `time` at the start of audio that lasts `audio_s`."""
    first, last, step = time[0], time[-1], compute_median_step(time)
    ranges = f"{path} runs from {first:.2f} to {last:.2f} s and the audio from 0 to {audio_s:.2f} s"
    tolerance = max(ALIGNMENT_TOLERANCE_S, min(2 * step, MAX_STEP_S))
    if step >= 1 and last - first > 100 * audio_s:
        raise InputError(
            f"{ranges}: give time in seconds, or state its unit, as in "
            f"--pose-columns 'time[ms]={column.heading}'"
        )
    if first >= audio_s or last < 0:
        # Another clock, such as the epoch's. Only equal durations determine the offset.
        if abs(last - first + step - audio_s) > tolerance:
            raise InputError(f"{ranges}: subtract the time of the audio's first sample from `time`")
        message = f"{ranges}. They are equally long, so they were taken to start together."
        return first, [Problem("pose_clock", message)]
    if first > tolerance or last < audio_s - tolerance:
        message = f"{ranges}. Outside the table, the head's motion comes from sound alone."
        return 0.0, [Problem("pose_coverage", message)]
    return 0.0, []

"""One frame of `States` as Python scalars and lists, for code that runs frame by frame."""

import math
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from robot_audition.tracking.outputs import Speaker, States

type Vector = tuple[float, float, float]


class FrameState(NamedTuple):
    """The fields of `States` with the same names, without the frame axis."""

    speakers: tuple[Speaker, ...]
    time: float
    head_yaw: float
    active: int
    azimuth: list[float]
    azimuth_std: list[float]
    speaking: list[float]
    ambiguous: list[bool]
    elevation: list[float]
    elevation_std: list[float]
    range: list[float]
    range_std: list[float]
    facing: list[float]
    level_db: list[float]
    sound_azimuth: list[float]
    sound_elevation: list[float]
    sound_level_db: list[float]


_get_columns = attrgetter(*FrameState._fields[1:])


def iter_frame_states(states: States) -> Iterator[FrameState]:
    for row in zip(*[column.tolist() for column in _get_columns(states)], strict=True):
        yield FrameState(states.speakers, *row)


def replace_nan(value: float, default: float) -> float:
    return default if math.isnan(value) else value


def to_cartesian(azimuth: float, elevation: float, range_m: float) -> Vector:
    """Convert radians and metres to (x, y, z). An unknown (NaN) `elevation` counts as level."""
    elevation = replace_nan(elevation, 0.0)
    horizontal_m = range_m * math.cos(elevation)
    return (
        horizontal_m * math.cos(azimuth),
        horizontal_m * math.sin(azimuth),
        range_m * math.sin(elevation),
    )

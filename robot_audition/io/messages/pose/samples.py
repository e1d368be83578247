"""Single samples of the head's pose, as messages give them, and their merging into inputs."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from robot_audition.io.rotations import Vector
from robot_audition.tracking.inputs import Input, Motion, Position
from robot_audition.tracking.stream.audio_clock import JUMP_BACK_S

# Drivers write 1e3 or 1e6 for "do not fuse this", though their yaw is as good as any odometry's.
MAX_VARIANCE = math.pi**2


class MotionSample(NamedTuple):
    time: float
    kind: Literal["yaw", "heading", "gyro"]
    value: float
    std: float | None = None
    tilt: tuple[float, float] | None = None
    off_axis_rate: tuple[float, float] | None = None


class PositionSample(NamedTuple):
    time: float
    value: Vector
    yaw: float | None = None


type PoseSample = MotionSample | PositionSample
type DecodedItem = Input | PoseSample


def convert_variance_to_std(variance: float) -> float | None:
    """Return None for a covariance that says nothing. Zero stands for unknown."""
    return math.sqrt(variance) if 0 < variance < MAX_VARIANCE else None


def merge_pose_samples(items: Iterable[DecodedItem]) -> list[Input]:
    """Merge each run of like samples into one input, at the index of the run's first sample."""
    merged: list[Input | list] = []
    runs: dict[type, tuple[list, list]] = {}  # the latest run's layout and samples, by type
    for item in items:
        if not isinstance(item, MotionSample | PositionSample):
            merged.append(item)
            continue
        layout = [field if isinstance(field, str) else field is None for field in item]
        run_layout, run = runs.get(type(item), ([], []))
        if layout == run_layout and 0 <= item.time - run[-1].time < JUMP_BACK_S:
            run.append(item)
        else:
            merged.append(run := [item])
            runs[type(item)] = layout, run
    return [_to_input(entry) if isinstance(entry, list) else entry for entry in merged]


def _to_input(run: list) -> Input:
    fields: dict = {
        name: values[0] if name == "kind" or values[0] is None else np.array(values)
        for name, values in zip(run[0]._fields, zip(*run, strict=True), strict=True)
    }
    return Motion(**fields) if isinstance(run[0], MotionSample) else Position(**fields)

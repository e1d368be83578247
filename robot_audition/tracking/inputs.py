"""What goes into a `Tracker`. Times are seconds on one clock, whatever its zero."""

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True, eq=False)
class AudioChunk:
    samples: np.ndarray  # (samples, channels), floats with full scale at 1
    rate: int  # Hz
    time: float | None = None  # of the first sample; None follows on from the chunk before


@dataclass(frozen=True, eq=False)
class Motion:
    """One or more samples of the head's motion about the room's vertical axis.

    `yaw` is radians in the room's frame, `heading` is radians from an arbitrary zero that may
    drift (an IMU's orientation), and `gyro` is radians a second.
    """

    kind: Literal["yaw", "heading", "gyro"]
    time: np.ndarray  # (samples,)
    value: np.ndarray  # (samples,)
    std: np.ndarray | None = None  # (samples,) in the unit of `value`, where the source states it
    tilt: np.ndarray | None = None  # (samples, 2): pitch and roll, as in R = Rz Ry Rx
    # (samples, 2): a gyro's rates about x and y, where nothing confirms that its z axis is up
    off_axis_rate: np.ndarray | None = None


@dataclass(frozen=True)
class RobotSpeaking:
    """The robot's own loudspeaker starts or stops."""

    time: float
    speaking: bool


@dataclass(frozen=True, eq=False)
class Position:
    """One or more samples of the head's position in a fixed frame, such as `odom`."""

    time: np.ndarray  # (samples,)
    value: np.ndarray  # (samples, 3) metres
    # (samples,) the head's yaw in the same frame, which aligns it with a gyro or an IMU's heading
    yaw: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Playback:
    """Audio sent to the robot's own loudspeaker. It may sound up to 0.5 s after `time`."""

    samples: np.ndarray  # (samples,), floats with full scale at 1
    rate: int  # Hz
    time: float | None = None  # of the first sample; None follows on from the chunk before


Input = AudioChunk | Motion | RobotSpeaking | Position | Playback

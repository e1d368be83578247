"""Speaker positions, their covariance, and the room frame's pose in the odometry frame."""

import math
from collections import deque
from typing import Any

import numpy as np

from robot_audition.geometry import wrap_angle
from robot_audition.tracking.frame_state import FrameState, replace_nan, to_cartesian
from robot_audition.tracking.inputs import Position

type Fields = dict[str, Any]  # of a message

UNKNOWN_ELEVATION_STD = math.radians(20)  # spans seated and standing people near a robot
MAX_POSITION_SAMPLES = 4000  # buffered ahead of the audio: 20 s at 200 Hz
POSITION_TIMEOUT_S = 1.0  # a sample further than this from a frame does not locate it


def create_spherical_point(azimuth: float, elevation: float, range_m: float) -> Fields:
    x, y, z = to_cartesian(azimuth, elevation, range_m)
    return {"x": x, "y": y, "z": z}


def create_yaw_quaternion(yaw: float) -> Fields:
    return {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}


def get_speaker_point(frame: FrameState, index: int, default_range_m: float) -> Fields:
    range_m = replace_nan(frame.range[index], default_range_m)
    return create_spherical_point(frame.azimuth[index], frame.elevation[index], range_m)


def compute_position_std(frame: FrameState, index: int, default_range_m: float) -> list[float]:
    """Standard deviations in metres along the ray, to its left, and upward across it."""
    range_m = replace_nan(frame.range[index], default_range_m)
    horizontal_m = range_m * math.cos(replace_nan(frame.elevation[index], 0.0))
    return [
        replace_nan(frame.range_std[index], default_range_m),
        horizontal_m * frame.azimuth_std[index],
        range_m * replace_nan(frame.elevation_std[index], UNKNOWN_ELEVATION_STD),
    ]


def encode_speaker_pose(frame: FrameState, index: int, default_range_m: float) -> Fields:
    """The geometric fields and the probabilities of a `SpeakerPose`."""
    azimuth, elevation = frame.azimuth[index], replace_nan(frame.elevation[index], 0.0)
    axes = np.array(
        [
            to_cartesian(azimuth, elevation, 1.0),
            to_cartesian(azimuth + math.pi / 2, 0.0, 1.0),
            to_cartesian(azimuth, elevation + math.pi / 2, 1.0),
        ]
    )
    scaled_axes = axes.T * compute_position_std(frame, index, default_range_m)
    return {
        "position": get_speaker_point(frame, index, default_range_m),
        "position_covariance": (scaled_axes @ scaled_axes.T).ravel(),
        "azimuth": wrap_angle(azimuth),
        "azimuth_std": frame.azimuth_std[index],
        "elevation": frame.elevation[index],
        "elevation_std": frame.elevation_std[index],
        "range": frame.range[index],
        "range_std": frame.range_std[index],
        "ambiguous": frame.ambiguous[index],
        "speaking_probability": frame.speaking[index],
        "facing_probability": frame.facing[index],
    }


class RoomPoseBuffer:
    """Locates the room frame in the frame of the `Position` inputs, at the time of a frame."""

    def __init__(self) -> None:
        # Rows of time, x, y, z and the head's yaw, which is NaN if both frames share their axes.
        self._samples: deque[list[float]] = deque(maxlen=MAX_POSITION_SAMPLES)

    def add_position(self, position: Position) -> None:
        times = position.time.tolist()
        yaws = [math.nan] * len(times) if position.yaw is None else position.yaw.tolist()
        for time, point, yaw in zip(times, position.value.tolist(), yaws, strict=True):
            while self._samples and self._samples[-1][0] >= time:
                self._samples.pop()
            self._samples.append([time, *point, yaw])

    def encode_pose(self, time: float, head_yaw: float) -> Fields | None:
        """The fields of a `Pose`, or None without a recent sample. `head_yaw` is in the room."""
        samples = self._samples
        while len(samples) > 1 and samples[1][0] <= time:
            samples.popleft()
        if not samples or abs(time - samples[0][0]) > POSITION_TIMEOUT_S:
            return None
        before = after = samples[0]
        weight = 0.0
        if len(samples) > 1 and before[0] <= time:
            after = samples[1]
            weight = (time - before[0]) / (after[0] - before[0])
        x, y, z = (a + weight * (b - a) for a, b in zip(before[1:4], after[1:4], strict=True))
        yaw = before[4] + weight * wrap_angle(after[4] - before[4])
        orientation = create_yaw_quaternion(replace_nan(yaw - head_yaw, 0.0))
        return {"position": {"x": x, "y": y, "z": z}, "orientation": orientation}

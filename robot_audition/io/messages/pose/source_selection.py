"""Select one source for the head's orientation, and one for its position."""

import math

from robot_audition.errors import Problem
from robot_audition.io.messages.pose.rotation_monitor import RotationMonitor
from robot_audition.io.messages.pose.samples import MotionSample, PoseSample, PositionSample
from robot_audition.io.rotations import Vector
from robot_audition.settings.input_decoder import InputDecoderSettings

SOURCES = ("tf", "imu", "pose", "odometry", "joint")  # in order of preference
POSITION_SOURCES = ("tf", "pose", "odometry")
SWITCH_RATIO = 2  # of the miss counts; the hysteresis between two sources that both miss rotations
MIN_TRAVEL_M = 0.5  # less is a neck's motion, so a position that cannot be used is no loss


class SourceSelector:
    def __init__(self, settings: InputDecoderSettings) -> None:
        self.requested = settings.pose_source.replace("gyro", "imu")
        self.source: str | None = None  # of the orientation
        self.position_source: str | None = None
        self.position_frame = ""
        self.monitor = RotationMonitor()
        self._requested_position = "none" if self.requested == "none" else settings.position_source
        self._first_unused_position: Vector | None = None
        self._has_position = self._has_unused_travel = False

    def needs_source(self, source: str) -> bool:
        """Whether `source` can contribute, so that its messages are worth decoding."""
        if self.requested in ("auto", source):
            return True
        if source == "joint":  # it leads from the odometry's base to the head
            return self.needs_source("odometry")
        if self._requested_position == "auto" and self.requested not in POSITION_SOURCES:
            return source in ("tf", "odometry")
        return source == self._requested_position

    def is_redundant(self, source: str) -> bool:
        """Whether another source gives the orientation, and `source` gives nothing."""
        has_other = self.source or self.requested not in ("auto", source)
        return bool(has_other) and source not in (self.source, self.position_source)

    def select_samples(
        self,
        source: str,
        sample: MotionSample,
        arrival: float,
        position: tuple[str, Vector] | None = None,
    ) -> list[PoseSample]:
        """Return what is used of a decoded `sample`, and of a `position` in a named frame."""
        self.monitor.add_sample(source, sample, arrival)
        if source != self.source and (self.requested == source or self._is_better(source)):
            self.source = source
        samples: list[PoseSample] = [sample] if source == self.source else []
        if not position or not self._select_position_source(source):
            return samples
        if source != self.source and self._has_missed_rotations(source):
            # Without the head's yaw in the position's frame, the direction of travel is unknown.
            self._first_unused_position = self._first_unused_position or position[1]
            travel_m = math.dist(self._first_unused_position, position[1])
            self._has_unused_travel |= travel_m > MIN_TRAVEL_M
            return samples
        self.position_frame = position[0]
        # Publishers of an orientation alone leave the position at zero.
        self._has_position |= any(position[1]) or source == "odometry" or source != self.source
        if not self._has_position:
            return samples
        yaw = None if source == self.source else sample.value
        return [*samples, PositionSample(sample.time, position[1], yaw)]

    def get_problems(self) -> list[Problem]:
        if not self._has_unused_travel:
            return []
        message = (
            f"The robot drives, but its {self.position_source} does not show the head's rotation, "
            "so its position is not used: publish the neck in TF, or set position_source to none."
        )
        return [Problem("position_unused", message)]

    def _is_better(self, source: str) -> bool:
        if self.requested != "auto" or not self.source:
            return self.requested == "auto"
        miss_counts = self.monitor.miss_counts
        if miss_counts[source] or miss_counts[self.source]:
            return miss_counts[self.source] > SWITCH_RATIO * miss_counts[source]
        return SOURCES.index(source) < SOURCES.index(self.source)

    def _has_missed_rotations(self, source: str) -> bool:
        miss_counts = self.monitor.miss_counts
        return miss_counts[source] > miss_counts[self.source or self.requested]

    def _select_position_source(self, source: str) -> bool:
        current = self.position_source
        if self._requested_position != "auto":
            is_selected = source == self._requested_position
        elif self.source in POSITION_SOURCES:
            is_selected = source == self.source
        elif source == "pose" or not self.source:
            is_selected = False
        else:
            is_selected = current not in ("tf", "odometry") or source in (current, "tf")
        if is_selected:
            self.position_source = source
        return is_selected

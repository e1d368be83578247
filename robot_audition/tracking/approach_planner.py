"""Plan the navigation goals that bring a base to a speaker whose range starts out unknown."""

import math
from enum import StrEnum
from typing import NamedTuple

from robot_audition.geometry import wrap_angle
from robot_audition.settings.nodes import ComeHereSettings

LEG_ANGLE = math.radians(60)  # off the bearing: 87% of a leg is baseline, and half is progress
MAX_LEG_COUNT = 5  # after these, any known range is accepted
MIN_SPEECH_S = 1.0  # in the second half of a leg or after it, for a bearing from the new position
GOAL_TOLERANCE_M = 0.3  # just over the 0.25 m of Nav2's default goal checker
MIN_GOAL_CHANGE_M = 0.08
MIN_REPLAN_PERIOD_S = 1.0  # each goal preempts Nav2's behaviour tree
MOTION_THRESHOLD = 0.03  # metres or radians that count as movement of the base
SETTLE_S = 1.5  # without movement near the goal: the base has arrived
BLOCKED_S = 6.0  # without movement far from the goal: the leg cannot be driven


class Pose2d(NamedTuple):
    x: float
    y: float
    yaw: float


class Target(NamedTuple):
    """The speaker, in the frame of the base's pose."""

    x: float
    y: float
    range_std: float  # metres; NaN while (x, y) only gives the direction
    is_speaking: bool


class ApproachState(StrEnum):
    MEASURING_RANGE = "measuring_range"
    WAITING_FOR_SPEECH = "waiting_for_speech"
    APPROACHING = "approaching"
    ARRIVED = "arrived"


class ApproachPlanner:
    """Drives oblique legs until parallax gives the range, then to `stop_distance_m`."""

    def __init__(self, settings: ComeHereSettings) -> None:
        self.state = ApproachState.MEASURING_RANGE
        self._settings = settings
        self._goal: Pose2d | None = None
        self._last_pose: Pose2d | None = None  # of the base, at its last movement
        self._time = self._goal_time = self._motion_time = 0.0
        self._leg_count = 0
        self._leg_side = 1.0  # +1 passes to the left of the speaker
        self._speech_s = 0.0

    def update_goal(self, time: float, base: Pose2d, target: Target) -> Pose2d | None:
        """Advance to `time`, in seconds. Returns a goal if a new one is to be sent."""
        elapsed_s, self._time = time - self._time, time
        if self._last_pose is None or _has_moved(base, self._last_pose):
            self._last_pose, self._motion_time = base, time
        if self._is_range_usable(target):
            goal = self._plan_approach(base, target)
        else:
            goal = self._plan_leg(base, target, elapsed_s)
        if goal:
            self._goal, self._goal_time, self._motion_time = goal, time, time
        return goal

    def _is_range_usable(self, target: Target) -> bool:
        if self._leg_count > MAX_LEG_COUNT:
            return math.isfinite(target.range_std)
        hysteresis = 2 if self.state is ApproachState.APPROACHING else 1
        return target.range_std <= hysteresis * self._settings.max_range_std_m

    def _plan_approach(self, base: Pose2d, target: Target) -> Pose2d | None:
        bearing, distance_m = _compute_bearing(base, target), self._settings.stop_distance_m
        x, y = target.x - distance_m * math.cos(bearing), target.y - distance_m * math.sin(bearing)
        goal = Pose2d(x, y, bearing)
        if self._goal is None or self.state is not ApproachState.APPROACHING:
            self.state = ApproachState.APPROACHING
            return goal
        # A detour changes the bearing, but the current goal holds while it still suits the target.
        radial_error_m = abs(math.dist(self._goal[:2], target[:2]) - distance_m)
        heading_error = abs(wrap_angle(_compute_bearing(self._goal, target) - self._goal.yaw))
        if max(radial_error_m, heading_error * distance_m) > MIN_GOAL_CHANGE_M:
            return goal if self._time - self._goal_time >= MIN_REPLAN_PERIOD_S else None
        is_near = math.dist(base[:2], self._goal[:2]) < GOAL_TOLERANCE_M
        if is_near and self._time - self._motion_time >= SETTLE_S:
            self.state = ApproachState.ARRIVED
        return None

    def _plan_leg(self, base: Pose2d, target: Target, elapsed_s: float) -> Pose2d | None:
        if self._goal is None or self.state is ApproachState.APPROACHING:
            # The side that needs the smaller rotation. Later legs keep it, to extend the baseline.
            self._leg_side = math.copysign(1, wrap_angle(base.yaw - _compute_bearing(base, target)))
            return self._start_leg(base, target)
        remaining_m = math.dist(base[:2], self._goal[:2])
        stationary_s = self._time - self._motion_time
        if target.is_speaking and remaining_m < max(
            self._settings.parallax_leg_m / 2, GOAL_TOLERANCE_M
        ):
            self._speech_s += elapsed_s
        if remaining_m >= GOAL_TOLERANCE_M:
            if stationary_s < BLOCKED_S:
                return None
            self._leg_side *= -1
            return self._start_leg(base, target)
        if self._speech_s >= MIN_SPEECH_S:
            return self._start_leg(base, target)
        if stationary_s >= SETTLE_S:
            self.state = ApproachState.WAITING_FOR_SPEECH
        return None

    def _start_leg(self, base: Pose2d, target: Target) -> Pose2d:
        self.state, self._speech_s = ApproachState.MEASURING_RANGE, 0.0
        self._leg_count += 1
        length_m = self._settings.parallax_leg_m
        is_close = math.dist(base[:2], target[:2]) < self._settings.stop_distance_m + length_m / 2
        # A tangential leg never gets closer to the speaker.
        angle = math.pi / 2 if is_close and math.isfinite(target.range_std) else LEG_ANGLE
        direction = _compute_bearing(base, target) + self._leg_side * angle
        x, y = base.x + length_m * math.cos(direction), base.y + length_m * math.sin(direction)
        return Pose2d(x, y, math.atan2(target.y - y, target.x - x))


def _compute_bearing(origin: Pose2d, target: Target) -> float:
    return math.atan2(target.y - origin.y, target.x - origin.x)


def _has_moved(pose: Pose2d, previous: Pose2d) -> bool:
    rotation = abs(wrap_angle(pose.yaw - previous.yaw))
    return max(math.dist(pose[:2], previous[:2]), rotation) > MOTION_THRESHOLD

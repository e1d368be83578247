"""Whether the head, and so the microphone, is where it was at enrolment."""

import math
from collections import deque

from robot_audition.geometry import wrap_angle
from robot_audition.settings.single_mic import SingleMicSettings
from robot_audition.tracking.inputs import Motion

MAX_INTERVALS = 1000
MAX_DRIFT_RAD_S = math.radians(0.2)  # an IMU's zero may drift this fast; a neck turns faster
MAX_STATIONARY_RATE_RAD_S = math.radians(3.0)  # a gyro that reads less is showing its bias
MAX_STEP_S = 0.5  # between two samples; a longer step is a gap


class IntervalSet:
    """The most recent intervals in which a condition was true."""

    def __init__(self) -> None:
        self._intervals: deque[list[float]] = deque(maxlen=MAX_INTERVALS)

    @property
    def is_active(self) -> bool:
        return bool(self._intervals) and self._intervals[-1][1] == math.inf

    def set_active(self, time: float, is_active: bool) -> None:
        if is_active and not self.is_active:
            self._intervals.append([time, math.inf])
        elif self.is_active and not is_active:
            self._intervals[-1][1] = time

    def has_overlap(self, start: float, end: float) -> bool:
        return any(first <= end and last >= start for first, last in self._intervals)

    def handle_restart(self) -> None:
        """Time has jumped back: extend the current state to all earlier times."""
        self._intervals = deque([[-math.inf, math.inf]] * self.is_active, MAX_INTERVALS)


class HeadPoseMonitor:
    def __init__(self, settings: SingleMicSettings) -> None:
        self._tolerance = math.radians(settings.head_tolerance_deg)
        self._enrolled_deg = [settings.enrolled_yaw_deg, settings.enrolled_pitch_deg, None]
        self._kind, self._time, self._integrated_yaw = "", 0.0, 0.0
        self._home: list[float] = []  # yaw, pitch and roll
        self.away_intervals = IntervalSet()
        self.offset = 0.0  # radians from the enrolled pose

    def set_home(self) -> None:
        """Take the next sample as the enrolled pose."""
        self._enrolled_deg, self._kind, self.away_intervals, self.offset = (
            [None] * 3,
            "",
            IntervalSet(),
            0.0,
        )

    def add_motion(self, motion: Motion) -> None:
        tilts = [(0.0, 0.0)] * len(motion.time) if motion.tilt is None else motion.tilt.tolist()
        for time, value, tilt in zip(
            motion.time.tolist(), motion.value.tolist(), tilts, strict=True
        ):
            if math.isfinite(time + value + sum(tilt)):
                self._add_sample(motion.kind, time, value, tilt)

    def _add_sample(self, kind: str, time: float, value: float, tilt: tuple[float, float]) -> None:
        step_s = time - self._time
        if -MAX_STEP_S < step_s < 0:  # out of order
            return
        step_s, self._time = (step_s if 0 < step_s < MAX_STEP_S else 0.0), time
        if kind == "gyro":
            self._integrated_yaw += value * step_s * (abs(value) > MAX_STATIONARY_RATE_RAD_S)
        pose = [self._integrated_yaw if kind == "gyro" else value, *tilt]
        if kind != self._kind:
            # Only a yaw in the room's frame means the same as it did at enrolment.
            enrolled_deg = self._enrolled_deg if kind == "yaw" else [None, *self._enrolled_deg[1:]]
            pairs = zip(enrolled_deg, pose, strict=True)
            self._home = [angle if deg is None else math.radians(deg) for deg, angle in pairs]
            self._kind = kind
        errors = [wrap_angle(angle - home) for angle, home in zip(pose, self._home, strict=True)]
        self.offset = math.hypot(*errors)
        self.away_intervals.set_active(time, self.offset > self._tolerance)
        if kind != "yaw" and not self.away_intervals.is_active:
            self._home[0] += max(
                -MAX_DRIFT_RAD_S * step_s, min(errors[0], MAX_DRIFT_RAD_S * step_s)
            )

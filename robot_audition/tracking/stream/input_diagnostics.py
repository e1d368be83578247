"""Count the faults in the timing of the input. The consistency check judges its content."""

import math
from dataclasses import dataclass

from robot_audition.errors import Problem
from robot_audition.tracking.method import FRAME_S
from robot_audition.tracking.stream.motion_buffer import MotionBuffer
from robot_audition.tracking.stream.motion_resampling import SAMPLE_TIME

FAULT_TIMEOUT_S = 3  # a fault stays current for this long, so that a 1 Hz display shows it
MIN_POSE_OUTAGE_S = 0.5
MIN_LATE_POSES = 10  # consecutive
CLOCK_MISMATCH_S = 10  # a pose this far from the audio is on another clock


@dataclass
class FaultCounter:
    count: int = 0
    total: float = 0.0
    last_s: float = -math.inf  # the audio's duration at the latest fault


class InputDiagnostics:
    def __init__(self, expect_motion: bool, robot_speaking_timeout_s: float) -> None:
        self.duration_s = 0.0  # of the audio that has arrived
        self.outage_s = 0.0  # the duration of the current pose outage
        self._expect_motion = expect_motion
        self._robot_speaking_timeout_s = robot_speaking_timeout_s
        self._counters: dict[str, FaultCounter] = {}  # by problem code
        self._has_had_pose = False
        self._pose_age_s = math.inf  # of the newest pose, while none has matched the audio
        self._pose_lateness_s = 0.0

    def record_fault(self, code: str, amount: float = 0.0) -> None:
        counter = self._counters.setdefault(code, FaultCounter())
        counter.count += 1
        counter.total += amount
        counter.last_s = self.duration_s

    def check_pose(self, frame_count: int, posed_count: int, motion: MotionBuffer) -> None:
        """Account for a step in which `posed_count` of `frame_count` frames had a pose."""
        if motion.consecutive_late_count >= MIN_LATE_POSES:
            self.record_fault("late_pose")
            self._pose_lateness_s = motion.lateness_s
        if posed_count:
            self._has_had_pose = True
        if posed_count == frame_count:
            self.outage_s = 0.0
        elif self._expect_motion or motion.has_orientation_sensor:
            missing_s = (frame_count - posed_count) * FRAME_S
            was_reported = self.outage_s >= MIN_POSE_OUTAGE_S
            self.outage_s += missing_s
            if self.outage_s >= MIN_POSE_OUTAGE_S:
                self.record_fault("no_pose", missing_s if was_reported else self.outage_s)
                self._pose_age_s = 0.0 if self._has_had_pose else _compute_pose_age_s(motion)

    def get_problems(self, within_s: float) -> list[Problem]:
        """Return the problems of the last `within_s` seconds of audio."""
        return [
            Problem(code, self._format_message(code, counter))
            for code, counter in self._counters.items()
            if self.duration_s - counter.last_s <= within_s
        ]

    def _format_message(self, code: str, counter: FaultCounter) -> str:
        match code:
            case "invalid_samples":
                return (
                    f"{counter.total:.0f} audio samples were NaN or out of range, and count as "
                    "zero: check the sample format and the program that produces the audio."
                )
            case "audio_gaps":
                return (
                    f"{counter.total:.2f} s of audio is missing, in {counter.count} "
                    f"gap{'s' * (counter.count > 1)}: check the load on the computer and any "
                    "network, or have the driver send longer chunks."
                )
            case "restarted":
                return (
                    "The audio's time jumped back or its rate changed, and tracking restarted: "
                    "unless a bag loops, check that one publisher with one clock sends it."
                )
            case "late_pose":
                return (
                    f"The head's pose comes {self._pose_lateness_s:.2f} s after the audio of its "
                    "time, too late to be used: raise pose_wait_s, or synchronise the two clocks."
                )
            case "robot_speaking_timeout":
                return (
                    "robot_speaking was true for robot_speaking_timeout_s="
                    f"{self._robot_speaking_timeout_s:g} s, so its end was probably lost, and "
                    "tracking resumed: during longer speech, repeat true or raise the timeout."
                )
        return self._format_no_pose_message(counter)

    def _format_no_pose_message(self, counter: FaultCounter) -> str:
        missing = f"The head's pose is missing for {counter.total:.1f} s of audio"
        if CLOCK_MISMATCH_S < abs(self._pose_age_s) < math.inf:
            side = "behind" if self._pose_age_s > 0 else "ahead of"
            return (
                f"{missing}, and its stamps are {abs(self._pose_age_s):.0f} s {side} the audio's: "
                "stamp both by one clock (check use_sim_time)."
            )
        return f"{missing}: check that the sensor is publishing, or set fixed_head if it has none."


def _compute_pose_age_s(motion: MotionBuffer) -> float:
    """How far the newest pose is behind the audio; 0 if a pending sample is about to be due."""
    for sensor in motion.sensors:
        pending_times = sensor.samples.rows[:1, SAMPLE_TIME]
        if (pending_times < motion.audio_end_time + CLOCK_MISMATCH_S).any():
            return 0.0
    newest_time = max((sensor.newest_time for sensor in motion.sensors), default=-math.inf)
    return motion.audio_end_time - newest_time

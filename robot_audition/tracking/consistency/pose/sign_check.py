"""Test the pose's sign with a linear array, to which a wrong sign looks like sources behind it."""

import math

import numpy as np

from robot_audition.tracking.consistency.finding import Finding
from robot_audition.tracking.consistency.pose.evidence import (
    MIN_INTERVAL_EVIDENCE,
    MIN_STRONG_EVIDENCE,
)
from robot_audition.tracking.consistency.pose.motion_scores import (
    MotionScores,
)
from robot_audition.tracking.consistency.rig import Rig

MEDIAN_PLANE_SINE = 0.7  # a head that turns toward a talker leaves them outside this, if behind
MIN_SOURCE_CHANGES, MIN_SOURCE_SEPARATION_RAD = 2, math.radians(15)
MAX_GYRO_BIAS_RAD_S = math.radians(1.5)
MAX_FRONTAL_FRACTION = 0.125  # of the sign evidence, when the sign is wrong
WRONG_WAY_FIX = "run `robot-audition calibrate`, which tells which it is and corrects it"


class SignEvidence:
    def __init__(self) -> None:
        self._sign_totals = np.zeros(2)  # evidence for sources in front, and behind
        self._rear_source: tuple[float, complex] | None = None  # time and room direction
        self._rear_source_changes = 0

    @property
    def is_sound_always_behind(self) -> bool:
        """For a linear array, that is also how a wrong sign or swapped channels appear."""
        in_front, behind = self._sign_totals
        return bool(behind > MIN_STRONG_EVIDENCE and in_front < MAX_FRONTAL_FRACTION * behind)

    def add_scores(self, interval: MotionScores, rig: Rig) -> None:
        relative = interval.direction / rig.model.broadside
        is_decisive = (np.abs(relative.imag) < MEDIAN_PLANE_SINE) & (interval.rotation_evidence > 0)
        evidence = interval.sign_evidence * is_decisive
        in_front, behind = evidence.clip(0).sum(), -evidence.clip(None, 0).sum()
        self._sign_totals += in_front, behind
        if behind - in_front < MIN_INTERVAL_EVIDENCE:
            return
        # One talker behind the head is plausible, so count how often the rear source changes.
        strongest = evidence.argmin()
        source = relative[strongest].conjugate() * np.exp(1j * interval.yaw[strongest])
        if self._rear_source:
            time_s, previous = self._rear_source
            tolerance = MIN_SOURCE_SEPARATION_RAD + MAX_GYRO_BIAS_RAD_S * (interval.time_s - time_s)
            self._rear_source_changes += abs(np.angle(source / previous)) > tolerance
        self._rear_source = interval.time_s, source

    def check_sign(self) -> Finding | None:
        if self.is_sound_always_behind and self._rear_source_changes >= MIN_SOURCE_CHANGES:
            cause = (
                "Every voice moves the wrong way when the head turns: left and right are swapped, "
                "or the gyro or yaw has the wrong sign, or every talker is behind the head"
            )
            return Finding("wrong_way", cause, WRONG_WAY_FIX, is_motion_fault=True)
        return None

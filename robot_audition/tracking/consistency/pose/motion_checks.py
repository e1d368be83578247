"""Decide from recent `MotionScores` whether the pose has the wrong unit, gain, axis or delay."""

import math
from collections.abc import Sequence

import numpy as np

from robot_audition.tracking.consistency.finding import Finding
from robot_audition.tracking.consistency.pose.clock_fit import (
    MIN_DELAY_S,
    create_clock_finding,
    refine_peak,
    select_delay,
)
from robot_audition.tracking.consistency.pose.evidence import (
    MIN_EVIDENCE,
    MIN_INTERVAL_EVIDENCE,
    MIN_STRONG_EVIDENCE,
    MIN_SUPPORTING_INTERVALS,
    TIE_FRACTION,
    is_supported,
    is_unanimous,
)
from robot_audition.tracking.consistency.pose.motion_scores import (
    DEGREES_PER_RADIAN,
    DELAYS_S,
    FIRST_DELAY,
    GAINS,
    NO_ROTATION,
    X_AXIS,
    Y_AXIS,
    MotionScores,
)
from robot_audition.tracking.consistency.pose.sign_check import WRONG_WAY_FIX
from robot_audition.tracking.consistency.rig import Rig

WINDOW_LENGTHS = (24, 8)  # in informative intervals
# A walker whom the head follows, and a loudspeaker below two ears, also turn less than the pose.
MIN_LOW_GAIN_EVIDENCE = 36.0
# The tracker learns a gain error of a few percent and a size error of 25%. A bare line also
# underestimates a rotation by the cosine of the elevation, which large lateral angles rule out.
TOLERATED_GAINS, MIN_ELEVATED_GAIN = (0.6, 1.5), 0.45
LARGE_LATERAL_SINE = 0.7
FIXED_SOURCE_RADIUS_RAD = math.radians(7)  # the scatter of a source on the head itself
MIN_SCATTERED_FRACTION = 0.15  # of the evidence, outside that radius


def create_unit_finding(rig: Rig, gain: float) -> Finding:
    if gain > 1:
        cause = "The pose turns 57 times less than the sound: its radians were read as degrees"
        fix = "label the column as radians"
    else:
        cause = "The pose turns 57 times more than the sound: its degrees were read as radians"
        fix = "give radians (rad/s for a gyro), or label the column as degrees"
    changes = {"motion_scale": rig.correction.motion_scale * gain}
    return Finding("motion_unit", cause, fix, changes, is_motion_fault=True)


def is_informative(interval: MotionScores) -> bool:
    """Whether the head turned during sound. The best of many hypotheses has to gain more."""
    scores = interval.scores
    return bool(max(scores.max() / 2, -scores[0, NO_ROTATION]) >= MIN_INTERVAL_EVIDENCE)


def check_motion(
    intervals: Sequence[MotionScores], initial_delay_s: float, rig: Rig
) -> Finding | None:
    """The intervals' delays are relative to `initial_delay_s`. A short window finds a new fault."""
    lengths = dict.fromkeys(min(length, len(intervals)) for length in WINDOW_LENGTHS)
    findings = (_check_window(intervals[-length:], initial_delay_s, rig) for length in lengths)
    return next(filter(None, findings), None)


def _check_window(
    intervals: Sequence[MotionScores], initial_delay_s: float, rig: Rig
) -> Finding | None:
    if len(intervals) < MIN_SUPPORTING_INTERVALS:
        return None
    scores = np.array([interval.scores for interval in intervals])
    totals = scores.sum(axis=0)
    if totals.max() < MIN_EVIDENCE:
        return None
    side, index = _select_hypothesis(totals)
    evidence = scores[:, side, index]
    if not is_supported(evidence):
        return None
    # A pose that is unrelated to the sound loses to every hypothesis with little rotation.
    margin = totals[side, index] - totals[0, NO_ROTATION]
    is_off_axis = index in (X_AXIS, Y_AXIS)
    if margin < MIN_EVIDENCE / 2 or (is_off_axis and margin < totals[0, NO_ROTATION]):
        return _check_unrelated_pose(intervals, rig)
    if is_off_axis:
        axis = "x" if index == X_AXIS else "y"
        signed = f"{axis} or -{axis}" if rig.model.is_collinear else "-" * side + axis
        return Finding(
            "wrong_axis",
            f"The sound follows the rotation about the pose sensor's {axis} axis, "
            "but its z axis was taken as vertical",
            f"name the axis that points up (--up-axis {signed}), or supply gravity or TF",
            is_motion_fault=True,
        )
    if side:
        cause = (
            "Every voice moves the wrong way when the head turns: the channel order is "
            "mirrored (swapped, or the array is upside down), or the gyro or yaw has the "
            "wrong sign"
        )
        return Finding("wrong_way", cause, WRONG_WAY_FIX, is_motion_fault=True)
    if index >= FIRST_DELAY:
        delay_s = initial_delay_s + refine_peak(totals[0, FIRST_DELAY:], index - FIRST_DELAY)
        if abs(delay_s - rig.correction.motion_delay_s) < MIN_DELAY_S:
            return None
        return create_clock_finding(delay_s, rig.correction.motion_drift)
    return _check_gain(float(GAINS[index]), evidence.sum(), intervals, rig)


def _select_hypothesis(totals: np.ndarray) -> tuple[int, int]:
    """Return the sign's row and the index. Periodic motion makes some delays fit as well."""
    undelayed = totals[:, :FIRST_DELAY]
    if undelayed.max() > TIE_FRACTION * totals.max():
        side, index = divmod(int(undelayed.argmax()), FIRST_DELAY)
        return side, index
    side = int(totals[0].max() < TIE_FRACTION * totals.max())
    return side, FIRST_DELAY + select_delay(totals[side, FIRST_DELAY:])


def _check_gain(
    gain: float, evidence: float, intervals: Sequence[MotionScores], rig: Rig
) -> Finding | None:
    if gain in (DEGREES_PER_RADIAN, 1 / DEGREES_PER_RADIAN):
        return create_unit_finding(rig, gain)
    low, high = TOLERATED_GAINS
    if rig.model.is_collinear and rig.microphones.positions_m is not None:
        direction = np.concatenate([interval.direction for interval in intervals])
        if np.quantile(np.abs((direction / rig.model.broadside).imag), 0.85) < LARGE_LATERAL_SINE:
            low = MIN_ELEVATED_GAIN
    if low < gain < high or (gain < 1 and evidence < MIN_LOW_GAIN_EVIDENCE):
        return None
    fix = "check the sensor's unit, range setting and gear ratio"
    if rig.model.is_collinear:
        fix += ", and the size in --mics"
    cause = f"The sound turns about {gain:.2g} times as far as the pose says"
    return Finding("wrong_motion", cause, fix, is_motion_fault=True)


def _check_unrelated_pose(intervals: Sequence[MotionScores], rig: Rig) -> Finding | None:
    """Sources stay put in the head's frame while the pose turns.

    So do a neck's motor and a walker whom the head follows, hence several directions must agree.
    """
    evidence = -np.concatenate([interval.rotation_evidence for interval in intervals])
    direction = np.concatenate([interval.direction for interval in intervals])
    if evidence.sum() < MIN_STRONG_EVIDENCE or not is_unanimous(evidence[np.abs(evidence) > 1]):
        return None
    is_near = np.abs(direction[:, None] - direction) < FIXED_SOURCE_RADIUS_RAD
    scattered = evidence.sum() - (is_near @ evidence).max()
    if scattered < max(MIN_EVIDENCE, MIN_SCATTERED_FRACTION * evidence.sum()):
        return None
    cause = (
        "The sound does not follow the pose: the pose is not that of the microphones, or its "
        f"clock is off by more than {DELAYS_S[-1]:.1f} s"
    )
    if rig.model.is_collinear:
        cause += ", or the microphones are much closer together than --mics says"
    return Finding(
        "wrong_motion",
        cause,
        "give the pose of the part that carries the microphones, on the audio's clock "
        "(--audio-offset-s), or --fixed-head if they do not turn",
        is_motion_fault=True,
    )

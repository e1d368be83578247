"""Score hypotheses about the pose by how well they predict each onset's direction.

A source that stays put moves against the head's rotation. Each onset's direction is predicted from
those just before it, by a mixture with a uniform term for a change of source. A hypothesis is an
axis, a gain and a delay of the pose, and its score is the sum of the log predictive densities.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import boolean, complex128, float32, float64, int64

from robot_audition.kernels import vector_kernel
from robot_audition.tracking.method import FRAME_RATE_HZ, FRAME_S

DEGREES_PER_RADIAN = math.degrees(1)
DELAY_STEP_FRAMES, MAX_DELAY_FRAMES = 4, 240
DELAYS_S = np.arange(-MAX_DELAY_FRAMES, MAX_DELAY_FRAMES + 1, DELAY_STEP_FRAMES) * FRAME_S
OTHER_GAINS = (DEGREES_PER_RADIAN, 1 / DEGREES_PER_RADIAN, 1 / 4, 1 / 3, 1 / 2, 0.7, 1.4, 2, 3, 4)

# Columns of the motion history: cumulative rotation about z, x and y, path length, and the number
# of frames without a usable pose.
YAW_ANGLE, X_ANGLE, Y_ANGLE, PATH_LENGTH, MISSING_COUNT = range(5)

# Hypotheses: the pose as it is; no rotation; the x and y axes; other gains; delays.
AS_GIVEN, NO_ROTATION, X_AXIS, Y_AXIS, FIRST_GAIN = range(5)
FIRST_DELAY = FIRST_GAIN + len(OTHER_GAINS)
AXES = np.array([YAW_ANGLE, YAW_ANGLE, X_ANGLE, Y_ANGLE] + [YAW_ANGLE] * len(OTHER_GAINS))
AXES = np.pad(AXES, (0, len(DELAYS_S)), constant_values=YAW_ANGLE)
GAINS = np.array([1, 0, 1, 1, *OTHER_GAINS] + [1] * len(DELAYS_S), float)

INTERVAL_FRAMES = 400  # evidence is summed over intervals of this length
PREDECESSOR_COUNT = 5
MAX_GAP_FRAMES = 400  # between an onset and its predecessor
SOURCE_CHANGE_PROBABILITY = 0.25  # which includes outliers
DIRECTION_STD_RAD = 0.06
SOURCE_SPEED_RAD_S = 0.05  # of a talker who sways or walks slowly
ROTATION_ERROR = 0.12  # relative: array size, elevation and tilt
SOURCE_RANGE_M = 1.5  # converts the robot's travel into a change of direction


class MotionScores(NamedTuple):
    """The evidence of the onsets of one interval."""

    time_s: float  # since the start of the pass
    # (2, hypotheses): log-likelihood ratios against AS_GIVEN, with the gain as listed and negated.
    # A linear array cannot observe the sign, so its two rows are equal.
    scores: np.ndarray
    direction: np.ndarray  # (onsets,) exp(j azimuth) in the head's frame
    rotation_evidence: np.ndarray  # (onsets,) AS_GIVEN against NO_ROTATION
    sign_evidence: np.ndarray  # (onsets,) AS_GIVEN against its negation
    yaw: np.ndarray  # (onsets,)


def score_motion_hypotheses(
    frame: np.ndarray,
    direction: np.ndarray,
    first_scored: int,
    history: np.ndarray,
    applied_delay_s: float,
    broadside: complex | None,
    first_frame: int,
) -> list[MotionScores]:
    """Score the onsets from index `first_scored` on. `frame` indexes the rows of `history`.

    `first_frame` is the index of its first row within the pass.
    `applied_delay_s` has been removed from the history already, and is part of every DELAYS_S.
    `broadside` is None unless the array is linear.
    """
    shifts = np.zeros(len(GAINS), np.int64)
    shifts[FIRST_DELAY:] = np.rint((DELAYS_S - applied_delay_s) * FRAME_RATE_HZ)
    angles = gather_angles(frame, history, AXES, GAINS, shifts)
    densities = compute_predictive_densities(
        frame,
        direction / (broadside or 1),
        np.cos(angles),
        np.sin(angles),
        history,
        broadside is not None,
    )[first_scored:]
    sign_evidence = np.log(densities[:, 0, AS_GIVEN] / densities[:, 1, AS_GIVEN])
    if broadside is not None:
        densities = densities[:, :1] + densities[:, 1:]
    ratios = np.log(densities / densities[:, :1, :1])
    frame, direction = frame[first_scored:], direction[first_scored:]
    per_onset = direction, -ratios[:, 0, NO_ROTATION], sign_evidence, history[frame, YAW_ANGLE]
    starts = np.flatnonzero(np.diff((frame - frame[0]) // INTERVAL_FRAMES, prepend=-1)).tolist()
    scores = np.broadcast_to(np.add.reduceat(ratios, starts), (len(starts), 2, len(GAINS)))
    return [
        MotionScores(
            (first_frame + (frame[start] + frame[stop - 1]) / 2) * FRAME_S,
            interval_scores,
            *(column[start:stop] for column in per_onset),
        )
        for interval_scores, (start, stop) in zip(
            scores, pairwise([*starts, len(frame)]), strict=True
        )
    ]


@vector_kernel(signature=(int64[::1], float64[:, ::1], int64[::1], float64[::1], int64[::1]))
def gather_angles(
    frame: np.ndarray, history: np.ndarray, axes: np.ndarray, gains: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    """Return each hypothesis's yaw at each onset, from the first row's: (onsets, hypotheses)."""
    angles = np.empty((len(frame), len(gains)), np.float32)
    for onset in range(len(frame)):
        for index in range(len(gains)):
            row = min(max(frame[onset] + shifts[index], 0), len(history) - 1)
            angles[onset, index] = gains[index] * (
                history[row, axes[index]] - history[0, axes[index]]
            )
    return angles


@vector_kernel(
    signature=(
        int64[::1],
        complex128[::1],
        float32[:, ::1],
        float32[:, ::1],
        float64[:, ::1],
        boolean,
    )
)
def compute_predictive_densities(
    frame: np.ndarray,
    direction: np.ndarray,
    cosines: np.ndarray,
    sines: np.ndarray,
    history: np.ndarray,
    is_collinear: bool,
) -> np.ndarray:
    """Return (onsets, 2 signs, hypotheses), relative to a uniform density.

    The error has a Student's t distribution with 3 degrees of freedom. A linear array observes only
    the imaginary part of `direction`.
    """
    onset_count, hypothesis_count = cosines.shape
    densities = np.full((onset_count, 2, hypothesis_count), SOURCE_CHANGE_PROBABILITY, np.float32)
    support = 2.0 if is_collinear else 2 * np.pi
    scale = np.float32((1 - SOURCE_CHANGE_PROBABILITY) * support * 0.3676 / PREDECESSOR_COUNT)
    real_weight, rotation_variance = np.float32(not is_collinear), np.float32(2 * ROTATION_ERROR**2)
    one, three = np.float32(1), np.float32(3)
    for onset in range(onset_count):
        x, y = np.float32(direction[onset].real), np.float32(direction[onset].imag)
        for earlier in range(max(onset - PREDECESSOR_COUNT, 0), onset):
            gap = frame[onset] - frame[earlier]
            now, then = history[frame[onset]], history[frame[earlier]]
            if gap > MAX_GAP_FRAMES or now[MISSING_COUNT] > then[MISSING_COUNT]:
                continue
            drift = SOURCE_SPEED_RAD_S * gap * FRAME_S
            drift += (now[PATH_LENGTH] - then[PATH_LENGTH]) / SOURCE_RANGE_M
            base_variance = np.float32(DIRECTION_STD_RAD**2 + drift**2)
            old_x, old_y = np.float32(direction[earlier].real), np.float32(direction[earlier].imag)
            for side in range(2):
                sign, out = np.float32(1 - 2 * side), densities[onset, side]
                for index in range(hypothesis_count):
                    cosine = cosines[onset, index] * cosines[earlier, index]
                    cosine += sines[onset, index] * sines[earlier, index]
                    sine = sines[onset, index] * cosines[earlier, index]
                    sine = sign * (sine - cosines[onset, index] * sines[earlier, index])
                    error_x = old_x * cosine + old_y * sine - x
                    error_y = old_y * cosine - old_x * sine - y
                    variance = base_variance + rotation_variance * (one - cosine)
                    error = real_weight * error_x * error_x + error_y * error_y
                    tail = one + error / (three * variance)
                    out[index] += scale / (np.sqrt(variance) * tail * tail)
    return densities

"""Estimate the pose's sign, clock offset and gyro bias, with no model of the head or its wiring.

Equal yaws give equal phase differences. A wrong offset or bias pools unequal yaws, which lowers
the coherence. Unlike the consistency check, this works while the channels are still miswired.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from robot_audition.calibration.recording import RECORDING_INSTRUCTIONS, CalibrationRecording
from robot_audition.errors import InputError

YAW_STEP_RAD = math.radians(4)  # between the yaws at which phases are pooled
OFFSETS_S = np.arange(-0.6, 0.601, 0.02)  # a larger one aliases with half a period
DRIFTS_RAD_S = np.radians(np.arange(-4, 4.01, 0.25))  # cheap gyros stay within 3 degrees a second
ROTATION_WINDOW_S = 0.5  # for detecting the first rotation
MIN_ROTATION_RAD = math.radians(8)  # within that window
FIRST_ROTATION_FRACTION = 0.3  # of the fastest rotations; bias and tremor stay under it


class TimeAlignment(NamedTuple):
    sign: int
    offset_s: float
    drift_rad_s: float
    yaw: np.ndarray  # (windows,) corrected for all three
    sharpness: np.ndarray  # at each of OFFSETS_S


def pool_by_yaw(yaw: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Bin real `values` (windows, columns) by yaw. Return the centres, sums and counts."""
    below = np.floor(yaw / YAW_STEP_RAD).astype(int)
    above, rows = (yaw / YAW_STEP_RAD - below).astype(np.float32), below - below.min()
    weights = sparse.csc_matrix(
        (
            np.column_stack([1 - above, above]).ravel(),
            np.column_stack([rows, rows + 1]).ravel(),
            2 * np.arange(len(yaw) + 1),
        )
    )
    centres = (below.min() + np.arange(weights.shape[0])) * YAW_STEP_RAD
    return centres, weights @ values, weights @ np.ones(len(yaw), np.float32)


def find_first_rotation_sign(recording: CalibrationRecording) -> int:
    """Return the sign of the first rotation, as the sensor reports it."""
    rotations = (
        np.interp(recording.pose_time + ROTATION_WINDOW_S, recording.pose_time, recording.yaw)
        - recording.yaw
    )
    fast_rotation = np.quantile(np.abs(rotations), 0.95)
    if fast_rotation < MIN_ROTATION_RAD:
        raise InputError(
            f"The head hardly turns: {RECORDING_INSTRUCTIONS}, a swing every three seconds or so"
        )
    return int(
        np.sign(rotations[np.argmax(np.abs(rotations) > FIRST_ROTATION_FRACTION * fast_rotation)])
    )


def correct_yaw(
    recording: CalibrationRecording, sign: int, offset_s: float, drift: float
) -> np.ndarray:
    time = recording.time - offset_s
    return sign * (np.interp(time, recording.pose_time, recording.yaw) - drift * time)


def estimate_time_alignment(
    recording: CalibrationRecording, phases: np.ndarray, sign: int
) -> TimeAlignment:
    """Search a grid. `phases` is (windows, pairs, bins), and `sign` multiplies the yaw."""
    phases = phases.reshape(len(phases), -1)
    magnitudes = np.abs(phases)

    def compute_sharpness(offset_s: float, drift: float) -> float:
        yaw = correct_yaw(recording, sign, offset_s, drift)
        sums, magnitude_sums = (
            pool_by_yaw(yaw, phases.view(np.float32))[1],
            pool_by_yaw(yaw, magnitudes)[1],
        )
        # The constant discounts a single onset, which is always coherent with itself.
        return float((np.abs(sums.view(np.complex64)) ** 2 / (magnitude_sums + 1)).sum())

    drifts = DRIFTS_RAD_S if recording.drifts else np.zeros(1)
    coarse = [(offset_s, drift) for offset_s in OFFSETS_S[::3] for drift in drifts]
    _, drift = max(coarse, key=lambda candidate: compute_sharpness(*candidate))
    curve = np.array([compute_sharpness(candidate, drift) for candidate in OFFSETS_S])
    if curve.argmax() in (0, len(curve) - 1):
        raise InputError(
            f"No voice moves with the head's turning, within {OFFSETS_S[-1]:.1f} s: "
            f"stamp audio and pose by one clock, and {RECORDING_INSTRUCTIONS}"
        )
    offset_s = float(OFFSETS_S[curve.argmax()])
    return TimeAlignment(
        sign, offset_s, float(drift), correct_yaw(recording, sign, offset_s, drift), curve
    )


def refine_time_alignment(
    recording: CalibrationRecording,
    alignment: TimeAlignment,
    fit: np.ndarray,
    talker_azimuth: float,
) -> TimeAlignment:
    """Refine to a few milliseconds, given the steered response: (windows, azimuths from -pi)."""
    windows, cell_count = np.arange(len(fit)), fit.shape[1]

    def apply_steps(steps: np.ndarray) -> tuple[float, float]:
        offset_s, drift = steps[:2] * (0.02, np.radians(0.1) * recording.drifts)
        return alignment.offset_s + offset_s, alignment.drift_rad_s + drift

    def compute_cost(steps: np.ndarray) -> float:
        yaw = correct_yaw(recording, alignment.sign, *apply_steps(steps))
        yaw += (alignment.yaw - yaw).mean()  # decouples the bias from the talker's azimuth
        cell = ((talker_azimuth + steps[2] * YAW_STEP_RAD - yaw) / (2 * np.pi) + 0.5) * cell_count
        below = np.floor(cell).astype(int)
        low, high = fit[windows, below % cell_count], fit[windows, (below + 1) % cell_count]
        return -float((low + (high - low) * (cell - below)).sum())

    options = {"initial_simplex": np.eye(4, 3), "xatol": 0.005, "fatol": np.inf}
    best = optimize.minimize(compute_cost, np.zeros(3), method="Nelder-Mead", options=options)
    offset_s, drift = apply_steps(best.x)
    yaw = correct_yaw(recording, alignment.sign, offset_s, drift)
    return alignment._replace(offset_s=float(offset_s), drift_rad_s=float(drift), yaw=yaw)

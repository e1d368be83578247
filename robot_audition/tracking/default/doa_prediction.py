"""The measurement model: from a source's position and the head's pose to a DOA vector."""

import numpy as np

from robot_audition.acoustics.array_model import project_direction
from robot_audition.kernels import kernel
from robot_audition.tracking.default.ekf import (
    ANGULAR_VELOCITY,
    AZIMUTH,
    DELAY_BIAS,
    ELEVATION,
    INVERSE_RANGE,
    SHAPE,
    SIZE,
    SWAY,
    YAW_CORRECTION,
)

# A pose. The yaw is the sensed one, in whose axes the position lies. ELAPSED_S counts from the
# EKF's last prediction.
POSE_YAW, POSE_PITCH, POSE_ROLL, POSE_X, POSE_Y, POSE_Z, ELAPSED_S, POSE_LENGTH = range(8)
MIN_INVERSE_RANGE, MAX_INVERSE_RANGE = 0.08, 3.0  # 1/m
SIDE_DISCOUNT = 0.6
RADIUS_DISCOUNT = 0.9  # of its squared difference: reverberation shortens a DOA vector


@kernel
def locate_source(state: np.ndarray, anchor: np.ndarray, pose: np.ndarray) -> tuple[float, ...]:
    """Return the unit vector to a source from the head, in the sensed axes, and its inverse range.

    `state` is a Gaussian's mean, relative to the head position `anchor`.
    """
    azimuth = state[AZIMUTH] + state[SWAY] - state[YAW_CORRECTION]
    azimuth += state[ANGULAR_VELOCITY] * pose[ELAPSED_S]
    inverse_range = min(max(state[INVERSE_RANGE], MIN_INVERSE_RANGE), MAX_INVERSE_RANGE)
    horizontal = np.cos(state[ELEVATION])
    x = horizontal * np.cos(azimuth) + inverse_range * (anchor[0] - pose[POSE_X])
    y = horizontal * np.sin(azimuth) + inverse_range * (anchor[1] - pose[POSE_Y])
    z = np.sin(state[ELEVATION]) + inverse_range * (anchor[2] - pose[POSE_Z])
    scale = 1 / np.sqrt(x * x + y * y + z * z + 1e-12)
    return scale * x, scale * y, scale * z, scale * inverse_range


@kernel
def rotate_into_head(x: float, y: float, z: float, pose: np.ndarray) -> tuple[float, float, float]:
    """Apply the transpose of R = Rz(yaw) Ry(pitch) Rx(roll)."""
    cosine, sine = np.cos(pose[POSE_YAW]), np.sin(pose[POSE_YAW])
    x, y = cosine * x + sine * y, cosine * y - sine * x
    if pose[POSE_PITCH] or pose[POSE_ROLL]:
        cosine, sine = np.cos(pose[POSE_PITCH]), np.sin(pose[POSE_PITCH])
        x, z = cosine * x - sine * z, cosine * z + sine * x
        cosine, sine = np.cos(pose[POSE_ROLL]), np.sin(pose[POSE_ROLL])
        y, z = cosine * y + sine * z, cosine * z - sine * y
    return x, y, z


@kernel
def predict_doa(
    model: np.record, state: np.ndarray, anchor: np.ndarray, pose: np.ndarray, doa: np.ndarray
) -> float:
    """Fill the (3,) DOA vector `doa` of a source, and return its side of the rig's mirror plane.

    The side is the direction's component along the axis whose sign the rig cannot observe.
    """
    x, y, z, _ = locate_source(state, anchor, pose)
    x, y, z = rotate_into_head(x, y, z, pose)
    project_direction(model, x, y, z, doa)
    shape_term = state[SHAPE] * (y - doa[0]) if model.is_head else 0.0
    for axis in range(model.rank):
        doa[axis] *= state[SIZE] + state[DELAY_BIAS]
    doa[0] += shape_term
    if model.rank == 1:
        return model.axes[0, 1] * x - model.axes[0, 0] * y
    return model.axes[2, 0] * x + model.axes[2, 1] * y + model.axes[2, 2] * z


@kernel
def compute_doa_distance(model: np.record, first: np.ndarray, second: np.ndarray) -> float:
    """Return the distance of two DOA vectors, discounting a planar array's unreliable radius."""
    squared = first_squared = second_squared = 0.0
    for axis in range(3):
        squared += (first[axis] - second[axis]) ** 2
        first_squared, second_squared = (
            first_squared + first[axis] ** 2,
            second_squared + second[axis] ** 2,
        )
    if model.is_head:  # a head's delays differ most from the model's at the side
        squared /= 1 + SIDE_DISCOUNT * (first[0] * second[0]) ** 2
    if model.rank > 1:
        squared -= RADIUS_DISCOUNT * (np.sqrt(first_squared) - np.sqrt(second_squared)) ** 2
    return np.sqrt(max(squared, 0.0))

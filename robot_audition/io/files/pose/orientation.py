"""Conversion of a sensor's quaternions or angular rates to the head's yaw, in any mounting."""

import numpy as np

from robot_audition.io.rotations import invert_quaternion, rotate_vector, to_yaw_pitch_roll
from robot_audition.tracking.inputs import Motion

UP_AXES = {
    sign + axis: direction * np.eye(3)[index]
    for sign, direction in (("", 1), ("-", -1))
    for index, axis in enumerate("xyz")
}
GRAVITY_WINDOW_S = 1.0  # averages out the acceleration of a nod
MIN_STEADY_FRACTION = 0.7  # the norm of gravity's mean direction; free acceleration averages to 0
MIN_UPRIGHT_COSINE = 0.3  # a head does not stay tilted by over 72 degrees, but a sensor does


def find_nearest_axis(vector: np.ndarray) -> str:
    return max(UP_AXES, key=lambda name: UP_AXES[name] @ vector)


def convert_quaternions(
    time: np.ndarray, quaternions: np.ndarray, up_axis: str
) -> tuple[Motion, str]:
    """Convert (rows, 4) quaternions (x, y, z, w). Returns the motion and the sensor's up axis.

    With `up_axis` "auto", the room's z axis is up. A sensor that is not upright gives a heading
    without tilt, since nothing says which of its axes points forward.
    """
    rotation = tuple(quaternions.T)
    if up_axis == "auto":
        up = np.mean(rotate_vector(invert_quaternion(rotation), (0.0, 0.0, 1.0)), axis=1)
        is_sideways = up[2] < MIN_UPRIGHT_COSINE and np.linalg.norm(up) > MIN_STEADY_FRACTION
        up_axis = find_nearest_axis(up) if is_sideways else "z"
    if up_axis == "z":
        yaw, pitch, roll = to_yaw_pitch_roll(rotation)
        return Motion("yaw", time, yaw, tilt=np.column_stack([pitch, roll])), up_axis
    sensor_up = UP_AXES[up_axis]
    room_up = UP_AXES[find_nearest_axis(np.mean(rotate_vector(rotation, tuple(sensor_up)), axis=1))]
    forward = np.column_stack(rotate_vector(rotation, tuple(np.roll(sensor_up, 1))))
    room_x = np.roll(room_up, 1)
    heading = np.arctan2(forward @ np.cross(room_up, room_x), forward @ room_x)
    return Motion("heading", time, heading), up_axis


def estimate_up_direction(
    time: np.ndarray, acceleration_time: np.ndarray, acceleration: np.ndarray
) -> np.ndarray | None:
    """Return the (rows, 3) unit vectors that point up at `time`, by an accelerometer's mean.

    Returns None if the (samples, 3) `acceleration` has no gravity in it.
    """
    magnitude = np.linalg.norm(acceleration, axis=1).mean() if len(acceleration) else 0.0
    if not magnitude or np.linalg.norm(acceleration.mean(0)) < MIN_STEADY_FRACTION * magnitude:
        return None
    # Gravity-free acceleration is steady too where only its bias is left.
    if magnitude < 0.5:
        return None
    sums = np.vstack([np.zeros(3), np.cumsum(acceleration, axis=0)])
    last = len(acceleration) - 1
    starts = np.minimum(acceleration_time.searchsorted(time - GRAVITY_WINDOW_S / 2), last)
    ends = np.maximum(acceleration_time.searchsorted(time + GRAVITY_WINDOW_S / 2), starts + 1)
    up = sums[ends] - sums[starts]
    return up / np.maximum(np.linalg.norm(up, axis=1, keepdims=True), 1e-12)


def convert_rates(
    time: np.ndarray, rates: np.ndarray, up: np.ndarray | None, up_axis: str
) -> tuple[Motion, str]:
    """Convert (rows, 3) rates in rad/s, given the up direction `up` if it is known.

    Returns the motion and the sensor's up axis. An `up_axis` other than "auto" overrides `up`.
    """
    if up_axis != "auto":
        return Motion("gyro", time, rates @ UP_AXES[up_axis]), up_axis
    if up is None:
        return Motion("gyro", time, rates[:, 2].copy(), off_axis_rate=rates[:, :2].copy()), "z"
    up_axis, tilt = find_nearest_axis(up.mean(axis=0)), None
    if up_axis == "z":
        x, y, z = up.T
        tilt = np.column_stack([np.arctan2(-x, np.hypot(y, z)), np.arctan2(y, z)])
    return Motion("gyro", time, np.einsum("ij,ij->i", rates, up), tilt=tilt), up_axis

"""Quaternions (x, y, z, w) and rigid transforms. Components may be floats or arrays.

transforms3d has the same functions for one rotation at a time, at ten times the cost; these run
for every pose message and over whole pose tables.
"""

import math
from typing import Any

import numpy as np

from robot_audition.errors import InputError

Quaternion = tuple[Any, Any, Any, Any]
Vector = tuple[Any, Any, Any]
Transform = tuple[Quaternion, Vector]  # a frame's rotation and translation in another frame
IDENTITY: Quaternion = (0.0, 0.0, 0.0, 1.0)
ORIGIN: Vector = (0.0, 0.0, 0.0)
MAX_NORM_ERROR = 0.1  # far more than rounding explains, so the numbers are not a rotation


def parse_quaternion(rotation: Any, source: str) -> Quaternion:
    x, y, z, w = rotation.x, rotation.y, rotation.z, rotation.w
    norm = math.hypot(x, y, z, w)
    if not abs(norm - 1) < MAX_NORM_ERROR:
        raise InputError(f"{source} has a quaternion of length {norm:.3g}: publish a unit one")
    return x / norm, y / norm, z / norm, w / norm


def parse_translation(vector: Any, source: str) -> Vector:
    x, y, z = vector.x, vector.y, vector.z
    if not math.isfinite(x + y + z):
        raise InputError(f"{source} has the position ({x:g}, {y:g}, {z:g}): publish a finite one")
    return x, y, z


def multiply_quaternions(a: Quaternion, b: Quaternion) -> Quaternion:
    ax, ay, az, aw = a
    bx, by, bz, bw = b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def invert_quaternion(q: Quaternion) -> Quaternion:
    return -q[0], -q[1], -q[2], q[3]


def rotate_vector(q: Quaternion, vector: Vector) -> Vector:
    if q is IDENTITY:
        return vector
    (x, y, z, w), (a, b, c) = q, vector
    tx, ty, tz = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
    return a + w * tx + y * tz - z * ty, b + w * ty + z * tx - x * tz, c + w * tz + x * ty - y * tx


def compose_transforms(a: Transform, b: Transform) -> Transform:
    """Return the pose of a frame whose pose is `b` in a frame whose pose is `a`."""
    (x, y, z), (dx, dy, dz) = a[1], rotate_vector(a[0], b[1])
    return multiply_quaternions(a[0], b[0]), (x + dx, y + dy, z + dz)


def invert_transform(transform: Transform) -> Transform:
    rotation = invert_quaternion(transform[0])
    x, y, z = rotate_vector(rotation, transform[1])
    return rotation, (-x, -y, -z)


def interpolate_quaternions(a: Quaternion, b: Quaternion, fraction: float) -> Quaternion:
    """The rotation that is `fraction` of the short way from `a` to `b`."""
    cosine = sum(p * q for p, q in zip(a, b, strict=True))
    angle = math.acos(min(abs(cosine), 1.0))
    if angle < 1e-6:
        return a
    weight_a = math.sin((1 - fraction) * angle) / math.sin(angle)
    weight_b = math.copysign(math.sin(fraction * angle) / math.sin(angle), cosine)
    x, y, z, w = (weight_a * p + weight_b * q for p, q in zip(a, b, strict=True))
    return x, y, z, w


def to_yaw_pitch_roll(q: Quaternion) -> tuple[Any, Any, Any]:
    """The angles of R = Rz(yaw) Ry(pitch) Rx(roll). `q` need not have unit length."""
    x, y, z, w = q
    atan2, hypot = (math.atan2, math.hypot) if isinstance(w, float) else (np.arctan2, np.hypot)
    forward, left = w * w + x * x - y * y - z * z, 2 * (w * z + x * y)
    pitch = atan2(2 * (w * y - z * x), hypot(forward, left))
    return atan2(left, forward), pitch, atan2(2 * (w * x + y * z), w * w - x * x - y * y + z * z)

"""The head's motion from an IMU in any mounting (REP-145)."""

import math
from typing import Any

from robot_audition.errors import InputError
from robot_audition.io.messages.pose.frame_axes import (
    AXES,
    OPTICAL_ROTATION,
    UP,
    UPRIGHT_ROTATIONS,
    find_nearest_axis,
    find_world_rotation,
)
from robot_audition.io.messages.pose.heading_jumps import HeadingJumpFilter
from robot_audition.io.messages.pose.samples import MotionSample, convert_variance_to_std
from robot_audition.io.rotations import (
    IDENTITY,
    Quaternion,
    Vector,
    invert_quaternion,
    multiply_quaternions,
    parse_quaternion,
    rotate_vector,
    to_yaw_pitch_roll,
)

GRAVITY_TIME_CONSTANT_S = 1.0  # longer than a nod's acceleration, too short for gyro bias to matter
MAX_PERIOD_S = 0.5  # after a longer gap the gyro cannot propagate the vertical


def read_vertical(message: Any) -> Vector | None:
    """Return the accelerometer's unit vector, which points up at rest, or None if it is absent."""
    force = message.linear_acceleration
    magnitude = math.hypot(force.x, force.y, force.z)
    if message.linear_acceleration_covariance[0] == -1 or not 0 < magnitude < math.inf:
        return None
    return force.x / magnitude, force.y / magnitude, force.z / magnitude


class ImuDecoder:
    """Decodes one IMU topic. Without a mounting from TF, `up_axis` or else gravity gives it."""

    def __init__(self, use_orientation: bool, up_axis: str) -> None:
        self.jump_filter = HeadingJumpFilter()
        self._use_orientation, self._up_axis = use_orientation, up_axis
        self._inferred_mounting = UPRIGHT_ROTATIONS.get(up_axis)
        self._previous_mounting: Quaternion | None = None  # from TF
        self._world_rotation: Quaternion | None = None
        self._heading_offset = 0.0
        self._has_rotated = False
        self._up: Vector | None = None  # in the sensor's frame
        self._time = -math.inf

    def decode_message(
        self, message: Any, time: float, mounting: Quaternion | None
    ) -> MotionSample:
        """`mounting` is the head's orientation in the sensor's frame, if TF has it."""
        spin = message.angular_velocity
        rate = None if message.angular_velocity_covariance[0] == -1 else (spin.x, spin.y, spin.z)
        if self._use_orientation and self._has_orientation(message, rate is not None):
            sample = self._decode_orientation(message, time, mounting, rate)
        elif rate:
            sample = self._decode_gyro(message, time, mounting, rate)
        else:
            raise InputError(
                "The IMU marks its angular velocity as absent (angular_velocity_covariance[0] is "
                "-1): use another pose_source"
            )
        self._time, self._previous_mounting = time, mounting
        return sample

    def _has_orientation(self, message: Any, has_gyro: bool) -> bool:
        q, covariance = message.orientation, message.orientation_covariance
        if covariance[0] == -1 or not (q.x or q.y or q.z or q.w):
            return False
        # A driver with no orientation should say so in the covariance, but many leave the field at
        # its default, which in ROS 2 is the identity.
        self._has_rotated = self._has_rotated or bool(q.x or q.y or q.z)
        return self._has_rotated or covariance[8] > 0 or not has_gyro

    def _decode_orientation(
        self, message: Any, time: float, mounting: Quaternion | None, rate: Vector | None
    ) -> MotionSample:
        sensor = parse_quaternion(message.orientation, "The IMU")
        if self._world_rotation is None:
            self._world_rotation = self._infer_world_rotation(message, sensor, mounting)
        if self._world_rotation is not IDENTITY:
            sensor = multiply_quaternions(self._world_rotation, sensor)
        used = mounting or self._inferred_mounting
        used = used or self._infer_mounting(rotate_vector(invert_quaternion(sensor), UP))
        yaw, pitch, roll = to_yaw_pitch_roll(multiply_quaternions(sensor, used))
        if (mounting is None) != (self._previous_mounting is None) and self._time > -math.inf:
            # A mounting that arrives late is not a rotation of the head.
            previous = self._previous_mounting or self._inferred_mounting or used
            previous_yaw = to_yaw_pitch_roll(multiply_quaternions(sensor, previous))[0]
            self._heading_offset += previous_yaw - yaw
        if rate:
            self.jump_filter.update_offset(time, sensor, rate)
        heading = yaw + self._heading_offset + self.jump_filter.offset
        std = convert_variance_to_std(message.orientation_covariance[8])
        tilt = (pitch, roll) if mounting or used is IDENTITY else None
        return MotionSample(time, "heading", heading, std, tilt)

    def _infer_world_rotation(
        self, message: Any, sensor: Quaternion, mounting: Quaternion | None
    ) -> Quaternion:
        """Handle an orientation in a y-up or a north-east-down world, instead of east-north-up."""
        up = AXES.get(self._up_axis) or read_vertical(message)
        if up is None or self._up_axis == "z":
            return IDENTITY
        world_up = rotate_vector(sensor, up)
        if self._up_axis == "auto" and find_nearest_axis(world_up) == "-z":
            # Some drivers negate gravity, so that alone does not prove that z is down.
            head_up = rotate_vector(multiply_quaternions(sensor, mounting), UP) if mounting else UP
            if head_up[2] > 0:
                return IDENTITY
        return find_world_rotation(world_up)

    def _decode_gyro(
        self, message: Any, time: float, mounting: Quaternion | None, rate: Vector
    ) -> MotionSample:
        period = time - self._time
        if not math.isfinite(sum(rate)):
            raise InputError(f"The IMU's angular velocity is {rate}, not finite: check its driver")
        up = self._update_vertical(message, rate, period)
        used = mounting or self._inferred_mounting or (self._infer_mounting(up) if up else None)
        if not used and "optical" in message.header.frame_id:
            used = OPTICAL_ROTATION
        off_axis_rate = None if used else rate[:2]  # lets the consistency check test the axis
        used = used or IDENTITY
        to_head = used if used is IDENTITY else invert_quaternion(used)
        _, rate_y, rate_z = rotate_vector(to_head, rate)
        previous = self._previous_mounting
        if mounting and previous and mounting != previous and period > 0:
            # The sensor is below the neck, so the neck's rate is added.
            _, y, z, w = multiply_quaternions(invert_quaternion(previous), mounting)
            scale = math.copysign(2 / period, w)
            rate_y, rate_z = rate_y + scale * y, rate_z + scale * z
        x, y, z = rotate_vector(to_head, up) if up else UP
        if (mounting or self._up_axis != "auto") and z < 0:  # the driver negates gravity
            x, y, z = -x, -y, -z
        # The rate of yaw in R = Rz Ry Rx, bounded for a head that looks straight down.
        yaw_rate = (rate_y * y + rate_z * z) / max(y * y + z * z, 0.01)
        tilt = None
        if up and (mounting or used is IDENTITY):
            tilt = math.atan2(-x, math.hypot(y, z)), math.atan2(y, z)
        axis, covariance = rotate_vector(used, (x, y, z)), message.angular_velocity_covariance
        std = convert_variance_to_std(sum(axis[k] ** 2 * covariance[4 * k] for k in range(3)))
        return MotionSample(time, "gyro", yaw_rate, std, tilt, off_axis_rate)

    def _update_vertical(self, message: Any, rate: Vector, period: float) -> Vector | None:
        """A complementary filter: the gyro propagates the vertical, and gravity corrects it."""
        if not (measured := read_vertical(message)):
            return self._up
        x, y, z = measured
        if self._up and abs(period) < MAX_PERIOD_S:
            (a, b, c), (p, q, r), period = self._up, rate, max(period, 0.0)
            gain = period / GRAVITY_TIME_CONSTANT_S
            x = a + period * (b * r - c * q) + gain * (x - a)
            y = b + period * (c * p - a * r) + gain * (y - b)
            z = c + period * (a * q - b * p) + gain * (z - c)
        norm = math.hypot(x, y, z) or 1.0
        self._up = x / norm, y / norm, z / norm
        return self._up

    def _infer_mounting(self, up: Vector) -> Quaternion:
        """Choose the axis-aligned mounting that has the head nearest to upright now."""
        self._inferred_mounting = UPRIGHT_ROTATIONS[find_nearest_axis(up)]
        return self._inferred_mounting

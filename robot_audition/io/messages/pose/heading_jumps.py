"""Remove the changes of an IMU's heading that its gyro does not show, as near a magnet."""

import math

from robot_audition.io.rotations import (
    Quaternion,
    Vector,
    invert_quaternion,
    multiply_quaternions,
    rotate_vector,
)

WINDOW_S = 1.0  # the time constant of the leaky integrals
MAX_PERIOD_S = 0.25  # over a longer gap the gyro's integral is unreliable
MIN_JUMP_RAD = math.radians(4)  # so a gyro bias of less than 4 deg/s is never a jump
MIN_ERROR_RATIO = 0.15  # of the recent rotation: the lag and scale error of a healthy IMU
ERROR_MARGIN = 4  # times the residual that this IMU usually has
PRIOR_WEIGHT = math.radians(1) ** 2  # rad^2 s, for a ratio of 1 until the gyro has proved itself
MIN_WEIGHT = math.radians(5) ** 2  # rad^2 s; before that, only an abrupt step is a jump
MAX_HEAD_SPEED_RAD_S = math.radians(500)
MAX_WEIGHT = 1000.0  # rad^2 s; older evidence fades


class HeadingJumpFilter:
    """Compares the two rotations about the vertical over the last second.

    The threshold scales with the usual ratio of their difference to the gyro's rotation. So a gyro
    that is unfilled, or has a wrong unit or sign, never overrules the orientation.
    """

    def __init__(self) -> None:
        self.offset = 0.0  # add it to the heading
        self.jump_count = 0
        self._previous: tuple[float, Quaternion, float] | None = None  # time, orientation, rate
        self._residual = self._rotation = 0.0  # leaky integrals, in radians
        self._residual_sum = self._weight_sum = PRIOR_WEIGHT
        self._jump_time = -math.inf

    def update_offset(self, time: float, orientation: Quaternion, rate: Vector) -> None:
        """`orientation` is the sensor's in a z-up world, and `rate` is in the sensor's frame."""
        speed = math.hypot(*rate)
        if not math.isfinite(speed):
            return
        vertical_rate = rotate_vector(orientation, rate)[2]
        previous, self._previous = self._previous, (time, orientation, vertical_rate)
        if not previous or not 0 < (period := time - previous[0]) < MAX_PERIOD_S:
            return
        _, _, z, w = multiply_quaternions(orientation, invert_quaternion(previous[1]))
        heading_step = math.remainder(2 * math.atan2(z, w), math.tau)
        gyro_step = period * (vertical_rate + previous[2]) / 2
        decay = 1 - period / WINDOW_S
        self._residual = decay * self._residual + heading_step - gyro_step
        self._rotation = decay * self._rotation + period * speed
        ratio = max(ERROR_MARGIN * self._residual_sum / self._weight_sum, MIN_ERROR_RATIO)
        is_abrupt = abs(heading_step) > MAX_HEAD_SPEED_RAD_S * period
        is_comparable = self._rotation and (is_abrupt or self._weight_sum > MIN_WEIGHT)
        if is_comparable and abs(self._residual) > MIN_JUMP_RAD + ratio * self._rotation:
            self.offset -= self._residual
            self.jump_count += time - self._jump_time > WINDOW_S  # a slew counts once
            self._residual, self._jump_time = 0.0, time
        elif time - self._jump_time > WINDOW_S:
            self._residual_sum += abs(self._residual) * self._rotation * period
            self._weight_sum += self._rotation**2 * period
            if self._weight_sum > MAX_WEIGHT:
                self._residual_sum, self._weight_sum = self._residual_sum / 2, self._weight_sum / 2

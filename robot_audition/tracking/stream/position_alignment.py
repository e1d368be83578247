"""Express the head's position and its yaw in one frame, when different sensors give them.

`Position.yaw`, the reference, is the head's yaw in the position's own frame.

- With a yaw sensor, that sensor's frame is the room's. Position increments are rotated into it.
- With a gyro or a heading, a complementary filter gives the yaw: the IMU at high frequencies, and
  the reference at low ones. That puts the room's axes on the position's, and bounds the drift.
"""

import math

import numpy as np

from robot_audition.kernels import kernel
from robot_audition.tracking.angles import wrap_scalar_angle
from robot_audition.tracking.method import FRAME_S, POSITION, TURNED, YAW, YAW_STD

CROSSOVER_RAD_S = 0.2  # of the critically damped filter; a bias of 1 deg/s peaks at 1.8 degrees
MAX_ERROR_RAD = math.radians(4)  # disagreement beyond this is wheel slip, or reset odometry
SLIP_RECOVERY_RAD_S = math.radians(0.1)  # slow enough for the speakers' tracks to follow
FUSED_YAW_STD = math.radians(0.5)
ROTATION_WINDOW_FRAMES = 100  # averages the noise and the timing error of the two yaws

# Indexes in the state. The rotation leads from the position's axes to the room's.
FUSED_YAW, REFERENCE_YAW, GYRO_BIAS, SLIP, ROTATION_COUNT, MEAN_COSINE, MEAN_SINE = range(7)
ROTATION, TRANSLATION_X, TRANSLATION_Y, HAS_POSITION = range(7, 11)
ALIGNMENT_STATE_SIZE = HAS_POSITION + 1


@kernel
def fuse_yaw(state: np.ndarray, turned: float, reference_yaw: float) -> float:
    """Advance the complementary filter by one frame, in which the IMU measured `turned`."""
    if math.isnan(state[REFERENCE_YAW]):
        state[FUSED_YAW], state[SLIP] = reference_yaw + state[ROTATION], -state[ROTATION]
    elif math.isnan(turned):
        state[FUSED_YAW] += wrap_scalar_angle(reference_yaw - state[REFERENCE_YAW])
    else:
        state[FUSED_YAW] += turned - state[GYRO_BIAS] * FRAME_S
        max_recovery = SLIP_RECOVERY_RAD_S * FRAME_S
        state[SLIP] -= min(max(state[SLIP], -max_recovery), max_recovery)
        error = wrap_scalar_angle(reference_yaw - state[FUSED_YAW] - state[SLIP])
        if abs(error) > MAX_ERROR_RAD:
            state[SLIP] = wrap_scalar_angle(state[SLIP] + error)
        else:
            state[FUSED_YAW] += 2 * CROSSOVER_RAD_S * FRAME_S * error
            state[GYRO_BIAS] -= CROSSOVER_RAD_S**2 * FRAME_S * error
    state[REFERENCE_YAW] = reference_yaw
    return wrap_scalar_angle(state[FUSED_YAW])


@kernel
def align_position(state: np.ndarray, frame: np.ndarray, reference_yaw: float) -> None:
    """Move the position in `frame`, a row of `Frames.table`, into the room's frame.

    `reference_yaw` is NaN if unknown, and then the last rotation stays.
    """
    if math.isnan(frame[YAW]) and not math.isnan(reference_yaw):
        frame[YAW], frame[YAW_STD] = fuse_yaw(state, frame[TURNED], reference_yaw), FUSED_YAW_STD
    else:
        state[REFERENCE_YAW] = np.nan
    x, y = frame[POSITION], frame[POSITION + 1]
    cosine, sine = math.cos(state[ROTATION]), math.sin(state[ROTATION])
    room_x = cosine * x - sine * y + state[TRANSLATION_X]
    room_y = sine * x + cosine * y + state[TRANSLATION_Y]
    if not math.isnan(reference_yaw):
        state[ROTATION_COUNT] = min(state[ROTATION_COUNT] + 1, ROTATION_WINDOW_FRAMES)
        difference = frame[YAW] - reference_yaw
        state[MEAN_COSINE] += (math.cos(difference) - state[MEAN_COSINE]) / state[ROTATION_COUNT]
        state[MEAN_SINE] += (math.sin(difference) - state[MEAN_SINE]) / state[ROTATION_COUNT]
        state[ROTATION] = math.atan2(state[MEAN_SINE], state[MEAN_COSINE])
        cosine, sine = math.cos(state[ROTATION]), math.sin(state[ROTATION])
        if not state[HAS_POSITION]:
            room_x, room_y = cosine * x - sine * y, sine * x + cosine * y
        # A change of the rotation pivots about the head, so it affects later increments only.
        state[TRANSLATION_X] = room_x - (cosine * x - sine * y)
        state[TRANSLATION_Y] = room_y - (sine * x + cosine * y)
    state[HAS_POSITION] = 1
    frame[POSITION], frame[POSITION + 1] = room_x, room_y

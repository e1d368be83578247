"""The head's pose in each frame, from whichever sensor there is at the time."""

import numpy as np

from robot_audition.kernels import kernel
from robot_audition.tracking.angles import wrap_scalar_angle
from robot_audition.tracking.default.doa_prediction import (
    ELAPSED_S,
    POSE_PITCH,
    POSE_ROLL,
    POSE_X,
    POSE_YAW,
)
from robot_audition.tracking.default.ekf import (
    AZIMUTH,
    GYRO_BIAS,
    GYRO_SCALE,
    MEAN,
    YAW_CORRECTION,
    relax_state,
)
from robot_audition.tracking.default.filter_state import HYPOTHESIS_COUNT
from robot_audition.tracking.default.track_prediction import (
    count_gaussians,
    get_gaussian_track,
    inflate_shared_state,
)
from robot_audition.tracking.default.zero_rate_update import update_zero_rate
from robot_audition.tracking.method import FRAME_S, PITCH, POSITION, ROLL, TURNED, YAW, YAW_STD

EXACT_YAW_STD = np.radians(1.5)  # a yaw measured this well is used as it is
USELESS_YAW_STD = np.radians(12.0)  # and one this noisy says less than the seats do
MAX_YAW_RATE = np.radians(1000.0)  # rad/s: no neck is faster, so the pose jumped
MAX_STEP_M = 0.5  # in one frame: no base is faster, so the position jumped
RELOCALIZED_STD, RELOCALIZATION_FRAMES = np.radians(6.0), 800  # end the search after a gyro's gap
START_FRAMES = 20  # in which a pose may still be starting
WINDOW_OFFSET_S = 0.0045  # from a frame's time to the middle of its block's windows


@kernel
def _get_pending_correction(state: np.record) -> float:
    """The part of the yaw's correction that the EKF's next prediction will add."""
    mean, head = state.shared[MEAN], state.head
    return -mean[GYRO_BIAS] * head.gyro_s - mean[GYRO_SCALE] * head.gyro_rotation


@kernel
def get_room_yaw(state: np.record) -> float:
    return (
        state.head.sensed_yaw + state.shared[MEAN, YAW_CORRECTION] + _get_pending_correction(state)
    )


@kernel
def _adopt_room_frame(state: np.record, yaw: float) -> None:
    """The first yaw in the room replaces all that was assumed about the room's frame."""
    head = state.head
    head.frame_shift = 0.0 if state.seat_count else yaw - get_room_yaw(state)
    relax_state(state.shared, YAW_CORRECTION, 0.0, 0.0, 0.0)
    for index in range(count_gaussians(state)):
        gaussian = get_gaussian_track(state, index).gaussians[index % HYPOTHESIS_COUNT]
        relax_state(gaussian, YAW_CORRECTION, 0.0, 0.0, 0.0)
        gaussian[MEAN, AZIMUTH] += head.frame_shift
    head.sensed_yaw, head.has_room_yaw, head.uses_particle_filter = yaw, True, False
    head.gyro_s = head.gyro_rotation = 0.0


@kernel
def _update_position(state: np.record, frame: np.ndarray) -> None:
    head, squared_step = state.head, 0.0
    for axis in range(3):
        squared_step += (frame[POSITION + axis] - head.pose[POSE_X + axis]) ** 2
    if np.isnan(squared_step):
        return
    is_jump = not head.has_position or squared_step > MAX_STEP_M**2
    head.travel_m += 0.0 if is_jump else np.sqrt(squared_step)
    head.has_position = True
    for axis in range(3):
        for index in range(0, count_gaussians(state) if is_jump else 0, HYPOTHESIS_COUNT):
            get_gaussian_track(state, index).anchor[axis] += (
                frame[POSITION + axis] - head.pose[POSE_X + axis]
            )
        head.pose[POSE_X + axis] = frame[POSITION + axis]


@kernel
def update_pose(state: np.record) -> None:
    head = state.head
    head.pose[POSE_YAW] = head.sensed_yaw + _get_pending_correction(state)
    head.pose[POSE_YAW] += WINDOW_OFFSET_S * head.yaw_rate


@kernel
def estimate_head_pose(state: np.record, frame: np.ndarray) -> None:
    """Advance `state.head` by one row of `Frames.table`.

    Where no sensor pins the yaw down, this only sets `uses_particle_filter`.
    """
    head, yaw, yaw_std, rotation = state.head, frame[YAW], frame[YAW_STD], frame[TURNED]
    has_yaw, has_gyro = not np.isnan(yaw), not np.isnan(rotation)
    if has_yaw and not head.has_room_yaw:
        _adopt_room_frame(state, yaw)
    head.may_rotate |= has_yaw or has_gyro
    is_relocalizing = (
        head.uses_particle_filter
        and state.speaker_count > 0
        and head.unsensed_frame > max(START_FRAMES, state.frame - RELOCALIZATION_FRAMES)
        and head.yaw_variance > RELOCALIZED_STD**2
    )
    head.sensed_speed = rotation / FRAME_S if has_gyro else 0.0
    if has_yaw and yaw_std <= EXACT_YAW_STD:
        step = wrap_scalar_angle(yaw - head.sensed_yaw)
        head.sensed_yaw += step
        is_jump = head.uses_particle_filter or abs(step) > MAX_YAW_RATE * FRAME_S
        head.yaw_rate = head.sensed_speed = 0.0 if is_jump else step / FRAME_S
        head.uses_particle_filter, head.yaw_variance = False, yaw_std**2
    elif has_gyro and is_relocalizing:
        head.sensed_yaw += rotation
    elif has_gyro:
        if head.uses_particle_filter:  # what sound made of the gap may be wrong
            inflate_shared_state(state, YAW_CORRECTION, head.yaw_variance)
        head.sensed_yaw += rotation
        head.yaw_rate, head.uses_particle_filter, head.yaw_variance = rotation / FRAME_S, False, 0.0
        head.gyro_s += FRAME_S
        head.gyro_rotation += rotation
        update_zero_rate(state, rotation)
    elif head.may_rotate:
        if has_yaw or not head.uses_particle_filter:
            head.reference_yaw = get_room_yaw(state)
        head.uses_particle_filter, head.unsensed_frame = True, state.frame
    is_vague = not has_yaw or (state.seat_count > 0 and yaw_std > USELESS_YAW_STD)
    head.yaw_is_unobserved = head.uses_particle_filter and is_vague
    head.pose[POSE_PITCH], head.pose[POSE_ROLL] = frame[PITCH], frame[ROLL]
    head.pose[ELAPSED_S] += FRAME_S
    _update_position(state, frame)
    update_pose(state)

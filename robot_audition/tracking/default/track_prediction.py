"""The time update of the EKF: gyro drift, the head's translation, and people's motion."""

import numpy as np

from robot_audition.kernels import kernel
from robot_audition.tracking.angles import wrap_scalar_angle
from robot_audition.tracking.default.doa_prediction import ELAPSED_S, POSE_X, locate_source
from robot_audition.tracking.default.ekf import (
    ANGULAR_VELOCITY,
    AZIMUTH,
    DELAY_BIAS,
    ELEVATION,
    GYRO_BIAS,
    GYRO_SCALE,
    INVERSE_RANGE,
    MEAN,
    STATE_COUNT,
    SWAY,
    YAW_CORRECTION,
    apply_shared_update,
    combine_states,
    compute_shared_update,
    copy_shared_states,
    relax_state,
)
from robot_audition.tracking.default.filter_state import HYPOTHESIS_COUNT

MAX_AZIMUTH_STD = 0.25  # radians; a silent walker is not extrapolated further


@kernel
def count_gaussians(state: np.record) -> int:
    return HYPOTHESIS_COUNT * (len(state.backups) + state.track_count)


@kernel
def get_gaussian_track(state: np.record, index: int) -> np.record:
    """Return the backup or track of Gaussian `index`, whose hypothesis is the remainder."""
    number = index // HYPOTHESIS_COUNT - len(state.backups)
    return state.backups[number] if number < 0 else state.tracks[number]


@kernel
def _predict_gyro(gaussian: np.ndarray, priors: np.record, head: np.record) -> None:
    combine_states(gaussian, YAW_CORRECTION, 1.0, GYRO_BIAS, -head.gyro_s)
    combine_states(gaussian, YAW_CORRECTION, 1.0, GYRO_SCALE, -head.gyro_rotation)
    gaussian[YAW_CORRECTION, YAW_CORRECTION] += priors.yaw_walk**2 * head.gyro_s
    gaussian[GYRO_BIAS, GYRO_BIAS] += priors.gyro_bias_walk**2 * head.gyro_s


@kernel
def predict_tracks(state: np.record) -> None:
    """Advance every Gaussian to the present."""
    priors, head = state.priors, state.head
    elapsed_s = head.pose[ELAPSED_S]
    sway_decay = np.exp(-elapsed_s / priors.sway_s)
    walking_decay = np.exp(-elapsed_s / priors.walking_s)
    bias_decay = np.exp(-elapsed_s / priors.reverberation_bias_s)
    _predict_gyro(state.shared, priors, head)
    for index in range(count_gaussians(state)):
        track, hypothesis = get_gaussian_track(state, index), index % HYPOTHESIS_COUNT
        if not track.serial or track.log_weights[hypothesis] == -np.inf:
            continue
        gaussian = track.gaussians[hypothesis]
        if head.gyro_s:
            _predict_gyro(gaussian, priors, head)
        relax_state(gaussian, SWAY, sway_decay, 0.0, priors.sway_std)
        relax_state(gaussian, DELAY_BIAS, bias_decay, 0.0, priors.reverberation_bias_std)
        inverse_range = gaussian[MEAN, INVERSE_RANGE]
        variance = priors.position_walk**2 * elapsed_s
        variance += (priors.odometry_walk * inverse_range) ** 2 * head.travel_m
        gaussian[AZIMUTH, AZIMUTH] += variance
        if hypothesis % 2:
            if gaussian[AZIMUTH, AZIMUTH] < MAX_AZIMUTH_STD**2:
                combine_states(gaussian, AZIMUTH, 1.0, ANGULAR_VELOCITY, elapsed_s)
            relax_state(gaussian, ANGULAR_VELOCITY, walking_decay, 0.0, priors.walking_rate_std)
            relax_state(
                gaussian,
                INVERSE_RANGE,
                walking_decay,
                priors.inverse_range,
                priors.inverse_range_std,
            )
            # Walking changes the elevation only through the range.
            variance += (0.3 * gaussian[MEAN, ELEVATION]) ** 2 * elapsed_s
        gaussian[ELEVATION, ELEVATION] += variance
        gaussian[INVERSE_RANGE, INVERSE_RANGE] += variance * inverse_range**2
    head.pose[ELAPSED_S] = head.gyro_s = head.gyro_rotation = head.travel_m = 0.0


@kernel
def set_shared_states(state: np.record, posterior: np.ndarray) -> None:
    """Give every Gaussian the marginal of the shared states that `posterior` has."""
    update = state.scratch.shared_update
    compute_shared_update(state.shared, posterior, update)
    for index in range(count_gaussians(state)):
        track, hypothesis = get_gaussian_track(state, index), index % HYPOTHESIS_COUNT
        if track.serial and track.log_weights[hypothesis] > -np.inf:
            apply_shared_update(track.gaussians[hypothesis], update, posterior)
    copy_shared_states(posterior, state.shared)


@kernel
def inflate_shared_state(state: np.record, index: int, variance: float) -> None:
    state.shared[index, index] += variance
    for number in range(count_gaussians(state)):
        get_gaussian_track(state, number).gaussians[number % HYPOTHESIS_COUNT, index, index] += (
            variance
        )


@kernel
def move_anchor(track: np.record, pose: np.ndarray, scratch: np.record) -> None:
    """Express a track from the head's position in `pose`."""
    distance = 0.0
    for axis in range(3):
        distance += (pose[POSE_X + axis] - track.anchor[axis]) ** 2
    if distance < 1e-8:
        return
    jacobian, point, old = scratch.doas, scratch.vectors[0], scratch.vectors[1]
    indices, step = (AZIMUTH, ELEVATION, INVERSE_RANGE), 1e-4
    for hypothesis in range(HYPOTHESIS_COUNT):
        gaussian, moved = track.gaussians[hypothesis], scratch.jacobian[0]
        for column in range(-1, 3):  # first the new mean, then forward differences
            for index in range(STATE_COUNT):
                point[index] = gaussian[MEAN, index]
            point[SWAY] = point[ANGULAR_VELOCITY] = 0.0
            point[indices[max(column, 0)]] += step * (column >= 0)
            x, y, z, inverse_range = locate_source(point, track.anchor, pose)
            rotation = wrap_scalar_angle(np.arctan2(y, x) + point[YAW_CORRECTION] - point[AZIMUTH])
            values = point[AZIMUTH] + rotation, np.arcsin(z), inverse_range
            for row in range(3):
                if column < 0:
                    moved[row] = values[row]
                else:
                    jacobian[row, column] = (values[row] - moved[row]) / step
        for is_column in range(2):
            for other in range(STATE_COUNT):
                for k in range(3):
                    old[k] = (
                        gaussian[other, indices[k]] if is_column else gaussian[indices[k], other]
                    )
                for k in range(3):
                    value = (
                        jacobian[k, 0] * old[0] + jacobian[k, 1] * old[1] + jacobian[k, 2] * old[2]
                    )
                    if is_column:
                        gaussian[other, indices[k]] = value
                    else:
                        gaussian[indices[k], other] = value
        for k in range(3):
            gaussian[MEAN, indices[k]] = moved[k]
    track.baseline_m += np.sqrt(distance)
    for axis in range(3):
        track.anchor[axis] = pose[POSE_X + axis]

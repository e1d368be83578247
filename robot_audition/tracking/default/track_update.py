"""The measurement update of a track: a Gaussian sum over {side} x {stationary, walking}."""

import numpy as np

from robot_audition.kernels import kernel
from robot_audition.tracking.angles import wrap_scalar_angle
from robot_audition.tracking.default.doa_prediction import (
    ELAPSED_S,
    POSE_LENGTH,
    POSE_X,
    POSE_YAW,
    predict_doa,
)
from robot_audition.tracking.default.ekf import (
    ANGULAR_VELOCITY,
    AZIMUTH,
    DELAY_BIAS,
    ELEVATION,
    INVERSE_RANGE,
    MEAN,
    SHAPE,
    SIZE,
    STATE_COUNT,
    SWAY,
    YAW_CORRECTION,
    apply_shared_update,
    combine_states,
    compute_shared_update,
    copy_gaussian,
    relax_state,
    update_gaussian,
)
from robot_audition.tracking.default.filter_state import HYPOTHESIS_COUNT
from robot_audition.tracking.default.track_prediction import (
    inflate_shared_state,
    move_anchor,
    set_shared_states,
)

# Central differences, wide enough to average over the folds of the measurement model.
DIFFERENCES = ((AZIMUTH, 0.07), (ELEVATION, 0.12), (INVERSE_RANGE, 0.03), (SIZE, 0.1), (SHAPE, 0.1))
# The Jacobian is kept until the view changes by this much. One that followed every sway would make
# size, elevation and azimuth seem separately observable from a single direction.
VIEW_CHANGE = np.radians(5.0)
WALK_DECAY = 0.98  # per measurement, of the angle that marks a walker
MAX_ITERATIONS = 4
MIN_SIDE_LOG_WEIGHT = -9.0  # at which the mirror image is redrawn from the likelier side
MAX_SIDE_STEP = 2.5  # log odds from one measurement, which may be a reflection's
POSE_CHANGE = 0.04  # radians or metres after which the two sides can differ


@kernel
def _linearize(
    state: np.record, model: np.record, track: np.record, point: np.ndarray, hypothesis: int
) -> None:
    """Fill `scratch.jacobian` near `point`."""
    scratch, pose, view = state.scratch, state.measurement.pose, track.views[hypothesis]
    jacobian, shifted = scratch.jacobian, scratch.vectors[1]
    yaw = pose[POSE_YAW] + point[YAW_CORRECTION]
    azimuth = point[AZIMUTH] + point[SWAY] - yaw
    change = abs(wrap_scalar_angle(azimuth - view[0])) + abs(point[ELEVATION] - view[1])
    is_new_view = not (abs(yaw - view[2]) < VIEW_CHANGE and change < 3 * VIEW_CHANGE)
    if is_new_view or hypothesis % 2 or model.rank > 1:
        view[0], view[1], view[2] = azimuth, point[ELEVATION], yaw
    for index in range(STATE_COUNT):
        shifted[index] = point[index]
        jacobian[0, index] = jacobian[1, index] = jacobian[2, index] = 0.0
    shifted[AZIMUTH], shifted[SWAY], shifted[ELEVATION] = view[0] + yaw, 0.0, view[1]
    for index, step in DIFFERENCES:
        center = shifted[index]
        for sign in range(-1, 2, 2):
            shifted[index] = center + sign * step
            predict_doa(model, shifted, track.anchor, pose, scratch.doas[0])
            for axis in range(3):
                jacobian[axis, index] += sign * scratch.doas[0, axis] / (2 * step)
        shifted[index] = center
    for axis in range(3):
        row = jacobian[axis]
        row[SWAY], row[YAW_CORRECTION], row[DELAY_BIAS] = row[AZIMUTH], -row[AZIMUTH], row[SIZE]
        row[ANGULAR_VELOCITY] = row[AZIMUTH] * pose[ELAPSED_S]


@kernel
def update_hypothesis(
    state: np.record, model: np.record, track: np.record, hypothesis: int, start: np.ndarray
) -> float:
    """Iterate the EKF update from the mean `start`, into `scratch.posteriors[hypothesis]`.

    Returns the log likelihood of `state.measurement`.
    """
    scratch, measurement = state.scratch, state.measurement
    posterior, point, predicted = (
        scratch.posteriors[hypothesis],
        scratch.vectors[0],
        scratch.doas[1],
    )
    log_likelihood = 0.0
    for index in range(STATE_COUNT):
        point[index] = start[index]
    for _ in range(MAX_ITERATIONS):
        _linearize(state, model, track, point, hypothesis)
        predict_doa(model, point, track.anchor, measurement.pose, predicted)
        copy_gaussian(track.gaussians[hypothesis], posterior)
        log_likelihood = 0.0
        for axis in range(model.rank):
            innovation, jacobian = measurement.doa[axis] - predicted[axis], scratch.jacobian[axis]
            for index in range(STATE_COUNT):
                innovation -= jacobian[index] * (posterior[MEAN, index] - point[index])
            log_likelihood += update_gaussian(
                posterior, jacobian, innovation, measurement.variance[axis], scratch.vectors[2]
            )
        change = 0.0
        for index in range(STATE_COUNT):
            change += abs(posterior[MEAN, index] - point[index]) * (index != ANGULAR_VELOCITY)
            point[index] = posterior[MEAN, index]
        if change < 2 * VIEW_CHANGE:
            break
    return log_likelihood


@kernel
def adopt_posterior(state: np.record, track: np.record, hypothesis: int) -> None:
    """Store a hypothesis's posterior without letting it change the shared states."""
    gaussian, update = track.gaussians[hypothesis], state.scratch.shared_update
    copy_gaussian(state.scratch.posteriors[hypothesis], gaussian)
    compute_shared_update(gaussian, state.shared, update)
    apply_shared_update(gaussian, update, state.shared)


@kernel
def score_track(state: np.record, model: np.record, track: np.record) -> float:
    """Return the log density of `state.measurement`, and leave the posteriors in `scratch`."""
    total = prior_total = 1e-300
    for hypothesis in range(HYPOTHESIS_COUNT):
        log_weight = track.log_weights[hypothesis]
        if log_weight > -np.inf:
            prior_total += np.exp(log_weight)
            start = track.gaussians[hypothesis, MEAN]
            log_weight += update_hypothesis(state, model, track, hypothesis, start)
            total += np.exp(log_weight)
        state.scratch.log_weights[hypothesis] = log_weight
    return np.log(total / prior_total)


@kernel
def get_side_log_weight(log_weights: np.ndarray, side: int) -> float:
    return max(log_weights[2 * side], log_weights[2 * side + 1])


@kernel
def normalize_hypotheses(track: np.record) -> None:
    track.best = 0
    for hypothesis in range(HYPOTHESIS_COUNT):
        if track.log_weights[hypothesis] > track.log_weights[track.best]:
            track.best = hypothesis
    largest = track.log_weights[track.best]
    for hypothesis in range(HYPOTHESIS_COUNT):
        track.log_weights[hypothesis] -= largest


@kernel
def switch_motion_models(priors: np.record, track: np.record) -> None:
    """Restart a side's stationary or walking hypothesis from the other where that is likelier."""
    start = (
        priors.resume_walking_probability if track.has_walked else priors.start_walking_probability
    )
    for side in range(0 if track.is_seat else 2):
        source = 2 * side + (track.log_weights[2 * side + 1] > track.log_weights[2 * side])
        target, is_stopping = source ^ 1, source % 2 == 1
        log_weight = track.log_weights[source]
        log_weight += np.log(priors.stop_walking_probability if is_stopping else start)
        if log_weight > track.log_weights[target]:
            track.log_weights[target] = log_weight
            copy_gaussian(track.gaussians[source], track.gaussians[target])
            rate_std = 0.0 if is_stopping else priors.walking_rate_std
            relax_state(track.gaussians[target], ANGULAR_VELOCITY, 0.0, 0.0, rate_std)


@kernel
def suspend_track(priors: np.record, track: np.record) -> None:
    """Take a silent walker to have stopped. The association finds one who went on."""
    for side in range(0 if track.is_seat else 2):
        if track.log_weights[2 * side + 1] > track.log_weights[2 * side]:
            copy_gaussian(track.gaussians[2 * side + 1], track.gaussians[2 * side])
            relax_state(track.gaussians[2 * side], ANGULAR_VELOCITY, 0.0, 0.0, 0.0)
            track.log_weights[2 * side] = track.log_weights[2 * side + 1]
            track.log_weights[2 * side + 1] += np.log(priors.resume_walking_probability)
    normalize_hypotheses(track)


@kernel
def _redraw_mirror_image(state: np.record, model: np.record, track: np.record) -> None:
    """Keep the unlikelier side of a line or a head on the cone of confusion of the likelier."""
    pose, doa, side = state.measurement.pose, state.scratch.doas[0], track.best // 2
    mirror = 2 * (1 - side) + track.best % 2
    best_mean, mirror_mean = track.gaussians[track.best, MEAN], track.gaussians[mirror, MEAN]
    log_weight = get_side_log_weight(track.log_weights, 1 - side)
    # The side of a stationary source that has been heard for long is not reopened by a few
    # measurements, which are more likely from someone at its mirror image.
    floor = MIN_SIDE_LOG_WEIGHT * (
        1 if track.best % 2 else 1 + min(track.active_s / state.priors.trust_s, 3)
    )
    best_side = predict_doa(model, best_mean, track.anchor, pose, doa)
    if track.best % 2 and abs(best_side) < 0.2:  # a walker on the axis may go on or turn back
        log_weight = max(log_weight, -1.5)
    elif log_weight > floor and (
        best_side * predict_doa(model, mirror_mean, track.anchor, pose, doa) < 0
        or abs(wrap_scalar_angle(best_mean[AZIMUTH] - mirror_mean[AZIMUTH])) > VIEW_CHANGE
    ):
        return
    else:
        log_weight = floor if abs(best_side) > 0.2 else max(log_weight, -3.0)
    axis = pose[POSE_YAW] + np.arctan2(model.axes[0, 1], model.axes[0, 0])
    for is_walking in range(2):
        source, target = 2 * side + is_walking, 2 * (1 - side) + is_walking
        gaussian = track.gaussians[target]
        copy_gaussian(track.gaussians[source], gaussian)
        combine_states(gaussian, AZIMUTH, -1.0, YAW_CORRECTION, 2.0)
        combine_states(gaussian, SWAY, -1.0, SWAY, 0.0)
        combine_states(gaussian, ANGULAR_VELOCITY, -1.0, SWAY, 0.0)
        gaussian[MEAN, AZIMUTH] += 2 * axis
        track.log_weights[target] = track.log_weights[source] + log_weight


@kernel
def update_track(state: np.record, model: np.record, track: np.record) -> None:
    """Apply `state.measurement` to a track, and by its best hypothesis to the shared states."""
    scratch, measurement, log_weights = state.scratch, state.measurement, state.scratch.log_weights
    size, radius = state.shared[MEAN, SIZE], 0.0
    for axis in range(model.rank):
        radius += measurement.doa[axis] ** 2
    excess = np.sqrt(radius) / size - 1 if model.rank == 3 else max(np.sqrt(radius) / size - 1, 0)
    if not model.is_head and excess**2 > 4 * measurement.variance[model.rank - 1]:
        inflate_shared_state(state, SIZE, min(0.01 * excess**2, 4e-4))  # the stated size is wrong

    score_track(state, model, track)
    pose_change = 0.0
    for index in range(POSE_X + 3):
        pose_change += abs(measurement.pose[index] - track.side_pose[index])
    if track.log_weights[2] > -np.inf or track.log_weights[3] > -np.inf:
        step = get_side_log_weight(log_weights, 1) - get_side_log_weight(log_weights, 0)
        step -= get_side_log_weight(track.log_weights, 1) - get_side_log_weight(
            track.log_weights, 0
        )
        limit = MAX_SIDE_STEP if pose_change > POSE_CHANGE else 0.0
        for hypothesis in range(2, 4):
            log_weights[hypothesis] += min(max(step, -limit), limit) - step
    for index in range(POSE_LENGTH if pose_change > POSE_CHANGE else 0):
        track.side_pose[index] = measurement.pose[index]
    for hypothesis in range(HYPOTHESIS_COUNT):
        track.log_weights[hypothesis] = log_weights[hypothesis]
    normalize_hypotheses(track)

    # A walker's own motion would pass for gyro drift or a wrong size.
    is_stationary = track.log_weights[track.best | 1] < -2.0 and not track.has_walked
    if is_stationary:
        set_shared_states(state, scratch.posteriors[track.best])
    step = 0.1 * track.gaussians[track.best, MEAN, ANGULAR_VELOCITY]
    track.walked_angle = WALK_DECAY * track.walked_angle + step
    track.has_walked |= abs(track.walked_angle) > state.priors.min_walked_angle
    for hypothesis in range(HYPOTHESIS_COUNT):
        if track.log_weights[hypothesis] > -np.inf:
            adopt_posterior(state, track, hypothesis)
    move_anchor(track, measurement.pose, scratch)
    if model.rank == 1 and not track.is_seat:
        _redraw_mirror_image(state, model, track)
    switch_motion_models(state.priors, track)

"""Assignment of a confirmed candidate to a known track, or to a new one."""

import numpy as np
from numba import float64, from_dtype, int64

from robot_audition.acoustics.source_features import MAX_SOURCES
from robot_audition.kernels import kernel
from robot_audition.tracking.angles import wrap_scalar_angle
from robot_audition.tracking.default.doa_prediction import (
    POSE_LENGTH,
    POSE_X,
    POSE_YAW,
    POSE_Z,
    predict_doa,
)
from robot_audition.tracking.default.ekf import (
    AZIMUTH,
    DELAY_BIAS,
    ELEVATION,
    INVERSE_RANGE,
    MEAN,
    STATE_COUNT,
    SWAY,
    YAW_CORRECTION,
    combine_states,
    copy_gaussian,
    copy_shared_states,
    relax_state,
)
from robot_audition.tracking.default.filter_state import (
    FILTER_STATE,
    HYPOTHESIS_COUNT,
    MAX_TRACKS,
    NO_INDEX,
)
from robot_audition.tracking.default.track_update import (
    adopt_posterior,
    normalize_hypotheses,
    score_track,
    switch_motion_models,
    update_hypothesis,
)

UNINFORMATIVE_STD = 0.35  # radians round the grid search's azimuth
SEARCH_DOA_STD = 0.08
PERSONAL_SPACE = np.radians(8.0)
MIN_HEAD_HEIGHT_M, MAX_HEAD_HEIGHT_M = 0.1, 2.2  # outside these, z is not measured from the floor


@kernel
def allocate_track(state: np.record) -> int:
    """Return a reset track: a free one, or else the longest silent that no speaker is listed at."""
    index, oldest_time = NO_INDEX, np.inf
    for candidate in range(MAX_TRACKS - 1, state.seat_count - 1, -1):
        track = state.tracks[candidate]
        time = track.last_time if track.serial else -np.inf
        is_listed = track.speaker != NO_INDEX and state.speaker_tracks[track.speaker] == candidate
        for tracklet in range(MAX_SOURCES):
            is_listed |= state.tracklets[tracklet].track == candidate
        if time <= oldest_time and not is_listed:
            index, oldest_time = candidate, time
    track = state.tracks[index]
    state.serial += 1
    state.track_count = max(state.track_count, index + 1)
    track.serial, track.speaker, track.last_time = state.serial, NO_INDEX, state.time
    track.has_walked, track.baseline_m, track.facing_logit = False, 0.0, 0.0
    track.class_s[0] = track.class_s[1] = track.walked_angle = 0.0
    track.level_view, track.has_sounded, track.active_s = np.nan, False, 0.0
    return index


@kernel
def initialize_track(state: np.record, track: np.record, pose: np.ndarray) -> None:
    """Give hypothesis 0 the prior of every state but the azimuth, and disable the others."""
    priors, gaussian = state.priors, track.gaussians[0]
    for index in range(STATE_COUNT):
        relax_state(gaussian, index, 0.0, 0.0, 0.0)
    copy_shared_states(state.shared, gaussian)
    relax_state(gaussian, SWAY, 0.0, 0.0, priors.sway_std)
    relax_state(gaussian, DELAY_BIAS, 0.0, 0.0, priors.reverberation_bias_std)
    relax_state(gaussian, INVERSE_RANGE, 0.0, priors.inverse_range, priors.inverse_range_std)
    if MIN_HEAD_HEIGHT_M < pose[POSE_Z] < MAX_HEAD_HEIGHT_M:
        std = priors.mouth_height_std_m * priors.inverse_range
        relax_state(gaussian, ELEVATION, 0.0, 0.0, std)
        combine_states(
            gaussian, ELEVATION, 1.0, INVERSE_RANGE, priors.mouth_height_m - pose[POSE_Z]
        )
    else:
        relax_state(gaussian, ELEVATION, 0.0, priors.elevation, priors.elevation_std)
    for hypothesis in range(HYPOTHESIS_COUNT):
        track.log_weights[hypothesis] = -np.inf if hypothesis else 0.0
        track.views[hypothesis, 0] = np.nan
    for index in range(POSE_LENGTH):
        track.side_pose[index] = pose[index]
    for axis in range(3):
        track.anchor[axis] = pose[POSE_X + axis]
    track.best = 0


@kernel
def _search_direction(
    state: np.record, model: np.record, track: np.record, side: int, point: np.ndarray
) -> float:
    """Set `point` to the likeliest direction on one side of the mirror plane. Returns its cost."""
    measurement, prior, doa = state.measurement, track.gaussians[2 * side], state.scratch.doas[0]
    yaw = measurement.pose[POSE_YAW] + prior[MEAN, YAW_CORRECTION]
    best_cost, best_azimuth, best_elevation = np.inf, 0.0, 0.0
    for index in range(STATE_COUNT):
        point[index] = prior[MEAN, index]
    for step in range(48 * 15):
        point[AZIMUTH] = yaw + (step % 48 + 0.5) * (2 * np.pi / 48)
        point[ELEVATION] = (step // 48 - 7) * np.radians(11.0)
        cost = (point[ELEVATION] - prior[MEAN, ELEVATION]) ** 2 / (2 * prior[ELEVATION, ELEVATION])
        if cost < best_cost:
            is_positive = predict_doa(model, point, track.anchor, measurement.pose, doa) >= 0
            for axis in range(3):
                cost += ((doa[axis] - measurement.doa[axis]) / SEARCH_DOA_STD) ** 2 / 2
            if cost < best_cost and (is_positive != side or model.rank == 3):
                best_cost, best_azimuth, best_elevation = cost, point[AZIMUTH], point[ELEVATION]
    point[AZIMUTH], point[ELEVATION] = best_azimuth, best_elevation
    return best_cost


@kernel
def _create_track(state: np.record, model: np.record) -> int:
    index, priors, pose = allocate_track(state), state.priors, state.measurement.pose
    track, point = state.tracks[index], state.scratch.vectors[0]
    initialize_track(state, track, pose)
    copy_gaussian(track.gaussians[0], track.gaussians[2])
    for side in range(1 if model.rank == 3 else 2):
        gaussian = track.gaussians[2 * side]
        cost = _search_direction(state, model, track, side, point)
        relax_state(
            gaussian, AZIMUTH, 0.0, point[AZIMUTH] - point[YAW_CORRECTION], UNINFORMATIVE_STD
        )
        combine_states(gaussian, AZIMUTH, 1.0, YAW_CORRECTION, 1.0)
        update_hypothesis(state, model, track, 2 * side, point)
        adopt_posterior(state, track, 2 * side)
        is_front = (
            np.cos(gaussian[MEAN, AZIMUTH] - gaussian[MEAN, YAW_CORRECTION] - pose[POSE_YAW]) > 0
        )
        track.log_weights[2 * side] = priors.front_log_odds * is_front - cost * (model.rank == 2)
        for speaker in range(state.speaker_count):
            other = state.tracks[state.speaker_tracks[speaker]]
            distance = wrap_scalar_angle(
                other.gaussians[other.best, MEAN, AZIMUTH] - gaussian[MEAN, AZIMUTH]
            )
            crowding = np.exp(-0.5 * (distance / PERSONAL_SPACE) ** 2) * (not other.has_walked)
            track.log_weights[2 * side] -= priors.crowding_log_odds * crowding
    normalize_hypotheses(track)
    track.has_walked = True  # a newcomer may well be walking
    switch_motion_models(priors, track)
    track.has_walked = False
    return index


@kernel
def score_new_source(state: np.record) -> float:
    """Return the log density of a measurement from a new source, on the scale of `score_track`."""
    # DOA vectors spread over about pi on a line, 2 pi x 0.4 on a disc, and 4 pi x 0.25 on a shell.
    return np.log(
        (state.priors.unseated_source_odds if state.seat_count else state.priors.new_source_odds)
        / 3
    )


@kernel
def assign_track(state: np.record, model: np.record) -> tuple[int, bool]:
    """Return the track that explains `state.measurement`, or NO_INDEX, and whether it is new."""
    priors, index = state.priors, NO_INDEX
    best_score = score_new_source(state)
    for candidate in range(state.track_count):
        track, is_sounding = state.tracks[candidate], False
        for tracklet in range(MAX_SOURCES):
            other = state.tracklets[tracklet]
            is_sounding |= other.track == candidate and other.idle_s == 0 and other.activity > 0.95
        if track.serial and not is_sounding:
            score = score_track(state, model, track)
            score += priors.continuity_score * (state.time - track.last_time < priors.pause_s)
            if score > best_score:
                index, best_score = candidate, score
    if index != NO_INDEX or state.head.yaw_is_unobserved:
        return index, False
    return _create_track(state, model), True


@kernel(signature=(from_dtype(FILTER_STATE)[::1], int64, float64))
def initialize_seat(states: np.ndarray, index: int, azimuth: float) -> None:
    state, track = states[0], states[0].tracks[index]
    initialize_track(state, track, state.head.pose)
    relax_state(track.gaussians[0], AZIMUTH, 0.0, azimuth, state.priors.seat_std)

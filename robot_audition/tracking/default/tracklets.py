"""Tracklets of the sources that sound now: births from SRP-PHAT, masks and DOA measurements."""

import numpy as np

from robot_audition.acoustics.polyphase import copy_vector
from robot_audition.acoustics.source_features import (
    INITIAL_PRIOR,
    MAX_SOURCES,
    compute_source_features,
)
from robot_audition.acoustics.srp_phat import compute_srp, find_srp_peak
from robot_audition.acoustics.stft import BIN_COUNT
from robot_audition.kernels import kernel, vector_kernel
from robot_audition.tracking.default.doa_prediction import (
    ELAPSED_S,
    POSE_LENGTH,
    POSE_YAW,
    compute_doa_distance,
    predict_doa,
)
from robot_audition.tracking.default.ekf import MEAN
from robot_audition.tracking.default.filter_state import NO_INDEX
from robot_audition.tracking.default.front_back_classifier import (
    accumulate_level_balance,
    classify_front_back,
)
from robot_audition.tracking.default.segments import close_segments
from robot_audition.tracking.default.track_birth import assign_track, score_new_source
from robot_audition.tracking.default.track_switching import (
    attach_track,
    fork_walker,
    is_dormant,
    switch_track,
)
from robot_audition.tracking.default.track_update import score_track, suspend_track, update_track

MEASUREMENT_BLOCKS = 5  # a DOA measurement every 100 ms,
MAX_MEASUREMENT_ROTATION = np.radians(2.0)  # or sooner while the head rotates
MAX_DOA_STD = 0.15  # a vaguer measurement is dropped
MAX_OFFSET = 0.12
OFFSET_GAIN = 0.4  # per measurement, with which steering follows what the EKF does not explain
RESIDUAL_DECAY = np.float32(0.7)  # per block
CONFIRMATION_S = 0.03  # of activity, after which a candidate gets a track
IMPULSE_PROBABILITY = 0.85
CANDIDATE_TIMEOUT_S, TRACKLET_TIMEOUT_S = 0.16, 1.0  # of inactivity


@vector_kernel
def _accumulate_cross_spectra(
    total: np.ndarray, decay: float, cross_spectra: np.ndarray, mask: np.ndarray, gain: float
) -> None:
    for row in range(2 * len(total)):
        target = total[row >> 1, (row & 1) * BIN_COUNT :]
        source = cross_spectra[row >> 1, (row & 1) * BIN_COUNT :]
        for k in range(BIN_COUNT):
            target[k] = np.float32(decay) * target[k] + np.float32(gain) * mask[k] * source[k]


@kernel
def stop_tracklet(state: np.record, index: int) -> None:
    close_segments(state, index, np.inf)
    tracklet = state.tracklets[index]
    if tracklet.track != NO_INDEX and not state.tracks[tracklet.track].has_sounded:
        state.tracks[tracklet.track].serial = 0
    tracklet.is_running, tracklet.track, state.backups[index].serial = False, NO_INDEX, 0


@kernel
def _start_tracklet(state: np.record, doa: np.ndarray, track: int, activity: float) -> None:
    """Use a free slot, or else that of the longest idle tracklet."""
    index, longest_s = NO_INDEX, 0.05
    for candidate in range(MAX_SOURCES):
        tracklet = state.tracklets[candidate]
        idle_s = (
            tracklet.idle_s * (1 if tracklet.active_s else 3) if tracklet.is_running else np.inf
        )
        if idle_s > longest_s:
            index, longest_s = candidate, idle_s
    if index == NO_INDEX:
        return
    stop_tracklet(state, index)
    tracklet = state.tracklets[index]
    tracklet.detector_state[:] = 0
    tracklet.embedding_state[:] = 0
    for axis in range(3):
        tracklet.doa[axis] = doa[axis]
    attach_track(state, index, track)
    tracklet.is_running, tracklet.prior, tracklet.is_provisional = (
        True,
        INITIAL_PRIOR,
        track != NO_INDEX,
    )
    tracklet.active_s = tracklet.idle_s = tracklet.turn_probability = tracklet.salience = 0.0
    tracklet.speech_probability = tracklet.sound_probability = 0.0
    tracklet.accumulated_blocks = 0
    tracklet.activity, tracklet.detected_s = (activity, 0.0)


@kernel
def _propose_birth(
    state: np.record, model: np.record, srp: np.record, resume_score: float, birth_score: float
) -> None:
    """Resume the known track at an SRP peak, or start a candidate there."""
    priors, score = state.priors, (srp.peak - srp.grid_mean) / (model.microphone_count - 1)
    if score < resume_score:
        return
    nearest, is_shadowed = np.inf, False  # by the running tracklets, and by an active one
    for index in range(MAX_SOURCES):
        if state.tracklets[index].is_running:
            distance = compute_doa_distance(model, state.tracklets[index].doa, srp.doa)
            nearest = min(nearest, distance)
            tracklet = state.tracklets[index]
            if distance < priors.shadow_distance and tracklet.idle_s < 0.2:
                is_shadowed = True
                if tracklet.track != NO_INDEX and state.tracks[tracklet.track].best % 2:
                    return  # a walker who passes another track
    if nearest < priors.min_separation / 2:
        return
    track_index, doa, best_doa = NO_INDEX, state.scratch.doas[0], state.scratch.doas[2]
    best_distance, is_mirror = min(priors.resume_distance, nearest), False
    for candidate in range(state.track_count):
        track = state.tracks[candidate]
        if is_dormant(state, candidate):
            predict_doa(
                model, track.gaussians[track.best, MEAN], track.anchor, state.head.pose, doa
            )
            # Speakers win over sounds at the same DOA, so that they are named at once.
            distance = compute_doa_distance(model, doa, srp.doa) + 0.03 * (
                track.speaker == NO_INDEX
            )
            if distance < best_distance:
                track_index, best_distance = candidate, distance
                copy_vector(doa, best_doa)
        if track.serial and track.log_weights[track.best ^ 2] > -priors.open_side_log_odds:
            predict_doa(
                model, track.gaussians[track.best ^ 2, MEAN], track.anchor, state.head.pose, doa
            )
            is_mirror |= compute_doa_distance(model, doa, srp.doa) < priors.resume_distance
    if track_index != NO_INDEX:
        _start_tracklet(state, best_doa, track_index, priors.initial_activity)
    elif (
        (is_mirror or score > birth_score)
        and nearest > 1.3 * priors.min_separation
        and not is_shadowed
    ):
        _start_tracklet(state, srp.doa, NO_INDEX, priors.initial_activity * is_mirror)


@kernel
def _steer_tracklets(state: np.record, model: np.record) -> None:
    """Predict each tracklet's DOA, and stop those that timed out or that duplicate another."""
    for index in range(MAX_SOURCES):
        tracklet = state.tracklets[index]
        is_confirmed = tracklet.active_s > 2 * CONFIRMATION_S and tracklet.track != NO_INDEX
        timeout_s = TRACKLET_TIMEOUT_S if is_confirmed else CANDIDATE_TIMEOUT_S
        if tracklet.is_running and tracklet.idle_s > timeout_s:
            if is_confirmed:
                suspend_track(state.priors, state.tracks[tracklet.track])
            stop_tracklet(state, index)
        if tracklet.track != NO_INDEX:
            track = state.tracks[tracklet.track]
            mean = track.gaussians[track.best, MEAN]
            predict_doa(model, mean, track.anchor, state.head.pose, tracklet.doa)
            for axis in range(3):
                tracklet.doa[axis] += tracklet.doa_offset[axis]
    for index in range(MAX_SOURCES):
        for other in range(index):
            first, second = state.tracklets[index], state.tracklets[other]
            distance = compute_doa_distance(model, first.doa, second.doa)
            if first.is_running and second.is_running and distance < state.priors.min_separation:
                first_rank = first.prior * (first.track != NO_INDEX) - first.idle_s
                second_rank = second.prior * (second.track != NO_INDEX) - second.idle_s
                stop_tracklet(state, index if first_rank < second_rank else other)


@kernel
def _measure_doa(state: np.record, model: np.record, tracklet: np.record) -> bool:
    """Fill `state.measurement` from a tracklet's cross spectra. Returns whether it is usable."""
    srp, measurement, priors, head = state.scratch.srp, state.measurement, state.priors, state.head
    tracklet.accumulated_blocks = 0
    compute_srp(srp, model, tracklet.cross_spectra)
    find_srp_peak(srp, model, tracklet.doa, 1 / priors.search_std**2)
    shared_variance = priors.doa_noise_std**2 + (priors.timing_std_s * head.yaw_rate) ** 2
    shared_variance += head.yaw_variance
    is_usable = compute_doa_distance(model, srp.doa, tracklet.doa) < priors.max_innovation
    # The bins' scatter about the peak scales the variance that its curvature gives.
    misfit = min(
        max(3 * (1 - srp.peak / (model.microphone_count - 1) / tracklet.evidence), 0.1), 1.0
    )
    for axis in range(model.rank):
        variance = priors.doa_noise_gain * misfit / (srp.precision[axis] + 1e-9)
        measurement.doa[axis], measurement.variance[axis] = (
            srp.doa[axis],
            variance + shared_variance,
        )
        is_usable &= variance < MAX_DOA_STD**2 or (axis > 0 and srp.precision[axis] > 0)
    for index in range(POSE_LENGTH):
        measurement.pose[index] = tracklet.pose_sum[index] / tracklet.evidence
    measurement.pose[ELAPSED_S] += head.pose[ELAPSED_S] - state.time
    return is_usable


@kernel
def _apply_measurement(state: np.record, model: np.record, index: int) -> None:
    tracklet, measurement, is_new = state.tracklets[index], state.measurement, False
    if tracklet.is_provisional and not state.head.uses_particle_filter:
        score = score_track(state, model, state.tracks[tracklet.track])
        if score + state.priors.resume_score_margin < score_new_source(state):
            attach_track(state, index, NO_INDEX)
            tracklet.speech.next_checkpoint_s = 0.0
    tracklet.is_provisional = False
    if tracklet.track == NO_INDEX:
        copy_vector(measurement.doa, tracklet.doa)
        # An impulse is too short for the activity HMM, so the detector alone confirms it.
        is_impulse = (
            tracklet.sound_probability > IMPULSE_PROBABILITY and not tracklet.speech.duration_s
        )
        if tracklet.active_s < CONFIRMATION_S or not (
            is_impulse or tracklet.activity > state.priors.birth_activity
        ):
            return
        track_index, is_new = assign_track(state, model)
        if track_index == NO_INDEX:
            return
        for other in range(MAX_SOURCES):
            if state.tracklets[other].track == track_index:
                state.tracklets[other].track = NO_INDEX
                stop_tracklet(state, other)
        attach_track(state, index, track_index)
    elif not state.head.yaw_is_unobserved:
        switch_track(state, model, index)
    track, predicted = state.tracks[tracklet.track], state.scratch.doas[2]
    if not is_new and not state.head.yaw_is_unobserved:
        update_track(state, model, track)
        if model.is_head and not track.is_seat:
            classify_front_back(track, measurement.pose)
        fork_walker(state, index)
        track = state.tracks[tracklet.track]
    predict_doa(model, track.gaussians[track.best, MEAN], track.anchor, measurement.pose, predicted)
    for axis in range(model.rank):
        gain = OFFSET_GAIN * state.priors.doa_noise_std**2 / measurement.variance[axis]
        error = measurement.doa[axis] - predicted[axis] - tracklet.doa_offset[axis]
        offset = tracklet.doa_offset[axis] + gain * error
        tracklet.doa_offset[axis] = min(max(offset, -MAX_OFFSET), MAX_OFFSET)


@kernel
def update_source_tracks(state: np.record, model: np.record, has_audio: bool) -> None:
    """Start and stop tracklets, and compute the masks and features of the newest block."""
    front_end, sources, priors = state.front_end, state.sources, state.priors
    _steer_tracklets(state, model)
    sources.count = 0
    if not has_audio:
        for index in range(MAX_SOURCES):
            state.tracklets[index].speech_probability = state.tracklets[index].sound_probability = (
                0.0
            )
        return
    _propose_birth(state, model, front_end.srp, priors.resume_score, priors.birth_score)
    for index in range(MAX_SOURCES):
        if state.tracklets[index].is_running:
            copy_vector(state.tracklets[index].doa, sources.doa[sources.count])
            sources.priors[sources.count] = state.tracklets[index].prior
            state.source_tracklets[sources.count] = index
            sources.count += 1
    compute_source_features(sources, front_end, model)


@vector_kernel
def _compute_measurement_mask(state: np.record, source: int, mask: np.ndarray) -> None:
    """A source's mask against active rivals only. The others' masks would repel its DOA."""
    sources = state.sources
    own = sources.masks[source]
    for k in range(BIN_COUNT):
        mask[k] = (
            own[k] + np.float32(state.priors.noise_mask_weight) * sources.masks[sources.count, k]
        )
    for other in range(sources.count):
        rival = state.tracklets[state.source_tracklets[other]]
        activity = max(rival.speech_probability, rival.sound_probability)
        for k in range(BIN_COUNT if other != source and rival.track != NO_INDEX else 0):
            mask[k] += np.float32(activity) * sources.masks[other, k]
    for k in range(BIN_COUNT):
        mask[k] = own[k] / mask[k]


@kernel
def measure_sources(state: np.record, model: np.record, has_audio: bool) -> None:
    """Update the active tracklets' tracks, and search the residual for a further source."""
    front_end, sources, priors, pose = state.front_end, state.sources, state.priors, state.head.pose
    if not has_audio:
        return
    pair_count = model.pair_count
    for source in range(sources.count):
        index = state.source_tracklets[source]
        tracklet, mask = state.tracklets[index], state.scratch.mask
        if not tracklet.is_running:
            continue
        tracklet.prior = sources.priors[source]
        activity = max(tracklet.speech_probability, tracklet.sound_probability)
        gain = (
            1.0
            if tracklet.track == NO_INDEX
            else activity * (tracklet.activity > priors.measurement_activity)
        )
        gain *= tracklet.track == NO_INDEX or abs(state.head.yaw_rate) < priors.max_measurement_rate
        if gain > 0.3:
            _compute_measurement_mask(state, source, mask)
            is_first, evidence = tracklet.accumulated_blocks == 0, 0.0
            for k in range(BIN_COUNT):
                evidence += gain * mask[k] * front_end.weights[k]
            _accumulate_cross_spectra(
                tracklet.cross_spectra[:pair_count],
                not is_first,
                front_end.cross_spectra,
                mask,
                gain,
            )
            tracklet.evidence = evidence + (1e-9 if is_first else tracklet.evidence)
            for k in range(POSE_LENGTH):
                value = state.time if k == ELAPSED_S else pose[k]
                tracklet.pose_sum[k] = evidence * value + (
                    1e-9 * value if is_first else tracklet.pose_sum[k]
                )
            if model.is_head and tracklet.track != NO_INDEX:
                accumulate_level_balance(state.tracks[tracklet.track], front_end, mask)
        if gain > 0.3 or tracklet.accumulated_blocks:
            tracklet.accumulated_blocks += 1
            rotation = abs(tracklet.pose_sum[POSE_YAW] / tracklet.evidence - pose[POSE_YAW])
            block_count = 3 if tracklet.track == NO_INDEX else MEASUREMENT_BLOCKS
            block_count *= 1 if tracklet.evidence > priors.measurement_evidence else 3
            is_due = (
                tracklet.accumulated_blocks >= block_count or rotation > MAX_MEASUREMENT_ROTATION
            )
            if is_due and _measure_doa(state, model, tracklet):
                _apply_measurement(state, model, index)

    noise_mask, srp = sources.masks[sources.count], state.scratch.srp
    _accumulate_cross_spectra(
        state.residual[:pair_count], RESIDUAL_DECAY, front_end.cross_spectra, noise_mask, 1.0
    )
    if front_end.block_count % 2 == 0:
        compute_srp(srp, model, state.residual)
        find_srp_peak(srp, model, srp.doa, 0.0)
        score = priors.residual_birth_score
        _propose_birth(state, model, srp, 0.7 * score, score)

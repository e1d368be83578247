"""Each tracklet's activity as live turn probabilities, speech segments and sound events."""

import numpy as np
from numba import from_dtype

from robot_audition.acoustics.source_features import MAX_SOURCES
from robot_audition.acoustics.speaker_embedding import EMBEDDING_LENGTH
from robot_audition.acoustics.stft import BLOCK_S
from robot_audition.kernels import kernel
from robot_audition.tracking.default.activity_hmm import update_main_talker
from robot_audition.tracking.default.doa_prediction import POSE_X, POSE_YAW, locate_source
from robot_audition.tracking.default.ekf import MEAN, YAW_CORRECTION
from robot_audition.tracking.default.filter_state import (
    CHECKPOINT,
    FILTER_STATE,
    NO_INDEX,
    SEGMENT_END,
    SOUND_END,
)
from robot_audition.tracking.default.track_update import get_side_log_weight

PAUSE_LOG_ODDS = 3.0  # that a turn goes on, at the start of a silence
MAX_BACKDATING_S = 0.5  # of a segment, to where the detector fired before the activity HMM did
CHECKPOINT_S = 1.2  # of speech between two associations of an open segment
MIN_SEGMENT_S, MIN_SOUND_S = 0.1, 0.025  # of activity: less is a click or a reflection


@kernel
def _describe_position(state: np.record, tracklet: np.record, segment: np.record) -> None:
    """Record where the segment's source is now, and at its confirmation as its start too."""
    track, pose = state.tracks[tracklet.track], state.head.pose
    mirror_side = 1 - track.best // 2
    segment.mirror_log_odds = get_side_log_weight(track.log_weights, mirror_side)
    for rank in range(1, -1, -1):
        is_mirror = rank == 1 and track.log_weights[track.best ^ 2] > -np.inf
        mean = track.gaussians[track.best ^ (2 * is_mirror), MEAN]
        x, y, z, _ = locate_source(mean, track.anchor, pose)
        segment.azimuths[1, rank] = np.arctan2(y, x) + mean[YAW_CORRECTION]
        if rank == 1 and track.is_seat and not np.isnan(state.mirror_axis):  # for `relocalization`
            axis = pose[POSE_YAW] + mean[YAW_CORRECTION] + state.mirror_axis
            segment.azimuths[1, rank] = 2 * axis - segment.azimuths[1, rank]
        segment.elevation = np.arcsin(z)
        if not segment.serial or not track.has_walked:
            segment.azimuths[0, rank] = segment.azimuths[1, rank]
    for axis in range(3):
        segment.position[axis] = pose[POSE_X + axis]
    segment.track, segment.track_serial = tracklet.track, track.serial
    segment.is_walking = track.has_walked


@kernel
def _log_event(state: np.record, index: int, segment: np.record, kind: int) -> None:
    if not segment.serial:
        state.serial += 1
        segment.serial = state.serial
    segment.kind, segment.tracklet = kind, index
    state.tracks[segment.track].has_sounded = True
    state.events[state.event_count] = segment
    state.event_count += 1
    segment.audio_length = 0


@kernel
def _is_speech(state: np.record, tracklet: np.record) -> bool:
    """Whether the open segment is confirmed. A known speaker needs less evidence than a new one."""
    if tracklet.track == NO_INDEX:
        return False
    is_known = state.tracks[tracklet.track].speaker != NO_INDEX
    required_s = MIN_SEGMENT_S if is_known else state.priors.min_speech_s
    segment, priors = tracklet.speech, state.priors
    required_active_s = priors.known_active_s if is_known else priors.new_active_s
    return (
        segment.duration_s > required_s + segment.rival_s and segment.active_s >= required_active_s
    )


@kernel
def _clear_segment(segment: np.record) -> None:
    segment.duration_s = segment.rival_s = segment.embedding_weight = segment.energy = 0.0
    segment.next_checkpoint_s = segment.active_s = 0.0
    segment.serial = segment.track_serial = segment.audio_length = 0
    for k in range(EMBEDDING_LENGTH):
        segment.embedding_sum[k] = 0.0


@kernel
def _split_segment(state: np.record, index: int) -> None:
    """Go on in a new segment after a pause, in which someone else may have taken over."""
    tracklet = state.tracklets[index]
    segment = tracklet.speech
    _log_event(state, index, segment, CHECKPOINT)
    _clear_segment(segment)
    segment.start, segment.duration_s = state.time, 1e-9
    _describe_position(state, tracklet, segment)
    state.serial += 1
    segment.serial = state.serial


@kernel
def close_segments(state: np.record, index: int, time: float) -> None:
    """Close a tracklet's speech segment and its sound event, if they have timed out at `time`."""
    tracklet, priors = state.tracklets[index], state.priors
    for is_sound in range(2):
        segment = tracklet.sound if is_sound else tracklet.speech
        gap_s = priors.sound_gap_s if is_sound else priors.pause_s + min(tracklet.detected_s, 0.3)
        if not segment.duration_s or time - segment.end <= gap_s:
            continue
        if not is_sound and segment.serial:
            _log_event(state, index, segment, SEGMENT_END)
        elif (
            is_sound and segment.track_serial and segment.duration_s > MIN_SOUND_S + segment.rival_s
        ):
            _log_event(state, index, segment, SOUND_END)
        _clear_segment(segment)


@kernel
def decode_speaker_turns(state: np.record) -> None:
    """Advance every tracklet by one block."""
    time, priors = state.time, state.priors
    for index in range(MAX_SOURCES):
        tracklet = state.tracklets[index]
        if not tracklet.is_running:
            continue
        close_segments(state, index, time)
        speech, sound = tracklet.speech_probability, tracklet.sound_probability
        # Forward step of a two-state HMM, in a turn or not, in which each silent block lowers the
        # odds that the silence is only a pause.
        odds = tracklet.turn_probability / (1 - tracklet.turn_probability)
        odds *= np.exp(-PAUSE_LOG_ODDS * BLOCK_S / priors.turn_hold_s)
        onset = max(2 * speech - 1, 0.0) ** 0.25 / (1 + np.exp(-PAUSE_LOG_ODDS))
        tracklet.turn_probability = max(odds / (1 + odds), onset)

        tracklet.idle_s += BLOCK_S
        is_after_pause = speech > 0.5 and time - tracklet.speech.end > priors.split_pause_s
        if (
            is_after_pause
            and tracklet.speech.duration_s > priors.min_split_s
            and tracklet.speech.serial
            and tracklet.track != NO_INDEX
        ):
            _split_segment(state, index)
        for is_sound in range(2):
            segment = tracklet.sound if is_sound else tracklet.speech
            own, rival = (sound, speech) if is_sound else (speech, sound)
            if own > 0.5:
                if not segment.duration_s:
                    segment.turn_start = segment.start = time - min(
                        tracklet.detected_s, MAX_BACKDATING_S
                    ) * (not is_sound)
                segment.end = time + BLOCK_S
                segment.duration_s += own * BLOCK_S
                weight = (
                    BLOCK_S
                    * (tracklet.activity > 0.9)
                    * (priors.overlapped_weight if tracklet.is_overlapped else 1.0)
                )
                segment.active_s += weight
                segment.energy += own * BLOCK_S * tracklet.power
                tracklet.active_s += BLOCK_S * (tracklet.idle_s > 0)
                tracklet.idle_s = 0.0
                if tracklet.track != NO_INDEX:
                    state.tracks[tracklet.track].last_time = time
                    state.tracks[tracklet.track].active_s += weight
                    state.tracks[tracklet.track].class_s[is_sound] += BLOCK_S * (own > rival)
                    _describe_position(state, tracklet, segment)
            elif rival > 0.5 and segment.duration_s and not segment.serial:
                segment.rival_s += rival * BLOCK_S

        if (
            tracklet.sound.duration_s
            and not tracklet.sound.track_serial
            and tracklet.track != NO_INDEX
        ):
            _describe_position(state, tracklet, tracklet.sound)  # a clap ends before it has a track

        segment = tracklet.speech
        is_due = segment.duration_s > segment.next_checkpoint_s and speech > 0.5
        if is_due and (segment.serial or _is_speech(state, tracklet)):
            segment.next_checkpoint_s = segment.duration_s + min(
                CHECKPOINT_S, 0.4 + segment.duration_s
            )
            _log_event(state, index, segment, CHECKPOINT)
    update_main_talker(state)


@kernel(signature=(from_dtype(FILTER_STATE)[::1],))
def close_all_segments(states: np.ndarray) -> None:
    for index in range(MAX_SOURCES):
        close_segments(states[0], index, np.inf)

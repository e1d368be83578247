"""Re-association of a tracklet that was resumed on the wrong track.

Two sources can share a DOA for a while: mirror images until the head rotates, or a walker and
someone seated. A tracklet therefore keeps a backup of its track as it was resumed.
"""

import numpy as np

from robot_audition.acoustics.source_features import MAX_SOURCES
from robot_audition.kernels import kernel
from robot_audition.tracking.default.doa_prediction import compute_doa_distance, predict_doa
from robot_audition.tracking.default.ekf import MEAN
from robot_audition.tracking.default.filter_state import MAX_TRACKS, NO_INDEX
from robot_audition.tracking.default.segments import close_segments
from robot_audition.tracking.default.track_birth import allocate_track
from robot_audition.tracking.default.track_update import score_track

MAX_RIVAL_DISTANCE = 0.3  # of a dormant track's DOA, within which it is scored
MAX_STEP = 2.5  # nats from one measurement


@kernel
def attach_track(state: np.record, index: int, track_index: int) -> None:
    """Put tracklet `index` on a track, or on NO_INDEX."""
    tracklet = state.tracklets[index]
    tracklet.track, state.backups[index].serial = track_index, 0
    if track_index != NO_INDEX and state.tracks[track_index].speaker != NO_INDEX:
        state.backups[index] = state.tracks[track_index]
    for axis in range(3):
        tracklet.doa_offset[axis] = 0.0
    for rival in range(MAX_TRACKS):
        tracklet.rival_scores[rival, 0] = tracklet.rival_scores[rival, 1] = tracklet.voice_scores[
            rival
        ] = 0.0


@kernel
def is_dormant(state: np.record, track_index: int) -> bool:
    dormant = state.tracks[track_index].serial != 0
    for index in range(MAX_SOURCES):
        dormant &= state.tracklets[index].track != track_index
    return dormant


@kernel
def switch_track(state: np.record, model: np.record, index: int) -> None:
    """Move a tracklet to a speaker's dormant track that fits its measurements and voice better."""
    tracklet, priors, doa = state.tracklets[index], state.priors, state.scratch.doas[2]
    own, own_score = state.tracks[tracklet.track], np.nan
    for rival in range(state.track_count):
        track, scores = state.tracks[rival], tracklet.rival_scores[rival]
        if track.speaker == NO_INDEX or not is_dormant(state, rival):
            continue
        predict_doa(
            model, track.gaussians[track.best, MEAN], track.anchor, state.measurement.pose, doa
        )
        step = -MAX_STEP
        if compute_doa_distance(model, doa, state.measurement.doa) < MAX_RIVAL_DISTANCE:
            own_score = score_track(state, model, own) if np.isnan(own_score) else own_score
            step = priors.switch_doa_weight * (score_track(state, model, track) - own_score)
            step = min(max(step + tracklet.voice_scores[rival], -MAX_STEP), MAX_STEP)
        tracklet.voice_scores[rival] = 0.0
        # Since the tracklet began, and as a CUSUM since any later moment.
        scores[0], scores[1] = max(scores[0] + step, -4 * MAX_STEP), max(scores[1] + step, 0.0)
        is_whole = scores[0] > priors.switch_score
        if is_whole or scores[1] > 2 * priors.switch_score:
            if not is_whole and scores[0] < -MAX_STEP:
                close_segments(state, index, np.inf)
            elif state.backups[index].serial:
                state.tracks[tracklet.track] = state.backups[index]
            elif not own.is_seat and own.active_s < priors.trust_s:
                own.serial = 0
            tracklet.speech.next_checkpoint_s = 0.0
            attach_track(state, index, rival)
            return


@kernel
def fork_walker(state: np.record, index: int) -> None:
    """Give a walk a track of its own and restore the one it left, which may be someone else's."""
    tracklet, backup = state.tracklets[index], state.backups[index]
    if not backup.serial or backup.has_walked or not state.tracks[tracklet.track].has_walked:
        return
    fork = allocate_track(state)
    serial = state.tracks[fork].serial
    state.tracks[fork] = state.tracks[tracklet.track]
    state.tracks[fork].serial = serial
    state.tracks[tracklet.track] = backup
    tracklet.track, backup.serial, tracklet.speech.next_checkpoint_s = fork, 0, 0.0

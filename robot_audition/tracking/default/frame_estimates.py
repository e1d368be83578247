"""The live output of a frame, as one row of the table behind `States`."""

import numpy as np
from numba import float64, from_dtype, int64

from robot_audition.acoustics.source_features import MAX_SOURCES
from robot_audition.kernels import kernel
from robot_audition.tracking.angles import wrap_scalar_angle
from robot_audition.tracking.default.doa_prediction import POSE_X, POSE_Y, locate_source
from robot_audition.tracking.default.ekf import (
    AZIMUTH,
    ELEVATION,
    INVERSE_RANGE,
    MEAN,
    SWAY,
    YAW_CORRECTION,
)
from robot_audition.tracking.default.filter_state import FILTER_STATE, NO_INDEX
from robot_audition.tracking.default.segments import MIN_SOUND_S
from robot_audition.tracking.default.track_update import get_side_log_weight
from robot_audition.tracking.default.yaw_estimator import get_room_yaw
from robot_audition.tracking.method import POSITION, ROBOT_SPEAKING, TIME
from robot_audition.tracking.outputs import (
    ACTIVE,
    FRAME_TIME,
    HEAD_POSITION,
    HEAD_YAW,
    MAX_SOUNDS,
    NO_ONE,
    ROBOT_IS_SPEAKING,
    SOUND_FIELDS,
    SOUNDS,
    SPEAKER_FIELDS,
    SPEAKERS,
)

SPEAKER_WIDTH, SOUND_WIDTH = len(SPEAKER_FIELDS), len(SOUND_FIELDS)
SPEAKING, LEVEL = SPEAKER_FIELDS.index("speaking"), SPEAKER_FIELDS.index("level_db")

RANGE_STD_FACTOR = 2.0  # reflections bias the DOA differently along the path, which the EKF omits
MIN_BASELINE_M = 0.3  # of the head's travel, before a range is published


@kernel
def describe_track(state: np.record, track: np.record, out: np.ndarray) -> None:
    """Fill `out`, in the order of SPEAKER_FIELDS, for a source that is not speaking."""
    gaussian, pose = track.gaussians[track.best], state.head.pose
    x, y, z, inverse_range = locate_source(gaussian[MEAN], track.anchor, pose)
    # The head's travel since the last measurement turns range error into azimuth error.
    parallax = (x * (pose[POSE_Y] - track.anchor[1]) - y * (pose[POSE_X] - track.anchor[0])) ** 2
    ratio = inverse_range / max(gaussian[MEAN, INVERSE_RANGE], 1e-3)
    variance = gaussian[AZIMUTH, AZIMUTH] + gaussian[SWAY, SWAY] + 2 * gaussian[AZIMUTH, SWAY]
    variance = ratio**2 * (variance + parallax * gaussian[INVERSE_RANGE, INVERSE_RANGE])
    mirror = track.gaussians[track.best ^ 2, MEAN]
    is_open = (
        get_side_log_weight(track.log_weights, 1 - track.best // 2)
        > -state.priors.open_side_log_odds
    )
    mirror_distance = abs(wrap_scalar_angle(mirror[AZIMUTH] - gaussian[MEAN, AZIMUTH]))
    has_range = track.baseline_m > MIN_BASELINE_M
    range_std = (
        RANGE_STD_FACTOR
        * np.sqrt(gaussian[INVERSE_RANGE, INVERSE_RANGE])
        * ratio**2
        / inverse_range**2
    )
    out[0] = wrap_scalar_angle(np.arctan2(y, x) + gaussian[MEAN, YAW_CORRECTION])
    out[1] = np.sqrt(max(variance, 0.0) + state.model_error_std**2)
    out[2], out[3] = 0.0, is_open and mirror_distance > 0.2
    out[4], out[5] = (
        np.arcsin(z),
        np.sqrt(max(gaussian[ELEVATION, ELEVATION], 0) + (2 * state.model_error_std) ** 2),
    )
    out[6] = 1 / inverse_range if has_range else np.nan
    out[7] = range_std if has_range else np.nan
    out[8] = 1 / (1 + np.exp(-track.facing_logit)) if track.facing_logit else np.nan
    out[9] = np.nan


@kernel
def write_frame(state: np.record, frame: np.ndarray, row: np.ndarray) -> None:
    """Fill the `States` table's `row` for one row of `Frames.table`."""
    row[FRAME_TIME], row[ROBOT_IS_SPEAKING] = frame[TIME], frame[ROBOT_SPEAKING]
    row[HEAD_YAW], row[ACTIVE] = wrap_scalar_angle(get_room_yaw(state)), NO_ONE
    for axis in range(3):
        row[HEAD_POSITION + axis] = frame[POSITION + axis]
    for column in range(SOUNDS, SPEAKERS):
        row[column] = np.nan
    for speaker in range(state.speaker_count):
        track = state.tracks[state.speaker_tracks[speaker]]
        describe_track(state, track, row[SPEAKERS + SPEAKER_WIDTH * speaker :])

    sound_count, best_salience = 0, -1.0
    for index in range(MAX_SOURCES):
        tracklet = state.tracklets[index]
        if tracklet.track == NO_INDEX:
            continue
        speaker, sound = state.tracks[tracklet.track].speaker, tracklet.sound
        if speaker != NO_INDEX:
            out = row[SPEAKERS + SPEAKER_WIDTH * speaker :]
            out[SPEAKING] = max(out[SPEAKING], tracklet.turn_probability)
            if tracklet.speech_probability > 0.5:
                out[LEVEL] = 10 * np.log10(tracklet.power)
            if tracklet.turn_probability > 0.5 and tracklet.salience > best_salience:
                row[ACTIVE], best_salience = speaker, tracklet.salience
        is_sound = sound.track_serial and sound.duration_s > MIN_SOUND_S + sound.rival_s
        if is_sound and sound_count < MAX_SOUNDS and state.time - sound.end < 0.2:
            out = row[SOUNDS + SOUND_WIDTH * sound_count :]
            out[0], out[1] = wrap_scalar_angle(sound.azimuths[1, 0]), sound.elevation
            out[2] = 10 * np.log10(sound.energy / sound.duration_s)
            sound_count += 1


@kernel(signature=(from_dtype(FILTER_STATE)[::1], int64, float64[::1]))
def describe_speaker(states: np.ndarray, speaker: int, out: np.ndarray) -> None:
    describe_track(states[0], states[0].tracks[states[0].speaker_tracks[speaker]], out)

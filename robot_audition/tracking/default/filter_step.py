"""The default tracker's block diagram: all that it does for each frame, in one compiled call."""

import numpy as np
from numba import float32, float64, from_dtype, int64

from robot_audition.acoustics.array_model import ARRAY_MODEL
from robot_audition.acoustics.front_end import compute_doa_likelihood
from robot_audition.acoustics.polyphase import append_samples
from robot_audition.acoustics.source_features import MAX_SOURCES
from robot_audition.acoustics.stft import BLOCK_FRAMES
from robot_audition.kernels import kernel
from robot_audition.tracking.default.filter_state import FILTER_STATE, SIZE_RATIOS
from robot_audition.tracking.default.frame_estimates import write_frame
from robot_audition.tracking.default.particle_likelihoods import (
    compute_azimuth_likelihood,
    update_voice_likelihoods,
)
from robot_audition.tracking.default.segments import decode_speaker_turns
from robot_audition.tracking.default.source_activity import classify_sources
from robot_audition.tracking.default.track_prediction import predict_tracks
from robot_audition.tracking.default.tracklets import measure_sources, update_source_tracks
from robot_audition.tracking.default.yaw_estimator import estimate_head_pose
from robot_audition.tracking.default.yaw_particle_filter import update_particle_filter
from robot_audition.tracking.method import (
    ECHO_CANCELLED,
    ECHO_POWER,
    END,
    LOST,
    ROBOT_SPEAKING,
    TIME,
    YAW,
    YAW_STD,
)

PREDICTION_FRAMES = 10
MAINTENANCE_FRAMES = 300  # after which speakers and tracks are checked for timeouts
WARM_UP_BLOCKS = 5  # before the noise floor is known
CLEAR_LIKELIHOOD = 7.0  # gives an `evidence` of one half


@kernel
def _estimate_yaw_from_audio(
    state: np.record, model: np.record, particles: np.ndarray, frame: np.ndarray, has_audio: bool
) -> None:
    speech = sound = turn = 0.0
    for index in range(MAX_SOURCES):
        tracklet = state.tracklets[index]
        if tracklet.is_running:
            speech = max(speech, tracklet.speech_probability)
            sound, turn = (
                max(sound, tracklet.sound_probability),
                max(turn, tracklet.turn_probability),
            )
    size_count = len(SIZE_RATIOS) if model.is_head and not model.is_measured else 1
    if has_audio and (speech > 0.5 or sound < 0.5):
        compute_azimuth_likelihood(state, model, size_count)
    else:
        state.azimuth_likelihood[:] = 1
    yaw, yaw_std = frame[YAW], frame[YAW_STD]
    update_particle_filter(
        state, particles, yaw, state.head.noisy_yaw, yaw_std, size_count, turn < 0.8
    )


@kernel(
    signature=(
        *(float32[:, ::1], float64[:, ::1], int64, float64[:, ::1], float32[:, ::1]),
        *(from_dtype(FILTER_STATE)[::1], from_dtype(ARRAY_MODEL)[::1]),
        *(float32[::1], float32[::1], float64[:, :, ::1], float32[:, ::1]),
    )
)
def run_frames(
    samples: np.ndarray,
    frames: np.ndarray,
    first: int,
    out: np.ndarray,
    evidence: np.ndarray,
    states: np.ndarray,
    models: np.ndarray,
    detector_weights: np.ndarray,
    embedding_weights: np.ndarray,
    particles: np.ndarray,
    beams: np.ndarray,
) -> int:
    """Decide the rows of `Frames.table` from `first` on, into `out` and `evidence` from row 0.

    The echo is already cancelled. Returns 0 at the end of `frames`, or else the number of rows
    that were decided before `associate_speakers` became due.
    """
    state, model = states[0], models[0]
    front_end, head = state.front_end, state.head
    for index in range(first, len(frames)):
        frame, start = frames[index], int(frames[index - 1, END]) if index else 0
        append_samples(
            front_end.resampler,
            samples[start : int(frame[END])],
            model.rate,
            model.resampling_taps,
            model.tap_count,
        )
        state.time = frame[TIME]
        estimate_head_pose(state, frame)
        if state.frame % PREDICTION_FRAMES == 0:
            predict_tracks(state)

        if state.frame % BLOCK_FRAMES == 0:
            is_muted = frame[LOST] or (frame[ROBOT_SPEAKING] and not frame[ECHO_CANCELLED])
            has_audio = not is_muted and compute_doa_likelihood(
                front_end, model, head.sensed_speed, frame[ECHO_POWER:]
            )
            has_audio &= front_end.block_count > WARM_UP_BLOCKS
            head.has_particles &= head.uses_particle_filter
            if head.uses_particle_filter:
                _estimate_yaw_from_audio(state, model, particles, frame, has_audio)
            update_source_tracks(state, model, has_audio)
            classify_sources(state, model, detector_weights, embedding_weights, beams)
            update_voice_likelihoods(state)
            decode_speaker_turns(state)
            measure_sources(state, model, has_audio)
            if len(evidence) and has_audio:
                compute_azimuth_likelihood(state, model, 1)
            elif len(evidence):
                state.azimuth_likelihood[:] = 0

        write_frame(state, frame, out[index - first])
        for cell in range(evidence.shape[1]):
            excess = max(state.azimuth_likelihood[0, cell] - 1, 0)
            evidence[index - first, cell] = excess / (excess + CLEAR_LIKELIHOOD)
        head.noisy_yaw = frame[YAW]
        state.frame += 1
        if state.event_count or head.frame_shift or state.frame % MAINTENANCE_FRAMES == 0:
            return index + 1 - first
    return 0

"""What the yaw's particles are weighted by: a likelihood over azimuths, and one over voices."""

import numpy as np

from robot_audition.acoustics.source_features import MAX_SOURCES
from robot_audition.acoustics.speaker_embedding import EMBEDDING_LENGTH
from robot_audition.acoustics.srp_phat import evaluate_srp
from robot_audition.kernels import kernel
from robot_audition.tracking.default.doa_prediction import POSE_X, predict_doa
from robot_audition.tracking.default.ekf import AZIMUTH, MEAN, STATE_COUNT
from robot_audition.tracking.default.filter_state import DIRECTION_COUNT, NO_INDEX, SIZE_RATIOS

OUTLIER_PROBABILITY = 0.02  # that a block's evidence misleads
MIN_SCORE = 0.5  # nats of the SRP peak over its mean, below which a block says nothing
MAX_VOICE_BLOCKS = 1500.0  # in a voice's running mean
MIN_POSTERIOR = 0.7  # from which a block is learned as a voice's


@kernel
def compute_azimuth_likelihood(state: np.record, model: np.record, size_count: int) -> None:
    """Fill `state.azimuth_likelihood` for level sources, against a source from anywhere."""
    srp, table, pose = state.front_end.srp, state.azimuth_likelihood, state.head.pose
    point, doa, scaled = state.scratch.vectors[0], state.scratch.doas[0], state.scratch.doas[1]
    if srp.peak - srp.grid_mean < MIN_SCORE:
        table[:] = 1
        return
    for index in range(STATE_COUNT):
        point[index] = state.shared[MEAN, index]
    for cell in range(DIRECTION_COUNT):
        point[AZIMUTH] = (2 * cell / DIRECTION_COUNT - 1) * np.pi
        predict_doa(model, point, pose[POSE_X:], pose, doa)
        for size in range(size_count):
            for axis in range(3):
                scaled[axis] = SIZE_RATIOS[size] * doa[axis]
            # The two frames of a block share their errors, so it counts as one.
            table[size, cell] = np.exp(max(evaluate_srp(srp, model, scaled) - srp.peak, -60.0) / 2)
    mean, sharp = 0.0, table[len(SIZE_RATIOS)]
    for cell in range(DIRECTION_COUNT * size_count):
        mean += table[cell // DIRECTION_COUNT, cell % DIRECTION_COUNT] / (
            DIRECTION_COUNT * size_count
        )
    for size in range(size_count):
        for cell in range(DIRECTION_COUNT):
            sharp[cell] = table[size, cell]
        for cell in range(DIRECTION_COUNT):
            blurred = 0.0  # by a talker's sway
            for offset in range(-2, 3):
                blurred += (3 - abs(offset)) / 9 * sharp[(cell + offset) % DIRECTION_COUNT]
            likelihood = OUTLIER_PROBABILITY + (1 - OUTLIER_PROBABILITY) * blurred / mean
            table[size, cell] = likelihood**state.priors.block_evidence_weight


@kernel
def update_voice_likelihoods(state: np.record) -> None:
    """Score the main talker's newest embedding against each voice, and add it to the likeliest."""
    voices, index, prior = state.voices, NO_INDEX, 0.0
    voices.likelihoods[:] = 1
    for candidate in range(MAX_SOURCES):
        tracklet = state.tracklets[candidate]
        if tracklet.is_running and tracklet.speech_probability > 0.5 and tracklet.prior > prior:
            index, prior = candidate, tracklet.prior
    if index == NO_INDEX:
        return
    tracklet, row_count = state.tracklets[index], state.speaker_count + 1
    if not state.head.uses_particle_filter:
        voices.posteriors[:] = 0
        speaker = state.tracks[tracklet.track].speaker if tracklet.track != NO_INDEX else NO_INDEX
        voices.posteriors[speaker + 1] = 1
    # Until several voices have been heard, the mean of all speech is a voice and not the room.
    mean_score, room_weight = (
        0.0,
        voices.counts[0] / (voices.counts[0] + state.priors.room_offset_blocks),
    )
    for row in range(row_count):
        score = 0.0
        for k in range(EMBEDDING_LENGTH):
            signal = voices.counts[row] * voices.between_variance[k]
            offset = room_weight * voices.means[0, k]
            voice = (
                (voices.means[row, k] - offset)
                * (row > 0)
                * signal
                / (signal + voices.block_variance[k])
            )
            score += voice * (tracklet.embedding[k] - offset - voice / 2) / voices.block_variance[k]
        voices.likelihoods[row] = score
        mean_score += voices.posteriors[row] * score
    own_row = 1 + (state.tracks[tracklet.track].speaker if tracklet.track != NO_INDEX else NO_INDEX)
    for rival in range(state.track_count):
        score = voices.likelihoods[state.tracks[rival].speaker + 1] - voices.likelihoods[own_row]
        tracklet.voice_scores[rival] += (
            state.priors.switch_voice_weight * tracklet.block_weight * score
        )
    # Voices that were learned in a wrong lock must not outvote a noisy pose for good.
    weight = tracklet.block_weight * state.priors.block_voice_weight
    weight *= 1 if np.isnan(state.head.noisy_yaw) else 0.2
    for row in range(row_count):
        score = min(weight * (voices.likelihoods[row] - mean_score), 2.0)
        voices.likelihoods[row] = np.exp(max(score, -2.0))
        if row == 0 or voices.posteriors[row] > MIN_POSTERIOR:
            voices.counts[row] = min(voices.counts[row] + tracklet.block_weight, MAX_VOICE_BLOCKS)
            gain = tracklet.block_weight / (voices.counts[row] + 1e-9)
            for k in range(EMBEDDING_LENGTH):
                voices.means[row, k] += gain * (tracklet.embedding[k] - voices.means[row, k])

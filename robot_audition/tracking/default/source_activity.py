"""Speech detection and speaker embedding for each tracklet."""

import numpy as np

from robot_audition.acoustics.array_model import compute_lag
from robot_audition.acoustics.polyphase import ANALYSIS_RATE_HZ, HISTORY_LENGTH
from robot_audition.acoustics.speaker_embedding import EMBEDDING_LENGTH, extract_speaker_embedding
from robot_audition.acoustics.stft import BLOCK_S
from robot_audition.acoustics.vad import FACING, SOUND, SPEECH, detect_speech
from robot_audition.kernels import kernel
from robot_audition.tracking.default.activity_hmm import update_activities
from robot_audition.tracking.default.filter_state import NO_INDEX

BLOCK_LENGTH = round(BLOCK_S * ANALYSIS_RATE_HZ)
FACING_MEMORY_BLOCKS = (
    1000  # of speech, after which half of the room's mean facing logit is removed
)
FACING_GAIN = 0.01  # per block of speech, with which a track's facing logit follows the detector's


@kernel
def _append_beam(
    state: np.record, model: np.record, tracklet: np.record, audio: np.ndarray
) -> None:
    """Append a block of delay-and-sum audio, for a pretrained speaker model."""
    start, margin = tracklet.speech.audio_length, (HISTORY_LENGTH - BLOCK_LENGTH) // 2
    if start + BLOCK_LENGTH > len(audio):
        return
    for channel in range(model.microphone_count):
        lead_s = compute_lag(model.microphone_baselines[channel], tracklet.doa) * model.max_lag_s
        first = margin - min(max(int(np.floor(lead_s * ANALYSIS_RATE_HZ + 0.5)), -margin), margin)
        for k in range(BLOCK_LENGTH):
            sample = state.front_end.resampler.output[channel, first + k] / model.microphone_count
            audio[start + k] = sample + (audio[start + k] if channel else 0)
    tracklet.speech.audio_length += BLOCK_LENGTH


@kernel
def _compute_probability(state: np.record, source: int, logit_index: int) -> float:
    """The detector's probability, lowered where a more active source of that class explains it."""
    tracklet, rival_activity = state.tracklets[state.source_tracklets[source]], 0.0
    is_overlapped = False
    for other in range(state.sources.count):
        rival = state.tracklets[state.source_tracklets[other]]
        is_same_class = (
            rival.turn_probability > 0.5 if logit_index == SPEECH else rival.idle_s < 0.3
        )
        if other != source and (is_same_class or rival.logits[logit_index] > 0):
            rival_activity = max(rival_activity, rival.activity)
            is_overlapped |= rival.activity > 0.5 and rival.idle_s < 0.2
    if logit_index == SPEECH:
        tracklet.is_overlapped = is_overlapped
    gate = 1 / (1 + (state.priors.rival_gate * rival_activity / tracklet.activity) ** 3)
    logit = tracklet.logits[logit_index]
    if tracklet.track != NO_INDEX:  # a source tends to keep its class
        class_s, priors = state.tracks[tracklet.track].class_s, state.priors
        log_odds = np.log((class_s[logit_index] + 0.5) / (class_s[1 - logit_index] + 0.5))
        is_sounding = tracklet.logits[1 - logit_index] > 0
        logit += min(
            max(priors.class_weight * log_odds, -priors.max_class_log_odds),
            priors.max_class_log_odds * is_sounding,
        )
    return gate / (1 + np.exp(-logit))


@kernel
def classify_sources(
    state: np.record,
    model: np.record,
    detector_weights: np.ndarray,
    embedding_weights: np.ndarray,
    beams: np.ndarray,
) -> None:
    """Set each tracklet's probabilities of speech and of other sound, and pool its embedding.

    `beams` is (tracklets, samples), with no samples unless a pretrained model needs them.
    """
    sources = state.sources
    for source in range(sources.count):
        tracklet = state.tracklets[state.source_tracklets[source]]
        detect_speech(
            detector_weights, sources.features[source], tracklet.detector_state, tracklet.logits
        )
        tracklet.detected_s = (tracklet.detected_s + BLOCK_S) * (tracklet.logits[SPEECH] > -1)
    update_activities(state, model)
    for source in range(sources.count):
        index, features = state.source_tracklets[source], sources.features[source]
        tracklet = state.tracklets[index]
        tracklet.speech_probability = speech = _compute_probability(state, source, SPEECH)
        tracklet.sound_probability = _compute_probability(state, source, SOUND)
        tracklet.power = sources.power[source]
        if speech > 0.5 or tracklet.turn_probability > 0.85:
            _append_beam(state, model, tracklet, beams[index])
        if speech > 0.5:
            tracklet.block_weight = weight = extract_speaker_embedding(
                embedding_weights, features, tracklet.embedding_state, tracklet.embedding
            )
            tracklet.speech.embedding_weight += weight
            for k in range(EMBEDDING_LENGTH):
                tracklet.speech.embedding_sum[k] += weight * tracklet.embedding[k]
            if tracklet.track != NO_INDEX:
                track = state.tracks[tracklet.track]
                gain = max(FACING_GAIN, BLOCK_S / (tracklet.speech.duration_s + BLOCK_S))
                # Reverberation and the microphones' response shift every talker's logit alike.
                state.facing_count = min(state.facing_count + 1, 5 * FACING_MEMORY_BLOCKS)
                state.facing_mean += (
                    tracklet.logits[FACING] - state.facing_mean
                ) / state.facing_count
                offset = (
                    state.facing_mean
                    * state.facing_count
                    / (state.facing_count + FACING_MEMORY_BLOCKS)
                )
                track.facing_logit += gain * (tracklet.logits[FACING] - offset - track.facing_logit)

"""Which tracklets are active, and which is the main talker, from the direction of each block.

In a block one source dominates, so its likelihood is a mixture over the active sources and an
outlier from anywhere. A reflection dominates too few blocks to pay for its share of the mixture.
"""

import numpy as np

from robot_audition.acoustics.vad import SOUND, SPEECH
from robot_audition.kernels import kernel
from robot_audition.tracking.default.doa_prediction import compute_doa_distance
from robot_audition.tracking.default.filter_state import NO_INDEX


@kernel
def _compute_likelihoods(state: np.record, model: np.record) -> None:
    """Set each tracklet's `likelihood`, against a source from anywhere."""
    sources, srp, priors = state.sources, state.front_end.srp, state.priors
    scale, total = 1 / np.sqrt(model.microphone_count - 1), 0.0
    for point in range(model.grid_count):
        exponent = scale * (srp.power[point] - srp.peak)
        total += np.exp(min(exponent, 0.0)) if exponent > -8 else 0.0
    mean = max(total, 1.0) / model.grid_count
    for source in range(sources.count):
        distance = compute_doa_distance(model, srp.doa, sources.doa[source]) / priors.steering_std
        exponent = max(scale * (sources.scores[source] - srp.peak), -0.5 * distance**2)
        state.tracklets[state.source_tracklets[source]].likelihood = min(
            np.exp(exponent) / mean, priors.max_likelihood
        )


@kernel
def update_activities(state: np.record, model: np.record) -> None:
    """Take a forward step of each tracklet's two-state HMM, given the others' last posteriors."""
    sources, priors = state.sources, state.priors
    if sources.count:
        _compute_likelihoods(state, model)
    mixture = weight = priors.outlier_weight
    for source in range(sources.count):
        tracklet = state.tracklets[state.source_tracklets[source]]
        mixture, weight = (
            mixture + tracklet.activity * tracklet.likelihood,
            weight + tracklet.activity,
        )
    for source in range(sources.count):
        tracklet = state.tracklets[state.source_tracklets[source]]
        rival_mixture, rival_weight = (
            mixture - tracklet.activity * tracklet.likelihood,
            weight - tracklet.activity,
        )
        own_weight = (
            priors.outlier_weight
            + (priors.overlap_weight if tracklet.track != NO_INDEX else priors.birth_weight)
            * rival_weight
            + max(1 - rival_weight, 0.0)
        )
        ratio = (
            (rival_mixture + own_weight * tracklet.likelihood)
            / (rival_weight + own_weight)
            * rival_weight
            / rival_mixture
        )
        active_s = state.tracks[tracklet.track].active_s if tracklet.track != NO_INDEX else 0.0
        trust = active_s / (active_s + priors.trust_s)
        logit = max(tracklet.logits[SPEECH], tracklet.logits[SOUND])
        ratio *= np.exp(priors.detector_weight * min(max(logit, -1.0), 4.0 * trust))
        onset = priors.birth_probability + trust * priors.onset_probability
        offset = (
            priors.offset_probability if tracklet.idle_s < 0.1 else priors.idle_offset_probability
        )
        prior = tracklet.activity * (1 - offset) + (1 - tracklet.activity) * onset
        tracklet.activity = prior * ratio / (prior * ratio + 1 - prior)


@kernel
def update_main_talker(state: np.record) -> None:
    """Take a forward step of the HMM over which speaker's tracklet is the main talker."""
    sources, priors, turn_probability, total = state.sources, state.priors, 0.0, 0.0
    for source in range(sources.count):
        tracklet = state.tracklets[state.source_tracklets[source]]
        if tracklet.track != NO_INDEX and state.tracks[tracklet.track].speaker != NO_INDEX:
            turn_probability = max(turn_probability, tracklet.turn_probability)
    for source in range(sources.count):
        tracklet = state.tracklets[state.source_tracklets[source]]
        if tracklet.track == NO_INDEX or state.tracks[tracklet.track].speaker == NO_INDEX:
            tracklet.salience = 0.0
            continue
        likelihood = (tracklet.likelihood + priors.outlier_weight) * (
            priors.main_speech_floor + tracklet.speech_probability
        )
        likelihood *= 1 - 0.98 * tracklet.sound_probability * (1 - tracklet.speech_probability)
        entry = priors.talker_change_probability * (1 if tracklet.turn_probability < 0.5 else 4)
        tracklet.salience = (tracklet.salience * (turn_probability > 0.5) + entry) * likelihood
        total += tracklet.salience
    for source in range(sources.count if total else 0):
        tracklet = state.tracklets[state.source_tracklets[source]]
        tracklet.salience /= total
        if tracklet.salience > 0.7 and turn_probability > 0.85 and tracklet.sound_probability < 0.5:
            tracklet.turn_probability = max(tracklet.turn_probability, 0.6)  # ahead of the detector

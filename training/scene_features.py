"""The tracker's source features for a whole recording, along given source directions."""

import numpy as np

from robot_audition.acoustics.array_model import build_array_model, project_direction
from robot_audition.acoustics.front_end import (
    FRONT_END,
    compute_doa_likelihood,
    initialize_front_end,
)
from robot_audition.acoustics.polyphase import append_samples
from robot_audition.acoustics.source_features import (
    INITIAL_PRIOR,
    MAX_SOURCES,
    SOURCE_FEATURE_COUNT,
    SOURCES,
    compute_source_features,
)
from robot_audition.kernels import kernel
from robot_audition.microphones import Microphones


def analyze_scene(
    audio: np.ndarray,
    rate: int,
    microphones: Microphones,
    directions: np.ndarray,
    head_speed: np.ndarray,
) -> np.ndarray:
    """Return (blocks, tracks, SOURCE_FEATURE_COUNT) features, zero where a track is not analysed.

    Block n ends at 20 (n + 1) ms. `directions` (blocks, tracks, 3) holds unit vectors in the head's
    frame, NaN where a track is not analysed. `head_speed` (blocks,) is in rad/s.
    """
    model, front_end = build_array_model(microphones, rate), np.zeros(1, FRONT_END)
    initialize_front_end(front_end[0], model[0])
    audio = np.ascontiguousarray(audio, np.float32)
    return _analyze_blocks(audio, directions, head_speed, model, front_end, np.zeros(1, SOURCES))


@kernel
def _analyze_blocks(
    audio: np.ndarray,
    directions: np.ndarray,
    head_speed: np.ndarray,
    models: np.ndarray,
    front_ends: np.ndarray,
    source_sets: np.ndarray,
) -> np.ndarray:
    model, front_end, sources = models[0], front_ends[0], source_sets[0]
    block_count, track_count, _ = directions.shape
    features = np.zeros((block_count, track_count, SOURCE_FEATURE_COUNT), np.float32)
    priors, tracks = np.full(track_count, INITIAL_PRIOR), np.zeros(MAX_SOURCES, np.int64)
    no_echo = np.zeros(16)
    for block in range(block_count):
        samples = audio[block * model.rate // 50 : (block + 1) * model.rate // 50]
        append_samples(
            front_end.resampler, samples, model.rate, model.resampling_taps, model.tap_count
        )
        if not compute_doa_likelihood(front_end, model, head_speed[block], no_echo):
            continue
        sources.count = 0
        for track in range(track_count):
            x, y, z = directions[block, track]
            if np.isnan(x) or sources.count == MAX_SOURCES:
                priors[track] = INITIAL_PRIOR
            else:
                project_direction(model, x, y, z, sources.doa[sources.count])
                sources.priors[sources.count], tracks[sources.count] = priors[track], track
                sources.count += 1
        compute_source_features(sources, front_end, model)
        for source in range(sources.count):
            priors[tracks[source]] = sources.priors[source]
            for index in range(SOURCE_FEATURE_COUNT):
                features[block, tracks[source], index] = sources.features[source, index]
    return features

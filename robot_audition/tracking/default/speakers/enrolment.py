"""Voiceprints of speakers, and the enrolled names that they match."""

from collections.abc import Mapping

import numpy as np

from robot_audition.acoustics.speaker_model import Voiceprint
from robot_audition.tracking.default.speakers.segment_store import SegmentStore
from robot_audition.tracking.default.speakers.voice_model import PRECISION, WEIGHTED_SUM

MIN_NAMING_S = 0.8  # of a speaker's speech


def pool_voiceprint(store: SegmentStore, is_member: np.ndarray) -> Voiceprint | None:
    """Return the voiceprint of the selected segments, or None if none has an embedding."""
    (statistics,) = store.pool_statistics(is_member[None])
    if not statistics[PRECISION].all():
        return None
    embedding = (statistics[WEIGHTED_SUM] / statistics[PRECISION]).astype(np.float32)
    return Voiceprint(embedding, float(store.segments["duration_s"][is_member].sum()))


def match_names(
    store: SegmentStore, enrolled: Mapping[str, Voiceprint], seat_count: int
) -> dict[int, str]:
    """Return enrolled names by speaker id. Each name goes to its best match only."""
    model, labels = store.voice_model, store.segments["label"]
    speaker_ids = np.unique(labels[labels >= seat_count])
    groups = speaker_ids[:, None] == labels
    if model is None or not enrolled or not len(speaker_ids):
        return {}
    names, voiceprints = (
        list(enrolled),
        np.array([model.compute_statistics(*v) for v in enrolled.values()]),
    )
    scores = model.score_match(store.pool_statistics(groups)[:, None], voiceprints)
    scores[groups @ store.segments["duration_s"] < MIN_NAMING_S] = -np.inf
    scores[scores < scores.max(axis=1, keepdims=True)] = -np.inf
    return {
        int(speaker_ids[speaker]): names[name]
        for name, speaker in enumerate(scores.argmax(axis=0))
        if scores[speaker, name] > model.name_score
    }

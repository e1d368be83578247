"""Scores and error rates for speaker verification."""

import numpy as np

from robot_audition.acoustics.speaker_embedding import EmbeddingVariances


def compute_plda_scores(
    embeddings: np.ndarray, weights: np.ndarray, variances: EmbeddingVariances
) -> np.ndarray:
    """Return the log-likelihood ratio, same speaker to different, of each pair of segments."""
    scores = np.zeros((len(embeddings), len(embeddings)), np.float32)
    for values, speaker, session, block in zip(embeddings.T, *variances, strict=True):
        total = (speaker + session + block / weights).astype(np.float32)
        gain = np.float32(speaker) / total[:, None]
        variance = total - gain * np.float32(speaker)
        scores += values**2 / total - (values - gain * values[:, None]) ** 2 / variance
        scores += np.log(total / variance)
    return scores / 2


def compute_cosine_scores(embeddings: np.ndarray) -> np.ndarray:
    unit_vectors = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    return unit_vectors @ unit_vectors.T


def compute_equal_error_rate(scores: np.ndarray, speakers: np.ndarray) -> float:
    """Return the EER over all pairs of segments, from their (segments, segments) `scores`."""
    first, second = np.triu_indices(len(speakers), 1)
    is_same = (speakers[first] == speakers[second])[np.argsort(scores[first, second])]
    miss_rate = np.cumsum(is_same) / is_same.sum()
    false_accept_rate = 1 - np.cumsum(~is_same) / (~is_same).sum()
    return float(np.maximum(miss_rate, false_accept_rate).min())

"""Orientation from the cepstral envelope at one position, by ridge regression.

Rotation changes the strength of each early reflection. A step changes their delays by a fraction
of a millisecond, which decorrelates the fine structure but hardly changes the envelope.
"""

import numpy as np

RIDGE_PENALTY = 2.0  # relative to the mean squared norm of a centred envelope


def train_envelope_classifier(
    envelopes: np.ndarray, labels: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return weights for `score_envelopes`, and cross-validated scores (clips, classes)."""
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    scores = np.empty(targets.shape)
    for held_out in (folds == fold for fold in np.unique(folds)):
        weights = _fit_ridge(envelopes[~held_out], targets[~held_out])
        scores[held_out] = score_envelopes(weights, envelopes[held_out])
    return _fit_ridge(envelopes, targets), scores


def score_envelopes(weights: np.ndarray, envelopes: np.ndarray) -> np.ndarray:
    """Scores (clips, classes). `weights` is (features + 1, classes), with the intercept last."""
    return envelopes @ weights[:-1] + weights[-1]


def _fit_ridge(envelopes: np.ndarray, targets: np.ndarray) -> np.ndarray:
    mean = envelopes.mean(axis=0)
    centred = envelopes - mean
    gram = centred.T @ centred
    gram[np.diag_indices_from(gram)] += RIDGE_PENALTY * gram.trace() / len(centred) + 1e-6
    weights = np.linalg.solve(gram, centred.T @ targets)
    return np.vstack([weights, -mean @ weights])

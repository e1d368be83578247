"""One-versus-rest SVMs with a Gaussian kernel, kept as plain arrays."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from robot_audition.single_mic.model import fit_softmax_scale

COSTS, GAMMAS = (1.0, 4.0), (0.001, 0.004, 0.015)  # for 64 standardised coefficients
FOLD_COUNT = 3
MAX_SEARCH_CLIPS = 900  # clips; an SVM's time grows faster than their number
MAX_SOFTMAX_SCALE = 10.0  # nats for each unit of margin


@dataclass(frozen=True)
class OneVsRestSvm:
    feature_scale: np.ndarray  # (coefficients,): distances are in these units
    vectors: np.ndarray  # (support vectors, coefficients)
    duals: np.ndarray  # (support vectors, classes)
    intercepts: np.ndarray  # (classes,)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "svm_spread": self.feature_scale,
            "svm_vectors": self.vectors,
            "svm_duals": self.duals,
            "svm_intercepts": self.intercepts,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "OneVsRestSvm":
        return cls(
            arrays["svm_spread"],
            arrays["svm_vectors"],
            arrays["svm_duals"],
            arrays["svm_intercepts"],
        )

    @classmethod
    def fit(
        cls, points: np.ndarray, membership: np.ndarray, cost: float, gamma: float
    ) -> "OneVsRestSvm":
        """`membership` is (points, classes), true for a point's own class."""
        feature_scale = (points.std(axis=0) + 1e-9) / np.sqrt(gamma)
        duals, intercepts = np.zeros(membership.shape), np.where(membership.any(axis=0), 1.0, -1.0)
        for k in np.flatnonzero(membership.any(axis=0) & ~membership.all(axis=0)):
            classifier = SVC(C=cost, gamma=1.0, class_weight="balanced")
            classifier.fit(points / feature_scale, membership[:, k])
            duals[classifier.support_, k] = classifier.dual_coef_[0]
            intercepts[k] = classifier.intercept_[0]
        is_support_vector = duals.any(axis=1)
        return cls(feature_scale, points[is_support_vector], duals[is_support_vector], intercepts)

    def compute_margins(self, points: np.ndarray) -> np.ndarray:
        distances = cdist(
            points / self.feature_scale, self.vectors / self.feature_scale, "sqeuclidean"
        )
        return np.exp(-distances) @ self.duals + self.intercepts


def train_svm(points: np.ndarray, classes: np.ndarray) -> tuple[OneVsRestSvm, float]:
    """The best SVMs by cross-validation, and the factor from margins to log probabilities."""
    membership = np.eye(classes.max() + 1, dtype=bool)[classes]
    rows = np.argsort(classes, kind="stable")[:: len(classes) // (MAX_SEARCH_CLIPS + 1) + 1]
    folds = np.arange(len(rows)) % FOLD_COUNT

    def compute_held_out_margins(cost: float, gamma: float) -> np.ndarray:
        margins = np.zeros(membership[rows].shape)
        for held_out in (folds == fold for fold in np.unique(folds) if len(rows) > 1):
            svm = OneVsRestSvm.fit(
                points[rows[~held_out]], membership[rows[~held_out]], cost, gamma
            )
            margins[held_out] = svm.compute_margins(points[rows[held_out]])
        return margins

    candidates = {
        choice: compute_held_out_margins(*choice) for choice in itertools.product(COSTS, GAMMAS)
    }
    best = max(
        candidates, key=lambda choice: np.sum(candidates[choice].argmax(axis=1) == classes[rows])
    )
    scale = fit_softmax_scale([(candidates[best], classes[rows])], MAX_SOFTMAX_SCALE)
    return OneVsRestSvm.fit(points, membership, *best), scale

"""Position by nearest centroid: the trained position with the most similar mean RTF features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from robot_audition.single_mic.model import fit_softmax_scale
from robot_audition.single_mic.rtf_features import (
    BAND_CENTRES_HZ,
    get_early_cepstrum,
    get_fine_structure_bands,
)

BAND_WEIGHT_CUTOFF_HZ = 600.0  # below this, the fine structure tolerates a step of 15 cm
EARLY_ECHO_WEIGHT = 0.7  # relative to the fine structure; early echoes tolerate moved furniture
MAX_SOFTMAX_SCALE = 60.0  # nats for each unit of similarity
KNOWN_POSITION_THRESHOLD = 0.3  # on a scale from impostor (0) to target (1) similarity
DEFAULT_IMPOSTOR_SIMILARITY = 0.12  # assumed if only one position was trained
# Sound is 0.17% faster for each degree Celsius, which scales every frequency by as much.
FREQUENCY_STRETCHES = np.linspace(-0.02, 0.02, 81)
STRETCH_PENALTY = 0.02  # similarity that a stretch must gain, so that noise does not select one

_BAND_WEIGHTS = 1 / (1 + (BAND_CENTRES_HZ[:, None] / BAND_WEIGHT_CUTOFF_HZ) ** 4)


def _compute_embeddings(rows: np.ndarray, stretch: float = 0.0) -> np.ndarray:
    """Vectors whose norm is about 1 for one segment, and less for a mean of segments."""
    bands, early = get_fine_structure_bands(rows, stretch), get_early_cepstrum(rows)
    fine_structure = bands * np.sqrt(
        _BAND_WEIGHTS / _BAND_WEIGHTS.sum() / bands.shape[2], dtype="f4"
    )
    early = early * np.float32(np.sqrt(EARLY_ECHO_WEIGHT / early.shape[1]))
    return np.hstack([fine_structure.reshape(len(rows), -1), early]) / np.float32(
        np.sqrt(1 + EARLY_ECHO_WEIGHT)
    )


def _normalize_vectors(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)


@dataclass(frozen=True)
class PositionClassifier:
    means: np.ndarray  # (positions, features)
    target_similarity: np.ndarray  # (positions,): mean similarity of the position's own clips
    impostor_similarity: float  # mean similarity of clips from other positions
    scale: float  # converts similarities to log probabilities

    @classmethod
    def fit(cls, rows: np.ndarray, positions: np.ndarray) -> Self:
        membership = np.eye(positions.max() + 1, dtype=np.float32)[positions].T
        embeddings, counts = _compute_embeddings(rows), membership.sum(axis=1)
        sums = membership @ embeddings
        similarity = embeddings @ _normalize_vectors(sums).T
        leave_one_out = _normalize_vectors(sums[positions] - embeddings)
        own_similarity = np.einsum("ij,ij->i", embeddings, leave_one_out)
        similarity[np.arange(len(rows)), positions] = own_similarity
        impostor_similarity = (
            similarity[membership.T == 0].mean() if len(counts) > 1 else DEFAULT_IMPOSTOR_SIMILARITY
        )
        scale = fit_softmax_scale([(similarity, positions)], MAX_SOFTMAX_SCALE)
        return cls(
            membership @ rows / counts[:, None],
            membership @ own_similarity / counts,
            float(impostor_similarity),
            scale,
        )

    @cached_property
    def _templates(self) -> np.ndarray:
        """Unit vectors, as (stretches, positions, embedding)."""
        return _normalize_vectors(
            np.array(
                [_compute_embeddings(self.means, 1 / (1 + s) - 1) for s in FREQUENCY_STRETCHES]
            )
        )

    def compute_similarity(self, row: np.ndarray) -> tuple[np.ndarray, float]:
        """The similarity of `row` to each position, and the best frequency stretch."""
        similarity = self._templates @ _compute_embeddings(row[None])[0]
        best_stretch = np.argmax(
            similarity.max(axis=1) - STRETCH_PENALTY * (np.abs(FREQUENCY_STRETCHES) > 1e-9)
        )
        return similarity[best_stretch].astype(float), float(FREQUENCY_STRETCHES[best_stretch])

    def normalize_similarity(self, similarity: np.ndarray) -> np.ndarray:
        """For each position, about 1 for its own clips and 0 for clips from elsewhere."""
        return (similarity - self.impostor_similarity) / np.maximum(
            self.target_similarity - self.impostor_similarity, 0.05
        )

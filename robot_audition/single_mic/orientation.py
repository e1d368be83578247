"""Orientation from the RTF fine structure at one position.

Sway changes the fine structure more than rotation does, so both are modelled: a Gaussian process
maps mouth offset and orientation to the fine structure. Each training clip's offset is latent, and
is inferred from the other clips. A new utterance's offset is marginalised.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from robot_audition.single_mic.gp_kernel import (
    MouthPoseKernel,
    compute_sway_correlation,
    generate_candidate_offsets,
)
from robot_audition.single_mic.rtf_features import BAND_CENTRES_HZ

ITERATION_COUNT, FOLD_COUNT = 6, 5
LIKELIHOOD_SCALE = 0.3  # neighbouring bins are not independent
TRAINING_LIKELIHOOD_SCALE = 0.08  # lower, so that an early wrong offset is not reinforced
# Range of frequency x sway scale in which the fine structure is about linear in the offset.
LINEAR_RANGE_HZ = (400.0, 2200.0)
SWAY_SCALES = np.geomspace(0.1, 5.0, 60)  # candidates, in units of 3 cm
MAX_PAIRED_CLIPS = 200  # for each class
GRID_STEP_RAD = np.radians(15)  # of the continuous estimate
SWAY_OFFSETS = generate_candidate_offsets()
# A third of the prior is 2.5 times as wide, for a talker who misses the enrolled position.
HEAVY_TAILED_OFFSETS = np.vstack([SWAY_OFFSETS, 2.5 * SWAY_OFFSETS[:128]])


@dataclass(frozen=True)
class OrientationGp:
    """The expected fine structure for any mouth offset and orientation at one position."""

    kernel: MouthPoseKernel
    weights: np.ndarray  # (bands, terms, bins)
    candidate_offsets: np.ndarray  # (count, 3): samples of the mouth offset's prior

    @classmethod
    def fit(
        cls,
        kernel: MouthPoseKernel,
        bands: np.ndarray,
        mouth_offsets: np.ndarray,
        orientations: np.ndarray,
        candidate_offsets: np.ndarray,
    ) -> Self:
        """Ridge regression on `bands` (clips, bands, bins), with `orientations` in radians."""
        terms = kernel.compute_sway_factors(mouth_offsets)
        terms *= kernel.compute_orientation_factors(orientations)
        residual_variance = 1 - (terms**2).sum(axis=2, keepdims=True)
        weighted = (terms / residual_variance).transpose(0, 2, 1)
        precision = weighted @ terms + np.eye(terms.shape[2], dtype=np.float32)
        weights = np.linalg.inv(precision) @ (weighted @ bands.transpose(1, 0, 2))
        return cls(kernel, weights, candidate_offsets)

    @cached_property
    def grid(self) -> np.ndarray:
        """The trained orientations in radians, then others that fill each gap of under pi."""
        trained = self.kernel.orientations
        ordered = np.sort(trained % (2 * np.pi))
        gaps = np.diff(ordered, append=ordered[0] + 2 * np.pi)
        intermediate = [
            np.linspace(start, start + gap, int(np.ceil(gap / GRID_STEP_RAD - 1e-6)) + 1)[1:-1]
            for start, gap in zip(ordered, gaps, strict=True)
            if gap < np.pi - 1e-6
        ]
        return np.concatenate([trained, *intermediate])

    @cached_property
    def grid_neighbours(self) -> np.ndarray:
        """(grid, 2): the trained orientation on each side. A trained one is its own neighbour."""
        differences = self.grid[:, None] - self.kernel.orientations
        return np.column_stack([(sign * differences % (2 * np.pi)).argmin(1) for sign in (1, -1)])

    @property
    def grid_prior(self) -> np.ndarray:
        """People enrol the orientations that they use, so those get half of the weight."""
        trained_count = len(self.kernel.orientations)
        intermediate_count = len(self.grid) - trained_count
        intermediate_weight = trained_count / max(intermediate_count, trained_count)
        return np.repeat([1.0, intermediate_weight], [trained_count, intermediate_count])

    def build_matcher(self, orientations: np.ndarray) -> "OrientationMatcher":
        sway_factors = self.kernel.compute_sway_factors(self.candidate_offsets)
        orientation_factors = self.kernel.compute_orientation_factors(orientations)
        shape = len(sway_factors), len(orientations), len(self.candidate_offsets)
        energy = np.empty(shape, np.float32)
        for band, weights in enumerate(self.weights):
            terms = orientation_factors[band, :, None] * sway_factors[band]
            terms = terms.reshape(-1, len(weights))
            energy[band].flat = np.einsum("ij,ij->i", terms @ (weights @ weights.T), terms)
        trained_energy = energy[:, : len(self.kernel.orientations), : len(SWAY_OFFSETS)]
        residual_variance = 1 - trained_energy.mean((1, 2)) / self.weights.shape[2]
        precision = 1 / np.maximum(residual_variance, 0.3)
        return OrientationMatcher(
            self.weights * precision[:, None, None],
            np.concatenate(orientation_factors, axis=1),
            np.concatenate(sway_factors, axis=1).T.copy(),
            0.5 * np.tensordot(precision, energy, 1),
        )

    @cached_property
    def _grid_matcher(self) -> "OrientationMatcher":
        return self.build_matcher(self.grid)

    def score_orientations(self, bands: np.ndarray) -> np.ndarray:
        """The log likelihood of each orientation on the grid, as (clips, grid)."""
        bands = bands[:, : self.kernel.band_count]
        return _marginalize_mouth_offsets(self._grid_matcher.compute_log_likelihoods(bands))


@dataclass(frozen=True)
class OrientationMatcher:
    """An OrientationGp precomputed as matched filters for one set of orientations."""

    filters: np.ndarray  # (bands, terms, bins)
    orientation_terms: np.ndarray  # (orientations, bands x terms)
    sway_terms: np.ndarray  # (bands x terms, offsets)
    half_energy: np.ndarray  # (orientations, offsets)

    def compute_log_likelihoods(
        self, bands: np.ndarray, labels: np.ndarray | None = None
    ) -> np.ndarray:
        """(clips, orientations, offsets). With `labels`, each clip has only that orientation."""
        rows = np.arange(len(self.orientation_terms))[None] if labels is None else labels[:, None]
        projections = (self.filters @ bands.transpose(1, 2, 0)).reshape(-1, len(bands)).T
        terms = projections[:, None] * self.orientation_terms[rows]
        correlations = terms.reshape(-1, len(self.sway_terms)) @ self.sway_terms
        return correlations.reshape(len(bands), rows.shape[1], -1) - self.half_energy[rows]


def _marginalize_mouth_offsets(log_likelihoods: np.ndarray) -> np.ndarray:
    maximum = log_likelihoods.max(axis=2)
    relative = np.exp(LIKELIHOOD_SCALE * (log_likelihoods - maximum[..., None]))
    return LIKELIHOOD_SCALE * maximum + np.log(relative.mean(axis=2))


def train_orientation_gp(
    bands: np.ndarray, labels: np.ndarray, orientations: np.ndarray, recordings: np.ndarray
) -> tuple[OrientationGp, np.ndarray, np.ndarray]:
    """Return the GP, cross-validated scores (clips, orientations) and each clip's fold.

    `bands` is (clips, bands, bins). `labels` index `orientations`, which are in radians.
    """
    sway_scale = estimate_sway_scale(bands, labels, recordings)
    kernel = MouthPoseKernel.from_orientations(orientations, sway_scale)
    bands = bands[:, : kernel.band_count]
    offsets = _initialize_mouth_offsets(bands, labels, sway_scale)
    for iteration in range(ITERATION_COUNT):
        _refine_mouth_offsets(kernel, bands, labels, offsets, np.random.default_rng(iteration))

    def fit_subset(rows: np.ndarray | slice) -> OrientationGp:
        return OrientationGp.fit(
            kernel, bands[rows], offsets[rows], orientations[labels[rows]], HEAVY_TAILED_OFFSETS
        )

    folds = _assign_offset_folds(labels, offsets, recordings)
    scores = np.empty((len(bands), len(orientations)))
    for held_out in (folds == fold for fold in np.unique(folds)):
        matcher = fit_subset(~held_out).build_matcher(orientations)
        scores[held_out] = _marginalize_mouth_offsets(
            matcher.compute_log_likelihoods(bands[held_out])
        )
    return fit_subset(slice(None)), scores, folds


def estimate_sway_scale(bands: np.ndarray, labels: np.ndarray, recordings: np.ndarray) -> float:
    """The sway, in units of 3 cm, from how the correlation within a class falls with frequency."""
    correlations = []
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        rows = rows[:: len(rows) // MAX_PAIRED_CLIPS + 1]
        first, second = np.triu_indices(len(rows), 1)
        # Clips of one recording share a mouth offset, so they count only if there are no others.
        is_independent = recordings[rows[first]] != recordings[rows[second]]
        if is_independent.any():
            first, second = first[is_independent], second[is_independent]
        spectra = bands[rows].transpose(1, 0, 2)
        correlations.append((spectra @ spectra.transpose(0, 2, 1))[:, first, second])
    if not (pairs := np.hstack(correlations)).size:
        return 1.0
    expected = compute_sway_correlation(SWAY_SCALES)
    agreement = expected @ np.median(pairs, axis=1) / np.linalg.norm(expected, axis=1)
    return float(SWAY_SCALES[agreement.argmax()])


def _initialize_mouth_offsets(
    bands: np.ndarray, labels: np.ndarray, sway_scale: float
) -> np.ndarray:
    """The first three principal components of the variation within classes, as (clips, 3)."""
    scaled_hz = max(sway_scale, 1.5) * BAND_CENTRES_HZ[: bands.shape[1]]
    is_linear = (LINEAR_RANGE_HZ[0] < scaled_hz) & (scaled_hz < LINEAR_RANGE_HZ[1])
    residuals = bands[:, is_linear].reshape(len(bands), -1)
    for label in np.unique(labels):
        residuals[labels == label] -= residuals[labels == label].mean(axis=0)
    offsets = residuals @ np.linalg.eigh(residuals.T @ residuals)[1][:, -3:].astype(float)
    return offsets / (offsets.std(axis=0) + 1e-9)


def _refine_mouth_offsets(
    kernel: MouthPoseKernel,
    bands: np.ndarray,
    labels: np.ndarray,
    offsets: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Set `offsets` in place to their posterior means under a GP fitted to the other clips."""
    orientations = kernel.orientations[labels]
    for held_out in np.array_split(rng.permutation(len(bands)), min(FOLD_COUNT, len(bands))):
        rows = np.delete(np.arange(len(bands)), held_out)
        gp = OrientationGp.fit(kernel, bands[rows], offsets[rows], orientations[rows], SWAY_OFFSETS)
        matcher = gp.build_matcher(kernel.orientations)
        log_likelihoods = matcher.compute_log_likelihoods(bands[held_out], labels[held_out])[:, 0]
        posterior = special.softmax(TRAINING_LIKELIHOOD_SCALE * log_likelihoods, axis=1)
        offsets[held_out] = posterior @ SWAY_OFFSETS
    offsets -= offsets.mean(axis=0)
    offsets /= offsets.std() + 1e-9


def _assign_offset_folds(
    labels: np.ndarray, offsets: np.ndarray, recordings: np.ndarray
) -> np.ndarray:
    """Clips with similar offsets share a fold, since a later talker never repeats an offset."""
    folds = np.empty(len(labels), int)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        takes = np.unique(recordings[rows], return_inverse=True)[1]
        if not takes.any():
            takes = np.arange(len(rows))
        angle = np.arctan2(*(np.bincount(takes, offsets[rows, axis]) for axis in (1, 2)))
        rank = angle.argsort().argsort()
        folds[rows] = (rank[takes] * FOLD_COUNT // len(rank) + 2 * label) % FOLD_COUNT
    return folds

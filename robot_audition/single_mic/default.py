"""The default method: room transfer function features, with no transcripts or clean speech."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from robot_audition.single_mic.envelope_classifier import score_envelopes, train_envelope_classifier
from robot_audition.single_mic.gp_kernel import MouthPoseKernel
from robot_audition.single_mic.labels import Labels, Pose, index_positions
from robot_audition.single_mic.model import (
    Method,
    Model,
    Prediction,
    compute_mean_orientation_deg,
    fit_softmax_scale,
)
from robot_audition.single_mic.orientation import (
    HEAVY_TAILED_OFFSETS,
    SWAY_OFFSETS,
    OrientationGp,
    train_orientation_gp,
)
from robot_audition.single_mic.position import KNOWN_POSITION_THRESHOLD, PositionClassifier
from robot_audition.single_mic.rtf_features import (
    extract_rtf_features,
    get_cepstral_envelope,
    get_fine_structure_bands,
)

CORRELATED_ERROR_FRACTION = 0.35  # of a segment's error; more speech does not average it out
# Clips of one recording share a mouth offset, so their cross-validation is optimistic.
SINGLE_TAKE_MAX_SCALE = 0.03
MAX_ENVELOPE_SCALE = 30.0  # nats for each unit of the envelope classifier's score
ENVELOPE_WEIGHT = 0.4  # discounts that score, which depends on the voice more than the GP's does
MIN_POSITION_PROBABILITY = 1e-4  # orientations are not scored at a less probable position


@dataclass(frozen=True)
class DefaultModel(Model):
    """The mappings have an entry for each position index with more than one orientation."""

    poses: tuple[Pose, ...]
    position_classifier: PositionClassifier
    orientation_models: Mapping[int, OrientationGp]
    envelope_weights: Mapping[int, np.ndarray]  # scaled to the GP's scores; empty in version 1
    orientation_scale: float  # converts the sum of both scores to log probabilities
    format_version: int = 2
    method = "default"

    @classmethod
    def fit(cls, features: np.ndarray, labels: Labels) -> Self:
        pose_positions = index_positions(labels.poses)[1]
        clip_positions = pose_positions[labels.classes]
        orientations = np.array([pose.orientation_rad for pose in labels.poses])
        gps, weights, gp_scores, envelope_scores, max_scale = {}, {}, [], [], 1.0
        for index in np.flatnonzero(np.bincount(pose_positions) > 1).tolist():
            rows, classes = clip_positions == index, np.flatnonzero(pose_positions == index)
            targets, recordings = labels.classes[rows] - classes[0], labels.recordings[rows]
            gps[index], scores, folds = train_orientation_gp(
                get_fine_structure_bands(features[rows]), targets, orientations[classes], recordings
            )
            gp_scores.append((scores, targets))
            weights[index], scores = train_envelope_classifier(
                get_cepstral_envelope(features[rows]), targets, folds
            )
            envelope_scores.append((scores, targets))
            if len(set(recordings)) <= len(classes):
                max_scale = SINGLE_TAKE_MAX_SCALE
        # Each score is calibrated alone: fitted together on precise takes, the GP would get all
        # of the weight, and nothing would be left to decide for a talker who misses the position.
        envelope_scale = ENVELOPE_WEIGHT * fit_softmax_scale(envelope_scores, MAX_ENVELOPE_SCALE)
        envelope_scale /= fit_softmax_scale(gp_scores, 1.0)
        total_scores = [
            (gp + envelope_scale * envelope, targets)
            for (gp, targets), (envelope, _) in zip(gp_scores, envelope_scores, strict=True)
        ]
        return cls(
            labels.poses,
            PositionClassifier.fit(features, clip_positions),
            gps,
            {index: envelope_scale * matrix for index, matrix in weights.items()},
            fit_softmax_scale(total_scores, max_scale),
        )

    def extract_features(self, segments: Sequence[np.ndarray]) -> np.ndarray:
        return extract_rtf_features(segments)

    def classify_features(self, mean: np.ndarray, count: int, seconds: float) -> Prediction:
        effective_count = count / (1 + CORRELATED_ERROR_FRACTION * (count - 1))
        similarity, stretch = self.position_classifier.compute_similarity(mean)
        best_index = int(similarity.argmax())
        strength = self.position_classifier.normalize_similarity(similarity)
        # Noise, a short word or moved furniture lower the similarity, and so the evidence.
        evidence_weight = effective_count * np.clip(strength, 0.1, 1.0)
        position_probabilities = special.softmax(
            self.position_classifier.scale * evidence_weight[best_index] * similarity
        )

        pose_positions = index_positions(self.poses)[1]
        probabilities = (position_probabilities / np.bincount(pose_positions))[pose_positions]
        estimate_deg = self.poses[int(np.argmax(pose_positions == best_index))].orientation_deg
        for index, gp in self.orientation_models.items():
            if position_probabilities[index] <= MIN_POSITION_PROBABILITY:
                continue
            classes = np.flatnonzero(pose_positions == index)
            scores = evidence_weight[index] * self._score_orientations(index, mean, stretch)
            conditional = special.softmax(scores[: len(classes)])
            probabilities[classes] = position_probabilities[index] * conditional
            if index == best_index:
                label_deg = self.poses[classes[conditional.argmax()]].orientation_deg or 0.0
                weights = special.softmax(scores) * gp.grid_prior
                estimate_deg = compute_mean_orientation_deg(gp.grid, weights, label_deg)
        known = strength[best_index] > KNOWN_POSITION_THRESHOLD * min(1.0, seconds / count) ** 0.5
        by_pose = dict(zip(self.poses, probabilities.tolist(), strict=True))
        return Prediction(by_pose, bool(known), estimate_deg)

    def _score_orientations(self, index: int, features: np.ndarray, stretch: float) -> np.ndarray:
        """Unnormalised log probabilities on the orientation grid of the position at `index`."""
        gp, rows = self.orientation_models[index], features[None]
        scores = gp.score_orientations(get_fine_structure_bands(rows, stretch))[0].astype(float)
        if self.envelope_weights:
            trained = score_envelopes(self.envelope_weights[index], get_cepstral_envelope(rows))[0]
            # The envelope cannot resolve a gap between trained orientations, so only the GP does.
            scores += trained[gp.grid_neighbours].max(axis=1)
        return self.orientation_scale * scores

    def validate_model(self) -> None:
        super().validate_model()
        for index in self.orientation_models:
            self._score_orientations(index, self.position_classifier.means[0], 0.0)

    def to_arrays(self) -> dict[str, np.ndarray]:
        classifier = self.position_classifier
        scalars = classifier.impostor_similarity, classifier.scale, self.orientation_scale
        arrays = {
            "means": classifier.means,
            "usual": classifier.target_similarity,
            "scalars": np.array(scalars),
        }
        for index, gp in self.orientation_models.items():
            arrays[f"spread_{index}"] = np.array(gp.kernel.sway_scale)
            arrays[f"powers_{index}"] = gp.kernel.powers
            arrays[f"mixing_{index}"] = gp.kernel.mixing
            arrays[f"weights_{index}"] = gp.weights
        return arrays | {f"envelope_{i}": weights for i, weights in self.envelope_weights.items()}

    @classmethod
    def from_arrays(
        cls, poses: tuple[Pose, ...], arrays: Mapping[str, np.ndarray], version: int
    ) -> Self:
        """Version 1 has no envelope classifier, and a Gaussian prior on the mouth offset."""
        impostor_similarity, position_scale, orientation_scale = arrays["scalars"].tolist()
        pose_positions = index_positions(poses)[1]
        orientations = np.array([pose.orientation_rad for pose in poses])
        offsets = HEAVY_TAILED_OFFSETS if version > 1 else SWAY_OFFSETS
        gps = {}
        for index in np.flatnonzero(np.bincount(pose_positions) > 1).tolist():
            kernel = MouthPoseKernel(
                orientations[pose_positions == index],
                float(arrays[f"spread_{index}"]),
                arrays[f"powers_{index}"],
                arrays[f"mixing_{index}"],
            )
            gps[index] = OrientationGp(kernel, arrays[f"weights_{index}"], offsets)
        classifier = PositionClassifier(
            arrays["means"], arrays["usual"], impostor_similarity, position_scale
        )
        weights = {index: arrays[f"envelope_{index}"] for index in gps} if version > 1 else {}
        return cls(poses, classifier, gps, weights, orientation_scale, version)


DEFAULT_METHOD = Method("default", extract_rtf_features, DefaultModel.fit)

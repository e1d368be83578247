"""Cross-validation, and the experiments behind the paper's tables, for any set of clips."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robot_audition.errors import InputError
from robot_audition.single_mic.labels import Clip, Labels, Pose, index_positions
from robot_audition.single_mic.model import Method, Prediction
from robot_audition.single_mic.vad import RATE_HZ

FOLD_COUNT = 4  # as in the paper
TRAIN_ONLY_FOLD = -1  # the fold of a clip that is never tested
MIN_CONFUSION_FRACTION = 0.15  # of a class's clips


@dataclass(frozen=True)
class EvaluationResult:
    """Held-out predictions and their true labels."""

    truth: list[Pose]
    predictions: list[Prediction]
    predicted_poses: list[Pose]

    def compute_accuracy(self, pose: Pose | None = None) -> float:
        """The percentage with both labels correct, of one class or of all."""
        pairs = zip(self.truth, self.predicted_poses, strict=True)
        return _compute_percentage(
            [truth == predicted for truth, predicted in pairs if pose in (None, truth)]
        )

    def compute_metrics(self) -> dict[str, float]:
        """Percentages, and one error in degrees. Metrics that the labels lack are omitted."""
        rows = list(zip(self.truth, self.predicted_poses, self.predictions, strict=True))
        metrics = {"position": _compute_percentage([t.position == s.position for t, s, _ in rows])}
        if len({pose.orientation_deg for pose in self.truth} - {None}) > 1:
            metrics["position and orientation"] = self.compute_accuracy()
            facing = [(t, p) for t, _, a in rows if (p := a.facing_probability) is not None]
            metrics["facing or not"] = _compute_percentage(
                [t.is_facing == (p > 0.5) for t, p in facing]
            )
            errors = [
                abs((a.orientation_estimate_deg - t.orientation_deg + 180) % 360 - 180)
                for t, _, a in rows
                if a.orientation_estimate_deg is not None and t.orientation_deg is not None
            ]
            metrics["mean orientation error (degrees)"] = _compute_percentage(errors) / 100
        metrics["mean confidence"] = _compute_percentage(
            [prediction.confidence for prediction in self.predictions]
        )
        metrics["marked unknown"] = _compute_percentage(
            [not prediction.known for prediction in self.predictions]
        )
        return {name: value for name, value in metrics.items() if not np.isnan(value)}

    def find_confusions(self) -> list[tuple[Pose, Pose, float]]:
        """Frequent (true class, predicted class, percentage of its clips), in descending order."""
        totals, pairs = (
            Counter(self.truth),
            Counter(zip(self.truth, self.predicted_poses, strict=True)),
        )
        fractions = [(a, b, count / totals[a]) for (a, b), count in pairs.items() if a != b]
        frequent = [
            (a, b, 100 * fraction)
            for a, b, fraction in fractions
            if fraction >= MIN_CONFUSION_FRACTION
        ]
        return sorted(frequent, key=lambda confusion: -confusion[2])


def _compute_percentage(values: Sequence[float]) -> float:
    return 100 * float(np.mean(values)) if len(values) else np.nan


def assign_recording_folds(labels: Labels, count: int = FOLD_COUNT) -> np.ndarray:
    """A fold for each clip: one for a whole recording, and each class spread over them all."""
    recordings = np.unique(labels.recordings, return_inverse=True)[1]
    recording_folds = np.full(recordings.max() + 1, TRAIN_ONLY_FOLD)
    for class_index, pose in enumerate(labels.poses):
        class_recordings = np.array(list(dict.fromkeys(recordings[labels.classes == class_index])))
        unassigned = class_recordings[recording_folds[class_recordings] == TRAIN_ONLY_FOLD]
        # Neighbours in the manifest stay together: they were probably recorded together.
        recording_folds[unassigned] = (
            np.arange(len(unassigned)) * min(count, len(unassigned)) // max(len(unassigned), 1)
        )
        if len(set(recording_folds[class_recordings])) < 2:
            raise InputError(
                f"The class '{pose}' cannot be tested on a recording that it was not trained on: "
                "give at least two recordings of each class, or a second manifest as --test"
            )
    return recording_folds[recordings]


@dataclass(frozen=True)
class Experiment:
    method: Method
    labels: Labels
    features: np.ndarray
    seconds: np.ndarray
    folds: np.ndarray

    @classmethod
    def from_clips(
        cls,
        method: Method,
        clips: Sequence[Clip],
        tests: Sequence[Clip] = (),
        folds: int = FOLD_COUNT,
    ) -> "Experiment":
        """Cross-validation over `clips`, or training on them and testing on `tests`."""
        Labels.from_clips(clips).validate_for_training()
        if untrained := {clip.pose for clip in tests} - {clip.pose for clip in clips}:
            raise InputError(
                f"The tested class '{untrained.pop()}' is not trained: check its label"
            )
        if shared := {clip.recording for clip in tests} & {clip.recording for clip in clips}:
            raise InputError(f"{min(shared)} is both trained and tested on: list it only once")
        all_clips = [*clips, *tests]
        labels, segments = Labels.from_clips(all_clips), [clip.samples for clip in all_clips]
        explicit_folds = np.repeat([TRAIN_ONLY_FOLD, 0], [len(clips), len(tests)])
        split = explicit_folds if tests else assign_recording_folds(labels, folds)
        seconds = np.array([len(segment) / RATE_HZ for segment in segments])
        return cls(method, labels, method.extract_features(segments), seconds, split)

    def evaluate_poses(self, poses: Sequence[Pose] | None = None) -> EvaluationResult:
        """Train and test with these classes alone."""
        selected = set(self.labels.poses if poses is None else poses)
        rows = np.array([pose in selected for pose in self.labels.poses])[self.labels.classes]
        truth, predictions = [], []
        for fold in np.unique(self.folds[rows & (self.folds != TRAIN_ONLY_FOLD)]):
            training_rows = rows & (self.folds != fold)
            model = self.method.fit_model(self.features[training_rows], self.labels[training_rows])
            for row in np.flatnonzero(rows & ~training_rows):
                truth.append(self.labels.poses[self.labels.classes[row]])
                predictions.append(
                    model.classify_features(self.features[row], 1, self.seconds[row])
                )
        return EvaluationResult(truth, predictions, [prediction.pose for prediction in predictions])

    def select_nearest_poses(self, orientation_deg: float) -> list[Pose]:
        """At each position, the class whose absolute orientation is nearest `orientation_deg`."""
        poses = self.labels.poses
        return [
            min(
                (pose for pose in poses if pose.position == position),
                key=lambda pose: (
                    round(abs(abs(np.degrees(pose.orientation_rad)) - orientation_deg)),
                    -pose.orientation_rad,
                ),
            )
            for position in index_positions(poses)[0]
        ]

    def compute_accuracy_tables(self, overall: EvaluationResult) -> dict[str, dict[Pose, float]]:
        """Class accuracies in the paper's experiments. `overall` is `evaluate_poses()`."""
        poses, facing = self.labels.poses, self.select_nearest_poses(0)
        if len(facing) == len(poses):
            return {"position": _compute_class_accuracies(overall)}
        tables = {
            "position": _compute_class_accuracies(self.evaluate_poses(facing)),
            "both": _compute_class_accuracies(overall),
        }
        tables["orientation"] = self._evaluate_per_position(poses)
        two_orientations = list(dict.fromkeys([*facing, *self.select_nearest_poses(90)]))
        if len(facing) < len(two_orientations) < len(poses):
            tables["orientation of two"] = self._evaluate_per_position(two_orientations)
            tables["both of two"] = _compute_class_accuracies(self.evaluate_poses(two_orientations))
        return tables

    def _evaluate_per_position(self, poses: Sequence[Pose]) -> dict[Pose, float]:
        groups = [
            [p for p in poses if p.position == position] for position in index_positions(poses)[0]
        ]
        results = [self.evaluate_poses(group) for group in groups if len(group) > 1]
        return {
            pose: value
            for result in results
            for pose, value in _compute_class_accuracies(result).items()
        }


def _compute_class_accuracies(result: EvaluationResult) -> dict[Pose, float]:
    correct_counts = Counter(
        a for a, b in zip(result.truth, result.predicted_poses, strict=True) if a == b
    )
    return {
        pose: 100 * correct_counts[pose] / count for pose, count in Counter(result.truth).items()
    }

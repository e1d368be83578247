"""A single-microphone evaluation in words: each accuracy beside chance, and what to record next."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from robot_audition.single_mic.evaluation import TRAIN_ONLY_FOLD, EvaluationResult, Experiment
from robot_audition.single_mic.labels import Pose

# Lower bounds on the fraction of the errors of guessing that the model avoids (Cohen's kappa).
GRADES = {0.9: "reliable", 0.7: "usually right", 0.2: "better than guessing, but often wrong"}
LOWEST_GRADE = "no better than guessing"
MIN_CLASS_ACCURACY = 85.0  # percent; a class below it is recommended for more takes
MAX_USEFUL_TAKES = 20  # more takes of a class gain little
MAX_UNKNOWN_PERCENT = 10.0
MAX_LISTED_CLASSES = 4


@dataclass(frozen=True)
class Verdict:
    subject: str
    correct_count: int
    clip_count: int
    baseline_accuracy: float  # accuracy of always predicting the most frequent label

    @property
    def accuracy(self) -> float:
        return self.correct_count / self.clip_count

    @property
    def grade(self) -> str:
        kappa = (self.accuracy - self.baseline_accuracy) / (1 - self.baseline_accuracy)
        return next((grade for bound, grade in GRADES.items() if kappa >= bound), LOWEST_GRADE)


def format_position(pose: Pose) -> str:
    """An azimuth gets a preposition, which distinguishes it from an orientation."""
    return pose.position.name if pose.position.is_named else f"at {pose.position.name}°"


def format_orientation(pose: Pose) -> str:
    return "any way" if pose.orientation_deg is None else f"turned {pose.orientation_deg:g}°"


def format_pose(pose: Pose) -> str:
    if pose.orientation_deg is None:
        return format_position(pose)
    return f"{format_position(pose)} {format_orientation(pose)}"


def compute_verdicts(result: EvaluationResult) -> list[Verdict]:
    """One verdict for each question to which the tested clips have more than one true label."""
    rows = list(zip(result.truth, result.predicted_poses, result.predictions, strict=True))
    pairs_by_subject: dict[str, Sequence[tuple[Hashable, Hashable]]] = {
        "Position": [(true.position, predicted.position) for true, predicted, _ in rows],
        "Facing or not": [
            (true.is_facing, probability > 0.5)
            for true, _, prediction in rows
            if (probability := prediction.facing_probability) is not None
        ],
        "Orientation": [
            (true.orientation_deg, predicted.orientation_deg)
            for true, predicted, _ in rows
            if true.orientation_deg is not None
        ],
    }
    return [
        Verdict(subject, sum(a == b for a, b in pairs), len(pairs), max(counts) / len(pairs))
        for subject, pairs in pairs_by_subject.items()
        if len(counts := Counter(true for true, _ in pairs).values()) > 1
    ]


def recommend_recordings(experiment: Experiment, result: EvaluationResult) -> list[str]:
    """The next steps, most useful first."""
    steps, labels = [], experiment.labels
    is_cross_validated = TRAIN_ONLY_FOLD not in experiment.folds
    is_trained = is_cross_validated | (experiment.folds == TRAIN_ONLY_FOLD)
    takes = set(zip(labels.classes[is_trained], labels.recordings[is_trained], strict=True))
    take_counts = Counter(labels.poses[index] for index, _ in takes)
    if (unknown := result.compute_metrics()["marked unknown"]) > MAX_UNKNOWN_PERCENT:
        steps.append(
            f"{unknown:.0f}% of the clips matched no trained position. If the microphone or the "
            "furniture has moved, enrol again. Otherwise add takes that vary as the talkers do."
        )
    for true, predicted, _ in result.find_confusions():
        if true.position != predicted.position:
            steps.append(
                f"The positions “{format_position(true)}” and “{format_position(predicted)}” are "
                "confused. Record them at least half a metre apart, or give them one name."
            )
            break
    accuracies = {pose: result.compute_accuracy(pose) for pose in dict.fromkeys(result.truth)}
    weak = sorted(
        (pose for pose, accuracy in accuracies.items() if accuracy < MIN_CLASS_ACCURACY),
        key=accuracies.__getitem__,
    )
    if improvable := [pose for pose in weak if take_counts[pose] < MAX_USEFUL_TAKES]:
        listed = "; ".join(
            f"{format_pose(pose)} ({accuracies[pose]:.0f}% right, takes: {take_counts[pose]})"
            for pose in improvable[:MAX_LISTED_CLASSES]
        )
        steps.append(
            "Record more takes, stepping away and back for each: run enroll again with a higher "
            f"--takes. The weakest classes are: {listed}."
        )
    elif weak:
        steps.append(
            "More takes will gain little. Mark each position on the floor, or enrol fewer "
            "orientations, and record again."
        )
    if is_cross_validated:
        steps.append(
            "Record another person, or on another day, and give that manifest as --test. It is a "
            "stricter check than this one."
        )
    return steps

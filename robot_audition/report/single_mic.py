"""The page of `single-mic evaluate`: a verdict, confusion matrices and the paper's experiments."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robot_audition.errors import Problem
from robot_audition.io.messages.markers import COLOURS
from robot_audition.io.single_mic.gcc_phat_baseline import BaselineDirections
from robot_audition.report.page import create_figure, encode_figure_uri, write_page
from robot_audition.report.single_mic_verdict import (
    compute_verdicts,
    format_orientation,
    format_pose,
    format_position,
    recommend_recordings,
)
from robot_audition.single_mic.evaluation import TRAIN_ONLY_FOLD, EvaluationResult, Experiment
from robot_audition.single_mic.labels import Pose
from robot_audition.single_mic.rtf_features import get_fine_structure_bands

MARKER_SHAPES = "os^Dv<>PX"
MAX_PLOT_POINTS = 900
MAX_MATRIX_CLASSES = 40  # a larger matrix is unreadable; the list of confusions remains
PLOTTED_RTF_BANDS = 8  # those that the default method relies on most


def write_evaluation(
    path: Path,
    title: str,
    experiment: Experiment,
    result: EvaluationResult,
    directions: BaselineDirections | None = None,
    problems: Sequence[Problem] = (),
) -> None:
    """`result` is `experiment.evaluate_poses()`."""
    poses, tables = experiment.labels.poses, experiment.compute_accuracy_tables(result)
    facing, medians = experiment.select_nearest_poses(0), directions.medians if directions else {}
    middle = [pose for pose in poses if pose.position == facing[len(facing) // 2].position]
    plots = {
        "Clips by position, facing the microphone": (facing, format_position),
        f"Clips by orientation, {format_position(middle[0])}": (middle, format_orientation),
    }
    matrices = {
        "position": _build_confusion_matrix(result, poses, format_position),
        "orientation": _build_confusion_matrix(
            result, _sort_by_orientation(poses), format_orientation
        ),
    }
    if 1 < len(facing) < len(poses):
        matrices["position and orientation"] = _build_confusion_matrix(result, poses, format_pose)
    write_page(
        path,
        "single_mic.html",
        title=title,
        method=experiment.method.name,
        fold_count=0 if TRAIN_ONLY_FOLD in experiment.folds else len(set(experiment.folds)),
        clip_count=len(result.truth),
        metrics=result.compute_metrics(),
        verdicts=compute_verdicts(result),
        next_steps=recommend_recordings(experiment, result),
        problems=problems,
        confusions=[
            (format_pose(true), format_pose(predicted), percentage)
            for true, predicted, percentage in result.find_confusions()
        ],
        positions=[(format_position(p), tables["position"].get(p), medians.get(p)) for p in facing],
        position_average=_compute_mean(list(tables["position"].values())),
        grids={name: _build_accuracy_grid(poses, values) for name, values in tables.items()},
        csp=_build_accuracy_grid(poses, medians) if directions else None,
        csp_unit=directions.unit if directions else "",
        matrices={name: matrix for name, matrix in matrices.items() if matrix},
        plots={
            heading: _plot_principal_components(experiment, plotted, format_label)
            for heading, (plotted, format_label) in plots.items()
            if len(plotted) > 1
        },
    )


def _sort_by_orientation(poses: Iterable[Pose]) -> list[Pose]:
    return sorted(poses, key=lambda pose: pose.orientation_deg or 0.0)


def _compute_mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def _build_accuracy_grid(poses: Sequence[Pose], values: Mapping[Pose, float]) -> dict[str, Any]:
    """Positions as rows and orientations as columns, with their averages."""
    listed = [pose for pose in poses if pose in values]
    columns = list(dict.fromkeys(map(format_orientation, _sort_by_orientation(listed))))
    cells = {(format_position(pose), format_orientation(pose)): values[pose] for pose in listed}
    rows = {name: [cells.get((name, column)) for column in columns] for name, _ in cells}
    return {
        "columns": columns,
        "rows": [(name, row, _compute_mean(row)) for name, row in rows.items()],
        "averages": [
            *map(_compute_mean, zip(*rows.values(), strict=True)),
            _compute_mean(list(cells.values())),
        ],
    }


def _build_confusion_matrix(
    result: EvaluationResult, poses: Sequence[Pose], format_label: Callable[[Pose], str]
) -> dict[str, list[int]] | None:
    """For each true label, the number of its clips with each predicted label."""
    labels = list(dict.fromkeys(map(format_label, poses)))
    if not 1 < len(labels) <= MAX_MATRIX_CLASSES:
        return None
    pairs = zip(result.truth, result.predicted_poses, strict=True)
    counts = Counter((format_label(true), format_label(predicted)) for true, predicted in pairs)
    return {true: [counts[true, predicted] for predicted in labels] for true in labels}


def _plot_principal_components(
    experiment: Experiment, poses: Sequence[Pose], format_label: Callable[[Pose], str]
) -> str:
    """The URI of a scatter plot of the clips of `poses` on their first two principal components."""
    labels = experiment.labels
    class_indices = [labels.poses.index(pose) for pose in poses]
    rows = np.flatnonzero(np.isin(labels.classes, class_indices))
    rows = np.random.default_rng(0).permutation(rows)[:MAX_PLOT_POINTS]
    points, classes = experiment.features[rows], labels.classes[rows]
    if experiment.method.name == "default":
        points = get_fine_structure_bands(points)[:, :PLOTTED_RTF_BANDS].reshape(len(rows), -1)
    points = points - points.mean(axis=0)
    eigenvalues, eigenvectors = np.linalg.eigh(points @ points.T)
    components = (eigenvectors * np.sqrt(np.abs(eigenvalues)))[:, :-3:-1]
    figure = create_figure(5, 3.8)
    axes = figure.add_subplot(
        xlabel="First principal component", ylabel="Second principal component"
    )
    handles = [
        axes.scatter(
            components[classes == class_index, 0],
            components[classes == class_index, 1],
            s=18,
            c=COLOURS[index % len(COLOURS)],
            marker=MARKER_SHAPES[index % len(MARKER_SHAPES)],
            alpha=0.75,
            linewidths=0,
        )
        for index, class_index in enumerate(class_indices)
    ]
    names = [format_label(pose) for pose in poses]
    legend = figure.legend(handles, names, loc="outside upper center", ncols=3, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)  # a position's name is not a formula
    return encode_figure_uri(figure)

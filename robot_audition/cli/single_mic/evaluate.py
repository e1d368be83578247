"""`robot-audition single-mic evaluate`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from robot_audition.cli.console import print_message, print_problems, print_table
from robot_audition.cli.single_mic.train import (
    ChannelOption,
    CleanSpeechOption,
    ManifestArgument,
    MethodOption,
    load_method,
    validate_method,
    validate_output_path,
)

if TYPE_CHECKING:
    from robot_audition.single_mic.evaluation import EvaluationResult

MAX_LISTED_CONFUSIONS = 6


def evaluate_method(
    manifest: ManifestArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write.")] = Path(
        "evaluation.html"
    ),
    method: MethodOption = "default",
    clean: CleanSpeechOption = None,
    channel: ChannelOption = 0,
    folds: Annotated[int, typer.Option(min=2, max=20, metavar="N", help="Number of folds.")] = 4,
    test: Annotated[
        Path | None,
        typer.Option(metavar="MANIFEST", help="Test on these recordings; do not cross-validate."),
    ] = None,
    spacing: Annotated[
        float | None,
        typer.Option(min=0.005, max=5, metavar="M", help="Metres between channels 0 and 1."),
    ] = None,
) -> None:
    """Cross-validate a method on a manifest, and write a report."""
    from robot_audition.io.single_mic.clips import read_clips
    from robot_audition.io.single_mic.gcc_phat_baseline import estimate_csp_directions
    from robot_audition.io.single_mic.manifest import read_manifest
    from robot_audition.report.single_mic import write_evaluation
    from robot_audition.single_mic.evaluation import Experiment

    validate_method(method, clean)
    entries, test_entries = read_manifest(manifest), read_manifest(test) if test else []
    page = out / "evaluation.html" if out.is_dir() or not out.suffix else out
    validate_output_path(page, entries + test_entries, manifest, test, clean)
    clips, problems = read_clips(entries, channel)
    tests, test_problems = read_clips(test_entries, channel, for_training=False)
    print_problems(problems := problems + test_problems)
    experiment = Experiment.from_clips(load_method(clean), clips, tests, folds)
    print_evaluation_result(overall := experiment.evaluate_poses())
    directions = estimate_csp_directions(test_entries or entries, spacing)
    title = f"One microphone: {(test or manifest).name}"
    write_evaluation(page, title, experiment, overall, directions, problems)
    print_message(f"Report: {page}")


def print_evaluation_result(result: "EvaluationResult") -> None:
    metrics = result.compute_metrics().items()
    rows = [(name if name.endswith("(degrees)") else f"{name} (%)", x) for name, x in metrics]
    print_table([f"{len(result.truth)} held-out clips", ""], rows)
    confusions = result.find_confusions()
    for truth, predicted, percentage in confusions[:MAX_LISTED_CONFUSIONS]:
        print_message(f"'{truth}' is taken for '{predicted}' in {percentage:.0f}% of its clips.")
    if len(confusions) > MAX_LISTED_CONFUSIONS:
        print_message(
            f"{len(confusions) - MAX_LISTED_CONFUSIONS} more pairs are confused less often."
        )
    if not confusions:
        print_message("No class is often taken for another.")

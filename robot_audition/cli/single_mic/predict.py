"""`robot-audition single-mic predict`"""

from pathlib import Path
from typing import Annotated

import typer

from robot_audition.cli.console import print_message, print_problems, print_table
from robot_audition.cli.single_mic.train import validate_output_path
from robot_audition.errors import InputError
from robot_audition.io.files.atomic import write_text

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


def predict_poses(
    model_file: Annotated[
        Path,
        typer.Argument(metavar="MODEL", help="A model from `train`, or the directory of `enroll`."),
    ],
    inputs: Annotated[
        list[Path], typer.Argument(metavar="MANIFEST|AUDIO...", help="The recordings.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The CSV to write. Default: print a table.")
    ] = None,
    each_utterance: Annotated[
        bool, typer.Option("--each-utterance", help="A row for each utterance, not each file.")
    ] = False,
    channel: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Which channel to use. Default: as in training."),
    ] = None,
) -> None:
    """Predict the talker's position and orientation in each recording."""
    from robot_audition.io.files.csv_table import format_csv
    from robot_audition.io.single_mic.clips import create_no_speech_problem, read_utterances
    from robot_audition.io.single_mic.manifest import ManifestEntry, read_unlabelled_manifest
    from robot_audition.io.single_mic.predictions_csv import (
        COLUMNS,
        EXTRA_COLUMNS,
        format_prediction_cells,
    )
    from robot_audition.io.single_mic_model import load_model

    model_file = model_file / "model.npz" if model_file.is_dir() else model_file
    model, trained_channel = load_model(model_file)
    channel = trained_channel if channel is None else channel
    entries: list[ManifestEntry] = []
    for path in inputs:
        if path.is_dir():
            raise InputError(
                f"{path} is a directory: give its files, as {path}/*.wav, or a manifest"
            )
        is_table = path.suffix.lower() in TABLE_SUFFIXES
        entries += (
            read_unlabelled_manifest(path) if is_table else [ManifestEntry(str(path), path, "")]
        )
    if out:
        validate_output_path(out, entries, model_file, *inputs)
    rows, silent = [], []
    for entry in entries:
        utterances = read_utterances(entry, channel)
        if each_utterance:
            file_rows = [
                format_prediction_cells(prediction)
                | {"start_s": f"{u.start_s:.2f}", "end_s": f"{u.end_s:.2f}"}
                for u in utterances
                if (prediction := model.predict_segments(u.split_segments()))
            ]
        else:
            prediction = model.predict_segments(
                segment for u in utterances for segment in u.split_segments()
            )
            file_rows = [format_prediction_cells(prediction)] if prediction else []
        if not file_rows:
            silent.append(entry)
        rows += [
            {"file": entry.file, **cells} for cells in file_rows or [format_prediction_cells(None)]
        ]
    header = [*COLUMNS, *(EXTRA_COLUMNS if out else ()), *["start_s", "end_s"] * each_utterance]
    table = [[row.get(column, "") for column in header] for row in rows]
    if out:
        write_text(out, format_csv(header, table))
        print_message(f"Wrote {out}")
    else:
        print_table(header, table)
    print_problems([create_no_speech_problem(silent, channel)] if silent else [])

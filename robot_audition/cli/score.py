"""`robot-audition score`."""

import json
import math
from pathlib import Path
from typing import Annotated

import typer

from robot_audition.cli.console import print_table
from robot_audition.errors import InputError
from robot_audition.evaluation.der import COLLAR_S, compute_frame_der, compute_standard_der
from robot_audition.io.files.rttm import read_rttm

LABELS = {
    "frame_der": "Frame DER, speakers by name",
    "frame_der_paired": "Frame DER, names paired at best",
    "der": "Standard DER",
    "missed": "  missed",
    "false_alarm": "  false alarm",
    "confusion": "  confusion",
}


def score_turns(
    reference: Annotated[Path, typer.Argument(help="The reference turns, as RTTM.")],
    turns: Annotated[
        Path, typer.Argument(help="The turns to score, as RTTM, or a directory that `track` wrote.")
    ],
    collar: Annotated[
        float,
        typer.Option(
            min=0,
            max=10,
            help="Seconds either side of a reference boundary that the standard DER leaves out.",
        ),
    ] = COLLAR_S,
    skip_overlap: Annotated[
        bool, typer.Option("--skip-overlap", help="Leave overlap out of the standard DER.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score turns against a reference: Christensen and Barker's frame DER and the standard DER."""
    if math.isnan(collar):
        raise InputError("--collar=nan is not a number: expected 0 to 10 seconds")
    reference_turns = read_rttm(reference)
    hypothesis = read_rttm(turns / "turns.rttm" if turns.is_dir() else turns)
    rates: dict[str, float | None] = dict.fromkeys(LABELS)
    rates["frame_der_paired"] = compute_frame_der(reference_turns, hypothesis, by_name=False)
    if {turn.speaker.name for turn in reference_turns} & {turn.speaker.name for turn in hypothesis}:
        rates["frame_der"] = compute_frame_der(reference_turns, hypothesis)
    rates |= compute_standard_der(reference_turns, hypothesis, collar, skip_overlap)._asdict()
    if as_json:
        print(json.dumps({key: value and round(value, 3) for key, value in rates.items()}))
    else:
        rows = [(LABELS[key], value) for key, value in rates.items() if value is not None]
        print_table(["measure", "%"], rows)

"""`robot-audition single-mic train` and `train-clean`, and what `evaluate` shares with them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from robot_audition.cli.console import print_message, print_problems
from robot_audition.errors import InputError
from robot_audition.io.files.atomic import validate_output_paths

if TYPE_CHECKING:
    from robot_audition.io.single_mic.manifest import ManifestEntry
    from robot_audition.single_mic.model import Method
    from robot_audition.single_mic.paper.phonemes import PhonemeModels


ManifestArgument = Annotated[
    Path, typer.Argument(metavar="MANIFEST", help="CSV with `file,position_deg,orientation_deg`.")
]
MethodOption = Annotated[Literal["default", "paper"], typer.Option("--method", help="The method.")]
CleanSpeechOption = Annotated[
    Path | None,
    typer.Option(
        "--clean",
        metavar="DIR|FILE",
        help="For the paper's method: clean speech, or a model from `train-clean`.",
    ),
]
ChannelOption = Annotated[
    int, typer.Option("--channel", min=0, metavar="N", help="Which channel to use, from 0.")
]
ModelOutputOption = Annotated[
    Path, typer.Option("--out", metavar="MODEL", help="The file to write.")
]


def train_model(
    manifest: ManifestArgument,
    out: ModelOutputOption,
    method: MethodOption = "default",
    clean: CleanSpeechOption = None,
    channel: ChannelOption = 0,
) -> None:
    """Learn the positions and orientations in a manifest's recordings."""
    from robot_audition.io.single_mic.clips import read_clips
    from robot_audition.io.single_mic.manifest import read_manifest
    from robot_audition.io.single_mic_model import save_model

    validate_method(method, clean)
    entries = read_manifest(manifest)
    validate_output_path(out, entries, manifest, clean)
    clips, problems = read_clips(entries, channel)
    print_problems(problems)
    model = load_method(clean).train(clips)
    save_model(out, model, channel)
    positions = {pose.position for pose in model.poses}
    print_message(
        f"Classes: {len(model.poses)}. Positions: {len(positions)}. Clips of speech: {len(clips)}."
    )
    print_message(f"Wrote {out}")


def train_clean_model(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="Dry speech with text.tsv or phone label files.")
    ],
    out: ModelOutputOption,
) -> None:
    """Train the paper's clean-speech model once, to give to `train` as --clean."""
    from robot_audition.io.single_mic_model import save_clean_model

    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory: give the directory of clean speech")
    validate_output_path(out, [], directory)
    save_clean_model(out, _load_phoneme_models(directory))
    print_message(f"Wrote {out}")


def validate_method(name: str, clean: Path | None) -> None:
    if name == "paper" and clean is None:
        raise InputError("The paper's method needs clean speech: give it as --clean")
    if name != "paper" and clean is not None:
        raise InputError("Only the paper's method uses --clean: add --method paper, or drop it")


def load_method(clean: Path | None) -> "Method":
    """The paper's method if there is clean speech, and otherwise the default."""
    if clean is None:
        from robot_audition.single_mic.default import DEFAULT_METHOD

        return DEFAULT_METHOD
    from robot_audition.single_mic.paper.model import create_paper_method

    return create_paper_method(_load_phoneme_models(clean))


def validate_output_path(
    out: Path, entries: Sequence["ManifestEntry"], *inputs: Path | None
) -> None:
    """Raise if `out` is one of the inputs, their recordings, or inside an input directory."""
    contents = [file for path in inputs if path and path.is_dir() for file in path.rglob("*")]
    validate_output_paths([out], [*inputs, *contents, *(entry.path for entry in entries)])


def _load_phoneme_models(path: Path) -> "PhonemeModels":
    if not path.is_dir():
        from robot_audition.io.single_mic_model import load_clean_model

        return load_clean_model(path)
    from robot_audition.io.single_mic.clean_speech_corpus import read_clean_speech
    from robot_audition.single_mic.paper.training import train_phonemes

    sentences, problems = read_clean_speech(path)
    print_problems(problems)
    return train_phonemes(sentences)

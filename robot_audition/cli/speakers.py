"""`robot-audition speakers`: enroll, list and remove the voices that `track` names."""

from pathlib import Path
from typing import Annotated

import typer

from robot_audition.cli.console import print_message, print_table
from robot_audition.cli.options import SpeakerModelOption

app = typer.Typer(no_args_is_help=True, help="Enroll voices, so that outputs carry people's names.")

NameArgument = Annotated[str, typer.Argument(help="The person's name.")]
DatabaseOption = Annotated[
    Path, typer.Option("--speaker-db", metavar="DIR", help="The speaker database.")
]
UnusedModelOption = Annotated[
    str | None,
    typer.Option("--speaker-model", metavar="NAME|FILE", help="Accepted, and not needed here."),
]


@app.command("enroll")
def enroll_speaker(
    name: NameArgument,
    audio: Annotated[Path, typer.Argument(help="That person alone, speaking for 10 s or more.")],
    directory: DatabaseOption,
    model_name: SpeakerModelOption = None,
) -> None:
    """Store a person's voice under a name. Enrolling a name again adds to its speech."""
    from robot_audition.acoustics.pretrained_speaker_model import load_speaker_model
    from robot_audition.io.speaker_database import SpeakerDatabase
    from robot_audition.pipeline.enrolment import enroll_samples, read_enrolment_audio

    samples, rate = read_enrolment_audio(audio)
    model = load_speaker_model(model_name) if model_name else None
    added_s, total_s = enroll_samples(name, samples, rate, SpeakerDatabase(directory, model), model)
    print_message(f"Enrolled {name} from {added_s:.1f} s of speech ({total_s:.1f} s in all)")


@app.command("list")
def list_speakers(directory: DatabaseOption, _model_name: UnusedModelOption = None) -> None:
    """Print the enrolled names."""
    from robot_audition.io.speaker_database import SpeakerDatabase

    if durations := SpeakerDatabase(directory).read_durations():
        print_table(["name", "speech_s"], durations.items())
    else:
        print_message(f"Nobody is enrolled in {directory}")


@app.command("remove")
def remove_speaker(
    name: NameArgument, directory: DatabaseOption, _model_name: UnusedModelOption = None
) -> None:
    """Delete a name and its voice."""
    from robot_audition.io.speaker_database import SpeakerDatabase

    SpeakerDatabase(directory).remove(name)
    print_message(f"Removed {name}")

"""`robot-audition demo`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from robot_audition.cli.console import print_message
from robot_audition.cli.single_mic.demo import run_single_mic_demo
from robot_audition.cli.track import run_single_job
from robot_audition.pipeline.job import Job

DESCRIPTIONS = {
    "meeting": "finding four simulated talkers from a rotating head whose gyro drifts",
    "driving": "locating three simulated talkers and two sounds from a robot that drives",
    "dialogue": "following two simulated talkers while the robot speaks too",
}


def run_demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The output directory.")] = Path("demo"),
    scene: Annotated[
        Literal["meeting", "driving", "dialogue"],
        typer.Option(help="What to simulate. The meeting also tries one microphone."),
    ] = "meeting",
) -> None:
    """Simulate a minute of real speech round a robot, track it and write the report."""
    from robot_audition.simulation import random_scene
    from robot_audition.simulation.files import write_meeting
    from robot_audition.simulation.meeting import simulate

    create_scene = {
        "meeting": random_scene.create_demo_scene,
        "driving": random_scene.create_driving_demo_scene,
        "dialogue": random_scene.create_dialogue_demo_scene,
    }[scene]
    recording_directory = out / "recording"
    meeting = simulate(create_scene())
    if notice := write_meeting(meeting, recording_directory, name="demo-meeting", bag="gyro"):
        print_message(notice)
    if scene == "meeting":
        run_single_mic_demo(out / "single-mic")
        print_message()
    print_message(f"Two ears: {DESCRIPTIONS[scene]}.")
    print_message("The first run compiles its kernels, which takes about half a minute.")
    run_single_job(
        Job(
            recording_directory / ("demo-meeting.wav" if scene == "meeting" else "bag"),
            out,
            pose=recording_directory / "gyro.csv" if scene == "meeting" else None,
            reference=recording_directory / "truth.rttm",
            # Seats are azimuths from the origin, which a driving robot leaves.
            reference_seats=None if scene == "driving" else recording_directory / "seats.yaml",
        )
    )

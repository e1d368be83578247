"""`robot-audition inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from robot_audition.cli.console import (
    format_audio_summary,
    print_message,
    print_problems,
    print_table,
    show_progress_bar,
)
from robot_audition.cli.options import MicsOption, PoseOption, with_settings
from robot_audition.io.files.seats import read_seats
from robot_audition.io.microphone_file import describe_microphones, load_microphones
from robot_audition.io.recording import Recording, get_recording_name, is_bag, open_recording
from robot_audition.settings.input_decoder import BagSettings
from robot_audition.settings.tracker import TrackerSettings


@with_settings
def print_recording_inspection(
    recording: Annotated[Path, typer.Argument(help="An audio file or a rosbag.")],
    settings: TrackerSettings,
    bag: BagSettings,
    pose: PoseOption = None,
    mics: MicsOption = None,
    seats: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A seat file, to check against the audio.")
    ] = None,
) -> None:
    """Print what a recording contains and what is wrong with it, without tracking."""
    from robot_audition.io.recording_inspection import RecordingInspection, inspect_recording
    from robot_audition.tracking.consistency.rerun import CheckedRig, run_with_corrections

    microphones = load_microphones(mics)
    seat_azimuths = read_seats(seats) if seats else None
    if is_bag(recording):
        _print_topics(recording)

    def run_attempt(rig: CheckedRig) -> tuple[Recording, RecordingInspection]:
        with (
            open_recording(recording, pose, bag) as opened,
            show_progress_bar(get_recording_name(recording)) as progress,
        ):
            arguments = rig, bool(mics), seat_azimuths, settings, progress
            return opened, inspect_recording(opened, *arguments)

    opened, inspection = run_with_corrections(run_attempt, microphones)
    print_message(f"Audio: {format_audio_summary(opened.duration, opened.channels, opened.rate)}")
    print_message(f"Microphones: {describe_microphones(microphones, mics)}")
    print_message(f"Head: {opened.pose or 'no pose'}")
    if inspection.motion:
        print_message(f"Motion: {inspection.motion}")
    print_table(["channel", "used", "level_db", "peak_db"], inspection.channels)
    print_problems(inspection.problems)
    if inspection.error:
        raise inspection.error
    if inspection.note:
        print_message(inspection.note)
    if not inspection.problems:
        print_message("No problems found.")


def _print_topics(path: Path) -> None:
    """Printed first, so that the user can choose a topic if the bag is then rejected."""
    from robot_audition.io.bags.reader import open_bag

    with open_bag(path) as bag:
        rows = [(name, topic.type, topic.count) for name, topic in sorted(bag.topics.items())]
    print_table(["topic", "type", "messages"], rows)

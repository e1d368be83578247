"""`robot-audition listen`."""

import contextlib
import sys
from typing import Annotated

import typer

from robot_audition.cli.console import print_message, print_problems
from robot_audition.cli.options import (
    MicsOption,
    SeatsOption,
    SpeakerDatabaseOption,
    SpeakerModelOption,
    with_settings,
)
from robot_audition.errors import propagate_interrupts
from robot_audition.io.files.seats import read_seats
from robot_audition.io.microphone_file import describe_microphones, load_microphones
from robot_audition.io.sound_card import SoundCard, list_input_devices
from robot_audition.pipeline.models import load_speaker_recognition
from robot_audition.settings.tracker import TrackerSettings

CHUNK_S = 0.1  # as often as the view is drawn


@with_settings
def track_live_audio(
    settings: TrackerSettings,
    device: Annotated[
        str | None, typer.Option(metavar="NAME|N", help="The input. Default: the system's.")
    ] = None,
    list_devices: Annotated[bool, typer.Option("--list", help="List the inputs.")] = False,
    channels: Annotated[
        int | None,
        typer.Option(min=1, max=256, metavar="N", help="To open. Default: what --mics needs."),
    ] = None,
    rate: Annotated[
        int | None, typer.Option(min=8000, max=192000, metavar="HZ", help="Default: the device's.")
    ] = None,
    mics: MicsOption = None,
    seats: SeatsOption = None,
    speaker_db: SpeakerDatabaseOption = None,
    speaker_model: SpeakerModelOption = None,
    duration: Annotated[
        float | None, typer.Option(min=0, metavar="S", help="Default: until Ctrl-C.")
    ] = None,
) -> None:
    """Show who is speaking, live from a sound card."""
    if list_devices:
        for line in list_input_devices() or ["No device can record."]:
            print_message(line)
        return
    from rich.live import Live

    from robot_audition.cli.terminal_view import TerminalView
    from robot_audition.tracking.preload import preload_tracker
    from robot_audition.tracking.tracker import Tracker

    microphones = load_microphones(mics)
    recognition = load_speaker_recognition(speaker_model, speaker_db)
    tracker = Tracker(
        settings,
        microphones,
        read_seats(seats) if seats else None,
        speaker_model=recognition.model,
        enrolled=recognition.enrolled,
    )
    used_channels = microphones.channels or range(microphones.count)
    required_count = max(*used_channels, settings.stream.playback_channel or 0) + 1
    allows_spare_channel = not channels and required_count > microphones.count
    with SoundCard(
        device, channels or required_count, rate, CHUNK_S, at_least=allows_spare_channel
    ) as card:
        preload_tracker(settings, microphones, tracker.seats)
        print_message(
            f"Listening to {card.name}: {card.channels} channels, {card.rate} Hz. Ctrl-C stops."
        )
        print_message(f"Microphones: {describe_microphones(microphones, mics)}")
        view = TerminalView(tracker)
        display = Live(view, auto_refresh=False, transient=True) if sys.stdout.isatty() else None
        with (
            display or contextlib.nullcontext(),
            contextlib.suppress(KeyboardInterrupt),
            propagate_interrupts(),
        ):
            for chunk in card.iter_chunks():
                view.process_audio(chunk)
                if display:
                    display.refresh()
                if duration is not None and view.audio_duration_s >= duration:
                    break
    view.finish()
    print_problems(tracker.problems_seen())

"""The `robot-audition` command."""

import atexit
import gc
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from robot_audition.cli.calibrate import calibrate_rig
from robot_audition.cli.demo import run_demo
from robot_audition.cli.inspect import print_recording_inspection
from robot_audition.cli.listen import track_live_audio
from robot_audition.cli.score import score_turns
from robot_audition.cli.simulate import simulate_meeting
from robot_audition.cli.single_mic.app import app as single_mic
from robot_audition.cli.speakers import app as speakers
from robot_audition.cli.track import track_recordings
from robot_audition.errors import InputError, propagate_interrupts

GC_THRESHOLD = 100_000

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import distributions

        installed = distributions(name="robot_audition")
        print(
            next((package.version for package in installed), "See `ros2 pkg xml robot_audition`.")
        )
        raise typer.Exit


@app.callback()
def _handle_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Hearing for a robot head: who is speaking, and where, while the head turns."""


# Every command's module loads at start-up, so each imports what is heavy inside its function.
app.command("track")(track_recordings)
app.command("inspect")(print_recording_inspection)
app.command("score")(score_turns)
app.command("calibrate")(calibrate_rig)
app.command("listen")(track_live_audio)
app.add_typer(speakers, name="speakers")
app.add_typer(single_mic, name="single-mic")
app.command("simulate")(simulate_meeting)
app.command("demo")(run_demo)


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:  # the process is ours
        # Importing numba creates many long-lived objects. Repeated garbage collection of them
        # would take a quarter of a short run. At exit, one collection is enough.
        gc.set_threshold(GC_THRESHOLD)
        atexit.register(gc.freeze)
        atexit.register(gc.collect)  # runs first
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up, as after Ctrl-C
        sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # names, in any locale
    try:
        with propagate_interrupts():
            app(arguments, prog_name="robot-audition")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except (InputError, OSError) as error:  # OSError: a full disk, a file that may not be read
        print("Error:", *str(error).splitlines(), file=sys.stderr)
        sys.exit(1)


if __name__ == "__main__":
    main()

"""`robot-audition calibrate`."""

import math
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from robot_audition.cli.console import print_message, print_problems
from robot_audition.cli.options import MicsOption, PoseOption, with_settings
from robot_audition.errors import InputError
from robot_audition.io.files.atomic import validate_output_paths, write_atomically, write_text
from robot_audition.io.microphone_file import format_microphones, load_microphones
from robot_audition.io.recording import adapt_tracker_settings, open_recording
from robot_audition.microphones import Microphones
from robot_audition.settings.input_decoder import BagSettings
from robot_audition.settings.tracker import TrackerSettings

if TYPE_CHECKING:
    from robot_audition.calibration.calibrate import Calibration


@with_settings
def calibrate_rig(
    recording: Annotated[Path, typer.Argument(help="An audio file or a rosbag.")],
    bag: BagSettings,
    out: Annotated[
        Path,
        typer.Option(metavar="FILE", help="The file for --mics. Its plot is a .png beside it."),
    ] = Path("calibration.yaml"),
    pose: PoseOption = None,
    mics: MicsOption = None,
    first_turn: Annotated[
        Literal["left", "right"] | None,
        typer.Option(help="Which way the head turned first. Default: left."),
    ] = None,
) -> None:
    """Estimate a rig's wiring, clock offset and head delays.

    Record half a minute of one person talking in front while the head turns LEFT, then to and fro.
    """
    from robot_audition.calibration.calibrate import calibrate_microphones
    from robot_audition.calibration.plot import save_plot

    if out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--out is {out}: give a file name that ends in .yaml")
    plot = out.with_suffix(".png")
    validate_output_paths([out, plot], [recording, pose, Path(mics) if mics else None])
    configured = load_microphones(mics)
    with open_recording(recording, pose, bag) as opened:
        if not opened.pose:
            raise InputError(f"{recording} has no head pose: give --pose, or a bag that has one")
        settings = adapt_tracker_settings(TrackerSettings(), opened)
        inputs = chain.from_iterable(opened.batches())
        calibration = calibrate_microphones(inputs, configured, settings, first_turn)
    with write_atomically(plot) as temporary_path:
        save_plot(calibration, temporary_path)
        _move_aside([out, plot])
        write_text(out, format_microphones(calibration.microphones))
    _print_calibration(calibration, configured)
    print_problems([*opened.problems, *calibration.recording.problems])
    print_message(
        f"Wrote {out}, for --mics or the node's `mics` parameter. Check the fit in {plot}"
    )


def _move_aside(paths: list[Path]) -> None:
    """Keep the files that are in the way, which the user may have written or edited."""
    for number in count(1):
        targets = {path: path.with_suffix(f".{number}{path.suffix}") for path in paths}
        if not any(target.exists() for target in targets.values()):
            break
    for path, target in targets.items():
        if path.is_file():
            path.rename(target)
            print_message(f"Moved the earlier {path} to {target}")


def _print_calibration(calibration: "Calibration", configured: Microphones) -> None:
    result, alignment = calibration.microphones, calibration.time_alignment
    channels = list(result.channels or ())
    expected = list(configured.channels or range(configured.count))
    order_text = "as expected" if channels == expected else f"SWAPPED: {channels}, not {expected}"
    print_message(f"Channels: {order_text}")
    inverted = ", ".join(str(channels[index]) for index in result.inverted)
    print_message(
        "Polarity: " + (f"INVERTED on channel {inverted}" if inverted else "the same on all")
    )
    print_message(
        "Head motion: "
        + ("left is positive" if alignment.sign > 0 else "REVERSED, left is negative")
    )
    if (alignment.sign < 0) != (channels != expected):
        print_message("Which of those two is at fault follows from the first turn: check it.")
    if calibration.recording.drifts:
        print_message(
            f"Gyro bias: {math.degrees(alignment.drift_rad_s):.2f} deg/s (the tracker learns it)"
        )
    direction = "late" if alignment.offset_s > 0 else "early"
    print_message(
        f"Clocks: the audio is stamped {abs(alignment.offset_s) * 1000:.0f} ms {direction}"
    )
    if result.measured:
        right, left = (
            math.degrees(calibration.azimuth.min()),
            math.degrees(calibration.azimuth.max()),
        )
        print_message(
            f"Head: radius about {result.head_radius_m * 100:.1f} cm, "
            f"delays measured from {max(right, -90):.0f} to {min(left, 90):.0f} degrees"
        )
    print_message(f"Fit: the talker explains {calibration.explained_fraction:.0%} of the sound")

"""`robot-audition single-mic enroll`"""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from robot_audition.cli.console import print_message, print_problems
from robot_audition.cli.single_mic.evaluate import print_evaluation_result
from robot_audition.errors import InputError

if TYPE_CHECKING:
    from robot_audition.io.single_mic.enrolment import Enrolment
    from robot_audition.io.sound_card import SoundCard
    from robot_audition.single_mic.labels import Pose

DEFAULT_ORIENTATIONS = ["0", "90", "180", "-90"]
MAX_ATTEMPTS = 3
MAX_CLIPPED_FRACTION = 0.002  # of a take's samples
METER_WIDTH, METER_RANGE_DB = 30, 60.0


def enroll_poses(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="For the audio, the manifest and the model.")
    ],
    positions: Annotated[
        list[str] | None,
        typer.Option("--place", metavar="NAME|DEG|NAME=DEG", help="A position to add. Repeatable."),
    ] = None,
    orientation: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DEG|none", help="An orientation to add; 0 faces. Default: 0, 90, 180 and -90."
        ),
    ] = None,
    takes: Annotated[
        int | None, typer.Option(min=1, max=100, metavar="N", help="For each class. Default: 5.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=1, max=120, metavar="S", help="Of each take.")] = 6,
    countdown: Annotated[
        float, typer.Option(min=0, max=60, metavar="S", help="Time to get into position.")
    ] = 4,
    device: Annotated[
        str | None, typer.Option(metavar="NAME", help="The sound card's number or name.")
    ] = None,
    channel: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Its channel, from 0. Default: 0.")
    ] = None,
) -> None:
    """Record each position and orientation with prompts, then train. Run it again to resume."""
    from robot_audition.io.single_mic.enrolment import Enrolment, Plan

    enrolment = Enrolment(directory)
    stored_plan = enrolment.read_plan()
    if enrolment.manifest.exists() and channel not in (None, stored_plan.channel):
        raise InputError(
            f"--channel={channel}, but {directory} was recorded on channel {stored_plan.channel}: "
            "use a new directory"
        )
    orientations = [*stored_plan.orientations, *(orientation or [])] or DEFAULT_ORIENTATIONS
    plan = Plan(
        list(dict.fromkeys([*stored_plan.positions, *(positions or [])])),
        list(dict.fromkeys(orientations)),
        takes or stored_plan.takes,
        stored_plan.channel if channel is None else channel,
    )
    if not plan.positions:
        raise InputError(
            "No --place is given: name the positions to enrol, such as --place sofa --place door=40"
        )
    if remaining := enrolment.list_remaining_takes(plan):
        from robot_audition.io.sound_card import SoundCard

        with SoundCard(device, plan.channel + 1, chunk_s=0.05, at_least=True) as card:
            enrolment.write_plan(plan)
            duration_min = len(remaining) * (seconds + countdown) / 60
            print_message(
                f"{len(remaining)} takes from {card.name}, {duration_min:.1f} minutes. "
                "Ctrl-C pauses."
            )
            print_message(
                "Keep the microphone still. Step away and back for each take, as in daily use."
            )
            recorder = _TakeRecorder(card, plan.channel, seconds, countdown)
            try:
                for number, (take, pose) in enumerate(remaining, 1):
                    print_message(
                        f"[{number}/{len(remaining)}] Round {take}. {format_instruction(pose)}"
                    )
                    enrolment.save_take(pose, recorder.record_take())
            except KeyboardInterrupt:
                print_message(f"Paused. To resume: robot-audition single-mic enroll {directory}")
                raise typer.Exit(130) from None
    _train_enrolled_model(enrolment, plan.channel)


def format_instruction(pose: "Pose") -> str:
    orientation_deg = round(math.degrees(pose.orientation_rad))
    if pose.orientation_deg is None:
        facing = "face any way"
    elif abs(orientation_deg) in (0, 180):
        facing = "turn your back to the microphone" if orientation_deg else "face the microphone"
    else:
        side = "left" if orientation_deg > 0 else "right"
        facing = f"turn {abs(orientation_deg)} degrees {side} from the microphone"
    return f"Stand at '{pose.position.name}', {facing}, and speak when told."


class _TakeRecorder:
    def __init__(self, card: "SoundCard", channel: int, seconds: float, countdown: float) -> None:
        self._chunks, self._rate, self._channel = card.iter_chunks(), card.rate, channel
        self._seconds, self._countdown = seconds, countdown

    def record_take(self) -> np.ndarray:
        from robot_audition.single_mic.vad import extract_speech_segments, resample_audio

        for _ in range(MAX_ATTEMPTS):
            self._capture_audio("Get ready", self._countdown)
            print_message("  Speak now: say anything, in any language.")
            samples = self._capture_audio("Speak", self._seconds)
            resampled = resample_audio(samples, self._rate)
            if np.mean(np.abs(samples) > 0.99) > MAX_CLIPPED_FRACTION:
                error = "The sound clips: lower the microphone's gain"
            elif not extract_speech_segments(resampled):
                error = "No speech was heard: speak up, or check --device and --channel"
            else:
                return resampled
            print_message(f"  {error}.")
        raise InputError(f"{error}. The takes so far are kept; run the command again to resume")

    def _capture_audio(self, label: str, seconds: float) -> np.ndarray:
        """Capture `seconds` of audio while showing a level meter."""
        parts, remaining_count = [np.empty(0, np.float32)], round(seconds * self._rate)
        while remaining_count > 0:
            parts.append(next(self._chunks).samples[:, self._channel])
            remaining_count -= len(parts[-1])
            if sys.stdout.isatty():
                level_meter = format_level_meter(parts[-1])
                line = f"  {label:9} {max(remaining_count, 0) / self._rate:4.1f} s  {level_meter}"
                print(line if remaining_count > 0 else " " * len(line), end="\r", flush=True)
        return np.concatenate(parts)


def format_level_meter(samples: np.ndarray) -> str:
    peak_db = 20 * math.log10(max(float(np.abs(samples).max()), 1e-5))
    filled = min(METER_WIDTH, max(0, round(METER_WIDTH * (1 + peak_db / METER_RANGE_DB))))
    return f"[{'#' * filled:.<{METER_WIDTH}}] {peak_db:4.0f} dB"


def _train_enrolled_model(enrolment: "Enrolment", channel: int) -> None:
    from robot_audition.io.single_mic.clips import read_clips
    from robot_audition.io.single_mic.manifest import read_manifest
    from robot_audition.io.single_mic_model import save_model
    from robot_audition.single_mic.default import DEFAULT_METHOD
    from robot_audition.single_mic.evaluation import Experiment

    clips, problems = read_clips(read_manifest(enrolment.manifest))
    print_problems(problems)
    save_model(enrolment.model, DEFAULT_METHOD.train(clips), channel)
    print_message(f"Wrote {enrolment.model}")
    try:
        result = Experiment.from_clips(DEFAULT_METHOD, clips).evaluate_poses()
    except InputError:
        print_message(
            "One take of a class cannot show what the model confuses: run again with --takes 3."
        )
        return
    print_evaluation_result(result)
    if result.find_confusions():
        print_message("More takes help most: run again with a higher --takes.")

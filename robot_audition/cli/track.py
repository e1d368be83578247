"""`robot-audition track`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from robot_audition.cli.console import (
    print_batch_summary,
    print_message,
    print_summary,
    show_progress_bar,
)
from robot_audition.cli.options import (
    MicsOption,
    PoseOption,
    SeatsOption,
    SpeakerDatabaseOption,
    SpeakerModelOption,
    with_settings,
)
from robot_audition.errors import InputError
from robot_audition.io.microphone_file import load_microphones
from robot_audition.io.recording import get_recording_name
from robot_audition.io.transcription import DEFAULT_WHISPER_MODEL
from robot_audition.pipeline.batch import make_output_directory_names, run_batch
from robot_audition.pipeline.job import Job
from robot_audition.pipeline.models import load_speaker_recognition, load_transcriber
from robot_audition.settings.input_decoder import BagSettings
from robot_audition.settings.outputs import OutputSettings
from robot_audition.settings.tracker import TrackerSettings

_ResultOption = partial(Option, rich_help_panel="Results")
_BatchOption = partial(Option, rich_help_panel="Many recordings")


@with_settings
def track_recordings(
    recordings: Annotated[
        list[Path],
        typer.Argument(
            metavar="RECORDING", help="Audio files, rosbags, or directories of mono files."
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Output directory.")],
    settings: TrackerSettings,
    bag: BagSettings,
    messages: OutputSettings,
    pose: PoseOption = None,
    seats: SeatsOption = None,
    mics: MicsOption = None,
    playback: Annotated[
        Path | None,
        Option(metavar="FILE", help="What the robot's loudspeaker played, for echo cancellation."),
    ] = None,
    speaker_db: SpeakerDatabaseOption = None,
    speaker_model: SpeakerModelOption = None,
    report: Annotated[bool, _ResultOption(help="Write report.html.")] = True,
    report_audio: Annotated[bool, _ResultOption(help="Embed the audio in the report.")] = True,
    reference: Annotated[
        Path | None, _ResultOption(metavar="FILE", help="True turns as RTTM, for the report.")
    ] = None,
    reference_seats: Annotated[
        Path | None, _ResultOption(metavar="FILE", help="True seats, for the report.")
    ] = None,
    separate: Annotated[
        bool, _ResultOption("--separate", help="Write each speaker's separated audio.")
    ] = False,
    utterances: Annotated[
        bool, _ResultOption("--utterances", help="Write a WAV file for each utterance.")
    ] = False,
    transcribe: Annotated[
        bool, _ResultOption("--transcribe", help="Write who said what, as JSON and WebVTT.")
    ] = False,
    whisper_model: Annotated[
        str, _ResultOption(metavar="NAME|DIR", help="The model for --transcribe.")
    ] = DEFAULT_WHISPER_MODEL,
    language: Annotated[
        str | None, _ResultOption(metavar="CODE", help="Such as `en`. Default: detected.")
    ] = None,
    bag_out: Annotated[
        Path | None, _ResultOption(metavar="BAG", help="Write the results as an MCAP bag.")
    ] = None,
    jobs: Annotated[
        int | None, _BatchOption(metavar="N", min=1, help="Processes. Default: one a core.")
    ] = None,
    dask: Annotated[
        str | None, _BatchOption(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
    force: Annotated[bool, _BatchOption("--force", help="Also rerun what is unchanged.")] = False,
) -> None:
    """Find who speaks when, and where, in audio files or rosbags.

    In the options that name an input file, {name} and {folder} expand to each recording's own.
    """
    if reference and not report:
        raise InputError("--reference is shown in the report: leave out --no-report")
    if reference_seats and not reference:
        raise InputError("--reference-seats needs the true turns: give --reference too")
    if (language or whisper_model != DEFAULT_WHISPER_MODEL) and not transcribe:
        raise InputError("--whisper-model and --language have no effect: give --transcribe too")
    # An error in what all recordings share is reported once, and a model is downloaded once.
    load_microphones(mics)
    load_speaker_recognition(speaker_model, speaker_db)
    if transcribe:
        load_transcriber(whisper_model, language)

    def build_job(recording: Path) -> Job:
        return Job(
            recording,
            out,
            pose=_expand_path_template(pose, recording),
            seats=_expand_path_template(seats, recording),
            mics=mics,
            settings=settings,
            bag=bag,
            report=report,
            report_audio=report_audio,
            reference=_expand_path_template(reference, recording),
            reference_seats=_expand_path_template(reference_seats, recording),
            separate=separate,
            bag_out=bag_out,
            messages=messages,
            playback=_expand_path_template(playback, recording),
            speaker_db=speaker_db and speaker_db.expanduser(),
            speaker_model=speaker_model,
            utterances=utterances,
            transcribe=transcribe,
            whisper_model=whisper_model,
            language=language,
        )

    if len(recordings) == 1 and not dask:
        run_single_job(build_job(recordings[0]))
        return
    batch = [
        replace(build_job(recording), out=out / name, bag_out=bag_out and bag_out / name)
        for recording, name in zip(recordings, make_output_directory_names(recordings), strict=True)
    ]
    with show_progress_bar(f"{len(batch)} recordings") as progress:
        results, notice = run_batch(batch, out, jobs, dask, force, progress)
    print_batch_summary(batch, results, out, notice)
    if not all(result.summary for result in results):
        raise typer.Exit(1)


def run_single_job(job: Job) -> None:
    """Run a job with a progress bar, and print its summary."""
    from robot_audition.pipeline.run import run_job

    with show_progress_bar(get_recording_name(job.recording)) as progress:
        summary = run_job(job, progress)
    if job.bag_out:
        print_message(f"Wrote the bag {job.bag_out}")
    print_summary(summary, job.out)


def _expand_path_template(path: Path | None, recording: Path) -> Path | None:
    if path is None:
        return None
    text = str(path).replace("{name}", get_recording_name(recording))
    return Path(text.replace("{folder}", str(recording.parent)))

"""Run one job: track its recording, and move the results into its output directory."""

import glob
from contextlib import ExitStack
from dataclasses import replace

from robot_audition.io.files import results
from robot_audition.io.files.atomic import validate_output_paths
from robot_audition.io.files.output_directory import stage_outputs
from robot_audition.io.microphone_file import load_microphones
from robot_audition.io.recording import open_recording
from robot_audition.pipeline.job import Job
from robot_audition.pipeline.outputs import REPORT_FILENAME
from robot_audition.pipeline.recording_tracker import ProgressCallback, RecordingTracker
from robot_audition.pipeline.run_record import (
    BAG_MANIFEST_FILENAME,
    RUN_RECORD_FILENAME,
    Summary,
    build_run_record,
    read_run_record,
)
from robot_audition.tracking.consistency.rerun import CheckedRig, run_with_corrections

BAG_FILE_PATTERNS = ("*.mcap", "*.db3", "*.zstd")  # a reader would take them for part of the bag
_FIXED_FILENAMES = (
    results.FRAMES_FILENAME,
    results.TURNS_FILENAME,
    results.SPEAKERS_FILENAME,
    results.SOUND_EVENTS_FILENAME,
    REPORT_FILENAME,
    RUN_RECORD_FILENAME,
)


def run_job(job: Job, progress: ProgressCallback | None = None, fingerprint: str = "") -> Summary:
    """Run `job`. Its results appear together at the end; a failure leaves earlier ones intact.

    A job that runs on another machine is given the `fingerprint` that its sender computed.
    """
    inputs, sources = job.list_input_files(), [job.compute_recording_identity()]
    fingerprint = fingerprint or job.compute_fingerprint()
    validate_output_paths([job.out / name for name in _FIXED_FILENAMES], inputs)
    validate_output_paths([job.bag_out] if job.bag_out else [], inputs, "--bag-out")
    # A run.json without a manifest still lists the files that would pass for this run's.
    previous = read_run_record(job.out)
    patterns = map(glob.escape, previous.summary.files if previous else [])
    with ExitStack() as stack:
        staged = stack.enter_context(
            stage_outputs(job.out, RUN_RECORD_FILENAME, sources, inputs, patterns)
        )
        staged_bag = None
        if job.bag_out:
            staged_bag = stack.enter_context(
                stage_outputs(
                    job.bag_out, BAG_MANIFEST_FILENAME, sources, inputs, BAG_FILE_PATTERNS
                )
            )
        staged_job = replace(
            job, out=staged.directory, bag_out=staged_bag.directory if staged_bag else None
        )

        def run_attempt(rig: CheckedRig) -> Summary:
            for outputs in filter(None, (staged, staged_bag)):
                outputs.clear_files()  # of an attempt that ended in a correction
            return _track_recording(staged_job, rig, progress)

        summary = run_with_corrections(run_attempt, load_microphones(job.mics))
        # Seats that were found once and then given back, perhaps with names, are the user's.
        if job.seats and job.seats.resolve() == (job.out / results.SEATS_FILENAME).resolve():
            (staged.directory / results.SEATS_FILENAME).unlink()
        summary.files = staged.list_files()
        staged.record = build_run_record(job, fingerprint, summary)
    summary.notices = [each.notice for each in (staged, staged_bag) if each and each.notice]
    return summary


def _track_recording(job: Job, rig: CheckedRig, progress: ProgressCallback | None) -> Summary:
    pose, bag_settings = job.pose, job.bag
    if job.settings.fixed_head:
        pose, bag_settings = None, replace(bag_settings, pose_source="none")
    with (
        open_recording(job.recording, pose, bag_settings, job.playback) as recording,
        ExitStack() as stack,
    ):
        return RecordingTracker(job, recording, rig, stack).track_recording(progress)

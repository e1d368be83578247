"""Feed a recording through a `Tracker`, and its results to the writers."""

from collections.abc import Callable
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import Any

from robot_audition.errors import InputError, Problem
from robot_audition.io.files import results
from robot_audition.io.files.seats import read_seats
from robot_audition.io.files.text import replace_surrogates
from robot_audition.io.microphone_file import describe_microphones
from robot_audition.io.recording import (
    Recording,
    adapt_tracker_settings,
    get_recording_name,
    is_bag,
)
from robot_audition.microphones import Microphones
from robot_audition.pipeline.job import Job
from robot_audition.pipeline.models import load_speaker_recognition
from robot_audition.pipeline.outputs import OutputWriter
from robot_audition.pipeline.run_record import Summary
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.tracking.consistency.rerun import CheckedRig
from robot_audition.tracking.inputs import AudioChunk
from robot_audition.tracking.outputs import Meeting, Update
from robot_audition.tracking.stream.audio_clock import JUMP_BACK_S
from robot_audition.tracking.stream.channels import select_channels
from robot_audition.tracking.tracker import Tracker

type ProgressCallback = Callable[[float], None]  # receives the fraction that is done
MAX_PASSES = 100
UNCONFIRMED_CHUNK_COUNT = 2  # the tracker confirms a jump in time by the chunk after it
MONO_ADVICE = (
    "If each microphone has its own file, give the directory that holds them, or a quoted "
    "pattern such as 'take1/mic*.wav'"
)


class RecordingTracker:
    """Writes into `job.out` and `job.bag_out`, which are empty staging directories.

    Each pass of a bag whose time jumps back is a separate meeting, in its own subdirectory.
    """

    def __init__(self, job: Job, recording: Recording, rig: CheckedRig, stack: ExitStack) -> None:
        self._job, self._recording, self._rig = job, recording, rig
        microphones = rig.microphones
        self._name = replace_surrogates(get_recording_name(job.recording))
        seats = read_seats(job.seats) if job.seats else None
        try:
            self._channels = select_channels(
                microphones,
                recording.channels,
                bool(job.mics),
                job.settings.stream.playback_channel,
            )
        except InputError as error:
            advice = f". {MONO_ADVICE}" if recording.channels == 1 else ""
            raise InputError(f"{job.recording}: {error}{advice}") from None
        self._head = replace_surrogates(_describe_pose_source(job.settings, recording, bool(seats)))
        self._rig_description = replace_surrogates(_describe_rig(job, microphones))
        recognition = load_speaker_recognition(job.speaker_model, job.speaker_db)
        self._tracker = Tracker(
            adapt_tracker_settings(job.settings, recording),
            microphones,
            seats,
            expect_motion=recording.pose is not None,
            keep_evidence=job.report,
            speaker_model=recognition.model,
            enrolled=recognition.enrolled,
            correction=rig.correction,
            on_restart=self._handle_restart,
            on_frames=self._add_frames
            if job.separate or job.utterances or job.transcribe
            else None,
        )
        self._passes: list[tuple[Meeting, float]] = []  # with their durations in seconds
        self._writer_problems: list[Problem] = []
        self._pending_audio: list[AudioChunk] = []  # not yet known to belong to the current pass
        self._bag = None
        if job.bag_out:
            from robot_audition.io.bags.result_writer import write_result_bag

            bag = write_result_bag(job.bag_out, job.messages, recording)
            self._bag = stack.enter_context(bag)
        self._pass_stack = stack.enter_context(ExitStack())
        self._writer = self._open_writer(job.out)

    def track_recording(self, progress: ProgressCallback | None) -> Summary:
        recording, processed_s = self._recording, 0.0
        for batch in recording.batches():
            chunks = [item for item in batch if isinstance(item, AudioChunk)]
            self._pending_audio += chunks
            if self._bag:
                self._bag.add_inputs(batch)
            update = self._tracker.push(*batch)
            self._rig.verify(self._tracker)
            self._flush_pending_audio(max(len(self._pending_audio) - UNCONFIRMED_CHUNK_COUNT, 0))
            self._add_update(update)
            if progress:
                processed_s += sum(len(chunk.samples) / chunk.rate for chunk in chunks)
                progress(min(processed_s / max(recording.duration, 1e-3), 1.0))
        update, meeting = self._tracker.finish()
        self._flush_pending_audio(len(self._pending_audio))
        self._finish_pass(update, meeting)
        first_meeting, duration_s = self._passes[0]
        return Summary(
            name=self._name,
            duration_s=round(duration_s, 2),
            rate=recording.rate,
            channels=recording.channels,
            head=self._head,
            speakers=results.build_speaker_rows(first_meeting),
            problems=self._collect_problems(),
            microphones=self._rig_description,
            sound_event_count=len(first_meeting.sound_events),
        )

    def _open_writer(self, output_directory: Path) -> OutputWriter:
        return OutputWriter(
            self._job,
            self._name,
            output_directory,
            self._rig.microphones,
            self._channels,
            self._pass_stack,
        )

    def _add_frames(self, *step: Any) -> None:
        self._writer.add_frames(*step)

    def _add_update(self, update: Update) -> None:
        self._writer.add_update(update)
        if self._bag:
            self._bag.add_update(update)

    def _flush_pending_audio(self, chunk_count: int) -> None:
        for chunk in self._pending_audio[:chunk_count]:
            self._writer.add_audio(chunk)
        del self._pending_audio[:chunk_count]

    def _handle_restart(self, update: Update, meeting: Meeting) -> None:
        if len(self._passes) + 1 >= MAX_PASSES:
            raise InputError(
                f"{self._job.recording}: time jumps back over {MAX_PASSES} times: check the "
                "audio's stamps, and that its topic has one publisher"
            )
        pairs = enumerate(pairwise(self._pending_audio), 1)
        self._flush_pending_audio(next((k for k, pair in pairs if _is_discontinuous(*pair)), 0))
        self._finish_pass(update, meeting)
        self._writer = self._open_writer(self._job.out / f"pass-{len(self._passes) + 1}")

    def _finish_pass(self, update: Update, meeting: Meeting) -> None:
        self._rig.verify(self._tracker)
        self._add_update(update)
        self._passes.append((meeting, self._writer.duration_s))
        self._writer_problems += self._writer.get_problems()
        details = {
            "Head": self._head,
            "Microphones": self._rig_description,
            "Method": self._job.settings.method,
            "Audio": f"{self._recording.channels} channels at {self._recording.rate:,} Hz",
        }
        self._writer.finish(meeting, self._collect_problems(), details)
        self._pass_stack.close()

    def _collect_problems(self) -> list[Problem]:
        problems = [
            *self._rig.problems,
            *self._recording.problems,
            *(problem for problem in self._tracker.problems_seen() if problem.code != "restarted"),
            *self._writer_problems,
        ]
        if (pass_count := len(self._passes)) > 1:
            later = "pass-2" if pass_count == 2 else f"pass-2 to pass-{pass_count}"
            message = (
                "Time jumps back, as in a bag that loops, or the sample rate changes. Tracking "
                f"restarted there; the later results are in {later}."
            )
            problems.append(Problem("passes", message))
        return [Problem(each.code, replace_surrogates(each.message)) for each in problems]


def _describe_rig(job: Job, microphones: Microphones) -> str:
    description = describe_microphones(microphones, job.mics)
    names = [] if is_bag(job.recording) else [f.name for f in job.list_recording_files()]
    return f"{description}; channels from {', '.join(names)}" if len(names) > 1 else description


def _describe_pose_source(settings: TrackerSettings, recording: Recording, has_seats: bool) -> str:
    if settings.fixed_head:
        return "fixed, as asked"
    if recording.pose:
        return recording.pose
    if has_seats:
        return "no pose, so its turning was tracked from the sound and the seats"
    return "taken to be fixed, since there is neither a pose nor a seat file"


def _is_discontinuous(before: AudioChunk, after: AudioChunk) -> bool:
    expected_time = (before.time or 0.0) + len(before.samples) / before.rate
    return after.rate != before.rate or (after.time or 0.0) < expected_time - JUMP_BACK_S

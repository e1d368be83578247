"""The files that `track` writes for one pass: a stretch in which time does not jump back."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robot_audition.errors import Problem
from robot_audition.io.files import frames_csv, results
from robot_audition.io.files.rttm import format_rttm_field, read_rttm
from robot_audition.io.files.seats import read_seats
from robot_audition.microphones import Microphones
from robot_audition.pipeline.job import Job
from robot_audition.tracking.inputs import AudioChunk
from robot_audition.tracking.method import FRAME_S
from robot_audition.tracking.outputs import Meeting, States, Update

if TYPE_CHECKING:
    from robot_audition.pipeline.dialogue_outputs import InterruptionTable
    from robot_audition.report.meeting import Reference

REPORT_FILENAME = "report.html"


class OutputWriter:
    """Streams into a staging directory. The module of an optional output is imported on demand."""

    def __init__(
        self,
        job: Job,
        name: str,
        output_directory: Path,
        microphones: Microphones,
        channels: Sequence[int],
        stack: ExitStack,
    ) -> None:
        self.duration_s = 0.0
        self._name, self._output_directory = name, output_directory
        output_directory.mkdir(exist_ok=True)
        frames_file = stack.enter_context((output_directory / results.FRAMES_FILENAME).open("wb"))
        self._frames = frames_csv.FrameTableWriter(frames_file)
        self._report = self._separated_audio = self._utterances = None
        self._previous_states: States | None = None
        self._interruptions: InterruptionTable | None = None  # from when the robot first speaks
        if job.report:
            from robot_audition.report.meeting import MeetingReport

            self._reference = _read_reference(job)
            self._report = stack.enter_context(MeetingReport(name, job.report_audio, channels))
        if job.separate:
            from robot_audition.pipeline.separated_audio import SeparatedAudio

            self._separated_audio = SeparatedAudio(output_directory, microphones, stack)
        if job.utterances or job.transcribe:
            from robot_audition.pipeline.dialogue_outputs import UtteranceOutputs

            self._utterances = UtteranceOutputs(job, output_directory, microphones, stack)

    def add_audio(self, chunk: AudioChunk) -> None:
        if self._report:
            self._report.add_input(chunk)

    def add_frames(self, *step: Any) -> None:
        """Take the arguments of a tracker's `on_frames`."""
        for output in (self._separated_audio, self._utterances):
            if output:
                output.add_frames(*step)

    def add_update(self, update: Update) -> None:
        for states in update.states:
            if len(states.time):
                self._frames.add_states(states)
                self.duration_s = float(states.time[-1]) + FRAME_S - self._frames.time_origin
                self._detect_interruptions(states)
        if self._report:
            self._report.add_update(replace(update, restarted=False))

    def get_problems(self) -> list[Problem]:
        return self._separated_audio.get_problems() if self._separated_audio else []

    def finish(
        self, meeting: Meeting, problems: Sequence[Problem], details: Mapping[str, object]
    ) -> None:
        """Write the final results. `problems` and `details` are shown in the report."""
        self._frames.flush_rows()
        time_origin = self._frames.time_origin
        results.write_meeting(self._output_directory, meeting, self._name, time_origin)
        if self._interruptions:
            self._interruptions.write_table(self._output_directory, meeting, time_origin)
        transcripts = self._utterances.finish(meeting, time_origin) if self._utterances else []
        if self._separated_audio:
            self._separated_audio.finish(meeting)
        if self._report:
            path = self._output_directory / REPORT_FILENAME
            self._report.write(path, meeting, problems, details, self._reference, transcripts)

    def _detect_interruptions(self, states: States) -> None:
        if not self._interruptions and states.robot_speaking.any():
            from robot_audition.pipeline.dialogue_outputs import InterruptionTable

            self._interruptions = InterruptionTable(self._previous_states)
        if self._interruptions:
            self._interruptions.add_states(states)
        self._previous_states = states


def _read_reference(job: Job) -> "Reference | None":
    from robot_audition.report.meeting import Reference

    if not job.reference:
        return None
    turns = [(turn.speaker.name, turn.start, turn.end) for turn in read_rttm(job.reference)]
    seats = read_seats(job.reference_seats) if job.reference_seats else {}
    return Reference(turns, {format_rttm_field(name): azimuth for name, azimuth in seats.items()})

"""The outputs of `track` that describe a dialogue: interruptions, utterances and transcripts."""

from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from robot_audition.io.files.csv_table import format_csv
from robot_audition.io.files.results import round_degrees
from robot_audition.io.transcript_files import (
    assign_final_speakers,
    write_transcript_json,
    write_webvtt,
)
from robot_audition.io.transcription import TranscriptionWorker
from robot_audition.io.utterance_writer import UtteranceWriter
from robot_audition.microphones import Microphones
from robot_audition.pipeline.job import Job
from robot_audition.pipeline.models import load_transcriber
from robot_audition.separation.utterances import Utterance, UtteranceSegmenter
from robot_audition.tracking.dialogue.final_speakers import FinalSpeakers
from robot_audition.tracking.dialogue.interruptions import Interruption, InterruptionDetector
from robot_audition.tracking.dialogue.transcript import Transcript
from robot_audition.tracking.method import Frames
from robot_audition.tracking.outputs import Meeting, States

INTERRUPTIONS_FILENAME = "interruptions.csv"
INTERRUPTION_COLUMNS = ("start", "detected", "speaker", "azimuth_deg")
UTTERANCE_DIRECTORY = "utterances"
TRANSCRIPT_JSON_FILENAME, TRANSCRIPT_WEBVTT_FILENAME = "transcript.json", "transcript.vtt"


class InterruptionTable:
    """Collects the times at which someone starts to speak over the robot."""

    def __init__(self, previous_states: States | None) -> None:
        """`previous_states` precede the first that are added, and show who was already speaking."""
        self._detector = InterruptionDetector()
        self._interruptions: list[Interruption] = []
        if previous_states:
            self._detector.push(previous_states)

    def add_states(self, states: States) -> None:
        self._interruptions += self._detector.push(states)

    def write_table(self, output_directory: Path, meeting: Meeting, time_origin: float) -> None:
        speakers = FinalSpeakers(meeting)
        rows = (
            (
                f"{event.start - time_origin:.3f}",
                f"{event.time - time_origin:.3f}",
                speakers.find_speaker(event.speaker, event.start, event.time).name,
                round_degrees(event.azimuth),
            )
            for event in self._interruptions
        )
        text = format_csv(INTERRUPTION_COLUMNS, rows)
        (output_directory / INTERRUPTIONS_FILENAME).write_text(text, encoding="utf-8")


class UtteranceOutputs:
    """Segments the separated audio, for `--utterances` and `--transcribe`."""

    def __init__(
        self, job: Job, output_directory: Path, microphones: Microphones, stack: ExitStack
    ) -> None:
        self._output_directory = output_directory
        self._segmenter = UtteranceSegmenter(microphones)
        self._transcripts: list[Transcript] = []
        self._writer = self._worker = None
        if job.utterances:
            self._writer = UtteranceWriter(output_directory / UTTERANCE_DIRECTORY)
        if job.transcribe:
            transcriber = load_transcriber(job.whisper_model, job.language)
            worker = TranscriptionWorker(transcriber, max_backlog_s=None)
            self._worker = stack.enter_context(closing(worker))

    def add_frames(
        self, samples: np.ndarray, rate: int, frames: Frames, states: list[States]
    ) -> None:
        self._segmenter.push(samples, rate, frames, states)
        self._add_utterances(self._segmenter.take())

    def finish(self, meeting: Meeting, time_origin: float) -> list[Transcript]:
        """Write the files. Returns the transcripts, with their final speakers."""
        self._add_utterances(self._segmenter.finish())
        if self._writer:
            self._writer.finish(meeting, time_origin)
        if not self._worker:
            return []
        transcripts = assign_final_speakers(self._transcripts + self._worker.finish(), meeting)
        directory = self._output_directory
        write_transcript_json(directory / TRANSCRIPT_JSON_FILENAME, transcripts, time_origin)
        write_webvtt(directory / TRANSCRIPT_WEBVTT_FILENAME, transcripts, time_origin)
        return transcripts

    def _add_utterances(self, utterances: list[Utterance]) -> None:
        if self._writer:
            self._writer.add(utterances)
        if self._worker:
            for utterance in utterances:
                self._worker.submit(utterance)
            self._transcripts += self._worker.take()

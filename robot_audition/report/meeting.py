"""The report of a meeting: collects data while a recording is tracked, then writes one page."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from robot_audition.errors import Problem
from robot_audition.report.audio_encoder import AudioEncoder
from robot_audition.report.decimation import StateDecimator
from robot_audition.report.page import encode_base64, write_page
from robot_audition.report.plot_data import build_plot_data, describe_speaker
from robot_audition.report.reference import Reference, compare_with_reference
from robot_audition.report.turn_statistics import compute_speech_duration, count_speaker_transitions
from robot_audition.tracking.dialogue.transcript import Transcript
from robot_audition.tracking.inputs import AudioChunk, Input
from robot_audition.tracking.outputs import Meeting, Place, SoundEvent, Turn, Update

__all__ = ["MeetingReport", "Reference"]

MIN_DURATION_S = 0.05  # an empty run still gets a time axis
MAX_LISTED_SOUNDS = 500  # the longest ones; the timeline shows all


class MeetingReport:
    """A context manager that takes the inputs and the updates of a `Tracker`.

    `channels` are the recording's channels that are microphones, if not all are.
    """

    def __init__(self, title: str, audio: bool = True, channels: Sequence[int] | None = None):
        self._title, self._channels = title, channels
        self._spool = tempfile.TemporaryFile() if audio else None  # noqa: SIM115
        self._last_chunk: AudioChunk | None = None
        self._reset_state()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._spool:
            self._spool.close()

    def add_input(self, item: Input) -> None:
        if self._encoder and isinstance(item, AudioChunk):
            self._encoder.add_chunk(item)
            self._last_chunk = item

    def add_update(self, update: Update) -> None:
        if update.restarted:  # the tracker discarded its state, so the report does too
            self._reset_state()
            if self._last_chunk:
                self.add_input(self._last_chunk)
        for states in update.states:
            self._decimator.add_states(states)

    def write(
        self,
        path: Path,
        meeting: Meeting,
        problems: Sequence[Problem] = (),
        details: Mapping[str, object] | None = None,
        reference: Reference | None = None,
        transcripts: Sequence[Transcript] = (),
    ) -> None:
        """Write the page after the run. `details` are listed as text.

        `transcripts` have the final speakers, and times on the input's clock.
        """
        origin = self._decimator.start_time or 0.0
        duration_s = max(self._decimator.duration_s, MIN_DURATION_S)
        turns = _shift_times(meeting.turns, origin)
        sounds = _shift_times(meeting.sound_events, origin)
        meeting = replace(meeting, turns=turns, sound_events=sounds)
        columns = self._decimator.build_columns(meeting)
        comparison = (
            compare_with_reference(reference, meeting, columns, duration_s) if reference else None
        )
        data, arrays = build_plot_data(meeting, columns, comparison)
        audio_s = self._encoder.duration_s if self._encoder else 0.0
        if self._encoder and audio_s:
            arrays["audio"] = encode_base64(self._encoder.encode_vorbis())
        speaker_ids = [final.speaker.id for final in meeting.places]
        longest_sounds = sorted(sounds, key=lambda s: s.start - s.end)[:MAX_LISTED_SOUNDS]
        write_page(
            path,
            "meeting.html",
            title=self._title,
            duration_s=duration_s,
            audio_s=audio_s,
            speech_fraction=compute_speech_duration(1, turns) / duration_s,
            overlap_fraction=compute_speech_duration(2, turns) / duration_s,
            speakers=[_build_speaker_row(final, turns) for final in meeting.places],
            has_number_gaps=speaker_ids != list(range(len(speaker_ids))),
            transitions=count_speaker_transitions(turns, speaker_ids).tolist(),
            sounds=sorted(longest_sounds, key=lambda sound: sound.start),
            transcripts=[
                (transcript, describe_speaker(transcript.speaker))
                for transcript in _shift_times(transcripts, origin)
            ],
            problems=problems,
            details=details or {},
            comparison=comparison,
            data=data | {"duration": duration_s, "audioDuration": audio_s},
            arrays=arrays,
        )

    def _reset_state(self) -> None:
        self._decimator = StateDecimator()
        self._encoder = AudioEncoder(self._spool, self._channels) if self._spool else None


def _shift_times[T: (Turn, SoundEvent, Transcript)](items: Sequence[T], origin: float) -> list[T]:
    """Copies of `items` in order of start, with times relative to `origin`."""
    return [
        replace(item, start=max(item.start - origin, 0.0), end=max(item.end - origin, 0.0))
        for item in sorted(items, key=lambda item: item.start)
    ]


def _build_speaker_row(final: Place, turns: Sequence[Turn]) -> dict[str, Any]:
    """One row of the table of speaking time."""
    durations = [turn.end - turn.start for turn in turns if turn.speaker.id == final.speaker.id]
    return describe_speaker(final.speaker) | {
        "enrolled": final.speaker.enrolled,
        "azimuth": final.azimuth,
        "azimuth_std": min(final.azimuth_std, np.pi),
        "ambiguous": final.ambiguous,
        "position": final.position,
        "turn_count": len(durations),
        "speaking_s": sum(durations),
    }

"""The `voices` directory of `track --separate`."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

from robot_audition.errors import Problem
from robot_audition.io.files.separated_audio_writer import SeparatedAudioWriter
from robot_audition.microphones import Microphones
from robot_audition.separation.separator import FULL_LOOKAHEAD_S, Separator
from robot_audition.tracking.method import FRAME_S, Frames
from robot_audition.tracking.outputs import Meeting, States

SEPARATED_AUDIO_DIRECTORY = "voices"
MAX_SILENCE_S = 3600.0  # inserted for gaps in all; encoding an hour takes about a second a speaker


class SeparatedAudio:
    """Separates the speakers, and restores the gaps in the audio that the tracker skipped."""

    def __init__(self, output_directory: Path, microphones: Microphones, stack: ExitStack) -> None:
        self._separator = Separator(microphones, FULL_LOOKAHEAD_S)
        self._writer = stack.enter_context(
            SeparatedAudioWriter(output_directory / SEPARATED_AUDIO_DIRECTORY)
        )
        self._frame_count = 0
        self._previous_time: float | None = None
        self._filled_gaps: list[tuple[float, float]] = []  # position and duration, in seconds
        self._omitted_gaps: list[tuple[float, float]] = []  # position in the files, and duration
        self._silence_s = 0.0

    def add_frames(
        self, samples: np.ndarray, rate: int, frames: Frames, states: list[States]
    ) -> None:
        self._separator.push(samples, rate, frames, states)
        self._writer.add_audio(self._separator.take())
        previous_time = frames.time[0] if self._previous_time is None else self._previous_time
        gaps_s = np.diff(frames.time, prepend=previous_time) - FRAME_S
        for index in np.flatnonzero(gaps_s > FRAME_S):
            position_s, gap_s = (self._frame_count + index) * FRAME_S, float(gaps_s[index])
            if self._silence_s + gap_s <= MAX_SILENCE_S:
                self._filled_gaps.append((position_s, gap_s))
                self._silence_s += gap_s
            else:
                self._omitted_gaps.append((position_s + self._silence_s, gap_s))
        self._frame_count += len(frames.time)
        self._previous_time = float(frames.time[-1])

    def get_problems(self) -> list[Problem]:
        if not self._omitted_gaps:
            return []
        position_s, gap_s = self._omitted_gaps[0]
        message = (
            f"The files in {SEPARATED_AUDIO_DIRECTORY}/ leave out a gap of {gap_s:.2f} s at "
            f"{position_s:.2f} s, so they are that far ahead of the turns from there on"
        )
        if len(self._omitted_gaps) > 1:
            message += f", and {len(self._omitted_gaps) - 1} later gaps"
        return [Problem("voices_gap", f"{message}.")]

    def finish(self, meeting: Meeting) -> None:
        self._writer.add_audio(self._separator.finish())
        self._writer.finish(meeting, self._filled_gaps)

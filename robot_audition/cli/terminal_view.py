"""The terminal view of `listen`."""

import math

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from robot_audition.cli.console import print_message, print_speakers, sanitize_text
from robot_audition.geometry import wrap_angle
from robot_audition.io.files.results import build_speaker_rows
from robot_audition.tracking.inputs import AudioChunk
from robot_audition.tracking.outputs import States, Update
from robot_audition.tracking.tracker import Tracker

DIAL_CELLS = 37  # ten degrees each
METER_CELLS = 30
METER_FLOOR_DB = -60


class TerminalView:
    """Prints each turn as it ends, and renders the current state for rich."""

    def __init__(self, tracker: Tracker) -> None:
        self.audio_duration_s = 0.0
        self._tracker = tracker
        self._start: float | None = None
        self._states: States | None = None
        self._peaks: list[float] = []

    def process_audio(self, chunk: AudioChunk) -> None:
        self._start = chunk.time if self._start is None else self._start
        self.audio_duration_s += len(chunk.samples) / chunk.rate
        self._peaks = np.abs(np.nan_to_num(chunk.samples)).max(axis=0).tolist()
        self._show_update(self._tracker.push(chunk))

    def finish(self) -> None:
        update, meeting = self._tracker.finish()
        self._show_update(update)
        print_speakers(build_speaker_rows(meeting))

    def __rich__(self) -> RenderableType:
        table = Table(box=None, pad_edge=False)
        for title in "", "speaker", "degrees", "left".ljust(16) + "ahead" + "right".rjust(16), "":
            table.add_column(title, no_wrap=True, justify="right" if title == "degrees" else "left")
        if states := self._states:
            for index, speaker in enumerate(states.speakers):
                azimuth = math.degrees(wrap_angle(states.azimuth[-1, index] - states.head_yaw[-1]))
                speaking = states.speaking[-1, index] > 0.5
                dial = ["|" if cell % 9 == 0 else "." for cell in range(DIAL_CELLS)]
                dial[round((180 - azimuth) / 10)] = "#" if speaking else "o"
                table.add_row(
                    ">" if speaking else " ",
                    Text(sanitize_text(speaker.name)),
                    f"{round(azimuth)} +-{math.degrees(states.azimuth_std[-1, index]):.0f}",
                    "".join(dial),
                    "or behind" if states.ambiguous[-1, index] else "",
                    style="bold green" if speaking else None,
                )
        meters = [
            Text(_format_level_meter(channel, peak)) for channel, peak in enumerate(self._peaks)
        ]
        warnings = [Text(problem.message, "yellow") for problem in self._tracker.problems()]
        return Group("", table, "", *meters, *warnings)

    def _show_update(self, update: Update) -> None:
        self._states = update.states[-1] if update.states else self._states
        time_origin = self._start or 0.0
        for turn in update.turns:
            start_s, end_s = turn.start - time_origin, turn.end - time_origin
            print_message(f"{start_s:7.1f} to {end_s:.1f} s  {turn.speaker.name}")


def _format_level_meter(channel: int, peak: float) -> str:
    level_db = 20 * math.log10(max(peak, 1e-5))
    filled = round(METER_CELLS * np.clip(1 - level_db / METER_FLOOR_DB, 0, 1))
    return f"channel {channel:<2} [{'=' * filled:{METER_CELLS}}] {level_db:4.0f} dB"

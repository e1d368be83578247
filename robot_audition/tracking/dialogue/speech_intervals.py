"""Intervals of continuous speech from live states, which survive a change of the speaker's id."""

import math
from dataclasses import dataclass, field

import numpy as np

from robot_audition.geometry import wrap_angle
from robot_audition.tracking.method import FRAME_S
from robot_audition.tracking.outputs import Speaker, States

END_SILENCE_S = 0.595  # ends an interval; between two frames, so that rounding decides nothing
LONG_DURATION_S, LONG_END_SILENCE_S = 20.0, 0.155  # a long interval ends at a shorter pause
MAX_DURATION_S = 27.0  # with its margins, an utterance fits Whisper's window of 30 s
MIN_SPEECH_FRAMES = 8  # confirm an interval
RELABEL_GAP_S, RELABEL_ANGLE = 0.055, math.radians(15)


@dataclass(eq=False)
class SpeechInterval:
    """The position and `speaker` are those of the latest speech frame. NaN marks unknown values."""

    speaker: Speaker
    start: float
    end: float
    starts_over_robot: bool
    speaker_ids: set[int] = field(default_factory=set)  # all that the tracker gave this speech
    speech_frame_count: int = 0
    confirmation_time: float = math.nan
    active_time: float = math.nan  # of the last frame with `speaking` over 0.5, pauses included
    has_levels: bool = False  # the method marks frames of speech by `level_db`
    azimuth: float = math.nan
    elevation: float = math.nan
    range: float = math.nan
    facing: float = math.nan
    head_position: np.ndarray = field(default_factory=lambda: np.full(3, np.nan))


class SpeechIntervalTracker:
    def __init__(self) -> None:
        self.open_intervals: list[SpeechInterval] = []

    def push(self, states: States) -> tuple[list[SpeechInterval], list[SpeechInterval]]:
        """Return the intervals that these frames confirm, and the confirmed ones that they end."""
        confirmed: list[SpeechInterval] = []
        ended: list[SpeechInterval] = []
        rows = (states.speaking > 0.5).tolist()
        for frame, (time, is_speaking) in enumerate(zip(states.time.tolist(), rows, strict=True)):
            ended += self._close_intervals(time)
            indices = [index for index, flag in enumerate(is_speaking) if flag]
            active_ids = {states.speakers[index].id for index in indices}
            for index in indices:
                interval = self._find_interval(states, frame, index, active_ids)
                _extend_interval(interval, states, frame, index)
                is_long_enough = interval.speech_frame_count >= MIN_SPEECH_FRAMES
                if is_long_enough and math.isnan(interval.confirmation_time):
                    interval.confirmation_time = time
                    confirmed.append(interval)
        return confirmed, ended

    def finish(self) -> list[SpeechInterval]:
        return self._close_intervals(math.inf)

    def _close_intervals(self, time: float) -> list[SpeechInterval]:
        ended = []
        for interval in self.open_intervals.copy():
            duration_s = interval.end - interval.start
            timeout_s = LONG_END_SILENCE_S if duration_s > LONG_DURATION_S else END_SILENCE_S
            if time - interval.end > timeout_s or duration_s > MAX_DURATION_S:
                self.open_intervals.remove(interval)
                ended += [interval] * (interval.speech_frame_count >= MIN_SPEECH_FRAMES)
        return ended

    def _find_interval(
        self, states: States, frame: int, index: int, active_ids: set[int]
    ) -> SpeechInterval:
        speaker, time = states.speakers[index], float(states.time[frame])
        for interval in self.open_intervals:
            if interval.speaker.id == speaker.id:
                return interval
        for interval in self.open_intervals:
            if (
                interval.speaker.id not in active_ids
                and time - interval.active_time < RELABEL_GAP_S
                and abs(wrap_angle(states.azimuth[frame, index] - interval.azimuth)) < RELABEL_ANGLE
            ):
                return interval
        interval = SpeechInterval(speaker, time, time, bool(states.robot_speaking[frame]))
        self.open_intervals.append(interval)
        return interval


def _extend_interval(interval: SpeechInterval, states: States, frame: int, index: int) -> None:
    interval.speaker, interval.active_time = states.speakers[index], float(states.time[frame])
    interval.speaker_ids.add(interval.speaker.id)
    interval.azimuth = float(states.azimuth[frame, index])
    has_level = not math.isnan(states.level_db[frame, index])
    interval.has_levels |= has_level
    if has_level or not interval.has_levels:
        interval.end = interval.active_time + FRAME_S
        interval.speech_frame_count += 1
        interval.elevation = float(states.elevation[frame, index])
        interval.range = float(states.range[frame, index])
        interval.facing = float(states.facing[frame, index])
        interval.head_position = states.head_position[frame].copy()

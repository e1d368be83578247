"""Utterances from the tracker's live decisions: who spoke, from where, and their audio alone."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np
import soxr

from robot_audition.microphones import Microphones
from robot_audition.separation.separator import FULL_LOOKAHEAD_S, Separator, Voice
from robot_audition.tracking.dialogue.speech_intervals import SpeechInterval, SpeechIntervalTracker
from robot_audition.tracking.method import Frames
from robot_audition.tracking.outputs import Speaker, States

UTTERANCE_RATE_HZ = 16_000
PRE_ROLL_S = FULL_LOOKAHEAD_S  # keeps the first syllable of a speaker who is confirmed late
POST_ROLL_S = 0.12  # the separator has delivered this much by the time that an interval ends


@dataclass(frozen=True, eq=False)
class Utterance:
    """The position is that at the end of the speech, as in `States`. NaN marks unknown values."""

    speaker: Speaker
    start: float  # of the detected speech
    end: float
    azimuth: float
    elevation: float
    range: float
    facing: float
    head_position: np.ndarray  # (3,)
    samples: np.ndarray  # (samples,) float32, with margins before `start` and after `end`
    rate: int
    time: float  # of the first sample


class UtteranceSegmenter:
    """Give `push` to a `Tracker` as `on_frames`, and `take` the utterances after its pushes."""

    def __init__(self, microphones: Microphones | None = None) -> None:
        self._separator = Separator(microphones, FULL_LOOKAHEAD_S)
        self._intervals = SpeechIntervalTracker()
        self._voices: deque[Voice] = deque()
        self._ended: deque[SpeechInterval] = deque()  # that wait for their audio
        self._utterances: list[Utterance] = []
        self._emitted_until: dict[int, float] = {}  # by speaker id, while a pre-roll may reach it

    def push(self, samples: np.ndarray, rate: int, frames: Frames, states: list[States]) -> None:
        if self._separator.is_restart(rate, frames):
            self._finish_recording()
        self._separator.push(samples, rate, frames, states)
        for block in states:
            self._ended += self._intervals.push(block)[1]
        if voices := self._separator.take():
            self._voices += voices
            self._emit_utterances(_get_end_time(voices[-1]))
            pending = (*self._intervals.open_intervals, *self._ended)
            oldest = min((each.start for each in pending), default=frames.time[-1]) - PRE_ROLL_S
            while self._voices and _get_end_time(self._voices[0]) < oldest:
                self._voices.popleft()
            self._emitted_until = {k: end for k, end in self._emitted_until.items() if end > oldest}

    def take(self) -> list[Utterance]:
        utterances, self._utterances = self._utterances, []
        return utterances

    def finish(self) -> list[Utterance]:
        """Return the remaining utterances. A later push starts a new recording."""
        self._finish_recording()
        return self.take()

    def _finish_recording(self) -> None:
        self._voices += self._separator.finish()
        self._ended += self._intervals.finish()
        self._emit_utterances(math.inf)
        self._voices.clear()
        self._emitted_until.clear()

    def _emit_utterances(self, audio_end: float) -> None:
        while self._ended and self._ended[0].end + POST_ROLL_S <= audio_end:
            interval = self._ended.popleft()
            speaker_id, end = interval.speaker.id, interval.end + POST_ROLL_S
            start = max(interval.start - PRE_ROLL_S, self._emitted_until.get(speaker_id, -math.inf))
            self._emitted_until[speaker_id] = end
            voices = [
                voice
                for voice in self._voices
                if voice.speaker.id in interval.speaker_ids
                and voice.time < end
                and _get_end_time(voice) > start
            ]
            if any(voice.samples.any() for voice in voices):
                self._utterances.append(_create_utterance(interval, voices, start, end))


def _get_end_time(voice: Voice) -> float:
    return voice.time + len(voice.samples) / voice.rate


def _create_utterance(
    interval: SpeechInterval, voices: list[Voice], start: float, end: float
) -> Utterance:
    first, last = voices[0], voices[-1]
    mixed = np.zeros(last.offset + len(last.samples) - first.offset, np.float32)
    for voice in voices:
        mixed[voice.offset - first.offset :][: len(voice.samples)] += voice.samples
    start, rate = max(start, first.time), first.rate
    samples = mixed[round((start - first.time) * rate) : round((end - first.time) * rate)]
    if rate != UTTERANCE_RATE_HZ:
        samples = soxr.resample(samples, rate, UTTERANCE_RATE_HZ)
    return Utterance(
        interval.speaker,
        interval.start,
        interval.end,
        interval.azimuth,
        interval.elevation,
        interval.range,
        interval.facing,
        interval.head_position,
        samples,
        UTTERANCE_RATE_HZ,
        start,
    )

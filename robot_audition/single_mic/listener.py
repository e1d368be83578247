"""Streaming prediction: audio and head motion in, one prediction for each utterance out."""

import math
from dataclasses import dataclass

import numpy as np
import soxr

from robot_audition.errors import InputError, Problem
from robot_audition.settings.single_mic import SingleMicSettings
from robot_audition.single_mic.head_pose_monitor import HeadPoseMonitor, IntervalSet
from robot_audition.single_mic.model import Model, Prediction
from robot_audition.single_mic.vad import RATE_HZ, Utterance, UtteranceDetector, replace_non_finite
from robot_audition.tracking.inputs import AudioChunk, Input, Motion, RobotSpeaking

MIN_GAP_S = 0.3  # a stamp further than this from where the last chunk ended is a gap, not jitter
MAX_CONSECUTIVE_UNKNOWN = 8  # utterances in a row
SILENCE_TIMEOUT_S = 3.0


@dataclass(frozen=True)
class TimedPrediction:
    start: float  # on the audio's clock
    end: float
    prediction: Prediction


class Listener:
    """`channel` is the one that the model was trained on; the settings may name another."""

    def __init__(
        self, model: Model, settings: SingleMicSettings | None = None, channel: int = 0
    ) -> None:
        self._model, self._settings = model, settings or SingleMicSettings()
        self._channel = channel if self._settings.channel is None else self._settings.channel
        self.head_monitor, self._robot_speaking = HeadPoseMonitor(self._settings), IntervalSet()
        self.prediction_count = self.suppressed_count = self._consecutive_unknown = 0
        self._flat_s, self._next_time = 0.0, 0.0
        self._start_stream(0)

    def push(self, *items: Input) -> list[TimedPrediction]:
        """Return the predictions for utterances that ended. Ignores Position and Playback."""
        predictions: list[TimedPrediction] = []
        for item in items:  # first, so that a pose need not come ahead of its audio
            if isinstance(item, Motion):
                self.head_monitor.add_motion(item)
            elif isinstance(item, RobotSpeaking):
                self._robot_speaking.set_active(item.time, item.speaking)
        for item in items:
            if isinstance(item, AudioChunk) and len(item.samples):
                predictions += self._process_audio(item)
        return predictions

    def finish(self) -> list[TimedPrediction]:
        """The prediction for the unfinished utterance, when the audio has stopped."""
        return self._predict_utterances(self._detector.finish())

    def problems(self) -> list[Problem]:
        messages = {
            "head_away": self.head_monitor.away_intervals.is_active
            and f"The head is {math.degrees(self.head_monitor.offset):.0f} degrees "
            "from its enrolled pose, "
            "so predictions are withheld. Turn it back, or call ~/set_home if it is back already.",
            "unknown_places": self._consecutive_unknown >= MAX_CONSECUTIVE_UNKNOWN
            and f"The last {self._consecutive_unknown} utterances came from no trained position. "
            "If the "
            "microphone or the furniture has moved, enrol again.",
            "dead_channel": self._flat_s > SILENCE_TIMEOUT_S
            and f"Channel {self._channel} is flat. Unmute it, or set `channel` to another.",
        }
        return [Problem(code, message) for code, message in messages.items() if message]

    def _start_stream(self, rate: int) -> None:
        self._rate, self._sample_count = rate, 0
        self._detector = UtteranceDetector(self._settings.longest_utterance_s)
        self._resampler = soxr.ResampleStream(rate, RATE_HZ, 1) if 0 < rate != RATE_HZ else None

    def _process_audio(self, chunk: AudioChunk) -> list[TimedPrediction]:
        length, channel_count = chunk.samples.shape
        if self._channel >= channel_count > 1:
            raise InputError(
                f"channel={self._channel} is out of range: the audio has {channel_count} channels, "
                f"expected 0 to {channel_count - 1}"
            )
        time, predictions = self._next_time if chunk.time is None else chunk.time, []
        if chunk.rate != self._rate or abs(time - self._next_time) > MIN_GAP_S:
            predictions = self.finish()
            if self._rate and time < self._next_time - MIN_GAP_S:
                self.head_monitor.away_intervals.handle_restart()
                self._robot_speaking.handle_restart()
            self._start_stream(chunk.rate)
        self._sample_count, self._next_time = (
            self._sample_count + length,
            time + length / chunk.rate,
        )
        samples = replace_non_finite(chunk.samples[:, self._channel if channel_count > 1 else 0])
        self._flat_s = 0.0 if np.ptp(samples) else self._flat_s + length / chunk.rate
        if self._resampler:
            samples = self._resampler.resample_chunk(samples)
        return predictions + self._predict_utterances(self._detector.push(samples))

    def _predict_utterances(self, utterances: list[Utterance]) -> list[TimedPrediction]:
        predictions = []
        for utterance in utterances:
            stream_start = self._next_time - self._sample_count / self._rate  # follows clock drift
            start, end = stream_start + utterance.start_s, stream_start + utterance.end_s
            if self._robot_speaking.has_overlap(start, end) or not (
                segments := utterance.split_segments()
            ):
                continue
            if self.head_monitor.away_intervals.has_overlap(start, end):
                self.suppressed_count += 1
            elif prediction := self._model.predict_segments(segments):
                self.prediction_count += 1
                self._consecutive_unknown = 0 if prediction.known else self._consecutive_unknown + 1
                predictions.append(TimedPrediction(start, end, prediction))
        return predictions

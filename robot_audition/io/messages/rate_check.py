"""Check an audio topic's declared sample rate against the times of its messages."""

import math
from statistics import median

from robot_audition.errors import Problem
from robot_audition.tracking.inputs import AudioChunk
from robot_audition.tracking.stream.audio_clock import JUMP_BACK_S

WINDOW_S, MIN_WINDOW_CHUNKS = 2.0, 4  # two consecutive windows must agree, which a burst does not
MAX_WINDOW_CHUNKS = 20_000
MIN_RATE_ERROR = 0.06  # 44.1 kHz against 48 kHz is 0.08
TOLERANCE = 0.025
MAX_RATIO = 25  # 48 kHz with 16 channels, declared as 16 kHz with two; more is a converted file
STANDARD_RATES_HZ = (8_000, 11_025, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000, 96_000)


class SampleRateCheck:
    def __init__(self) -> None:
        self.problem: Problem | None = None
        self._intervals: list[float] = []  # in the window, between messages
        self._elapsed_s = self._duration_s = 0.0
        self._previous_time = self._previous_ratio = math.nan

    def add_chunk(self, chunk: AudioChunk, time: float, is_self_describing: bool) -> None:
        """`time` is the message's timestamp, or its arrival time if it has none."""
        interval, self._previous_time = time - self._previous_time, time
        if interval > -JUMP_BACK_S and len(self._intervals) < MAX_WINDOW_CHUNKS:
            self._intervals.append(interval)
            self._elapsed_s += interval
            self._duration_s += len(chunk.samples) / chunk.rate
            if self._elapsed_s < WINDOW_S or len(self._intervals) < MIN_WINDOW_CHUNKS:
                return
            self._evaluate_window(chunk, is_self_describing)
        self._intervals, self._elapsed_s, self._duration_s = [], 0.0, 0.0

    def _evaluate_window(self, chunk: AudioChunk, is_self_describing: bool) -> None:
        ratio, previous_ratio = self._duration_s / self._elapsed_s, self._previous_ratio
        self._previous_ratio = ratio
        if abs(ratio - 1) < MIN_RATE_ERROR:
            self.problem = None
            return
        # Lost messages also give too little audio, but leave the typical interval as it should be.
        mean_interval = self._elapsed_s / len(self._intervals)
        is_regular = ratio > 1 or abs(median(self._intervals) / mean_interval - 1) < TOLERANCE
        actual_rate = ratio * chunk.rate
        is_standard = any(abs(actual_rate / rate - 1) < TOLERANCE for rate in STANDARD_RATES_HZ)
        is_plausible = is_standard or (not is_self_describing and 1 / MAX_RATIO < ratio < MAX_RATIO)
        if is_regular and is_plausible and abs(ratio / previous_ratio - 1) < TOLERANCE:
            fix = "set audio_rate, audio_channels and audio_format, or correct the AudioInfo"
            if is_self_describing:
                fix = "correct the driver's rate"
            self.problem = Problem(
                "wrong_audio_rate",
                f"The audio is declared as {chunk.rate} Hz with {chunk.samples.shape[1]} channels, "
                f"but its messages' times show {round(actual_rate, -2):.0f} samples a second: "
                f"{fix}, and check that the topic has one publisher.",
            )

"""Estimate the offset between a pose's clock and the audio's from the times of arrival.

A topic's lag is its arrival time minus its timestamp. On one clock, two topics' lags differ only by
their latencies.
"""

import math
from statistics import median

WINDOW_S = 1.0  # two consecutive windows must agree, which a stall or a looping bag does not cause
MAX_WINDOW_SAMPLES = 50
AGREEMENT_S = 0.2
MIN_OFFSET_S = 1.5  # a smaller difference may be latency
MIN_FUTURE_OFFSET_S = 0.5  # unless one topic arrives this long before its timestamps
SMOOTHING = 0.2  # for each window; follows the clocks' drift


class ClockOffsetEstimator:
    def __init__(self, offset_s: float = 0.0) -> None:
        self.offset_s = offset_s  # add it to the pose's timestamps
        self.first_offset_s: float | None = None  # the first that two windows confirmed
        self._differences: list[float] = []
        self._window_start = -math.inf
        self._previous_estimate = math.nan

    def add_lags(self, arrival: float, pose_lag_s: float, audio_lag_s: float) -> None:
        if not 0 <= arrival - self._window_start < WINDOW_S:
            if self._differences:
                self._update_offset(median(self._differences), sorted([pose_lag_s, audio_lag_s]))
            self._differences, self._window_start = [], arrival
        if len(self._differences) < MAX_WINDOW_SAMPLES:
            self._differences.append(pose_lag_s - audio_lag_s)

    def _update_offset(self, estimate: float, sorted_lags: list[float]) -> None:
        is_confirmed = abs(estimate - self._previous_estimate) < AGREEMENT_S
        self._previous_estimate = estimate
        if self.offset_s and abs(estimate - self.offset_s) < AGREEMENT_S:
            self.offset_s += SMOOTHING * (estimate - self.offset_s)
        elif is_confirmed:
            is_future = sorted_lags[0] < -MIN_FUTURE_OFFSET_S and abs(sorted_lags[1]) < AGREEMENT_S
            min_offset_s = MIN_FUTURE_OFFSET_S if is_future else MIN_OFFSET_S
            self.offset_s = estimate if abs(estimate) > min_offset_s else 0.0
        if is_confirmed and self.first_offset_s is None:
            self.first_offset_s = self.offset_s

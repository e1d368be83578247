"""Distinguish dropped audio and clock jumps from the jitter and drift of timestamps.

Time comes from the sample count. Timestamps only slew it, so jitter does not reach the frames.
"""

import math

import numpy as np

JUMP_BACK_S = 1.0  # more than any jitter, so a bag has looped or a clock was set
MIN_GAP_S = 0.004  # less than the shortest chunk that drivers send
JITTER_MARGIN = 4  # a timestamp is an outlier beyond this many mean jitters
INITIAL_JITTER_S = 0.01  # assumed until there are two timestamps
JITTER_WINDOW_CHUNKS = 50
LONG_CHUNK_S = 0.5  # an outlier on a chunk this long is accepted without confirmation by the next
MAX_BURST_S = 10.0  # of audio that is pending while a stalled driver catches up
STAMP_TOLERANCE_S = 0.0002  # rounding in timestamps; within it, time is the sample count alone
SLEW_TIME_CONSTANT_S = 1.0
MAX_SLEW_RATE = 0.2  # seconds per second, so that frame times always increase

# (samples, start_time, gap_s, slew_s). `start_time` is None unless the stream starts or restarts,
# `gap_s` of audio is missing before the samples, and the clock gains `slew_s` during them.
type AudioSegment = tuple[np.ndarray, float | None, float, float]


class AudioClock:
    def __init__(self) -> None:
        self.rate = 0
        self._origin = 0.0  # the slewed time of sample 0
        self._sample_count = 0  # pending samples included
        self._pending: list[np.ndarray] = []  # chunks whose timestamps are outliers
        self._pending_count = 0
        self._pending_stamp = 0.0
        self._lateness = 0.0  # of the last timestamp against the sample count
        self._jitter = INITIAL_JITTER_S
        self._stamp_count = 0

    def align_chunk(
        self, samples: np.ndarray, rate: int, stamp: float | None
    ) -> list[AudioSegment]:
        """Return the audio whose time is now determined."""
        if stamp is not None and not math.isfinite(stamp):
            stamp = None
        if rate != self.rate:
            next_time = self._get_expected_time() if self.rate else 0.0
            self.rate, self._pending, self._pending_count = rate, [], 0
            self._sample_count = len(samples)
            return [self._start_stream(samples, next_time if stamp is None else stamp)]
        count = len(samples)
        if stamp is None:
            segments = self.flush()
            self._sample_count += count
            return [*segments, (samples, None, 0.0, 0.0)]

        duration = count / rate
        lateness = stamp - (self._origin + self._sample_count / rate)
        change = lateness - self._lateness
        tolerance = max(MIN_GAP_S, JITTER_MARGIN * self._jitter)
        if self._stamp_count < JITTER_WINDOW_CHUNKS:
            self._stamp_count += 1
        self._jitter += (min(abs(change), tolerance) - self._jitter) / self._stamp_count

        # Timestamps that only increase too slowly are followed by slewing, and cause no restart.
        jumped_back = change < -JUMP_BACK_S or (self._pending and self._lateness < 0)
        min_lateness = -JUMP_BACK_S if jumped_back else -math.inf

        segments = []
        if self._pending:
            is_on_time = min_lateness <= lateness <= tolerance
            segments = self._resolve_pending(lateness, is_on_time, duration)
            lateness = stamp - self._get_expected_time()
        self._lateness = lateness
        self._sample_count += count
        if not min_lateness <= lateness <= tolerance:
            return segments + self._queue_outlier(samples, stamp)
        slew_s = 0.0
        if abs(lateness) > STAMP_TOLERANCE_S:
            limit = MAX_SLEW_RATE * duration
            slew_s = max(-limit, min(limit, lateness * min(1.0, duration / SLEW_TIME_CONSTANT_S)))
            self._origin += slew_s
        segments.append((samples, None, 0.0, slew_s))
        return segments

    def flush(self) -> list[AudioSegment]:
        """Accept the timestamps of the pending audio."""
        if not self._pending:
            return []
        samples, lateness = np.concatenate(self._pending), self._lateness
        self._pending, self._pending_count, self._lateness = [], 0, 0.0
        if lateness < 0:
            self._sample_count = len(samples)
            return [self._start_stream(samples, self._pending_stamp)]
        missing_count = round(lateness * self.rate)
        self._sample_count += missing_count
        return [(samples, None, missing_count / self.rate, 0.0)]

    def _queue_outlier(self, samples: np.ndarray, stamp: float) -> list[AudioSegment]:
        if not self._pending:
            self._pending_stamp = stamp
        self._pending.append(samples.copy())
        self._pending_count += len(samples)
        is_long = len(samples) >= LONG_CHUNK_S * self.rate
        return self.flush() if is_long or self._pending_count >= MAX_BURST_S * self.rate else []

    def _resolve_pending(
        self, lateness: float, is_on_time: bool, duration: float
    ) -> list[AudioSegment]:
        """Classify the pending audio by the `lateness` of the chunk after it."""
        if is_on_time or lateness * self._lateness < 0:
            self._lateness = 0.0  # a single outlier, or a stall whose burst has ended
        elif self._lateness > 0:
            if lateness < self._lateness - duration / 2:
                return []  # in the burst after a stall, each chunk is less late than the last
            self._lateness = min(self._lateness, lateness)
        return self.flush()

    def _get_expected_time(self) -> float:
        return self._origin + self._sample_count / self.rate

    def _start_stream(self, samples: np.ndarray, start_time: float) -> AudioSegment:
        self._origin, self._lateness = start_time, 0.0
        self._jitter, self._stamp_count = INITIAL_JITTER_S, 0
        return samples, start_time, 0.0, 0.0

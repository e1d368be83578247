"""Align `Playback` with the captured audio, as the echo canceller's reference signal."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np
import soxr

from robot_audition.tracking.inputs import Playback
from robot_audition.tracking.stream.audio_buffer import replace_invalid_samples
from robot_audition.tracking.stream.audio_clock import JUMP_BACK_S
from robot_audition.tracking.stream.input_validation import validate_playback

JITTER_TOLERANCE_S = 0.05  # a chunk that is stamped this soon after the previous one continues it
MAX_LATENESS_S = 0.5  # a chunk without a time continues nothing that ended longer ago than this
MAX_PENDING_S = 600.0  # besides the longest chunk; bounds memory while no audio arrives
FILTER_MARGIN_S = 0.02  # half the length of the resampling filter, at most


@dataclass(eq=False)
class _Burst:
    """A run of contiguous chunks, which is aligned with the audio once."""

    rate: int
    start_time: float | None  # None: at the first audio sample
    pass_index: int
    sample_count: int = 0
    audio_index: int | None = None  # of the audio sample that is simultaneous with its first


class PlaybackBuffer:
    def __init__(self) -> None:
        self.has_pending = False
        self._chunks: deque[tuple[_Burst, int, np.ndarray]] = deque()  # offsets are in the burst
        self._resampled: list[tuple[int, np.ndarray]] = []  # offsets are in the audio
        self._burst: _Burst | None = None
        self._last_stamp = -math.inf
        self._pass_index = 0  # increases when the timestamps jump back
        self._pending_s = self._longest_chunk_s = 0.0

    def add_playback(self, playback: Playback, audio_span: tuple[float, float] | None) -> None:
        """`audio_span` is the start and end time of the latest audio chunk, if there is one."""
        validate_playback(playback)
        if not len(playback.samples):
            return
        samples, rate, stamp = (
            playback.samples.astype(np.float32),
            int(playback.rate),
            playback.time,
        )
        replace_invalid_samples(samples.reshape(-1, 1))
        stamp = stamp if stamp is not None and math.isfinite(stamp) else None
        previous_stamp, self._last_stamp = self._last_stamp, -math.inf if stamp is None else stamp
        burst, duration_s = self._burst, len(samples) / rate
        end_time = self._get_end_time()
        is_real_time = self._last_stamp - previous_stamp > duration_s / 2
        if stamp is None:
            is_stale = audio_span and end_time < audio_span[0] - MAX_LATENESS_S
            if not burst or is_stale:
                burst = _Burst(rate, audio_span[1] if audio_span else None, self._pass_index)
        elif stamp < previous_stamp - JUMP_BACK_S:
            self._pass_index += 1
            burst = _Burst(rate, stamp, self._pass_index)
        elif not burst or stamp > end_time + JITTER_TOLERANCE_S:
            burst = _Burst(rate, stamp, self._pass_index)
        elif stamp < end_time - JITTER_TOLERANCE_S and is_real_time and not samples.any():
            # A chunk that is sent early is queued. But a continuous stream whose clock runs fast
            # would queue ever longer and fall behind its echo, so it loses a silent chunk.
            return
        if burst.rate != rate:
            burst = _Burst(rate, end_time if end_time < math.inf else None, self._pass_index)
        self._chunks.append((burst, burst.sample_count, samples))
        burst.sample_count += len(samples)
        self._burst, self.has_pending = burst, True
        self._pending_s += duration_s
        self._longest_chunk_s = max(self._longest_chunk_s, duration_s)
        while self._pending_s > MAX_PENDING_S + self._longest_chunk_s:
            self._pop_chunk()

    def start_next_pass(self, start_time: float) -> None:
        """Discard all but a burst that arrived just before the new pass's audio."""
        self._resampled = []
        burst = self._burst
        if not (
            burst
            and burst.audio_index is None
            and abs((burst.start_time or 0.0) - start_time) < JUMP_BACK_S
        ):
            self._burst, self._last_stamp = None, -math.inf
        while self._chunks and self._chunks[0][0] is not self._burst:
            self._pop_chunk()

    def read_reference(self, first: int, count: int, rate: int, origin: float) -> np.ndarray:
        """Return the playback during the audio samples from `first` up to `first + count`.

        `origin` is the time of audio sample 0, and `rate` is the audio's sample rate.
        """
        stop = first + count
        while self._chunks:
            burst, offset, _ = self._chunks[0]
            index = burst.audio_index
            if index is None:
                burst.start_time = origin if burst.start_time is None else burst.start_time
                index = round((burst.start_time - origin) * rate)
            if index + (offset / burst.rate - FILTER_MARGIN_S) * rate < stop:
                burst.audio_index = index
                start, samples = _resample_chunk(self._pop_chunk(), offset, burst.rate, rate)
                self._resampled.append((index + start, samples))
            elif burst.audio_index is None and burst.pass_index < self._pass_index:
                self._pop_chunk()  # an outlier far ahead must not block the queue
            else:
                break
        reference = np.zeros(count, np.float32)
        for start, samples in self._resampled:
            overlap = samples[max(first - start, 0) : max(stop - start, 0)]
            reference[max(start - first, 0) :][: len(overlap)] += overlap
        self._resampled = [item for item in self._resampled if item[0] + len(item[1]) > stop]
        self.has_pending = bool(self._chunks or self._resampled)
        return reference

    def _get_end_time(self) -> float:
        """When the latest burst ends; infinity if it waits for the first audio."""
        burst = self._burst
        if not burst or burst.start_time is None:
            return math.inf
        return burst.start_time + burst.sample_count / burst.rate

    def _pop_chunk(self) -> np.ndarray:
        burst, _, samples = self._chunks.popleft()
        self._pending_s -= len(samples) / burst.rate
        return samples


def _resample_chunk(
    samples: np.ndarray, offset: int, source_rate: int, target_rate: int
) -> tuple[int, np.ndarray]:
    """Resample a chunk that starts `offset` samples into a burst. Returns the new offset too.

    The results include the filter's tails, and overlap-add to the resampled burst. A streaming
    resampler would instead hold back samples, and the reference would lag its echo.
    """
    if source_rate == target_rate:
        return offset, samples
    margin = round(FILTER_MARGIN_S * source_rate)
    period = source_rate // math.gcd(source_rate, target_rate)  # of the two grids' coincidence
    start = (offset - margin) // period * period
    padded = np.zeros(offset - start + len(samples) + margin, np.float32)
    padded[offset - start : -margin] = samples
    resampled = soxr.resample(padded, source_rate, target_rate)
    # Cut to the margin, so that the result does not depend on when the chunk is read.
    start, cut = (
        start * target_rate // source_rate,
        -((margin - offset) * target_rate // source_rate),
    )
    return cut, resampled[cut - start :]

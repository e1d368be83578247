"""Buffered audio, and the table of its 10 ms frames."""

import math

import numpy as np
from numba import float32

from robot_audition.kernels import kernel
from robot_audition.microphones import Microphones
from robot_audition.tracking.method import (
    COLUMN_COUNT,
    ECHO_POWER,
    END,
    FRAME_RATE_HZ,
    LOOKAHEAD_FRAMES,
    LOST,
    PITCH,
    POSITION,
    TIME,
    YAW,
)
from robot_audition.tracking.stream.channels import MAX_SAMPLE_MAGNITUDE
from robot_audition.tracking.stream.fifo import Fifo

MAX_GAP_FILL_S = 10  # of zeros for one gap; the rest of a longer gap has no frames
# Steps never cross a block's boundary, where a correction may change. That bounds a method's
# working memory, and keeps results independent of the chunk size.
BLOCK_FRAMES = 100

EMPTY_FRAME = np.zeros(COLUMN_COUNT)
EMPTY_FRAME[YAW:PITCH] = EMPTY_FRAME[POSITION:ECHO_POWER] = np.nan


@kernel(signature=(float32[:, ::1],))
def replace_invalid_samples(samples: np.ndarray) -> int:
    """Set the NaN and out-of-range values in contiguous `samples` to zero, and count them."""
    values, invalid_count = samples.ravel(), 0
    for index in range(len(values)):
        invalid_count += not abs(values[index]) < np.float32(MAX_SAMPLE_MAGNITUDE)
    if invalid_count:
        for index in range(len(values)):
            if not abs(values[index]) < np.float32(MAX_SAMPLE_MAGNITUDE):
                values[index] = 0
    return invalid_count


class AudioBuffer:
    """Frame k lies k/100 s into the samples, and exists once 20 ms more have arrived.

    The queues keep popped frames and their samples until `pop_block`. What they return are views
    that are never overwritten.
    """

    def __init__(
        self, rate: int, start_time: float, microphones: Microphones, has_loopback: bool
    ) -> None:
        self.rate = rate
        self.pending_count = 0  # frames that have not been popped
        self.block_frame_count = 0  # frames popped since `pop_block`
        self.popped_sample_count = 0
        self.chunk_start_time = self.end_time = start_time  # of the latest chunk
        self.loopback = Fifo((), np.float32) if has_loopback else None
        self._samples = Fifo((microphones.count,), np.float32)
        self._table = Fifo((COLUMN_COUNT,), fill_value=EMPTY_FRAME)
        self._inverted = microphones.inverted
        self._origin = start_time
        self._sample_count = self._frame_count = 0  # appended in all
        self._block_sample_count = 0
        self._unpadded_count = math.inf  # samples, once the stream is closed
        self._lost_until = 0  # the index of the first frame after the latest gap

    def append_samples(self, samples: np.ndarray, slew_s: float) -> int:
        """Copy `samples`, and return how many were invalid and replaced by zero."""
        count = len(samples)
        if self.loopback is not None:
            loopback = self.loopback.allocate_rows(count)
            loopback[:], samples = samples[:, -1], samples[:, :-1]
            replace_invalid_samples(loopback.reshape(-1, 1))
        index = self._samples.reserve_rows(count)
        target = self._samples.array[index : index + count]
        target[...] = samples
        for microphone in self._inverted:
            target[:, microphone] *= -1
        self.chunk_start_time = self.end_time
        self._create_frames(count, slew_s)
        return replace_invalid_samples(target)

    def fill_gap(self, gap_s: float) -> None:
        """Append zeros for `gap_s` seconds of missing audio, up to MAX_GAP_FILL_S."""
        missing_count = round(gap_s * self.rate)
        # Whole seconds are skipped, so that frames keep their offsets among the samples.
        skipped_s = max(missing_count // self.rate - MAX_GAP_FILL_S, 0)
        zero_count = missing_count - skipped_s * self.rate
        self._lost_until = -(-(self._sample_count + zero_count) * FRAME_RATE_HZ // self.rate)
        self._append_zeros(zero_count)
        self._origin += skipped_s
        self.end_time += skipped_s

    def close(self) -> None:
        """Pad the end, so that the last 20 ms have frames too."""
        self._unpadded_count = self._sample_count
        frame_count = -(-self._sample_count * FRAME_RATE_HZ // self.rate)
        padded_count = (frame_count - 1 + LOOKAHEAD_FRAMES) * self.rate // FRAME_RATE_HZ
        self._append_zeros(padded_count - self._sample_count)

    def count_frames(self, until_time: float) -> int:
        """Count the pending frames up to `until_time` that belong to the current block."""
        table = self._table
        first = table.front + self.block_frame_count
        count = min(self.pending_count, BLOCK_FRAMES - self.block_frame_count)
        if table.array.item(first + count - 1, TIME) <= until_time:
            return count
        return int(table.array[first : first + count, TIME].searchsorted(until_time, "right"))

    def pop_frames(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the samples and the table rows of the next `count` frames."""
        first_frame = self._frame_count - self.pending_count
        end = (first_frame + count - 1 + LOOKAHEAD_FRAMES) * self.rate // FRAME_RATE_HZ
        sample_count = end - self.popped_sample_count
        index = self._table.front + self.block_frame_count
        table = self._table.array[index : index + count]
        if count == 1:
            table[0, END] = sample_count
        else:
            table[:, END] = self._compute_ends(first_frame, count) - self.popped_sample_count
        index = self._samples.front + self._block_sample_count
        self.pending_count -= count
        self.block_frame_count += count
        self.popped_sample_count = end
        self._block_sample_count += sample_count
        return self._samples.array[index : index + sample_count], table

    def pop_block(self) -> tuple[np.ndarray, np.ndarray]:
        """Return what `pop_frames` has returned since the last call, as if it were one step."""
        samples = self._samples.pop_rows(self._block_sample_count)
        table = self._table.pop_rows(self.block_frame_count).copy()
        ends = self._compute_ends(self._frame_count - self.pending_count - len(table), len(table))
        table[:, END] = ends - self.popped_sample_count + len(samples)
        self.block_frame_count = self._block_sample_count = 0
        return samples, table

    def compute_origin(self, table: np.ndarray) -> float:
        """Return the time of sample 0 by the clock of `table`, the frames popped last."""
        last_frame = self._frame_count - self.pending_count - 1
        return table.item(-1, TIME) - last_frame / FRAME_RATE_HZ

    def strip_padding(self, samples: np.ndarray) -> np.ndarray:
        """Return the `samples` that were popped last, without the zeros that `close` added."""
        padding_count = self.popped_sample_count - self._unpadded_count
        return samples[: -int(padding_count)] if padding_count > 0 else samples

    def _compute_ends(self, first_frame: int, count: int) -> np.ndarray:
        start = (first_frame + LOOKAHEAD_FRAMES) * self.rate
        return np.arange(start, start + count * self.rate, self.rate) // FRAME_RATE_HZ

    def _append_zeros(self, count: int) -> None:
        self._samples.allocate_rows(count)[:] = 0
        if self.loopback is not None:
            self.loopback.allocate_rows(count)[:] = 0
        self._create_frames(count, 0.0)

    def _create_frames(self, added_count: int, slew_s: float) -> None:
        self._sample_count = sample_count = self._sample_count + added_count
        first = self._frame_count
        count = ((sample_count + 1) * FRAME_RATE_HZ - 1) // self.rate - LOOKAHEAD_FRAMES + 1 - first
        if count > 0:
            index = self._table.reserve_rows(count)
            table = self._table.array
            if count == 1:
                table[index, TIME] = self._origin + first / FRAME_RATE_HZ + slew_s
            else:
                times = self._origin + np.arange(first, first + count) / FRAME_RATE_HZ
                if slew_s:
                    times += np.arange(1, count + 1) * (slew_s / count)
                table[index : index + count, TIME] = times
            if first < self._lost_until:
                table[index : index + min(count, self._lost_until - first), LOST] = 1
            self._frame_count += count
            self.pending_count += count
        self._origin += slew_s
        self.end_time = self._origin + sample_count / self.rate

"""One sensor's samples, sorted by time, that no frame has consumed yet."""

import math
import struct

import numpy as np

from robot_audition.tracking.stream.fifo import Fifo
from robot_audition.tracking.stream.motion_resampling import (
    SAMPLE_SIZE,
    SAMPLE_TIME,
    create_sensor_state,
)

MAX_PENDING_SAMPLES = 120_000  # besides the largest push: ten minutes at 200 Hz with no audio
DISORDER_DECAY = 0.999  # for each push that is in order

_ROW_BYTES = 8 * SAMPLE_SIZE
_pack_row = struct.Struct(f"{SAMPLE_SIZE}d").pack_into  # three times as fast as `array[i] = row`

# Sorted rows in the columns of `motion_resampling`. A live sensor's single row is a tuple.
type Samples = np.ndarray | tuple[float, ...]


class SensorBuffer:
    def __init__(self, kind: int, lookahead_s: float) -> None:
        self.kind = kind
        self.samples = Fifo((SAMPLE_SIZE,))
        self.state = create_sensor_state(kind, lookahead_s)
        self.newest_time = -math.inf
        self.disorder_s = 0.0  # twice the recent delay of out-of-order samples
        self.late_count = 0  # consecutive pushes that came after their frames were processed
        self._capacity = MAX_PENDING_SAMPLES

    def add_samples(self, samples: Samples, first_time: float) -> None:
        queue = self.samples
        if isinstance(samples, tuple):
            count, last_time = 1, first_time
            index = queue.reserve_rows(1)
            _pack_row(queue.array, index * _ROW_BYTES, *samples)
        else:
            count, last_time = len(samples), samples.item(-1, SAMPLE_TIME)
            queue.allocate_rows(count)[:] = samples
        if first_time >= self.newest_time:
            self.disorder_s *= DISORDER_DECAY
            self.newest_time = last_time
        else:
            rows = queue.rows
            tail = rows[np.searchsorted(rows[:-count, SAMPLE_TIME], first_time, "right") :]
            tail[:] = tail[np.argsort(tail[:, SAMPLE_TIME], kind="stable")]
            self.disorder_s = max(self.disorder_s, 2 * (self.newest_time - first_time))
            self.newest_time = max(self.newest_time, last_time)
        if queue.back - queue.front > self._capacity:
            self._capacity = max(self._capacity, MAX_PENDING_SAMPLES + count)
            queue.pop_rows(max(len(queue) - self._capacity, 0))

    def discard_from(self, time: float) -> None:
        queue = self.samples
        queue.back = queue.front + int(queue.rows[:, SAMPLE_TIME].searchsorted(time))
        self.newest_time = -math.inf

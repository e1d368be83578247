"""The `RobotSpeaking` flag for each frame."""

import math
from collections import deque

import numpy as np

from robot_audition.tracking.inputs import RobotSpeaking
from robot_audition.tracking.method import ROBOT_SPEAKING, TIME
from robot_audition.tracking.stream.audio_clock import JUMP_BACK_S

MAX_PENDING_CHANGES = 10_000  # bounds memory while no audio arrives


class RobotSpeakingBuffer:
    """A true flag expires after `timeout_s` unless it is repeated, since its end may be lost."""

    def __init__(self, timeout_s: float) -> None:
        self.is_active = False  # whether `fill_frames` has anything to do
        self._timeout_s = timeout_s
        self._expiry_time = -math.inf  # of the flag; -inf while it is false
        self._changes: deque[RobotSpeaking] = deque(maxlen=MAX_PENDING_CHANGES)
        self._latest: RobotSpeaking | None = None

    def add_change(self, change: RobotSpeaking) -> None:
        while self._changes and not self._changes[-1].time < change.time:
            self._changes.pop()
        self._changes.append(change)
        self._latest, self.is_active = change, True

    def start_next_pass(self, start_time: float) -> None:
        """Discard all but a change that arrived just before the new pass's audio."""
        self._expiry_time = -math.inf
        self._changes.clear()
        if self._latest and abs(self._latest.time - start_time) < JUMP_BACK_S:
            self.add_change(self._latest)

    def fill_frames(self, table: np.ndarray) -> bool:
        """Set the ROBOT_SPEAKING column of `table`. Returns whether the flag timed out in it."""
        times, index, timed_out = table[:, TIME], 0, False
        while True:
            has_change = bool(self._changes) and self._changes[0].time <= times[-1]
            stop = int(times.searchsorted(self._changes[0].time)) if has_change else len(times)
            if stop > index and self._expiry_time > -math.inf:
                table[index:stop, ROBOT_SPEAKING] = times[index:stop] < self._expiry_time
                if times[stop - 1] >= self._expiry_time:
                    self._expiry_time, timed_out = -math.inf, True
            if not has_change:
                break
            change, index = self._changes.popleft(), stop
            # From its first frame, so that a flag on another clock does not expire at once.
            self._expiry_time = times[stop] + self._timeout_s if change.speaking else -math.inf
        self.is_active = bool(self._changes) or self._expiry_time > -math.inf
        return timed_out

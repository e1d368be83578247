"""Limit the rate at which a recording or a simulation is published."""

import threading
import time

MAX_LAG_S = 0.5  # after a longer stall, resume without a burst that would flood the subscribers


class RateLimiter:
    def __init__(self, speed: float, stopping: threading.Event) -> None:
        self._speed, self._stopping = speed, stopping
        self._origin: float | None = None  # on the steady clock

    def wait_until(self, timestamp: float) -> bool:
        """Sleep until the source's time is `timestamp`. False if the node is stopping."""
        now = time.monotonic() - timestamp / self._speed
        if self._origin is None or now - self._origin > MAX_LAG_S:
            self._origin = now
        return not self._stopping.wait(max(self._origin - now, 0))

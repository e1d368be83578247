"""A streaming separator that follows the tracker's speakers as the head turns."""

import numpy as np

from robot_audition.errors import InputError
from robot_audition.microphones import Microphones
from robot_audition.separation.overlap_add import OverlapAddStream, Voice
from robot_audition.tracking.method import FRAME_RATE_HZ, Frames
from robot_audition.tracking.outputs import States

__all__ = ["FULL_LOOKAHEAD_S", "Separator", "Voice"]

DEFAULT_LOOKAHEAD_S = 0.06  # the tracker detects a known speaker's onset within this time
FULL_LOOKAHEAD_S = 0.4  # and confirms a new speaker within this time
MAX_LOOKAHEAD_S = 2.0


class Separator:
    """Give `push` to a `Tracker` as `on_frames`, and `take` the voices after each of its pushes.

    The audio waits `lookahead_s` for the tracker's decisions, and comes out 0.07 s later still.
    """

    def __init__(
        self, microphones: Microphones | None = None, lookahead_s: float = DEFAULT_LOOKAHEAD_S
    ) -> None:
        if not 0.01 <= lookahead_s <= MAX_LOOKAHEAD_S:
            raise InputError(
                f"lookahead_s={lookahead_s} is out of range: expected 0.01 to {MAX_LOOKAHEAD_S:g}"
            )
        self._microphones = microphones or Microphones()
        self._lookahead_frames = round(lookahead_s * FRAME_RATE_HZ)
        self._stream: OverlapAddStream | None = None
        self._voices: list[Voice] = []

    def is_restart(self, rate: int, frames: Frames) -> bool:
        """Return whether `frames` would end the current recording and start another."""
        stream = self._stream
        return stream is not None and (stream.rate != rate or frames.time[0] <= stream.newest_time)

    def push(self, samples: np.ndarray, rate: int, frames: Frames, states: list[States]) -> None:
        if self.is_restart(rate, frames):
            self._finish_stream()
        if self._stream is None:
            self._stream = OverlapAddStream(self._microphones, rate, self._lookahead_frames)
        self._stream.add_frames(samples, frames)
        for block in states:
            self._voices += self._stream.add_states(block)

    def take(self) -> list[Voice]:
        voices, self._voices = self._voices, []
        return voices

    def finish(self) -> list[Voice]:
        """Return the remaining voices. A later push starts a new recording."""
        self._finish_stream()
        return self.take()

    def _finish_stream(self) -> None:
        if self._stream:
            self._voices += self._stream.finish()
        self._stream = None

"""Echo cancellation as a stage of the `Tracker`, ahead of the method and of `on_frames`."""

import numpy as np

from robot_audition.acoustics.echo.block_loop import CANCELLED, PLAYING
from robot_audition.acoustics.echo.canceller import EchoCanceller
from robot_audition.errors import Problem
from robot_audition.tracking.method import ECHO_CANCELLED, FRAME_S, ROBOT_SPEAKING, Frames

ECHO_TIMEOUT_S = 3.0  # of playback without an echo, after which that is a problem
MIN_SKIPPED_S = 0.1  # a smaller step of the frames' time is a clock correction


class EchoStage:
    def __init__(self, rate: int, channel_count: int) -> None:
        self._canceller, self._rate = EchoCanceller(rate, channel_count), rate
        self._next_time = np.inf

    @property
    def is_active(self) -> bool:
        """While this is false, `process_frames` may be skipped for a reference of zeros."""
        return self._canceller.is_active

    def process_frames(
        self, samples: np.ndarray, reference: np.ndarray, frames: Frames
    ) -> np.ndarray:
        """Return `samples` without the echo of `reference`, and fill the echo columns."""
        time, table = frames.time, frames.table
        if (skipped_s := time[0] - self._next_time) > MIN_SKIPPED_S:
            self._canceller.skip_samples(round(skipped_s * self._rate))
        self._next_time = time[-1] + FRAME_S
        samples, status = self._canceller.process_frames(
            samples, reference, frames.end, frames.lost
        )
        frames.echo_power[:] = status[:, :PLAYING]
        np.maximum(table[:, ROBOT_SPEAKING], status[:, PLAYING], out=table[:, ROBOT_SPEAKING])
        table[:, ECHO_CANCELLED] = status[:, CANCELLED]
        return samples

    def get_problems(self) -> list[Problem]:
        if self._canceller.unaligned_s < ECHO_TIMEOUT_S:
            return []
        message = (
            "The playback signal is not found in the microphones, so nobody is heard while it "
            "plays: check that it is what the loudspeaker plays, that the loudspeaker is on, and "
            "that it sounds 0 to 0.5 s after the signal's time."
        )
        return [Problem("echo_not_found", message)]

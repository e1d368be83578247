"""The interface between the `Tracker`, which synchronises the inputs, and a tracking method."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np

from robot_audition.acoustics.speaker_model import SpeakerModel, Voiceprint
from robot_audition.microphones import Microphones
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.tracking.outputs import Meeting, Update

FRAME_RATE_HZ = 100
FRAME_S = 1 / FRAME_RATE_HZ
LOOKAHEAD_FRAMES = 2  # a frame is decided on the audio up to 20 ms after its time
ECHO_BAND_COUNT = 16  # bands of 500 Hz, from 0 Hz

# Columns of `Frames.table`. Flags are 0 or 1.
TIME, END, YAW, YAW_STD, TURNED, PITCH, ROLL, LOST, ROBOT_SPEAKING, ECHO_CANCELLED = range(10)
POSITION = ECHO_CANCELLED + 1  # x, y and z
ECHO_POWER = POSITION + 3
COLUMN_COUNT = ECHO_POWER + ECHO_BAND_COUNT


@dataclass(frozen=True)
class Setup:
    rate: int
    settings: TrackerSettings
    microphones: Microphones
    seats: Mapping[str, float]  # name to room azimuth in radians; empty if none were given
    keep_evidence: bool = False
    speaker_model: SpeakerModel | None = None  # None selects the built-in embedding
    enrolled: Mapping[str, Voiceprint] = field(default_factory=dict)
    keep_history: bool = True  # if False, `finish` returns recent turns only


class Frames:
    """Consecutive 10 ms frames, one row each. NaN marks a value that no sensor gave.

    The columns live in one float64 `table`, so that they cross into a kernel as one argument.
    Float columns are views of it. `end` and the flags are copies: set those through `table`.
    """

    __slots__ = ("table",)
    table: np.ndarray

    def __init__(
        self,
        time: np.ndarray,
        end: np.ndarray,
        yaw: np.ndarray,
        yaw_std: np.ndarray,
        turned: np.ndarray,
        tilt: np.ndarray,
        lost: np.ndarray,
        robot_speaking: np.ndarray,
    ) -> None:
        self.table = np.zeros((len(time), COLUMN_COUNT))
        columns = time, end, yaw, yaw_std, turned, tilt, lost, robot_speaking
        self.table[:, :ECHO_CANCELLED] = np.column_stack(columns)
        self.position[:] = np.nan

    @classmethod
    def from_table(cls, table: np.ndarray) -> Self:
        """Wrap a C-contiguous (frames, COLUMN_COUNT) `table` without copying it."""
        frames = object.__new__(cls)
        frames.table = table
        return frames

    @property
    def time(self) -> np.ndarray:
        return self.table[:, TIME]

    @property
    def end(self) -> np.ndarray:
        """How many of the step's samples each frame's decision may use."""
        return self.table[:, END].astype(np.int64)

    @property
    def yaw(self) -> np.ndarray:
        """The measured yaw in the room."""
        return self.table[:, YAW]

    @property
    def yaw_std(self) -> np.ndarray:
        """The standard deviation of `yaw`, taken as independent between frames."""
        return self.table[:, YAW_STD]

    @property
    def turned(self) -> np.ndarray:
        """Radians of rotation since the previous frame, from a gyro or a heading."""
        return self.table[:, TURNED]

    @property
    def tilt(self) -> np.ndarray:
        """(frames, 2): pitch and roll, zero if unknown."""
        return self.table[:, PITCH : ROLL + 1]

    @property
    def lost(self) -> np.ndarray:
        """Whether some of the frame's audio never arrived and was replaced by zeros."""
        return self.table[:, LOST] != 0

    @property
    def robot_speaking(self) -> np.ndarray:
        """Whether the robot's loudspeaker sounds, by `RobotSpeaking` or by `Playback`."""
        return self.table[:, ROBOT_SPEAKING] != 0

    @property
    def echo_cancelled(self) -> np.ndarray:
        """Whether the echo canceller ran, so that people can be heard while the robot speaks."""
        return self.table[:, ECHO_CANCELLED] != 0

    @property
    def position(self) -> np.ndarray:
        """(frames, 3): the head's position in metres, in the axes of the sensed yaw."""
        return self.table[:, POSITION:ECHO_POWER]

    @property
    def echo_power(self) -> np.ndarray:
        """(frames, ECHO_BAND_COUNT): one channel's mean-square residual echo in each band."""
        return self.table[:, ECHO_POWER:]


class Method(Protocol):
    def step(self, samples: np.ndarray, frames: Frames) -> Update:
        """Decide `frames`. The result does not depend on how a stream is cut into steps.

        `samples` is finite float32 (samples, microphones). It follows on from the last step's
        and stops at `frames.end[-1]`.
        """

    def finish(self) -> tuple[Update, Meeting]:
        """Return the turns that were still open, and the final result."""

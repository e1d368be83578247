"""The script of a simulated meeting. Angles are in degrees.

Talkers and sounds are positioned relative to the origin, where the head is unless it drives.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np

from robot_audition.errors import InputError
from robot_audition.microphones import Microphones
from robot_audition.simulation.speech_corpus import BUNDLED_SPEECH_DIRECTORY

# A constant, (time, value) keyframes, or a function of an array of times.
type Trajectory = float | Sequence[tuple[float, float]] | Callable[[np.ndarray], np.ndarray]
SoundKind = Literal["clap", "phone", "music", "rain", "fan", "television"]
SOUND_KINDS: tuple[SoundKind, ...] = get_args(SoundKind)

MAX_SAMPLES = 1_000_000_000  # over all channels; a meeting is held in memory, 4 bytes a sample
MAX_REVERBERATION_S = 3.0
MAX_PLAYBACK_DELAY_S = 0.5


def evaluate_trajectory(
    trajectory: Trajectory, time: np.ndarray, *, eased: bool = False
) -> np.ndarray:
    """The values at `time`. With `eased`, the velocity is zero at each keyframe."""
    if callable(trajectory):
        return np.asarray(trajectory(time), float)
    keyframes = np.asarray(trajectory, float)
    if keyframes.ndim == 0:
        return np.full(time.shape, keyframes)
    indices = np.arange(len(keyframes))
    fractional_index = np.interp(time, keyframes[:, 0], indices)
    if eased:
        fractional_index -= np.sin(2 * np.pi * fractional_index) / (2 * np.pi)
    return np.interp(fractional_index, indices, keyframes[:, 1])


@dataclass(frozen=True)
class Talker:
    name: str
    azimuth_deg: Trajectory  # in the room's axes; keyframes make a walker
    distance_m: Trajectory = 1.5
    elevation_deg: Trajectory = 0.0
    sway_deg: float = 0.0  # standard deviation of a slow drift about the azimuth
    level_db: float = 0.0
    voice: int | None = None  # index in the scene's `voices`; default: the talker's own index
    # Of the mouth above the origin. It replaces `elevation_deg`, and `distance_m` is then level.
    height_m: Trajectory | None = None
    orientation_deg: Trajectory = 0.0  # 0 faces the robot, 180 faces away


@dataclass(frozen=True)
class Sound:
    """A stationary source that is not a person. A television plays speech and music."""

    kind: SoundKind
    start: float
    end: float
    azimuth_deg: float
    distance_m: float = 2.0
    elevation_deg: float = 0.0
    level_db: float = 0.0  # mean power relative to a talker at the same distance


class ScriptedTurn(NamedTuple):
    """One turn. Turns may overlap."""

    name: str
    start: float
    end: float


@dataclass(frozen=True)
class Scene:
    """Levels are in dB relative to the direct sound of a talker at 1.5 m. None is off."""

    duration_s: float
    talkers: Sequence[Talker] = ()
    turns: Sequence[tuple[str, float, float]] = ()
    yaw_deg: Trajectory = 0.0
    pitch_deg: Trajectory = 0.0  # positive looks down
    microphones: Microphones = field(default_factory=Microphones)
    reverberation_s: float = 0.3  # RT60; 0 is anechoic
    room_m: tuple[float, float, float] = (6.2, 5.1, 2.9)
    responses: Path | None = None  # an .npz of measured responses; replaces room and microphones
    voices: Path = BUNDLED_SPEECH_DIRECTORY
    noise_db: float | None = -30.0  # diffuse
    fan_db: float | None = None  # fixed to the head
    motor_db: float | None = None  # the neck, while it rotates at 60 degrees a second
    projector_db: float | None = None  # steady, fixed in the room
    projector_azimuth_deg: float = -50.0
    robot_turns: Sequence[tuple[float, float]] = ()  # when the robot's loudspeaker sounds
    rate: int = 16_000
    seed: int = 0
    head_position_m: Sequence[tuple[float, float, float]] = ()  # (time, x, y) keyframes
    sounds: Sequence[Sound] = ()
    robot_voice_db: float = 6.0
    playback_delay_s: float = 0.12  # from the playback signal to the loudspeaker's sound

    def __post_init__(self) -> None:
        validate_range("rate", self.rate, 8_000, 192_000)
        max_duration_s = MAX_SAMPLES // (max(self.rate, 16_000) * self.microphones.count)
        validate_range("duration_s", self.duration_s, 0.1, max_duration_s)
        validate_range("reverberation_s", self.reverberation_s, 0, MAX_REVERBERATION_S)
        validate_range("playback_delay_s", self.playback_delay_s, 0, MAX_PLAYBACK_DELAY_S)
        names = [talker.name for talker in self.talkers]
        if len(set(names)) < len(names):
            raise InputError(f"talkers has duplicate names ({', '.join(names)}): make them unique")
        for name, start, end in self.turns:
            if name not in names:
                raise InputError(f"turns names {name!r}, who is not among the talkers {names}")
            self._validate_interval("turns", start, end)
        for start, end in self.robot_turns:
            self._validate_interval("robot_turns", start, end)
        for sound in self.sounds:
            if sound.kind not in SOUND_KINDS:
                raise InputError(f"sounds has kind={sound.kind!r}: expected one of {SOUND_KINDS}")
            self._validate_interval("sounds", sound.start, sound.end)

    def _validate_interval(self, parameter: str, start: float, end: float) -> None:
        if not 0 <= start < end <= self.duration_s:
            raise InputError(
                f"{parameter} has an interval from {start:g} to {end:g} s: "
                f"expected a start before the end, within 0 to {self.duration_s:g} s"
            )


def validate_range(parameter: str, value: float, minimum: float, maximum: float) -> None:
    if not minimum <= value <= maximum:
        raise InputError(f"{parameter}={value:g} is out of range: expected {minimum} to {maximum}")

"""The outputs of a `Tracker`. Angles are radians, and times are on the input's clock."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

NO_ONE = -1
MAX_SOUNDS = 4  # non-speech sources in one frame

# Columns of the table behind `States.from_table`: these, then SPEAKER_FIELDS for each speaker.
FRAME_TIME, HEAD_YAW, ACTIVE, ROBOT_IS_SPEAKING, HEAD_POSITION = range(5)
SOUNDS = HEAD_POSITION + 3  # SOUND_FIELDS for each of MAX_SOUNDS
SOUND_FIELDS = ("sound_azimuth", "sound_elevation", "sound_level_db")
SPEAKERS = SOUNDS + len(SOUND_FIELDS) * MAX_SOUNDS
SPEAKER_FIELDS = (
    *("azimuth", "azimuth_std", "speaking", "ambiguous"),
    *("elevation", "elevation_std", "range", "range_std", "facing", "level_db"),
)
_COLUMNS: dict[str, int | slice] = {
    "time": FRAME_TIME,
    "head_yaw": HEAD_YAW,
    "active": ACTIVE,
    "robot_speaking": ROBOT_IS_SPEAKING,
    "head_position": slice(HEAD_POSITION, SOUNDS),
    **{name: slice(SOUNDS + k, SPEAKERS, len(SOUND_FIELDS)) for k, name in enumerate(SOUND_FIELDS)},
    **{
        name: slice(SPEAKERS + k, None, len(SPEAKER_FIELDS))
        for k, name in enumerate(SPEAKER_FIELDS)
    },
}
_DTYPES = {"active": np.int64, "ambiguous": bool, "robot_speaking": bool}


@dataclass(frozen=True)
class Speaker:
    id: int  # from 0, in seat order and then in order of discovery; never reused in a run
    name: str
    enrolled: bool = False  # `name` is that of an enrolled voice


def _get_unset() -> Any:
    """A default of None that, unlike a class attribute, does not hide `States.__getattr__`."""


@dataclass(frozen=True, eq=False)
class States:
    """The live decisions for consecutive 10 ms frames that have the same speakers.

    The arrays after `evidence` are NaN where unknown, which is their default.
    """

    speakers: tuple[Speaker, ...]
    time: np.ndarray  # (frames,)
    head_yaw: np.ndarray  # (frames,)
    active: np.ndarray  # (frames,) the main talker's index in `speakers`, or NO_ONE
    azimuth: np.ndarray  # (frames, speakers) from the head's position, in the room's axes
    azimuth_std: np.ndarray  # (frames, speakers)
    speaking: np.ndarray  # (frames, speakers) probability; over 0.5 for both of two at once
    ambiguous: np.ndarray  # (frames, speakers) whether front and back are still unresolved
    # (frames, directions) from 0 to 1: the acoustic evidence for each room azimuth, evenly spaced
    # from -pi. Only with `keep_evidence`.
    evidence: np.ndarray | None = None
    elevation: np.ndarray = field(default_factory=_get_unset)  # (frames, speakers)
    elevation_std: np.ndarray = field(default_factory=_get_unset)
    range: np.ndarray = field(default_factory=_get_unset)  # metres from the head
    range_std: np.ndarray = field(default_factory=_get_unset)
    facing: np.ndarray = field(default_factory=_get_unset)  # probability of facing the robot
    level_db: np.ndarray = field(default_factory=_get_unset)  # dBFS, in frames of their speech
    head_position: np.ndarray = field(default_factory=_get_unset)  # (frames, 3) metres
    robot_speaking: np.ndarray = field(default_factory=_get_unset)  # (frames,) bool
    # (frames, MAX_SOUNDS): the non-speech sources that sound in each frame
    sound_azimuth: np.ndarray = field(default_factory=_get_unset)
    sound_elevation: np.ndarray = field(default_factory=_get_unset)
    sound_level_db: np.ndarray = field(default_factory=_get_unset)

    def __post_init__(self) -> None:
        table = np.full((len(self.time), count_state_columns(len(self.speakers))), np.nan)
        table[:, ROBOT_IS_SPEAKING] = 0
        self.__dict__["_table"] = table
        for name in _COLUMNS:
            if self.__dict__[name] is None:
                del self.__dict__[name]

    @classmethod
    def from_table(
        cls, speakers: tuple[Speaker, ...], table: np.ndarray, evidence: np.ndarray | None
    ) -> Self:
        """Wrap a float64 (frames, columns) `table`. Each array is made when it is first read."""
        states = object.__new__(cls)
        states.__dict__.update(speakers=speakers, _table=table, evidence=evidence)
        return states

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in _COLUMNS:
            raise AttributeError(f"States has no attribute {name!r}")
        values = self._table[:, _COLUMNS[name]]
        self.__dict__[name] = values = values.astype(_DTYPES[name]) if name in _DTYPES else values
        return values


def count_state_columns(speaker_count: int) -> int:
    return SPEAKERS + len(SPEAKER_FIELDS) * speaker_count


@dataclass(frozen=True)
class Turn:
    speaker: Speaker
    start: float
    end: float


@dataclass(frozen=True)
class SoundEvent:
    """A sound that is not speech."""

    start: float
    end: float
    azimuth: float
    elevation: float
    level_db: float  # dBFS of its direct sound


@dataclass
class Update:
    """The results of one push."""

    states: list[States] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)  # that have ended; a few seconds behind
    restarted: bool = False  # time jumped back, and all earlier state was discarded
    sound_events: list[SoundEvent] = field(default_factory=list)  # that have ended
    merged: dict[int, int] = field(default_factory=dict)  # as `Meeting.merged`, when it happens


@dataclass(frozen=True)
class Place:
    """A speaker's last known position, from the head's last position."""

    speaker: Speaker
    azimuth: float
    azimuth_std: float
    ambiguous: bool = False
    elevation: float | None = None
    range: float | None = None  # metres
    position: tuple[float, float, float] | None = None  # metres, in the frame of `head_position`


@dataclass(frozen=True)
class Meeting:
    """The final result, which may revise the live one."""

    places: list[Place]  # every seat, and every discovered speaker that has a turn
    turns: list[Turn]  # by start; they may overlap
    # Live speaker ids that proved to be another speaker, and that speaker's id.
    merged: dict[int, int] = field(default_factory=dict)
    sound_events: list[SoundEvent] = field(default_factory=list)  # by start

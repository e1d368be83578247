"""Clip labels, and the classes that a set of clips defines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robot_audition.errors import InputError
from robot_audition.geometry import wrap_angle

MAX_POSITIONS, MAX_ORIENTATIONS = 200, 72
MIN_CLIPS_PER_CLASS = 3
MAX_FACING_ANGLE_DEG = 45.0  # a talker faces the microphone up to this far off it


@dataclass(frozen=True)
class Position:
    name: str  # its azimuth as text, where the user gave no name
    azimuth_deg: float | None = None
    distance_m: float | None = None

    @classmethod
    def from_azimuth(cls, azimuth_deg: float, distance_m: float | None = None) -> "Position":
        return cls(f"{azimuth_deg + 0:g}", azimuth_deg, distance_m)

    @property
    def is_named(self) -> bool:
        """False if `name` is only the azimuth as text."""
        return self.azimuth_deg is None or self.name != self.from_azimuth(self.azimuth_deg).name

    @property
    def sort_key(self) -> tuple[bool, float, str]:
        return self.azimuth_deg is None, self.azimuth_deg or 0.0, self.name


@dataclass(frozen=True)
class Pose:
    """A class: a position, and the talker's orientation there if it was labelled."""

    position: Position
    orientation_deg: float | None = None  # 0 faces the microphone; positive turns left

    def __str__(self) -> str:
        if self.orientation_deg is None:
            return self.position.name
        return f"{self.position.name} turned {self.orientation_deg:g}°"

    @property
    def sort_key(self) -> tuple[tuple[bool, float, str], float]:
        return self.position.sort_key, self.orientation_deg or 0.0

    @property
    def orientation_rad(self) -> float:
        return wrap_angle(float(np.radians(self.orientation_deg or 0.0)))

    @property
    def is_facing(self) -> bool:
        return abs(self.orientation_rad) <= np.radians(MAX_FACING_ANGLE_DEG) + 1e-9


@dataclass(frozen=True)
class Clip:
    """About a second of speech at 16 kHz."""

    samples: np.ndarray
    pose: Pose
    recording: str  # clips of one recording are never used to test each other


@dataclass(frozen=True)
class Labels:
    """Clip labels as arrays. `poses` is sorted, so each position's classes are contiguous."""

    poses: tuple[Pose, ...]
    classes: np.ndarray  # for each clip, an index into `poses`
    recordings: np.ndarray  # for each clip, an integer id

    @classmethod
    def from_clips(cls, clips: Sequence[Clip]) -> "Labels":
        poses = tuple(sorted({clip.pose for clip in clips}, key=lambda pose: pose.sort_key))
        index = {pose: class_index for class_index, pose in enumerate(poses)}
        recordings = np.unique([clip.recording for clip in clips], return_inverse=True)[1]
        return cls(poses, np.array([index[clip.pose] for clip in clips], int), recordings)

    def __getitem__(self, rows: np.ndarray) -> "Labels":
        present_classes, classes = np.unique(self.classes[rows], return_inverse=True)
        return Labels(tuple(self.poses[k] for k in present_classes), classes, self.recordings[rows])

    def validate_for_training(self) -> None:
        """Raise unless a model can be trained on these clips."""
        if not self.poses:
            raise InputError("There is no speech to train on: check the recordings")
        positions, pose_positions = index_positions(self.poses)
        if len(positions) > MAX_POSITIONS or np.bincount(pose_positions).max() > MAX_ORIENTATIONS:
            raise InputError(
                f"The labels make {len(self.poses)} classes, "
                f"over the limit of {MAX_POSITIONS} positions "
                f"with {MAX_ORIENTATIONS} orientations each: round the angles to a few values"
            )
        for pose, count in zip(self.poses, np.bincount(self.classes), strict=True):
            if count < MIN_CLIPS_PER_CLASS:
                raise InputError(format_clip_count_error(pose, int(count)))


def format_clip_count_error(pose: Pose, count: int) -> str:
    return (
        f"The class '{pose}' has too few clips with speech "
        f"({count} of at least {MIN_CLIPS_PER_CLASS}): "
        "record more of it, or correct its label"
    )


def index_positions(poses: Sequence[Pose]) -> tuple[tuple[Position, ...], np.ndarray]:
    """The distinct positions, and each pose's index among them."""
    index = {
        position: k for k, position in enumerate(dict.fromkeys(pose.position for pose in poses))
    }
    return tuple(index), np.array([index[pose.position] for pose in poses])

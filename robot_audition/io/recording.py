"""An audio file or a bag, with the head's motion, as the tracker's inputs."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from robot_audition.errors import Problem
from robot_audition.io.files.channel_files import list_channel_files, open_audio
from robot_audition.io.files.pose.table import read_pose_table
from robot_audition.io.files.pose.timestamps import compute_median_step
from robot_audition.io.rotations import IDENTITY, Quaternion
from robot_audition.settings.input_decoder import BagSettings
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.tracking.inputs import AudioChunk, Input, Playback

BAG_SUFFIXES = (".mcap", ".db3", ".bag", ".zstd", ".active")
MAX_POSE_WAIT_S = 5.0
POSE_LEAD_S = 11.0  # the longest wait for a pose and the largest clock offset, with a margin
PLAYBACK_LEAD_S = 1.0


class Recording(Protocol):
    rate: int
    channels: int
    duration: float  # seconds; for a bag, from its first message to its last
    pose: str | None  # where the head's motion comes from, in words
    pose_step_s: float  # the median time between a table's rows; 0 for a live sensor's messages
    head_frame: str  # in TF
    head_axes: Quaternion  # the upright head's orientation in that frame
    position_frame: str  # of the `Position` inputs; empty if there are none
    problems: list[Problem]  # complete once the batches have been read

    def batches(self) -> Iterator[list[Input]]:
        """The inputs in order, a few seconds of audio at a time."""


def is_bag(path: Path) -> bool:
    """A directory is a bag unless it holds audio files and no bag files."""
    if path.is_dir():
        return not list_channel_files(path) or any(_is_bag_file(file) for file in path.iterdir())
    return _is_bag_file(path)


def _is_bag_file(path: Path) -> bool:
    return path.suffix.lower() in BAG_SUFFIXES or path.name == "metadata.yaml"


def get_recording_name(path: Path) -> str:
    path = (path.parent if path.name == "metadata.yaml" else path).absolute()
    if path.is_dir():
        return path.resolve().name
    if list_channel_files(path):  # a pattern
        return re.split(r"[*?[]", path.stem)[0].rstrip("-_. ") or path.parent.name
    return path.stem


def adapt_tracker_settings(settings: TrackerSettings, recording: Recording) -> TrackerSettings:
    """Let the frames between two rows of a slow pose table wait for the second row."""
    wait_s = max(settings.stream.pose_wait_s, min(2.5 * recording.pose_step_s, MAX_POSE_WAIT_S))
    return replace(settings, stream=replace(settings.stream, pose_wait_s=wait_s))


@contextmanager
def open_recording(
    path: str | Path,
    pose: str | Path | None = None,
    settings: BagSettings | None = None,
    playback: str | Path | None = None,
) -> Iterator[Recording]:
    """A `pose` table replaces a bag's pose, and a `playback` audio file replaces its playback.

    `playback` is what was sent to the robot's loudspeaker from the first audio sample on.
    """
    path, settings = Path(path), settings or BagSettings()
    with ExitStack() as stack:
        recording: Recording
        if is_bag(path):
            from robot_audition.io.bags.reader import open_bag
            from robot_audition.io.bags.recording import BagRecording

            if pose:
                settings = replace(settings, pose_source="none", pose_topic=None)
            recording = BagRecording(stack.enter_context(open_bag(path)), settings)
        else:
            recording = _FileRecording(path)
        if pose:
            recording = _PoseTableRecording(recording, Path(pose), settings)
        yield _PlaybackRecording(recording, Path(playback)) if playback else recording


class _FileRecording:
    def __init__(self, path: Path) -> None:
        self._file = file = open_audio(path)
        self.rate, self.channels, self.duration = file.rate, file.channels, file.duration
        self.pose: str | None = None
        self.pose_step_s = 0.0
        self.head_frame, self.head_axes, self.position_frame = "head", IDENTITY, ""
        self.problems: list[Problem] = []

    def batches(self) -> Iterator[list[Input]]:
        for chunk in self._file.iter_chunks():
            yield [chunk]
        self.problems = self._file.problems


class _ExtendedRecording(ABC):
    """A recording with inputs from a second file, whose times count from the first audio sample."""

    def __init__(self, audio: Recording) -> None:
        self._audio = audio
        self.rate, self.channels, self.duration = audio.rate, audio.channels, audio.duration
        self.pose, self.pose_step_s = audio.pose, audio.pose_step_s
        self.head_frame, self.head_axes = audio.head_frame, audio.head_axes
        self.position_frame, self.problems = audio.position_frame, audio.problems

    @abstractmethod
    def batches(self) -> Iterator[list[Input]]: ...

    def _iter_timed_batches(self) -> Iterator[tuple[list[Input], float, float]]:
        """Yield each batch, the time of the first audio sample, and the seconds from it so far."""
        time_origin, elapsed_s = None, -math.inf
        for batch in self._audio.batches():
            if chunks := [item for item in batch if isinstance(item, AudioChunk)]:
                time_origin = chunks[0].time or 0.0 if time_origin is None else time_origin
                end = (chunks[-1].time or 0.0) + len(chunks[-1].samples) / chunks[-1].rate
                elapsed_s = max(end - time_origin, elapsed_s)
            yield batch, time_origin or 0.0, elapsed_s


class _PoseTableRecording(_ExtendedRecording):
    def __init__(self, audio: Recording, path: Path, settings: BagSettings) -> None:
        super().__init__(audio)
        table = read_pose_table(path, audio.duration, settings.pose_columns, settings.up_axis)
        self._table = table
        contents = table.motion.kind + (" and position" if table.position else "")
        self.pose = f"{contents} from {path.name}"
        self.position_frame = settings.fixed_frame if table.position else ""
        self.pose_step_s = compute_median_step(table.motion.time)
        self.problems = table.problems + audio.problems

    def batches(self) -> Iterator[list[Input]]:
        start_s = -math.inf
        for batch, time_origin, elapsed_s in self._iter_timed_batches():
            end_s = elapsed_s + POSE_LEAD_S
            yield [*self._table.select_inputs(start_s, end_s, time_origin), *batch]
            start_s = end_s
        self.problems = self._table.problems + self._audio.problems


class _PlaybackRecording(_ExtendedRecording):
    def __init__(self, audio: Recording, path: Path) -> None:
        super().__init__(audio)
        self._file = open_audio(path)

    def batches(self) -> Iterator[list[Input]]:
        chunks, read_s = self._file.iter_chunks(), 0.0
        for batch, time_origin, elapsed_s in self._iter_timed_batches():
            playback: list[Input] = []
            while read_s < elapsed_s + PLAYBACK_LEAD_S and (chunk := next(chunks, None)):
                playback.append(
                    Playback(chunk.samples.mean(axis=1), chunk.rate, time_origin + read_s)
                )
                read_s += len(chunk.samples) / chunk.rate
            yield playback + [item for item in batch if not isinstance(item, Playback)]
        self.problems = self._audio.problems + self._file.problems

"""A recording that is stored as one file for each microphone."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from robot_audition.errors import InputError, Problem
from robot_audition.io.files.audio_file import BLOCK_S, AudioFile
from robot_audition.io.messages.pcm import MAX_CHANNELS, validate_layout
from robot_audition.tracking.inputs import AudioChunk

AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".m4a", ".aif", ".aiff", ".caf", ".w64")
MAX_DURATION_DIFFERENCE_S = 0.5  # a recorder may flush its files one block apart


def list_channel_files(path: Path) -> list[Path]:
    """List the audio files in the directory `path`, or those that the pattern `path` matches.

    They are in natural order, so `mic2` precedes `mic10`. The list is empty for any other
    `path`, and for a directory with one audio file.
    """
    if path.is_dir():
        files = [file for file in path.iterdir() if file.suffix.lower() in AUDIO_SUFFIXES]
        files = files if len(files) > 1 else []
    elif not path.exists() and re.search(r"[*?[]", path.name):
        files = list(path.parent.glob(path.name))
    else:
        return []
    return sorted((file for file in files if not file.name.startswith(".")), key=_split_numbers)


def _split_numbers(path: Path) -> list[str | int]:
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


class ChannelFiles:
    """Mono files that start together, read as the channels of one recording."""

    def __init__(self, source: Path, paths: Sequence[Path]) -> None:
        if len(paths) > MAX_CHANNELS:
            validate_layout(0, len(paths), str(source))
        self._files = [AudioFile(path) for path in paths]
        first = self._files[0]
        for file in self._files:
            if file.channels != 1:
                raise InputError(
                    f"{file.path} has {file.channels} channels, but {source} is read as one mono "
                    "file for each microphone: to track several recordings, name each file"
                )
            if (
                file.rate != first.rate
                or abs(file.duration - first.duration) > MAX_DURATION_DIFFERENCE_S
            ):
                raise InputError(
                    f"{file.path} is {file.duration:.2f} s at {file.rate} Hz and {first.path} is "
                    f"{first.duration:.2f} s at {first.rate} Hz: select the files of one "
                    "recording with a quoted pattern, such as 'take1/mic*.wav'"
                )
        self.rate, self.channels = first.rate, len(self._files)
        self.duration = min(file.duration for file in self._files)

    @property
    def problems(self) -> list[Problem]:
        return [problem for file in self._files for problem in file.problems]

    def iter_chunks(self, seconds: float = BLOCK_S) -> Iterator[AudioChunk]:
        """Yield float32 chunks with times from 0, to the end of the shortest file."""
        iterators = [file.iter_chunks(seconds) for file in self._files]
        buffers = [np.empty((0, 1), np.float32) for _ in iterators]
        sample_count = 0
        while True:
            for index, iterator in enumerate(iterators):
                if not len(buffers[index]) and (chunk := next(iterator, None)):
                    buffers[index] = chunk.samples
            if not (size := min(map(len, buffers))):
                return
            samples = np.hstack([buffer[:size] for buffer in buffers])
            yield AudioChunk(samples, self.rate, sample_count / self.rate)
            buffers = [buffer[size:] for buffer in buffers]
            sample_count += size


def open_audio(path: Path) -> AudioFile | ChannelFiles:
    """Open an audio file, or the mono files of a directory or a pattern."""
    paths = list_channel_files(path)
    return ChannelFiles(path, paths) if len(paths) > 1 else AudioFile(paths[0] if paths else path)

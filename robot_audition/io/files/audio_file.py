"""Audio files. libsndfile reads those that it can read whole, and FFmpeg reads the others."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from robot_audition.errors import InputError, Problem
from robot_audition.io.files.text import validate_file
from robot_audition.io.messages.pcm import validate_layout
from robot_audition.tracking.inputs import AudioChunk

BLOCK_S = 4.0  # long enough to amortize a call, short enough to stay in the CPU's cache
RECOVERY_BLOCK_S = 0.1
SKIP_SAMPLES = 65_536
UNKNOWN_FRAME_COUNT = 2**62  # libsndfile's count is above this where the header has none
MIN_UNDECLARED_BYTES = 1024  # fewer bytes after the samples are padding
PLACEHOLDER_BYTES = 2**31 - 2**16  # a recorder that cannot seek declares at least this size
_SIZED_FORMATS = ("WAV", "WAVEX", "RF64", "AIFF", "CAF", "AU")
_PCM_SUBTYPES = ("PCM_", "FLOAT", "DOUBLE")


class AudioFile:
    """One audio file. `problems` is complete once `iter_chunks` has ended."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.problems: list[Problem] = []
        self._uses_ffmpeg = self._is_truncated = self._has_stale_size = False
        validate_file(path)
        try:
            self._read_header()
        except soundfile.LibsndfileError as error:
            if "Channel count is zero" in error.error_string:
                validate_layout(0, 0, str(path))
            if "No 'RIFF' chunk" in error.error_string:  # its error for a second RIFF chunk
                raise InputError(
                    f"{path} holds several WAV files in a row: join the originals with "
                    "`sox first.wav second.wav joined.wav`"
                ) from None
            self._uses_ffmpeg = True
        if self._uses_ffmpeg:
            self._probe_with_ffmpeg()
        validate_layout(self.rate, self.channels, str(path))
        if not self.duration:
            raise InputError(f"{path} holds no samples: check how it was recorded")

    def iter_chunks(self, seconds: float = BLOCK_S) -> Iterator[AudioChunk]:
        """Yield float32 chunks with times from 0. A damaged file is read up to the damage."""
        sample_count, block_size = 0, max(1, round(seconds * self.rate))
        is_damaged = self._is_truncated
        try:
            for samples in self._iter_blocks(block_size):
                yield AudioChunk(samples, self.rate, sample_count / self.rate)
                sample_count += len(samples)
        except EOFError:
            is_damaged = True
        if not sample_count:
            raise InputError(f"{self.path} is damaged at its start: copy or record it again")
        duration_s = sample_count / self.rate
        if is_damaged:
            message = (
                f"{self.path} is cut off or damaged; only its first {duration_s:.1f} s were read."
            )
            self.problems = [Problem("cut_off", message)]

    def _read_header(self) -> None:
        with self._open_file() as (file, descriptor):
            self.rate: int = file.samplerate
            self.channels: int = file.channels
            self.duration: float = file.frames / file.samplerate
            # libsndfile shortens a truncated WAV file silently, except for this line in its log.
            declared = re.search(r"data : (\d+) \(should be", file.extra_info)
            self._is_truncated = declared is not None and int(declared[1]) < PLACEHOLDER_BYTES
            if file.format in _SIZED_FORMATS and file.subtype.startswith(_PCM_SUBTYPES):
                file.seek(0, os.SEEK_END)
                self._has_stale_size = _has_undeclared_samples(descriptor)
            # An MP3 file need not state its length, and libsndfile stops at its estimate.
            has_unknown_length = file.format == "MP3" or file.frames > UNKNOWN_FRAME_COUNT
            self._uses_ffmpeg = self._has_stale_size or has_unknown_length

    def _probe_with_ffmpeg(self) -> None:
        from robot_audition.io.files import ffmpeg_audio

        declared_s = self.duration if self._has_stale_size else 0.0
        self.rate, self.channels, self.duration = ffmpeg_audio.probe_audio(
            self.path, self._has_stale_size
        )
        if not self._has_stale_size:
            return
        if self.duration <= declared_s:
            raise InputError(
                f"The header of {self.path} declares {declared_s:.1f} s, but more data follows: "
                f"repair it with `sox --ignore-length '{self.path}' repaired.wav`"
            )
        message = (
            f"The header of {self.path} declares {declared_s:.1f} s, as after an interrupted "
            f"recording; all {self.duration:.1f} s were read."
        )
        self.problems = [Problem("stale_header", message)]

    def _iter_blocks(self, block_size: int) -> Iterator[np.ndarray]:
        """Yield (samples, channels) blocks. Raises EOFError after the last intact sample."""
        if self._uses_ffmpeg:
            from robot_audition.io.files import ffmpeg_audio

            yield from ffmpeg_audio.iter_blocks(self.path, block_size, self._has_stale_size)
            return
        sample_count, is_damaged = 0, False
        # A read that reaches damage returns nothing, so that block is read again in small parts.
        for size in (block_size, min(block_size, round(RECOVERY_BLOCK_S * self.rate))):
            try:
                for samples in self._read_blocks(sample_count, size):
                    yield samples
                    sample_count += len(samples)
                break
            except soundfile.LibsndfileError:
                is_damaged = True
        if is_damaged:
            raise EOFError

    def _read_blocks(self, start: int, size: int) -> Iterator[np.ndarray]:
        with self._open_file() as (file, _):
            # Skip by reading, because a seek needs the end of a FLAC file.
            for offset in range(0, start, SKIP_SAMPLES):
                file.read(min(SKIP_SAMPLES, start - offset), "int16")
            # numpy scales 16-bit samples several times faster than libsndfile does.
            dtype = "int16" if file.subtype == "PCM_16" else "float32"
            while len(block := file.read(size, dtype, always_2d=True)):
                yield np.multiply(block, 2.0**-15, dtype=np.float32) if dtype == "int16" else block

    @contextmanager
    def _open_file(self) -> Iterator[tuple[soundfile.SoundFile, int]]:
        # libsndfile owns the descriptor, and closes it also if it cannot parse the header.
        descriptor = os.open(self.path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        with soundfile.SoundFile(descriptor) as file:
            yield file, descriptor


def _has_undeclared_samples(descriptor: int) -> bool:
    """Return whether the bytes after the declared samples, where `descriptor` is, are audio."""
    remaining_bytes = os.fstat(descriptor).st_size - os.lseek(descriptor, 0, os.SEEK_CUR)
    if remaining_bytes < MIN_UNDECLARED_BYTES:
        return False
    trailer = os.read(descriptor, 9)
    for chunk in (trailer, trailer[1:]):  # one pad byte may precede a chunk
        size = min(int.from_bytes(chunk[4:8], "little"), int.from_bytes(chunk[4:8], "big"))
        is_chunk = re.match(rb"[\w ]{4}", chunk) and size <= remaining_bytes
        if is_chunk or re.match(rb"ID3[\x02-\x04]\x00|APETAGEX", chunk):
            return False
    return True


def read_audio(path: Path) -> tuple[np.ndarray, int]:
    """Read a whole file. Returns float32 (samples, channels) and the rate in Hz."""
    file = AudioFile(path)
    blocks = [chunk.samples for chunk in file.iter_chunks()]
    if any(problem.code == "cut_off" for problem in file.problems):
        raise InputError(f"{path} is cut off or damaged: copy or record it again")
    return np.concatenate(blocks), file.rate

"""Interleaved PCM bytes to samples."""

from dataclasses import dataclass
from functools import cache
from re import fullmatch

import numpy as np

from robot_audition.errors import InputError
from robot_audition.tracking.inputs import AudioChunk
from robot_audition.tracking.stream.audio_clock import JUMP_BACK_S

MIN_RATE_HZ, MAX_RATE_HZ = 4_000, 384_000
MAX_CHANNELS = 64
MIN_DURATION_TO_JITTER_RATIO = (
    20  # a gap counts whole messages only if jitter is under a twentieth of one
)


def validate_layout(rate: int, channels: int, source: str) -> None:
    """Reject an out-of-range header before anything is allocated for it."""
    if not 1 <= channels <= MAX_CHANNELS:
        raise InputError(
            f"{source} has {channels} channels: expected 1 to {MAX_CHANNELS}, "
            "and 2 or more for tracking"
        )
    if not MIN_RATE_HZ <= rate <= MAX_RATE_HZ:
        raise InputError(
            f"{source} has a rate of {rate} Hz: expected {MIN_RATE_HZ} to {MAX_RATE_HZ}"
        )


@dataclass(frozen=True)
class SampleFormat:
    kind: str  # "S" for signed, "U" for unsigned, "F" for float
    bits: int
    size: int  # bytes; the bits are the low ones where there is room to spare
    order: str  # "<" or ">"

    def decode_samples(self, data: np.ndarray) -> np.ndarray:
        """Whole samples, as bytes in a uint8 array, to float32 with full scale at 1."""
        if self.kind == "F":
            with np.errstate(over="ignore", invalid="ignore"):
                return data.view(f"{self.order}f{self.size}").astype(np.float32)
        if self.kind == "S" and self.bits == 8 * self.size != 24:
            integers = data.view(f"{self.order}i{self.size}")
            return np.multiply(integers, 2.0 ** (1 - self.bits), dtype=np.float32)
        # Put the bits at the top of a 32-bit word, which carries the sign and drops any padding.
        words = np.zeros((len(data) // self.size, 4), np.uint8)
        words[:, : self.size] = data.reshape(-1, self.size)[:, :: 1 if self.order == "<" else -1]
        aligned = words.view("<u4")[:, 0] << np.uint32(32 - self.bits)
        if self.kind == "U":
            aligned ^= np.uint32(1 << 31)
        return np.multiply(aligned.view(np.int32), 2.0**-31, dtype=np.float32)


@cache
def parse_sample_format(name: str) -> SampleFormat:
    """A format by its GStreamer name, such as S16LE, U8, S24_32LE or F32LE."""
    parts = fullmatch(r"([SU](?:8|16|24|24_32|32)|F32|F64)_?(LE|BE)?", name.upper())
    if not parts:
        raise InputError(f"Unknown sample format {name[:20]!r}: set the driver's to S16LE")
    widths = [int(width) for width in parts[1][1:].split("_")]
    return SampleFormat(parts[1][0], widths[0], widths[-1] // 8, ">" if parts[2] == "BE" else "<")


@dataclass(frozen=True)
class PcmLayout:
    rate: int
    channels: int
    format: SampleFormat


class PcmStream:
    """Bytes that are cut anywhere, even mid-sample, to chunks whose channels stay in order."""

    def __init__(self, layout: PcmLayout) -> None:
        self.layout = layout
        self._frame_bytes = layout.channels * layout.format.size
        self._byte_s = 1 / (layout.rate * self._frame_bytes)
        self._remainder = b""  # the incomplete sample at the end of the last message
        self._expected_stamp: float | None = None  # the next message's stamp, if none is lost
        self._jitter_s = 0.0

    def decode_bytes(self, data: bytes, stamp: float | None, arrival: float) -> list[AudioChunk]:
        """`stamp` is the time of the first byte. Without one, the last byte has just arrived."""
        if data[:4] == b"RIFF" and data[8:12] == b"WAVE":
            data, self._remainder = data.partition(b"data")[2][4:], b""
        if not data:
            return []
        length_s = len(data) * self._byte_s
        if stamp is None:
            stamp = arrival - length_s
        elif len(data) % self._frame_bytes:
            self._skip_lost_messages(stamp, len(data))
        start = stamp - len(self._remainder) * self._byte_s
        data = self._remainder + data
        complete_size = len(data) - len(data) % self._frame_bytes
        self._remainder = data[complete_size:]
        samples = self.layout.format.decode_samples(np.frombuffer(data, np.uint8, complete_size))
        chunk = AudioChunk(samples.reshape(-1, self.layout.channels), self.layout.rate, start)
        return [chunk] if complete_size else []

    def skip_bytes(self, count: int) -> None:
        """Stay aligned with a stream of which `count` bytes were lost."""
        if count:
            self._remainder = bytes((len(self._remainder) + count) % self._frame_bytes)

    def _skip_lost_messages(self, stamp: float, size: int) -> None:
        """Count lost messages from the stamps, if those have been steady enough to tell."""
        length_s = size * self._byte_s
        if self._expected_stamp is not None:
            lost_count = round((stamp - self._expected_stamp) / length_s)
            if lost_count >= 0:
                self._jitter_s = max(
                    self._jitter_s, abs(stamp - self._expected_stamp - lost_count * length_s)
                )
                if self._jitter_s < length_s / MIN_DURATION_TO_JITTER_RATIO:
                    self.skip_bytes(lost_count * size)
            elif stamp < self._expected_stamp - JUMP_BACK_S:
                self._remainder = b""  # the stream starts again
        self._expected_stamp = stamp + length_s

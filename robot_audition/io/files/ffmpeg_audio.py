"""Decoding through PyAV, for m4a, mp4, webm, MP3, and files whose header has no valid length."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
import numpy as np

from robot_audition.errors import InputError

_WAV_MAGIC_NUMBERS = (b"RIFF", b"RIFX", b"RF64")


@contextmanager
def _open_stream(path: Path, ignore_length: bool) -> Iterator[av.AudioStream]:
    options = {"protocol_whitelist": "file"}  # a playlist must not reach the network
    with path.open("rb") as file:
        if ignore_length and file.read(4) in _WAV_MAGIC_NUMBERS:
            options["ignore_length"] = "1"
    try:
        container = av.open(f"file:{path.absolute()}", container_options=options)
    except av.FFmpegError as error:
        raise InputError(_format_open_error(path, str(error.strerror))) from None
    with container:
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise InputError(_format_open_error(path, "no audio stream"))
        yield container.streams.audio[0]


def _format_open_error(path: Path, reason: str) -> str:
    advice = "give WAV, FLAC, Ogg, MP3, m4a, mp4 or webm"
    if path.suffix.lower() in (".raw", ".pcm"):
        advice = (
            "it has no header, so convert it with its own rate, channel count and format, as in "
            f"`sox -t raw -r 16000 -c 2 -e signed -b 16 '{path}' audio.wav`"
        )
    elif path.suffix.lower() in (".m4a", ".mp4", ".mov"):
        advice = "check that it has sound, and that its recorder closed it, which writes the index"
    return f"Cannot read {path} as audio ({reason}): {advice}"


def probe_audio(path: Path, ignore_length: bool) -> tuple[int, int, float]:
    """Return the rate in Hz, the channel count and the duration in seconds.

    The duration is summed over the packets, since a header's may be absent or an estimate.
    """
    with _open_stream(path, ignore_length) as stream:
        assert isinstance(stream.container, av.container.InputContainer)
        tick_count = 0
        with suppress(av.FFmpegError):  # `iter_blocks` reports the damage
            for packet in stream.container.demux(stream):
                tick_count += packet.duration or 0
        codec = stream.codec_context
        return codec.sample_rate, codec.channels, float(tick_count * (stream.time_base or 0))


def iter_blocks(path: Path, block_size: int, ignore_length: bool) -> Iterator[np.ndarray]:
    """Yield float32 (samples, channels) blocks. Raises EOFError after the last intact sample."""
    with _open_stream(path, ignore_length) as stream:
        assert isinstance(stream.container, av.container.InputContainer)
        channel_count, is_damaged = stream.codec_context.channels, False
        converter = av.AudioResampler("flt", frame_size=block_size)

        def convert_frame(frame: av.AudioFrame | None) -> Iterator[np.ndarray]:
            for block in converter.resample(frame):
                yield block.to_ndarray().reshape(-1, channel_count).copy()

        try:
            for frame in stream.container.decode(stream):
                yield from convert_frame(frame)
        except (av.FFmpegError, ValueError):  # ValueError: the format changes in mid-stream
            is_damaged = True
        yield from convert_frame(None)
    if is_damaged:
        raise EOFError

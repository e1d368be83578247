"""Decode every driver's audio messages. Duck-typed, so rclpy and rosbags share it."""

from collections import deque
from typing import Any

import numpy as np

from robot_audition.errors import InputError
from robot_audition.io.messages import mp3
from robot_audition.io.messages.pcm import (
    PcmLayout,
    PcmStream,
    parse_sample_format,
    validate_layout,
)
from robot_audition.tracking.inputs import AudioChunk

INFO_TYPE = "audio_common_msgs/msg/AudioInfo"
UNSTAMPED_TYPE = "audio_common_msgs/msg/AudioData"
BYTE_TYPES = (UNSTAMPED_TYPE, "audio_common_msgs/msg/AudioDataStamped")  # described by INFO_TYPE

INFO_TIMEOUT_S = 6.0  # audio_capture repeats its AudioInfo every 5 s
MAX_PENDING_BYTES = 16e6
_MP3_HINT = "start audio_capture with format:=wave and channels:=2"
_PORTAUDIO_FORMATS = {
    1: ("float32_data", "F32"),
    2: ("int32_data", "S32"),
    8: ("int16_data", "S16"),
    16: ("int8_data", "S8"),
    32: ("uint8_data", "U8"),
}
_INTROLAB_FORMATS = {"float": "F32", "double": "F64"} | {
    f"{sign}_{width}": sign[0].upper() + bits
    for sign in ("signed", "unsigned")
    for width, bits in {"8": "8", "16": "16", "24": "24", "padded_24": "24_32", "32": "32"}.items()
}
# naoqi_driver sends rear left, rear right, front left, front right; on older heads front left,
# front right, front centre, rear centre. Any other order of those is put back into these.
_NAOQI_RANK = {position: rank for rank, position in enumerate((3, 5, 0, 2, 1, 4))}


def _decode_frames(data: Any, dtype: str, name: str, rate: int, channels: int) -> np.ndarray:
    validate_layout(rate, channels, "The audio")
    sample_format = parse_sample_format(name)
    data = np.frombuffer(data, dtype) if isinstance(data, bytes) else np.asarray(data, dtype)
    if data.nbytes % (sample_format.size * channels):
        raise InputError(
            f"An audio message holds {data.nbytes} bytes, which is not a whole number of "
            f"{channels}-channel {name} samples: check the driver's channels and format"
        )
    return sample_format.decode_samples(data.view(np.uint8)).reshape(-1, channels)


def _decode_robot_audition(message: Any) -> tuple[np.ndarray, int]:
    return _decode_frames(
        message.samples, "<f4", "F32", message.rate, message.channels
    ), message.rate


def _decode_portaudio(message: Any) -> tuple[np.ndarray, int]:
    info = message.audio.info
    if info.format not in _PORTAUDIO_FORMATS:
        raise InputError(f"Unknown PortAudio format {info.format}: set the driver's format to 8")
    field, name = _PORTAUDIO_FORMATS[info.format]
    data, dtype = getattr(message.audio.audio_data, field), field.removesuffix("_data")
    return _decode_frames(data, dtype, name, info.rate, info.channels), info.rate


def _decode_introlab(message: Any) -> tuple[np.ndarray, int]:
    if message.format not in _INTROLAB_FORMATS:
        raise InputError(f"Unknown format {message.format[:20]!r}: set the driver's to signed_16")
    name, rate = _INTROLAB_FORMATS[message.format], message.sampling_frequency
    return _decode_frames(message.data, "u1", name, rate, message.channel_count), rate


def _decode_naoqi(message: Any) -> tuple[np.ndarray, int]:
    positions = message.channel_map if hasattr(message, "channel_map") else message.channelMap
    samples = _decode_frames(message.data, "<i2", "S16", message.frequency, len(positions))
    order = np.argsort([_NAOQI_RANK.get(p, len(_NAOQI_RANK)) for p in positions], kind="stable")
    return samples[:, order], message.frequency


# For each type that describes itself: its decoder, and whether its stamp is the chunk's end.
_SELF_DESCRIBING_DECODERS = {
    "robot_audition/msg/Audio": (_decode_robot_audition, False),
    "audio_common_msgs/msg/AudioStamped": (_decode_portaudio, False),
    "audio_utils_msgs/msg/AudioFrame": (_decode_introlab, True),
    "audio_utils/msg/AudioFrame": (_decode_introlab, True),
    "naoqi_bridge_msgs/msg/AudioBuffer": (_decode_naoqi, True),
}
AUDIO_TYPES = (*_SELF_DESCRIBING_DECODERS, *BYTE_TYPES)


class AudioDecoder:
    """Decodes one audio topic. The arguments describe `AudioData` until an `AudioInfo` does."""

    def __init__(self, rate: int | None, channels: int | None, format_name: str | None) -> None:
        self._assumed_layout: PcmLayout | None = None
        if rate and channels:
            sample_format = parse_sample_format(format_name or "S16LE")
            self._assumed_layout = PcmLayout(rate, channels, sample_format)
        self._stream: PcmStream | None = None
        self._error = ""
        self._pending: deque[tuple[bytes, float | None, float]] = deque()
        self._pending_bytes = self._dropped_bytes = 0

    @property
    def needs_audio_info(self) -> bool:
        return bool(self._pending) and not self._assumed_layout

    def decode_message(
        self, type_name: str, message: Any, stamp: float | None, arrival: float
    ) -> list[AudioChunk]:
        """Return the audio that `message` completes. `stamp` is None if the driver gave none."""
        if type_name in BYTE_TYPES:
            data = (message if type_name == UNSTAMPED_TYPE else message.audio).data
            return self._decode_bytes(bytes(data), stamp, arrival)
        decoder, is_stamped_at_end = _SELF_DESCRIBING_DECODERS[type_name]
        samples, rate = decoder(message)
        time = arrival if stamp is None else stamp
        if stamp is None or is_stamped_at_end:
            time -= len(samples) / rate
        return [AudioChunk(samples, int(rate), time)] if len(samples) else []

    def set_audio_info(self, info: Any) -> list[AudioChunk]:
        """Apply an `AudioInfo`, and return the audio that was pending."""
        try:
            coding = info.coding_format.lower()
            if coding not in ("wave", "wav", "pcm", "raw", ""):
                raise InputError(f"The audio is {coding[:20].upper()}, not PCM: {_MP3_HINT}")
            validate_layout(info.sample_rate, info.channels, "The audio")
            sample_format = parse_sample_format(info.sample_format or "S16LE")
        except InputError as error:
            self._reject_stream(str(error))
            raise
        layout = PcmLayout(info.sample_rate, info.channels, sample_format)
        if not coding and not self._stream:
            self._assumed_layout = layout  # only the bytes can tell whether they are PCM
            return []
        self._error = ""
        if not self._stream or self._stream.layout != layout:
            self._stream = PcmStream(layout)
        return self._drain_pending(self._stream)

    def _decode_bytes(self, data: bytes, stamp: float | None, arrival: float) -> list[AudioChunk]:
        if self._error:
            raise InputError(self._error)
        if self._stream:
            return self._stream.decode_bytes(data, stamp, arrival)
        was_checked = self._pending_bytes >= mp3.DETECTION_BYTES
        self._pending.append((data, stamp, arrival))
        self._pending_bytes += len(data)
        if not was_checked and mp3.is_mp3(b"".join(pending[0] for pending in self._pending)):
            self._reject_stream(f"The audio is MP3, not PCM: {_MP3_HINT}")
            raise InputError(self._error)
        if self._assumed_layout and self._pending_bytes >= mp3.DETECTION_BYTES:
            self._stream = PcmStream(self._assumed_layout)
            return self._drain_pending(self._stream)
        while self._pending and (
            arrival - self._pending[0][2] > INFO_TIMEOUT_S
            or self._pending_bytes > MAX_PENDING_BYTES
        ):
            self._pending_bytes -= len(dropped := self._pending.popleft()[0])
            self._dropped_bytes += len(dropped)
        return []

    def _drain_pending(self, stream: PcmStream) -> list[AudioChunk]:
        stream.skip_bytes(self._dropped_bytes)
        chunks = [chunk for pending in self._pending for chunk in stream.decode_bytes(*pending)]
        self._clear_pending()
        return chunks

    def _reject_stream(self, reason: str) -> None:
        self._error, self._stream = reason, None
        self._clear_pending()

    def _clear_pending(self) -> None:
        self._pending.clear()
        self._pending_bytes = self._dropped_bytes = 0

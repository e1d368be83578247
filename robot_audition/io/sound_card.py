"""Live audio from a sound card, through PortAudio."""

import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from robot_audition.errors import InputError
from robot_audition.tracking.inputs import AudioChunk

# The card keeps this much while its reader is busy. PortAudio hands it over a quarter at a time, so
# a longer buffer would delay every chunk.
BUFFER_CHUNKS, MIN_BUFFER_S = 4, 0.1
MAX_BURST_S = 1.0  # of audio that may come at once after a stall
SPARE_CHANNELS = 1  # a ReSpeaker's playback follows its microphones
MAX_CLOCK_RATIO = 1.001  # no crystal runs this fast; a virtual device that does is slowed to it


def _import_sounddevice() -> Any:
    try:
        import sounddevice
    except (ImportError, OSError) as error:
        raise InputError(
            f"Cannot use a sound card ({error}): "
            "run `apt install libportaudio2` and `pip install sounddevice`"
        ) from None
    return sounddevice


def _format_channel_count(count: int) -> str:
    return f"{count} channel{'s' * (count != 1)}"


def refresh_devices() -> None:
    """Enumerate the devices again, which PortAudio does only when it is initialised.

    No `SoundCard` may be open.
    """
    if sounddevice := sys.modules.get("sounddevice"):
        sounddevice._terminate()
        sounddevice._initialize()


def list_input_devices() -> list[str]:
    """One line for each device that can record."""
    return [
        f"{card['index']}: {card['name']} ({_format_channel_count(card['max_input_channels'])})"
        for card in _import_sounddevice().query_devices()
        if card["max_input_channels"]
    ]


class SoundCard:
    """An open input. `device` is its number or a part of its name; None is the default input.

    `rate` None is the device's own. With `at_least`, a device that has one more channel
    is opened with all of them, since USB arrays offer no other count.
    """

    def __init__(
        self,
        device: str | int | None = None,
        channels: int = 2,
        rate: int | None = None,
        chunk_s: float = 0.02,
        *,
        at_least: bool = False,
    ) -> None:
        sounddevice = _import_sounddevice()
        self._errors = (sounddevice.PortAudioError, ValueError)
        device_name = "" if device is None else str(device)
        selector = int(device_name) if device_name.isdigit() else device_name or None
        try:
            card = sounddevice.query_devices(selector, "input")
            if at_least and channels < card["max_input_channels"] <= channels + SPARE_CHANNELS:
                channels = card["max_input_channels"]
            self.name: str = card["name"]
            self.rate, self.channels = rate or int(card["default_samplerate"]), channels
            self._chunk_length = max(round(chunk_s * self.rate), 1)
            buffer_s = max(BUFFER_CHUNKS * chunk_s, MIN_BUFFER_S)
            self._stream = sounddevice.InputStream(
                self.rate, self._chunk_length, selector, channels, "float32", latency=buffer_s
            )
        except self._errors as error:
            raise InputError(
                f"Cannot record {_format_channel_count(channels)} from "
                f"{'the default input' if selector is None else repr(selector)} "
                f"({' '.join(str(error).split())}). "
                f"Inputs: {'; '.join(list_input_devices()) or 'none'}"
            ) from None

    def __enter__(self) -> "SoundCard":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._stream.close()

    def iter_chunks(self, clock: Callable[[], float] = time.time) -> Iterator[AudioChunk]:
        """Audio without end, each chunk stamped by `clock` at its first sample."""
        duration_s = self._chunk_length / self.rate
        due_time = time.monotonic()
        try:
            self._stream.start()
            while True:
                samples, _ = self._stream.read(self._chunk_length)
                due_time = max(
                    due_time + duration_s / MAX_CLOCK_RATIO, time.monotonic() - MAX_BURST_S
                )
                time.sleep(max(due_time - time.monotonic(), 0))
                buffered_s = self._stream.read_available / self.rate
                yield AudioChunk(samples, self.rate, clock() - buffered_s - duration_s)
        except self._errors as error:
            raise InputError(f"{self.name} stopped ({error}): check its cable") from None

"""Select each microphone's channel, and the loopback channel, from a recording's channels."""

import numpy as np

from robot_audition.errors import InputError
from robot_audition.microphones import Microphones
from robot_audition.tracking.inputs import AudioChunk
from robot_audition.tracking.stream.input_validation import validate_audio_chunk

MAX_SAMPLE_MAGNITUDE = 1e6  # full scale is 1; the fourth power of anything less fits a float32


def select_channels(
    microphones: Microphones,
    channel_count: int,
    chosen: bool = False,
    playback_channel: int | None = None,
) -> list[int]:
    """Return the channel of each microphone in audio that has `channel_count` channels.

    `chosen` says that the user named these microphones, which changes the advice on a mismatch.
    `playback_channel` is a loopback of the loudspeaker's signal, and so is no microphone.
    """
    if playback_channel is not None and playback_channel >= channel_count:
        raise InputError(
            f"playback_channel={playback_channel} is out of range for audio with "
            f"{channel_count} channels: expected 0 to {channel_count - 1}"
        )
    available = [channel for channel in range(channel_count) if channel != playback_channel]
    requested = microphones.channels or range(microphones.count)
    if len(available) == microphones.count:
        # A driver may already have removed the channels that are not microphones.
        return [available[sorted(requested).index(channel)] for channel in requested]
    if microphones.channels and channel_count > max(requested):
        if playback_channel in requested:
            raise InputError(
                f"playback_channel={playback_channel} is a microphone: "
                f"expected a channel other than {', '.join(map(str, sorted(requested)))}"
            )
        return list(requested)
    expected = f"{microphones.count}"
    if max(requested) >= microphones.count:
        expected += f", or {max(requested) + 1} or more,"
    fix = "give --mics a preset or a file with the microphones' positions_m and channels"
    if len(available) < 2:
        fix = "record every microphone on its own channel (for one microphone, see single-mic)"
    elif chosen or microphones.positions_m is not None:
        fix = (
            "the chosen microphones do not fit this audio; choose another preset, or "
            "list the audio's channels that are microphones under `channels` in a microphone file"
        )
    loopback = "" if playback_channel is None else f" besides playback_channel={playback_channel}"
    raise InputError(
        f"expected {expected} audio channels but got {len(available)}{loopback}: {fix}"
    )


class ChannelSelector:
    """Validates a chunk whenever the format changes, and otherwise costs one comparison."""

    def __init__(self, microphones: Microphones, playback_channel: int | None) -> None:
        self.selected: list[int] = []  # the channel of each microphone
        self.rate = 0
        self._microphones, self._playback_channel = microphones, playback_channel
        self._format: tuple[object, ...] = ()
        self._columns: slice | list[int] | None = None  # None selects all

    def select_samples(self, chunk: AudioChunk) -> np.ndarray:
        """Return a column for each microphone, and then one for any loopback channel."""
        samples = chunk.samples
        if (
            not isinstance(samples, np.ndarray)
            or (samples.shape[1:], samples.dtype, chunk.rate) != self._format
        ):
            self._set_format(chunk)
        return samples if self._columns is None else samples[:, self._columns]

    def _set_format(self, chunk: AudioChunk) -> None:
        validate_audio_chunk(chunk, self._microphones.count)
        samples, loopback = chunk.samples, self._playback_channel
        channel_count = samples.shape[1] if samples.ndim == 2 else 1
        self.selected = select_channels(self._microphones, channel_count, False, loopback)
        self._columns = columns = self.selected + ([] if loopback is None else [loopback])
        if columns == list(range(columns[0], columns[-1] + 1)):  # a slice needs no copy
            is_all = len(columns) == channel_count
            self._columns = None if is_all else slice(columns[0], columns[-1] + 1)
        self.rate, self._format = int(chunk.rate), (samples.shape[1:], samples.dtype, chunk.rate)

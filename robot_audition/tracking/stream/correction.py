"""Corrections of the input that the consistency check derives from the audio."""

from dataclasses import dataclass

import numpy as np

MAX_CHANNEL_DELAY = 16  # samples


@dataclass(frozen=True)
class Correction:
    """What to apply on top of the configured microphones. The default changes nothing.

    Microphone m gets the signal of microphone `channel_order[m]`, times `channel_gain[m]`, delayed
    by `channel_delay[m]` samples.
    """

    channel_order: tuple[int, ...] | None = None
    channel_gain: tuple[float, ...] | None = None  # -1 inverts a channel, and 0 drops it
    channel_delay: tuple[int, ...] | None = None  # from 0 to MAX_CHANNEL_DELAY
    motion_scale: float = 1.0  # multiplies `Motion.value`
    motion_delay_s: float = 0.0  # how late the pose's timestamps are at the start of the pass
    motion_drift: float = 0.0  # the growth of that delay, in seconds per second
    drop_motion: bool = False  # the method gets no pose
    min_azimuth_std: float = 0.0  # radians; a lower bound on the published deviations


class ChannelCorrector:
    """Applies the channel order, gain and delay of a `Correction` to consecutive steps."""

    def __init__(self, correction: Correction, channel_count: int) -> None:
        order = correction.channel_order or range(channel_count)
        gains = correction.channel_gain or (1.0,) * channel_count
        delays = correction.channel_delay or (0,) * channel_count
        self._channels = list(zip(order, gains, delays, strict=True))
        self._history = np.zeros((MAX_CHANNEL_DELAY, channel_count), np.float32)
        self.is_identity = self._channels == [(index, 1, 0) for index in range(channel_count)]

    def correct_samples(self, samples: np.ndarray) -> np.ndarray:
        extended = np.concatenate([self._history, samples])
        self._history = extended[-MAX_CHANNEL_DELAY:]
        corrected = np.empty_like(samples)
        for target, (source, gain, delay) in enumerate(self._channels):
            signal = extended[MAX_CHANNEL_DELAY - delay : len(extended) - delay, source]
            np.multiply(signal, gain, out=corrected[:, target])
        return corrected

"""What the tests of the consistency check know about the microphones."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from robot_audition.microphones import Microphones
from robot_audition.tracking.consistency.onset_features import ArrayModel
from robot_audition.tracking.stream.correction import Correction


@dataclass(frozen=True)
class Rig:
    microphones: Microphones
    model: ArrayModel
    rate: int
    channels: tuple[int, ...]  # the recording's channel of each microphone, as configured
    correction: Correction  # in force, without muting

    @property
    def order(self) -> np.ndarray:
        return np.array(self.correction.channel_order or range(self.microphones.count))

    @property
    def gains(self) -> np.ndarray:
        return np.array(self.correction.channel_gain or [1.0] * self.microphones.count)

    @property
    def delays(self) -> np.ndarray:
        return np.array(self.correction.channel_delay or [0] * self.microphones.count)

    def can_localize_with(self, is_kept: np.ndarray) -> bool:
        """Whether the microphones in the mask `is_kept` measure azimuth as all of them do."""
        positions_m = self.microphones.positions_m
        if positions_m is None or is_kept.sum() < 2:
            return False
        return ArrayModel(Microphones(positions_m[is_kept])).is_collinear == self.model.is_collinear

    def get_channels(self, indices: Iterable[int]) -> list[int]:
        """The recording's channels that feed the microphones at `indices`, after correction."""
        return [self.channels[self.order[index]] for index in indices]

    def format_channels(self, indices: Iterable[int]) -> str:
        return " and ".join(f"channel {channel}" for channel in self.get_channels(indices))

"""Microphone geometry and wiring: the ears of a head, or a free-field array."""

from dataclasses import dataclass

import numpy as np

from robot_audition.geometry import SPEED_OF_SOUND_M_S

HUMAN_HEAD_RADIUS_M = 0.0875
COLLINEAR_TOLERANCE_M = 0.002


@dataclass(frozen=True, eq=False)
class MeasuredDelays:
    """A head's interaural time differences (ITD), as `robot-audition calibrate` fits them."""

    azimuth: np.ndarray  # (azimuths,) radians, increasing from -pi/2 to pi/2
    frequency_hz: np.ndarray  # (frequencies,) increasing
    delay_s: np.ndarray  # (azimuths, frequencies): how much the left ear leads


@dataclass(frozen=True, eq=False)
class Microphones:
    """A binaural head, or an array if `positions_m` is given, and how it is wired."""

    positions_m: np.ndarray | None = None  # (microphones, 3) in the head's frame
    head_radius_m: float = HUMAN_HEAD_RADIUS_M
    measured: MeasuredDelays | None = None
    channels: tuple[int, ...] | None = None  # the recording's channel for each microphone
    inverted: tuple[int, ...] = ()  # microphones whose polarity is reversed
    motion_sign: int = 1  # -1 where the gyro or yaw counts clockwise
    audio_offset_s: float = 0.0  # how late the audio's stamps are against the pose's

    @property
    def count(self) -> int:
        return 2 if self.positions_m is None else len(self.positions_m)

    @property
    def aperture_m(self) -> float:
        """The largest distance between two microphones."""
        if self.positions_m is None:
            return 2 * self.head_radius_m
        return float(np.linalg.norm(self.positions_m[:, None] - self.positions_m, axis=2).max())

    @property
    def is_collinear(self) -> bool:
        """Whether the microphones lie on one line in plan view, with a front-back ambiguity."""
        if self.positions_m is None:
            return True
        horizontal = self.positions_m[:, :2] - self.positions_m[:, :2].mean(axis=0)
        return bool(np.linalg.svd(horizontal, compute_uv=False)[1] < COLLINEAR_TOLERANCE_M)

    def compute_itd(self, azimuth: np.ndarray, frequency_hz: np.ndarray) -> np.ndarray:
        """Seconds by which a head's left ear leads, as (azimuths, frequencies)."""
        lateral = np.arcsin(np.sin(azimuth))
        if self.measured:
            table = self.measured
            rows = np.array([np.interp(frequency_hz, table.frequency_hz, r) for r in table.delay_s])
            return np.array([np.interp(lateral, table.azimuth, column) for column in rows.T]).T
        # At low frequencies a sphere's ITD is 3 a sin(azimuth) / c. At high frequencies Woodworth's
        # formula gives a (azimuth + sin(azimuth)) / c, but real heads are longer than wide, and
        # their ITD grows almost linearly up to the side.
        crossing_s = self.head_radius_m / SPEED_OF_SOUND_M_S
        high_itd = crossing_s * (1.4 * lateral + 0.6 * np.sin(lateral))
        low_itd = 3 * crossing_s * np.sin(lateral)
        low_weight = 1 / (1 + (2 * np.pi * frequency_hz * crossing_s / 1.5) ** 3)
        return high_itd[:, None] + np.outer(low_itd - high_itd, low_weight)

    def compute_time_advances(self, azimuth: np.ndarray, frequency_hz: np.ndarray) -> np.ndarray:
        """Seconds by which a horizontal plane wave arrives early: (azimuths, microphones, bins)."""
        if self.positions_m is None:
            half_itd = self.compute_itd(azimuth, frequency_hz) / 2
            return np.stack([half_itd, -half_itd], axis=1)
        direction = np.column_stack([np.cos(azimuth), np.sin(azimuth)])
        advance_s = direction @ self.positions_m[:, :2].T / SPEED_OF_SOUND_M_S
        return np.repeat(advance_s[..., None], len(frequency_hz), axis=2)

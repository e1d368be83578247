"""The responses of microphones to a plane wave: on a rigid sphere, or in the free field."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft, special

from robot_audition.geometry import SPEED_OF_SOUND_M_S
from robot_audition.microphones import Microphones
from robot_audition.simulation.speech_corpus import RATE_HZ

TABLE_ROW_COUNT = 2001  # resolves a head's interaural delay to within a microsecond
RINGING_TAPS = 20  # of a band-limited impulse, on each side of its peak
PASSBAND_HZ = 7000  # the responses fade from here to half the rate, which keeps them short


@dataclass(frozen=True, eq=False)
class Receiver:
    """A microphone's response depends only on the wave's direction cosine along its axis."""

    axes: np.ndarray  # (microphones, 3), none longer than 1
    table: np.ndarray  # (rows, taps) for cosines from -1 to 1; time zero is the middle tap

    @property
    def latency(self) -> int:
        return self.table.shape[1] // 2

    def get_impulse_responses(self, direction: np.ndarray) -> np.ndarray:
        """Unit vectors to the source (..., 3), head frame, give (..., microphones, taps)."""
        rows = np.rint((direction @ self.axes.T + 1) * (TABLE_ROW_COUNT - 1) / 2)
        return self.table[rows.astype(int)]


def make_receiver(microphones: Microphones) -> Receiver:
    if microphones.positions_m is None:
        ears = np.array([[0.0, 1.0, 0.0], [0.0, -1.0, 0.0]])
        return Receiver(ears, _build_response_table(microphones.head_radius_m, rigid=True))
    radius_m = float(np.linalg.norm(microphones.positions_m, axis=1).max(initial=0.01))
    return Receiver(
        np.asarray(microphones.positions_m) / radius_m, _build_response_table(radius_m, rigid=False)
    )


def compute_sphere_pressure(cosine: np.ndarray, ka: np.ndarray) -> np.ndarray:
    """Rayleigh's series for the pressure on a rigid sphere, relative to the incident wave.

    `cosine` (angles,) is of the angle between the source and the point, and `ka` (frequencies,)
    is wavenumber times radius. Returns complex (angles, frequencies); a lead has positive phase.
    """
    ka = np.maximum(ka, 1e-3)
    order = np.arange(int(ka.max()) + 16)[:, None]
    is_significant = order < ka + 16  # later terms vanish, and overflow on the way
    finite_order = np.where(is_significant, order, 0)
    derivative = special.spherical_jn(finite_order, ka, True) - 1j * special.spherical_yn(
        finite_order, ka, True
    )
    terms = is_significant * (2 * order + 1) * 1j ** (order - 1.0) / (ka**2 * derivative)
    return special.eval_legendre(order, cosine).T @ terms


@cache
def _build_response_table(radius_m: float, rigid: bool) -> np.ndarray:
    half_taps = RINGING_TAPS + int(2 * radius_m / SPEED_OF_SOUND_M_S * RATE_HZ)
    length = 8 * half_taps
    frequency_hz = fft.rfftfreq(length, 1 / RATE_HZ)
    ka = 2 * np.pi * frequency_hz * radius_m / SPEED_OF_SOUND_M_S
    cosine = np.linspace(-1, 1, TABLE_ROW_COUNT)
    spectrum = compute_sphere_pressure(cosine, ka) if rigid else np.exp(1j * np.outer(cosine, ka))
    fade = np.cos(np.interp(frequency_hz, [PASSBAND_HZ, RATE_HZ / 2], [0, np.pi / 2])) ** 2
    responses = np.roll(fft.irfft(spectrum * fade, length), half_taps, axis=1)
    return responses[:, : 2 * half_taps].astype(np.float32)


def to_unit_vectors(azimuth: np.ndarray, elevation: np.ndarray) -> np.ndarray:
    horizontal = np.cos(elevation)
    return np.stack(
        [horizontal * np.cos(azimuth), horizontal * np.sin(azimuth), np.sin(elevation)], axis=-1
    )


def to_head_frame(vectors: np.ndarray, yaw: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """Room vectors (..., 3) in the frame of a head with R = Rz(yaw) Ry(pitch)."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    x, y = x * np.cos(yaw) + y * np.sin(yaw), y * np.cos(yaw) - x * np.sin(yaw)
    return np.stack(
        [x * np.cos(pitch) - z * np.sin(pitch), y, x * np.sin(pitch) + z * np.cos(pitch)], axis=-1
    )

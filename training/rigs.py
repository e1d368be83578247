"""Random microphone rigs, whose true responses differ from what the tracker is told."""

from functools import cache

import numpy as np
from corpus import RATE_HZ
from random_signals import draw_curve, draw_log_uniform
from scipy.spatial.transform import Rotation

from robot_audition.geometry import SPEED_OF_SOUND_M_S
from robot_audition.microphones import HUMAN_HEAD_RADIUS_M, Microphones
from robot_audition.simulation.receivers import compute_sphere_pressure, to_unit_vectors

RESPONSE_LENGTH = 2048  # samples of direct sound and early reflections
FREQUENCY_HZ = np.fft.rfftfreq(RESPONSE_LENGTH, 1 / RATE_HZ).astype(np.float32)
SHAPE_PROBABILITIES = {"head": 0.6, "line": 0.1, "ring": 0.25, "ball": 0.03, "irregular": 0.02}
TABLE_ROWS = 361


def compute_phasors(phase: np.ndarray) -> np.ndarray:
    phase = phase.astype(np.float32)
    return np.stack([np.cos(phase), np.sin(phase)], axis=-1).view(np.complex64)[..., 0]


def create_sphere_points(count: int) -> np.ndarray:
    index = np.arange(count)
    return to_unit_vectors(index * np.pi * (3 - 5**0.5), np.arcsin((2 * index + 1) / count - 1))


@cache
def _build_head_tables(radius_m: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return an ear's log gain and phase on a sphere, and its phase by the tracker's head model.

    Each is (TABLE_ROWS, frequencies), for lateral angles from -pi/2 to pi/2 toward that ear.
    """
    lateral = np.linspace(-np.pi / 2, np.pi / 2, TABLE_ROWS)
    size = 2 * np.pi * FREQUENCY_HZ.astype(float) * radius_m / SPEED_OF_SOUND_M_S
    pressure = compute_sphere_pressure(np.sin(lateral), size)
    delay_s = Microphones(head_radius_m=radius_m).compute_itd(lateral, FREQUENCY_HZ)
    tables = np.log(np.abs(pressure)), np.unwrap(np.angle(pressure)), np.pi * FREQUENCY_HZ * delay_s
    return tables[0].astype("f4"), tables[1].astype("f4"), tables[2].astype("f4")


def _draw_positions(shape: str, rng: np.random.Generator) -> np.ndarray:
    radius_m = draw_log_uniform(rng, 0.02, 0.125)
    if shape == "line":
        return np.outer(np.linspace(1, -1, rng.choice([2, 2, 2, 3, 4])), [0, radius_m, 0])
    if shape == "ring":
        count = rng.choice([3, 4, 4, 4, 4, 6, 8])
        angle = 2 * np.pi * (np.arange(count) + rng.random()) / count
        return max(radius_m, 0.028) * to_unit_vectors(angle, 0 * angle)
    if shape == "ball":
        return max(radius_m, 0.04) * Rotation.random(rng=rng).apply(create_sphere_points(8))
    return max(radius_m, 0.05) * rng.uniform(-1, 1, (rng.integers(4, 7), 3)) * [1, 1, 0.4]


class Rig:
    def __init__(self, rng: np.random.Generator) -> None:
        shape = rng.choice(list(SHAPE_PROBABILITIES), p=list(SHAPE_PROBABILITIES.values()))
        self.is_head = shape == "head"
        size_ratio = np.exp(rng.normal(0, rng.choice([0.015, 0.04, 0.09], p=[0.5, 0.35, 0.15])))
        if self.is_head:
            self._radius_m = HUMAN_HEAD_RADIUS_M * rng.choice([0.75, 0.9, 1.0, 1.0, 1.0, 1.1])
            self.microphones = Microphones(head_radius_m=self._radius_m / size_ratio)
            self._shadow_exponent = rng.uniform(0.8, 2.0)
            self._sphere_fraction = np.clip(rng.uniform(-0.4, 1.2), 0, 1)
            self._rear_loss = rng.uniform(0, 0.6) * np.interp(FREQUENCY_HZ, [1500, 4500], [0, 1])
            self._axes = np.eye(3)[1:2]
            mismatch = rng.uniform(0, 0.4)
        else:
            self._positions_m = _draw_positions(shape, rng)
            self.microphones, self._size_ratio = (
                Microphones(self._positions_m / size_ratio),
                size_ratio,
            )
            _, extents, axes = np.linalg.svd(self._positions_m - self._positions_m.mean(axis=0))
            self._axes = axes[: np.count_nonzero(extents > 0.002)]
            mismatch = rng.choice([0.0, 0.08, 0.3]) * rng.random()
        # Pinnae, housings and unequal capsules: a complex log gain that is smooth in direction.
        self._ripple_directions = rng.normal(0, 1.5, (3, 6))
        shape = (2, self.microphones.count, 6, len(FREQUENCY_HZ))
        curves = [draw_curve(rng, shape[3], rng.integers(5, 24)) for _ in np.ndindex(shape[:3])]
        scale = mismatch * np.sqrt(0.01 + FREQUENCY_HZ / 8000) * np.array([[[[0.9]]], [[[0.6]]]])
        self._ripples = (np.reshape(curves, shape) * scale).astype(np.float32)

    def project_directions(self, directions: np.ndarray) -> np.ndarray:
        """Return the components of unit vectors (..., 3) that the rig can observe."""
        components = directions @ self._axes.T
        return np.arcsin(components.clip(-1, 1)) if self.is_head else components

    def find_apparent_direction(self, direction: np.ndarray) -> np.ndarray:
        """Return the vector at which the stated rig's phases best fit a wave from `direction`."""
        if not self.is_head:
            return direction * self._size_ratio
        lateral = self.project_directions(direction) + np.linspace(-0.3, 0.3, 61)
        lateral, frequency_hz = lateral.clip(-np.pi / 2, np.pi / 2), FREQUENCY_HZ[::16][2:48]
        left, right = self.compute_responses(direction[None], step=16)[:, 0, 2:48]
        expected = 2 * np.pi * frequency_hz * self.microphones.compute_itd(lateral, frequency_hz)
        best = lateral[np.cos(np.angle(left * right.conj()) - expected).sum(axis=1).argmax()]
        return np.array([np.cos(best), np.sin(best), 0])

    def compute_responses(self, directions: np.ndarray, step: int = 1) -> np.ndarray:
        """Return (microphones, directions, frequencies) responses at FREQUENCY_HZ[::step]."""
        basis = np.cos(directions @ self._ripple_directions + np.arange(6)).astype(np.float32)
        log_gain, phase = basis @ np.ascontiguousarray(self._ripples[..., ::step])
        if self.is_head:
            lateral = np.outer([1, -1], self.project_directions(directions))
            rows = np.rint((lateral / np.pi + 0.5) * (TABLE_ROWS - 1)).astype(int)
            shadow, sphere, model = (
                table[rows, ::step] for table in _build_head_tables(self._radius_m)
            )
            log_gain += shadow * np.where(shadow < 0, np.float32(self._shadow_exponent), 1)
            log_gain += np.outer(np.minimum(directions[:, 0], 0), self._rear_loss[::step])
            phase += model + np.float32(self._sphere_fraction) * (sphere - model)
        else:
            lead_s = (self._positions_m @ directions.T / SPEED_OF_SOUND_M_S).astype(np.float32)
            phase += 2 * np.pi * lead_s[..., None] * FREQUENCY_HZ[::step]
        return np.exp(log_gain) * compute_phasors(phase)

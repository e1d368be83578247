"""Steering vectors for any direction, whitened against a diffuse noise field."""

import math
from typing import NamedTuple

import numpy as np

from robot_audition.geometry import SPEED_OF_SOUND_M_S
from robot_audition.kernels import kernel, vector_kernel
from robot_audition.microphones import Microphones

TABLE_STEP_M = 0.001  # of the path difference: a phase error of at most 4 degrees at 8 kHz
MAX_TABLE_ROWS = 2001
# Fraction of the noise that is uncorrelated between microphones. Less would sharpen the beams, and
# amplify every error in direction and gain.
DIAGONAL_LOADING = 0.1
FAR_EAR_WEIGHT = 0.5  # diffracted sound fits the model less well, and is more reverberant
HEAD_PATH_RADII = 3.0  # the ears' effective distance at low frequencies


class SteeringModel(NamedTuple):
    """Microphone m responds to direction d with the row of its table at `axes[m] . d`."""

    axes: np.ndarray  # (microphones, 3), at most 1 long
    tables: np.ndarray  # (2 for a head, else 1 for all; rows from -1 to 1; bins) complex64
    whitening: np.ndarray  # (microphones, microphones, bins) float32, lower triangular


def build_steering_model(microphones: Microphones, frequency_hz: np.ndarray) -> SteeringModel:
    if microphones.positions_m is None:
        lateral_sine = _create_table_axis(2 * microphones.head_radius_m)
        azimuth = np.arcsin(lateral_sine)
        advance_s = microphones.compute_time_advances(azimuth, frequency_hz).swapaxes(0, 1)
        gains = _compute_ear_gains(microphones.head_radius_m, lateral_sine, frequency_hz)
        axes = np.array([[0.0, 1.0, 0.0]] * 2)
        distance_m = HEAD_PATH_RADII * microphones.head_radius_m * (1 - np.eye(2))
    else:
        centred = microphones.positions_m - microphones.positions_m.mean(axis=0)
        radius_m = np.linalg.norm(centred, axis=1).max()
        advance_s = _create_table_axis(radius_m)[None, :, None] * radius_m / SPEED_OF_SOUND_M_S
        gains, axes = np.ones(1), centred / radius_m
        distance_m = np.linalg.norm(centred[:, None] - centred, axis=2)
    tables = gains * np.exp(2j * np.pi * frequency_hz * advance_s)
    diffuse = np.sinc(2 * frequency_hz[:, None, None] * distance_m / SPEED_OF_SOUND_M_S)
    noise = (1 - DIAGONAL_LOADING) * diffuse + DIAGONAL_LOADING * np.eye(microphones.count)
    whitening = np.linalg.inv(np.linalg.cholesky(noise)).transpose(1, 2, 0)
    return SteeringModel(
        np.ascontiguousarray(axes, float),
        np.ascontiguousarray(tables, np.complex64),
        np.ascontiguousarray(whitening, np.float32),
    )


def _create_table_axis(radius_m: float) -> np.ndarray:
    return np.linspace(-1, 1, min(2 * math.ceil(radius_m / TABLE_STEP_M) + 1, MAX_TABLE_ROWS))


def _compute_ear_gains(
    radius_m: float, lateral_sine: np.ndarray, frequency_hz: np.ndarray
) -> np.ndarray:
    """(ears, directions, bins), 1 at the nearer ear, by Brown and Duda's (1998) head shadow."""
    high_frequency_gain = 1.05 + 0.95 * np.cos(1.2 * np.arccos(np.outer([1, -1], lateral_sine)))
    normalized_frequency = np.pi * frequency_hz * radius_m / SPEED_OF_SOUND_M_S
    gains = np.hypot(1, high_frequency_gain[..., None] * normalized_frequency)
    return gains / gains.max(axis=0)


@kernel
def compute_projections(
    axes: np.ndarray, azimuth: float, elevation: float, tilt: np.ndarray, out: np.ndarray
) -> None:
    """Fill (microphones,) `out` with a direction's component along each of `axes`.

    `azimuth` is from the head's yaw and `elevation` from the room's horizontal, or NaN for 0.
    `tilt` is the head's pitch and roll, as in R = Rz Ry Rx.
    """
    elevation, pitch, roll = 0.0 if math.isnan(elevation) else elevation, tilt[0], tilt[1]
    x, y = math.cos(elevation) * math.cos(azimuth), math.cos(elevation) * math.sin(azimuth)
    z = math.sin(elevation)
    x, z = x * math.cos(pitch) - z * math.sin(pitch), x * math.sin(pitch) + z * math.cos(pitch)
    y, z = y * math.cos(roll) + z * math.sin(roll), z * math.cos(roll) - y * math.sin(roll)
    for microphone in range(len(axes)):
        out[microphone] = (
            axes[microphone, 0] * x + axes[microphone, 1] * y + axes[microphone, 2] * z
        )


@kernel
def get_response(tables: np.ndarray, microphone: int, projection: float) -> np.ndarray:
    """Return a microphone's (bins,) response to a direction with this `projection`."""
    row = round((projection + 1) / 2 * (tables.shape[1] - 1))
    return tables[microphone % len(tables), min(max(row, 0), tables.shape[1] - 1)]


@vector_kernel
def add_whitened(
    whitening: np.ndarray, microphone: int, spectrum: np.ndarray, out: np.ndarray
) -> None:
    """Add one microphone's `spectrum` to the whitened (microphones, 2, bins) real and imaginary."""
    for row in range(microphone, len(out)):
        weights, real, imag = whitening[row, microphone], out[row, 0], out[row, 1]
        for k in range(len(weights)):
            real[k] += weights[k] * spectrum[k].real
            imag[k] += weights[k] * spectrum[k].imag


@vector_kernel
def estimate_lone_talker_at_ears(
    tables: np.ndarray, lateral_sine: float, spectra: np.ndarray, out: np.ndarray
) -> None:
    """Fill (2, bins) `out` by delay-and-sum of (ears, bins) `spectra`, favouring the nearer ear.

    With no interferer to cancel, that is more intelligible than a superdirective beam.
    """
    left, right = get_response(tables, 0, lateral_sine), get_response(tables, 1, lateral_sine)
    left_weight = min(max(1 + 2 * lateral_sine, FAR_EAR_WEIGHT), 1.0)
    right_weight = min(max(1 - 2 * lateral_sine, FAR_EAR_WEIGHT), 1.0)
    for k in range(len(left)):
        first, second = left_weight * left[k].conjugate(), right_weight * right[k].conjugate()
        value = first * spectra[0, k] + second * spectra[1, k]
        scale = 1 / (first * left[k] + second * right[k]).real
        out[0, k], out[1, k] = scale * value.real, scale * value.imag

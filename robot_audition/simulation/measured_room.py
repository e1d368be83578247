"""A room given by measured impulse responses, one for each azimuth."""

from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import soxr

from robot_audition.errors import InputError
from robot_audition.geometry import wrap_angle
from robot_audition.simulation.receivers import to_head_frame
from robot_audition.simulation.rooms import SourceTrajectory
from robot_audition.simulation.signals import (
    HOP,
    compute_diffuse_mixing_matrices,
    convolve_responses,
    mix_into,
    overlap_add,
    split_into_blocks,
)
from robot_audition.simulation.speech_corpus import RATE_HZ

MAX_CHANNELS = 32  # more means that the axes of `ir` are in another order


class MeasuredRoom:
    """Uses the nearest azimuth. Distance, elevation and orientation are those of the set."""

    def __init__(self, path: Path) -> None:
        self.azimuth, self.responses = _read_responses(path)
        self.channels = self.responses.shape[1]
        self.latency = int(np.median(np.abs(self.responses).max(axis=1).argmax(axis=1)))
        self.direct = self.responses[:, :, max(self.latency - 24, 0) : self.latency + 40]
        self.responses /= np.sqrt(np.mean(np.sum(self.direct**2, axis=2)))  # scales `direct` too
        self.diffuse = compute_diffuse_mixing_matrices(self.direct)

    def render_source(
        self,
        output: np.ndarray,
        signal: np.ndarray,
        start: int,
        trajectory: SourceTrajectory,
        stream: int,
    ) -> None:
        blocks = split_into_blocks(signal)
        direction = to_head_frame(trajectory.source_m, trajectory.yaw, trajectory.pitch)
        nearest = self._find_nearest_responses(direction)
        for indices in np.split(np.arange(len(blocks)), np.flatnonzero(np.diff(nearest)) + 1):
            segment = overlap_add(blocks[indices, None])[:, 0]
            received = convolve_responses(segment, self.responses[nearest[indices[0]]])
            mix_into(output, received, start + (indices[0] - 1) * HOP - self.latency)

    def get_near_field_response(self, direction: np.ndarray) -> np.ndarray:
        return self.direct[self._find_nearest_responses(direction[None])[0]]

    def _find_nearest_responses(self, direction: np.ndarray) -> np.ndarray:
        azimuth = np.arctan2(direction[:, 1], direction[:, 0])
        if np.cos(self.azimuth).min() > -0.1:  # measured in front only: mirror the back
            azimuth = np.arcsin(np.sin(azimuth))
        return np.abs(wrap_angle(azimuth[:, None] - self.azimuth)).argmin(axis=1)


def _read_responses(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Azimuths in radians, and responses (azimuths, channels, taps) at RATE_HZ."""
    expected = "expected an .npz with ir[azimuth, tap, channel] and azimuth_deg"
    try:
        with np.load(path) as file:
            responses = file["ir"].astype(np.float32)
            azimuth_deg = file["azimuth_deg"].astype(float)
            rate = float(file.get("rate", RATE_HZ))
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise InputError(f"responses={path} cannot be read: {expected}") from error
    shape = responses.shape
    if len(shape) != 3 or azimuth_deg.shape != shape[:1] or shape[2] > MAX_CHANNELS:
        raise InputError(
            f"responses={path} has ir of shape {shape}: {expected}, up to {MAX_CHANNELS} channels"
        )
    if not (responses.any() and np.isfinite(responses).all() and 8_000 <= rate <= 192_000):
        raise InputError(
            f"responses={path} holds silence, NaN or a rate outside 8 to 192 kHz: {expected}"
        )
    resampled = np.array([soxr.resample(response, rate, RATE_HZ).T for response in responses])
    return np.radians(azimuth_deg), resampled

"""Covariance of the RTF fine structure between two mouth poses at one position.

A mouth offset is the displacement from the position, in standard deviations of the talker's sway.
In a diffuse field the covariance is a Gaussian of the distance in wavelengths, and decays more
slowly with the angle between the two orientations. The kernel is expanded in a finite number of
terms, so that fitting time is linear in the number of clips.
"""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from robot_audition.single_mic.rtf_features import BAND_CENTRES_HZ

SWAY_HZ = 2200.0  # frequency at which a sway of 3 cm is one length scale of the kernel
MAX_LENGTH_SCALES = 1.7  # of sway; in higher bands two takes are almost uncorrelated
ROOM_VARIANCE_FRACTION = 0.5  # of the fine structure's variance; the rest is due to the speech
ORIENTATION_DECAY = 0.15 * (BAND_CENTRES_HZ / 1000) ** 0.4  # directivity rises with frequency
TERM_COUNT = 64  # for each band
TAYLOR_DEGREE = 4
_INVERSE_LENGTH_SCALES = BAND_CENTRES_HZ / SWAY_HZ
_POWERS = np.array(
    [p for p in itertools.product(range(TAYLOR_DEGREE + 1), repeat=3) if sum(p) <= TAYLOR_DEGREE]
)


def generate_candidate_offsets(count: int = 256) -> np.ndarray:
    """(count, 3) quasi-random samples of a normal distribution slightly wider than the sway."""
    steps = 1.2207440846057595 ** -np.arange(1.0, 4.0)  # Roberts' low-discrepancy sequence
    return 1.15 * special.ndtri((0.5 + np.arange(1, count + 1)[:, None] * steps) % 1)


def compute_sway_correlation(sway_scales: np.ndarray) -> np.ndarray:
    """The kernel's mean over two independent mouth offsets, as (sway_scales, bands)."""
    return (1 + 2 * np.outer(sway_scales, _INVERSE_LENGTH_SCALES) ** 2) ** -1.5


@dataclass(frozen=True)
class MouthPoseKernel:
    """Each term is a monomial of the mouth offset times a smooth function of the orientation."""

    orientations: np.ndarray  # trained orientations in radians
    sway_scale: float  # standard deviation of the mouth's position, in units of 3 cm
    powers: np.ndarray  # (bands, terms): row indices of _POWERS
    mixing: np.ndarray  # (bands, orientations, terms)

    @classmethod
    def from_orientations(cls, orientations: np.ndarray, sway_scale: float) -> Self:
        """Select the bands that remain correlated over this sway, and their largest terms."""
        band_count = int(np.sum(sway_scale * _INVERSE_LENGTH_SCALES <= MAX_LENGTH_SCALES))
        eigenvalues, eigenvectors = np.linalg.eigh(
            _compute_orientation_kernel(orientations, orientations, band_count)
        )
        eigenvalues = np.maximum(eigenvalues, 1e-6)
        sway_terms = _compute_taylor_terms(sway_scale * generate_candidate_offsets(), band_count)
        variances = (sway_terms**2).mean(axis=1)[:, :, None] * eigenvalues[:, None]
        largest_terms = np.argsort(-variances.reshape(band_count, -1))[:, :TERM_COUNT]
        powers, modes = np.divmod(largest_terms, len(orientations))
        mixing = np.take_along_axis(
            eigenvectors / np.sqrt(eigenvalues)[:, None], modes[:, None], axis=2
        )
        return cls(orientations, sway_scale, powers, np.sqrt(ROOM_VARIANCE_FRACTION) * mixing)

    @property
    def band_count(self) -> int:
        """The number of bands that are modelled, from the lowest."""
        return len(self.powers)

    def compute_sway_factors(self, mouth_offsets: np.ndarray) -> np.ndarray:
        """Each term's factor for `mouth_offsets` (count, 3), as (bands, count, terms)."""
        terms = _compute_taylor_terms(self.sway_scale * mouth_offsets, self.band_count)
        return np.take_along_axis(terms, self.powers[:, None], axis=2)

    def compute_orientation_factors(self, orientations: np.ndarray) -> np.ndarray:
        """Each term's factor for `orientations` in radians, as (bands, orientations, terms)."""
        covariance = _compute_orientation_kernel(orientations, self.orientations, self.band_count)
        return (covariance @ self.mixing).astype(np.float32)


def _compute_orientation_kernel(
    first: np.ndarray, second: np.ndarray, band_count: int
) -> np.ndarray:
    """The kernel between two sets of orientations in radians, as (band_count, first, second)."""
    decay = ORIENTATION_DECAY[:band_count, None, None]
    return np.exp(-decay * (1 - np.cos(first[:, None] - second)))


def _compute_taylor_terms(offsets: np.ndarray, band_count: int) -> np.ndarray:
    """The Taylor terms of the Gaussian kernel, as (band_count, offsets, powers)."""
    inverse_scales = _INVERSE_LENGTH_SCALES[:band_count]
    monomials = np.prod(offsets[:, None] ** _POWERS / np.sqrt(special.factorial(_POWERS)), axis=2)
    envelope = np.exp(-0.5 * np.outer(inverse_scales**2, (offsets**2).sum(axis=1)))
    scales = inverse_scales[:, None] ** _POWERS.sum(axis=1)
    return (envelope[:, :, None] * scales[:, None] * monomials).astype(np.float32)

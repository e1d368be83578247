"""Fit a head's ITD over azimuth and frequency, as a smooth correction to a sphere's."""

import numpy as np

from robot_audition.calibration.time_offset import pool_by_yaw
from robot_audition.microphones import MeasuredDelays, Microphones

AZIMUTH_GRID_RAD = np.radians(np.arange(-90, 91, 5.0))
FREQUENCY_HZ = np.array([250.0, 500, 750, 1000, 1300, 1700, 2200, 2900, 3700, 5000, 7000])
# Ridge penalties, relative to the data's weight at one frequency, on three terms: size, left-right
# asymmetry, and curvature. They keep the fit from learning one room's reflections.
REGULARIZATION_WEIGHTS = np.array([0.02, 0.05, 0.02])
BAND_BASIS = np.eye(len(FREQUENCY_HZ))
ITERATION_COUNT = 12
FINITE_DIFFERENCE_STEP_RAD = 1e-3


def fit_delays(
    sphere: Microphones, phases: np.ndarray, frequency_hz: np.ndarray, azimuth: np.ndarray
) -> tuple[MeasuredDelays, float]:
    """Return the ITDs, and the offset of `azimuth` (windows,) that makes a zero ITD frontal.

    `phases` is (windows, bins): the left-right cross-spectra.
    """
    centres, sums, _ = pool_by_yaw(azimuth, np.ascontiguousarray(phases).view(np.float32))
    observed = sums.view(np.complex64)
    sine_range = np.sin(np.quantile(azimuth, [0.02, 0.98]).clip(-np.pi / 2, np.pi / 2))

    def compute_delay_basis(
        azimuths: np.ndarray, bins_hz: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sphere's delay (azimuths, bins), and the corrections (azimuths, bins, terms)."""
        delay = sphere.compute_itd(azimuths, bins_hz)
        sine = np.sin(azimuths).clip(*sine_range)  # constant outside the observed range
        shapes = np.column_stack([np.ones_like(sine), sine, sine**2])
        bands = np.array([np.interp(bins_hz, FREQUENCY_HZ, row) for row in BAND_BASIS])
        terms = np.einsum("ab,as,fb->absf", delay, shapes, bands)
        return delay, terms.reshape(*delay.shape, -1)

    corrections, shift = np.zeros(len(REGULARIZATION_WEIGHTS) * len(FREQUENCY_HZ)), 0.0
    radians_per_s, weight = 2 * np.pi * frequency_hz, np.abs(observed).ravel()
    for _ in range(ITERATION_COUNT):
        delay, terms = compute_delay_basis(centres + shift, frequency_hz)
        stepped = sphere.compute_itd(centres + shift + FINITE_DIFFERENCE_STEP_RAD, frequency_hz)
        slope = (stepped - delay) / FINITE_DIFFERENCE_STEP_RAD
        design = np.dstack([terms, slope]) * radians_per_s[:, None]
        design = design.reshape(len(weight), -1)
        # The sine of the error, which bounds the influence of outliers.
        residual = (
            observed * np.exp(-1j * radians_per_s * (delay + terms @ corrections))
        ).imag.ravel()
        normal = design.T @ (weight[:, None] * design)
        penalty = np.outer(
            REGULARIZATION_WEIGHTS, np.diag(normal)[: len(FREQUENCY_HZ)] + 1e-9
        ).ravel()
        step = np.linalg.solve(
            normal + np.diag(np.append(penalty, 0)),
            design.T @ residual - np.append(penalty * corrections, 0),
        )
        corrections, shift = corrections + step[:-1], shift + step[-1]

    delay, terms = compute_delay_basis(AZIMUTH_GRID_RAD, FREQUENCY_HZ)
    # The ITD must be invertible.
    monotonic = np.maximum.accumulate(delay + terms @ corrections, axis=0)
    return MeasuredDelays(AZIMUTH_GRID_RAD, FREQUENCY_HZ, monotonic), float(shift)

"""Soft assignment of time-frequency bins among sources and a noise class, by phase alone."""

import numpy as np

from robot_audition.kernels import vector_kernel

FIT_TOLERANCE = np.float32(0.15)  # added to 1 - fit: the phase error of a source's own bins
NOISE_LIKELIHOOD = np.float32(0.5)  # a lone source gets half of a bin whose fit is 0.15


@vector_kernel
def compute_masks(fits: np.ndarray, priors: np.ndarray, masks: np.ndarray) -> None:
    """Fill (sources + 1, bins) `masks`, whose columns sum to 1. The last row is the noise class.

    `fits` (sources, bins) is the mean cosine, over microphone pairs, of the difference between a
    bin's phase and the source's. `priors` (sources,) are mixing weights from 0 to 1.
    """
    noise = masks[len(fits)]
    noise[:] = NOISE_LIKELIHOOD
    for source in range(len(fits)):
        fit, mask, prior = fits[source], masks[source], np.float32(priors[source])
        for k in range(len(noise)):
            distance = np.float32(1) + FIT_TOLERANCE - min(fit[k], np.float32(1))
            mask[k] = np.float32(0.5) * prior / (distance * distance)
            noise[k] += mask[k]
    for k in range(len(noise)):
        noise[k] = np.float32(1) / noise[k]
    for source in range(len(fits)):
        mask = masks[source]
        for k in range(len(noise)):
            mask[k] *= noise[k]
    for k in range(len(noise)):
        noise[k] *= NOISE_LIKELIHOOD

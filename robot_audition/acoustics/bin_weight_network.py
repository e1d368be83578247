"""A one-layer network from a bin's features to its weight: the concentration of its phase."""

from functools import cache
from pathlib import Path

import numpy as np

from robot_audition.acoustics.bin_features import BIN_FEATURE_COUNT
from robot_audition.kernels import kernel

WEIGHT_FILE = Path(__file__).with_name("bin_weight_network.npy")
UNIT_COUNT = 8
SOFTPLUS_KNEE = np.float32(0.01)  # rounds the corner at which a weight reaches zero


@cache
def load_bin_weight_network() -> np.ndarray:
    """Return (UNIT_COUNT + 1, BIN_FEATURE_COUNT + 2) float32 parameters.

    A unit's row holds its input weights, bias and output gain. The output bias comes last.
    """
    return np.load(WEIGHT_FILE)


@kernel(fastmath={"contract"})
def compute_bin_weights(features: np.ndarray, network: np.ndarray, weights: np.ndarray) -> None:
    """Fill `weights`, von Mises concentrations, from (BIN_FEATURE_COUNT, bins) `features`."""
    x = features
    for k in range(len(weights)):
        weights[k] = network[UNIT_COUNT, BIN_FEATURE_COUNT + 1]
    for unit in range(UNIT_COUNT):
        # Scalars, so that the compiler keeps them in registers and vectorises over bins.
        a, b, c, d, e, f, g, h, i, j, m, n, bias, gain = network[unit]
        for k in range(len(weights)):
            total = bias + a * x[0, k] + b * x[1, k] + c * x[2, k] + d * x[3, k]
            total = total + e * x[4, k] + f * x[5, k] + g * x[6, k] + h * x[7, k]
            total = total + i * x[8, k] + j * x[9, k] + m * x[10, k] + n * x[11, k]
            weights[k] += gain * (total if total > 0 else np.float32(0))
    for k in range(len(weights)):
        total = weights[k]
        weights[k] = np.float32(0.5) * (total + np.sqrt(total * total + SOFTPLUS_KNEE))

"""Random draws and resampling for the particle filters.

The generator's state is a plain array that the filter owns, so a seed fixes the result. A numpy
Generator would cost about 10 us to unbox on every call of a kernel, and cannot be inlined.
"""

import numpy as np
from numba import float64, intp, uint64

from robot_audition.kernels import kernel


def create_random_state(seed: int) -> np.ndarray:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)


@kernel(signature=(uint64[::1],))
def draw_random_bits(state: np.ndarray) -> np.uint64:
    """The next 64 bits of SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel(signature=(uint64[::1],))
def draw_uniform(state: np.ndarray) -> float:
    """A draw from 0 up to 1."""
    return np.int64(draw_random_bits(state) >> np.uint64(11)) * 2.0**-53


@kernel(signature=(float64[::1], float64, intp[::1]))
def resample_systematic(weights: np.ndarray, draw: float, parents: np.ndarray) -> None:
    """Systematic resampling: fill `parents` with indices into `weights`, which need not sum to 1.

    `draw` is uniform from 0 to 1.
    """
    step = weights.sum() / len(parents)
    parent, cumulative_weight = 0, float(weights[0])
    for child in range(len(parents)):
        while cumulative_weight <= (child + draw) * step and parent < len(weights) - 1:
            parent += 1
            cumulative_weight += weights[parent]
        parents[child] = parent

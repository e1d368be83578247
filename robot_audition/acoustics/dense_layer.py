"""Layers of the small networks, which read their parameters in order from one flat array."""

import numpy as np

from robot_audition.kernels import vector_kernel


@vector_kernel
def add_matrix_product(
    weights: np.ndarray, offset: int, vector: np.ndarray, out: np.ndarray
) -> int:
    """Add `vector @ matrix` to `out`, for the row-major matrix at `weights[offset:]`.

    `len(vector)` must be a multiple of 8. Returns the offset after the matrix.
    """
    width = np.uint64(len(out))  # unsigned indices need no check for wrap-around, so they vectorise
    for row in range(0, len(vector), 8):
        a, b, c, d = vector[row], vector[row + 1], vector[row + 2], vector[row + 3]
        e, f, g, h = vector[row + 4], vector[row + 5], vector[row + 6], vector[row + 7]
        first = np.uint64(offset + row * len(out))
        second, half = first + width, np.uint64(4) * width
        third, fourth = second + width, second + width + width
        for k in range(width):
            total = a * weights[first + k] + b * weights[second + k]
            total += c * weights[third + k] + d * weights[fourth + k]
            total += e * weights[half + first + k] + f * weights[half + second + k]
            out[k] += total + g * weights[half + third + k] + h * weights[half + fourth + k]
    return offset + len(vector) * len(out)


@vector_kernel
def apply_dense_layer(weights: np.ndarray, offset: int, vector: np.ndarray, out: np.ndarray) -> int:
    """Set `out` to `bias + vector @ matrix`, stored in that order. Returns the next offset."""
    for k in range(len(out)):
        out[k] = weights[np.uint64(offset + k)]
    return add_matrix_product(weights, offset + len(out), vector, out)


@vector_kernel
def apply_relu(values: np.ndarray) -> None:
    for k in range(len(values)):
        values[k] = max(values[k], np.float32(0))

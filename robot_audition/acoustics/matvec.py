"""Matrix-vector product whose rounding, unlike that of BLAS, is the same on every call."""

import numpy as np

from robot_audition.kernels import vector_kernel


@vector_kernel
def multiply_matrix_vector(matrix: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    """Set `out` to `matrix[: len(out)] @ vector`. `len(out)` must be a multiple of 4."""
    for row in range(0, len(out), 4):
        first, second, third, fourth = (
            matrix[row], matrix[row + 1], matrix[row + 2], matrix[row + 3]
        )  # fmt: skip
        a = b = c = d = np.float32(0)
        for index in range(len(vector)):
            a += first[index] * vector[index]
            b += second[index] * vector[index]
            c += third[index] * vector[index]
            d += fourth[index] * vector[index]
        out[row], out[row + 1], out[row + 2], out[row + 3] = a, b, c, d

"""`geometry.wrap_angle` for kernels. It is separate so that `geometry` loads without numba."""

import numpy as np

from robot_audition.kernels import kernel


@kernel
def wrap_scalar_angle(angle: float) -> float:
    return angle - 2 * np.pi * np.floor(angle / (2 * np.pi) + 0.5)

"""Kalman filter algebra on the joint Gaussian of the shared states and one source's.

Sources are independent given the shared states, so the cost is linear in their number. A Gaussian
is one (STATE_COUNT + 1, STATE_COUNT) array: the covariance, and then the mean as its last row.
"""

import numpy as np

from robot_audition.kernels import kernel

# Shared: the rig's size ratio and shape, the correction to the sensed yaw, and the gyro's errors.
SIZE, SHAPE, YAW_CORRECTION, GYRO_BIAS, GYRO_SCALE, SHARED_COUNT = range(6)
# A source, seen from its anchor. Its azimuth is AZIMUTH + SWAY, and DELAY_BIAS adds to SIZE.
AZIMUTH, SWAY, ANGULAR_VELOCITY, ELEVATION, INVERSE_RANGE, DELAY_BIAS, STATE_COUNT = range(5, 12)
MEAN = STATE_COUNT
GAUSSIAN_SHAPE = (STATE_COUNT + 1, STATE_COUNT)
OUTLIER_DISTANCE = 6.0  # squared Mahalanobis distance from which a measurement is down-weighted


@kernel
def copy_gaussian(source: np.ndarray, target: np.ndarray) -> None:
    for row in range(STATE_COUNT + 1):
        for column in range(STATE_COUNT):
            target[row, column] = source[row, column]


@kernel
def combine_states(
    gaussian: np.ndarray, target: int, gain: float, source: int, factor: float
) -> None:
    """Apply x[target] = gain * x[target] + factor * x[source]."""
    for column in range(STATE_COUNT):
        gaussian[target, column] = (
            gain * gaussian[target, column] + factor * gaussian[source, column]
        )
    for row in range(STATE_COUNT + 1):
        gaussian[row, target] = gain * gaussian[row, target] + factor * gaussian[row, source]


@kernel
def relax_state(gaussian: np.ndarray, index: int, decay: float, mean: float, std: float) -> None:
    """Take one step of an Ornstein-Uhlenbeck process. A `decay` of 0 resets the state."""
    combine_states(gaussian, index, decay, index, 0.0)
    gaussian[MEAN, index] += (1 - decay) * mean
    gaussian[index, index] += (1 - decay * decay) * std * std


@kernel
def update_gaussian(
    gaussian: np.ndarray,
    jacobian: np.ndarray,
    innovation: float,
    noise_variance: float,
    cross_covariance: np.ndarray,
) -> float:
    """Apply a scalar measurement robustly, and return its log likelihood under Student's t.

    `cross_covariance` (STATE_COUNT,) is scratch space.
    """
    variance = noise_variance
    for row in range(STATE_COUNT):
        total = 0.0
        for column in range(STATE_COUNT):
            total += gaussian[row, column] * jacobian[column]
        cross_covariance[row] = total
        variance += jacobian[row] * total
    distance = innovation * innovation / variance
    inflated = variance * max(1.0, distance / OUTLIER_DISTANCE) ** 2
    for row in range(STATE_COUNT):
        gain = cross_covariance[row] / inflated
        gaussian[MEAN, row] += gain * innovation
        for column in range(STATE_COUNT):
            gaussian[row, column] -= gain * cross_covariance[column]
    return -0.5 * np.log(6.5 * variance) - 6.5 * np.log1p(distance / 12)


@kernel
def copy_shared_states(source: np.ndarray, target: np.ndarray) -> None:
    for column in range(SHARED_COUNT):
        target[MEAN, column] = source[MEAN, column]
        for row in range(SHARED_COUNT):
            target[row, column] = source[row, column]


@kernel
def compute_shared_update(before: np.ndarray, after: np.ndarray, update: np.ndarray) -> None:
    """Express a change of the shared states' marginal in the form of `apply_shared_update`.

    `update` (SHARED_COUNT, 3 * SHARED_COUNT + 1) receives P^-1 [P, dP, dP P^-1, dm], by
    Gauss-Jordan elimination. A state without variance gets zero rows.
    """
    count = SHARED_COUNT
    for stage in range(2):
        for row in range(count):
            for column in range(count):
                update[row, column] = before[row, column] + 1e-14 * (row == column)
                update[row, 2 * count + column] = update[column, count + row] if stage else 0.0
        for row in range(count):
            update[row, 3 * count] = after[MEAN, row] - before[MEAN, row]
            for column in range(count):
                update[row, count + column] = after[row, column] - before[row, column]
        for pivot in range(count):
            scale = 1 / update[pivot, pivot]
            for column in range(3 * count + 1):
                update[pivot, column] *= scale
            for row in range(count):
                factor = update[row, pivot] * (row != pivot)
                for column in range(3 * count + 1):
                    update[row, column] -= factor * update[pivot, column]


@kernel
def apply_shared_update(gaussian: np.ndarray, update: np.ndarray, after: np.ndarray) -> None:
    """Give the shared states the marginal of `after`, keeping the source's conditional on them."""
    count = SHARED_COUNT
    for row in range(count, STATE_COUNT):
        for first in range(count):
            gaussian[MEAN, row] += gaussian[first, row] * update[first, 3 * count]
            total = 0.0
            for second in range(count):
                total += gaussian[second, row] * update[second, 2 * count + first]
                gaussian[row, first] += gaussian[second, row] * update[second, count + first]
            for column in range(count, STATE_COUNT):
                gaussian[row, column] += total * gaussian[first, column]
    for row in range(count, STATE_COUNT):
        for first in range(count):
            gaussian[first, row] = gaussian[row, first]
    copy_shared_states(after, gaussian)

"""A gyro's bias, from the seconds in which the head seems to rest.

This gives the bias roughly before anyone speaks, and so keeps a newcomer from being taken for a
neighbour whom the drift has carried there. A robot's neck rests exactly and gives the bias in
seconds. A swaying head gives it only roughly, and the DOA measurements take over.
"""

import numpy as np

from robot_audition.kernels import kernel
from robot_audition.tracking.default.ekf import GYRO_BIAS, MEAN, copy_gaussian, update_gaussian
from robot_audition.tracking.default.track_prediction import inflate_shared_state, set_shared_states
from robot_audition.tracking.method import FRAME_RATE_HZ, FRAME_S

MAX_REST_RATE = np.radians(8.0)  # rad/s: a resting head's sway and a gyro's noise stay below it
MIN_RATE_STD = np.radians(0.06)  # of one second's mean, since a very slow rotation looks the same
CONVERGED_STD = np.radians(0.04)  # a bias that is known this well is left to the DOA measurements
WANDER_FRACTION = 0.1  # of a head's sway that does not return
WINDOW_S = 40  # of rest in the running means


@kernel
def update_zero_rate(state: np.record, rotation: float) -> None:
    """Take the radians that the gyro read in one frame."""
    rest, shared, scratch = state.head.zero_rate, state.shared, state.scratch
    is_rotating = abs(rotation / FRAME_S - shared[MEAN, GYRO_BIAS]) > MAX_REST_RATE
    if is_rotating or rest.frame_count == FRAME_RATE_HZ:
        rest.frame_count, rest.rotation, rest.sway = 0, 0.0, 0.0
    if is_rotating:
        rest.rest_s = 0
        return
    rest.rotation += rotation
    rest.sway += rotation if rest.frame_count < FRAME_RATE_HZ // 2 else -rotation
    rest.frame_count += 1
    if rest.frame_count < FRAME_RATE_HZ:
        return
    rate, sway = rest.rotation, rest.sway**2 / 2 + MIN_RATE_STD**2
    rest.rest_s = rest_s = rest.rest_s % WINDOW_S + 1
    rest.residual = rate + rest.residual * (rest_s - 1) / rest_s
    rest.sample_count = count = min(rest.sample_count + 1, WINDOW_S)
    rest.log_sway += (np.log(sway) - rest.log_sway) / count
    rest.mean += (rate - rest.mean) / count
    rest.square += (rate**2 - rest.square) / count
    error = rest.mean - shared[MEAN, GYRO_BIAS]
    mean_variance = (rest.square - rest.mean**2 + MIN_RATE_STD**2) / count
    if count >= 8 and error**2 > 9 * (mean_variance + shared[GYRO_BIAS, GYRO_BIAS]):
        inflate_shared_state(state, GYRO_BIAS, error**2)  # a source was mistaken for another
    if shared[GYRO_BIAS, GYRO_BIAS] > CONVERGED_STD**2:
        mean_sway = 3.5 * np.exp(rest.log_sway)  # a square's mean is 3.5 times its geometric mean
        noise = 1.5 * (sway / 2 + mean_sway * (1 + 2 / count))
        # A head sways about one direction, so a long rest says more than its seconds would apart.
        variance = noise * (2 / (rest_s * (rest_s + 1)) + WANDER_FRACTION) + MIN_RATE_STD**2
        innovation = 2 * rest.residual / (rest_s + 1) - shared[MEAN, GYRO_BIAS]
        posterior, jacobian = scratch.posteriors[0], scratch.jacobian[0]
        for index in range(len(jacobian)):
            jacobian[index] = index == GYRO_BIAS
        copy_gaussian(shared, posterior)
        update_gaussian(posterior, jacobian, innovation, variance, scratch.vectors[0])
        set_shared_states(state, posterior)

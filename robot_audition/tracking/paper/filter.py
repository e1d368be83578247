"""The paper's bootstrap particle filter over head yaw, seat angles and the current speaker.

Angles are held as 32-bit fractions of a revolution, so that they wrap by overflow and their top
bits index a table. The paper draws every seat's angle afresh in each frame and only the current
speaker's is observed, so that one alone is drawn, and none is stored.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numba import float64, uint8, uint16, uint32, uint64

from robot_audition.kernels import kernel
from robot_audition.settings.paper import PaperSettings
from robot_audition.tracking.paper.likelihood import AZIMUTH_BITS, PeakLikelihood
from robot_audition.tracking.resampling import (
    create_random_state,
    draw_random_bits,
    draw_uniform,
    resample_systematic,
)

PAPER_PARTICLES = 40_000
UNITS_PER_RADIAN = 2**32 / (2 * np.pi)
GAUSSIAN_BITS = 11  # a Gaussian draw is one of 2,048 equally likely quantiles, out to 3.5 sigma
QUANTILE_COUNT = 1 << GAUSSIAN_BITS
GAUSSIAN_QUANTILES = np.array(
    [NormalDist().inv_cdf((k + 0.5) / QUANTILE_COUNT) for k in range(QUANTILE_COUNT)]
)
RESAMPLING_THRESHOLD = 0.5  # effective sample size, as a fraction of the particles
KNOWN_YAW_STD = math.radians(1.0)  # a pose this good is "the true head position, given"
MIN_TOTAL_WEIGHT = 1e-100  # a total weight under this means that no particle is near the pose
YAW_SAMPLE_COUNT = 256  # particles that the reported yaw is averaged over


class FilterEstimate(NamedTuple):
    speakers: np.ndarray  # (seats,) the probability that each is the current speaker
    yaw: float


def to_units(radians: np.ndarray) -> np.ndarray:
    return np.rint(radians * UNITS_PER_RADIAN).astype(np.int64).astype(np.uint32)


@kernel(signature=(uint32[::1], uint8[::1], uint16[::1], *[uint32[::1]] * 3, float64, uint64[::1]))
def propagate_particles(
    yaw: np.ndarray,
    speaker: np.ndarray,
    direction: np.ndarray,
    seats: np.ndarray,
    head_steps: np.ndarray,
    seat_offsets: np.ndarray,
    stay_probability: float,
    random_state: np.ndarray,
) -> None:
    """The system model, equations 2 and 3, in place on `yaw` and `speaker` (particles,).

    `head_steps` and `seat_offsets` are (QUANTILE_COUNT,) to draw from. Fills `direction`
    (particles,) with the index of the current speaker's head-relative direction.
    """
    state = random_state.copy()  # which the compiler can keep in a register
    other_count = len(seats) - 1
    stay_threshold = np.uint64(stay_probability * 2**32 if other_count else 2**32)
    mask = np.uint64(QUANTILE_COUNT - 1)
    for index in range(len(yaw)):
        bits = draw_random_bits(state)  # three independent draws are cut from these
        if bits >> np.uint64(32) >= stay_threshold:
            speaker[index] = (speaker[index] + 1 + int(draw_uniform(state) * other_count)) % len(
                seats
            )
        yaw[index] += head_steps[bits & mask]
        source = seats[speaker[index]] + seat_offsets[(bits >> np.uint64(GAUSSIAN_BITS)) & mask]
        direction[index] = np.uint32(source - yaw[index]) >> np.uint32(32 - AZIMUTH_BITS)
    random_state[:] = state


@kernel(
    signature=(
        float64[::1],
        uint32[::1],
        uint8[::1],
        uint16[::1],
        float64[::1],
        uint32,
        float64,
        float64[::1],
    )
)
def update_weights(
    weights: np.ndarray,
    yaw: np.ndarray,
    speaker: np.ndarray,
    direction: np.ndarray,
    peak_table: np.ndarray,
    pose: np.uint32,
    pose_scale: float,
    totals: np.ndarray,
) -> float:
    """The measurement model, equation 8, in place on `weights` (particles,).

    `pose_scale` is the inverse of the pose's standard deviation in angle units, or 0 if no pose.
    Adds each speaker's weight to `totals` (seats,), and returns the sum of the squared weights.
    """
    if pose_scale:
        for index in range(len(weights)):
            error = np.int32(yaw[index] - pose) * pose_scale
            weights[index] *= math.exp(-0.5 * error * error)
    # Neighbours mostly share a speaker, and a register is faster to sum in than `totals`.
    squares, partial_sum, current = 0.0, 0.0, speaker[0]
    for index in range(len(weights)):
        if speaker[index] != current:
            totals[current] += partial_sum
            partial_sum, current = 0.0, speaker[index]
        weights[index] *= peak_table[direction[index]]
        partial_sum += weights[index]
        squares += weights[index] ** 2
    totals[current] += partial_sum
    return squares


@kernel(signature=(uint32[::1], float64[::1]))
def compute_mean_yaw(yaw: np.ndarray, weights: np.ndarray) -> float:
    """The weighted circular mean, in radians, of YAW_SAMPLE_COUNT evenly spaced particles."""
    x = y = 0.0
    for index in range(0, len(yaw), max(1, len(yaw) // YAW_SAMPLE_COUNT)):
        x += weights[index] * math.cos(yaw[index] / UNITS_PER_RADIAN)
        y += weights[index] * math.sin(yaw[index] / UNITS_PER_RADIAN)
    return math.atan2(y, x)


class BootstrapFilter:
    _total: float  # of the weights; the next frame's table divides by it, which saves a pass

    def __init__(
        self,
        settings: PaperSettings,
        seats: np.ndarray,
        particles: int,
        seed: int,
        start_yaw: float,
    ) -> None:
        """`seats` (seats,) and `start_yaw` are radians in the room."""
        self._likelihood = PeakLikelihood(settings)
        self._random_state = create_random_state(seed)
        self._seats = to_units(seats)
        self._head_steps = to_units(GAUSSIAN_QUANTILES * math.radians(settings.head_step_deg))
        self._seat_offsets = to_units(GAUSSIAN_QUANTILES * math.radians(settings.seat_spread_deg))
        self._speaker = (np.arange(particles) * len(seats) // particles).astype(np.uint8)
        self._direction = np.empty(particles, np.uint16)
        self._parents = np.empty(particles, np.intp)
        self._has_had_pose = False
        self._initialize_particles(start_yaw, math.radians(settings.start_spread_deg))

    def step(
        self,
        peaks: np.ndarray,
        stay_probability: float,
        pose: float,
        pose_std: float,
        turned: float = 0.0,
    ) -> FilterEstimate:
        """One frame. `peaks` are head-relative azimuths, `pose` is NaN if there is none, and
        `turned` is a measured rotation since the last frame, all in radians."""
        has_pose = not math.isnan(pose)
        is_yaw_known = has_pose and pose_std <= KNOWN_YAW_STD
        pose_units, turned_units = to_units(np.array([pose if has_pose else 0.0, turned]))
        head_steps = self._head_steps + turned_units
        if is_yaw_known:
            self._yaw[:], head_steps[:] = pose_units, 0
        elif has_pose and not self._has_had_pose:
            self._initialize_particles(pose, pose_std)
            has_pose, self._has_had_pose = False, True  # do not use this sample twice
        self._has_had_pose |= has_pose
        propagate_particles(
            self._yaw,
            self._speaker,
            self._direction,
            self._seats,
            head_steps,
            self._seat_offsets,
            stay_probability,
            self._random_state,
        )
        totals = np.zeros(len(self._seats))
        squares = update_weights(
            self._weights,
            self._yaw,
            self._speaker,
            self._direction,
            self._likelihood(peaks) / self._total,
            pose_units,
            1 / (pose_std * UNITS_PER_RADIAN) if has_pose and not is_yaw_known else 0.0,
            totals,
        )
        self._total = totals.sum()
        if self._total < MIN_TOTAL_WEIGHT:
            self._initialize_particles(pose, pose_std)
            return self.step(peaks, 1.0, math.nan, math.nan)
        speakers = totals / self._total
        if self._total**2 < RESAMPLING_THRESHOLD * len(self._weights) * squares:
            self._resample_particles()
        return FilterEstimate(
            speakers, pose if is_yaw_known else compute_mean_yaw(self._yaw, self._weights)
        )

    def _initialize_particles(self, yaw: float, std: float) -> None:
        particles = len(self._speaker)
        draws = np.random.default_rng(draw_random_bits(self._random_state)).normal(
            yaw, std, particles
        )
        self._yaw = to_units(draws)
        self._weights, self._total = np.ones(particles), float(particles)

    def _resample_particles(self) -> None:
        resample_systematic(self._weights, draw_uniform(self._random_state), self._parents)
        self._yaw, self._speaker = self._yaw.take(self._parents), self._speaker.take(self._parents)
        self._weights[:], self._total = 1, float(len(self._weights))

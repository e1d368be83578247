"""A Rao-Blackwellised particle filter over the yaw, for as long as no sensor pins it down.

A particle is a head that rests or swings, with a size and an assignment of voices to speakers'
positions. Given those, an HMM gives the exact posterior of which voice speaks. Rival assignments
live side by side until the angles between successive talkers decide among them.
"""

import numpy as np

from robot_audition.acoustics.stft import BLOCK_S
from robot_audition.kernels import kernel
from robot_audition.settings.tracker import MAX_SPEAKERS
from robot_audition.tracking.angles import wrap_scalar_angle
from robot_audition.tracking.default.doa_prediction import locate_source
from robot_audition.tracking.default.ekf import MEAN, YAW_CORRECTION
from robot_audition.tracking.default.filter_state import DIRECTION_COUNT
from robot_audition.tracking.default.yaw_estimator import get_room_yaw, update_pose
from robot_audition.tracking.resampling import draw_uniform, resample_systematic

# Columns of a particle. Its yaw is a sensed one. Then come, for each voice, its posterior and the
# speaker at whose position it is; voice 0 is someone unknown.
YAW, RATE, SIZE_INDEX, WEIGHT, VOICES = range(5)
PARTICLE_LENGTH = VOICES + 2 * (MAX_SPEAKERS + 1)
DEFAULT_PARTICLE_COUNT = 3000

# The motion model, per 20 ms block.
REST_STD = np.radians(0.28)
SWING_PROBABILITY, SWING_PROPOSAL = 0.014, 0.06  # more particles try one, with less weight
SWING_START_STD, SWING_ACCELERATION_STD, SWING_DECAY = np.radians(2.0), np.radians(1.1), 0.97
SLOW_RATE, SLOW_STOP_PROBABILITY, FAST_STOP_PROBABILITY = np.radians(1.4), 0.22, 0.01
# A neck is seldom further than this from where a sensor last saw it. Without a pose, that is the
# only check on a head that the audio has lost.
NECK_RANGE, OUT_OF_RANGE_WEIGHT = np.radians(95.0), 0.72
RELABEL_PROBABILITY, RELABEL_PROPOSAL = 4e-5, 0.003
CHANGE_PROBABILITY = 0.008  # of the talker, during speech
CLUSTER_BINS, CLUSTER_RADIUS = 30, np.radians(24.0)


@kernel
def _draw_normal(random_state: np.ndarray) -> float:
    """A bell-shaped draw of unit variance, from the three 16-bit parts of a uniform one."""
    draw = draw_uniform(random_state)
    return 2 * (draw + (draw * 2.0**16) % 1 + (draw * 2.0**32) % 1 - 1.5)


@kernel
def _initialize_particles(state: np.record, particles: np.ndarray, size_count: int) -> None:
    head, row_count = state.head, state.speaker_count + 1
    std = state.priors.start_yaw_std
    for index in range(len(particles)):
        particle = particles[index]
        particle[YAW] = head.sensed_yaw + std * _draw_normal(state.random_state)
        particle[RATE], particle[WEIGHT] = 0.0, 1 / len(particles)
        particle[SIZE_INDEX] = index % size_count
        for voice in range(MAX_SPEAKERS + 1):
            particle[VOICES + 2 * voice] = state.voices.posteriors[voice] + 1e-3 / row_count
            particle[VOICES + 2 * voice + 1] = voice - 1


@kernel
def _propagate_particle(particle: np.ndarray, random_state: np.ndarray) -> None:
    draw, noise = draw_uniform(random_state), _draw_normal(random_state)
    if particle[RATE]:
        is_slow = abs(particle[RATE]) < SLOW_RATE
        stops = draw < (SLOW_STOP_PROBABILITY if is_slow else FAST_STOP_PROBABILITY)
        particle[RATE] = (
            0.0 if stops else SWING_DECAY * particle[RATE] + SWING_ACCELERATION_STD * noise
        )
    elif draw < SWING_PROPOSAL:
        particle[RATE] = SWING_START_STD * noise
        particle[WEIGHT] *= SWING_PROBABILITY / SWING_PROPOSAL
    else:
        particle[YAW] += REST_STD * noise
        particle[WEIGHT] *= (1 - SWING_PROBABILITY) / (1 - SWING_PROPOSAL)
    particle[YAW] += particle[RATE]


@kernel
def _propose_relabeling(state: np.record, particle: np.ndarray, azimuths: np.ndarray) -> None:
    """Move the talker to another position, with the head rotated so that the audio fits as well.

    Either the talker is another voice, or the voices sit otherwise: two swapped, or all shifted.
    """
    voice, seat_count = 1, state.seat_count
    for other in range(2, state.speaker_count + 1):
        if particle[VOICES + 2 * other] > particle[VOICES + 2 * voice]:
            voice = other
    other = 1 + int(draw_uniform(state.random_state) * state.speaker_count)
    own, others = particle[VOICES + 2 * voice :], particle[VOICES + 2 * other :]
    before, kind = azimuths[int(own[1])], int(4 * draw_uniform(state.random_state))
    if kind == 0 or max(voice, other) > seat_count:
        own[0], others[0], voice = others[0], own[0], other
    elif kind == 1:
        own[1], others[1] = others[1], own[1]
    else:
        for shifted in range(1, seat_count + 1):
            seat, best_step = int(particle[VOICES + 2 * shifted + 1]), np.inf
            for candidate in range(seat_count):
                step = (2 * kind - 5) * (azimuths[candidate] - azimuths[seat]) % (2 * np.pi)
                if 0 < step < best_step:
                    particle[VOICES + 2 * shifted + 1], best_step = candidate, step
    particle[YAW] += wrap_scalar_angle(azimuths[int(particle[VOICES + 2 * voice + 1])] - before)
    particle[WEIGHT] *= RELABEL_PROBABILITY / RELABEL_PROPOSAL


@kernel
def _compute_pose_likelihood(error: float, std: float) -> float:
    """A wrapped Gaussian with a floor for outliers, up to a constant factor."""
    distance = abs(wrap_scalar_angle(error)) / std
    wrapped = np.exp(-0.5 * (2 * np.pi / std - distance) ** 2) if std > 1 else 0.0
    return 1e-4 + np.exp(-0.5 * distance**2) + wrapped


@kernel
def _update_audio_weight(
    state: np.record, particle: np.ndarray, azimuths: np.ndarray, change: float
) -> None:
    """Take one forward step of the particle's HMM, and multiply its weight by the evidence."""
    likelihood, total = state.azimuth_likelihood[int(particle[SIZE_INDEX])], 0.0
    unknown_odds = state.priors.unknown_talker_odds
    entry = change / (state.speaker_count + unknown_odds)
    rotation = np.pi + state.head.sensed_yaw - particle[YAW]
    for voice in range(state.speaker_count + 1):
        posterior = (1 - change) * particle[VOICES + 2 * voice] + entry * (
            1 if voice else unknown_odds
        )
        if voice:
            turns = (azimuths[int(particle[VOICES + 2 * voice + 1])] + rotation) / (2 * np.pi)
            cell = int((turns - np.floor(turns)) * DIRECTION_COUNT + 0.5)
            posterior *= (
                likelihood[cell * (cell < DIRECTION_COUNT)] * state.voices.likelihoods[voice]
            )
        particle[VOICES + 2 * voice] = posterior
        total += posterior
    for voice in range(state.speaker_count + 1):
        particle[VOICES + 2 * voice] *= 1 / total
    particle[WEIGHT] *= total


@kernel
def _estimate_yaw(state: np.record, particles: np.ndarray, histogram: np.ndarray) -> None:
    """Normalise the weights, and set the head to the mean of the heaviest cluster."""
    head, total, mode = state.head, 0.0, 0
    histogram[:] = 0
    for index in range(len(particles)):
        total += particles[index, WEIGHT]
        offset = wrap_scalar_angle(particles[index, YAW] - head.sensed_yaw)
        histogram[int((offset / (2 * np.pi) + 0.5) * CLUSTER_BINS)] += particles[index, WEIGHT]
    for index in range(CLUSTER_BINS):
        if histogram[index] + histogram[index + 1] > histogram[mode] + histogram[mode + 1]:
            mode = index
    center = ((mode + 1) / CLUSTER_BINS - 0.5) * 2 * np.pi
    mass = mean = rate = total_mean = square = 0.0
    state.voices.posteriors[:] = 0
    for index in range(len(particles)):
        particle = particles[index]
        particle[WEIGHT] = weight = particle[WEIGHT] / total
        offset = wrap_scalar_angle(particle[YAW] - head.sensed_yaw)
        total_mean, square = total_mean + weight * offset, square + weight * offset**2
        for voice in range(state.speaker_count + 1):
            state.voices.posteriors[voice] += weight * particle[VOICES + 2 * voice]
        if abs(offset - center) < CLUSTER_RADIUS:
            mass, mean, rate = mass + weight, mean + weight * offset, rate + weight * particle[RATE]
    mean /= mass
    head.sensed_yaw, head.yaw_rate = head.sensed_yaw + mean, rate / mass / BLOCK_S
    head.yaw_variance = square - 2 * mean * total_mean + mean**2


@kernel
def _resample_particles(state: np.record, particles: np.ndarray, copies: np.ndarray) -> None:
    """Resample on the root of the weights, so that a runner-up keeps enough particles to win."""
    roots, parents = np.empty(len(particles)), np.empty(len(particles), np.int64)
    length = VOICES + 2 * (state.speaker_count + 1)
    for index in range(len(particles)):
        particles[index, WEIGHT] = roots[index] = np.sqrt(particles[index, WEIGHT])
        for column in range(length):
            copies[index, column] = particles[index, column]
    resample_systematic(roots, draw_uniform(state.random_state), parents)
    for index in range(len(particles)):
        for column in range(length):
            particles[index, column] = copies[parents[index], column]


@kernel
def update_particle_filter(
    state: np.record,
    buffers: np.ndarray,
    yaw: float,
    previous_yaw: float,
    yaw_std: float,
    size_count: int,
    is_silent: bool,
) -> None:
    """Advance the (2, particles, PARTICLE_LENGTH) `buffers` by one block, and set the head's yaw.

    `yaw` and `previous_yaw` are its frames' noisy measurements, or NaN.
    `state.azimuth_likelihood` and `state.voices.likelihoods` hold the audio's evidence.
    """
    head, particles, azimuths = state.head, buffers[0], np.empty(MAX_SPEAKERS)
    if not head.has_particles:
        _initialize_particles(state, particles, size_count)
        head.has_particles, head.particle_yaw = True, head.sensed_yaw
    for speaker in range(state.speaker_count):
        track = state.tracks[state.speaker_tracks[speaker]]
        x, y, _, _ = locate_source(track.gaussians[track.best, MEAN], track.anchor, head.pose)
        azimuths[speaker] = np.arctan2(y, x) + state.shared[MEAN, YAW_CORRECTION]
    is_unsensed = head.unsensed_frame == state.frame
    reference = head.reference_yaw - get_room_yaw(state) + head.sensed_yaw
    change = state.priors.silent_change_probability if is_silent else CHANGE_PROBABILITY
    for index in range(len(particles)):
        particle = particles[index]
        if is_unsensed:
            _propagate_particle(particle, state.random_state)
        else:  # the gyro is back, and moves all of them
            particle[YAW] += head.sensed_yaw - head.particle_yaw
            particle[YAW] += REST_STD * _draw_normal(state.random_state)
            particle[RATE] = 0.0
        draw = draw_uniform(state.random_state)
        if draw < RELABEL_PROPOSAL and state.speaker_count > 1:
            _propose_relabeling(state, particle, azimuths)
        elif draw > 1 - RELABEL_PROPOSAL / 4:
            particle[SIZE_INDEX] = index % size_count
        if not np.isnan(yaw):
            particle[WEIGHT] *= _compute_pose_likelihood(particle[YAW] - yaw, yaw_std)
            if not np.isnan(previous_yaw):
                error = particle[YAW] - particle[RATE] / 2 - previous_yaw
                particle[WEIGHT] *= _compute_pose_likelihood(error, yaw_std)
        elif is_unsensed and abs(wrap_scalar_angle(particle[YAW] - reference)) > NECK_RANGE:
            particle[WEIGHT] *= OUT_OF_RANGE_WEIGHT
        _update_audio_weight(state, particle, azimuths, change)
    _estimate_yaw(state, particles, np.empty(CLUSTER_BINS + 1))
    head.particle_yaw = head.sensed_yaw
    update_pose(state)
    if state.frame % 4 == 0:
        _resample_particles(state, particles, buffers[1])

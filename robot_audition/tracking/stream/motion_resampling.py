"""Kernels that resample one sensor's samples, at any rate, to the 10 ms frames."""

import math

import numpy as np
from numba import float64, int64

from robot_audition.kernels import kernel
from robot_audition.tracking.angles import wrap_scalar_angle
from robot_audition.tracking.method import (
    FRAME_S,
    PITCH,
    POSITION,
    ROLL,
    TIME,
    TURNED,
    YAW,
    YAW_STD,
)
from robot_audition.tracking.stream.pose_noise import INITIAL_STD, NOISE_STATE_SIZE, update_noise
from robot_audition.tracking.stream.position_alignment import (
    ALIGNMENT_STATE_SIZE,
    REFERENCE_YAW,
    align_position,
)

YAW_SENSOR, HEADING_SENSOR, GYRO_SENSOR, POSITION_SENSOR = range(4)
# Columns of the samples. A position sensor's value is `Position.yaw`, and x, y and z follow it.
SAMPLE_TIME, SAMPLE_VALUE, SAMPLE_STD, SAMPLE_PITCH, SAMPLE_ROLL, SAMPLE_SIZE = range(6)
SAMPLE_POSITION = SAMPLE_STD

TIME_TOLERANCE_S = 1e-6  # the rounding of epoch seconds in a float64
SENSOR_TIMEOUT_S = 0.2  # a sensor has stopped after this long,
SENSOR_TIMEOUT_PERIODS = 2.5  # or after this many of its mean periods if that is longer
INITIAL_PERIOD_S = 0.4  # assumed until there is a second sample
PERIOD_WINDOW_SAMPLES = 16
AVERAGING_THRESHOLD_RAD = math.radians(2)  # above this noise, averaging is worth its 5 ms of lag
AVERAGING_WINDOW_S = 1.5 * FRAME_S  # older samples, and slower sensors, are interpolated instead
HEAD_SPEED_RAD_S = 0.5  # the growth of a held yaw's error
# A corrupt sample would stay in the integrated angle for good, so values beyond these are skipped.
MAX_RATE_RAD_S = 100.0  # the widest gyros read up to 70
MAX_ANGLE_RAD = 1e9  # more than years of unwrapped spinning
# A step in position beyond this distance and speed is a reset of the odometry, not motion.
MAX_POSITION_STEP_M, MAX_SPEED_M_S = 0.5, 3.0

# The state starts with the last consumed sample, in the samples' columns. Then come:
KIND = SAMPLE_SIZE
LOOKAHEAD_S = KIND + 1  # a frame uses no sample that is further ahead
SCALE, DELAY_S = LOOKAHEAD_S + 1, LOOKAHEAD_S + 2  # from the `Correction`
SAMPLE_COUNT, MEAN_PERIOD = DELAY_S + 1, DELAY_S + 2
ANGLE = MEAN_PERIOD + 1  # integrated and scaled, at the last sample
FRAME_ANGLE = ANGLE + 1  # the same at the previous frame; NaN if the sensor had stopped
POSITION_OFFSET = FRAME_ANGLE + 1  # x, y and z, which undo the resets of the odometry
ALIGNMENT_STATE = POSITION_OFFSET + 3
NOISE_STATE = ALIGNMENT_STATE + ALIGNMENT_STATE_SIZE


def create_sensor_state(kind: int, lookahead_s: float) -> np.ndarray:
    state = np.zeros(NOISE_STATE + NOISE_STATE_SIZE)
    state[[SAMPLE_TIME, KIND, LOOKAHEAD_S, SCALE]] = -np.inf, kind, lookahead_s, 1
    state[MEAN_PERIOD] = INITIAL_PERIOD_S
    state[FRAME_ANGLE] = state[ALIGNMENT_STATE + REFERENCE_YAW] = np.nan
    return state


@kernel
def compute_value_change(state: np.ndarray, value: float) -> float:
    """The scaled change from the last sample's value to `value`, the short way for an angle."""
    change = value - state[SAMPLE_VALUE]
    if state[KIND] == GYRO_SENSOR:
        return state[SCALE] * change
    return wrap_scalar_angle(state[SCALE] * wrap_scalar_angle(change))


@kernel
def is_position_reset(state: np.ndarray, sample: np.ndarray) -> bool:
    squared_distance = 0.0
    for column in range(SAMPLE_POSITION, SAMPLE_SIZE):
        squared_distance += (sample[column] - state[column]) ** 2
    elapsed_s = sample[SAMPLE_TIME] - state[SAMPLE_TIME]
    return squared_distance > (MAX_POSITION_STEP_M + MAX_SPEED_M_S * elapsed_s) ** 2


@kernel
def consume_sample(state: np.ndarray, sample: np.ndarray) -> None:
    """Make `sample`, which is later than the sensor's last sample, its last."""
    kind, count, std = state[KIND], state[SAMPLE_COUNT], INITIAL_STD
    if count:
        period = sample[SAMPLE_TIME] - state[SAMPLE_TIME]
        step = compute_value_change(state, sample[SAMPLE_VALUE])
        if kind == GYRO_SENSOR:
            step = period * (state[SCALE] * state[SAMPLE_VALUE] + step / 2)
        elif kind == YAW_SENSOR and not sample[SAMPLE_STD] >= 0:
            std = update_noise(state[NOISE_STATE:], step, period)
        elif kind == POSITION_SENSOR and is_position_reset(state, sample):
            for axis in range(3):
                column = SAMPLE_POSITION + axis
                state[POSITION_OFFSET + axis] += state[column] - sample[column]
        state[ANGLE] += step
        if count > 1:  # one outage must not count as a slow sensor
            period = min(period, max(SENSOR_TIMEOUT_S, SENSOR_TIMEOUT_PERIODS * state[MEAN_PERIOD]))
        state[MEAN_PERIOD] += (period - state[MEAN_PERIOD]) / min(count, PERIOD_WINDOW_SAMPLES)
    elif kind == YAW_SENSOR:
        state[ANGLE] = state[SCALE] * sample[SAMPLE_VALUE]
    state[SAMPLE_COUNT] = count + 1
    for column in range(SAMPLE_SIZE):
        state[column] = sample[column]
    if kind != POSITION_SENSOR and not state[SAMPLE_STD] >= 0:
        state[SAMPLE_STD] = std


@kernel
def fill_position(
    state: np.ndarray, sample: np.ndarray, fraction: float, frame: np.ndarray
) -> None:
    """Set the position in `frame` to `fraction` of the way from the last sample to `sample`."""
    reference_yaw = state[SAMPLE_VALUE]
    if is_position_reset(state, sample):
        fraction = 0.0
    if fraction and not math.isnan(sample[SAMPLE_VALUE]):
        reference_yaw += fraction * compute_value_change(state, sample[SAMPLE_VALUE])
    for axis in range(3):
        last = state[SAMPLE_POSITION + axis]
        change = fraction * (sample[SAMPLE_POSITION + axis] - last)
        frame[POSITION + axis] = last + change + state[POSITION_OFFSET + axis]
    align_position(state[ALIGNMENT_STATE:], frame, reference_yaw)


@kernel(signature=(float64[::1], float64[:, ::1], int64, int64, float64[:, ::1]))
def fill_frames(
    state: np.ndarray, samples: np.ndarray, index: int, stop: int, table: np.ndarray
) -> tuple[int, int]:
    """Fill the sensor's columns of `table` from the sorted `samples[index:stop]`.

    A frame uses no sample beyond the lookahead, so the result is the same whether later samples
    have arrived or not. Returns the index of the first unconsumed sample, and how many frames got
    an orientation.
    """
    kind, filled_count = state[KIND], 0
    max_value = (MAX_RATE_RAD_S if kind == GYRO_SENSOR else MAX_ANGLE_RAD) / abs(state[SCALE])
    for frame in table:
        time = frame[TIME] + state[DELAY_S]
        averaged_count, cosine_sum, sine_sum = 0, 0.0, 0.0
        while index < stop:
            if not abs(samples[index, SAMPLE_VALUE]) >= max_value:
                if samples[index, SAMPLE_TIME] > time + TIME_TOLERANCE_S:
                    break
                if samples[index, SAMPLE_TIME] > state[SAMPLE_TIME]:
                    consume_sample(state, samples[index])
                    is_noisy = kind == YAW_SENSOR and state[SAMPLE_STD] > AVERAGING_THRESHOLD_RAD
                    if is_noisy and time - state[SAMPLE_TIME] < AVERAGING_WINDOW_S:
                        averaged_count += 1
                        cosine_sum += math.cos(state[ANGLE])
                        sine_sum += math.sin(state[ANGLE])
            index += 1

        age = max(time - state[SAMPLE_TIME], 0.0)
        timeout_s = max(SENSOR_TIMEOUT_S, SENSOR_TIMEOUT_PERIODS * state[MEAN_PERIOD])
        if age > timeout_s:
            state[FRAME_ANGLE] = state[ALIGNMENT_STATE + REFERENCE_YAW] = np.nan
            continue
        next_sample, fraction, is_interpolated = state, 0.0, False
        if index < stop:
            span = samples[index, SAMPLE_TIME] - state[SAMPLE_TIME]
            if span <= timeout_s and span - age <= state[LOOKAHEAD_S]:
                next_sample, fraction, is_interpolated = samples[index], age / span, True
        if kind == POSITION_SENSOR:
            fill_position(state, next_sample, fraction, frame)
            filled_count += not math.isnan(frame[YAW])
            continue

        filled_count += 1
        change = fraction * compute_value_change(state, next_sample[SAMPLE_VALUE])
        std, period = state[SAMPLE_STD], state[MEAN_PERIOD]
        if math.isfinite(state[SAMPLE_PITCH] + state[SAMPLE_ROLL]):
            frame[PITCH], frame[ROLL] = state[SAMPLE_PITCH], state[SAMPLE_ROLL]
        if kind != YAW_SENSOR:
            if kind == GYRO_SENSOR:
                change = age * (state[SCALE] * state[SAMPLE_VALUE] + change / 2)
            frame[TURNED] = state[ANGLE] + change - state[FRAME_ANGLE]
            state[FRAME_ANGLE] = state[ANGLE] + change
        elif averaged_count and period < AVERAGING_WINDOW_S:
            frame[YAW] = math.atan2(sine_sum, cosine_sum)
            # The variance of a circular mean of wrapped normal samples.
            frame[YAW_STD] = min(std, math.sqrt(math.sinh(std**2) / averaged_count))
        else:
            frame[YAW] = wrap_scalar_angle(state[ANGLE] + change)
            # Frames that share a sample share its weight too.
            frames_per_sample = max(period / FRAME_S, 1.0) if state[SAMPLE_COUNT] > 1 else 1.0
            hold_std = 0.0 if is_interpolated else HEAD_SPEED_RAD_S * age
            frame[YAW_STD] = min(math.sqrt(std**2 * frames_per_sample + hold_std**2), math.pi)
    return index, filled_count

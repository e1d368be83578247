"""Features that tell whether a time-frequency bin holds direct sound: SNR, onset and coherence."""

import numpy as np

from robot_audition.acoustics.noise_floor import (
    MIN_POWER,
    NOISE_FLOOR,
    NOISE_ROW_COUNT,
    SMOOTHED,
    update_noise_floor,
)
from robot_audition.acoustics.stft import BIN_COUNT, FREQUENCY_HZ, IMAGINARY, REAL
from robot_audition.kernels import vector_kernel

# The first six are log power ratios: to the noise floor; to that plus the neck motor; to the last
# 60 ms, which predicts reverberation; to the last 10 ms; to the last 60 ms after spatial
# whitening; and smoothed power to noise plus motor.
SNR, MOTOR_SNR, ONSET, ATTACK, SPATIAL_ONSET, SMOOTHED_SNR = range(6)
COHERENCE, BROADBAND_ONSET, MOTOR_ACTIVITY, ROOM_COHERENCE, FREQUENCY, APERTURE = range(6, 12)
BIN_FEATURE_COUNT = 12

FIRST_POWER, SECOND_POWER, CROSS_REAL, CROSS_IMAGINARY = range(4)  # rows of a 2 x 2 covariance
SLOW_GAIN, FAST_GAIN = np.float32(0.08), np.float32(0.4)  # per 5 ms hop
NOISE_SMOOTHING_HOPS, NOISE_SPAN_HOPS = 10, 200
MAX_LOG_RATIO = np.float32(2.0)  # 36 dB, so that audio cleaner than the training data works
DIAGONAL_LOADING = np.float32(0.01)
HIGH_SNR = np.float32(0.65)  # 12 dB
ROOM_COHERENCE_BINS = 10_000  # high-SNR bins in the running mean: a few seconds of speech
MIN_MOTOR_ACTIVITY = 0.5  # from which the motor's spectrum is learned
MOTOR_RISE, MOTOR_FALL = np.float32(1.02), np.float32(0.9)  # converges to the lowest sixth

BIN_FEATURE_STATE = np.dtype(
    [
        ("features", "f4", (BIN_FEATURE_COUNT, BIN_COUNT)),  # of the latest hop
        ("noise", "f4", (NOISE_ROW_COUNT, BIN_COUNT)),
        ("instant", "f4", (4, BIN_COUNT)),  # covariances of the widest pair
        ("slow", "f4", (4, BIN_COUNT)),
        ("fast", "f4", (4, BIN_COUNT)),
        ("power", "f4", (BIN_COUNT,)),
        ("motor", "f4", (BIN_COUNT,)),  # power at full activity; 0 until the head has rotated
        ("hop_count", "i8"),
        ("coherence_sum", "f8"),  # over recent high-SNR bins above 1 kHz
        ("coherence_count", "f8"),
    ],
    align=True,
)


def initialize_bin_features(state: np.void, aperture_m: float) -> None:
    for name in ("noise", "slow", "fast"):
        state[name] = MIN_POWER
    state["features"][FREQUENCY] = np.log(FREQUENCY_HZ / 1000) / 2
    state["features"][APERTURE] = np.log(np.clip(aperture_m, 0.03, 0.4) / 0.175) / 2
    state["coherence_sum"], state["coherence_count"] = 60.0, 100.0


@vector_kernel
def _compress_ratios(ratios: np.ndarray) -> None:
    """Replace each ratio by a sixth of its exponent plus mantissa: a piecewise linear log2."""
    bits = ratios.view(np.int32)
    for index in range(len(ratios)):
        value = np.float32(bits[index] - 127 * 2**23) * np.float32(2.0**-23 / 6)
        ratios[index] = min(max(value, -MAX_LOG_RATIO), MAX_LOG_RATIO)


@vector_kernel
def _compute_spatial_onset(instant: np.ndarray, slow: np.ndarray, out: np.ndarray) -> None:
    """x* R^-1 x / 2, for the pair's spectrum x and its covariance R over the last 60 ms."""
    for k in range(len(out)):
        scale = np.float32(1) / (slow[FIRST_POWER, k] + slow[SECOND_POWER, k])
        first = slow[FIRST_POWER, k] * scale + DIAGONAL_LOADING
        second = slow[SECOND_POWER, k] * scale + DIAGONAL_LOADING
        real, imaginary = slow[CROSS_REAL, k] * scale, slow[CROSS_IMAGINARY, k] * scale
        cross = real * instant[CROSS_REAL, k] + imaginary * instant[CROSS_IMAGINARY, k]
        form = second * instant[FIRST_POWER, k] + first * instant[SECOND_POWER, k] - cross - cross
        out[k] = np.float32(0.5) * scale * form / (first * second - real**2 - imaginary**2)


@vector_kernel
def _smooth_covariance(covariance: np.ndarray, instant: np.ndarray, gain: np.float32) -> None:
    for row in range(4):
        for k in range(BIN_COUNT):
            covariance[row, k] += gain * (instant[row, k] - covariance[row, k])


@vector_kernel
def update_bin_features(
    state: np.record, first: np.ndarray, second: np.ndarray, motor_activity: float, echo: np.ndarray
) -> bool:
    """Fill `state.features` from one hop's (2, BIN_COUNT) spectra of the widest pair.

    `motor_activity` runs from 0 to 1. `echo` (BIN_COUNT,) is the residual echo power, which counts
    as noise. Returns False, and keeps the running statistics, for digital silence.
    """
    out, instant, power, noise = state.features, state.instant, state.power, state.noise
    slow, fast, motor, activity = state.slow, state.fast, state.motor, np.float32(motor_activity)
    total = np.float32(0)
    for k in range(BIN_COUNT):
        a, b, c, d = first[REAL, k], first[IMAGINARY, k], second[REAL, k], second[IMAGINARY, k]
        instant[FIRST_POWER, k] = a * a + b * b + MIN_POWER
        instant[SECOND_POWER, k] = c * c + d * d + MIN_POWER
        instant[CROSS_REAL, k], instant[CROSS_IMAGINARY, k] = a * c + b * d, b * c - a * d
    for k in range(BIN_COUNT):
        power[k] = instant[FIRST_POWER, k] + instant[SECOND_POWER, k]
        total += power[k]
    if total < 4 * BIN_COUNT * MIN_POWER:
        return False
    if state.hop_count == 0:
        _smooth_covariance(slow, instant, np.float32(1))
        _smooth_covariance(fast, instant, np.float32(1))
    update_noise_floor(noise, power, state.hop_count, NOISE_SMOOTHING_HOPS, NOISE_SPAN_HOPS)
    state.hop_count += 1
    if activity > MIN_MOTOR_ACTIVITY:
        for k in range(BIN_COUNT):
            level = noise[SMOOTHED, k] / activity
            moved = motor[k] * (MOTOR_RISE if level > motor[k] else MOTOR_FALL)
            motor[k] = moved if motor[k] else level

    for k in range(BIN_COUNT):
        floor = noise[NOISE_FLOOR, k] + echo[k]
        out[SNR, k] = power[k] / floor
        out[MOTOR_SNR, k] = power[k] / (floor + activity * motor[k])
        out[SMOOTHED_SNR, k] = noise[SMOOTHED, k] / (floor + activity * motor[k])
    for k in range(BIN_COUNT):
        out[ONSET, k] = power[k] / (slow[FIRST_POWER, k] + slow[SECOND_POWER, k])
        out[ATTACK, k] = power[k] / (fast[FIRST_POWER, k] + fast[SECOND_POWER, k])
    _compute_spatial_onset(instant, slow, out[SPATIAL_ONSET])
    for row in range(COHERENCE):
        _compress_ratios(out[row])
    _smooth_covariance(slow, instant, max(SLOW_GAIN, np.float32(1 / state.hop_count)))
    _smooth_covariance(fast, instant, FAST_GAIN)
    for k in range(BIN_COUNT):
        a, b = np.float32(1) / fast[FIRST_POWER, k], np.float32(1) / fast[SECOND_POWER, k]
        real, imaginary = fast[CROSS_REAL, k], fast[CROSS_IMAGINARY, k]
        out[COHERENCE, k] = (real * a) * (real * b) + (imaginary * a) * (imaginary * b)

    onset_sum = coherence_sum = count = np.float32(0)
    for k in range(BIN_COUNT):
        onset_sum += max(out[ONSET, k], np.float32(0))
        is_counted = np.float32((out[SMOOTHED_SNR, k] > HIGH_SNR) & (out[FREQUENCY, k] > 0))
        coherence_sum, count = coherence_sum + is_counted * out[COHERENCE, k], count + is_counted
    decay = 1 - count / ROOM_COHERENCE_BINS
    state.coherence_sum = decay * state.coherence_sum + coherence_sum
    state.coherence_count = decay * state.coherence_count + count
    room_coherence = np.float32(5 * (state.coherence_sum / state.coherence_count - 0.7))
    for k in range(BIN_COUNT):
        out[BROADBAND_ONSET, k] = np.float32(2 / BIN_COUNT) * onset_sum
        out[MOTOR_ACTIVITY, k], out[ROOM_COHERENCE, k] = activity, room_coherence
    return True

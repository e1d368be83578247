"""Audio to weighted phase features and their SRP-PHAT, once for each 20 ms block."""

import numpy as np

from robot_audition.acoustics.array_model import MAX_PAIRS
from robot_audition.acoustics.bin_features import (
    BIN_FEATURE_STATE,
    MOTOR_SNR,
    ONSET,
    initialize_bin_features,
    update_bin_features,
)
from robot_audition.acoustics.bin_weight_network import compute_bin_weights
from robot_audition.acoustics.noise_floor import MIN_POWER, NOISE_ROW_COUNT, update_noise_floor
from robot_audition.acoustics.polyphase import RESAMPLER
from robot_audition.acoustics.srp_phat import SRP, compute_srp, find_srp_peak
from robot_audition.acoustics.stft import (
    BIN_COUNT,
    FIRST_BIN,
    FIRST_LONG_BIN,
    HOP_COUNT,
    IMAGINARY,
    LONG_BIN_COUNT,
    REAL,
    STFT,
    compute_stft,
)
from robot_audition.kernels import kernel, vector_kernel

FULL_MOTOR_SPEED = np.radians(120.0)  # rad/s at which a neck motor is about at its loudest
MOTOR_DECAY = 0.72  # per block, because the motor's sound reverberates
NOISE_SMOOTHING_BLOCKS, NOISE_SPAN_BLOCKS = 3, 50
# Power in one bin of a channel, for unit power in a 500 Hz band: 16 bands times the window's
# noise gain of 1.5 over its length.
ECHO_GAIN, LONG_ECHO_GAIN = 24 / 256, 24 / 512

FRONT_END = np.dtype(
    [
        ("resampler", RESAMPLER),
        ("stft", STFT),
        ("bins", BIN_FEATURE_STATE),
        ("srp", SRP),  # of the whole block, with its highest peak
        # Each pair's unit cross spectrum (real parts, then imaginary ones), summed over the hops
        # and weighted so that its SRP is in nats.
        ("cross_spectra", "f4", (MAX_PAIRS, 2 * BIN_COUNT)),
        ("weights", "f4", (BIN_COUNT,)),  # summed over the hops
        ("hop_weights", "f4", (BIN_COUNT,)),
        ("snr", "f4", (BIN_COUNT,)),  # block means of two bin features
        ("onset", "f4", (BIN_COUNT,)),
        ("balance", "f4", (BIN_COUNT,)),  # weighted (P0 - P1) / (P0 + P1) of the widest pair
        ("echo", "f4", (BIN_COUNT,)),
        ("long_echo", "f4", (LONG_BIN_COUNT,)),
        ("long_power", "f4", (LONG_BIN_COUNT,)),  # mean over the microphones
        ("long_noise", "f4", (NOISE_ROW_COUNT, LONG_BIN_COUNT)),
        ("motor_activity", "f8"),
        ("block_count", "i8"),  # without lost and digitally silent blocks
    ],
    align=True,
)


def initialize_front_end(front_end: np.void, model: np.void) -> None:
    initialize_bin_features(front_end["bins"], model["aperture_m"])
    front_end["long_noise"] = MIN_POWER


@vector_kernel
def _normalize_spectra(spectra: np.ndarray) -> None:
    """Apply the phase transform to (rows, 2, bins) `spectra`."""
    for row in range(len(spectra)):
        real, imaginary = spectra[row, REAL], spectra[row, IMAGINARY]
        for k in range(BIN_COUNT):
            scale = np.float32(1) / np.sqrt(real[k] ** 2 + imaginary[k] ** 2 + MIN_POWER)
            real[k] *= scale
            imaginary[k] *= scale


@vector_kernel
def _add_cross_spectrum(
    first: np.ndarray, second: np.ndarray, weights: np.ndarray, gain: np.float32, out: np.ndarray
) -> None:
    for k in range(BIN_COUNT):
        a, b, c, d = first[REAL, k], first[IMAGINARY, k], second[REAL, k], second[IMAGINARY, k]
        out[k] += gain * weights[k] * (a * c + b * d)
        out[BIN_COUNT + k] += gain * weights[k] * (b * c - a * d)


@vector_kernel
def _accumulate_hop(front_end: np.record, model: np.record, spectra: np.ndarray) -> None:
    bins, weights = front_end.bins, front_end.hop_weights
    compute_bin_weights(bins.features, model.bin_weight_network, weights)
    for k in range(BIN_COUNT):
        weights[k] *= model.valid_bins[k]
    for k in range(BIN_COUNT):
        front_end.weights[k] += weights[k]
        front_end.snr[k] += np.float32(1 / HOP_COUNT) * bins.features[MOTOR_SNR, k]
        front_end.onset[k] += np.float32(1 / HOP_COUNT) * bins.features[ONSET, k]
        front_end.balance[k] += (
            weights[k] * (bins.instant[0, k] - bins.instant[1, k]) / bins.power[k]
        )
    _normalize_spectra(spectra)
    gain = np.float32((model.microphone_count - 1) / model.pair_count)  # M - 1 are independent
    for pair in range(model.pair_count):
        first, second = spectra[model.pairs[pair, 0]], spectra[model.pairs[pair, 1]]
        _add_cross_spectrum(first, second, weights, gain, front_end.cross_spectra[pair])


@vector_kernel
def _update_long_power(front_end: np.record, count: int) -> None:
    power = front_end.long_power
    power[:] = MIN_POWER
    for channel in range(count):
        spectrum = front_end.stft.long[channel]
        for k in range(LONG_BIN_COUNT):
            power[k] += np.float32(1 / count) * (
                spectrum[REAL, k] ** 2 + spectrum[IMAGINARY, k] ** 2
            )
    update_noise_floor(
        front_end.long_noise,
        power,
        front_end.block_count,
        NOISE_SMOOTHING_BLOCKS,
        NOISE_SPAN_BLOCKS,
    )


@kernel
def _select_feature_pair(spectra: np.ndarray, model: np.record) -> int:
    """Return the widest pair of which neither channel was zeroed as faulty."""
    for pair in range(model.pair_count):
        if spectra[model.pairs[pair, 0], REAL, 0] and spectra[model.pairs[pair, 1], REAL, 0]:
            return pair
    return 0


@kernel
def compute_doa_likelihood(
    front_end: np.record, model: np.record, head_speed: float, echo_power: np.ndarray
) -> bool:
    """Analyse the newest block of `front_end.resampler`. Returns False for digital silence.

    `head_speed` is in rad/s. `echo_power` is one channel's residual echo in 16 bands of 500 Hz.
    """
    count, has_signal = model.microphone_count, False
    front_end.motor_activity = max(
        min(abs(head_speed) / FULL_MOTOR_SPEED, 1.0), MOTOR_DECAY * front_end.motor_activity, 1e-6
    )
    for k in range(BIN_COUNT):
        front_end.echo[k] = 2 * ECHO_GAIN * echo_power[(FIRST_BIN + k) >> 3]
        front_end.weights[k] = front_end.snr[k] = front_end.onset[k] = front_end.balance[k] = 0
    for k in range(LONG_BIN_COUNT):
        front_end.long_echo[k] = LONG_ECHO_GAIN * echo_power[(FIRST_LONG_BIN + k) >> 4]
    for pair in range(model.pair_count):
        front_end.cross_spectra[pair][:] = 0
    compute_stft(front_end.stft, front_end.resampler.output[:count])
    pair = _select_feature_pair(front_end.stft.long, model)
    for hop in range(HOP_COUNT):
        spectra = front_end.stft.short[hop * count : (hop + 1) * count]
        first, second = spectra[model.pairs[pair, 0]], spectra[model.pairs[pair, 1]]
        if update_bin_features(
            front_end.bins, first, second, front_end.motor_activity, front_end.echo
        ):
            _accumulate_hop(front_end, model, spectra)
            has_signal = True
    if has_signal:
        _update_long_power(front_end, count)
        front_end.block_count += 1
        compute_srp(front_end.srp, model, front_end.cross_spectra)
        find_srp_peak(front_end.srp, model, front_end.srp.doa, 0.0)
    return has_signal

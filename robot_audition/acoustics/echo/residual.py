"""The power of the echo that the filter leaves, by band. It errs on the high side."""

import numpy as np

from robot_audition.acoustics.echo.kalman_filter import NODE_SPACING, compute_mean_power
from robot_audition.acoustics.echo.transforms import BIN_COUNT
from robot_audition.kernels import vector_kernel

BAND_COUNT = 16  # of 500 Hz, from 0
BAND_BINS = BIN_COUNT // BAND_COUNT
MISALIGNMENT_WEIGHT = 1.5  # the diagonal covariance is overconfident
MISMATCH_WEIGHT = 4.0  # the measured mismatch lags a head rotation
ECHO_DECAY = 0.85  # for each block: reverberation with a T60 of 0.85 s
OUTPUT_DECAY = 0.5  # for each block, since an analysis window spans several
SPECTRAL_SPREAD = 0.02  # distortion carries the echo's mean band power into every band
# Leakage is a low quantile of error power over echo power, which double-talk hardly raises. It
# covers what the filter cannot model: late reverberation, rattles, other distortion.
INITIAL_LEAKAGE, MIN_LEAKAGE, MAX_LEAKAGE = 0.003, 1e-4, 0.25
LEAKAGE_RISE, LEAKAGE_FALL = 1.03, 0.89  # for each block: the 20% quantile
LEAKAGE_WEIGHT = 4.0  # from that quantile to the mean
LOUD_FRACTION, PEAK_DECAY = 0.05, 0.995  # leakage is measured near the band's recent peak
MAX_ERROR_RATIO = 2.0  # the residual is part of the error, so it cannot be much larger

RESIDUAL = np.dtype(
    [
        ("bin_echo_power", "f4", (BIN_COUNT,)),
        ("echo_power", "f8", (BAND_COUNT,)),  # with the reverberant decay
        ("peak_echo_power", "f8", (BAND_COUNT,)),
        ("leakage", "f8", (BAND_COUNT,)),
        ("power", "f8", (BAND_COUNT,)),  # the result: mean square in one channel
    ],
    align=True,
)


@vector_kernel
def _sum_band(power: np.ndarray, band: int) -> float:
    total = np.float32(0)
    for k in range(BAND_BINS):
        total += power[band * BAND_BINS + k]
    return float(total)


@vector_kernel
def update_residual(residual: np.record, kalman: np.record, is_aligned: bool) -> None:
    """Update `residual.power`. Unless the reference `is_aligned`, all of the error may be echo."""
    compute_mean_power(kalman.echo[: kalman.channel_count], residual.bin_echo_power)
    to_mean_square = 2 / kalman.window_power
    spread = 2 * SPECTRAL_SPREAD * residual.bin_echo_power.sum() / BAND_COUNT
    for band in range(BAND_COUNT):
        error = to_mean_square * _sum_band(kalman.error_power, band)
        echo = 2 * _sum_band(residual.bin_echo_power, band) + spread
        reverberant = residual.echo_power[band] = max(echo, ECHO_DECAY * residual.echo_power[band])
        peak = max(echo, PEAK_DECAY * residual.peak_echo_power[band])
        residual.peak_echo_power[band], leakage = peak, residual.leakage[band]
        power = MAX_ERROR_RATIO * error
        if is_aligned:
            misalignment = to_mean_square * _sum_band(kalman.misalignment_power, band)
            mismatch = kalman.mismatch[(2 * band + 1) * BAND_BINS // (2 * NODE_SPACING)]
            predicted = (
                MISALIGNMENT_WEIGHT * misalignment + MISMATCH_WEIGHT * mismatch * reverberant
            )
            if echo > LOUD_FRACTION * peak:
                is_higher = error > leakage * reverberant + predicted / LEAKAGE_WEIGHT
                leakage *= LEAKAGE_RISE if is_higher else LEAKAGE_FALL
                residual.leakage[band] = min(max(leakage, MIN_LEAKAGE), MAX_LEAKAGE)
            power = min(power, predicted + LEAKAGE_WEIGHT * leakage * reverberant)
        residual.power[band] = max(power, OUTPUT_DECAY * residual.power[band])

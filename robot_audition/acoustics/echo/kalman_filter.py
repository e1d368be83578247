"""The echo path as a partitioned-block frequency-domain Kalman filter.

The covariance is diagonal, as in Kuech, Mabande and Enzner (ICASSP 2014), and all channels share
it. The error power stands in for the near-end speech, so double-talk lowers the gain bin by bin.

A head rotation mostly changes the direct path, which is short and so smooth in frequency. A
second Kalman filter, with one coefficient for each 250 Hz, follows that change first. The
correlation of its error with the reference measures the mismatch, which sets both process noises.
"""

import numpy as np

from robot_audition.acoustics.echo.transforms import BIN_COUNT, IMAGINARY, REAL
from robot_audition.kernels import vector_kernel

MAX_CHANNELS = 16
PARTITION_COUNT = 28  # of 10 ms; a room's echo after 0.28 s is over 30 dB under the direct sound
NODE_SPACING = 8  # bins between the coefficients of the direct path
NODE_COUNT = BIN_COUNT // NODE_SPACING + 1
NODE_RAMP = np.arange(NODE_SPACING, dtype=np.float32) / np.float32(NODE_SPACING)
# Prior power of each partition against the first: reverberation with a T60 of 0.6 s.
PRIOR_PROFILE = np.r_[1, 0.04 * 10 ** (-0.1 * np.arange(PARTITION_COUNT - 1))].astype(np.float32)
STATIC_PROCESS_NOISE = 2e-5  # for each block, as a fraction of the path's power
PATH_PROCESS_NOISE = 0.4  # for each block, as a fraction of the mismatch
DIRECT_PROCESS_NOISE = 2.0
LEAKAGE_PROCESS_NOISE = 0.3
NEW_INFORMATION = np.float32(0.3)  # fraction of an error window that the last one did not hold
ERROR_POWER_DECAY = np.float32(0.3)
CORRELATION_DECAY = np.float32(0.8)
NULL_CORRELATION = 1.6  # the squared correlation without a mismatch, over its nominal variance
MIN_SENSITIVITY = 30.0  # shrinks the mismatch toward 0 where the reference is weak
# A displacement of the microphones turns the phase in proportion to frequency, up to about 2 kHz.
MISMATCH_SHAPE = np.clip((np.arange(NODE_COUNT) / 8) ** 2, 0.05, 1)
POOLED_NODES = 2  # on each side of a node, for the mismatch that is local in frequency
MIN_POWER = np.float32(1e-15)

KALMAN_FILTER = np.dtype(
    [
        ("weights", "f4", (PARTITION_COUNT, MAX_CHANNELS, 2, BIN_COUNT)),
        ("references", "f4", (PARTITION_COUNT, 2, BIN_COUNT)),  # ring buffer, from `newest` on
        ("variance", "f4", (PARTITION_COUNT, BIN_COUNT)),
        ("echo", "f4", (MAX_CHANNELS, 2, BIN_COUNT)),
        ("error", "f4", (MAX_CHANNELS, 2, BIN_COUNT)),
        ("error_power", "f4", (BIN_COUNT,)),  # mean over channels
        ("near_end_power", "f4", (BIN_COUNT,)),
        ("misalignment_power", "f4", (BIN_COUNT,)),  # the error power that `variance` predicts
        ("precision", "f4", (BIN_COUNT,)),  # of the innovation
        ("path_power", "f4", (BIN_COUNT,)),  # of the first partition, smoothed over frequency
        ("direct_phasors", "f4", (2, BIN_COUNT)),  # the direct sound's delay in that partition
        ("direct_reference", "f4", (2, BIN_COUNT)),  # the newest reference at that delay
        ("scratch", "f4", (5, BIN_COUNT)),
        ("node_values", "f4", (4, NODE_COUNT)),
        ("direct_variance", "f4", (NODE_COUNT,)),
        ("correlation", "f4", (MAX_CHANNELS, 2, NODE_COUNT)),  # of error and reference
        ("correlation_gain", "f4", (NODE_COUNT,)),  # its mean for a weight error of 1
        ("correlation_variance", "f4", (NODE_COUNT,)),
        ("mismatch", "f4", (NODE_COUNT,)),  # the direct path's error power over its power, 0 to 1
        ("prior_power", "f4"),  # microphone power over reference power, when the echo was found
        ("window_mean", "f4"),  # of the error window
        ("window_power", "f4"),
        ("newest", "i8"),
        ("channel_count", "i8"),
    ],
    align=True,
)


@vector_kernel
def _sum_at_nodes(values: np.ndarray, nodes: np.ndarray) -> None:
    """Sum (BIN_COUNT,) `values` under a triangle around each node."""
    carried = np.float32(0)
    for node in range(NODE_COUNT - 1):
        total = upper = np.float32(0)
        for offset in range(NODE_SPACING):
            total += values[node * NODE_SPACING + offset]
            upper += values[node * NODE_SPACING + offset] * NODE_RAMP[offset]
        nodes[node], carried = carried + total - upper, upper
    nodes[NODE_COUNT - 1] = carried


@vector_kernel
def _interpolate_nodes(nodes: np.ndarray, values: np.ndarray) -> None:
    for node in range(NODE_COUNT - 1):
        base, slope = nodes[node], nodes[node + 1] - nodes[node]
        for offset in range(NODE_SPACING):
            values[node * NODE_SPACING + offset] = base + slope * NODE_RAMP[offset]


@vector_kernel
def _correlate_at_nodes(
    error: np.ndarray, z: np.ndarray, weight: np.ndarray, product: np.ndarray, nodes: np.ndarray
) -> None:
    """Fill (2, NODE_COUNT) `nodes` with sums of weight * error * conj(z). Overwrites `product`."""
    for k in range(BIN_COUNT):
        product[REAL, k] = (error[0, k] * z[0, k] + error[1, k] * z[1, k]) * weight[k]
        product[IMAGINARY, k] = (error[1, k] * z[0, k] - error[0, k] * z[1, k]) * weight[k]
    for part in range(2):
        _sum_at_nodes(product[part], nodes[part])


@vector_kernel
def _add_product(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    """Add the product of two (2, BIN_COUNT) spectra to `out`.

    One loop for both parts would fail LLVM's alias check inside a loop over channels, and run
    unvectorised.
    """
    for k in range(BIN_COUNT):
        out[REAL, k] += first[0, k] * second[0, k] - first[1, k] * second[1, k]
    for k in range(BIN_COUNT):
        out[IMAGINARY, k] += first[0, k] * second[1, k] + first[1, k] * second[0, k]


@vector_kernel
def predict_echo(kalman: np.record) -> None:
    """Fill `kalman.echo` with the sum over partitions of weights times reference spectra."""
    for channel in range(kalman.channel_count):
        echo = kalman.echo[channel]
        for k in range(BIN_COUNT):
            echo[REAL, k] = echo[IMAGINARY, k] = 0
        for partition in range(PARTITION_COUNT):
            x = kalman.references[(kalman.newest + partition) % PARTITION_COUNT]
            w = kalman.weights[partition, channel]
            for k in range(BIN_COUNT):  # one pass over the weights, unlike `_add_product`
                w_real, w_imag, x_real, x_imag = w[0, k], w[1, k], x[0, k], x[1, k]
                echo[REAL, k] += w_real * x_real - w_imag * x_imag
                echo[IMAGINARY, k] += w_real * x_imag + w_imag * x_real


@vector_kernel
def compute_mean_power(spectra: np.ndarray, power: np.ndarray) -> None:
    """Fill (BIN_COUNT,) `power` with the mean over the rows of (rows, 2, BIN_COUNT) `spectra`."""
    scale = np.float32(1 / len(spectra))
    for k in range(BIN_COUNT):
        power[k] = 0
    for row in range(len(spectra)):
        for k in range(BIN_COUNT):
            power[k] += scale * (spectra[row, REAL, k] ** 2 + spectra[row, IMAGINARY, k] ** 2)


@vector_kernel
def predict_variance(kalman: np.record, leakage: np.ndarray) -> None:
    """Add the process noise, and compute the precision of the innovation in `kalman.error`.

    `leakage` is the unexplained error over the echo, in equal bands. It is the only sign of a
    change in the reverberation alone.
    """
    path_power, nodes, misalignment = kalman.path_power, kalman.node_values[0], kalman.scratch[0]
    compute_mean_power(kalman.weights[0, : kalman.channel_count], path_power)
    _sum_at_nodes(path_power, nodes)
    for node in range(NODE_COUNT):
        nodes[node] = nodes[node] / NODE_SPACING + 1e-3 * kalman.prior_power
        added = DIRECT_PROCESS_NOISE * kalman.mismatch[node] * nodes[node]
        kalman.direct_variance[node] = min(kalman.direct_variance[node] + added, nodes[node])
    _interpolate_nodes(nodes, path_power)

    process_noise = kalman.scratch[1]
    for node in range(NODE_COUNT):
        from_leakage = LEAKAGE_PROCESS_NOISE * leakage[node * len(leakage) // NODE_COUNT]
        nodes[node] = (
            STATIC_PROCESS_NOISE + PATH_PROCESS_NOISE * kalman.mismatch[node] + from_leakage
        )
    _interpolate_nodes(nodes, process_noise)
    prior_power, window_power = kalman.prior_power, kalman.window_power
    for k in range(BIN_COUNT):
        misalignment[k] = 0
        process_noise[k] *= path_power[k]
    for partition in range(PARTITION_COUNT):
        x = kalman.references[(kalman.newest + partition) % PARTITION_COUNT]
        variance, profile = kalman.variance[partition], PRIOR_PROFILE[partition]
        for k in range(BIN_COUNT):
            limit = profile * max(path_power[k], prior_power)
            value = min(variance[k] + profile * process_noise[k], limit)
            variance[k] = value
            misalignment[k] += value * (x[REAL, k] ** 2 + x[IMAGINARY, k] ** 2)

    error_power, near_end = kalman.error_power, kalman.near_end_power
    predicted, precision = kalman.misalignment_power, kalman.precision
    compute_mean_power(kalman.error[: kalman.channel_count], error_power)
    for k in range(BIN_COUNT):
        near_end[k] = error_power[k] + ERROR_POWER_DECAY * (near_end[k] - error_power[k])
        predicted[k] = window_power * misalignment[k]
        precision[k] = np.float32(1) / (predicted[k] + near_end[k] + MIN_POWER)


@vector_kernel
def update_direct_path(kalman: np.record) -> None:
    """Correct the first partition smoothly over frequency.

    What the correction explains is removed from `kalman.error`.
    """
    z, phasors = kalman.direct_reference, kalman.direct_phasors
    product, bin_information = kalman.scratch[:2], kalman.scratch[2]
    step, information, gain = kalman.node_values[:2], kalman.node_values[2], kalman.node_values[3]
    precision = kalman.precision
    for k in range(BIN_COUNT):
        bin_information[k] = (z[REAL, k] ** 2 + z[IMAGINARY, k] ** 2) * precision[k]
    _sum_at_nodes(bin_information, information)
    for node in range(NODE_COUNT):
        variance = kalman.direct_variance[node]
        gain[node] = variance / (1 + variance * information[node])
        kalman.direct_variance[node] *= 1 - NEW_INFORMATION * gain[node] * information[node]

    for channel in range(kalman.channel_count):
        error, weights = kalman.error[channel], kalman.weights[0, channel]
        _correlate_at_nodes(error, z, precision, product, step)
        for part in range(2):
            for node in range(NODE_COUNT):
                step[part, node] *= gain[node]
            _interpolate_nodes(step[part], product[part])
        _add_product(product, phasors, weights)
        for part in range(2):
            for k in range(BIN_COUNT):
                product[part, k] = -product[part, k]
        _add_product(product, z, error)


@vector_kernel
def correlate_error(kalman: np.record) -> None:
    """Fill `kalman.direct_reference`, and add its correlation with the error to the running sums.

    The weights saturate where the echo dominates. Weighting by `precision` would favour the bins
    and blocks that happen to have a small error, and hide a mismatch.
    """
    x, phasors, z = kalman.references[kalman.newest], kalman.direct_phasors, kalman.direct_reference
    product, weight = kalman.scratch[:2], kalman.scratch[2]
    gain, variance = kalman.scratch[3], kalman.scratch[4]
    sums, window_mean = kalman.node_values, kalman.window_mean
    path_power, near_end, error_power = kalman.path_power, kalman.near_end_power, kalman.error_power
    for k in range(BIN_COUNT):
        z[REAL, k] = window_mean * (x[0, k] * phasors[0, k] - x[1, k] * phasors[1, k])
        z[IMAGINARY, k] = window_mean * (x[0, k] * phasors[1, k] + x[1, k] * phasors[0, k])
        power = z[REAL, k] ** 2 + z[IMAGINARY, k] ** 2
        weight[k] = np.float32(1) / (power * path_power[k] + near_end[k] + MIN_POWER)
        gain[k] = weight[k] * power
        variance[k] = gain[k] * (weight[k] * error_power[k])
    _sum_at_nodes(gain, sums[2])
    _sum_at_nodes(variance, sums[3])
    decay = CORRELATION_DECAY
    for node in range(NODE_COUNT):
        kalman.correlation_gain[node] = decay * kalman.correlation_gain[node] + sums[2, node]
        kalman.correlation_variance[node] *= decay**2
        kalman.correlation_variance[node] += sums[3, node] + MIN_POWER
    for channel in range(kalman.channel_count):
        _correlate_at_nodes(kalman.error[channel], z, weight, product, sums)
        correlation = kalman.correlation[channel]
        for part in range(2):
            for node in range(NODE_COUNT):
                correlation[part, node] = decay * correlation[part, node] + sums[part, node]


@vector_kernel
def update_mismatch(kalman: np.record) -> None:
    """Estimate `kalman.mismatch` from the correlation of error and reference beyond chance.

    It is the larger of an estimate from nearby nodes and one from all, which also covers the
    frequencies that the reference does not excite just now.
    """
    score, sensitivity = kalman.node_values[0], kalman.node_values[1]
    total_excess = total_sensitivity = 0.0
    for node in range(NODE_COUNT):
        correlation, power = kalman.correlation[:, :, node], np.float32(0)
        for channel in range(kalman.channel_count):
            power += correlation[channel, REAL] ** 2 + correlation[channel, IMAGINARY] ** 2
        variance = kalman.correlation_variance[node]
        path_power = kalman.path_power[min(node * NODE_SPACING, BIN_COUNT - 1)]
        score[node] = (power / kalman.channel_count - NULL_CORRELATION * variance) * path_power
        sensitivity[node] = (kalman.correlation_gain[node] * path_power) ** 2
        total_excess += score[node]
        total_sensitivity += sensitivity[node] * MISMATCH_SHAPE[node]
    broadband = max(total_excess, 0.0) / (total_sensitivity + MIN_SENSITIVITY)
    for node in range(NODE_COUNT):
        excess, pooled = 0.0, MIN_SENSITIVITY
        for other in range(max(node - POOLED_NODES, 0), min(node + POOLED_NODES + 1, NODE_COUNT)):
            excess += score[other]
            pooled += sensitivity[other]
        kalman.mismatch[node] = min(max(excess / pooled, broadband * MISMATCH_SHAPE[node]), 1.0)


@vector_kernel
def update_weights(kalman: np.record) -> None:
    """Apply the Kalman update for `kalman.error` to every partition."""
    gain, precision, window_mean = kalman.scratch[:2], kalman.precision, kalman.window_mean
    for partition in range(PARTITION_COUNT):
        x = kalman.references[(kalman.newest + partition) % PARTITION_COUNT]
        variance = kalman.variance[partition]
        for k in range(BIN_COUNT):
            x_real, x_imag = x[REAL, k], x[IMAGINARY, k]
            scale = window_mean * variance[k] * precision[k]
            gain[REAL, k], gain[IMAGINARY, k] = scale * x_real, -scale * x_imag
            explained = NEW_INFORMATION * window_mean * scale * (x_real**2 + x_imag**2)
            variance[k] *= np.float32(1) - explained
        for channel in range(kalman.channel_count):
            _add_product(gain, kalman.error[channel], kalman.weights[partition, channel])

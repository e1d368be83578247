"""Weighted SRP-PHAT: the log likelihood of a DOA vector, in nats, and its peaks."""

import numpy as np

from robot_audition.acoustics.array_model import MAX_GRID_POINTS, MAX_LAGS, MAX_PAIRS, compute_lag
from robot_audition.acoustics.matvec import multiply_matrix_vector
from robot_audition.kernels import kernel, vector_kernel

NEWTON_STEPS = 3

SRP = np.dtype(
    [
        ("gcc", "f4", (MAX_PAIRS, MAX_LAGS)),
        ("power", "f4", (MAX_GRID_POINTS,)),  # at the grid's points
        ("doa", "f8", (3,)),  # of the peak
        ("gradient", "f8", (3,)),
        ("precision", "f8", (3,)),  # the peak's curvature along each axis; 0 where it has none
        ("peak", "f8"),
        ("grid_mean", "f8"),
    ],
    align=True,
)


@vector_kernel
def compute_srp(srp: np.record, model: np.record, cross_spectra: np.ndarray) -> None:
    """Fill `srp.gcc`, `power` and `grid_mean` from (pairs, 2 * BIN_COUNT) `cross_spectra`."""
    power = srp.power[: model.grid_count]
    power[:] = 0
    for pair in range(model.pair_count):
        gcc, lag_index = srp.gcc[pair, : model.lag_count], model.grid_lag_index[pair]
        multiply_matrix_vector(model.gcc_phasors, cross_spectra[pair], gcc)
        for point in range(len(power)):
            power[point] += gcc[lag_index[point]]
    total = np.float32(0)
    for point in range(len(power)):
        total += power[point]
    srp.grid_mean = total / len(power)


@kernel
def evaluate_srp(srp: np.record, model: np.record, doa: np.ndarray) -> float:
    """Return the power at `doa`, and leave its derivatives in `srp.gradient` and `precision`."""
    half, total = (model.lag_count - 1) / 2, 0.0
    for axis in range(3):
        srp.gradient[axis] = srp.precision[axis] = 0.0
    for pair in range(model.pair_count):
        baseline = model.pair_baselines[pair]
        position = (compute_lag(baseline, doa) + 1) * half
        index = min(max(int(position + 0.5), 1), model.lag_count - 2)
        before, center, after = (
            srp.gcc[pair, index - 1], srp.gcc[pair, index], srp.gcc[pair, index + 1]
        )  # fmt: skip
        offset, slope, curvature = (
            position - index,
            (after - before) / 2,
            after + before - 2 * center,
        )
        total += center + offset * (slope + offset * curvature / 2)
        for axis in range(model.rank):
            srp.gradient[axis] += half * baseline[axis] * (slope + offset * curvature)
            srp.precision[axis] -= (half * baseline[axis]) ** 2 * curvature
    return total


@kernel
def find_srp_peak(
    srp: np.record, model: np.record, prior_doa: np.ndarray, prior_precision: float
) -> None:
    """Fill `srp.doa`, `peak` and `precision` for the best peak under an isotropic Gaussian prior.

    The prior selects the peak and does not move it. A `prior_precision` of 0 selects the highest.
    """
    best, best_score = 0, -np.inf
    for point in range(model.grid_count):
        score = float(srp.power[point])
        if score > best_score:
            for axis in range(model.rank):
                score -= prior_precision / 2 * (model.grid[point, axis] - prior_doa[axis]) ** 2
            if score > best_score:
                best, best_score = point, score
    for axis in range(3):
        srp.doa[axis] = model.grid[best, axis]
    max_step = 0.7 * model.grid_step
    for _ in range(NEWTON_STEPS):
        evaluate_srp(srp, model, srp.doa)
        for axis in range(model.rank):
            step = srp.gradient[axis] / max(srp.precision[axis], 1e-9)
            srp.doa[axis] += min(max(step, -max_step), max_step)
    srp.peak = evaluate_srp(srp, model, srp.doa)
    for axis in range(model.rank):
        if abs(srp.gradient[axis]) >= max_step * srp.precision[axis]:
            srp.precision[axis] = 0.0

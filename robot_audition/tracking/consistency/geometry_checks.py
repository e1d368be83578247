"""Tests of the onsets' TDOAs against the array's geometry: size, channel order, sample skew."""

from itertools import combinations, permutations

import numpy as np

from robot_audition.tracking.consistency.finding import Finding
from robot_audition.tracking.consistency.onset_features import ArrayModel, Onsets
from robot_audition.tracking.consistency.rig import Rig
from robot_audition.tracking.stream.correction import MAX_CHANNEL_DELAY

MIN_ONSET_COUNT = 15
# The tracker learns a size error of 25%, and diffraction round a solid body adds as much again.
MAX_SCALE, MAX_LINEAR_SCALE, MIN_SCALE = 1.5, 1.4, 0.55
# Misfit is the RMS distance of TDOAs from a plane wave's, relative to their RMS size. It is about
# 0.02 in the open and 0.11 on a solid sphere.
SEARCH_MISFIT = 0.07  # above this, other wirings are tried
SKEW_MISFIT = 0.15  # above this, a skew that cannot be attributed to one channel is an error
MAX_MISFIT = 0.45
MIN_IMPROVEMENT = 2.8  # in misfit, for another wiring to be accepted
MIN_DIRECTION_COUNT = 3  # with fewer, some other wiring fits by chance
CLUSTER_RADIUS = 0.12  # relative to the largest delay
MIN_CLUSTER_SIZE, MAX_CLUSTER_COUNT = 4, 12
MAX_SKEW_SAMPLES = 4
MAX_EXHAUSTIVE_MICROPHONES = 5


def list_channel_orders(count: int) -> np.ndarray:
    """Every order of a few microphones. Of more: one swap, a rotation, or a reversed rotation."""
    if count <= MAX_EXHAUSTIVE_MICROPHONES:
        return np.array(list(permutations(range(count))))
    identity = np.arange(count)
    orders = [np.roll(identity[::step], shift) for step in (1, -1) for shift in range(count)]
    for first, second in combinations(range(count), 2):
        orders.append(identity.copy())
        orders[-1][[first, second]] = second, first
    return np.array(orders)


def check_wiring(onsets: Onsets, rig: Rig) -> Finding | None:
    """With more microphones than dimensions, the TDOAs of a plane wave are linearly dependent."""
    advance_s = onsets.advance_s[onsets.is_located]
    if len(advance_s) < MIN_ONSET_COUNT or rig.microphones.count < 3:
        return None
    if np.median(_compute_misfit(advance_s[:, None], rig.model)) < SEARCH_MISFIT:
        return None
    # Each direction counts once, so that one source in the near field cannot decide.
    centres = _find_cluster_centres(advance_s, CLUSTER_RADIUS * rig.model.max_delay_s)
    if not len(centres) or (misfit := _compute_misfit(centres, rig.model)) < SEARCH_MISFIT:
        return None
    if len(centres) >= MIN_DIRECTION_COUNT:
        finding = _check_order(centres, misfit, rig) or _check_skew(centres, misfit, rig)
        if finding:
            return finding
    if misfit < MAX_MISFIT:
        return None
    return Finding(
        "channel_order",
        f"The delays between the channels fit no direction (misfit {misfit:.0%}): channels are "
        "swapped or delayed, or the positions are wrong",
        "check the positions and channel order in --mics, or run `robot-audition calibrate`",
    )


def check_size(onsets: Onsets, rig: Rig) -> Finding | None:
    """A delay cannot exceed the spacing. Only a 3-D array can show that it is too short."""
    advance_s = onsets.advance_s[onsets.is_located]
    if len(advance_s) < MIN_ONSET_COUNT:
        return None
    squares = np.square(advance_s @ rig.model.solver.T)
    horizontal = np.sqrt(np.sort(squares[:, 0] + squares[:, 1]))
    scale = horizontal[len(horizontal) * 3 // 4]
    if scale < (MAX_LINEAR_SCALE if rig.model.is_collinear else MAX_SCALE):
        if rig.model.rank < 3:
            return None
        if (scale := np.quantile(np.sqrt(squares.sum(axis=1)), 0.9)) > MIN_SCALE:
            return None
    aperture_cm = 100 * rig.microphones.aperture_m
    return Finding(
        "wrong_geometry",
        f"The delays between the channels are {scale:.1f} times those of the assumed microphones, "
        f"which are {aperture_cm:.3g} cm across",
        "give the true geometry with --mics, and check that the channels are sampled together",
    )


def _check_order(centres: np.ndarray, misfit: np.ndarray, rig: Rig) -> Finding | None:
    identity = np.arange(rig.microphones.count)
    orders = list_channel_orders(len(identity))
    misfits = _compute_misfit(centres[:, orders].swapaxes(0, 1), rig.model)
    if misfits.min() * MIN_IMPROVEMENT > misfit:
        return None
    # A symmetric array fits several orders, which rotate or mirror the room.
    candidates = orders[misfits < 1.5 * misfits.min() + 0.01]
    moved_counts = (candidates != identity).sum(axis=1)
    simplest = candidates[moved_counts == moved_counts.min()]
    lists = " or ".join(str(rig.get_channels(order)) for order in simplest[:3])
    cause = f"The channels are not in the order of the microphones: the delays fit {lists}"
    if len(candidates) > 1 or _is_symmetric(rig.model, orders):
        fix = "run `robot-audition calibrate` to tell which order is right, or set `channels` in"
        return Finding("channel_order", f"{cause}, or a rotation of that", f"{fix} the --mics file")
    changes = {
        "channel_order": tuple(rig.order[simplest[0]].tolist()),
        "channel_gain": tuple(rig.gains[simplest[0]].tolist()),
        "channel_delay": tuple(rig.delays[simplest[0]].tolist()),
    }
    return Finding("swapped_channels", cause, "set that as `channels` in the --mics file", changes)


def _check_skew(centres: np.ndarray, misfit: np.ndarray, rig: Rig) -> Finding | None:
    count = rig.microphones.count
    groups = np.vstack([np.eye(count, dtype=int), np.arange(count) % 2])  # one channel, or the odd
    steps = [step for step in range(-MAX_SKEW_SAMPLES, MAX_SKEW_SAMPLES + 1) if step]
    skews = np.concatenate([groups * step for step in steps])  # samples by which each is late
    shifted = centres + (skews - skews.mean(axis=1, keepdims=True))[:, None] / rig.rate
    fits = _compute_misfit(shifted, rig.model) * MIN_IMPROVEMENT < misfit
    if not fits.any():
        return None
    # Several skews cancel the same residual. The true one also gives directions of equal length.
    lengths = np.linalg.norm(shifted[fits] @ rig.model.solver.T, axis=2)
    errors = np.sqrt(lengths.var(axis=1) + np.square((lengths - 1.1).clip(0)).mean(axis=1))
    ranking = np.argsort(errors)
    skew = skews[fits][ranking[0]]
    delays = rig.delays - skew
    delays -= delays.min()
    is_unique = len(errors) == 1 or errors[ranking[1]] > 2 * errors[ranking[0]]
    fix = "check that the driver samples all channels together"
    if is_unique and delays.max() <= MAX_CHANNEL_DELAY:
        size = int(np.abs(skew).max())
        cause = (
            f"The audio of {rig.format_channels(np.flatnonzero(skew))} is {size} "
            f"sample{'s' * (size > 1)} {'late' if skew.sum() > 0 else 'early'}"
        )
        return Finding("channel_skew", cause, fix, {"channel_delay": tuple(delays.tolist())})
    if misfit < SKEW_MISFIT:
        return None
    return Finding("wrong_geometry", "A channel is delayed against the others by a sample", fix)


def _compute_misfit(advance_s: np.ndarray, model: ArrayModel) -> np.ndarray:
    """Reduce (..., directions, microphones) to (...)."""
    residual = advance_s - advance_s @ (model.delay_matrix @ model.solver).T
    size = np.square(advance_s).sum(axis=(-2, -1))
    # The floor is for sources overhead, whose delays are all near zero.
    floor = advance_s.shape[-2] * np.square(model.delay_matrix).sum() / 8
    return np.sqrt(np.square(residual).sum(axis=(-2, -1)) / np.maximum(size, floor))


def _is_symmetric(model: ArrayModel, orders: np.ndarray) -> bool:
    """Whether an order other than the identity also maps plane waves to plane waves."""
    misfits = _compute_misfit(model.delay_matrix[orders].swapaxes(1, 2), model)
    return bool((misfits < SEARCH_MISFIT).sum() > 1)


def _find_cluster_centres(points: np.ndarray, radius: float) -> np.ndarray:
    """Greedy density clustering of (points, dimensions)."""
    squares = np.square(points).sum(axis=1)
    distances = squares[:, None] + squares - 2 * points @ points.T
    is_near = distances < radius**2
    sizes = is_near.sum(axis=1)
    centres: list[np.ndarray] = []
    while len(centres) < MAX_CLUSTER_COUNT and sizes[best := sizes.argmax()] >= MIN_CLUSTER_SIZE:
        centres.append(points[is_near[best]].mean(axis=0))
        sizes[distances[best] < (2 * radius) ** 2] = 0
    return np.array(centres)

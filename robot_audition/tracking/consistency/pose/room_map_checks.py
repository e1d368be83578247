"""Tests of the sources' room azimuths: mirrored seats, and a channel order that changes."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from robot_audition.geometry import wrap_angle
from robot_audition.tracking.consistency.finding import Finding
from robot_audition.tracking.consistency.rig import Rig

CELL_COUNT = 180
CELL_RAD = 2 * math.pi / CELL_COUNT
SMOOTHING_CELLS = 2  # on each side
GYRO_BIASES_RAD_S = np.radians(np.arange(-2, 2.01, 0.1))
MAX_LATERAL_SINE = 0.8  # a linear array's azimuth is imprecise beyond this
MIN_SOURCE_ONSETS, MIN_SOURCE_FRACTION = 6, 0.06
SOURCE_RADIUS_RAD = math.radians(6)
MIN_SEATED_FRACTION = 0.7
AZIMUTH_ERROR_RAD = math.radians(0.8)  # the floor of a source's measured distance from a seat
MAX_SEAT_DISTANCE_RAD, MAX_MIRRORED_DISTANCE_RAD = math.radians(30), math.radians(7)
MIN_MIRROR_LIKELIHOOD_RATIO = 50.0
MIN_SEGMENT_ONSETS, MIN_SEGMENT_S = 35, 15.0  # on each side of a change of order
CHANGE_STEP_ONSETS = 10  # between candidate change points
MIN_MATCHED_FRACTION, MIN_LINEAR_MATCHED_FRACTION = 0.6, 0.8
MAX_UNCHANGED_RATIO = 0.5
MIN_MATCHED_SOURCES, MAX_SOURCE_CELLS = 3, 12
MIN_YAW_STD_RAD = math.radians(15)  # with less, swapped ears look like talkers in mirrored seats


class RoomMap(NamedTuple):
    """Recent onsets, one row each."""

    time_s: np.ndarray
    direction: np.ndarray  # exp(j azimuth) in the head's frame
    yaw: np.ndarray


def remove_gyro_bias(room_map: RoomMap) -> RoomMap:
    """Choose the bias that makes the histogram of room azimuths sharpest."""
    time_s, direction, yaw = room_map
    yaws = yaw - np.outer(GYRO_BIASES_RAD_S, time_s)
    histograms = _compute_histograms(_compute_cells(np.angle(direction) + yaws))
    return RoomMap(
        time_s, direction, yaws[(histograms * _smooth_histograms(histograms)).sum(axis=1).argmax()]
    )


def check_seats(room_map: RoomMap, seats: Mapping[str, float], rig: Rig) -> Finding | None:
    """Compare the sources' distances from the seats, and from their mirror images.

    The seats' accuracy is unknown. With a scale-invariant prior, the likelihood ratio is the ratio
    of the RMS distances to the power of the number of sources.
    """
    _, direction, yaw = _select_precise(room_map, rig)
    azimuth = np.angle(direction) + yaw
    sources = _find_sources(azimuth)
    if len(sources) < 2:
        return None
    seat_azimuth, errors = np.array(list(seats.values())), []
    for sign in (1, -1):
        candidates = sign * seat_azimuth
        if rig.model.is_collinear:  # a seat behind the array appears in front of it
            axis = np.angle(rig.model.broadside * np.exp(1j * yaw).mean()) + np.pi / 2
            candidates = np.concatenate([candidates, 2 * axis - candidates])
        distances = np.abs(wrap_angle(sources[:, None] - candidates)).min(axis=1)
        distances = np.minimum(distances, MAX_SEAT_DISTANCE_RAD)
        errors.append(math.sqrt(np.square(distances).mean() + AZIMUTH_ERROR_RAD**2))
    likelihood_ratio = (errors[0] / errors[1]) ** len(sources)
    if errors[1] > MAX_MIRRORED_DISTANCE_RAD or likelihood_ratio < MIN_MIRROR_LIKELIHOOD_RATIO:
        return None
    # The peaks of walkers' histograms can match by chance, but leave most onsets unexplained.
    is_seated = np.abs(wrap_angle(azimuth[:, None] - sources)).min(axis=1) < SOURCE_RADIUS_RAD
    if is_seated.mean() < MIN_SEATED_FRACTION:
        return None
    # Rear sources give a linear array spurious peaks, so each onset has a vote as well.
    if _score_seats(room_map, -seat_azimuth, rig) <= _score_seats(room_map, seat_azimuth, rig):
        return None
    azimuths = ", ".join(f"{value:.0f}" for value in np.sort(np.degrees(wrap_angle(sources))))
    return Finding(
        "mirrored_seats",
        f"The talkers are at {azimuths} degrees, the mirror image of the seats: the seats are "
        "given clockwise, or the left and right channels are swapped",
        "give the seats with left positive (anticlockwise), or correct `channels` in --mics",
    )


def check_order_change(room_map: RoomMap, rig: Rig) -> Finding | None:
    """Look for a time after which the sources return only if the channel order is rotated."""
    time_s, direction, yaw = _select_precise(room_map, rig)
    if len(time_s) < 2 * MIN_SEGMENT_ONSETS:
        return None
    if rig.model.is_collinear and np.unwrap(yaw).std() < MIN_YAW_STD_RAD:
        return None
    splits = np.arange(MIN_SEGMENT_ONSETS, len(time_s) - MIN_SEGMENT_ONSETS + 1, CHANGE_STEP_ONSETS)
    durations_s = np.minimum(time_s[splits] - time_s[0], time_s[-1] - time_s[splits])
    splits = splits[durations_s > MIN_SEGMENT_S]
    alternatives = _list_reordered_directions(direction, rig)
    if not len(splits) or not alternatives:
        return None
    azimuth = np.angle([direction, *alternatives]) + yaw
    cells = _compute_cells(azimuth)
    is_after = np.arange(len(time_s)) >= splits[:, None]
    is_occupied = _find_occupied_cells(cells[0], ~is_after)
    is_matched = is_occupied[:, cells] & is_after[:, None]  # (splits, orders, onsets)
    counts = is_matched.sum(axis=2)
    split, order = np.unravel_index((counts - counts[:, :1]).argmax(), counts.shape)
    after_count = is_after[split].sum()
    if counts[split, order] < MIN_MATCHED_FRACTION * after_count:
        return None
    if counts[split, 0] > MAX_UNCHANGED_RATIO * counts[split, order]:
        return None
    # Sources behind a linear array leave a spurious peak at each yaw, and some match by chance.
    if rig.model.is_collinear and counts[split, order] < MIN_LINEAR_MATCHED_FRACTION * after_count:
        return None
    is_explained = is_matched[split, order] & ~is_matched[split, 0]
    if _count_compact_sources(is_occupied[split], cells[order, is_explained]) < MIN_MATCHED_SOURCES:
        return None
    return Finding(
        "channel_order",
        f"About {time_s[splits[split]]:.0f} s into the audio, every source jumps as it does when "
        "the channel order rotates, or when the microphones turn without the pose showing it",
        "check the sound card's driver (I2S cards can lose their frame alignment) and the pose, "
        "and restart the capture or split the recording there",
    )


def _find_occupied_cells(cells: np.ndarray, is_counted: np.ndarray) -> np.ndarray:
    """For each row of the mask `is_counted` (rows, onsets), mark the cells that hold a source."""
    histograms = _compute_histograms(np.broadcast_to(cells, is_counted.shape), is_counted)
    minimum = np.maximum(MIN_SOURCE_FRACTION * is_counted.sum(axis=1), MIN_SOURCE_ONSETS) / 2
    return _smooth_histograms(histograms) >= minimum[:, None]


def _score_seats(room_map: RoomMap, seat_azimuth: np.ndarray, rig: Rig) -> float:
    """Sum a Gaussian kernel of each onset's distance from the nearest seat."""
    error = np.exp(1j * (seat_azimuth - room_map.yaw[:, None])) - room_map.direction[:, None]
    if rig.model.is_collinear:
        error = (error / rig.model.broadside).imag
    return float(np.exp(-np.square(np.abs(error).min(axis=1) / SOURCE_RADIUS_RAD)).sum())


def _count_compact_sources(is_occupied: np.ndarray, cells: np.ndarray) -> int:
    """Count the short runs of occupied cells that `cells` hits often. A walker makes a long run."""
    starts = is_occupied & ~np.roll(is_occupied, 1)
    labels = starts.cumsum() % max(starts.sum(), 1)
    widths = np.bincount(labels, is_occupied)
    hit_counts = np.bincount(labels[cells], minlength=len(widths))
    return int(((hit_counts >= MIN_SOURCE_ONSETS) & (widths <= MAX_SOURCE_CELLS)).sum())


def _list_reordered_directions(direction: np.ndarray, rig: Rig) -> list[np.ndarray]:
    """The directions under each rotation of the channel order that is a symmetry of the array."""
    if rig.microphones.count == 2:
        return [rig.model.broadside**2 * direction.conj()]
    points = rig.model.delay_matrix[:, :2] @ np.array([1, 1j])
    rotations = [np.vdot(points, np.roll(points, shift)) for shift in range(1, len(points))]
    rotations = np.array(rotations) / np.vdot(points, points)
    return [direction * rotation for rotation in rotations if abs(rotation) > 0.98]


def _select_precise(room_map: RoomMap, rig: Rig) -> RoomMap:
    if not rig.model.is_collinear:
        return room_map
    is_precise = np.abs((room_map.direction / rig.model.broadside).imag) < MAX_LATERAL_SINE
    return RoomMap(*(column[is_precise] for column in room_map))


def _find_sources(azimuth: np.ndarray) -> np.ndarray:
    """Return the azimuths of the histogram's peaks."""
    density = _smooth_histograms(_compute_histograms(_compute_cells(azimuth)[None]))[0]
    centres = (np.arange(CELL_COUNT) + 0.5) * CELL_RAD
    sources = []
    while density.max() >= max(MIN_SOURCE_ONSETS, MIN_SOURCE_FRACTION * len(azimuth)):
        peak = centres[density.argmax()]
        offsets = wrap_angle(azimuth - peak)
        sources.append(peak + offsets[np.abs(offsets) < SOURCE_RADIUS_RAD].mean())
        density[np.abs(wrap_angle(centres - peak)) < 2 * SOURCE_RADIUS_RAD] = 0
    return np.array(sources)


def _compute_cells(azimuth: np.ndarray) -> np.ndarray:
    return np.floor(azimuth / CELL_RAD).astype(np.int64) % CELL_COUNT


def _compute_histograms(cells: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Count (rows, onsets) into (rows, CELL_COUNT)."""
    flat = (cells + CELL_COUNT * np.arange(len(cells))[:, None]).ravel()
    flat_weights = None if weights is None else weights.ravel()
    return np.bincount(flat, flat_weights, len(cells) * CELL_COUNT).reshape(-1, CELL_COUNT)


def _smooth_histograms(histograms: np.ndarray) -> np.ndarray:
    """Sum each cell with its neighbours, circularly."""
    edges = histograms[:, -SMOOTHING_CELLS - 1 :], histograms, histograms[:, :SMOOTHING_CELLS]
    totals = np.concatenate(edges, axis=1).cumsum(axis=1)
    return totals[:, 2 * SMOOTHING_CELLS + 1 :] - totals[:, :CELL_COUNT]

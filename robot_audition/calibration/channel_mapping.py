"""Estimate the order and polarity of the channels, jointly with the talker's azimuth."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robot_audition.calibration.time_offset import pool_by_yaw
from robot_audition.microphones import Microphones
from robot_audition.tracking.consistency.geometry_checks import list_channel_orders
from robot_audition.tracking.consistency.signal_checks import find_inverted_microphones

TALKER_AZIMUTH_GRID_RAD = np.radians(np.arange(-180, 180, 4))  # from the initial yaw
MAX_FRONTAL_AZIMUTH_RAD = np.radians(45)
RADII_M = np.geomspace(0.03, 0.2, 20)  # head radii, in steps of 10%
# Rotating a regular array's order is equivalent to moving the talker. Such ties are resolved in
# favour of a frontal talker, and then of the order closest to the configured one.
TIE_SCORE_RATIO = 0.995


class ChannelMapping(NamedTuple):
    order: tuple[int, ...]  # the input that each microphone is on
    inverted: tuple[int, ...]  # microphones
    talker_azimuth: float  # in the frame of the yaw
    radius_m: float  # of the sphere that fits a head best


def estimate_channel_mapping(
    microphones: Microphones, spectra: np.ndarray, frequency_hz: np.ndarray, yaw: np.ndarray
) -> ChannelMapping:
    """`spectra` is (windows, inputs, bins), and `yaw` (windows,)."""
    count = microphones.count
    cross_spectra = []
    for index in range(count):
        cross = np.ascontiguousarray(spectra[:, [index]] * spectra.conj())
        centres, sums, _ = pool_by_yaw(yaw, cross.reshape(len(yaw), -1).view(np.float32))
        cross_spectra.append(sums.reshape(len(centres), count, -1))
    observed = np.array(cross_spectra).swapaxes(1, 2).reshape(count * count, -1)

    orders = list_channel_orders(count)
    moved_counts = (orders != np.arange(count)).sum(axis=1)
    diagonal = np.arange(count)
    candidates = []
    for radius_m in RADII_M if microphones.positions_m is None else [microphones.head_radius_m]:
        model = replace(microphones, head_radius_m=float(radius_m))
        for talker_azimuth in TALKER_AZIMUTH_GRID_RAD:
            advance_s = model.compute_time_advances(
                talker_azimuth - centres, frequency_hz
            ).swapaxes(0, 1)
            steering = np.exp(2j * np.pi * frequency_hz * advance_s).astype(np.complex64)
            expected = np.ascontiguousarray(steering[:, None] * steering.conj()).view(np.float32)
            # [input, input, microphone, microphone]: correlation of each pair with each model pair.
            table = (observed @ expected.reshape(count * count, -1).T).reshape([count] * 4)
            agreement = table[orders[:, :, None], orders[:, None], diagonal[:, None], diagonal]
            agreement[:, diagonal, diagonal] = 0
            signs = np.where(np.linalg.eigh(agreement)[1][..., -1] < 0, -1, 1)
            fits = np.einsum("oi,oij,oj->o", signs, agreement, signs)
            best = int(np.argmax(fits * TIE_SCORE_RATIO ** (moved_counts / count)))
            is_lateral = abs(talker_azimuth) > MAX_FRONTAL_AZIMUTH_RAD
            score = fits[best] * TIE_SCORE_RATIO ** (moved_counts[best] / count + 2 * is_lateral)
            order, inverted = tuple(orders[best].tolist()), find_inverted_microphones(signs[best])
            candidates.append(
                (score, ChannelMapping(order, inverted, float(talker_azimuth), float(radius_m)))
            )
    return max(candidates)[1]

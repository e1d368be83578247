"""Tracks for the seats that the user gave."""

import numpy as np

from robot_audition.tracking.default.ekf import MEAN, YAW_CORRECTION
from robot_audition.tracking.default.filter_state import NO_INDEX
from robot_audition.tracking.default.track_birth import initialize_seat


def initialize_seats(states: np.ndarray, seats: np.ndarray) -> None:
    """Make the first tracks and speakers those of the `seats`, which are room azimuths."""
    state, indices = states[0], np.arange(len(seats))
    for index, azimuth in enumerate(seats):
        initialize_seat(states, index, azimuth)
    tracks = state["tracks"][: len(seats)]
    tracks["serial"], tracks["speaker"], tracks["is_seat"] = indices + 1, indices, True
    tracks["active_s"] = tracks["class_s"][:, 0] = 10 * state["priors"]["trust_s"]
    tracks["has_sounded"], state["speaker_tracks"][: len(seats)] = True, indices


def rotate_room(states: np.ndarray, seats: np.ndarray, rotation: float) -> None:
    """Add `rotation` to the yaw, and discard what was learned under the wrong one."""
    state = states[0]
    state["shared"][MEAN, YAW_CORRECTION] += rotation
    state["shared"][YAW_CORRECTION, YAW_CORRECTION] += state["priors"]["seat_std"] ** 2
    state["tracks"]["serial"], state["tracks"]["speaker"], state["backups"]["serial"] = (
        0,
        NO_INDEX,
        0,
    )
    tracklets = state["tracklets"]
    tracklets["track"] = NO_INDEX
    for name in ("serial", "track_serial", "duration_s", "next_checkpoint_s"):
        tracklets["speech"][name] = tracklets["sound"][name] = 0
    state["voices"]["counts"][1:] = 0
    initialize_seats(states, seats)

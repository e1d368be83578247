"""Angles, by REP-103: x forward, y left, z up, azimuth positive to the left, in radians."""

import numpy as np

SPEED_OF_SOUND_M_S = 343.0


def wrap_angle[Angle: (float, np.ndarray)](angle: Angle) -> Angle:
    """Return the equivalent angle from -pi up to pi."""
    return (angle + np.pi) % (2 * np.pi) - np.pi

"""The presets of `--mics`. docs/microphones.md gives each one's source."""

import numpy as np

from robot_audition.microphones import Microphones


def create_microphone_pair(spacing_m: float) -> Microphones:
    """Two bare microphones side by side, the left one first."""
    return Microphones(np.array([[0, spacing_m / 2, 0], [0, -spacing_m / 2, 0]]))


def _create_square_array(
    side_m: float, corners: list[tuple[int, int]], channels: tuple[int, ...]
) -> Microphones:
    positions = np.array([(x, y, 0) for x, y in corners]) * side_m / 2
    return Microphones(positions, channels=channels)


PRESETS = {
    "head": Microphones(),
    # Channel 0 is processed and channel 5 is playback.
    "respeaker": _create_square_array(
        0.0457, [(1, 1), (-1, 1), (-1, -1), (1, -1)], channels=(1, 2, 3, 4)
    ),
    # Channels 0 and 1 are processed. With the sound holes up and USB forward, channels 2 to 5 run
    # clockwise from the front left. Stored files that set `channels` rely on this corner order.
    "respeaker-xvf3800": _create_square_array(
        0.066, [(1, -1), (1, 1), (-1, 1), (-1, -1)], channels=(3, 2, 5, 4)
    ),
    "nao-v4": Microphones(
        np.array(
            [
                [-0.0195, 0.0606, 0.0331],  # left
                [-0.0195, -0.0606, 0.0331],  # right
                [0.0489, 0.0, 0.076],  # front
                [-0.046, 0.0, 0.0814],  # rear
            ]
        )
    ),
    "nao-v5": Microphones(
        np.array(
            [
                [-0.0215, 0.0558, 0.0774],  # rear left
                [-0.0215, -0.0558, 0.0774],  # rear right
                [0.0206, 0.0309, 0.0986],  # front left
                [0.0206, -0.0309, 0.0986],  # front right
            ]
        )
    ),
}
PRESETS["nao-v6"] = PRESETS["nao-v5"]

"""Statistics of the final turns."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from robot_audition.tracking.outputs import Turn


def count_speaker_transitions(turns: Sequence[Turn], ids: Sequence[int]) -> np.ndarray:
    """Counts (previous, following) of consecutive speakers, in the order of `ids`."""
    slots = [ids.index(turn.speaker.id) for turn in sorted(turns, key=lambda turn: turn.start)]
    counts = np.zeros((len(ids), len(ids)), int)
    for previous, following in pairwise(slots):
        counts[previous, following] += previous != following
    return counts


def compute_speech_duration(min_speaker_count: int, turns: Sequence[Turn]) -> float:
    """Seconds in which at least `min_speaker_count` people speak."""
    edges = np.array([(turn.start, turn.end) for turn in turns]).ravel()
    order = np.argsort(edges, kind="stable")
    speaker_count = np.cumsum(np.tile([1, -1], len(turns))[order])
    return float(np.diff(edges[order])[speaker_count[:-1] >= min_speaker_count].sum())

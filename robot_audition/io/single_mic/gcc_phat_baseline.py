"""The two-microphone direction of each class, for recordings that have a second channel."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robot_audition.geometry import SPEED_OF_SOUND_M_S
from robot_audition.io.single_mic.clips import open_entry
from robot_audition.io.single_mic.manifest import ManifestEntry
from robot_audition.single_mic.csp import convert_delay_to_direction_deg, estimate_csp_delay_s
from robot_audition.single_mic.labels import Pose

MAX_SPACING_M = 1.0  # searched for where the spacing is not given


@dataclass(frozen=True)
class BaselineDirections:
    medians: dict[Pose, float]
    unit: str


def estimate_csp_directions(
    entries: Sequence[ManifestEntry], spacing_m: float | None
) -> BaselineDirections | None:
    """From the first two channels. Without their spacing, a direction can only be a delay."""
    delays: dict[Pose, list[float]] = defaultdict(list)
    max_delay_s = (spacing_m or MAX_SPACING_M) / SPEED_OF_SOUND_M_S
    for entry in entries:
        if entry.pose and (file := open_entry(entry)).channels > 1:
            pairs = (np.nan_to_num(chunk.samples[:, :2]) for chunk in file.iter_chunks())
            delays[entry.pose] += [
                estimate_csp_delay_s(pair, file.rate, max_delay_s)
                for pair in pairs
                if pair.any(axis=0).all()
            ]
    medians = {pose: float(np.median(values)) for pose, values in delays.items() if values}
    if not medians:
        return None
    if spacing_m is None:
        return BaselineDirections({pose: 1e6 * delay for pose, delay in medians.items()}, "µs")
    return BaselineDirections(
        {p: convert_delay_to_direction_deg(d, spacing_m) for p, d in medians.items()}, "degrees"
    )

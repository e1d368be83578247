"""Recovery from a wrong yaw where seats are given: one rotation that seats every recent talker.

A slip of the pose first looks like a guest, and like each speaker in a neighbour's seat. So once a
guest is heard, every rotation since every recent moment is scored against the guests that it would
explain, by position and by voice.
"""

import numpy as np

from robot_audition.geometry import wrap_angle
from robot_audition.tracking.default.speakers.segment_store import SegmentStore

ROTATIONS = np.append(np.radians(np.arange(-180, 180, 1.5)), 0)  # the last is no slip
HORIZON_S, MIN_DURATION_S = 60.0, 0.4  # of the segments that count
MIN_ROTATION = np.radians(10.0)  # the EKF absorbs a smaller slip
POSITION_STD = np.radians(4.5)
ROTATION_SCALE = np.radians(60.0)  # each such angle makes a slip e times rarer
UNSEATED_DENSITY, MIRROR_WEIGHT = 0.01, 0.3  # per radian; and of a segment's other side
MAX_VOICE_SCORE = 2.5  # for or against, since two people can sound alike
# Nats that a slip must gain, where one explained guest gives about 4.5. It needs fewer if it leaves
# neither a guest nor an empty seat.
MIN_GAIN, COMPLETE_BONUS, MIN_LEAD = 6.0, 3.5, 1.5


def find_slip(store: SegmentStore, seats: np.ndarray) -> tuple[float, float] | None:
    """Return the rotation to add to the yaw, and the time since which it is missing."""
    segments = store.segments
    is_recent = segments["end"] > segments["end"].max() - HORIZON_S
    is_recent &= (segments["duration_s"] > MIN_DURATION_S) & ~segments["is_walking"]
    unseated_starts = segments["start"][is_recent & (segments["track"] >= len(seats))]
    if not len(unseated_starts):
        return None
    best_gain, slip = 0.0, None
    starts = segments["start"][is_recent]
    for since in starts[starts <= unseated_starts[0]][-2 * len(seats) :]:
        is_after = is_recent & (segments["start"] >= since)
        # A position counts once, however often it is heard.
        groups = is_after & (
            np.unique(segments["track_serial"][is_after])[:, None] == segments["track_serial"]
        )
        if len(groups) < 2:
            continue
        latest = len(segments) - 1 - groups[:, ::-1].argmax(axis=1)
        errors = wrap_angle(
            segments["azimuths"][latest, 1, :, None, None] - seats[:, None] + ROTATIONS
        )
        fits = np.exp(-0.5 * (errors / POSITION_STD) ** 2) / (2.5 * POSITION_STD * len(seats))
        fits = np.maximum(fits[:, 0], MIRROR_WEIGHT * fits[:, 1])  # (positions, seats, rotations)
        voices = np.zeros(fits.shape[:2])
        if store.voice_model:
            seated = (segments["start"] < since) & (
                np.arange(len(seats))[:, None] == segments["track"]
            )
            voices = store.voice_model.score_match(
                store.pool_voices(groups)[:, None], store.pool_voices(seated)
            )
        voices = np.exp(np.clip(voices, -MAX_VOICE_SCORE, MAX_VOICE_SCORE))
        scores = np.log((fits * voices[..., None]).sum(axis=1) + UNSEATED_DENSITY).sum(axis=0)
        scores -= np.abs(ROTATIONS) / ROTATION_SCALE
        best = int(scores.argmax())
        is_rival = np.abs(wrap_angle(ROTATIONS - ROTATIONS[best])) > MIN_ROTATION
        is_explained = fits[..., best] > 2 * UNSEATED_DENSITY
        gain = scores[best] - scores[-1] - MIN_GAIN
        gain += COMPLETE_BONUS * (is_explained.any(axis=0).all() and is_explained.any(axis=1).all())
        if is_rival[-1] and scores[best] - scores[is_rival].max() > MIN_LEAD and gain > best_gain:
            best_gain, slip = gain, (float(ROTATIONS[best]), float(since))
    return slip


def reseat_segments(store: SegmentStore, seats: np.ndarray, rotation: float, since: float) -> None:
    """Rotate the segments from `since` on, and give each to the seat that it then lies at."""
    for segment in store.segments[np.searchsorted(store.segments["start"], since) :]:
        segment["azimuths"] += rotation
        errors = np.abs(wrap_angle(segment["azimuths"][1, :, None] - seats)).min(axis=0)
        if errors.min() < MIN_ROTATION:
            segment["label"] = segment["track"] = errors.argmin()
            segment["track_serial"] = errors.argmin() + 1
    store.link_segments()

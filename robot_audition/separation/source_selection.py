"""Which of the tracker's speakers and sounds one window of the separator has, and where."""

import math

import numpy as np

from robot_audition.kernels import kernel
from robot_audition.separation.steering import compute_projections
from robot_audition.tracking.outputs import MAX_SOUNDS

# A row of source states is (slots, 3): MAX_SOUNDS sounds, and then the speakers.
AZIMUTH, ELEVATION, SPEAKING = range(3)  # the azimuth is in the room, and NaN for an unused slot
HOP_S = 0.016
SPEAKING_THRESHOLD = 0.3  # lower than for a turn: cutting speech is worse than passing noise
ONSET_FRAMES = 8  # from a window's centre, within which a speaker counts as speaking now
EARLY_PRESENCE = 0.5  # of a speaker who starts later within the lookahead
SOUND_PRESENCE = 0.5
PRESENCE_DECAY = math.exp(-HOP_S / 0.25)  # once someone else speaks
ROBOT_PRESENCE_DECAY = math.exp(-HOP_S / 0.05)  # while the robot speaks
MIN_PRESENCE = 0.05
MAX_INTERFERERS = 2  # sounds in one window
MIN_PROJECTION_DISTANCE = 0.1  # about 6 degrees; closer sources are one, under two ids


@kernel
def update_presence(
    rows: np.ndarray, is_robot_speaking: bool, presence: np.ndarray, directions: np.ndarray
) -> None:
    """Update (slots,) `presence` and (slots, 2) `directions` from the rows at and after a window.

    A speaker's direction is that of their next speech, since the tracker reports a new or moved
    speaker late. In a pause the last talker stays present, unless the robot speaks. A speaker who
    is not listed has NaN in `rows`.
    """
    is_anyone_speaking = False
    for slot in range(MAX_SOUNDS, len(presence)):
        for frame in range(min(len(rows), ONSET_FRAMES + 1)):
            is_anyone_speaking |= rows[frame, slot, SPEAKING] > SPEAKING_THRESHOLD
    decay = PRESENCE_DECAY if is_anyone_speaking else 1.0
    for slot in range(len(presence)):
        presence[slot] *= ROBOT_PRESENCE_DECAY if is_robot_speaking else decay
        source = rows[0, slot]
        if math.isnan(source[AZIMUTH]):
            presence[slot] = 0
        elif slot < MAX_SOUNDS:
            presence[slot] = SOUND_PRESENCE
        for frame in range(len(rows) if slot >= MAX_SOUNDS else 0):
            if rows[frame, slot, SPEAKING] > SPEAKING_THRESHOLD:
                source = rows[frame, slot]
                presence[slot] = max(presence[slot], 1 if frame <= ONSET_FRAMES else EARLY_PRESENCE)
                break
        if not math.isnan(source[AZIMUTH]):
            directions[slot, 0], directions[slot, 1] = source[AZIMUTH], source[ELEVATION]


@kernel
def select_sources(
    axes: np.ndarray,
    presence: np.ndarray,
    directions: np.ndarray,
    yaw: float,
    tilt: np.ndarray,
    slots: np.ndarray,
    projections: np.ndarray,
) -> tuple[int, int]:
    """Fill `slots` and (sources, microphones) `projections` with talkers, and then sounds.

    Returns the number of talkers, at most `len(slots) - MAX_INTERFERERS`, and of all sources.
    """
    remaining, talker_count, count = presence.copy(), 0, 0
    for start, stop in ((MAX_SOUNDS, len(presence)), (0, MAX_SOUNDS)):
        talker_count = count
        limit = len(slots) - MAX_INTERFERERS if start else count + MAX_INTERFERERS
        while count < limit:
            slot = start
            for other in range(start, stop):
                slot = other if remaining[other] > remaining[slot] else slot
            if slot == stop or remaining[slot] < MIN_PRESENCE:
                break
            remaining[slot], slots[count], is_distinct = 0, slot, True
            azimuth, elevation = directions[slot, 0] - yaw, directions[slot, 1]
            compute_projections(axes, azimuth, elevation, tilt, projections[count])
            for earlier in range(count):
                distance = 0.0
                for microphone in range(len(axes)):
                    difference = projections[count, microphone] - projections[earlier, microphone]
                    distance = max(distance, abs(difference))
                is_distinct &= distance > MIN_PROJECTION_DISTANCE
            count += is_distinct
    return talker_count, count

"""One log likelihood of position, motion and voice for a labelling of segments, and its search."""

import numpy as np
from numba import float64, from_dtype, int64

from robot_audition.kernels import kernel, vector_kernel
from robot_audition.tracking.angles import wrap_scalar_angle
from robot_audition.tracking.default.filter_state import NO_INDEX
from robot_audition.tracking.default.priors import PRIORS
from robot_audition.tracking.default.speakers.voice_model import PRECISION, WEIGHTED_SUM

LABELED_SEGMENT = np.dtype(
    [
        ("azimuths", "f8", (2, 2)),  # these fields are as in `filter_state.SEGMENT`
        ("position", "f8", (3,)),
        ("start", "f8"),
        ("end", "f8"),
        ("duration_s", "f8"),
        ("active_s", "f8"),
        ("mirror_log_odds", "f8"),
        ("serial", "i8"),
        ("track", "i8"),
        ("track_serial", "i8"),
        ("is_walking", "?"),
        ("label", "i8"),  # the speaker's id
        ("previous", "i8"),  # the segment before it on the same track, or NO_INDEX
    ],
    align=True,
)
# Rows of the `model` array: the first three of `VoiceModel`'s variances that a labelling depends
# on, the room's offset, and four rows of scratch space.
BETWEEN, CHANNEL, OFFSET, GROUP_SUMS = range(4)
VOICE_SUMS = GROUP_SUMS + 2
MODEL_ROW_COUNT = VOICE_SUMS + 2

SAME_POSITION_STD = np.radians(3.5)
WALK_STD, WALK_STD_RATE, MAX_WALK_STD = np.radians((15.0, 12.0, 90.0))  # and its growth per second

MIN_GAIN = 0.5  # of the score, for a change of labels; keeps live ids steady
SUFFIX_LENGTHS = (1, 2, 3, 4, 6, 9, 14, 10**6)  # of a run of segments that is relabelled at once


@kernel
def _score_transition(
    priors: np.record, before: np.record, after: np.record, is_walker: bool
) -> float:
    """Return the log density, against a uniform one, of one speaker's next position."""
    if before.track_serial == after.track_serial:
        return priors.same_position_score
    overlap_s = min(before.end, after.end) - after.start
    travel_m = np.hypot(
        after.position[0] - before.position[0], after.position[1] - before.position[1]
    )
    parallax = priors.inverse_range * travel_m

    relocation = (
        priors.walker_relocation_probability if is_walker else priors.relocation_probability
    )
    walk_std = min(WALK_STD + WALK_STD_RATE * max(-overlap_s, 0.0) + parallax, MAX_WALK_STD)
    stay_std, density = min(SAME_POSITION_STD + parallax / 2, MAX_WALK_STD), 0.0
    for sides in range(4):
        weight = np.exp(before.mirror_log_odds) if sides & 1 else 1.0
        weight *= np.exp(after.mirror_log_odds) if sides & 2 else 1.0
        distance = wrap_scalar_angle(after.azimuths[0, sides >> 1] - before.azimuths[1, sides & 1])
        stay = (1 - relocation) * np.exp(-0.5 * (distance / stay_std) ** 2) / stay_std
        walk = relocation * np.exp(-0.5 * (distance / walk_std) ** 2) / walk_std
        density = max(
            density, weight * np.sqrt(2 * np.pi) * (priors.split_track_probability * stay + walk)
        )
    is_duplicate = (
        abs(wrap_scalar_angle(after.azimuths[1, 0] - before.azimuths[1, 0]))
        < priors.duplicate_distance
    )
    overlap_score = (
        priors.self_overlap_score * (not is_duplicate) * min(max(overlap_s - 0.2, 0.0), 4.0)
    )
    absence_score = priors.return_score * (-overlap_s > priors.speaker_timeout_s)
    return np.log(density + 0.1 * relocation) + overlap_score + absence_score


@vector_kernel
def _marginalize_level(model: np.ndarray, variance_row: int, sum_row: int) -> float:
    """Integrate out one level of the voice model: return its evidence, and shrink its sums."""
    variance, precision, weighted_sum = model[variance_row], model[sum_row], model[sum_row + 1]
    fit, determinant = 0.0, 1.0
    for k in range(len(variance)):
        shrinkage = 1 / (1 + variance[k] * precision[k])
        fit += variance[k] * weighted_sum[k] ** 2 * shrinkage
        determinant *= np.sqrt(shrinkage)
        precision[k] *= shrinkage
        weighted_sum[k] *= shrinkage
    return fit / 2 + np.log(determinant)


@kernel
def _score_speaker(
    priors: np.record,
    segments: np.ndarray,
    statistics: np.ndarray,
    model: np.ndarray,
    voice_weight: float,
    seat_count: int,
    label: int,
) -> float:
    """Return one speaker's terms of the score. A labelling's score is their sum."""
    score, voice_score, last, length = 0.0, 0.0, NO_INDEX, model.shape[1]
    is_walker = False
    for index in range(len(segments)):
        is_walker |= segments[index].is_walking and segments[index].label == label
    for row in range(GROUP_SUMS, MODEL_ROW_COUNT):
        for k in range(length):
            model[row, k] = 0.0
    for index in range(len(segments) + 1):
        is_end = index == len(segments)
        if not is_end and segments[index].label != label:
            continue
        if last != NO_INDEX and (
            is_end or segments[index].track_serial != segments[last].track_serial
        ):
            voice_score += _marginalize_level(model, CHANNEL, GROUP_SUMS)
            for row in range(2):
                for k in range(length):
                    model[VOICE_SUMS + row, k] += model[GROUP_SUMS + row, k]
                    model[GROUP_SUMS + row, k] = 0.0
        if is_end:
            break
        segment = segments[index]
        if last != NO_INDEX:
            score += _score_transition(priors, segments[last], segment, is_walker)
        elif label >= seat_count:
            score += priors.new_speaker_score
        else:
            score += (
                priors.same_position_score
                if segment.track == label
                else np.log(priors.relocation_probability)
            )
        if segment.previous != NO_INDEX and segments[segment.previous].label != label:
            score += priors.handover_score
        for k in range(length):
            precision = statistics[index, PRECISION, k]
            model[GROUP_SUMS, k] += precision
            model[GROUP_SUMS + 1, k] += (
                statistics[index, WEIGHTED_SUM, k] - precision * model[OFFSET, k]
            )
        last = index
    return score + voice_weight * (voice_score + _marginalize_level(model, BETWEEN, VOICE_SUMS))


@kernel(
    signature=(
        *(from_dtype(PRIORS)[::1], from_dtype(LABELED_SEGMENT)[::1], float64[:, :, ::1]),
        *(float64[:, ::1], float64, int64, int64[::1], int64),
    )
)
def improve_labels(
    prior_array: np.ndarray,
    segments: np.ndarray,
    statistics: np.ndarray,
    model: np.ndarray,
    voice_weight: float,
    seat_count: int,
    labels: np.ndarray,
    focus: int,
) -> int:
    """Apply the best relabelling that includes segment `focus`. Returns its label, or NO_INDEX.

    A move gives one of `labels`, of which the last is unused, to the focus and some segments before
    it on its track, or to all of its speaker's. Segments on a seat's track keep their label.
    """
    priors, own = prior_array[0], segments[focus].label
    if segments[focus].track < seat_count:
        return NO_INDEX
    members, scores = np.empty(len(segments), np.int64), np.empty(len(labels))
    own_score = 0.0
    for target in range(len(labels)):
        scores[target] = _score_speaker(
            priors, segments, statistics, model, voice_weight, seat_count, labels[target]
        )
        own_score += scores[target] * (labels[target] == own)
    best_gain, best_label, best_move, count = MIN_GAIN, NO_INDEX, 0, 0
    for step in range(len(SUFFIX_LENGTHS) + 2):  # each suffix, the whole speaker, and then the best
        is_final = step == len(SUFFIX_LENGTHS) + 1
        move, previous_count, count, index = best_move if is_final else step, count, 0, focus
        while move < len(SUFFIX_LENGTHS) and count < SUFFIX_LENGTHS[move]:
            if index == NO_INDEX or segments[index].label != own:
                break
            members[count], count, index = index, count + 1, segments[index].previous
        for index in range(
            len(segments) if move == len(SUFFIX_LENGTHS) and own >= seat_count else 0
        ):
            members[count], count = index, count + (segments[index].label == own)
        if is_final:
            break
        for target in range(len(labels) if count > previous_count else 0):
            if labels[target] == own:
                continue
            for member in range(count):
                segments[members[member]].label = labels[target]
            gain = -own_score - scores[target]
            for label in (own, labels[target]):
                gain += _score_speaker(
                    priors, segments, statistics, model, voice_weight, seat_count, label
                )
            if gain > best_gain:
                best_gain, best_label, best_move = gain, labels[target], move
        for member in range(count):
            segments[members[member]].label = own
    for member in range(count if best_label != NO_INDEX else 0):
        segments[members[member]].label = best_label
    return best_label

"""Diarization error rates (DER) of hypothesis turns against reference turns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robot_audition.errors import InputError
from robot_audition.tracking.method import FRAME_RATE_HZ
from robot_audition.tracking.outputs import Turn

COLLAR_S = 0.25  # on each side of a reference boundary, whose exact time is uncertain
MAX_SPEAKER_NAMES = 200  # in one list of turns; time and memory grow with speakers times turns


class StandardDer(NamedTuple):
    """Percentages of the reference's scored speech."""

    der: float
    missed: float
    false_alarm: float
    confusion: float


@dataclass(frozen=True, eq=False)
class TurnComparison:
    """The errors of the standard DER in each segment between consecutive `boundaries`."""

    boundaries: np.ndarray  # (segments + 1,) seconds
    speech_s: float  # the reference's scored speech, summed over speakers
    error_s: dict[str, np.ndarray]  # (segments,) for each of "missed", "false_alarm", "confusion"
    pairs: dict[str, str]  # the optimal mapping, from reference names to hypothesis names

    def compute_der(self) -> StandardDer | None:
        """None if none of the reference's speech is scored."""
        if not self.speech_s:
            return None
        rates = {kind: 100 * float(s.sum()) / self.speech_s for kind, s in self.error_s.items()}
        return StandardDer(sum(rates.values()), **rates)

    def get_error_intervals(self, kind: str) -> np.ndarray:
        """Starts and ends (intervals, 2) of the errors of one kind."""
        changes = np.flatnonzero(np.diff(self.error_s[kind] > 0, prepend=False, append=False))
        return self.boundaries[changes].reshape(-1, 2)


def get_turn_boundaries(turns: Sequence[Turn]) -> np.ndarray:
    """Starts and ends as (turns, 2)."""
    return np.array([(turn.start, turn.end) for turn in turns], float).reshape(-1, 2)


def count_active_turns(turns: Sequence[Turn], times: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The sorted speaker names, and each one's number of turns (names, times) at `times`.

    `times` is ascending.
    """
    names, rows = np.unique([turn.speaker.name for turn in turns], return_inverse=True)
    if len(names) > MAX_SPEAKER_NAMES:
        raise InputError(
            f"the turns have {len(names)} speakers: expected at most {MAX_SPEAKER_NAMES}"
        )
    changes = np.zeros((len(names), len(times) + 1), np.int32)
    np.add.at(changes, (rows[:, None], times.searchsorted(get_turn_boundaries(turns))), [1, -1])
    return names.tolist(), changes.cumsum(axis=1, out=changes)[:, :-1]


def _find_optimal_mapping(agreement: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.optimize import linear_sum_assignment  # slow to import

    return linear_sum_assignment(agreement, maximize=True)


def compute_frame_der(
    reference: Sequence[Turn], hypothesis: Sequence[Turn], *, by_name: bool = True
) -> float:
    """Christensen and Barker's DER: the percentage of 10 ms frames that are wrongly assigned.

    Only frames with exactly one reference speaker count, and one is correct if `hypothesis` gives
    it to that speaker alone. Without `by_name`, names are paired by the optimal mapping.
    """
    # Nothing changes between boundaries, so each run of frames is evaluated at its first.
    boundaries = np.unique(np.rint(get_turn_boundaries([*reference, *hypothesis]) * FRAME_RATE_HZ))
    times = (boundaries[:-1] + 0.5) / FRAME_RATE_HZ
    reference_names, reference_counts = count_active_turns(reference, times)
    names, counts = count_active_turns(hypothesis, times)
    frame_counts = np.diff(boundaries) * (np.count_nonzero(reference_counts, axis=0) == 1)
    if not frame_counts.any():
        raise InputError("the reference has no frame with exactly one speaker: check the file")
    if not names:
        return 100.0
    agreement = np.zeros((len(reference_names), len(names)))
    indices = reference_counts.argmax(axis=0), counts.argmax(axis=0)
    np.add.at(agreement, indices, frame_counts * (np.count_nonzero(counts, axis=0) == 1))
    mapping = (
        np.equal.outer(reference_names, names) if by_name else _find_optimal_mapping(agreement)
    )
    return float(100 * (1 - agreement[mapping].sum() / frame_counts.sum()))


def compare_turns(
    reference: Sequence[Turn],
    hypothesis: Sequence[Turn],
    collar_s: float = COLLAR_S,
    skip_overlap: bool = False,
) -> TurnComparison:
    """Locate the errors of the NIST DER, as pyannote.metrics defines it, in O(n log n) time."""
    collars = get_turn_boundaries(reference).reshape(-1, 1) + np.array([-collar_s, collar_s])
    turn_boundaries = get_turn_boundaries([*reference, *hypothesis])
    boundaries = np.unique(np.r_[0.0, collars.ravel(), turn_boundaries.ravel()])
    reference_names, reference_counts = count_active_turns(reference, boundaries[:-1])
    names, counts = count_active_turns(hypothesis, boundaries[:-1])
    reference_total, total = reference_counts.sum(axis=0), counts.sum(axis=0)
    scored_s = np.diff(boundaries)
    for first, last in boundaries.searchsorted(collars):
        scored_s[first:last] = 0
    if skip_overlap:
        scored_s[reference_total > 1] = 0
    agreement_s = np.zeros((len(reference_names), len(names)))
    for row, row_counts in enumerate(reference_counts):
        active = np.flatnonzero(row_counts)
        agreement_s[row] = counts[:, active] @ (row_counts * scored_s)[active]
    rows, columns = _find_optimal_mapping(agreement_s)
    detected = np.minimum(reference_total, total)
    correct = np.minimum(reference_counts[rows], counts[columns]).sum(axis=0)
    error_s = {
        "missed": (reference_total - detected) * scored_s,
        "false_alarm": (total - detected) * scored_s,
        "confusion": (detected - correct) * scored_s,
    }
    pairs = {
        reference_names[row]: names[column]
        for row, column in zip(rows, columns, strict=True)
        if agreement_s[row, column]
    }
    return TurnComparison(boundaries, float(reference_total @ scored_s), error_s, pairs)


def compute_standard_der(
    reference: Sequence[Turn],
    hypothesis: Sequence[Turn],
    collar_s: float = COLLAR_S,
    skip_overlap: bool = False,
) -> StandardDer:
    der = compare_turns(reference, hypothesis, collar_s, skip_overlap).compute_der()
    if der is None:
        raise InputError(f"--collar={collar_s:g} leaves no reference speech to score: reduce it")
    return der

"""Comparison of a run with reference turns and azimuths."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from robot_audition.evaluation.der import COLLAR_S, compare_turns
from robot_audition.geometry import wrap_angle
from robot_audition.report.decimation import DecimatedStates
from robot_audition.tracking.outputs import Meeting, Speaker, Turn

MAX_LISTED_ERRORS = 6
ERROR_LABELS = {"missed": "Missed", "false_alarm": "False alarm", "confusion": "Confused"}


@dataclass(frozen=True)
class Reference:
    """Ground truth. Times are seconds from the first sample, and angles are radians in the room."""

    turns: Sequence[tuple[str, float, float]]  # name, start and end
    seats: Mapping[str, float] = field(default_factory=dict)
    # For talkers who move: a name and an array of times give azimuths. It overrides `seats`.
    azimuth: Callable[[str, np.ndarray], np.ndarray] | None = None


@dataclass(frozen=True)
class ReferenceTalker:
    name: str
    turns: list[Turn]
    match_index: int | None  # in `Meeting.places`
    error_deg: float | None

    @property
    def speaking_s(self) -> float:
        return sum(turn.end - turn.start for turn in self.turns)


@dataclass(frozen=True, eq=False)
class Comparison:
    talkers: list[ReferenceTalker]
    azimuths: list[np.ndarray]  # (columns,) for each talker with a reference azimuth
    error_fractions: dict[str, float]  # of the reference's speech, by label; empty if it has none
    error_intervals: dict[str, list[list[float]]]  # starts and ends, by label
    collar_s: float = COLLAR_S

    @property
    def longest_errors(self) -> list[tuple[float, float, str]]:
        """Start, end and label of the MAX_LISTED_ERRORS longest errors, in order of time."""
        errors = [
            (start, end, label)
            for label, intervals in self.error_intervals.items()
            for start, end in intervals
        ]
        return sorted(sorted(errors, key=lambda error: error[0] - error[1])[:MAX_LISTED_ERRORS])


def compare_with_reference(
    reference: Reference, meeting: Meeting, columns: DecimatedStates, duration_s: float
) -> Comparison:
    names = list(dict.fromkeys(name for name, start, _ in reference.turns if start < duration_s))
    speakers = {name: Speaker(index, name) for index, name in enumerate(names)}
    true_turns = [
        Turn(speakers[name], start, min(end, duration_s))
        for name, start, end in reference.turns
        if start < duration_s
    ]
    result = compare_turns(true_turns, meeting.turns)
    indices = {final.speaker.name: index for index, final in enumerate(meeting.places)}
    time = np.arange(len(columns.head_yaw)) * columns.step_s
    talkers, azimuths = [], []
    for name in sorted(names):
        turns = [turn for turn in true_turns if turn.speaker.name == name]
        index = indices[result.pairs[name]] if name in result.pairs else None
        error_deg = None
        if reference.azimuth or name in reference.seats:
            azimuth = reference.azimuth(name, time) if reference.azimuth else reference.seats[name]
            azimuths.append(np.broadcast_to(azimuth, time.shape))
            if index is not None:
                error_deg = _compute_median_error_deg(columns.azimuth[index] - azimuth, time, turns)
        talkers.append(ReferenceTalker(name, turns, index, error_deg))
    der = result.compute_der()
    return Comparison(
        talkers,
        azimuths,
        {label: getattr(der, kind) / 100 for kind, label in ERROR_LABELS.items() if der},
        {
            label: result.get_error_intervals(kind).round(2).tolist()
            for kind, label in ERROR_LABELS.items()
        },
    )


def _compute_median_error_deg(
    error: np.ndarray, time: np.ndarray, turns: list[Turn]
) -> float | None:
    in_turns = np.concatenate([error[slice(*time.searchsorted([t.start, t.end]))] for t in turns])
    known = in_turns[~np.isnan(in_turns)]
    return float(np.degrees(np.median(np.abs(wrap_angle(known))))) if len(known) else None

"""Estimate the offset and drift of the pose's clock from the scores of the delays."""

import numpy as np

from robot_audition.tracking.consistency.finding import Finding
from robot_audition.tracking.consistency.pose.evidence import (
    MIN_EVIDENCE,
    MIN_SUPPORTING_INTERVALS,
    TIE_FRACTION,
    is_supported,
)
from robot_audition.tracking.consistency.pose.motion_scores import (
    AS_GIVEN,
    DELAYS_S,
    FIRST_DELAY,
    NO_ROTATION,
    MotionScores,
)
from robot_audition.tracking.consistency.rig import Rig
from robot_audition.tracking.stream.correction import Correction

MIN_DELAY_S = 0.06  # a smaller offset is left alone
MIN_DRIFT_EVIDENCE = 8.0  # for a drifting offset against a constant one
MAX_DRIFT = 0.01  # crystals stay within 0.0003
LINE_SEED_COUNT = 16  # intervals
MAX_HISTORY_LENGTH = 128  # beyond it, neighbouring intervals are merged


class ClockEvidence:
    """The scores of a whole pass, in bounded memory. Delays are relative to `initial`."""

    def __init__(self, initial: Correction) -> None:
        self._initial = initial
        self._history: list[tuple[float, np.ndarray]] = []  # time and the scores of DELAYS_S
        self._rival_totals = np.zeros((2, FIRST_DELAY))  # against NO_ROTATION, like the history

    def add_scores(self, interval: MotionScores) -> None:
        scores = interval.scores
        self._history.append((interval.time_s, scores[0, FIRST_DELAY:] - scores[0, NO_ROTATION]))
        self._rival_totals += scores[:, :FIRST_DELAY] - scores[0, NO_ROTATION]
        if len(self._history) == MAX_HISTORY_LENGTH:
            # Merging the closest pair keeps the intervals short enough to resolve a drift.
            index = int(np.diff([time_s for time_s, _ in self._history]).argmin())
            (start_s, first), (end_s, second) = self._history[index : index + 2]
            self._history[index : index + 2] = [((start_s + end_s) / 2, first + second)]

    def fit_clock(self, rig: Rig) -> Finding | None:
        """Fit the pose's delay over the whole pass as a line, by a Hough transform."""
        if len(self._history) < MIN_SUPPORTING_INTERVALS:
            return None
        times_s, scores = (np.array(column) for column in zip(*self._history, strict=True))
        totals, zero = scores.sum(axis=0), len(DELAYS_S) // 2
        if scores.max(axis=1).sum() - totals[zero] < MIN_EVIDENCE:
            return None
        offset_s, drift = refine_peak(totals, select_delay(totals - totals[zero])), 0.0
        evidence = _sample_lines(times_s, scores, np.array([offset_s]), np.zeros(1))[:, 0]
        line = _search_lines(times_s, scores)
        line_evidence = _sample_lines(times_s, scores, *np.array(line)[:, None])[:, 0]
        if line_evidence.sum() - evidence.sum() > MIN_DRIFT_EVIDENCE:
            (offset_s, drift), evidence = line, line_evidence
        if not is_supported(evidence):
            return None
        best = evidence.sum()
        largest_s = np.abs(offset_s + drift * times_s).max()
        if largest_s < MIN_DELAY_S or best - max(totals[zero], 0) < MIN_EVIDENCE:
            return None
        # The pose as given is no rival here, since a delay may have been corrected meanwhile.
        if self._rival_totals[:, AS_GIVEN + 1 :].max() > best:
            return None
        if self._rival_totals[1, AS_GIVEN] > TIE_FRACTION * best and not rig.model.is_collinear:
            return None
        initial = self._initial
        return create_clock_finding(initial.motion_delay_s + offset_s, initial.motion_drift + drift)


def select_delay(evidence: np.ndarray) -> int:
    """Return the index of the smallest delay among the local maxima that tie with the best."""
    padded = np.pad(evidence, 1, constant_values=-np.inf)
    is_peak = (evidence >= padded[:-2]) & (evidence >= padded[2:])
    candidates = np.flatnonzero(is_peak & (evidence >= TIE_FRACTION * evidence.max()))
    return int(candidates[np.abs(DELAYS_S[candidates]).argmin()])


def refine_peak(scores: np.ndarray, index: int) -> float:
    """Interpolate the delay of the maximum at `index` with a parabola."""
    if not 0 < index < len(scores) - 1:
        return float(DELAYS_S[index])
    before, peak, after = scores[index - 1 : index + 2]
    fraction = (before - after) / (2 * (before - 2 * peak + after) - 1e-9)
    return float(np.interp(index + fraction, np.arange(len(DELAYS_S)), DELAYS_S))


def _search_lines(times_s: np.ndarray, scores: np.ndarray) -> tuple[float, float]:
    """Return the best offset and drift, starting from lines through two intervals' peaks."""
    peaks_s = DELAYS_S[scores.argmax(axis=1)]
    strongest = np.argsort(-scores.max(axis=1))[:LINE_SEED_COUNT]
    first, second = (strongest[index] for index in np.triu_indices(len(strongest), 1))
    drifts = (peaks_s[first] - peaks_s[second]) / (times_s[first] - times_s[second])
    drifts = drifts.clip(-MAX_DRIFT, MAX_DRIFT)
    offsets_s = (peaks_s[first] - drifts * times_s[first]).clip(DELAYS_S[0], DELAYS_S[-1])
    for step_s in (0.02, 0.005, 0.0):  # of a grid of the line's two ends
        index = _sample_lines(times_s, scores, offsets_s, drifts).sum(axis=0).argmax()
        starts_s, ends_s = np.mgrid[-4:5, -4:5].reshape(2, -1) * step_s
        offsets_s = offsets_s[index] + starts_s
        drifts = drifts[index] + (ends_s - starts_s) / times_s[-1]
    return float(offsets_s[0]), float(drifts[0])


def _sample_lines(
    times_s: np.ndarray, scores: np.ndarray, offsets_s: np.ndarray, drifts: np.ndarray
) -> np.ndarray:
    """Interpolate (intervals, delays) to (intervals, lines). Outside DELAYS_S the score is 0."""
    delays_s = offsets_s + np.outer(times_s, drifts)
    pairs = zip(delays_s, scores, strict=True)
    return np.array([np.interp(delay_s, DELAYS_S, row, 0, 0) for delay_s, row in pairs])


def create_clock_finding(delay_s: float, drift: float) -> Finding:
    side = "late" if delay_s > 0 else "early"
    cause = f"The pose's timestamps are {abs(delay_s):.2f} s {side} against the audio's"
    fix = f"add {-delay_s:.2f} to --audio-offset-s, or run `robot-audition calibrate`"
    if drift:
        cause += f" at the start, and their clock drifts by {drift * 1e6:+.0f} ppm"
        fix = "stamp the audio and the pose by one clock"
    changes = {"motion_delay_s": delay_s, "motion_drift": drift}
    return Finding("pose_offset", cause, fix, changes, is_motion_fault=True)

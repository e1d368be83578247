"""Apply the consistency check to a recording, which can be read again.

Consistent input is processed once. When the check finds a correction, the run starts again with it
in force from the first sample. When it finds an error that it cannot correct, the run stops.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from robot_audition.errors import InputError, Problem
from robot_audition.microphones import Microphones
from robot_audition.tracking.consistency.channel_health import DEAD, SILENT
from robot_audition.tracking.consistency.check import ConsistencyCheck
from robot_audition.tracking.consistency.problem_codes import ERROR_CODES
from robot_audition.tracking.stream.correction import Correction
from robot_audition.tracking.tracker import Tracker

CONFIRMATION_S = 60  # a fault that has lasted this long is acted on before the recording ends
# Fractions of the recording. A channel of an array that is faulty for the first is left out
# altogether. A fault that cannot be corrected and lasts for the second rejects the recording.
EXCLUSION_FRACTION, REJECTION_FRACTION = 0.1, 0.5
MAX_ATTEMPTS = 6
OVERRIDE_HINT = "If the input is right as it is, give --no-check-consistency."


class _CorrectionFoundError(Exception):
    def __init__(self, rig: "CheckedRig") -> None:
        self.rig = rig


@dataclass(frozen=True)
class CheckedRig:
    """The microphones and the correction of one attempt, and the faults that led to them."""

    microphones: Microphones
    correction: Correction = field(default_factory=Correction)
    problems: list[Problem] = field(default_factory=list)

    def verify(self, tracker: Tracker) -> None:
        """Call after each push and after `finish`. Raises if the attempt has to be abandoned."""
        if not (check := tracker.consistency_check):
            return
        self._verify_channels(check)
        # A clock's drift is fitted over the whole recording, so its correction waits for the end.
        if check.corrected.keys() - (set() if check.is_finished else {"pose_offset"}):
            self._restart_with_corrections(check)
        is_confirmed = check.error_block_count >= CONFIRMATION_S
        if check.is_finished:
            is_confirmed |= check.error_block_count >= REJECTION_FRACTION * check.block_count
            is_confirmed |= check.error is not None
        if check.last_error and is_confirmed:
            raise InputError(f"{check.last_error.to_problem().message} {OVERRIDE_HINT}")

    def _verify_channels(self, check: ConsistencyCheck) -> None:
        health = check.health
        if not check.is_finished and health.longest_fault_s < CONFIRMATION_S:
            return
        audible_count = max(health.block_count - health.fault_blocks[SILENT, 0], 1)
        fault_fractions = health.fault_blocks[DEAD:].sum(axis=0) / audible_count
        is_kept = fault_fractions < EXCLUSION_FRACTION
        if is_kept.all():
            return
        problems = [each for each in health.get_problems(np.inf) if each.code in ERROR_CODES]
        if not check.rig.can_localize_with(is_kept[check.rig.order]):
            if fault_fractions.max() >= REJECTION_FRACTION:
                raise InputError(" ".join(problem.message for problem in problems))
            return
        assert self.microphones.positions_m is not None
        kept = np.flatnonzero(is_kept[check.rig.order])
        sources = check.rig.order[kept].tolist()
        microphones = replace(
            self.microphones,
            positions_m=self.microphones.positions_m[kept],
            channels=tuple(check.rig.get_channels(kept)),
            inverted=tuple(
                index for index, source in enumerate(sources) if source in self.microphones.inverted
            ),
        )
        correction = replace(
            self.correction,
            channel_order=None,
            channel_gain=tuple(check.rig.gains[kept].tolist()),
            channel_delay=tuple(check.rig.delays[kept].tolist()),
        )
        note = f"Only the other {len(kept)} microphones are used."
        problems = [replace(each, message=f"{each.message} {note}") for each in problems]
        raise _CorrectionFoundError(CheckedRig(microphones, correction, self.problems + problems))

    def _restart_with_corrections(self, check: ConsistencyCheck) -> None:
        problems = {problem.code: problem for problem in self.problems}
        for code, finding in check.corrected.items():
            # A second fit refines a clock. Any other fault that returns is not constant.
            if code in problems and code != "pose_offset":
                raise InputError(
                    f"{finding.cause} in only a part of the recording: {finding.fix}, "
                    f"or split the recording where that changes. {OVERRIDE_HINT}"
                )
            problems[code] = finding.to_problem()
        rig = CheckedRig(self.microphones, check.rig.correction, list(problems.values()))
        raise _CorrectionFoundError(rig)


def run_with_corrections[T](attempt: Callable[[CheckedRig], T], microphones: Microphones) -> T:
    """Call `attempt` until it completes. It must discard its outputs on any exception."""
    rig = CheckedRig(microphones)
    for _ in range(MAX_ATTEMPTS):
        try:
            return attempt(rig)
        except _CorrectionFoundError as found:
            rig = found.rig
    raise InputError(
        f"The audio and the pose still disagree after {MAX_ATTEMPTS} corrections, as when a clock "
        f"jumps during the recording: stamp both by one clock, or split it. {OVERRIDE_HINT}"
    )

"""The result of one test of the consistency check."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from robot_audition.errors import Problem


@dataclass(frozen=True)
class Finding:
    code: str
    cause: str  # a sentence without its full stop
    fix: str  # an imperative clause
    # The new values of the `Correction` fields that remove the fault. Empty if none is known.
    changes: Mapping[str, Any] = field(default_factory=dict)
    is_motion_fault: bool = False  # the audio alone can still be trusted

    def to_problem(self) -> Problem:
        if self.changes:
            return Problem(self.code, f"{self.cause}. Corrected; to fix it for good, {self.fix}.")
        return Problem(self.code, f"{self.cause}: {self.fix}.")

"""An enrolment directory: the recordings, their manifest, and the plan that they follow."""

import json
from collections import Counter
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import numpy as np
import soundfile

from robot_audition.errors import InputError
from robot_audition.io.files.atomic import write_atomically, write_text
from robot_audition.io.files.text import open_text
from robot_audition.io.single_mic.manifest import PoseParser, read_manifest, write_manifest
from robot_audition.single_mic.labels import Pose
from robot_audition.single_mic.vad import RATE_HZ

VERSION = 1
MAX_PLAN_BYTES = 1e6


@dataclass(frozen=True)
class Plan:
    positions: list[str] = field(default_factory=list)  # NAME, DEG or NAME=DEG
    orientations: list[str] = field(default_factory=list)  # degrees
    takes: int = 5  # of each class
    channel: int = 0


class Enrolment:
    def __init__(self, directory: Path) -> None:
        self.directory, self.manifest = directory, directory / "manifest.csv"
        self.model, self._plan_file = directory / "model.npz", directory / "plan.json"
        self._entries = read_manifest(self.manifest) if self.manifest.exists() else []
        self._rows = [(entry.file, entry.pose) for entry in self._entries if entry.pose]
        if not self._plan_file.exists() and (self._entries or self.model.exists()):
            raise InputError(
                f"{directory} holds files that `enroll` did not make: give a new directory"
            )

    def read_plan(self) -> Plan:
        if not self._plan_file.exists():
            return Plan()
        with open_text(self._plan_file, MAX_PLAN_BYTES) as file:
            text = file.read()
        try:
            stored = json.loads(text)
            if stored["version"] <= VERSION:
                lists = (
                    [str(value) for value in stored[key]] for key in ("places", "orientations")
                )
                return Plan(next(lists), next(lists), int(stored["takes"]), int(stored["channel"]))
        except (ValueError, KeyError, TypeError, RecursionError):
            raise InputError(
                f"{self._plan_file} is damaged: restore it, or use a new directory"
            ) from None
        raise InputError(f"{self._plan_file} is from a newer release: upgrade robot_audition")

    def write_plan(self, plan: Plan) -> None:
        stored = {
            "version": VERSION,
            "places": plan.positions,
            "orientations": plan.orientations,
            "takes": plan.takes,
            "channel": plan.channel,
        }
        write_text(self._plan_file, json.dumps(stored, indent=2))

    def list_remaining_takes(self, plan: Plan) -> list[tuple[int, Pose]]:
        """The takes still to record, in rounds, so that each has a new mouth offset."""
        parser = PoseParser([(entry.location, entry.pose) for entry in self._entries if entry.pose])
        poses = dict.fromkeys(
            parser.parse_pose(f"--place {position}", name, angle, "", orientation)
            for position in plan.positions
            for name, _, angle in [position.rpartition("=")]
            for orientation in plan.orientations or [""]
        )
        take_counts = Counter(pose for _, pose in self._rows)
        return [
            (k + 1, pose) for k in range(plan.takes) for pose in poses if take_counts[pose] <= k
        ]

    def save_take(self, pose: Pose, samples: np.ndarray) -> None:
        names = (f"audio/{number:04d}.flac" for number in count(len(self._rows) + 1))
        name = next(name for name in names if not (self.directory / name).exists())
        with write_atomically(self.directory / name) as partial:
            soundfile.write(partial, np.clip(samples, -1, 1), RATE_HZ, "PCM_24")
        self._rows.append((name, pose))
        write_manifest(self.manifest, self._rows)

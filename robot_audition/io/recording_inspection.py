"""Run the tracker's input checks over a recording, without the cost of tracking."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

import numpy as np

from robot_audition.errors import InputError, Problem
from robot_audition.geometry import wrap_angle
from robot_audition.io.recording import Recording, adapt_tracker_settings
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.tracking.consistency.rerun import CheckedRig
from robot_audition.tracking.inputs import AudioChunk, Motion
from robot_audition.tracking.method import Frames, Setup
from robot_audition.tracking.outputs import Meeting, Update
from robot_audition.tracking.stream.channels import MAX_SAMPLE_MAGNITUDE, select_channels
from robot_audition.tracking.tracker import Tracker

REAR_SOURCE_NOTE = (
    "When the head turned, the sound was always behind it. If the talker was in front, left and "
    "right are swapped or the pose has the wrong sign: run `robot-audition calibrate`."
)


class RecordingInspection(NamedTuple):
    channels: list[tuple[int, str, float, float]]  # index, whether used, level and peak in dB
    motion: str
    problems: list[Problem]
    error: InputError | None  # with which `track` would stop
    note: str


class _YawRangeRecorder:
    """A tracking method that only records the range of the head's yaw."""

    def __init__(self) -> None:
        self.min_yaw, self.max_yaw = math.inf, -math.inf
        self._yaw, self._last_measured_yaw = 0.0, math.nan

    def start_pass(self, setup: Setup) -> Self:
        self._yaw, self._last_measured_yaw = 0.0, math.nan
        return self

    def step(self, samples: np.ndarray, frames: Frames) -> Update:
        turned = frames.turned[np.isfinite(frames.turned)]
        if not len(turned) and len(yaw := frames.yaw[np.isfinite(frames.yaw)]):
            turned = np.nan_to_num(wrap_angle(np.diff(yaw, prepend=self._last_measured_yaw)))
            self._last_measured_yaw = yaw[-1]
        if len(turned):
            path = self._yaw + np.cumsum(turned)
            self.min_yaw = min(self.min_yaw, path.min())
            self.max_yaw = max(self.max_yaw, path.max())
            self._yaw = path[-1]
        return Update()

    def finish(self) -> tuple[Update, Meeting]:
        return Update(), Meeting([], [])


class _LevelMeter:
    def __init__(self, channel_count: int) -> None:
        self.sample_count = 0
        self._energy, self._peak = np.zeros((2, channel_count))

    def add_chunks(self, chunks: list[np.ndarray]) -> None:
        if chunks := [samples for samples in chunks if samples.shape[1] == len(self._peak)]:
            magnitude = np.abs(np.concatenate(chunks).T, order="C")
            magnitude[~(magnitude < MAX_SAMPLE_MAGNITUDE)] = 0
            self._energy += np.einsum("ij,ij->i", magnitude, magnitude)
            self._peak = np.maximum(self._peak, magnitude.max(axis=1, initial=0))
            self.sample_count += magnitude.shape[1]

    def get_levels_db(self) -> list[tuple[float, float]]:
        """Each channel's RMS level and peak."""
        with np.errstate(divide="ignore"):
            level_db = 10 * np.log10(self._energy / max(self.sample_count, 1))
            return list(zip(level_db, 20 * np.log10(self._peak), strict=True))


def inspect_recording(
    recording: Recording,
    rig: CheckedRig,
    has_explicit_mics: bool,
    seats: Mapping[str, float] | None,
    settings: TrackerSettings,
    progress: Callable[[float], None] | None = None,
) -> RecordingInspection:
    """One attempt for `run_with_corrections`. After an error, it still measures the levels."""
    used_channels, error, rejection = [], None, ""
    try:
        used_channels = select_channels(rig.microphones, recording.channels, has_explicit_mics)
    except InputError as mismatch:
        error = mismatch
    recorder, meter = _YawRangeRecorder(), _LevelMeter(recording.channels)
    tracker = Tracker(
        adapt_tracker_settings(settings, recording),
        rig.microphones,
        seats,
        expect_motion=bool(recording.pose),
        method=recorder.start_pass,
        correction=rig.correction,
    )
    motion_kind, motion_count = "", 0
    for batch in recording.batches():
        if not error:
            tracker.push(*batch)
            rejection = rejection or _find_rejection(rig, tracker)
        for motion in (item for item in batch if isinstance(item, Motion)):
            motion_kind, motion_count = motion.kind, motion_count + len(motion.time)
        meter.add_chunks([item.samples for item in batch if isinstance(item, AudioChunk)])
        if progress:
            progress(min(meter.sample_count / recording.rate / max(recording.duration, 1e-3), 1.0))
    tracker.finish()
    rejection = rejection or _find_rejection(rig, tracker)

    channels = [
        (index, "yes" if index in used_channels else "no", *levels_db)
        for index, levels_db in enumerate(meter.get_levels_db())
    ]
    summary = f"{motion_count} {motion_kind} samples" if motion_count else ""
    if recorder.max_yaw >= recorder.min_yaw:
        range_deg = math.degrees(recorder.max_yaw - recorder.min_yaw)
        summary += f", over a range of {range_deg:.0f} degrees"
    problems = rig.problems + recording.problems + tracker.problems_seen()
    check = tracker.consistency_check
    note = REAR_SOURCE_NOTE if check and check.is_sound_always_behind else ""
    if rejection:
        problems = [problem for problem in problems if problem.message not in rejection]
        error, note = InputError(rejection), ""
    return RecordingInspection(channels, summary, problems, error, note)


def _find_rejection(rig: CheckedRig, tracker: Tracker) -> str:
    try:
        rig.verify(tracker)
    except InputError as error:
        return str(error)
    return ""

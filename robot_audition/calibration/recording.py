"""Read a calibration recording: one talker's onset spectra, and the head's yaw."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from robot_audition.calibration.onset_srp_phat import OnsetSrpPhat
from robot_audition.errors import InputError, Problem
from robot_audition.microphones import Microphones
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.tracking.inputs import Input
from robot_audition.tracking.method import FRAME_RATE_HZ, Frames, Setup
from robot_audition.tracking.outputs import Meeting, Update
from robot_audition.tracking.tracker import Tracker

DURATION_RANGE_S = (8, 90)  # a shorter one is rejected, and the rest of a longer one ignored
BLOCK_S = 2  # analysed at a time
MAX_MISSING_POSE_S = 1.5
MAX_YAW_STD = math.radians(6)
SELECTED_WINDOW_FRACTION = 0.4  # of windows: those with the strongest onsets
# Faults that the consistency check finds and that a calibration file cannot express.
CHANNEL_FAULT_CODES = ("dead_channel", "noisy_channel", "duplicate_channel", "silence")
UNCORRECTABLE_CODES = ("lossy_audio", "channel_skew", "motion_unit", "wrong_axis")
RECORDING_INSTRUCTIONS = (
    "record one person talking in front of the head while it turns left, then to and fro"
)


@dataclass(frozen=True, eq=False)
class CalibrationRecording:
    time: np.ndarray  # (windows,) on the audio's clock, from its start
    spectra: np.ndarray  # (windows, microphones, bins), from `OnsetSrpPhat`
    frequency_hz: np.ndarray
    rate: int
    pose_time: np.ndarray  # (frames,)
    yaw: np.ndarray  # (frames,) as the sensor has it, unwrapped, from zero
    drifts: bool  # whether that is integrated from a gyro or a heading
    problems: list[Problem]


class _FrameCollector:
    """A tracking method that only stores the synchronised samples and frames."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.samples: list[np.ndarray] = []
        self.frames: list[Frames] = []
        self.count = 0

    def step(self, samples: np.ndarray, frames: Frames) -> Update:
        self.samples.append(samples)
        self.frames.append(frames)
        self.count += len(frames.time)
        return Update()

    def finish(self) -> tuple[Update, Meeting]:
        return Update(), Meeting([], [])


def read_calibration_recording(
    inputs: Iterable[Input], microphones: Microphones, settings: TrackerSettings
) -> CalibrationRecording:
    """The input is collected uncorrected, and then run through the consistency check."""
    stream = replace(settings.stream, audio_offset_s=0.0, check_consistency=False)
    tracker, passes = _create_collecting_tracker(replace(settings, stream=stream), microphones)
    items = []
    for item in inputs:
        items.append(item)
        tracker.push(item)
        if len(passes) > 1 or (passes and passes[0].count > DURATION_RANGE_S[1] * FRAME_RATE_HZ):
            break
    tracker.finish()
    seconds = passes[0].count / FRAME_RATE_HZ if passes else 0
    if seconds < DURATION_RANGE_S[0]:
        raise InputError(
            f"The recording lasts {seconds:.1f} s, under the minimum of {DURATION_RANGE_S[0]} s: "
            f"for half a minute, {RECORDING_INSTRUCTIONS}"
        )
    for problem in tracker.problems():
        if problem.code in CHANNEL_FAULT_CODES:
            raise InputError(problem.message)
    stream = replace(stream, check_consistency=True)
    _validate_consistency(items, microphones, replace(settings, stream=stream))

    frames = Frames.from_table(np.concatenate([step.table for step in passes[0].frames]))
    pose_time = frames.time - frames.time[0]
    has_pose, yaw, drifts = _extract_yaw(frames)
    rate = passes[0].setup.rate
    srp_phat = OnsetSrpPhat(microphones, rate, cell_count=4)
    time, spectra = _extract_onset_spectra(srp_phat, np.concatenate(passes[0].samples), rate)
    # Sample times are mapped through the frames, whose times follow the timestamps.
    frame = time * FRAME_RATE_HZ
    time = np.interp(frame, np.arange(len(pose_time)), pose_time)
    usable = ~(frames.lost | frames.robot_speaking)[
        np.minimum(frame.astype(int), len(has_pose) - 1)
    ]
    observed = time[usable], spectra[usable], srp_phat.frequency_hz, rate
    return CalibrationRecording(
        *observed, pose_time[has_pose], yaw, drifts, tracker.problems_seen()
    )


def _create_collecting_tracker(
    settings: TrackerSettings, microphones: Microphones
) -> tuple[Tracker, list[_FrameCollector]]:
    """Return a tracker, and a list that receives the collector of each pass."""
    passes: list[_FrameCollector] = []

    def create_collector(setup: Setup) -> _FrameCollector:
        passes.append(_FrameCollector(setup))
        return passes[-1]

    return Tracker(settings, microphones, expect_motion=True, method=create_collector), passes


def _validate_consistency(
    items: list[Input], microphones: Microphones, settings: TrackerSettings
) -> None:
    tracker = _create_collecting_tracker(settings, microphones)[0]
    tracker.push(*items)
    tracker.finish()
    for finding in tracker.consistency_check.findings if tracker.consistency_check else []:
        if finding.code in UNCORRECTABLE_CODES:
            raise InputError(f"{finding.cause}: {finding.fix}.")


def _extract_yaw(frames: Frames) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return the mask of frames with a pose, their yaw, and whether it drifts."""
    drifts = bool(np.isfinite(frames.turned).sum() > np.isfinite(frames.yaw).sum())
    has_pose = np.isfinite(frames.turned if drifts else frames.yaw)
    if (missing_s := (~has_pose).sum() / FRAME_RATE_HZ) > MAX_MISSING_POSE_S:
        raise InputError(
            f"The head's pose is missing for {missing_s:.1f} s of the recording: "
            "give --pose, or a bag whose pose covers the audio"
        )
    if drifts:
        return has_pose, np.cumsum(frames.turned[has_pose]), True
    if (std := np.median(frames.yaw_std[has_pose])) > MAX_YAW_STD:
        raise InputError(
            f"The head's yaw has {math.degrees(std):.0f} degrees of noise: "
            "calibrate with a gyro or a neck encoder"
        )
    yaw = np.unwrap(frames.yaw[has_pose])
    return has_pose, yaw - yaw[0], False


def _extract_onset_spectra(
    srp_phat: OnsetSrpPhat, samples: np.ndarray, rate: int
) -> tuple[np.ndarray, np.ndarray]:
    times, spectra = [], []
    for first in range(0, len(samples) - rate // 2, BLOCK_S * rate):
        time, block = srp_phat.compute_onset_spectra(samples[first : first + BLOCK_S * rate])
        times.append(time + first / rate)
        spectra.append(block)
    time, all_spectra = np.concatenate(times), np.concatenate(spectra)
    strength = np.abs(all_spectra[:, 0]).sum(axis=1)
    is_selected = strength >= np.quantile(strength, 1 - SELECTED_WINDOW_FRACTION)
    return time[is_selected], all_spectra[is_selected]

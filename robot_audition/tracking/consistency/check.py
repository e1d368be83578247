"""Check the audio against the pose, the geometry and the seats, in blocks of one second."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from robot_audition.errors import Problem
from robot_audition.microphones import Microphones
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.tracking.consistency.channel_health import ChannelHealth
from robot_audition.tracking.consistency.finding import Finding
from robot_audition.tracking.consistency.geometry_checks import check_size, check_wiring
from robot_audition.tracking.consistency.onset_detection import (
    compute_hop_energy,
    extract_onset_windows,
)
from robot_audition.tracking.consistency.onset_features import ArrayModel, OnsetAnalyzer, Onsets
from robot_audition.tracking.consistency.pose.pose_check import PoseCheck
from robot_audition.tracking.consistency.rig import Rig
from robot_audition.tracking.consistency.signal_checks import (
    check_head_shadow,
    check_polarity,
    check_stereo_coding,
)
from robot_audition.tracking.method import (
    FRAME_RATE_HZ,
    LOOKAHEAD_FRAMES,
    LOST,
    ROBOT_SPEAKING,
    Frames,
)
from robot_audition.tracking.stream.correction import Correction

# Onsets are analysed in batches, because each numpy call has a fixed cost. Most faults are there
# from the start, so batches begin short and dense, and again after each correction.
BATCH_BLOCKS = (5, 10, 15, 20)  # the last repeats
DENSE_ONSETS_PER_BLOCK, SPARSE_ONSETS_PER_BLOCK = 8, 4
FLAG_MARGIN_FRAMES = 9  # centred on lost audio and the robot's speech, whose onsets are skipped
MIN_BLOCK_FRAMES = 25  # a shorter last block is ignored
PRE_EMPHASIS_RATE_HZ = 16_000  # envelopes use the first difference at about this rate
TESTED_ONSET_COUNT = 100  # the audio tests use the fewest latest batches that hold this many
HYSTERESIS_FACTOR = 3  # times as many while a test fails, so that its verdict does not flicker
# In order: each test assumes that the earlier ones passed.
AUDIO_TESTS = check_polarity, check_stereo_coding, check_wiring, check_size, check_head_shadow
# Lower bounds on the published azimuth deviations while an error lasts.
UNTRUSTED_POSE_STD_RAD, UNTRUSTED_AUDIO_STD_RAD = math.radians(45), math.radians(90)


class ConsistencyCheck:
    """One pass over a stream. `channels` has the recording's channel of each microphone."""

    def __init__(
        self,
        microphones: Microphones,
        rate: int,
        channels: Sequence[int],
        seats: Mapping[str, float],
        settings: TrackerSettings,
        correction: Correction,
    ) -> None:
        self.rig = Rig(microphones, ArrayModel(microphones), rate, tuple(channels), correction)
        ears = (" (left ear)", " (right ear)") if microphones.positions_m is None else ()
        names = [
            f"{channel}{ears[index] if ears else ''}" for index, channel in enumerate(channels)
        ]
        self.health = ChannelHealth(names, rate, is_shadowed=microphones.count == 2)
        self.corrected: dict[str, Finding] = {}  # the findings that this pass has corrected
        self.error: Finding | None = None  # the current one
        self.last_error: Finding | None = None
        self.block_count = self.error_block_count = 0
        self.is_finished = False
        self._is_enabled = settings.stream.check_consistency
        self._analyzer = OnsetAnalyzer(microphones, self.rig.model, rate)
        self._pose = PoseCheck(self.rig, seats, math.radians(settings.start_yaw_deg))
        self._applied = correction
        self._pending: list[tuple[np.ndarray, np.ndarray]] = []  # onsets' frames and windows
        self._onsets: list[Onsets] = []
        self._audio_finding: Finding | None = None
        self._frame_count = self._batch_index = self._batch_start_block = 0
        self._batch_end_block = BATCH_BLOCKS[0]
        self._errors_seen: dict[str, Finding] = {}

    def process_block(
        self, samples: np.ndarray, frames: Frames, off_axis_turned: np.ndarray | None = None
    ) -> Correction | None:
        """Return the correction for the next blocks, if it has changed.

        `samples` is uncorrected. `frames` has the pose's scale and delay corrected.
        """
        first_frame, muted = self._frame_count, self.health.muted
        self._frame_count += len(frames.table)
        self.block_count += 1
        if len(frames.table) >= MIN_BLOCK_FRAMES:
            self._measure_block(samples, frames, first_frame)
        if self._is_enabled:
            self._pose.history.append_frames(frames, off_axis_turned)
        if self._is_enabled and self.block_count == self._batch_end_block:
            self._batch_index += 1
            self._analyze_pending()
            self._batch_end_block += BATCH_BLOCKS[min(self._batch_index, len(BATCH_BLOCKS) - 1)]
        elif self.health.muted == muted:
            return None
        previous, self._applied = self._applied, self._build_correction()
        return None if self._applied == previous else self._applied

    def finish(self) -> None:
        """Run every test on the evidence so far, and fit the pose's clock over the whole pass."""
        if self.is_finished:
            return
        self.is_finished = True
        if not self._is_enabled:
            return
        self._analyze_pending()
        if not self._audio_finding and (finding := self._pose.clock_evidence.fit_clock(self.rig)):
            self._apply_finding(finding)

    def get_problems(self, within_s: float) -> list[Problem]:
        """The faults of the last `within_s` seconds. A correction is listed while it applies."""
        findings = dict(self._errors_seen) if math.isinf(within_s) else {}
        findings |= {finding.code: finding for finding in self.findings}
        problems = self.health.get_problems(within_s)
        return problems + [finding.to_problem() for finding in findings.values()]

    @property
    def findings(self) -> list[Finding]:
        """The current error, if there is one, and what this pass has corrected."""
        return [*([self.error] if self.error else []), *self.corrected.values()]

    @property
    def is_sound_always_behind(self) -> bool:
        return self._pose.sign_evidence.is_sound_always_behind

    def _measure_block(self, samples: np.ndarray, frames: Frames, first_frame: int) -> None:
        flags = frames.table[:, LOST : ROBOT_SPEAKING + 1]
        has_flags = np.count_nonzero(flags) > 0
        if has_flags and frames.lost.all():
            return
        hop_size, window, rate = self._analyzer.hop_size, self._analyzer.window, self.rig.rate
        hop_energy = compute_hop_energy(samples, hop_size, max(rate // PRE_EMPHASIS_RATE_HZ, 1))
        self.health.process_block(samples, hop_energy)
        if not self._is_enabled or self.health.has_unusable_channel:
            return
        is_dense = self._batch_index < len(BATCH_BLOCKS)
        max_count = DENSE_ONSETS_PER_BLOCK if is_dense else SPARSE_ONSETS_PER_BLOCK
        centres, windows = extract_onset_windows(samples, hop_energy, hop_size, window, max_count)
        # A block's samples end at its last frame's look-ahead.
        end_offset = len(flags) - 1 + LOOKAHEAD_FRAMES
        rounding = end_offset * rate - len(samples) * FRAME_RATE_HZ + rate // 2
        offsets = (centres * FRAME_RATE_HZ + rounding) // rate
        if has_flags:
            is_flagged = np.convolve(flags.any(axis=1), np.ones(FLAG_MARGIN_FRAMES), "same") > 0
            is_usable = ~is_flagged[offsets.clip(0, len(flags) - 1)]
            offsets, windows = offsets[is_usable], windows[is_usable]
        self._pending.append((first_frame + offsets, windows))

    def _analyze_pending(self) -> None:
        batch_block_count = self.block_count - self._batch_start_block
        self._batch_start_block = self.block_count
        if self._pending:
            frame, windows = map(np.concatenate, zip(*self._pending, strict=True))
            self._pending.clear()
            if len(frame):
                self._add_onsets(
                    self._analyzer.analyze_windows(frame, windows, self.rig.correction)
                )
        if self._onsets:
            onsets = Onsets.concatenate(self._onsets)
            findings = (test(onsets, self.rig) for test in AUDIO_TESTS)
            self._audio_finding = next(filter(None, findings), None)
        pose_finding = self._pose.run_tests(self.rig, self.is_finished)
        finding = self._audio_finding or pose_finding
        if finding and finding.changes:
            self._apply_finding(finding)
        elif finding:
            self.error = self.last_error = finding
            self.error_block_count += batch_block_count
            # Seats are constant, so that verdict is withdrawn if later evidence clears it.
            if finding.code != "mirrored_seats":
                self._errors_seen[finding.code] = finding
        else:
            self.error = None

    def _add_onsets(self, onsets: Onsets) -> None:
        if not len(onsets.frame):
            return
        self._onsets.append(onsets)
        count = TESTED_ONSET_COUNT * (HYSTERESIS_FACTOR if self._audio_finding else 1)
        while sum(len(batch.frame) for batch in self._onsets[1:]) >= count:
            del self._onsets[0]
        directions = self.rig.model.compute_directions(onsets.advance_s[onsets.is_located])
        self._pose.add_onsets(onsets.frame[onsets.is_located], directions)

    def _apply_finding(self, finding: Finding) -> None:
        """Earlier evidence and errors were consequences of the fault, and are discarded."""
        self.rig = replace(self.rig, correction=replace(self.rig.correction, **finding.changes))
        self.corrected[finding.code] = finding
        self._pose.clear_evidence(finding)
        if not finding.is_motion_fault:
            self._onsets.clear()
        self._errors_seen.clear()
        self._batch_index = 0
        self.error = self.last_error = self._audio_finding = None
        self.error_block_count = 0

    def _build_correction(self) -> Correction:
        correction = self.rig.correction
        if self.health.muted:
            is_kept = ~np.isin(self.rig.order, self.health.muted)
            if not self.rig.can_localize_with(is_kept):
                is_kept[:] = False
                correction = replace(correction, min_azimuth_std=UNTRUSTED_AUDIO_STD_RAD)
            correction = replace(
                correction, channel_gain=tuple((self.rig.gains * is_kept).tolist())
            )
        if self.error and self.error.is_motion_fault:
            std = max(correction.min_azimuth_std, UNTRUSTED_POSE_STD_RAD)
            return replace(correction, drop_motion=True, min_azimuth_std=std)
        if self.error:
            return replace(correction, min_azimuth_std=UNTRUSTED_AUDIO_STD_RAD)
        return correction

"""The steps that each frame goes through, from the input buffers to the tracking method."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from robot_audition.errors import Problem
from robot_audition.tracking.consistency.check import ConsistencyCheck
from robot_audition.tracking.dialogue.echo_stage import EchoStage
from robot_audition.tracking.method import (
    ECHO_POWER,
    FRAME_S,
    LOST,
    POSITION,
    YAW,
    Frames,
    Method,
    Setup,
)
from robot_audition.tracking.outputs import Meeting, States, Update
from robot_audition.tracking.stream.audio_buffer import BLOCK_FRAMES, EMPTY_FRAME, AudioBuffer
from robot_audition.tracking.stream.correction import ChannelCorrector, Correction
from robot_audition.tracking.stream.input_diagnostics import InputDiagnostics
from robot_audition.tracking.stream.motion_buffer import MotionBuffer
from robot_audition.tracking.stream.playback_buffer import PlaybackBuffer
from robot_audition.tracking.stream.robot_speaking_buffer import RobotSpeakingBuffer

type FrameCallback = Callable[[np.ndarray, int, Frames, list[States]], object]

POSE_COLUMNS = np.r_[YAW:LOST, POSITION:ECHO_POWER]


@dataclass(frozen=True)
class SharedInputs:
    """What outlives a pass, since it may receive the next pass's input before its audio."""

    motion: MotionBuffer
    robot_speaking: RobotSpeakingBuffer
    playback: PlaybackBuffer
    diagnostics: InputDiagnostics
    expect_motion: bool
    pose_wait_s: float


class FramePipeline:
    """Processes one pass: a stream of audio at one rate whose time never jumps back."""

    def __init__(
        self,
        setup: Setup,
        method: Method,
        start_time: float,
        channels: list[int],
        inputs: SharedInputs,
        correction: Correction,
        on_frames: FrameCallback | None,
    ) -> None:
        has_loopback = setup.settings.stream.playback_channel is not None
        self.audio = AudioBuffer(setup.rate, start_time, setup.microphones, has_loopback)
        self.method = method
        self.check = ConsistencyCheck(
            setup.microphones, setup.rate, channels, setup.seats, setup.settings, correction
        )
        self._setup, self._inputs, self._on_frames = setup, inputs, on_frames
        self._echo_stage: EchoStage | None = None  # created at the first playback
        self._elapsed_s = 0.0  # of the blocks so far
        self._set_correction(correction)

    def process_frames(self, is_final: bool = False) -> Update:
        """Process the frames that have their pose, or have waited long enough for it."""
        audio, inputs, motion = self.audio, self._inputs, self._inputs.motion
        update: Update | None = None
        while audio.pending_count:
            ready_time = math.inf
            if (motion.sensors or inputs.expect_motion) and not is_final:
                timeout_time = audio.chunk_start_time - self._pose_wait_s
                ready_time = max(motion.complete_until - motion.delay_s, timeout_time)
            if not (frame_count := audio.count_frames(ready_time)):
                break
            step_update = self._process_step(frame_count)
            update = step_update if update is None else merge_updates(update, step_update)
            if audio.block_frame_count == BLOCK_FRAMES:
                self._check_block()
        return Update() if update is None else update

    def finish(self) -> tuple[Update, Meeting]:
        self.audio.close()
        update = self.process_frames(is_final=True)
        if self.audio.block_frame_count:
            self._check_block()
        self.check.finish()
        last_update, meeting = self.method.finish()
        if min_std := self._correction.min_azimuth_std:
            meeting.places[:] = [
                replace(position, azimuth_std=max(position.azimuth_std, min_std))
                for position in meeting.places
            ]
        return merge_updates(update, last_update), meeting

    def get_problems(self, within_s: float) -> list[Problem]:
        echo_problems = self._echo_stage.get_problems() if self._echo_stage else []
        return self.check.get_problems(within_s) + echo_problems

    def _process_step(self, frame_count: int) -> Update:
        audio, inputs, correction = self.audio, self._inputs, self._correction
        samples, table = audio.pop_frames(frame_count)
        posed_count = inputs.motion.fill_frames(table)
        inputs.diagnostics.check_pose(frame_count, posed_count, inputs.motion)
        if inputs.robot_speaking.is_active and inputs.robot_speaking.fill_frames(table):
            inputs.diagnostics.record_fault("robot_speaking_timeout")
        frames = Frames.from_table(table)

        if not self._channel_corrector.is_identity:
            samples = self._channel_corrector.correct_samples(samples)
        if inputs.playback.has_pending or audio.loopback is not None or self._echo_stage:
            samples = self._cancel_echo(samples, frames)
        if correction.drop_motion:  # on a copy, so that the check can see the fault clear
            frames = Frames.from_table(table.copy())
            frames.table[:, POSE_COLUMNS] = EMPTY_FRAME[POSE_COLUMNS]

        update = self.method.step(samples, frames)
        if correction.min_azimuth_std:
            for states in update.states:
                np.maximum(states.azimuth_std, correction.min_azimuth_std, out=states.azimuth_std)
        if self._on_frames:
            self._on_frames(audio.strip_padding(samples), audio.rate, frames, update.states)
        return update

    def _cancel_echo(self, samples: np.ndarray, frames: Frames) -> np.ndarray:
        audio, playback, stage = self.audio, self._inputs.playback, self._echo_stage
        count, is_active = len(samples), stage is not None and stage.is_active
        if audio.loopback is not None:
            reference = audio.loopback.pop_rows(count)
        elif playback.has_pending or is_active:
            first, origin = audio.popped_sample_count - count, audio.compute_origin(frames.table)
            reference = playback.read_reference(first, count, audio.rate, origin)
        else:
            return samples
        if not (is_active or reference.any()):
            return samples
        self._echo_stage = stage = stage or EchoStage(audio.rate, samples.shape[1])
        return stage.process_frames(samples, reference, frames)

    def _check_block(self) -> None:
        samples, table = self.audio.pop_block()
        frames = Frames.from_table(table)
        off_axis_turned = self._inputs.motion.pop_off_axis_turned(frames.time)
        correction = self.check.process_block(samples, frames, off_axis_turned)
        self._elapsed_s += len(table) * FRAME_S
        if correction is not None and correction != self._correction:
            self._set_correction(correction)
        elif self._correction.motion_drift:
            self._update_motion_correction()

    def _set_correction(self, correction: Correction) -> None:
        self._correction = correction
        self._channel_corrector = ChannelCorrector(correction, self._setup.microphones.count)
        self._update_motion_correction()

    def _update_motion_correction(self) -> None:
        correction = self._correction
        delay_s = correction.motion_delay_s + correction.motion_drift * self._elapsed_s
        self._inputs.motion.set_correction(correction.motion_scale, delay_s)
        self._pose_wait_s = self._inputs.pose_wait_s + max(delay_s, 0.0)


def merge_updates(first: Update, second: Update) -> Update:
    """Append `second` to `first`, and return that."""
    first.states += second.states
    first.turns += second.turns
    first.sound_events += second.sound_events
    first.merged |= second.merged
    return first

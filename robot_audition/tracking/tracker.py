"""The streaming tracker: timestamped audio and head pose in, speakers and turns out."""

import copy
import math
from collections.abc import Callable, Mapping

from robot_audition.acoustics.speaker_model import SpeakerModel, Voiceprint
from robot_audition.errors import InputError, Problem
from robot_audition.microphones import Microphones
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.tracking.consistency.check import ConsistencyCheck
from robot_audition.tracking.frame_pipeline import FrameCallback, FramePipeline, SharedInputs
from robot_audition.tracking.inputs import (
    AudioChunk,
    Input,
    Motion,
    Playback,
    Position,
    RobotSpeaking,
)
from robot_audition.tracking.method import Method, Setup
from robot_audition.tracking.outputs import Meeting, Turn, Update
from robot_audition.tracking.stream.audio_clock import AudioClock, AudioSegment
from robot_audition.tracking.stream.channels import ChannelSelector
from robot_audition.tracking.stream.correction import Correction
from robot_audition.tracking.stream.input_diagnostics import FAULT_TIMEOUT_S, InputDiagnostics
from robot_audition.tracking.stream.input_validation import validate_arguments
from robot_audition.tracking.stream.motion_buffer import MotionBuffer
from robot_audition.tracking.stream.playback_buffer import PlaybackBuffer
from robot_audition.tracking.stream.robot_speaking_buffer import RobotSpeakingBuffer


def build_method(setup: Setup) -> Method:
    if setup.settings.method == "default":
        from robot_audition.tracking.default.method import DefaultMethod

        return DefaultMethod(setup)
    from robot_audition.tracking.paper.method import PaperMethod

    return PaperMethod(setup)


class Tracker:
    """Synchronises audio, pose and playback, and runs a tracking method on each 10 ms frame.

    `seats` maps names to room azimuths in radians. With `expect_motion`, audio waits for a pose
    from the start, not only after the first one, and a missing pose is a problem. When time jumps
    back, `on_restart` gets what `finish` would have returned for the pass that ended.
    `on_frames` gets the samples, rate, frames and states of each step, as a `Separator` needs
    them. `method` builds another method than the one that the settings name. `enrolled` maps names
    to voiceprints of `speaker_model`, which defaults to the built-in embedding. Without
    `keep_history`, memory stays flat and `finish` returns recent turns only. `correction` is what
    the consistency check found in an earlier run over the same input.
    """

    def __init__(
        self,
        settings: TrackerSettings | None = None,
        microphones: Microphones | None = None,
        seats: Mapping[str, float] | None = None,
        *,
        expect_motion: bool = False,
        keep_evidence: bool = False,
        on_restart: Callable[[Update, Meeting], object] | None = None,
        on_frames: FrameCallback | None = None,
        method: Callable[[Setup], Method] = build_method,
        speaker_model: SpeakerModel | None = None,
        enrolled: Mapping[str, Voiceprint] | None = None,
        keep_history: bool = True,
        correction: Correction | None = None,
    ) -> None:
        self.settings = settings or TrackerSettings()
        self.microphones = microphones or Microphones()
        self.seats = dict(seats or {})
        validate_arguments(self.microphones, self.seats)
        self._expect_motion = expect_motion and not self.settings.fixed_head
        self._keep_evidence, self._keep_history = keep_evidence, keep_history
        self._on_restart, self._on_frames = on_restart, on_frames
        self._build_method = method
        self._speaker_model, self._enrolled = speaker_model, dict(enrolled or {})
        self._correction = correction or Correction()
        self.reset()

    @property
    def consistency_check(self) -> ConsistencyCheck | None:
        """The current pass's check, or None before the first audio."""
        return self._pipeline.check if self._pipeline else None

    def reset(self) -> None:
        """Discard all state but the enrolled voices. Speaker ids start at 0 again."""
        stream, noise_deg = self.settings.stream, self.settings.pose_noise_deg
        offset_s = stream.audio_offset_s
        offset_s = self.microphones.audio_offset_s if offset_s is None else offset_s
        noise_std = None if noise_deg is None else math.radians(noise_deg)
        self._channels = ChannelSelector(self.microphones, stream.playback_channel)
        self._clock = AudioClock()
        self._inputs = SharedInputs(
            MotionBuffer(offset_s, self.microphones.motion_sign, noise_std, stream.pose_wait_s),
            RobotSpeakingBuffer(stream.robot_speaking_timeout_s),
            PlaybackBuffer(),
            InputDiagnostics(self._expect_motion, stream.robot_speaking_timeout_s),
            self._expect_motion,
            # Audio that is stamped early has to wait that much longer for its pose.
            stream.pose_wait_s + max(-offset_s, 0.0),
        )
        self._pipeline: FramePipeline | None = None
        self._has_restarted = False  # since the last `Update`
        self._earlier_problems: dict[str, Problem] = {}  # of earlier passes, by code

    def push(self, *items: Input) -> Update:
        """Buffer `items`, and process the frames that are ready. Bad input raises InputError."""
        for item in items:
            if isinstance(item, AudioChunk):
                samples = self._channels.select_samples(item)
                if len(samples):
                    for segment in self._clock.align_chunk(samples, self._channels.rate, item.time):
                        self._append_segment(segment)
            elif isinstance(item, Motion):
                if not self.settings.fixed_head:
                    self._inputs.motion.add_motion(item)
            else:
                self._add_other_input(item)
        pipeline = self._pipeline
        update = (
            pipeline.process_frames() if pipeline and pipeline.audio.pending_count else Update()
        )
        if self._has_restarted:
            update.restarted, self._has_restarted = True, False
        return update

    def finish(self) -> tuple[Update, Meeting]:
        """Process the pending frames, and return the final result. `reset` starts again."""
        for segment in self._clock.flush():
            self._append_segment(segment)
        update, meeting = self._pipeline.finish() if self._pipeline else (Update(), Meeting([], []))
        update.restarted, self._has_restarted = self._has_restarted, False
        return update, meeting

    def open_turns(self) -> list[Turn]:
        """Return the turns that would end if the audio stopped here, without changing the state."""
        return copy.deepcopy(self._pipeline.method).finish()[0].turns if self._pipeline else []

    def problems(self) -> list[Problem]:
        """Return what is wrong with the input now."""
        return self._collect_problems(FAULT_TIMEOUT_S)

    def problems_seen(self) -> list[Problem]:
        """Return what has been wrong at any time since the start or `reset`."""
        problems = self._collect_problems(math.inf)
        codes = {problem.code for problem in problems}
        return problems + [p for code, p in self._earlier_problems.items() if code not in codes]

    def set_enrolled(self, enrolled: Mapping[str, Voiceprint]) -> None:
        """Replace the enrolled voices, by name. The paper's methods ignore them."""
        self._enrolled = dict(enrolled)
        if self._pipeline and hasattr(self._pipeline.method, "set_enrolled"):
            self._pipeline.method.set_enrolled(self._enrolled)

    def get_voiceprint(self, speaker_id: int) -> Voiceprint | None:
        """Return a live speaker's voiceprint, or None if the method has none for `speaker_id`."""
        if self._pipeline and hasattr(self._pipeline.method, "get_voiceprint"):
            return self._pipeline.method.get_voiceprint(speaker_id)
        return None

    def _add_other_input(self, item: object) -> None:
        if isinstance(item, Position):
            if not self.settings.fixed_head:
                self._inputs.motion.add_position(item)
        elif isinstance(item, RobotSpeaking):
            self._inputs.robot_speaking.add_change(item)
        elif isinstance(item, Playback):
            if self.settings.stream.playback_channel is not None:
                return  # the loopback is the more exact reference
            audio = self._pipeline.audio if self._pipeline else None
            audio_span = (audio.chunk_start_time, audio.end_time) if audio else None
            self._inputs.playback.add_playback(item, audio_span)
        else:
            raise InputError(
                f"cannot push a {type(item).__name__}: give AudioChunk(samples, rate), Motion, "
                "Position, Playback or RobotSpeaking, and a list of them as push(*items)"
            )

    def _append_segment(self, segment: AudioSegment) -> None:
        samples, start_time, gap_s, slew_s = segment
        pipeline = self._pipeline if start_time is None else self._start_pass(start_time)
        assert pipeline
        audio, diagnostics = pipeline.audio, self._inputs.diagnostics
        diagnostics.duration_s += len(samples) / audio.rate
        if gap_s:
            audio.fill_gap(gap_s)
            diagnostics.record_fault("audio_gaps", gap_s)
        if invalid_count := audio.append_samples(samples, slew_s):
            diagnostics.record_fault("invalid_samples", invalid_count)
        self._inputs.motion.audio_end_time = audio.end_time

    def _start_pass(self, start_time: float) -> FramePipeline:
        inputs = self._inputs
        if self._pipeline:
            if self._on_restart:
                self._on_restart(*self._pipeline.finish())
            self._earlier_problems |= {p.code: p for p in self._pipeline.get_problems(math.inf)}
            self._has_restarted = True
            inputs.diagnostics.record_fault("restarted")
            inputs.motion.start_next_pass()
            inputs.robot_speaking.start_next_pass(start_time)
            inputs.playback.start_next_pass(start_time)
        setup = Setup(
            self._clock.rate,
            self.settings,
            self.microphones,
            self.seats,
            self._keep_evidence,
            self._speaker_model,
            self._enrolled,
            self._keep_history,
        )
        method, channels = self._build_method(setup), self._channels.selected
        self._pipeline = FramePipeline(
            setup, method, start_time, channels, inputs, self._correction, self._on_frames
        )
        return self._pipeline

    def _collect_problems(self, within_s: float) -> list[Problem]:
        problems = self._pipeline.get_problems(within_s) if self._pipeline else []
        return problems + self._inputs.diagnostics.get_problems(within_s)

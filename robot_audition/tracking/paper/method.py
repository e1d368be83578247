"""Systems i to iv behind the `Tracker`."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from robot_audition.acoustics.auditory.fragments import SummaryCorrelogram
from robot_audition.acoustics.auditory.front_end import AuditoryFrontEnd
from robot_audition.errors import InputError
from robot_audition.geometry import wrap_angle
from robot_audition.settings.tracker import MAX_SPEAKERS
from robot_audition.tracking.method import FRAME_S, Frames, Setup
from robot_audition.tracking.outputs import NO_ONE, Meeting, Place, Speaker, States, Turn, Update
from robot_audition.tracking.paper.filter import PAPER_PARTICLES, BootstrapFilter, FilterEstimate

EVIDENCE_AZIMUTHS = np.linspace(-np.pi, np.pi, 180, endpoint=False)


class System(NamedTuple):
    """What a system does with pitch."""

    holds_speaker: bool  # a change of speaker is less likely inside a pitch track
    pools_fragments: bool  # peaks come from the sum over a fragment


SYSTEMS = {
    "paper-i": System(False, False),
    "paper-ii": System(True, False),
    "paper-iii": System(False, True),
    "paper-iv": System(True, True),
}


class Frame(NamedTuple):
    time: float
    yaw: float
    yaw_std: float
    turned: float
    is_audio_unusable: bool  # the audio was lost, or is the robot's own voice


def validate_setup(setup: Setup) -> None:
    name = setup.settings.method
    if setup.microphones.positions_m is not None:
        raise InputError(
            f"method={name} models the two ears of a head, not an array: use method=default"
        )
    if not setup.seats:
        raise InputError(
            f"method={name} needs the speakers' azimuths: give seats, or use method=default, "
            "which finds the speakers"
        )
    if len(setup.seats) > MAX_SPEAKERS:
        raise InputError(f"seats has {len(setup.seats)} entries: expected at most {MAX_SPEAKERS}")


class PaperMethod:
    """Live decisions use each fragment so far. Where a system pools fragments, a second filter
    follows up to a second behind on whole fragments, as in the paper, and gives the turns."""

    def __init__(self, setup: Setup, front_end: AuditoryFrontEnd | None = None) -> None:
        """An experiment may pass a `front_end` that replays another run's summaries."""
        validate_setup(setup)
        self._setup, settings = setup, setup.settings
        self._system = SYSTEMS[settings.method]
        self._front_end = front_end or AuditoryFrontEnd(
            setup.rate, setup.microphones, settings.paper, pitch=any(self._system)
        )
        self._speakers = tuple(Speaker(*seat) for seat in enumerate(setup.seats))
        self._seats = wrap_angle(np.array(list(setup.seats.values()), float))
        self._seat_spread = math.radians(settings.paper.seat_spread_deg)
        self._start_yaw = math.radians(settings.start_yaw_deg)
        self._live_filter = self._create_filter()
        self._final_filter = self._create_filter() if self._system.pools_fragments else None
        self._pending_frames: deque[Frame] = deque()  # for the final filter
        self._turns: list[Turn] = []
        self._open_turn: Turn | None = None

    def step(self, samples: np.ndarray, frames: Frames) -> Update:
        reported_count = len(self._turns)
        yaw, turned = frames.yaw, np.nan_to_num(frames.turned)
        yaw_std, is_unusable = frames.yaw_std, frames.lost | frames.robot_speaking
        if self._setup.settings.fixed_head:
            yaw, yaw_std = np.full_like(yaw, self._start_yaw), np.zeros_like(yaw)
        rows = zip(
            *(column.tolist() for column in (frames.time, yaw, yaw_std, turned, is_unusable)),
            strict=True,
        )
        decisions = []
        for frame, frame_samples in zip(
            map(Frame._make, rows), np.split(samples, frames.end), strict=False
        ):
            summary, final_summaries = self._front_end.push(frame_samples)
            active, estimate = self._estimate_frame(self._live_filter, frame, summary)
            decisions.append((active, estimate, summary.frame))
            if self._final_filter:
                self._pending_frames.append(frame)
                self._process_final_summaries(self._final_filter, final_summaries)
            else:
                self._extend_turns(frame.time, active)
        return Update([self._build_states(frames.time, decisions)], self._turns[reported_count:])

    def finish(self) -> tuple[Update, Meeting]:
        reported_count = len(self._turns)
        if self._final_filter:
            self._process_final_summaries(self._final_filter, self._front_end.finish())
        self._extend_turns(math.nan, NO_ONE)
        places = [
            Place(speaker, float(self._seats[speaker.id]), self._seat_spread)
            for speaker in self._speakers
        ]
        return Update(turns=self._turns[reported_count:]), Meeting(places, self._turns)

    def _create_filter(self) -> BootstrapFilter:
        settings = self._setup.settings
        particles = settings.particles or PAPER_PARTICLES
        return BootstrapFilter(
            settings.paper, self._seats, particles, settings.seed, self._start_yaw
        )

    def _estimate_frame(
        self, particles: BootstrapFilter, frame: Frame, summary: SummaryCorrelogram
    ) -> tuple[int, FilterEstimate]:
        paper, system = self._setup.settings.paper, self._system
        peaks = self._front_end.find_peak_azimuths(
            summary.pooled if system.pools_fragments else summary.frame
        )
        if frame.is_audio_unusable:
            peaks = peaks[:0]
        is_held = system.holds_speaker and summary.in_track
        stay = paper.stay_in_pitch_track if is_held else paper.stay
        estimate = particles.step(peaks, stay, frame.yaw, frame.yaw_std, frame.turned)
        # The paper's model has no silence: no one speaks only in a frame with no peak.
        return int(estimate.speakers.argmax()) if len(peaks) else NO_ONE, estimate

    def _process_final_summaries(
        self, particles: BootstrapFilter, final_summaries: list[SummaryCorrelogram]
    ) -> None:
        for summary in final_summaries:
            frame = self._pending_frames.popleft()
            self._extend_turns(frame.time, self._estimate_frame(particles, frame, summary)[0])

    def _extend_turns(self, time: float, active: int) -> None:
        if self._open_turn and self._open_turn.speaker.id != active:
            self._turns.append(self._open_turn)
            self._open_turn = None
        if active != NO_ONE:
            start = self._open_turn.start if self._open_turn else time
            self._open_turn = Turn(self._speakers[active], start, time + FRAME_S)

    def _build_states(
        self, time: np.ndarray, decisions: list[tuple[int, FilterEstimate, np.ndarray]]
    ) -> States:
        active = np.array([active for active, _, _ in decisions])
        speaking = np.array([estimate.speakers for _, estimate, _ in decisions])
        speaking[active == NO_ONE] = 0
        evidence = None
        if self._setup.keep_evidence:
            evidence = np.array(
                [
                    self._compute_evidence(summary, estimate.yaw)
                    for _, estimate, summary in decisions
                ]
            )
        return States(
            self._speakers,
            time,
            head_yaw=wrap_angle(np.array([estimate.yaw for _, estimate, _ in decisions])),
            active=active,
            azimuth=np.tile(self._seats, (len(time), 1)),
            azimuth_std=np.full(speaking.shape, self._seat_spread),
            speaking=speaking,
            ambiguous=np.zeros(speaking.shape, bool),
            evidence=evidence,
        )

    def _compute_evidence(self, summary: np.ndarray, yaw: float) -> np.ndarray:
        """The channels' mean correlation towards each room azimuth, squared for contrast."""
        heights = self._front_end.interpolate_summary(summary, EVIDENCE_AZIMUTHS - yaw)
        return np.clip(heights / self._setup.settings.paper.channels, 0, 1).astype(np.float32) ** 2

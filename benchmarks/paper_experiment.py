"""Rerun Christensen and Barker's experiment, and redraw their figures 2 to 5.

    python benchmarks/paper_experiment.py MEETING... --out DIR

A MEETING is a directory with audio.wav, seats.yaml, truth.rttm and the head's true yaw in yaw.csv
or pose.csv, as `robot-audition simulate` writes it. Each run has its own seed and pose noise, and
the runs take the meetings in turn. DIR/runs.json keeps the results, and a later call with other
--methods adds to them.
"""

import argparse
import json
import math
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import paper_figures

from robot_audition.acoustics.auditory.fragments import SummaryCorrelogram
from robot_audition.acoustics.auditory.front_end import AuditoryFrontEnd
from robot_audition.errors import InputError
from robot_audition.evaluation.der import compute_frame_der, count_active_turns
from robot_audition.geometry import wrap_angle
from robot_audition.io.files.atomic import write_text
from robot_audition.io.files.audio_file import read_audio
from robot_audition.io.files.pose.table import read_pose_table
from robot_audition.io.files.rttm import format_rttm_field, read_rttm
from robot_audition.io.files.seats import read_seats
from robot_audition.io.microphone_file import load_microphones
from robot_audition.microphones import Microphones
from robot_audition.settings.paper import PaperSettings
from robot_audition.settings.tracker import METHODS, TrackerSettings
from robot_audition.tracking.inputs import AudioChunk, Motion
from robot_audition.tracking.method import FRAME_S
from robot_audition.tracking.outputs import NO_ONE, Turn
from robot_audition.tracking.paper.method import PaperMethod
from robot_audition.tracking.tracker import Tracker, build_method

NOISES = ("none", "90", "45", "20", "10", "5", "0")  # degrees, or no self-position


class CachingFrontEnd(AuditoryFrontEnd):
    """Processes a meeting once, and returns the stored outputs after each `restart_replay`."""

    def __init__(self, rate: int, microphones: Microphones) -> None:
        super().__init__(rate, microphones, PaperSettings())
        self.outputs: list[tuple[SummaryCorrelogram, list[SummaryCorrelogram]]] = []
        self._last: list[SummaryCorrelogram] = []
        self.restart_replay()

    def restart_replay(self) -> None:
        self._replay = iter(self.outputs.copy())

    def push(self, samples: np.ndarray) -> tuple[SummaryCorrelogram, list[SummaryCorrelogram]]:
        if cached_output := next(self._replay, None):
            return cached_output
        self.outputs.append(super().push(samples))
        return self.outputs[-1]

    def finish(self) -> list[SummaryCorrelogram]:
        self._last += super().finish()
        return self._last


class Session:
    def __init__(self, meeting_directory: Path, microphones: Microphones) -> None:
        self.audio, self.microphones = (
            AudioChunk(*read_audio(meeting_directory / "audio.wav")),
            microphones,
        )
        self.seats = {
            format_rttm_field(name): azimuth
            for name, azimuth in read_seats(meeting_directory / "seats.yaml").items()
        }
        self.truth = read_rttm(meeting_directory / "truth.rttm")
        if unseated_names := {turn.speaker.name for turn in self.truth} - set(self.seats):
            raise InputError(
                f"{meeting_directory}: seats.yaml lacks {', '.join(sorted(unseated_names))}"
            )
        duration_s = len(self.audio.samples) / self.audio.rate
        table = (
            meeting_directory / "pose.csv"
            if (meeting_directory / "pose.csv").exists()
            else meeting_directory / "yaw.csv"
        )
        pose = read_pose_table(table, duration_s).motion
        if pose.kind == "gyro":
            raise InputError(f"{table} holds a gyro: give the true yaw")
        self.time = np.arange(0, duration_s, FRAME_S)
        self.yaw = np.interp(self.time, pose.time, np.unwrap(pose.value))
        self.front_end = CachingFrontEnd(self.audio.rate, microphones)

    def run_tracker(
        self, method: str, noise: str, seed: int, particles: int | None
    ) -> list[list[Turn]]:
        """The live decisions, as turns of one frame, and the final turns."""
        noise_deg = None if noise == "none" else float(noise)
        settings = TrackerSettings(
            method=method,
            particles=None if method == "default" else particles,
            seed=seed,
            pose_noise_deg=noise_deg,
            start_yaw_deg=math.degrees(wrap_angle(self.yaw[0])),
        )
        self.front_end.restart_replay()
        paper = partial(PaperMethod, front_end=self.front_end)
        build = build_method if method == "default" else paper
        tracker = Tracker(settings, self.microphones, self.seats, method=build)
        if noise_deg is not None:
            noisy = np.random.default_rng(seed).normal(self.yaw, math.radians(noise_deg))
            tracker.push(Motion("yaw", self.time, wrap_angle(noisy)))
        update = tracker.push(self.audio)
        last, meeting = tracker.finish()
        live = [
            Turn(states.speakers[active], start, start + FRAME_S)
            for states in update.states + last.states
            for start, active in zip(states.time.tolist(), states.active.tolist(), strict=True)
            if active != NO_ONE
        ]
        return [live, meeting.turns]

    def compute_correlograms(self, azimuth: np.ndarray) -> list[np.ndarray]:
        """Summaries (frames, azimuths) over each frame, and over whole fragments."""
        if not self.front_end.outputs:
            self.run_tracker("paper-iii", "0", 0, 10)
        final = [summary for _, summaries in self.front_end.outputs for summary in summaries]
        final += self.front_end.finish()
        return [
            np.array([self.front_end.interpolate_summary(curve, azimuth) for curve in curves])
            for curves in (
                [summary.frame for summary in final],
                [summary.pooled for summary in final],
            )
        ]

    def compute_true_azimuth(self) -> np.ndarray:
        """The lateral angle of the speaker's seat in each frame; NaN unless exactly one speaks."""
        names, active = count_active_turns(self.truth, self.time)
        seat = np.array([self.seats[name] for name in names])[active.argmax(axis=0)]
        return np.where(active.sum(axis=0) == 1, np.arcsin(np.sin(seat - self.yaw)), np.nan)


def to_intervals(turns: list[Turn]) -> list[tuple[str, float, float]]:
    return [(turn.speaker.name, round(turn.start, 2), round(turn.end, 2)) for turn in turns]


def run_trials(
    sessions: list[Session], method: str, noise: str, runs: int, particles: int | None
) -> Iterator[dict]:
    for run in range(runs):
        session = sessions[run % len(sessions)]
        live, final = session.run_tracker(method, noise, run, particles)
        scores = {
            "live": compute_frame_der(session.truth, live),
            "final": compute_frame_der(session.truth, final),
        }
        yield scores | ({} if run else {"turns": to_intervals(final)})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("meetings", nargs="+", type=Path, metavar="MEETING")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--particles", type=int, help="for the paper's systems; default 40,000")
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=METHODS)
    parser.add_argument("--noises", nargs="+", choices=NOISES, default=NOISES)
    parser.add_argument("--mics", help="a preset or a microphone file")
    args = parser.parse_args()
    if args.runs < 2:
        parser.error("a standard error needs --runs of 2 or more")

    results_path = args.out / "runs.json"
    meetings = [str(meeting_directory.resolve()) for meeting_directory in args.meetings]
    design = [meetings, args.runs, args.particles, list(args.noises), args.mics]
    record = (
        json.loads(results_path.read_text())
        if results_path.exists()
        else {"design": design, "results": {}}
    )
    if record["design"] != design:
        raise InputError(f"{results_path} is of another experiment: choose another --out")
    sessions = [
        Session(meeting_directory, load_microphones(args.mics))
        for meeting_directory in args.meetings[: args.runs]
    ]
    args.out.mkdir(parents=True, exist_ok=True)
    for method in args.methods:
        record["results"][method] = {
            noise: list(run_trials(sessions, method, noise, args.runs, args.particles))
            for noise in NOISES
            if noise in args.noises
        }
        write_text(results_path, json.dumps(record))
        print(f"{method} is done after {time.process_time():.0f} CPU seconds", file=sys.stderr)

    first, results = sessions[0], dict(sorted(record["results"].items()))
    summaries = first.compute_correlograms(np.radians(paper_figures.AZIMUTHS_DEG))
    paper_figures.plot_correlogram(
        summaries, first.compute_true_azimuth(), args.out / "figure-2.png"
    )
    for number, noise in ((3, "0"), (4, "20")):
        if noise in args.noises:
            path = args.out / f"figure-{number}.png"
            paper_figures.plot_segmentations(
                results, noise, to_intervals(first.truth), list(first.seats), path
            )
    paper_figures.plot_error_curves(results, args.out / "figure-5.png")
    print(paper_figures.format_tables(results))


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"Error: {error}")

"""CPU for each second of audio through the Tracker API, beside pyroomacoustics' SRP-PHAT.

    OMP_NUM_THREADS=1 python benchmarks/tracker_cpu.py [chunks|speakers|pairs]

Each figure is the least process time of three runs, after a run that loads the kernels.
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pyroomacoustics

from robot_audition.microphones import Microphones
from robot_audition.simulation.meeting import SimulatedMeeting, simulate
from robot_audition.simulation.random_scene import random_scene
from robot_audition.tracking.tracker import Tracker

SEED = 20
LARGE_CHUNK_S = 4.0
WINDOW, HOP = 512, 160  # SRP-PHAT's spectra: 32 ms, every 10 ms
SRP_SECONDS = 5  # it keeps no state, so its cost does not depend on the length
EARS_M = np.array([[0, 0.0875, 0], [0, -0.0875, 0]])


def measure_cpu_ms(run: Callable[[], object], audio_s: float) -> float:
    times = []
    for _ in range(4):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return 1000 * min(times[1:]) / audio_s


def time_tracker_ms(meeting: SimulatedMeeting, chunk_s: float, seats: bool) -> tuple[float, int]:
    """The cost, and how many speakers the run ended with."""
    items = list(meeting.inputs("gyro", chunk_s))
    speaker_counts = []

    def run_once() -> None:
        known = meeting.truth.seats if seats else None
        tracker = Tracker(microphones=meeting.scene.microphones, seats=known, expect_motion=True)
        for item in items:
            tracker.push(item)
        speaker_counts.append(len(tracker.finish()[1].places))

    return measure_cpu_ms(run_once, meeting.scene.duration_s), speaker_counts[-1]


def time_srp_ms(meeting: SimulatedMeeting, every_frames: int) -> float:
    """One direction out of 120, from the last 100 ms of spectra. No ids and no head motion."""
    positions = meeting.scene.microphones.positions_m
    plane = (EARS_M if positions is None else positions)[:, :2].T
    srp = pyroomacoustics.doa.algorithms["SRP"](plane, 16_000, WINDOW, n_grid=120)
    audio = meeting.audio[: SRP_SECONDS * 16_000]

    def run_once() -> None:
        blocks = np.lib.stride_tricks.sliding_window_view(audio, WINDOW, axis=0)[::HOP]
        spectra = np.fft.rfft(blocks * np.hanning(WINDOW)).transpose(1, 2, 0)
        for end in range(10, spectra.shape[2], every_frames):
            srp.locate_sources(spectra[:, :, end - 10 : end], freq_range=[300, 4000])

    return measure_cpu_ms(run_once, SRP_SECONDS)


def print_row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{c:.1f}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def print_header(*header: str) -> None:
    print()
    print_row(*header)
    print("|" + "---|" * len(header))


def benchmark_chunks() -> None:
    print_header("Two ears, 4 talkers", "10 ms chunks", f"{LARGE_CHUNK_S:g} s chunks")
    for rate in (48_000, 16_000):
        meeting = simulate(random_scene(60, 4, seed=SEED, overlap=0.1, rate=rate))
        for name, seats in (("seats", True), ("discovery", False)):
            costs = (
                time_tracker_ms(meeting, chunk_s, seats)[0] for chunk_s in (0.01, LARGE_CHUNK_S)
            )
            print_row(f"Tracker, {name}, {rate // 1000} kHz", *costs)
    print_row(
        "SRP-PHAT, 16 kHz: a direction every 10 ms; every 100 ms",
        *map(partial(time_srp_ms, meeting), (1, 10)),
    )


def benchmark_speakers() -> None:
    print_header("Talkers", "Seats", "Discovery", "Speakers found")
    for count in (2, 4, 8, 16, 24):
        scene = random_scene(180, count, seed=SEED, spread_deg=360, microphones=create_ring(4))
        meeting = simulate(scene)
        print_row(
            count,
            time_tracker_ms(meeting, LARGE_CHUNK_S, True)[0],
            *time_tracker_ms(meeting, LARGE_CHUNK_S, False),
        )


def benchmark_pairs() -> None:
    print_header("Microphones", "Pairs", "Discovery", "SRP-PHAT every 100 ms")
    for count in (2, 4, 8, 16):
        meeting = simulate(random_scene(30, 4, seed=SEED, microphones=create_ring(count)))
        cost, _ = time_tracker_ms(meeting, LARGE_CHUNK_S, False)
        print_row(count, count * (count - 1) // 2, cost, time_srp_ms(meeting, 10))


def create_ring(count: int) -> Microphones:
    angle = np.pi / 2 + 2 * np.pi * np.arange(count) / count
    return Microphones(0.06 * np.column_stack([np.cos(angle), np.sin(angle), np.zeros(count)]))


if __name__ == "__main__":
    print("Milliseconds of CPU for each second of audio")
    for part in (benchmark_chunks, benchmark_speakers, benchmark_pairs):
        if part.__name__.removeprefix("benchmark_") in sys.argv or len(sys.argv) == 1:
            part()

"""CPU milliseconds for each second of audio that the paper's systems take through the Tracker.

    OMP_NUM_THREADS=1 python benchmarks/paper_cpu.py

40,000 particles, five seats and a pose with 20 degrees of noise.
"""

from functools import partial

from tracker_cpu import measure_cpu_ms, print_header, print_row

from robot_audition.settings.tracker import TrackerSettings
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.random_scene import random_scene
from robot_audition.tracking.inputs import Input
from robot_audition.tracking.tracker import Tracker

DURATION_S, POSE_NOISE_DEG = 10, 20
CASES = [(16_000, 4.0), (16_000, 0.01), (44_100, 0.01), (48_000, 0.01)]  # rate and chunk seconds


def run_tracker(method: str, seats: dict[str, float], items: list[Input]) -> None:
    tracker = Tracker(TrackerSettings(method, pose_noise_deg=POSE_NOISE_DEG), seats=seats)
    for item in items:
        tracker.push(item)
    tracker.finish()


if __name__ == "__main__":
    methods = ("paper-i", "paper-ii", "paper-iv")  # iii costs what iv does
    print_header("Audio", *methods)
    for rate, chunk_s in CASES:
        meeting = simulate(random_scene(DURATION_S, 5, seed=20, rate=rate))
        items = list(meeting.inputs(meeting.yaw(POSE_NOISE_DEG), chunk_s))
        runs = (partial(run_tracker, method, meeting.truth.seats, items) for method in methods)
        costs = (round(measure_cpu_ms(run, DURATION_S)) for run in runs)
        print_row(f"{rate / 1000:g} kHz, {chunk_s:g} s chunks", *costs)

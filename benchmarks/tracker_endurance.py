"""Discovery over an hour and in a crowd, and how honest its uncertainty is. All simulated.

OMP_NUM_THREADS=1 python benchmarks/tracker_endurance.py
"""

import resource
from pathlib import Path

import numpy as np

from robot_audition.geometry import wrap_angle
from robot_audition.microphones import Microphones
from robot_audition.simulation.meeting import SimulatedMeeting, simulate
from robot_audition.simulation.random_scene import random_scene
from robot_audition.simulation.scene import Scene
from robot_audition.tracking.outputs import States
from robot_audition.tracking.tracker import Tracker

EARLY_S = 300


def get_resident_mb() -> float:
    pages = Path("/proc/self/statm").read_text().split()[1]
    return int(pages) * resource.getpagesize() / 1e6


def check_coverage(states: States, meeting: SimulatedMeeting) -> np.ndarray:
    """For frames with one talker and an active speaker: is the truth within two deviations?"""
    truth, speaking = meeting.truth, meeting.truth.speaking(states.time)
    rows = np.flatnonzero((speaking.sum(axis=1) == 1) & (states.active >= 0))
    true = np.column_stack([truth.azimuth(name, states.time) for name in truth.names])
    error = wrap_angle(
        states.azimuth[rows, states.active[rows]] - true[rows, speaking[rows].argmax(1)]
    )
    return np.abs(error) < 2 * states.azimuth_std[rows, states.active[rows]]


def run_meeting(name: str, meeting: SimulatedMeeting, motion: str) -> None:
    stated = Microphones(meeting.scene.microphones.positions_m)  # but not the size of a head
    tracker, early, early_mb = Tracker(microphones=stated), set(), np.nan
    covered_count = frames = 0
    for item in meeting.inputs(motion, 4.0):
        for states in tracker.push(item).states:
            covered = check_coverage(states, meeting)
            covered_count, frames = covered_count + covered.sum(), frames + len(covered)
            if states.time[0] < EARLY_S:
                early, early_mb = set(states.speakers), get_resident_mb()
    final = {place.speaker for place in tracker.finish()[1].places}
    print(
        f"| {name} | {len(meeting.truth.names)} | {len(early)} | {len(final)} "
        f"| {len(early & final)} | {100 * covered_count / frames:.1f} "
        f"| {get_resident_mb() - early_mb:.1f} |",
        flush=True,
    )


def create_still_scene(radius_cm: float) -> Scene:
    """A head of another size than the model's, which it cannot learn without turning."""
    head = Microphones(head_radius_m=radius_cm / 100)
    return random_scene(600, 4, seed=44, head="still", microphones=head)


def main() -> None:
    print("| Meeting | Talkers | At 5 min | At the end | Same ids | Within 2 sd, % | MB grown |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    angle = np.arange(4) * np.pi / 2
    ring = Microphones(0.06 * np.column_stack([np.cos(angle), np.sin(angle), 0 * angle]))
    crowd = random_scene(600, 16, seed=42, spread_deg=360, microphones=ring)
    for name, scene, motion in [
        ("An hour, drifting gyro", random_scene(3600, 5, seed=40, overlap=0.1), "gyro"),
        ("An hour, still head, gyro", random_scene(3600, 4, seed=41, head="still"), "gyro"),
        *(
            (f"10 min, still head of {cm} cm, gyro", create_still_scene(cm), "gyro")
            for cm in (7.5, 10)
        ),
        ("10 min, exact yaw", random_scene(600, 5, seed=43, overlap=0.1), "yaw"),
        ("10 min, ring of four, exact yaw", crowd, "yaw"),
    ]:
        run_meeting(name, simulate(scene), motion)


if __name__ == "__main__":
    main()

"""Quality and speed of the separator, steered by the tracker.

Each argument is an .npz of measured head responses (see docs/simulation.md); without any, the room
is simulated. STOI is against the same speech with no room: through --anechoic if that is given.
"""

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from pystoi import stoi

sys.path.append(str(Path(__file__).parents[1] / "test"))
from separation_metrics import compute_sir_gain_db, run_separator

from robot_audition.io.microphone_file import load_microphones
from robot_audition.separation.separator import Separator
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker
from robot_audition.tracking.tracker import Tracker

RATE, SCENE_COUNT = 16_000, 10
TURNS = [("A", 0.3, 6), ("B", 6.5, 20), ("A", 12, 20)]
ALONE, BOTH = slice(7 * RATE, 12 * RATE), slice(12 * RATE, None)


def create_scene(rng, turning, **options):
    separation_deg, yaw_amplitude_deg = rng.uniform(30, 100), 25 * turning
    first = rng.uniform(-60, 60 - separation_deg)
    azimuths, voices = rng.permutation([first, first + separation_deg]), rng.permutation(5)
    talkers = [Talker(name, azimuths[i], voice=voices[i]) for i, name in enumerate("AB")]
    return Scene(
        20, talkers, TURNS, lambda t: yaw_amplitude_deg * np.sin(t), seed=voices[0], **options
    )


def compute_better_ear_stoi(dry, mixture):
    return max((stoi(dry[:, ear], mixture[:, ear], RATE), ear) for ear in (0, 1))


def measure_quality(responses, anechoic, with_seats, seed):
    rng, gains, alone, both = np.random.default_rng(seed), [], [], []
    for index in range(SCENE_COUNT):
        scene = create_scene(rng, turning=index % 2, responses=responses)
        meeting = simulate(scene)
        dry = simulate(replace(scene, responses=anechoic, reverberation_s=0))
        seats = meeting.truth.seats
        voices, result = run_separator(meeting, meeting.inputs(), seats if with_seats else None)
        for name, rival in "AB", "BA":
            live = [position for position in result.places if position.speaker.name in voices]
            position = min(live, key=lambda each: abs(np.sin(each.azimuth) - np.sin(seats[name])))
            voice, clean = voices[position.speaker.name], dry.alone(name)
            images = meeting.alone(name)[BOTH], meeting.alone(rival)[BOTH]
            gains.append(compute_sir_gain_db(voice[BOTH], *images))
            for part, scores in [(BOTH, both)] + [(ALONE, alone)] * (name == "B"):
                before, ear = compute_better_ear_stoi(clean[part], meeting.audio[part])
                scores.append((before, stoi(clean[part, ear], voice[part], RATE)))
    print(
        f"  {'seats' if with_seats else 'discovered'}: SIR gain {np.mean(gains):.1f} dB "
        f"(minimum {min(gains):.1f}); STOI overlapped {np.mean(both, axis=0).round(3)}, "
        f"alone {np.mean(alone, axis=0).round(3)} (minimum change {np.diff(alone).min():+.3f})"
    )


def measure_speed(mics, rate, chunk_s):
    microphones = replace(load_microphones(mics), channels=None)
    scene = create_scene(np.random.default_rng(0), True, microphones=microphones, rate=rate)
    meeting, steps = simulate(scene), []
    seats = meeting.truth.seats
    tracker = Tracker(None, microphones, seats, on_frames=lambda *step: steps.append(step))
    for item in meeting.inputs(chunk_s=chunk_s):
        tracker.push(item)
    best = np.inf
    for _ in range(3):
        separator, start = Separator(microphones), time.process_time()
        for step in steps:
            separator.push(*step)
            separator.take()
        best = min(best, time.process_time() - start)
    print(f"{mics}, {rate} Hz, {chunk_s} s chunks: {scene.duration_s / best:.0f} times real time")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("responses", nargs="*", type=Path)
    parser.add_argument("--anechoic", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for responses in options.responses or [None]:
        print(responses.stem if responses else "simulated room")
        for with_seats in True, False:
            measure_quality(responses, options.anechoic, with_seats, options.seed)
    for mics, rate in ("head", 16_000), ("head", 48_000), ("nao-v4", 48_000):
        for chunk_s in 4, 0.01:
            measure_speed(mics, rate, chunk_s)


if __name__ == "__main__":
    main()

"""Accuracy of the single-microphone methods on real speech in simulated rooms.

    python benchmarks/single_mic_accuracy.py READER [--clean FILE] [--seed N]

READER is a directory of one person's sentences with a text.tsv, such as CMU ARCTIC's. Its last
300 files are spoken in the rooms. The others train the paper's clean-speech model, unless --clean
gives one. The other talkers are the bundled voices. Each figure pools two rooms.
"""

import argparse
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr

from robot_audition.io.single_mic.clean_speech_corpus import read_clean_speech
from robot_audition.io.single_mic_model import load_clean_model
from robot_audition.simulation.single_mic_room import (
    RATE_HZ,
    SingleMicRoom,
    render_recording,
    split_speech_segments,
)
from robot_audition.simulation.speech_corpus import (
    list_speech_files,
    load_speech_sample,
    trim_pauses,
)
from robot_audition.single_mic.default import DEFAULT_METHOD
from robot_audition.single_mic.labels import Clip, Pose, Position
from robot_audition.single_mic.paper.model import create_paper_method
from robot_audition.single_mic.paper.training import train_phonemes

ROOMS = (
    SingleMicRoom((6.6, 3.5, 2.7), 0.35, (3.0, 0.6, 1.1), 2.0, 1.5),
    SingleMicRoom((5.0, 4.6, 2.9), 0.5, (2.2, 0.9, 0.8), 1.7, 1.65),
)
POSITIONS_DEG, NEAR, AROUND = (45, 90, 135), (0, 45, 90), (0, 90, 180, -90)
SPOKEN_FILES, TESTS_PER_CLASS = 300, 16
MOUTH_M = 0.09  # ahead of the neck

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("reader", type=Path)
parser.add_argument("--clean", type=Path)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()
files = list_speech_files(args.reader)[-SPOKEN_FILES:]
read = np.array_split(trim_pauses(np.concatenate([soundfile.read(f)[0] for f in files])), 2)
SPEECH = {
    "train": read[0],
    "same": read[1],
    "others": np.concatenate([load_speech_sample(index).samples for index in range(5)]),
}


@cache
def get_response(room, pose, take, sway, mouth_m):
    azimuth_deg, orientation_deg = pose.position.azimuth_deg, pose.orientation_deg
    rng = np.random.default_rng([args.seed, azimuth_deg, orientation_deg % 360, take])
    heading = np.radians(azimuth_deg + 180 + orientation_deg)
    mouth = room.get_mouth_position(azimuth_deg) + mouth_m * np.array(
        [np.cos(heading), np.sin(heading), 0]
    )
    return room.sample_impulse_response(mouth, orientation_deg, rng, sway)


@cache
def get_segments(voice, seconds):
    return split_speech_segments(SPEECH[voice], seconds)


def render_clips(
    room, voice, take_ids, count, orientations, sway, mouth_m, seconds=0.8, snr_db=30, warmer_c=0
):
    rng, dry = np.random.default_rng(args.seed), get_segments(voice, seconds)
    for pose in (
        Pose(Position.from_azimuth(azimuth_deg), orientation_deg)
        for azimuth_deg in POSITIONS_DEG
        for orientation_deg in orientations
    ):
        for number in range(count):
            take = take_ids[number % len(take_ids)]
            impulse = get_response(room, pose, take if sway else 0, sway, mouth_m)
            if warmer_c:
                impulse = soxr.resample(impulse, RATE_HZ * (1 + 0.0017 * warmer_c), RATE_HZ)
            sound = render_recording(dry[rng.integers(len(dry))], impulse, rng, snr_db)
            yield Clip(sound, pose, f"{pose} {take}")


@cache
def get_model(room, method, takes, count, *scene):
    return method.train(list(render_clips(room, "train", range(takes), count, *scene)))


def print_row(
    name, method=DEFAULT_METHOD, takes=10, count=50, orientations=NEAR, sway=1, mouth_m=0, **test
):
    results, tested, voice = [], test.pop("tested", orientations), test.pop("voice", "same")
    taller_m, test_sway = test.pop("taller_m", 0), test.pop("test_sway", sway)
    for enrolled in ROOMS:
        trained = get_model(enrolled, method, takes, count, orientations, sway, mouth_m)
        room = replace(enrolled, mouth_height_m=enrolled.mouth_height_m + taller_m)
        test_takes = range(100, 100 + TESTS_PER_CLASS)
        for clip in render_clips(
            room, voice, test_takes, len(test_takes), tested, test_sway, mouth_m, **test
        ):
            results.append(score_prediction(clip.pose, trained.predict(clip.samples)))
    means = np.nanmean(results, axis=0)
    print(f"| {name} |", *(f"{100 * mean:.1f} |" for mean in means), flush=True)
    return np.array(results)


def score_prediction(truth, prediction):
    """A missing prediction counts as an error."""
    if prediction is None:
        return 0, 0, 0, np.nan, np.nan, 1
    pose, facing = prediction.pose, prediction.facing_probability > 0.5
    error_deg = abs((prediction.orientation_estimate_deg - truth.orientation_deg + 180) % 360 - 180)
    correct = pose.position == truth.position, pose == truth, facing == truth.is_facing
    return *correct, error_deg / 100, prediction.confidence, not prediction.known


def measure_unknown_fraction(room, count=150):
    rng, dry, marked = np.random.default_rng(args.seed), get_segments("same", 0.8), []
    trained = get_model(room, DEFAULT_METHOD, 10, 50, NEAR, 1, 0)
    while len(marked) < count:
        mouth_m = np.append(rng.uniform(0.4, np.array(room.size_m[:2]) - 0.4), room.mouth_height_m)
        if (
            min(
                np.linalg.norm(mouth_m - room.get_mouth_position(azimuth_deg))
                for azimuth_deg in POSITIONS_DEG
            )
            >= 0.5
        ):
            impulse = room.sample_impulse_response(mouth_m, rng.choice(NEAR), rng)
            prediction = trained.predict(
                render_recording(dry[rng.integers(len(dry))], impulse, rng)
            )
            marked.append((prediction is not None and not prediction.known, prediction is None))
    return np.mean(marked, axis=0)


if args.clean:
    paper = create_paper_method(load_clean_model(args.clean))
else:
    paper = create_paper_method(train_phonemes(read_clean_speech(args.reader)[0][:-SPOKEN_FILES]))
print("| Case | Position | Both | Facing | Error, degrees | Confidence | Unknown |")
print("|---|---|---|---|---|---|---|")
baseline = print_row("Person")
print_row("Person, paper's method", paper)
baseline = np.vstack([baseline, print_row("Other talkers", voice="others")])
print_row("Other talkers, paper's method", paper, voice="others")
print_row("Loudspeaker", sway=0)
print_row("Loudspeaker, paper's method", paper, sway=0)
for seconds in (0.4, 2, 5):
    print_row(f"Utterances of {seconds} s", seconds=seconds)
for takes, count in ((1, 30), (3, 15), (5, 25), (20, 100)):
    print_row(f"Enrolment: {takes} x {0.8 * count / takes:g} s a class", takes=takes, count=count)
for snr_db in (20, 10, 5):
    print_row(f"White noise {snr_db} dB below the speech", snr_db=snr_db)
print_row("The room 5 °C warmer", warmer_c=5)
for taller_m in (0.1, 0.2):
    print_row(f"A talker {100 * taller_m:.0f} cm taller", taller_m=taller_m)
print_row("A sway of 6 cm", sway=2)
print_row(
    "A sway of 12 cm, four orientations", orientations=AROUND, takes=20, sway=4, voice="others"
)
for test_sway in (2, 4):
    print_row(
        f"Enrolled within 3 cm, tested within {3 * test_sway} cm",
        orientations=AROUND,
        test_sway=test_sway,
    )
guided = {"orientations": AROUND, "takes": 5, "count": 30, "mouth_m": MOUTH_M}
print_row("As `enroll` records, with a swinging mouth", **guided)
print_row("The same, utterances of 3 s", seconds=3, **guided)
print_row("Untrained orientations of 22 and 68 degrees", tested=(22, 68))

unknown, unpredicted = 100 * np.mean([measure_unknown_fraction(room) for room in ROOMS], axis=0)
print(f"\nFrom 0.5 m or more away: {unknown:.1f}% marked unknown, {unpredicted:.1f}% no speech")
for low, high in ((0, 0.6), (0.6, 0.8), (0.8, 0.95), (0.95, 1.01)):
    rows = baseline[(baseline[:, 4] >= low) & (baseline[:, 4] < high)]
    print(f"Confidence {rows[:, 4].mean():.2f}: {rows[:, 1].mean():.2f} right of {len(rows)}")

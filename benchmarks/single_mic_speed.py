"""CPU time of the single-microphone commands, on a typical manifest and on ten times as much.

    OMP_NUM_THREADS=1 python benchmarks/single_mic_speed.py [--clean DIR]

--clean is a directory of transcribed speech, which adds the paper's method.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from robot_audition.io.single_mic.manifest import write_manifest
from robot_audition.io.single_mic_model import load_model
from robot_audition.simulation.single_mic_room import (
    RATE_HZ,
    SingleMicRoom,
    render_recording,
    split_speech_segments,
)
from robot_audition.simulation.speech_corpus import list_speech_files, load_speech_sample
from robot_audition.single_mic.labels import Pose, Position
from robot_audition.single_mic.listener import Listener
from robot_audition.tracking.inputs import AudioChunk

CLIP_COUNT, TAKE_COUNT = 450, 10  # clips of one second


def render_manifests(directory):
    rng, room, rows = np.random.default_rng(0), SingleMicRoom(), []
    segments = [
        segment
        for index in range(5)
        for segment in split_speech_segments(load_speech_sample(index).samples)
    ]
    responses = [
        (
            Pose(Position.from_azimuth(azimuth_deg), orientation_deg),
            room.sample_impulse_response(
                room.get_mouth_position(azimuth_deg), orientation_deg, rng
            ),
        )
        for _ in range(TAKE_COUNT)
        for azimuth_deg in (40, 90, 130)
        for orientation_deg in (0, 45, 90)
    ]
    for number in range(10 * CLIP_COUNT):
        pose, response = responses[number % len(responses)]
        rows.append((f"{number}.wav", pose))
        sound = render_recording(segments[rng.integers(len(segments))], response, rng)
        soundfile.write(directory / rows[-1][0], sound, RATE_HZ)
    write_manifest(directory / "typical.csv", rows[:CLIP_COUNT])
    write_manifest(directory / "tenfold.csv", rows)
    stream = np.concatenate([soundfile.read(directory / name)[0] for name, _ in rows[:CLIP_COUNT]])
    soundfile.write(directory / "long.wav", np.repeat(stream, 3), 3 * RATE_HZ)
    return stream


def print_row(name, cpu_s, audio_s):
    print(f"| {name} | {audio_s:,.0f} | {cpu_s:.1f} | {audio_s / cpu_s:.0f} |", flush=True)


def run_command(directory, line, audio_s):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "robot_audition.cli.main", "single-mic", *line.split()]
    subprocess.run(command, cwd=directory, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print_row(f"`{line.split(' --out')[0]}`", cpu_s, audio_s)


def benchmark_listener(model, stream):
    listener, size, start = Listener(load_model(model)[0]), RATE_HZ // 50, time.process_time()
    for index in range(0, len(stream), size):
        listener.push(AudioChunk(stream[index : index + size, None], RATE_HZ))
    print_row("`Listener`, 20 ms chunks", time.process_time() - start, len(stream) / RATE_HZ)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clean", type=Path)
    clean = parser.parse_args().clean
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        stream = render_manifests(directory)
        print("| Command | Audio, s | CPU, s | Times real time |\n|---|---|---|---|")
        for manifest, audio_s in (("tenfold.csv", 10 * CLIP_COUNT), ("typical.csv", CLIP_COUNT)):
            run_command(directory, f"train {manifest} --out model", audio_s)
            run_command(directory, f"predict model {manifest} --out out.csv", audio_s)
            run_command(directory, f"evaluate {manifest}", audio_s)
        run_command(directory, "predict model long.wav --each-utterance --out out.csv", CLIP_COUNT)
        run_command(directory, "predict model 0.wav", 1)
        benchmark_listener(directory / "model", stream)
        if clean:
            (directory / "clean").symlink_to(clean.resolve())
            clean_s = sum(soundfile.info(file).duration for file in list_speech_files(clean))
            run_command(directory, "train-clean clean --out hmms", clean_s)
            run_command(
                directory, "train typical.csv --method paper --clean hmms --out paper", CLIP_COUNT
            )
            run_command(directory, "predict paper typical.csv --out out.csv", CLIP_COUNT)


if __name__ == "__main__":
    main()

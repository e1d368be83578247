"""Ctrl-C, and the death of a worker, in a real process."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from command_line import read_csv_rows

START_TIMEOUT_S = 300  # includes compilation with a cold cache


@pytest.fixture(scope="module")
def long_recordings(dialogue, tmp_path_factory):
    paths = [tmp_path_factory.mktemp("long") / f"{name}.wav" for name in "abc"]
    soundfile.write(paths[0], np.tile(dialogue.audio, (60, 1)), 16_000)
    for path in paths[1:]:
        path.hardlink_to(paths[0])
    return paths


@pytest.fixture
def start_track(tmp_path):
    processes = []

    def start_process(*arguments):
        command = [sys.executable, "-m", "robot_audition.cli.main", "track", *map(str, arguments)]
        process = subprocess.Popen(
            [*command, "--no-report", "--out", tmp_path / "out"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            # A shell starts a background job, such as a test run, with SIGINT ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        processes.append(process)
        deadline = time.monotonic() + START_TIMEOUT_S
        while not any(path.stat().st_size > 1000 for path in tmp_path.rglob("frames.csv")):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.01)
        return process

    yield start_process
    for process in processes:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@pytest.mark.parametrize(
    ("recording_count", "flags"), [(1, ["--separate"]), (3, ["--jobs", 1]), (3, ["--jobs", 2])]
)
def test_interrupt_stops_without_traceback_or_leftovers(
    start_track, long_recordings, tmp_path, recording_count, flags
):
    process = start_track(*long_recordings[:recording_count], *flags)
    os.killpg(process.pid, signal.SIGINT)  # as the terminal does
    _, stderr = process.communicate(timeout=60)  # returns once every worker has closed the pipes
    assert process.returncode in (130, -signal.SIGINT) and len(stderr.strip().splitlines()) <= 1
    assert not list(tmp_path.rglob(".partial*")) and not (tmp_path / "out/c").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_killed_worker_fails_only_its_own_recording(
    start_track, long_recordings, dialogue_directory, tmp_path
):
    short = [dialogue_directory / "audio.wav", dialogue_directory / "bag"]
    process = start_track(long_recordings[0], *short, "--jobs", 2)
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    deadline, is_killed = time.monotonic() + START_TIMEOUT_S, False
    while not is_killed and time.monotonic() < deadline:
        for pid in children:
            if long_recordings[0] in [link.resolve() for link in Path(f"/proc/{pid}/fd").iterdir()]:
                os.kill(int(pid), signal.SIGKILL)
                is_killed = True
    stdout, _ = process.communicate(timeout=START_TIMEOUT_S)
    statuses = [row["status"] for row in read_csv_rows(tmp_path / "out/summary.csv")]
    assert (process.returncode, statuses) == (1, ["failed", "done", "done"])
    assert "worker process died" in stdout and not list(tmp_path.rglob(".partial*"))

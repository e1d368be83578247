import subprocess
import sys

import numpy as np
import pytest
from fake_alsa_device import create_fake_alsa_device, needs_portaudio
from rich.console import Console

from robot_audition.cli.terminal_view import TerminalView
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker
from robot_audition.tracking.tracker import Tracker

SCENE = Scene(3, [Talker("A", 40)], [("A", 0.3, 3)])
READ_CHUNKS = """
import itertools, sys, numpy
from robot_audition.io.sound_card import SoundCard
with SoundCard("virtual", 3, 48000) as card:
    chunks = list(itertools.islice(card.iter_chunks(), 25))
numpy.savez(sys.argv[1], numpy.concatenate([c.samples for c in chunks]), [c.time for c in chunks])
"""


def run_python(*arguments, env):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)


def run_listen(*arguments, env):
    return run_python("-m", "robot_audition.cli.main", "listen", *arguments, env=env)


def test_the_view_shows_the_talker_on_the_left():
    view = TerminalView(Tracker(seats={"[b]Ann": np.radians(40), "Bo": np.radians(-40)}))
    for chunk in list(simulate(SCENE).inputs(None, 0.1))[:20]:
        view.process_audio(chunk)
    console = Console(width=80)
    with console.capture() as capture:
        console.print(view)
    ann, bo = (line for line in capture.get().splitlines() if "|..." in line)
    assert ann.startswith(">") and "[b]Ann" in ann and ann.index("#") < bo.rindex("o")


@needs_portaudio
def test_a_sound_card_gives_every_sample_with_rising_stamps(tmp_path):
    samples = np.random.default_rng(0).uniform(-1, 1, (48000, 3)).astype(np.float32)
    result = run_python(
        "-c", READ_CHUNKS, tmp_path / "read.npz", env=create_fake_alsa_device(tmp_path, samples)
    )
    assert result.returncode == 0, result.stderr
    read, stamps = np.load(tmp_path / "read.npz").values()
    np.testing.assert_array_equal(read, samples[:24000])
    assert (np.diff(stamps) > 0).all()


@needs_portaudio
def test_listen_finds_the_talker_on_a_virtual_card(tmp_path):
    env = create_fake_alsa_device(tmp_path, simulate(SCENE).audio)
    result = run_listen("--rate", 16000, "--duration", 2.9, env=env)
    assert result.returncode == 0, result.stderr
    lines = [line.split() for line in result.stdout.splitlines()]
    found = lines[[line[:3] for line in lines].index(["speaker", "azimuth_deg", "speaking_s"]) + 1]
    assert float(found[1]) == pytest.approx(40, abs=5)


@needs_portaudio
def test_an_unknown_device_is_refused_with_the_list(tmp_path):
    result = run_listen(
        "--device", "absent", env=create_fake_alsa_device(tmp_path, np.zeros((1, 2)))
    )
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and "'absent'" in line and "0: virtual" in line

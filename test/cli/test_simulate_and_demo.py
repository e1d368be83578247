import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
from command_line import assert_command_succeeds, read_csv_rows

from robot_audition.geometry import wrap_angle
from robot_audition.io.files.rttm import read_rttm
from robot_audition.io.files.seats import read_seats
from robot_audition.io.microphone_file import load_microphones
from robot_audition.io.recording import open_recording
from robot_audition.tracking.inputs import AudioChunk, Motion, Playback, Position

DOCS = Path(__file__).parents[2] / "docs"


def concatenate_field(kind, field, *source):
    with open_recording(*source) as recording:
        items = [item for batch in recording.batches() for item in batch]
    return np.concatenate([getattr(item, field) for item in items if isinstance(item, kind)])


@pytest.mark.parametrize(("sensor", "table"), [("gyro", "gyro.csv"), ("tf", "yaw.csv")])
def test_the_bag_holds_what_the_files_hold(tmp_path, sensor, table):
    assert_command_succeeds(
        "simulate", "--out", tmp_path, "--duration", 4, "--rate", 22_050, "--bag", sensor
    )
    audio = soundfile.read(tmp_path / "audio.wav")[0]
    np.testing.assert_allclose(
        concatenate_field(AudioChunk, "samples", tmp_path / "bag"), audio, atol=1e-4
    )
    pose = concatenate_field(Motion, "value", tmp_path / "audio.wav", tmp_path / table)
    assert np.ptp(pose) > 0.05
    assert (
        np.abs(wrap_angle(concatenate_field(Motion, "value", tmp_path / "bag") - pose)).max() < 1e-4
    )


def test_the_truth_files_agree(tmp_path):
    assert_command_succeeds(
        "simulate", "--out", tmp_path, "--duration", 8, "--mics", "respeaker", "--bag", "none"
    )
    frames = read_csv_rows(tmp_path / "truth.csv")
    seats = read_seats(tmp_path / "seats.yaml")
    turns = read_rttm(tmp_path / "truth.rttm")
    assert len(frames) == 800 and len(turns) >= 3
    for turn in turns:
        frame = frames[round(100 * turn.start) + 1]
        assert frame["speaker"] == turn.speaker.name
        assert float(frame["azimuth_deg"]) == pytest.approx(
            np.degrees(seats[frame["speaker"]]), abs=5
        )
    channels = soundfile.info(tmp_path / "audio.wav").channels
    assert channels == load_microphones(str(tmp_path / "mics.yaml")).count == 4


def test_it_replaces_a_simulation_but_never_a_real_recording(tmp_path):
    for seconds in (2, 1):
        assert_command_succeeds("simulate", "--out", tmp_path, "--duration", seconds)
    assert soundfile.info(tmp_path / "audio.wav").duration == 1
    assert_command_succeeds("simulate", "--out", tmp_path, "--duration", 1, "--bag", "none")
    assert not (tmp_path / "bag").exists() and not (tmp_path / "previous-1").exists()
    soundfile.write(tmp_path / "audio.wav", np.zeros(48_000), 16_000)
    assert "Moved audio.wav" in assert_command_succeeds(
        "simulate", "--out", tmp_path, "--duration", 2
    )
    assert soundfile.info(tmp_path / "previous-1/audio.wav").duration == 3


def test_driving_dialogue_has_the_same_positions_in_its_table_and_bag(tmp_path):
    flags = "--duration", 6, "--talkers", 1, "--drive", "--dialogue", "--sounds", 1
    assert "--playback" in assert_command_succeeds("simulate", "--out", tmp_path, *flags)
    table = concatenate_field(Position, "value", tmp_path / "audio.wav", tmp_path / "gyro.csv")
    assert np.ptp(table, axis=0).max() > 0.5
    bag = concatenate_field(Position, "value", tmp_path / "bag")
    np.testing.assert_allclose(bag, table[::2], atol=1e-3)
    playback = concatenate_field(Playback, "samples", tmp_path / "bag")
    energy = np.sum(soundfile.read(tmp_path / "playback.wav")[0] ** 2)
    assert np.sum(playback**2) == pytest.approx(energy, rel=0.01) and energy > 1
    assert len(read_csv_rows(tmp_path / "truth_sounds.csv")) == 1


def test_the_demo_finds_its_talkers_and_ends_by_naming_the_report(tmp_path):
    assert assert_command_succeeds("demo", "--out", tmp_path).endswith(
        f"Report: {tmp_path / 'report.html'}\n"
    )
    assert (tmp_path / "single-mic" / "evaluation.html").is_file()
    found, true = (
        sorted(read_seats(tmp_path / f).values())
        for f in ("found_seats.yaml", "recording/seats.yaml")
    )
    np.testing.assert_allclose(np.degrees(found), np.degrees(true), atol=8)


@pytest.mark.parametrize(("page", "result"), [("simulation.md", "meeting"), ("report.md", "truth")])
def test_the_examples_in_the_docs_run(page, result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    names = {}
    exec(example, names)
    assert names[result] and names["tracker"].problems_seen() == []

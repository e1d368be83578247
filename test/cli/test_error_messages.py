"""An error message names the offending option, and shows what is needed to correct it."""

from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from command_line import assert_command_fails, run_command

from robot_audition.io import sound_card
from robot_audition.io.recording import open_recording


@pytest.fixture
def four_channel_path(tmp_path):
    soundfile.write(tmp_path / "four.wav", np.full((16_000, 4), [0.1, 0.1, 0.1, 0.01]), 16_000)
    return tmp_path / "four.wav"


def test_inspect_shows_the_levels_before_it_asks_for_microphones(four_channel_path):
    result = run_command("inspect", four_channel_path)
    assert result.stdout.splitlines()[-1].split() == ["3", "no", "-40.0", "-40.0"]
    assert result.exit_code == 1
    assert "give --mics" in result.stderr


def test_microphones_that_were_given_are_not_asked_for(four_channel_path, tmp_path):
    for command in ["inspect"], ["track", "--out", tmp_path / "out"]:
        assert "choose another preset" in assert_command_fails(
            *command, four_channel_path, "--mics", "head"
        )


def test_a_bag_over_an_input_names_its_own_option(four_channel_path, tmp_path):
    message = assert_command_fails(
        "track", four_channel_path, "--out", tmp_path / "out", "--bag-out", four_channel_path
    )
    assert message.endswith("choose another --bag-out")


def test_one_channel_is_singular(monkeypatch):
    cards = [{"index": 0, "name": "mic", "max_input_channels": 1}]
    monkeypatch.setattr(
        sound_card, "_import_sounddevice", lambda: SimpleNamespace(query_devices=cards.copy)
    )
    assert sound_card.list_input_devices() == ["0: mic (1 channel)"]


def test_a_recording_and_its_pose_may_be_named_by_strings(four_channel_path, tmp_path):
    (tmp_path / "yaw.csv").write_text("time_s,yaw_deg\n0,0\n1,10\n")
    with open_recording(str(four_channel_path), str(tmp_path / "yaw.csv")) as opened:
        assert (opened.channels, opened.pose) == (4, "yaw from yaw.csv")

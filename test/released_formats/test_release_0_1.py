"""Every format that release 0.1 stored opens whole, and its models predict as they did."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from command_line import assert_command_succeeds, read_csv_rows
from rosbags.rosbag2 import Reader

from robot_audition.io.files.rttm import read_rttm
from robot_audition.io.files.seats import read_seats
from robot_audition.io.files.settings_file import read_settings
from robot_audition.io.messages.typestore import find_typestore
from robot_audition.io.microphone_file import load_microphones
from robot_audition.io.recording import open_recording
from robot_audition.io.single_mic.enrolment import Enrolment
from robot_audition.io.single_mic_model import (
    load_clean_model,
    load_model,
    save_clean_model,
    save_model,
)
from robot_audition.pipeline.run_record import read_run_record
from robot_audition.settings.load import build_settings
from robot_audition.settings.paper import PaperSettings
from robot_audition.settings.stream import StreamSettings
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.tracking.inputs import AudioChunk, Motion

RELEASE = Path(__file__).parent / "0.1"
MESSAGE_TYPES = {"Audio", "Speaker", "SpeakerArray", "SpeakerTurn", "TalkerPose"}


def parse_cell(text):
    try:
        return float(text)
    except ValueError:
        return text


@pytest.mark.parametrize("method", ["default", "paper"])
def test_single_mic_model_predicts_as_before(method, tmp_path, monkeypatch):
    monkeypatch.chdir(RELEASE)
    arguments = f"{method}_model.npz", "clip0.flac", "clip1.flac", "--out", tmp_path / "new.csv"
    assert_command_succeeds("single-mic", "predict", *arguments)
    expected_rows = read_csv_rows(RELEASE / f"{method}_predictions.csv")
    for row, expected in zip(read_csv_rows(tmp_path / "new.csv"), expected_rows, strict=True):
        assert list(row)[: len(expected)] == list(expected)
        for column, text in expected.items():
            assert parse_cell(row[column]) == pytest.approx(parse_cell(text), abs=2e-3), column


@pytest.mark.parametrize("kind", ["default", "paper", "clean"])
def test_single_mic_model_keeps_every_array_when_saved_again(kind, tmp_path):
    path, copy_path = RELEASE / f"{kind}_model.npz", tmp_path / "model.npz"
    if kind == "clean":
        save_clean_model(copy_path, load_clean_model(path))
    else:
        save_model(copy_path, *load_model(path))
    with np.load(path) as original, np.load(copy_path) as copy:
        for name in set(original.files) - {"header"}:
            np.testing.assert_array_equal(copy[name], original[name], name)


def test_enrolment_resumes_and_its_plan_keeps_its_keys(tmp_path):
    enrolment = Enrolment(shutil.copytree(RELEASE / "enrolment", tmp_path / "enrolment"))
    plan = enrolment.read_plan()
    assert len(enrolment.list_remaining_takes(plan)) == 7
    enrolment.write_plan(plan)
    original, copy = (
        json.loads((directory / "enrolment/plan.json").read_bytes())
        for directory in (RELEASE, tmp_path)
    )
    del original["version"]
    assert original.items() <= copy.items()


def test_microphone_file():
    microphones = load_microphones(RELEASE / "microphones.yaml")
    corners = [[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]]
    np.testing.assert_allclose(microphones.positions_m, 0.02285 * np.array(corners))
    assert (microphones.channels, microphones.inverted) == ((4, 3, 2, 1), (2,))


def test_calibration_file():
    microphones = load_microphones(RELEASE / "calibration.yaml")
    assert (microphones.channels, microphones.inverted) == ((1, 0), (1,))
    assert (microphones.head_radius_m, microphones.motion_sign) == (0.09, 1)
    stored = yaml.safe_load((RELEASE / "calibration.yaml").read_bytes())["measured"]
    itd_s = microphones.compute_itd(
        np.radians(stored["azimuth_deg"]), np.array(stored["frequency_hz"])
    )
    np.testing.assert_allclose(1e6 * itd_s, stored["delay_us"], atol=0.01)


def test_settings_file():
    values = read_settings(RELEASE / "settings.yaml", [TrackerSettings])
    assert build_settings(TrackerSettings, values) == TrackerSettings(
        method="paper-ii",
        particles=500,
        seed=3,
        stream=StreamSettings(pose_wait_s=0.5),
        paper=PaperSettings(stay=0.99),
    )


def test_seats_and_turns():
    seats = read_seats(RELEASE / "results/found_seats.yaml")
    assert seats == pytest.approx({"speaker1": np.radians(40.9), "speaker2": np.radians(-33)})
    turns = read_rttm(RELEASE / "results/turns.rttm")
    durations_s = {turn.speaker.name: turn.end - turn.start for turn in turns}
    assert durations_s == pytest.approx({"speaker1": 2.11, "speaker2": 2.28})


def test_run_record():
    stored = json.loads((RELEASE / "results/run.json").read_bytes())
    record = read_run_record(RELEASE / "results")
    assert record.fingerprint == stored["fingerprint"]
    speakers = stored["summary"].pop("speakers")
    assert [list(row[:6]) for row in record.summary.speakers] == speakers
    assert stored["summary"].items() <= vars(record.summary).items()


def test_message_types_keep_their_hashes_and_decode():
    """ROS replays a recorded message only to a type with the same hash."""
    store, messages = find_typestore(), {}
    with Reader(RELEASE / "bag") as reader:
        for connection, _, data in reader.messages():
            if connection.msgtype.startswith("robot_audition/"):
                assert connection.digest == store.hash_rihs01(connection.msgtype)
                name = connection.msgtype.rpartition("/")[2]
                messages[name] = store.deserialize_cdr(data, connection.msgtype)
    assert set(messages) == MESSAGE_TYPES
    assert messages["SpeakerArray"].speakers[0].relative_azimuth == 0.35
    assert messages["TalkerPose"].positions == ["40", "120"]


def test_bag_opens_as_a_recording():
    with open_recording(RELEASE / "bag") as recording:
        items = [item for batch in recording.batches() for item in batch]
    audio = np.concatenate([item.samples for item in items if isinstance(item, AudioChunk)])
    yaw = np.concatenate([item.value for item in items if isinstance(item, Motion)])
    assert audio.shape == (1600, 2)
    np.testing.assert_allclose(np.degrees(yaw), np.full(21, 20))

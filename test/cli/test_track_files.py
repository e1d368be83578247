"""`track` on files as users have them, and in directories that already hold files."""

import json
import os
import shutil

import numpy as np
import pytest
import soundfile
from command_line import (
    assert_command_fails,
    assert_command_succeeds,
    read_csv_rows,
    read_directory_contents,
)

from robot_audition.io.bags.reader import open_bag


@pytest.fixture
def track(dialogue_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("audio.wav", "yaw.csv"):
        shutil.copy(dialogue_directory / name, name)

    def run_track(*flags, audio="audio.wav", pose="yaw.csv"):
        return assert_command_succeeds(
            "track", audio, "--pose", pose, "--no-report", "--out", "out", *flags
        )

    return run_track


def test_edited_seats_and_own_tables_are_moved_with_one_line(track, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/speakers.csv").write_text("who,phone\n")
    assert track().count("Moved speakers.csv to out/previous-1") == 1
    assert "Moved" not in track("--seed", 1)
    (tmp_path / "out/found_seats.yaml").write_text("Ann: -40\n")
    assert "Moved found_seats.yaml to out/previous-2" in track()
    assert (tmp_path / "out/previous-1/speakers.csv").read_text() == "who,phone\n"
    assert (tmp_path / "out/previous-2/found_seats.yaml").read_text() == "Ann: -40\n"


def test_other_recording_of_same_name_keeps_previous_results(track, dialogue, tmp_path):
    track("--separate")
    previous = read_directory_contents(tmp_path / "out")
    soundfile.write("audio.wav", dialogue.audio / 2, 16_000)
    track()
    assert read_directory_contents(tmp_path / "out/previous-1") == previous
    assert not (tmp_path / "out/voices").exists()


def test_results_listed_by_version_1_record_are_moved(track, tmp_path):
    summary = {"name": "audio", "duration_s": 8.0, "rate": 16_000, "channels": 2, "head": "fixed"}
    summary |= {"speakers": [["A", -40.0, 3.4, 1, 1.0, False]], "problems": []}
    summary["files"] = ["frames.csv", "report.html", "voices/A.flac"]
    (tmp_path / "out/voices").mkdir(parents=True)
    for name in summary["files"]:
        (tmp_path / "out" / name).write_text(name)
    record = {"version": 1, "fingerprint": "0", "job": {}, "summary": summary}
    (tmp_path / "out/run.json").write_text(json.dumps(record))
    previous = read_directory_contents(tmp_path / "out")
    track()
    assert read_directory_contents(tmp_path / "out/previous-1") == previous


def test_bag_out_replaces_only_its_own_bag(track, dialogue_directory, tmp_path):
    shutil.copytree(dialogue_directory / "bag", "results")
    recorded = read_directory_contents(tmp_path / "results")
    assert "to results/previous-1" in track("--bag-out", "results")
    assert "Moved" not in track("--bag-out", "results")
    (tmp_path / "results/mine.mcap").write_text("mine")
    assert "Moved mine.mcap to results/previous-2" in track("--bag-out", "results")
    assert read_directory_contents(tmp_path / "results/previous-1") == recorded
    with open_bag(tmp_path / "results") as bag:
        assert "/turns" in bag.topics


def test_mono_files_give_same_frames_as_one_file(track, tmp_path):
    track()
    expected = (tmp_path / "out/frames.csv").read_text()
    (tmp_path / "take").mkdir()
    samples, rate = soundfile.read("audio.wav", dtype="int16")
    for channel, name in enumerate(["left", "right"]):
        soundfile.write(f"take/{name}.wav", samples[:, channel], rate)
    assert "left.wav, right.wav" in track(audio="take")
    assert (tmp_path / "out/frames.csv").read_text() == expected
    assert "the directory" in assert_command_fails("track", "take/left.wav", "--out", "other")


def test_pose_columns_and_position_reach_the_tracker(track, tmp_path):
    track()
    expected = [row["head_yaw_deg"] for row in read_csv_rows(tmp_path / "out/frames.csv")]
    time, yaw_deg = np.loadtxt("yaw.csv", delimiter=",", skiprows=1, usecols=(0, 1)).T
    np.savetxt("log.txt", np.column_stack([1000 * time, -yaw_deg, 0 * time + 2, 0 * time + 1]))
    stdout = track("--pose-columns", "time[ms],yaw[deg]=-2,x_m,y_m", pose="log.txt")
    assert "yaw and position from log.txt" in stdout
    frames = read_csv_rows(tmp_path / "out/frames.csv")
    np.testing.assert_allclose(
        [float(row["head_yaw_deg"]) for row in frames], np.array(expected, float), atol=0.5
    )


def test_file_names_need_not_be_utf8(track, tmp_path):
    name = os.fsdecode(b"r\xe9union")
    shutil.copy("audio.wav", f"{name}.wav")
    shutil.copy("yaw.csv", f"{name}.csv")
    flags = "--report", "--separate", "--out", name
    track(*flags, audio=f"{name}.wav", pose="{name}.csv")
    assert "SPEAKER r\ufffdunion" in (tmp_path / name / "turns.rttm").read_text(encoding="utf-8")
    track("audio.wav", "--jobs", 1, audio=f"{name}.wav", pose="yaw.csv")
    assert [row["status"] for row in read_csv_rows(tmp_path / "out/summary.csv")] == ["done"] * 2


def test_names_in_other_scripts_keep_every_character(track, tmp_path):
    names = ["प्रिया", "علی\N{ZERO WIDTH NON-JOINER}رضا"]
    (tmp_path / "seats.yaml").write_text(f"{names[0]}: -40\n{names[1]}: 30\n", encoding="utf-8")
    stdout = track("--seats", "seats.yaml", "--separate")
    assert [row["speaker"] for row in read_csv_rows(tmp_path / "out/speakers.csv")] == names
    assert (tmp_path / "out/voices" / f"{names[0]}.flac").exists()
    assert all(name in stdout for name in names)


def test_correctable_fault_is_corrected_from_first_sample_with_one_line(track, dialogue, tmp_path):
    track()
    expected = read_csv_rows(tmp_path / "out/speakers.csv")
    soundfile.write("inverted.wav", dialogue.audio * [1, -1], 16_000)
    stdout = track("--separate", "--bag-out", "bag", audio="inverted.wav")
    (warning,) = (line for line in stdout.splitlines() if line.startswith("Warning"))
    assert "polarity" in warning
    assert read_csv_rows(tmp_path / "out/speakers.csv") == expected


def test_uncorrectable_fault_stops_with_cause_and_writes_nothing(track, dialogue, tmp_path):
    soundfile.write("mono.wav", dialogue.audio[:, [0, 0]], 16_000)
    assert "copy" in assert_command_fails("track", "mono.wav", "--no-report", "--out", "out")
    assert not (tmp_path / "out").exists()


def test_missing_speaker_database_or_model_is_one_error_for_whole_batch(track, tmp_path):
    arguments = "track", "audio.wav", "other.wav", "--out", "out"
    assert "speakers enroll" in assert_command_fails(*arguments, "--speaker-db", "typo")
    assert "typo.onnx" in assert_command_fails(*arguments, "--speaker-model", "typo.onnx")
    assert not (tmp_path / "out").exists()

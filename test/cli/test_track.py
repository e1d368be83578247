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
from soxr import resample

from robot_audition.io.files.rttm import read_rttm
from robot_audition.io.files.seats import read_seats


@pytest.fixture
def track(dialogue_directory, tmp_path):
    def build_arguments(
        *flags,
        audio=dialogue_directory / "audio.wav",
        pose=dialogue_directory / "yaw.csv",
        out=tmp_path / "out",
    ):
        return [
            "track",
            audio,
            "--out",
            out,
            "--no-report",
            *(["--pose", pose] if pose else []),
            *flags,
        ]

    return build_arguments


def test_outputs_match_ground_truth(track, dialogue_directory, tmp_path):
    stdout = assert_command_succeeds(*track("--seats", dialogue_directory / "seats.yaml"))
    assert "Head: yaw from yaw.csv" in stdout and "Warning" not in stdout
    assert "Microphones: a head" in stdout
    frames = read_csv_rows(tmp_path / "out/frames.csv")
    assert list(frames[0])[:4] == ["time", "speaker", "azimuth_deg", "head_yaw_deg"]
    assert [float(frame["time"]) for frame in frames] == [k / 100 for k in range(800)]
    assert [frames[k]["speaker"] for k in (10, 200, 600)] == ["", "A", "B"]
    assert float(frames[300]["head_yaw_deg"]) == pytest.approx(-30, abs=1)
    assert float(frames[300]["azimuth_deg"]) == pytest.approx(-40, abs=4)
    turns = read_rttm(tmp_path / "out/turns.rttm")
    assert [turn.speaker.name for turn in turns] == ["A", "B"]
    np.testing.assert_allclose(
        [(t.start, t.end) for t in turns], [(0.4, 3.8), (4.2, 7.8)], atol=0.3
    )
    for row, turn in zip(read_csv_rows(tmp_path / "out/speakers.csv"), turns, strict=True):
        assert list(row)[:4] == ["speaker", "azimuth_deg", "speaking_s", "turns"]
        assert float(row["speaking_s"]) == pytest.approx(turn.end - turn.start, abs=0.01)


def test_edited_found_seats_are_usable_as_input(track, tmp_path):
    assert_command_succeeds(*track())
    seats_path = tmp_path / "out/found_seats.yaml"
    seats = read_seats(seats_path)
    np.testing.assert_allclose(np.degrees(list(seats.values())), [-40, 30], atol=5)
    seats_path.write_text(edited := seats_path.read_text().replace(next(iter(seats)), "Ann"))
    assert_command_succeeds(*track("--seats", seats_path))
    assert read_rttm(tmp_path / "out/turns.rttm")[0].speaker.name == "Ann"
    assert seats_path.read_text() == edited


def test_summary_states_pose_assumption(track, dialogue_directory):
    assert "taken to be fixed" in assert_command_succeeds(*track(pose=None))
    assert "tracked from the sound" in assert_command_succeeds(
        *track("--seats", dialogue_directory / "seats.yaml", pose=None)
    )


def test_flag_accepts_unit_suffix_that_help_omits(track, tmp_path):
    assert_command_succeeds(*track("--fixed-head", "--start-yaw-deg", 30))
    assert {frame["head_yaw_deg"] for frame in read_csv_rows(tmp_path / "out/frames.csv")} == {
        "30.0"
    }
    text = assert_command_succeeds("track", "--help")
    assert "-yaw" in text
    assert "…" not in text


def test_flags_override_the_settings_file(track, dialogue_directory, tmp_path):
    (tmp_path / "s.yaml").write_text("fixed_head: true\nstart_yaw_deg: 50\n")
    for flags, yaw in [((), "50.0"), (("--start-yaw", -20), "-20.0")]:
        assert_command_succeeds(*track("--settings", tmp_path / "s.yaml", *flags))
        assert {frame["head_yaw_deg"] for frame in read_csv_rows(tmp_path / "out/frames.csv")} == {
            yaw
        }
    assert "from 10 to" in assert_command_fails(*track("--particles", 0))


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_truncated_recording_gives_prefix_of_frames(track, dialogue, tmp_path, rate):

    samples, lines = resample(dialogue.audio, 16_000, rate), []
    for length in (len(samples), int(5.137 * rate)):
        soundfile.write(tmp_path / "a.wav", samples[:length], rate)
        assert_command_succeeds(*track(audio=tmp_path / "a.wav"))
        lines.append((tmp_path / "out/frames.csv").read_text().splitlines())
    assert len(lines[1]) > 513
    assert lines[1][:-2] == lines[0][: len(lines[1]) - 2]


def test_a_slow_pose_table_is_interpolated(track, dialogue_directory, tmp_path):
    (tmp_path / "slow.csv").write_text(
        "time,yaw_deg\n" + "".join(f"{k},{5 * k}\n" for k in range(9))
    )
    assert_command_succeeds(*track("--pose-noise", 0, pose=tmp_path / "slow.csv"))
    assert float(read_csv_rows(tmp_path / "out/frames.csv")[450]["head_yaw_deg"]) == pytest.approx(
        22.5, abs=0.5
    )


def test_invalid_input_gives_one_line_and_keeps_previous_outputs(
    track, dialogue_directory, tmp_path
):
    assert_command_succeeds(*track())
    before = read_directory_contents(tmp_path / "out")
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("not sound")
    (tmp_path / "folder").mkdir()
    soundfile.write(tmp_path / "mono.wav", np.zeros(8000), 8000)
    soundfile.write(tmp_path / "none.wav", np.zeros((0, 2)), 8000)
    soundfile.write(tmp_path / "slow.wav", np.zeros((9, 2)), 50)
    wav = (dialogue_directory / "audio.wav").read_bytes()
    (tmp_path / "zero.wav").write_bytes(wav[:22] + b"\0\0" + wav[24:])
    causes = {
        "missing.wav": "does not exist",
        "missing.mcap": "does not exist",
        "empty.wav": "is empty",
        "text.wav": "as audio",
        "folder": "no .mcap",
        "mono.wav": "expected 2 audio channels but got 1",
        "zero.wav": "0 channels",
        "none.wav": "no samples",
        "slow.wav": "50 Hz",
    }
    for name, cause in causes.items():
        line = assert_command_fails(*track(audio=tmp_path / name, pose=None))
        assert name in line and cause in line
    for flag in ("--pose", "--seats", "--settings", "--mics"):
        for name in ("missing.txt", "empty.wav", "mono.wav", "folder"):
            assert name in assert_command_fails(*track(flag, tmp_path / name, pose=None))
    assert "seats" in assert_command_fails(
        *track("--method", "paper-i")
    )  # fails once the audio has begun
    assert read_directory_contents(tmp_path / "out") == before
    assert "is a file" in assert_command_fails(*track(out=tmp_path / "text.wav"))


def test_input_in_output_directory_is_never_overwritten(track, dialogue_directory, tmp_path):
    pose = shutil.copy(dialogue_directory / "yaw.csv", tmp_path / "frames.csv")
    assert "overwrite" in assert_command_fails(*track(pose=pose, out=tmp_path))
    assert "overwrite" in assert_command_fails(
        *track("--bag-out", dialogue_directory / "bag", audio=dialogue_directory / "bag")
    )
    assert pose.read_bytes() == (dialogue_directory / "yaw.csv").read_bytes()


def test_report_audio_is_optional_and_stale_report_is_removed(track, dialogue_directory, tmp_path):
    report_path, sizes = tmp_path / "out/report.html", []
    truth = [
        "--reference",
        dialogue_directory / "truth.rttm",
        "--reference-seats",
        dialogue_directory / "seats.yaml",
    ]
    for flags in (truth, ["--no-report-audio"]):
        assert assert_command_succeeds(*track("--report", *flags)).endswith(f"{report_path}\n")
        sizes.append(report_path.stat().st_size)
    assert sizes[0] > sizes[1] + 10_000
    (tmp_path / "out/notes.txt").write_text("mine")
    assert_command_succeeds(*track())
    assert not report_path.exists() and (tmp_path / "out/notes.txt").exists()


def test_separated_audio_is_aligned_with_recording(track, dialogue_directory, tmp_path):
    assert_command_succeeds(*track("--separate", "--seats", dialogue_directory / "seats.yaml"))
    a, b = (soundfile.read(tmp_path / f"out/voices/{name}.flac")[0] for name in "AB")
    assert len(a) == len(b) == pytest.approx(8 * 16_000, abs=320)
    first, second = slice(8_000, 56_000), slice(72_000, 120_000)
    assert a[first].std() > 3 * b[first].std() and b[second].std() > 3 * a[second].std()

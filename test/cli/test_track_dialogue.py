"""`track` with the robot's own voice, utterances and transcripts."""

import json

import pytest
import soundfile
from command_line import assert_command_fails, assert_command_succeeds, read_csv_rows

from robot_audition.simulation.files import write_meeting
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker


def test_playback_lets_interruption_be_detected(tmp_path):
    talkers, turns = [Talker("A", 40)], [("A", 0.3, 2.5), ("A", 7, 9)]
    scene = Scene(9.5, talkers, turns, robot_turns=[(3.5, 9)], reverberation_s=0.2)
    write_meeting(simulate(scene), tmp_path)
    arguments = "track", tmp_path / "audio.wav", "--no-report", "--out", tmp_path / "out"
    assert_command_succeeds(*arguments, "--playback", "{folder}/playback.wav")
    (row,) = read_csv_rows(tmp_path / "out/interruptions.csv")
    (speaker,) = read_csv_rows(tmp_path / "out/speakers.csv")
    assert row["speaker"] == speaker["speaker"]
    assert 7 <= float(row["start"]) <= float(row["detected"]) < 7.8
    assert_command_succeeds(*arguments)
    assert not (tmp_path / "out/interruptions.csv").exists()


def test_utterances_and_transcripts_have_speakers_and_recording_times(dialogue_directory, tmp_path):
    arguments = "track", dialogue_directory / "bag", "--seats", dialogue_directory / "seats.yaml"
    arguments += "--out", tmp_path, "--whisper-model", "openai/whisper-tiny"
    assert "--transcribe" in assert_command_fails(*arguments)
    assert_command_succeeds(*arguments, "--utterances", "--transcribe")
    rows = read_csv_rows(tmp_path / "utterances/utterances.csv")
    transcripts = json.loads((tmp_path / "transcript.json").read_bytes())["utterances"]
    for entries in (rows, transcripts):
        assert [entries[0]["speaker"], entries[-1]["speaker"]] == ["A", "B"]
        span = float(entries[0]["start"]), float(entries[-1]["end"])
        assert span == pytest.approx((0.4, 7.8), abs=0.4)
    for row in rows:
        duration_s = soundfile.info(tmp_path / "utterances" / row["file"]).duration
        assert duration_s >= float(row["end"]) - float(row["start"]) - 0.02
    assert len(transcripts[0]["text"].split()) > 3
    assert "<v A>" in (tmp_path / "transcript.vtt").read_text(encoding="utf-8")
    assert 'id="transcript"' in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_enrolled_name_replaces_generated_name_in_outputs(dialogue, dialogue_directory, tmp_path):
    soundfile.write(tmp_path / "ann.wav", dialogue.audio[:64_000], 16_000)
    database = "--speaker-db", tmp_path / "speakers"
    assert_command_succeeds("speakers", "enroll", "Ann Lee", tmp_path / "ann.wav", *database)
    out = tmp_path / "out"
    flags = "--separate", "--utterances", "--out", out
    assert "Ann Lee" in assert_command_succeeds(
        "track", dialogue_directory / "bag", *database, *flags
    )
    speakers = read_csv_rows(out / "speakers.csv")
    assert (speakers[0]["speaker"], speakers[0]["enrolled"]) == ("Ann Lee", "true")
    for name in ("frames.csv", "found_seats.yaml", "utterances/utterances.csv", "report.html"):
        assert "Ann Lee" in (out / name).read_text(encoding="utf-8")
    assert (
        " Ann_Lee " in (out / "turns.rttm").read_text() and (out / "voices/Ann_Lee.flac").exists()
    )

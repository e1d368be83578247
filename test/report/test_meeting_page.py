"""What the page holds, read back without a browser."""

import base64
import io
import json
import re
import zlib
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from oracle_results import create_oracle_meeting, create_oracle_states, write_oracle_report

from robot_audition.evaluation.der import compute_standard_der
from robot_audition.report import audio_encoder, decimation
from robot_audition.report.meeting import MeetingReport, Reference
from robot_audition.report.reference import compare_with_reference
from robot_audition.report.turn_statistics import compute_speech_duration, count_speaker_transitions
from robot_audition.simulation.ground_truth import GroundTruth
from robot_audition.simulation.random_scene import random_scene
from robot_audition.simulation.scene import Scene, Talker
from robot_audition.tracking.inputs import AudioChunk
from robot_audition.tracking.outputs import Meeting, Place, Speaker, Turn, Update

TURNS = [("A", 0, 4), ("B", 3, 6), ("B", 7, 8), ("A", 9, 10)]
TRUTH = GroundTruth(Scene(10, [Talker("A", 30), Talker("B", -60)], TURNS))


def read_embedded(path, name):
    match_index = re.search(f'id="{name}">([^<]*)</script>', path.read_text("utf-8"))
    return match_index and (json.loads if name == "data" else base64.b64decode)(match_index[1])


def create_decimator(truth, first_s=0, last_s=10):
    decimator = decimation.StateDecimator()
    decimator.add_states(create_oracle_states(truth, np.arange(100 * first_s, 100 * last_s) / 100))
    return decimator


def encode_and_decode(chunks, channels=None):
    track = audio_encoder.AudioEncoder(io.BytesIO(), channels)
    for chunk in chunks:
        track.add_chunk(chunk)
    return soundfile.read(io.BytesIO(track.encode_vorbis()), always_2d=True)[0]


def generate_tone(seconds, rate, *levels):
    return np.outer(np.sin(2 * np.pi * 440 * np.arange(int(seconds * rate)) / rate), levels)


def test_the_page_depends_on_neither_update_size_nor_clock(meeting, tmp_path):
    whole = write_oracle_report(meeting, tmp_path / "a.html", audio=False, step=2000)
    cut = write_oracle_report(meeting, tmp_path / "b.html", audio=False, step=7, start=1.7e9)
    for name in ("tracks", "evidence"):
        assert read_embedded(whole, name) == read_embedded(cut, name)
    assert read_embedded(whole, "data")["speakers"] == read_embedded(cut, "data")["speakers"]


def test_audio_is_in_step_and_declared_or_left_out(meeting, tmp_path):
    page = write_oracle_report(meeting, tmp_path / "with.html", start=50)
    sound, _ = soundfile.read(io.BytesIO(read_embedded(page, "audio")))
    assert np.corrcoef(sound.ravel(), meeting.audio.ravel())[0, 1] > 0.9
    assert "holds the recording's audio" in page.read_text("utf-8")
    silent = write_oracle_report(meeting, tmp_path / "without.html", audio=False)
    assert read_embedded(silent, "audio") is None
    assert "holds no audio" in silent.read_text("utf-8")


def test_lost_audio_becomes_silence_of_the_same_length():
    second = generate_tone(1, 44_100, 0.01, 0.01)
    sound = encode_and_decode([AudioChunk(second, 44_100, time) for time in (5.0, 6.01, 9.0)])
    loud = np.abs(sound[: 5 * 16_000, 0]).reshape(5, -1)[:, 800:-800].max(axis=1)
    np.testing.assert_allclose(loud, [0.8, 0.8, 0, 0, 0.8], atol=0.1)


def test_an_array_plays_its_first_microphone_and_bad_samples_do_no_harm():
    samples = generate_tone(1, 16_000, 0, 0.1, 0, 0, 0, 0)
    samples[100] = np.nan
    sound = encode_and_decode([AudioChunk(samples, 16_000)], channels=(1, 2, 3, 4))
    assert sound.shape == (16_000, 1)
    assert sound.std() > 0.3


def test_the_worst_hour_stays_under_25_mb(monkeypatch, meeting, tmp_path):
    """A 180th of an hour of noise, with the coding of a whole one."""
    monkeypatch.setattr(
        audio_encoder, "MAX_STEREO_DURATION_S", audio_encoder.MAX_STEREO_DURATION_S / 180
    )
    monkeypatch.setattr(decimation, "MAX_COLUMNS", decimation.MAX_COLUMNS // 180)
    rng = np.random.default_rng(0)
    states = create_oracle_states(meeting.truth, np.arange(2000) / 100)
    with MeetingReport("Noise") as report:
        report.add_input(AudioChunk(rng.uniform(-1, 1, meeting.audio.shape), 16_000))
        evidence = rng.random((200, 120)).repeat(10, axis=0)
        report.add_update(Update([replace(states, evidence=evidence)]))
        report.write(tmp_path / "page.html", create_oracle_meeting(meeting.truth))
    size = sum(
        len(read_embedded(tmp_path / "page.html", n)) for n in ("audio", "evidence", "tracks")
    )
    vorbis_header = 3500
    assert (size - vorbis_header) * 180 * 4 / 3 < 24.5e6


def test_a_merged_speaker_takes_over_the_others_track():
    final = create_oracle_meeting(TRUTH)
    decimator = create_decimator(TRUTH, 0, 5)
    later = create_oracle_states(TRUTH, np.arange(500, 1000) / 100)
    decimator.add_states(
        replace(later, speakers=(Speaker(0, "A"), Speaker(7, "X")), azimuth=later.azimuth + 0.1)
    )
    tracks = decimator.build_columns(replace(final, merged={7: 1})).azimuth
    np.testing.assert_allclose(tracks[1, [0, -1]], np.radians(-60) + np.array([0, 0.1]), atol=2e-3)


def test_a_late_discovery_is_shown_from_its_first_turn():
    decimator = create_decimator(GroundTruth(Scene(10, TRUTH.scene.talkers[:1])), 0, 4)
    decimator.add_states(create_oracle_states(TRUTH, np.arange(400, 1000) / 100))
    columns = decimator.build_columns(create_oracle_meeting(TRUTH))
    assert np.isnan(columns.azimuth[1]).sum() * columns.step_s == pytest.approx(3, abs=0.06)


def test_turn_long_before_the_first_estimate_gets_no_azimuth():
    decimator = create_decimator(GroundTruth(Scene(10, TRUTH.scene.talkers[:1])), 0, 9)
    decimator.add_states(create_oracle_states(TRUTH, np.arange(900, 1000) / 100))
    columns = decimator.build_columns(create_oracle_meeting(TRUTH))
    assert np.isfinite(columns.azimuth[1]).argmax() * columns.step_s == pytest.approx(7, abs=0.06)


def test_expired_speaker_is_hidden_until_the_start_of_their_next_turn():
    decimator = create_decimator(TRUTH, 0, 5)
    only_b = create_oracle_states(
        GroundTruth(Scene(10, TRUTH.scene.talkers[1:])), np.arange(500, 950) / 100
    )
    decimator.add_states(replace(only_b, speakers=(Speaker(1, "B"),)))
    decimator.add_states(create_oracle_states(TRUTH, np.arange(950, 1000) / 100))
    columns = decimator.build_columns(create_oracle_meeting(TRUTH))
    hidden_s = np.flatnonzero(np.isnan(columns.azimuth[0])) * columns.step_s
    assert hidden_s[[0, -1]] == pytest.approx([5, 9], abs=0.06)
    np.testing.assert_allclose(columns.azimuth[1], np.radians(-60), atol=2e-3)


def test_positions_far_from_the_origin_and_robot_turns_are_kept(meeting, tmp_path):
    def add_robot(states):
        position = np.add([500_000, -4e6, 1], np.outer(states.time, [0.1, 0, 0]))
        return replace(states, head_position=position, robot_speaking=abs(states.time - 3) < 1)

    path = write_oracle_report(meeting, tmp_path / "a.html", audio=False, edit_states=add_robot)
    data = read_embedded(path, "data")
    lengths = np.frombuffer(zlib.decompress(read_embedded(path, "lengths")), "<i2")
    head_xy = lengths.reshape(-1, data["columnCount"])[:2, 100] * data["floor"]["stepM"]
    assert head_xy + data["floor"]["origin"] == pytest.approx([500_000.5, -4e6], abs=0.01)
    np.testing.assert_allclose(data["robotTurns"], [[2, 4]], atol=0.06)


def test_a_restart_begins_the_report_again(tmp_path):
    with MeetingReport("Loop") as report:
        for seconds, restarted in ((10, False), (4, True)):
            report.add_input(AudioChunk(generate_tone(seconds, 16_000, 1, 1), 16_000, 0.0))
            states = create_oracle_states(TRUTH, np.arange(100 * seconds) / 100)
            report.add_update(Update([states], restarted=restarted))
        report.write(tmp_path / "page.html", Meeting([], []))
    data = read_embedded(tmp_path / "page.html", "data")
    assert data["duration"] == data["audioDuration"] == pytest.approx(4)
    assert (
        len(zlib.decompress(read_embedded(tmp_path / "page.html", "tracks")))
        == 2 * data["columnCount"]
    )


def test_turn_statistics():
    turns = create_oracle_meeting(TRUTH).turns
    assert count_speaker_transitions(turns, [0, 1]).tolist() == [[0, 1], [1, 0]]
    assert (
        compute_speech_duration(1, turns),
        compute_speech_duration(2, turns),
        compute_speech_duration(1, []),
    ) == (8, 1, 0)


def test_errors_against_a_reference_with_other_names():
    final = create_oracle_meeting(TRUTH)
    a, b = (row.speaker for row in final.places)
    match_index = replace(
        final, turns=[Turn(a, 0, 4), Turn(b, 4, 6), Turn(a, 7, 8), Turn(a, 9, 10)]
    )
    turns = [(name.lower(), start, end) for name, start, end in TURNS]
    reference = Reference([*turns, ("late", 20, 30)], {"a": np.radians(33)})
    result = compare_with_reference(
        reference, match_index, create_decimator(TRUTH).build_columns(match_index), 10
    )
    assert [(t.name, t.match_index) for t in result.talkers] == [("a", 0), ("b", 1)]
    assert [t.error_deg for t in result.talkers] == [pytest.approx(3, abs=0.1), None]
    assert result.longest_errors == [(3.25, 3.75, "Missed"), (7.25, 7.75, "Confused")]
    assert list(result.error_fractions.values()) == pytest.approx([0.5 / 6, 0, 0.5 / 6])


@pytest.mark.parametrize("seed", range(4))
def test_the_pages_error_rate_is_pyannotes(seed):
    pytest.importorskip("pyannote.metrics")
    truth, turns = (
        create_oracle_meeting(
            GroundTruth(random_scene(90, talkers, seed=seed + talkers, overlap=0.4))
        ).turns
        for talkers in (4, 3 + 2 * (seed % 2))
    )
    meeting = Meeting([Place(speaker, 0, 0) for speaker in {t.speaker for t in turns}], turns)
    reference = Reference([(turn.speaker.name, turn.start, turn.end) for turn in truth])
    columns = decimation.StateDecimator().build_columns(meeting)
    comparison = compare_with_reference(reference, meeting, columns, 90)
    error_fractions = 100 * np.array(list(comparison.error_fractions.values()))
    np.testing.assert_allclose(error_fractions, compute_standard_der(truth, turns)[1:], atol=0.01)

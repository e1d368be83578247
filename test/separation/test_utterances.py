import numpy as np
import pytest
import soundfile
from command_line import read_csv_rows
from oracle_method import create_oracle

from robot_audition.io.utterance_writer import UtteranceWriter
from robot_audition.separation.utterances import UtteranceSegmenter
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker
from robot_audition.tracking.outputs import Meeting, Speaker, Turn
from robot_audition.tracking.tracker import Tracker

TALKERS = [Talker("A", 35), Talker("B", -30)]
TURNS = [("A", 0.5, 2), ("B", 1.8, 3.5), ("A", 4, 5), ("A", 5.3, 6)]


def collect_utterances(meeting, chunk_s, method=None, pass_count=1):
    """Return each utterance with the audio time at which it came out."""
    segmenter, results = UtteranceSegmenter(meeting.scene.microphones), []
    tracker = Tracker(on_frames=segmenter.push, **{"method": method} if method else {})
    for item in list(meeting.inputs(chunk_s=chunk_s)) * pass_count:
        tracker.push(item)
        results += [(utterance, np.max(item.time) + chunk_s) for utterance in segmenter.take()]
    tracker.finish()
    return results + [(utterance, np.inf) for utterance in segmenter.finish()]


@pytest.fixture(scope="module")
def dialogue():
    return simulate(Scene(7, TALKERS, TURNS, rate=22050))


@pytest.fixture(scope="module")
def utterances(dialogue):
    return collect_utterances(dialogue, 0.02, create_oracle(dialogue.truth, confirmation_s=0.3))


def test_utterances_cover_the_first_syllable_and_arrive_within_800_ms(utterances):
    expected = [("A", 0.5, 2, 35), ("B", 1.8, 3.5, -30), ("A", 4, 6, 35)]
    for (utterance, arrival), (name, start, end, azimuth) in zip(utterances, expected, strict=True):
        assert (utterance.speaker.name, utterance.rate) == (name, 16000)
        assert np.degrees(utterance.azimuth) == pytest.approx(azimuth, abs=1)
        assert utterance.time <= start < end <= utterance.time + len(utterance.samples) / 16000
        onset = utterance.samples[round((start - utterance.time) * 16000) :][:4000]
        assert onset.std() > 0.2 * utterance.samples.std()
        assert arrival - end < 0.8


def test_chunk_size_does_not_change_the_utterances(dialogue, utterances):
    whole = collect_utterances(dialogue, 7, create_oracle(dialogue.truth, confirmation_s=0.3))
    for (first, _), (second, _) in zip(utterances, whole, strict=True):
        np.testing.assert_allclose(first.samples, second.samples, atol=1e-5)


def test_time_jump_ends_the_open_utterance():
    meeting = simulate(Scene(3, TALKERS[:1], [("A", 0.5, 3)]))
    first, second = collect_utterances(meeting, 0.1, create_oracle(meeting.truth), pass_count=2)
    assert len(first[0].samples) == pytest.approx(len(second[0].samples), abs=800)


def test_monologue_is_split_without_overlap_into_at_most_28_s():
    meeting = simulate(Scene(31, TALKERS[:1], [("A", 0.5, 30)], reverberation_s=0))
    (first, _), (second, _) = collect_utterances(meeting, 1, create_oracle(meeting.truth))
    assert len(first.samples) <= 28 * 16000
    assert second.time == pytest.approx(first.time + len(first.samples) / 16000, abs=1e-4)


def test_default_tracker_gives_one_utterance_for_each_turn_within_800_ms():
    turns = [("A", 0.5, 3), ("B", 4, 6.5)]
    results = collect_utterances(simulate(Scene(8, TALKERS, turns)), 0.02)
    assert len({utterance.speaker.id for utterance, _ in results}) == 2
    for (utterance, arrival), (_, start, end) in zip(results, turns, strict=True):
        assert utterance.time <= start
        assert 0 < arrival - end < 0.8


def test_writer_names_files_by_start_and_final_speaker(utterances, tmp_path):
    writer, final = UtteranceWriter(tmp_path), Speaker(0, "=Ann/Lee", enrolled=True)
    writer.add(utterance for utterance, _ in reversed(utterances))
    paths = writer.finish(Meeting([], [Turn(final, 0.5, 6)], {1: 0}))
    assert sorted(tmp_path.iterdir()) == paths
    rows = read_csv_rows(paths[-1])
    assert [row["file"] for row in rows] == [f"000{number}__Ann_Lee.wav" for number in (1, 2, 3)]
    assert (rows[1]["speaker"], rows[1]["end"], rows[1]["range_m"]) == ("'=Ann/Lee", "3.5", "")
    np.testing.assert_allclose(soundfile.read(paths[0])[0], utterances[0][0].samples, atol=1e-4)

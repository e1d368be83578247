"""The default method among sounds, on a driving base, over long silences, and with voices."""

from dataclasses import replace

import numpy as np
import pytest
from tracker_runner import TrackingResult, compute_angle_error_deg, run_tracker

from robot_audition.microphones import Microphones
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Sound, Talker
from robot_audition.simulation.speech_corpus import load_speech_sample
from robot_audition.tracking.default.enrolment import compute_voiceprint
from robot_audition.tracking.inputs import AudioChunk
from robot_audition.tracking.tracker import Tracker

SQUARE_M = 0.04 * np.array([[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]])
SQUARE = Microphones(SQUARE_M)


@pytest.mark.parametrize("kind", ["clap", "phone", "music", "rain", "fan"])
def test_sound_is_an_event_and_no_speaker(kind):
    result = run_tracker(simulate(Scene(7, sounds=[Sound(kind, 2, 6, 70)], microphones=SQUARE)))
    assert set(result.name) == {""} and not result.meeting.places
    events = result.meeting.sound_events
    assert min(compute_angle_error_deg(np.degrees(event.azimuth), 70) for event in events) < 10


def test_three_talkers_at_once_each_get_their_turn():
    talkers = [Talker("A", -100), Talker("B", 10), Talker("C", 120)]
    turns = [("A", 0.3, 12), ("B", 2.5, 12), ("C", 5, 12)]
    result = run_tracker(simulate(Scene(12, talkers, turns, microphones=SQUARE)))
    assert compute_angle_error_deg(sorted(result.places.values()), [-100, 10, 120]).max() < 6
    for name in result.places:
        spans = [(max(start, 6), end) for speaker, start, end in result.turns if speaker == name]
        assert sum(max(end - start, 0) for start, end in spans) > 4


@pytest.mark.parametrize("ratio", [0.8, 1.25])
def test_wrong_array_size_makes_no_phantom(ratio):
    turns = [("A", 0.3, 3), ("B", 3.5, 6), ("A", 6.5, 9)]
    scene = Scene(9, [Talker("A", 40), Talker("B", -110)], turns, [(4, 0), (5, 50)])
    meeting = simulate(replace(scene, microphones=Microphones(2 * SQUARE_M)))
    result = TrackingResult(meeting.inputs("yaw"), Microphones(2 * ratio * SQUARE_M))
    assert compute_angle_error_deg(list(result.places.values()), [40, -110]).max() < 5


def test_driving_past_a_talker_gives_one_id_and_their_position():
    path = [(0, -1, 0), (2, -1, 0), (9, 1, 0)]
    scene = Scene(10, [Talker("A", 90)], [("A", 0.3, 10)], microphones=SQUARE, head_position_m=path)
    result = run_tracker(simulate(scene))
    assert np.isnan(result.states[1].range).all()
    (place,) = result.meeting.places
    assert np.hypot(place.position[0], place.position[1] - 1.5) < 0.3


def test_elevations_come_out_in_order_on_a_planar_array():
    talkers = [Talker(name, 100 * k, elevation_deg=15 + 20 * k) for k, name in enumerate("ABC")]
    turns = [(name, 0.3 + 3 * k, 3 + 3 * k) for k, name in enumerate("ABC")]
    places = run_tracker(simulate(Scene(9, talkers, turns, microphones=SQUARE))).meeting.places
    np.testing.assert_allclose(np.degrees([p.elevation for p in places]), [15, 35, 55], atol=9)


def test_line_array_under_standing_talkers_keeps_one_id_each():
    line = Microphones(np.outer([-1.5, -0.5, 0.5, 1.5], [0, 0.04, 0]))
    talkers = [Talker("A", -35, elevation_deg=30), Talker("B", 30, elevation_deg=35)]
    turns = [(name, 0.3 + 4 * k, 4 + 4 * k) for k, name in enumerate("ABABAB")]
    yaw = [(2, 0), (3, -30), (6, -30), (7.5, 25), (13, 25), (14.5, -20), (18, -20), (19, 10)]
    result = run_tracker(simulate(Scene(24, talkers, turns, yaw, microphones=line)))
    assert len(result.places) == 2
    names = [result.get_dominant_speaker(start, end) for _, start, end in turns]
    assert [names.index(name) for name in names] == [0, 1] * 3


def test_speaker_expires_and_the_next_gets_another_id():
    first, second = (
        simulate(Scene(3, [Talker("A", azimuth, voice=voice)], [("A", 0.3, 3)])).audio
        for azimuth, voice in ((40, 0), (-40, 2))
    )
    tracker = Tracker(keep_history=False)
    (speaker,) = tracker.push(AudioChunk(first, 16_000)).states[-1].speakers
    assert not tracker.push(AudioChunk(np.zeros((310 * 16_000, 2)), 16_000)).states[-1].speakers
    (newcomer,) = tracker.push(AudioChunk(second, 16_000)).states[-1].speakers
    assert newcomer.id > speaker.id


def test_two_people_who_swap_seats_keep_their_ids():
    talkers = [
        Talker("A", [(11.2, 40), (12.8, -40)], voice=2),
        Talker("B", [(11.2, -40), (12.8, 40)], voice=3),
    ]
    turns = [("A", 0.3, 5), ("B", 6, 11), ("A", 13, 19), ("B", 20, 26), ("A", 27, 33)]
    result = run_tracker(simulate(Scene(33, talkers, turns, microphones=SQUARE)))
    names = [name for name, start, end in result.turns if end - start > 2]
    assert [names.index(name) for name in names] == [0, 1, 0, 1, 0]


def test_only_the_enrolled_voice_is_named():
    enrolled = {"Ann": compute_voiceprint(load_speech_sample(2).samples[-160_000:], 16_000, None)}
    talkers = [Talker("A", 40, voice=2), Talker("B", -40, voice=3)]
    meeting = simulate(Scene(13, talkers, [("A", 0.3, 6), ("B", 7, 13)], microphones=SQUARE))
    tracker = Tracker(microphones=SQUARE, enrolled=enrolled)
    tracker.push(*meeting.inputs("yaw"))
    speakers = [place.speaker for place in tracker.finish()[1].places]
    assert [(s.name, s.enrolled) for s in speakers] == [("Ann", True), ("speaker2", False)]

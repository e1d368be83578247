"""The default method with no seat file."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from tracker_runner import TrackingResult, compute_angle_error_deg, run_tracker

from robot_audition.microphones import Microphones
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker
from robot_audition.simulation.speech_corpus import load_speech_sample
from robot_audition.tracking.default.speakers import speaker_registry
from robot_audition.tracking.inputs import AudioChunk


def create_ring(count, radius_m):
    angle = 2 * np.pi * np.arange(count) / count
    return radius_m * np.column_stack([np.cos(angle), np.sin(angle), np.zeros(count)])


@pytest.mark.parametrize("sign", [1, -1])
def test_leading_ear_gives_the_sign_of_the_azimuth(sign):
    speech = 0.05 * load_speech_sample(0).samples[:48_005]
    ears = np.column_stack([speech[5:], speech[:-5]][::sign])
    (azimuth,) = TrackingResult([AudioChunk(ears, 16_000)]).places.values()
    assert 25 < sign * azimuth < 42


def test_a_fan_on_the_head_gets_no_turn():
    meeting = simulate(Scene(14, [Talker("A", -40)], [("A", 10, 14)], fan_db=-8))
    result = run_tracker(meeting, None)
    assert set(result.name[result.mask_interval(0, 9.9)]) == {""}
    assert compute_angle_error_deg(list(result.places.values()), -40) < 10
    assert result.turns[0][1] > 9.8


def test_diotic_noise_and_hum_create_no_speaker():
    time = np.arange(20 * 16_000) / 16_000
    sound = np.random.default_rng(0).normal(0, 1e-3, len(time))
    sound += sum(3e-3 / k * np.sin(2 * np.pi * 50 * k * time) for k in range(1, 8))
    audio = [AudioChunk(np.column_stack([sound, sound]), 16_000)]
    for result in TrackingResult(audio), TrackingResult(audio, seats={"A": 0.0}, fixed_head=True):
        assert set(result.name) == {""} and not result.turns


def test_motor_and_projector_create_no_speaker(random_meeting):
    scene = random_meeting(20, 3, seed=1).scene
    noisy = Scene(20, yaw_deg=scene.yaw_deg, motor_db=0, projector_db=-6, fan_db=-10)
    result = run_tracker(simulate(noisy), "gyro")
    assert set(result.name) == {""} and not result.places


@pytest.mark.parametrize(("motion", "talk_s"), [("yaw", 3), ("gyro", 3), ("gyro", 120)])
def test_speaker_keeps_id_through_silence_and_rotation(motion, talk_s):
    quiet = 5 + talk_s
    turns = [("A", 0.5, 4.5), ("B", 5, quiet), ("A", quiet + 10, quiet + 13)]
    yaw = [(quiet + 4, 0), (quiet + 5.5, 60)]
    meeting = simulate(Scene(quiet + 13, [Talker("A", 35), Talker("B", -30)], turns, yaw))
    result = run_tracker(meeting, motion)
    assert [name for name, *_ in result.turns] == ["speaker1", "speaker2", "speaker1"]
    assert result.get_dominant_speaker(quiet + 10, quiet + 13) == "speaker1"
    assert compute_angle_error_deg(result.places["speaker1"], 35) < 5


def test_half_a_second_from_someone_else_is_a_new_speaker():
    turns = [("A", 0, 10), ("B", 10, 10.5)]
    result = run_tracker(simulate(Scene(12, [Talker("A", 20), Talker("B", -20)], turns)), None)
    assert len(result.places) == 2
    assert compute_angle_error_deg(list(result.places.values()), [20, -20]).max() < 3


def test_head_rotation_resolves_front_and_back():
    meeting = simulate(Scene(9, [Talker("A", 150)], [("A", 0.3, 9)], [(4, 0), (5, 30)]))
    result = run_tracker(meeting)
    assert result.ambiguous[result.mask_interval(1, 4) & (result.name != "")].all()
    (place,) = result.meeting.places
    assert not place.ambiguous and compute_angle_error_deg(np.degrees(place.azimuth), 150) < 5


def test_still_head_stays_ambiguous_and_its_yaw_does_not_drift(random_meeting):
    meeting = random_meeting(120, 3, seed=2, head="still")
    result = run_tracker(meeting, "gyro")
    assert [place.ambiguous for place in result.meeting.places] == [True] * 3
    assert result.compute_yaw_error(meeting.truth).max() < 3


def test_small_pair_resolves_ten_degrees_with_larger_std_than_a_head():
    talkers = [Talker("A", 0), Talker("B", 10), Talker("C", 20)]
    turns = [("A", 0.5, 4), ("B", 5, 8.5), ("C", 9.5, 13)]
    pair = Microphones(np.array([[0, 0.02, 0], [0, -0.02, 0]]))
    close, head = (
        run_tracker(
            simulate(Scene(13.5, talkers, turns, microphones=m, reverberation_s=0.15)), None
        )
        for m in (pair, Microphones())
    )
    assert len(close.places) == 3
    assert compute_angle_error_deg(list(close.places.values()), [0, 10, 20]).max() < 4
    assert np.nanmean(close.std) > np.nanmean(head.std)


def test_a_speaker_goes_inactive_within_a_second():
    result = run_tracker(
        simulate(Scene(6, [Talker("A", 10)], [("A", 0.5, 3)], reverberation_s=0.7))
    )
    assert result.get_dominant_speaker(1, 3) == "speaker1"
    assert set(result.name[result.mask_interval(4, 6)]) == {""}
    assert result.states[-1].speaking[-1, 0] < 0.01


def test_robot_voice_creates_no_speaker():
    scene = Scene(10, [Talker("A", -45)], [("A", 6, 10)], robot_turns=[(1, 5)])
    result = run_tracker(simulate(scene))
    assert compute_angle_error_deg(list(result.places.values()), [-45]) < 5
    assert set(result.name[result.mask_interval(0, 5.9)]) == {""}


def test_two_people_at_once_are_both_reported():
    turns = [("A", 0.5, 3), ("B", 3.5, 6), ("A", 7, 13), ("B", 9, 15)]
    result = run_tracker(simulate(Scene(15.5, [Talker("A", 35), Talker("B", -30)], turns)))
    both = [(start, end) for _, start, end in result.turns if start < 9.6 and end > 12.4]
    assert len(both) == 2
    pairs = [states for states in result.states if len(states.speakers) == 2]
    live = np.concatenate([s.speaking[(s.time > 9.3) & (s.time < 13)] for s in pairs])
    assert np.mean((live > 0.5).all(axis=1)) > 0.7


def test_walker_keeps_id_and_moves_no_other_track():
    walker = Talker("W", [(2, -30), (11, 30), (20, -30), (29, 30)], voice=1)
    talkers = [walker, Talker("A", -55, voice=0), Talker("B", 55, voice=2)]
    edges = [0.3, 6, 8.5, 11, 15, 18, 22, 25, 29]
    turns = [(n, a, b - 0.3) for n, (a, b) in zip("WABWAWBW", pairwise(edges), strict=True)]
    meeting = simulate(Scene(29, talkers, turns))
    result = run_tracker(meeting)
    names = [result.get_dominant_speaker(start, end) for _, start, end in turns]
    assert [names.index(name) for name in names] == [0, 1, 2, 0, 1, 0, 2, 0]
    assert (
        compute_angle_error_deg([result.places[name] for name in names[1:3]], [-55, 55]).max() < 6
    )
    walking = result.mask_interval(25.5, 28.5)
    true = np.degrees(meeting.truth.azimuth("W", result.time))
    assert np.nanmean(compute_angle_error_deg(result.azimuth, true)[walking]) < 4


@pytest.mark.parametrize(
    "positions_m",
    [
        create_ring(4, 0.032),
        create_ring(16, 0.1),
        create_ring(6, 0.06) + np.outer([1, -1] * 3, [0, 0, 0.03]),
    ],
    ids=["small square", "ring of 16", "three dimensions"],
)
def test_arrays_locate_all_azimuths_above_their_plane(positions_m):
    seats = [-120, 179, 40]
    talkers = [
        Talker(str(a), a, elevation_deg=up) for a, up in zip(seats, [0, 25, 45], strict=True)
    ]
    turns = [(talker.name, 0.5 + 2.5 * k, 2.5 + 2.5 * k) for k, talker in enumerate(talkers)]
    result = run_tracker(
        simulate(Scene(8, talkers, turns, microphones=Microphones(positions_m))), None
    )
    assert compute_angle_error_deg(list(result.places.values()), seats).max() < 4
    assert not any(place.ambiguous for place in result.meeting.places)


@pytest.mark.parametrize("radius_m", [0.07, 0.105])
def test_the_size_of_the_head_is_learned(random_meeting, radius_m):
    meeting = random_meeting(
        40, 3, seed=4, spread_deg=100, microphones=Microphones(head_radius_m=radius_m)
    )
    result = TrackingResult(meeting.inputs("yaw"))
    seats = np.degrees(list(meeting.truth.seats.values()))
    assert compute_angle_error_deg(sorted(result.places.values()), seats).max() < 7


def test_a_pitched_head_keeps_room_azimuths():
    scene = Scene(6, [Talker("A", 50)], [("A", 0.3, 6)], [(2, 0), (3, 20)], pitch_deg=30)
    for microphones in Microphones(), Microphones(create_ring(4, 0.05)):
        result = run_tracker(simulate(Scene(**vars(scene) | {"microphones": microphones})))
        assert compute_angle_error_deg(list(result.places.values()), [50]) < 4


def test_the_truth_is_mostly_within_two_standard_deviations(random_meeting):
    meeting = random_meeting(60, 4, seed=3, spread_deg=110, head="follow")
    result = run_tracker(meeting, seats=True)
    inside = []
    for name in meeting.truth.names:
        error = compute_angle_error_deg(
            result.azimuth, np.degrees(meeting.truth.azimuth(name, result.time))
        )
        inside.append((error < 2 * result.std)[result.name == name])
    assert np.concatenate(inside).mean() > 0.9
    assert np.nanmedian(result.std) < 2.5


def test_late_first_pose_rotates_existing_speakers():
    turns = [("A", 0.5, 4), ("B", 5, 9), ("A", 11.5, 15), ("B", 16, 20)]
    meeting = simulate(Scene(20, [Talker("A", 130), Talker("B", 70)], turns, yaw_deg=100))
    yaw = meeting.yaw()
    result = run_tracker(meeting, replace(yaw, time=yaw.time[1050:], value=yaw.value[1050:]))
    assert len(result.places) == 2
    assert compute_angle_error_deg(list(result.places.values()), [130, 70]).max() < 5


def test_a_pose_that_stops_leaves_the_head_where_it_was():
    meeting = simulate(Scene(6, [Talker("A", 140)], [("A", 0.3, 2)], yaw_deg=130))
    yaw = meeting.yaw()
    result = run_tracker(meeting, replace(yaw, time=yaw.time[:300], value=yaw.value[:300]))
    assert compute_angle_error_deg(result.yaw[-1], 130) < 10


def test_max_speakers_evicts_longest_inactive_speaker_and_retains_turns(monkeypatch):
    monkeypatch.setattr(speaker_registry, "MAX_SPEAKERS", 2)
    talkers = [Talker("A", -40), Talker("B", 0), Talker("C", 40)]
    result = run_tracker(simulate(Scene(12, talkers, [("A", 0.5, 3), ("B", 4, 8), ("C", 9, 12)])))
    assert [speaker.name for speaker in result.states[-1].speakers] == ["speaker2", "speaker3"]
    assert [name for name, *_ in result.turns] == ["speaker1", "speaker2", "speaker3"]

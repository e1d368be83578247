from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import soundfile

from robot_audition.errors import InputError
from robot_audition.simulation.ground_truth import GroundTruth
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.random_scene import random_scene
from robot_audition.simulation.scene import Scene, Sound, Talker
from robot_audition.simulation.speech_corpus import (
    BUNDLED_SPEECH_DIRECTORY,
    list_speech_files,
    load_speech_sample,
)
from robot_audition.tracking.inputs import AudioChunk, Motion, Playback, Position, RobotSpeaking


def test_a_seed_fixes_the_meeting():
    first, again, other = (simulate(random_scene(4, 2, seed=seed)).audio for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other, atol=1e-3)


def test_audio_activity_matches_the_ground_truth(meeting):
    dry = simulate(replace(meeting.scene, reverberation_s=0, noise_db=None))
    loud = np.abs(dry.audio).reshape(-1, 320).max(axis=1) > 5e-4
    speaking = dry.truth.speaking(np.arange(len(loud)) / 100).any(axis=1)
    assert loud[speaking].mean() > 0.9
    assert loud[~speaking].mean() < 0.03


def test_talker_signals_sum_to_the_mixture():
    meeting = simulate(random_scene(5, 2, overlap=1, noise_db=None))
    np.testing.assert_allclose(meeting.alone("A") + meeting.alone("B"), meeting.audio, atol=2e-4)


@pytest.mark.parametrize("seed", range(20))
def test_random_scenes_are_physically_plausible(seed):
    count = 1 + seed
    scene = random_scene(90, count, seed=seed, spread_deg=360, overlap=0.5, walkers=seed % 2)
    truth, time = GroundTruth(scene), np.arange(0, 90, 0.01)
    seats = sorted(truth.seats.values())
    assert np.degrees(np.diff([*seats, seats[0] + 2 * np.pi]).min()) > min(25, 288 / count) - 0.2
    assert {turn.name for turn in truth.turns} == set(truth.names)
    assert truth.speaking(time).sum(axis=1).max() == min(count, 2)
    assert truth.yaw(time)[0] == 0
    assert np.degrees(np.abs(truth.get_yaw_rate(time)).max()) < 180


def test_turns_do_not_overlap_by_default():
    assert all(a.end < b.start for a, b in pairwise(random_scene(600).turns))


def test_the_gyro_integrates_to_the_yaw_and_its_bias(meeting):
    gyro, yaw = meeting.gyro(bias_deg_s=2, scale=1.1), meeting.yaw()
    drift = np.degrees(np.cumsum(gyro.value) / 100 - 1.1 * np.unwrap(yaw.value))
    np.testing.assert_allclose(drift, 2 * gyro.time, atol=1.5)
    assert np.degrees(np.std(meeting.yaw(5).value - yaw.value)) == pytest.approx(5, rel=0.1)


@pytest.mark.parametrize("chunk_s", [0.003, 0.17, 9])
def test_inputs_hold_everything_once_with_the_motion_first(chunk_s):
    meeting = simulate(Scene(1, robot_turns=[(0.2, 0.5)]))
    items = list(meeting.inputs("gyro", chunk_s, start=100))
    known_until = 0
    for item in items:
        if isinstance(item, Motion):
            known_until = item.time[-1]
        elif isinstance(item, AudioChunk):
            assert item.time + len(item.samples) / item.rate <= known_until + 1e-9

    def concatenate_field(kind, field):
        return np.concatenate([getattr(item, field) for item in items if isinstance(item, kind)])

    assert np.array_equal(concatenate_field(AudioChunk, "samples"), meeting.audio)
    assert np.array_equal(concatenate_field(Motion, "value"), meeting.gyro().value)
    flags = [item for item in items if isinstance(item, RobotSpeaking)]
    assert flags == [RobotSpeaking(100.2, True), RobotSpeaking(100.5, False)]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Scene(5, [Talker("A", 0)], [("B", 0, 1)]), "not among the talkers"),
        (lambda: Scene(5, [Talker("A", 0)], [("A", 4, 6)]), "within 0 to 5"),
        (lambda: Scene(5, robot_turns=[(3, 2)]), "robot_turns has an interval from 3 to 2"),
        (lambda: Scene(5, sounds=[Sound("dog", 0, 1, 0)]), "kind='dog'"),
        (lambda: random_scene(1e12), "duration"),
        (lambda: random_scene(float("nan")), "duration"),
        (lambda: random_scene(5, 0), "1 to 24"),
        (lambda: random_scene(5, rate=100), "8000"),
        (lambda: random_scene(5, voices=BUNDLED_SPEECH_DIRECTORY / "none"), "no voices"),
    ],
)
def test_invalid_scenes_are_rejected(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_long_pauses_in_a_custom_voice_are_trimmed(tmp_path):
    burst = np.random.default_rng(0).uniform(-0.5, 0.5, 48_000)
    soundfile.write(tmp_path / "one.WAV", np.r_[burst, np.zeros(3 * 48_000), burst], 48_000)
    assert len(load_speech_sample(0, tmp_path).samples) / 16_000 == pytest.approx(2.25, abs=0.03)


def test_the_bundled_speech_is_small_and_credited():
    files = list_speech_files(BUNDLED_SPEECH_DIRECTORY)
    assert sum(file.stat().st_size for file in files) < 2e6
    assert all(
        file.name in (BUNDLED_SPEECH_DIRECTORY / "CREDITS.md").read_text("utf-8") for file in files
    )


@pytest.mark.parametrize("chunk_s", [0.01, 0.7])
def test_inputs_hold_odometry_and_playback_once(chunk_s):
    meeting = simulate(Scene(2, robot_turns=[(0.5, 1)], head_position_m=[(0, 0, 0), (2, 1, 0)]))
    items = list(meeting.inputs("gyro", chunk_s, playback=True))
    positions = np.concatenate([item.value for item in items if isinstance(item, Position)])
    assert np.array_equal(positions, meeting.position().value)
    playback = np.zeros(32_000, np.float32)
    for item in (item for item in items if isinstance(item, Playback)):
        playback[round(item.time * item.rate) :][: len(item.samples)] += item.samples
    assert np.array_equal(playback, meeting.playback().samples)
    assert not any(isinstance(item, RobotSpeaking) for item in items)


def test_odometry_drifts_with_the_distance_driven():
    meeting = simulate(Scene(1, head_position_m=[(0, 0, 0), (1, 2, 0)]))
    np.testing.assert_allclose(meeting.position(drift=0).value[-1], [2, 0, 0], atol=1e-12)
    odometry = meeting.position(drift=0.02)
    np.testing.assert_allclose(odometry.value[-1], [2.04, 0.041, 0], atol=0.003)
    assert odometry.yaw[-1] == pytest.approx(0.04)


@pytest.mark.parametrize("seed", range(5))
def test_random_driving_dialogue_keeps_clear_of_talkers_and_has_robot_turns(seed):
    scene = random_scene(60, 3, seed=seed, drive=True, dialogue=True, sound_count=2)
    truth, time = GroundTruth(scene), np.arange(0, 60, 0.1)
    assert min(truth.get_range_m(name, time).min() for name in truth.names) > 0.6
    assert np.ptp(truth.get_head_position_m(time), axis=0).max() > 1
    assert scene.robot_turns
    assert len(scene.sounds) == 2

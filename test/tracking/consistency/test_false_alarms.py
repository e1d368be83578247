from dataclasses import replace

import numpy as np
import pytest
import soxr
from consistency_runner import HEAD, SQUARE, check_recording
from method_spy import create_spy_tracker, generate_noise, split_into_chunks

from robot_audition.microphones import Microphones
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.random_scene import random_scene
from robot_audition.tracking.consistency.onset_features import ArrayModel
from robot_audition.tracking.consistency.pose.room_map_checks import (
    RoomMap,
    check_order_change,
    check_seats,
)
from robot_audition.tracking.consistency.rig import Rig
from robot_audition.tracking.inputs import AudioChunk, Motion
from robot_audition.tracking.stream.correction import Correction


@pytest.mark.parametrize("kind", ["yaw", "heading", "gyro", None])
def test_consistent_meeting_has_no_problem(any_meeting, kind):
    motion = [getattr(any_meeting, kind)()] if kind else []
    microphones, seats = any_meeting.scene.microphones, any_meeting.truth.seats
    assert check_recording(any_meeting.audio, microphones, *motion, seats=seats)[1] == {}


@pytest.mark.parametrize("scale", [0.8, 1.2])
def test_errors_that_the_tracker_learns_are_left_alone(any_meeting, scale):
    true = any_meeting.scene.microphones
    positions_m = None if true.positions_m is None else true.positions_m * scale
    microphones = Microphones(positions_m, true.head_radius_m * scale)
    gyro = any_meeting.gyro(bias_deg_s=-2, scale=1.05)
    assert check_recording(any_meeting.audio, microphones, gyro)[1] == {}


@pytest.mark.parametrize("noise_deg", [3, 45])
def test_noisy_yaw_has_no_problem(any_meeting, noise_deg):
    yaw = any_meeting.yaw(noise_deg)
    assert check_recording(any_meeting.audio, any_meeting.scene.microphones, yaw)[1] == {}


def test_short_clips_have_no_problem(any_meeting):
    yaw, microphones = any_meeting.yaw(), any_meeting.scene.microphones
    for start_s, duration_s in [(0, 0.005), (3, 0.3), *((start, 5) for start in range(0, 45, 5))]:
        clip = any_meeting.audio[start_s * 16000 :][: round(duration_s * 16000)]
        assert check_recording(clip, microphones, replace(yaw, time=yaw.time - start_s))[1] == {}


@pytest.mark.parametrize("rate", [8000, 44100])
def test_other_rates_find_only_real_faults(head_meeting, rate):
    audio = soxr.resample(head_meeting.audio[:320_000], 16000, rate)
    assert check_recording(audio, HEAD, head_meeting.gyro(), rate=rate)[1] == {}
    assert list(check_recording(audio * [1, -1], HEAD, rate=rate)[1]) == ["inverted_channel"]


@pytest.mark.parametrize("level", [1, 1e-3])
def test_quiet_room_has_no_problem(head_meeting, level):
    assert check_recording(generate_noise(20) * level, HEAD, head_meeting.gyro())[1] == {}


@pytest.mark.parametrize(
    ("microphones", "options"),
    [
        (HEAD, {"talkers": 1, "walkers": 1, "head": "follow", "motor_db": 0}),
        (HEAD, {"spread_deg": 360, "head": "still", "overlap": 0.5}),
        (HEAD, {"talkers": 3, "drive": True, "dialogue": True}),
        (SQUARE, {"talkers": 2, "walkers": 2, "sound_count": 5}),
    ],
)
def test_moving_scenes_have_no_problem(microphones, options):
    meeting = simulate(random_scene(25, seed=5, microphones=microphones, **options))
    motion = [item for item in meeting.inputs("gyro") if not isinstance(item, AudioChunk)]
    assert check_recording(meeting.audio, microphones, *motion)[1] == {}


def test_findings_do_not_depend_on_the_chunk_size(head_meeting):
    yaw = head_meeting.yaw()
    results = []
    for size in (160, 100_000):
        tracker, _ = create_spy_tracker()
        tracker.push(replace(yaw, value=np.radians(yaw.value)))
        for chunk in split_into_chunks(head_meeting.audio * np.float32([1, -1]), size):
            tracker.push(chunk)
        tracker.finish()
        results.append(tracker.problems_seen())
    assert results[0] == results[1] and len(results[0]) == 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_arbitrary_rig_and_input_never_raise_while_streaming(seed):
    rng = np.random.default_rng(seed)
    count, rate = rng.choice([2, 3, 4, 6, 16]), rng.choice([8000, 11025, 16000, 48000])
    positions_m = rng.uniform(-1, 1, (count, 3)) * rng.choice([0.01, 0.1, 0.4])
    positions_m[:, : rng.integers(2)] = 0
    length = 11 * rate + rng.integers(rate)
    bursts = rng.normal(size=length) * (np.arange(length) % (rate // 5) < rate // 20)
    audio = np.column_stack([np.roll(bursts, rng.integers(-9, 9)) for _ in range(count)])
    audio += rng.normal(0, 0.01, audio.shape)
    audio *= rng.choice([1, 1, 1, -1], count) * 10.0 ** rng.integers(-5, 5)
    time = np.sort(rng.uniform(0, 12, 600))
    values = np.cumsum(rng.normal(size=600)) * 10.0 ** rng.integers(-3, 2)
    tracker, _ = create_spy_tracker(None, Microphones(positions_m), {"A": 0.3, "B": -1.0})
    tracker.push(Motion(rng.choice(["yaw", "gyro"]), time, values), AudioChunk(audio, rate))
    tracker.finish()
    assert all(problem.message.endswith(".") for problem in tracker.problems_seen())


@pytest.mark.parametrize("microphones", [HEAD, SQUARE])
def test_random_seats_all_round_are_neither_mirrored_nor_reordered(microphones):
    model, rng = ArrayModel(microphones), np.random.default_rng(0)
    rig = Rig(microphones, model, 16000, tuple(range(microphones.count)), Correction())
    for _ in range(1000):
        seats = rng.uniform(-np.pi, np.pi, rng.integers(2, 7))
        turn_count = rng.integers(4, 25)
        yaw = np.repeat(rng.uniform(-1, 1, turn_count) * rng.integers(2), 15)
        azimuth = np.repeat(rng.choice(seats, turn_count), 15) + rng.normal(0, 0.03, len(yaw))
        toward = np.column_stack([np.cos(azimuth - yaw), np.sin(azimuth - yaw), 0 * yaw])
        direction = model.compute_directions(toward @ model.delay_matrix.T)
        room_map = RoomMap(np.arange(len(yaw)) / 4, direction, yaw)
        assert not check_seats(room_map, dict(enumerate(seats)), rig)
        assert not check_order_change(room_map, rig)


def test_followed_walker_is_not_a_gain_error():
    options = {"walkers": 1, "head": "follow", "motor_db": -5, "microphones": SQUARE}
    meeting = simulate(random_scene(120, 1, seed=301, **options))
    assert check_recording(meeting.audio, SQUARE, meeting.yaw())[1] == {}

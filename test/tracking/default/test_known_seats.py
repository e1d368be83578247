"""The default method with a seat file, on every kind of head motion."""

from dataclasses import replace

import numpy as np
import pytest
from tracker_runner import compute_angle_error_deg, run_tracker

from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker


@pytest.fixture(scope="module")
def minute(random_meeting):
    return random_meeting(60, 4, seed=3, spread_deg=110, head="follow")


def test_exact_yaw_gives_the_right_seat_and_turns(minute):
    result = run_tracker(minute, seats=True)
    assert result.compute_frame_error(minute.truth) < 5.5
    misses = [
        min(max(abs(a - start), abs(b - end)) for who, a, b in result.turns if who == name)
        for name, start, end in minute.truth.turns
    ]
    assert np.median(misses) < 0.12 and np.mean(np.less(misses, 0.25)) > 0.75


@pytest.mark.parametrize(("bias_deg_s", "scale"), [(1.5, 1.02), (-2.5, 0.97)])
def test_a_gyros_bias_and_scale_are_learned(minute, bias_deg_s, scale):
    result = run_tracker(minute, minute.gyro(bias_deg_s, scale), seats=True)
    assert result.compute_frame_error(minute.truth) < 6.5
    assert result.compute_yaw_error(minute.truth)[result.mask_interval(20, 60)].mean() < 2


@pytest.mark.parametrize("stated", [45, None])
def test_very_noisy_yaw_works_whether_or_not_its_noise_is_stated(minute, stated):
    result = run_tracker(minute, minute.yaw(45), seats=True, pose_noise_deg=stated)
    assert result.compute_frame_error(minute.truth) < 8
    assert np.median(result.compute_yaw_error(minute.truth)) < 4


def test_a_turning_head_is_followed_from_sound_alone():
    turns = [("A", 0.2, 4), ("B", 4, 8), ("C", 8, 12), ("A", 12, 16)]
    talkers = [Talker("A", -45), Talker("B", 5), Talker("C", 40)]
    yaw = [(1, 0), (2, -35), (5, -35), (6, 20), (9.5, 20), (10.5, -10)]
    meeting = simulate(Scene(16, talkers, turns, yaw))
    result = run_tracker(meeting, None, seats=True)
    assert result.compute_frame_error(meeting.truth) < 10
    assert np.median(result.compute_yaw_error(meeting.truth)) < 5
    assert np.ptp(run_tracker(meeting, None, seats=True, fixed_head=True).yaw[:100]) < 5


def simulate_round_robin(seats_deg, rounds, **scene):
    names = "ABCDE"[: len(seats_deg)]
    talkers = [
        Talker(name, seat, sway_deg=1.5) for name, seat in zip(names, seats_deg, strict=True)
    ]
    turns = [(name, 0.3 + 2.5 * k, 2.5 + 2.5 * k) for k, name in enumerate(names * rounds)]
    yaw = [(t, 25 * np.sin(2.4 * (t // 4))) for t in np.arange(0, turns[-1][2], 2.0)]
    return simulate(Scene(turns[-1][2] + 0.5, talkers, turns, yaw, **scene))


@pytest.mark.parametrize("seats_deg", [(-60, -30, 0, 30, 60), (-55, -10, 20, 65)])
@pytest.mark.parametrize("error_deg", [30, -30])
@pytest.mark.parametrize("kind", ["yaw", "gyro"])
def test_an_error_in_the_pose_is_undone_once_every_seat_has_spoken(seats_deg, error_deg, kind):
    meeting, lap_s = simulate_round_robin(seats_deg, 3), 2.5 * len(seats_deg)
    motion = getattr(meeting, kind)()
    slipped = np.clip((motion.time - lap_s) / (0.01 if kind == "yaw" else 0.3), 0, 1)
    error = slipped if kind == "yaw" else np.gradient(slipped, motion.time)
    result = run_tracker(
        meeting, replace(motion, value=motion.value + np.radians(error_deg) * error), True
    )
    assert result.compute_frame_error(meeting.truth, start=2 * lap_s) < 6
    assert result.compute_yaw_error(meeting.truth)[-100:].mean() < 4
    assert list(result.places) == meeting.truth.names


def test_a_wrong_start_yaw_is_corrected():
    meeting = simulate_round_robin((-55, -10, 20, 65), 3)
    result = run_tracker(meeting, "gyro", seats=True, start_yaw_deg=100)
    assert result.compute_frame_error(meeting.truth, start=20) < 6
    assert list(result.places) == meeting.truth.names


def test_seats_that_are_some_degrees_off_keep_their_names_and_are_corrected():
    meeting = simulate_round_robin((-50, -5, 45), 3)
    result = run_tracker(meeting, seats={"A": -42, "B": -14, "C": 52})
    assert result.compute_frame_error(meeting.truth) < 6
    assert compute_angle_error_deg(list(result.places.values()), [-50, -5, 45]).max() < 4


@pytest.mark.parametrize("unseated_deg", [17, 70])  # the second continues the row of seats
def test_unseated_talker_is_discovered_and_moves_no_seat(unseated_deg):
    meeting = simulate_round_robin((-35, 0, 35, unseated_deg), 3)
    result = run_tracker(meeting, seats={"A": -35, "B": 0, "C": 35})
    *seated, discovered = result.places
    assert seated == ["A", "B", "C"] and discovered.startswith("speaker")
    assert (
        compute_angle_error_deg(list(result.places.values()), [-35, 0, 35, unseated_deg]).max() < 8
    )
    assert result.compute_yaw_error(meeting.truth).max() < 1


def test_a_gyro_that_stops_for_five_seconds_is_bridged(minute):
    gyro = minute.gyro()
    kept = (gyro.time < 20) | (gyro.time > 25)
    result = run_tracker(
        minute, replace(gyro, time=gyro.time[kept], value=gyro.value[kept]), seats=True
    )
    assert result.compute_frame_error(minute.truth, start=40) < 6

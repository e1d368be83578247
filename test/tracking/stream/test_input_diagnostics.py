import numpy as np
import pytest
from method_spy import (
    create_spy_tracker,
    generate_noise,
    sort_by_arrival_time,
    split_into_chunks,
    split_motion_samples,
)

from robot_audition.io.microphone_file import load_microphones
from robot_audition.tracking.inputs import AudioChunk, Motion
from robot_audition.tracking.tracker import Tracker


def with_nan(samples):
    samples = samples.copy()
    samples[::5000] = np.nan
    return samples


FAULTS = {
    "silence": (np.zeros_like, "Every channel"),
    "duplicate_channel": (lambda x: x[:, [0, 0]], "1 (right ear) is a copy of channel 0"),
    "dead_channel": (lambda x: x * [1e-3, 1] + [0.1, 0], "Channel 0 (left ear) is dead"),
    "invalid_samples": (with_nan, "NaN"),
    "clipping": (lambda x: np.clip(x * 60, -1, 1), "lower the capture gain"),
    "low_level": (lambda x: x * 1e-3, "raise the capture gain"),
}


def get_codes(problems):
    return [problem.code for problem in problems]


def push_to_tracker(items, *args, **options):
    tracker, _ = create_spy_tracker(*args, **options)
    for item in items:
        tracker.push(item)
    return tracker


@pytest.mark.parametrize("size", [160, 40_000])
@pytest.mark.parametrize("code", FAULTS)
def test_a_fault_is_named_and_clears_with_the_signal(meeting, code, size):
    corrupt, words = FAULTS[code]
    tracker = push_to_tracker(split_into_chunks(corrupt(meeting.audio[:64_000]), size))
    assert get_codes(tracker.problems()) == [code]
    assert words in tracker.problems()[0].message
    tracker.push(*split_into_chunks(meeting.audio[64_000:160_000], size, start=4.0))
    assert tracker.problems() == []
    assert get_codes(tracker.problems_seen()) == [code] * (code != "low_level")


@pytest.mark.parametrize("code", [*FAULTS, "offset"])
def test_tracking_survives_a_fault_and_recovers(meeting, code):
    corrupt = FAULTS[code][0] if code in FAULTS else lambda x: x + 0.3
    audio = np.concatenate([corrupt(meeting.audio[:80_000]), meeting.audio[80_000:]])
    tracker = Tracker(seats=meeting.truth.seats)
    states = tracker.push(meeting.yaw(), AudioChunk(audio, 16000)).states
    for each in states:
        assert np.isfinite([each.azimuth, each.azimuth_std, each.speaking]).all()
        assert np.isfinite(each.head_yaw).all()
    time = np.concatenate([each.time for each in states])
    active, true = np.concatenate([each.active for each in states]), meeting.truth.active(time)
    assert (active == true)[(time > 7) & (true >= 0)].mean() > 0.8


@pytest.mark.parametrize("change", [lambda x: x, lambda x: x + 0.3, lambda x: x * 3e4])
def test_sound_audio_has_no_problem(meeting, change):
    tracker = push_to_tracker(
        [meeting.gyro(), *split_into_chunks(change(meeting.audio), 4000)], expect_motion=True
    )
    tracker.finish()
    assert tracker.problems_seen() == []


def test_a_fault_names_the_recordings_channel():
    samples = generate_noise(2.1, channels=6) * [0, 1, 1, 0, 1, 0]
    (problem,) = push_to_tracker(
        split_into_chunks(samples, 800), None, load_microphones("respeaker")
    ).problems()
    assert problem.message.startswith("Channel 3 is dead for 2 s of 2:")


def test_dropped_audio_is_counted():
    audio = split_into_chunks(generate_noise(2), 160)
    (problem,) = push_to_tracker(audio[:50] + audio[55:120] + audio[121:]).problems()
    assert problem.message.startswith("0.06 s of audio is missing, in 2 gaps")


def test_an_imu_that_stops_and_returns():
    time = np.r_[0:100, 600:1100] / 100
    items = sort_by_arrival_time(
        split_into_chunks(generate_noise(11), 1600), split_motion_samples("gyro", time, 0 * time)
    )
    tracker, states = create_spy_tracker()[0], {}
    for item in items:
        tracker.push(item)
        if isinstance(item, AudioChunk):
            states[round(item.time, 1)] = get_codes(tracker.problems())
    assert (states[0.9], states[2.5], states[10.5]) == ([], ["no_pose"], [])
    assert "missing for 4.8 s" in tracker.problems_seen()[0].message


def test_no_pose_is_a_problem_only_where_one_is_expected():
    assert get_codes(
        push_to_tracker(split_into_chunks(generate_noise(2), 800), expect_motion=True).problems()
    ) == ["no_pose"]
    assert push_to_tracker(split_into_chunks(generate_noise(2), 800)).problems() == []


def test_a_pose_on_another_clock_is_named():
    pose = Motion("yaw", 1000 + np.arange(200) / 100, np.zeros(200))
    (problem,) = push_to_tracker([pose, *split_into_chunks(generate_noise(2), 800)]).problems()
    assert "1000 s ahead of the audio's" in problem.message


def test_a_pose_that_only_starts_late_is_not_on_another_clock():
    pose = Motion("yaw", 8 + np.arange(5000) / 100, np.zeros(5000))
    (problem,) = push_to_tracker([pose, *split_into_chunks(generate_noise(2), 800)]).problems()
    assert problem.code == "no_pose" and "clock" not in problem.message


def test_a_pose_later_than_the_wait_is_named():
    time = np.arange(300) / 100
    items = sort_by_arrival_time(
        split_into_chunks(generate_noise(3), 160), split_motion_samples("yaw", time, 0 * time), 0.4
    )
    problems = {each.code: each.message for each in push_to_tracker(items[:500]).problems()}
    assert "comes 0.39 s" in problems["late_pose"] and "pose_wait_s" in problems["late_pose"]

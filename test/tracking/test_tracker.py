import re
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from method_spy import (
    MethodSpy,
    assert_same_frames,
    create_spy_tracker,
    generate_noise,
    record_method_inputs,
    sort_by_arrival_time,
    split_into_chunks,
    split_motion_samples,
)

from robot_audition.acoustics.speaker_model import Voiceprint
from robot_audition.errors import InputError
from robot_audition.io.microphone_file import load_microphones
from robot_audition.microphones import Microphones
from robot_audition.settings.stream import StreamSettings
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.tracking.inputs import AudioChunk, Motion, Playback, Position, RobotSpeaking
from robot_audition.tracking.outputs import SoundEvent, Update
from robot_audition.tracking.tracker import Tracker

RATES = [8000, 11025, 16000, 22050, 44100, 192000]
EPOCH = 1_800_000_000.25


def create_sine_motion(seconds, kind="yaw", hz=100, start=0.0):
    time = np.arange(round(seconds * hz) + 1) / hz
    return kind, start + time, np.sin(3 * time)


@pytest.mark.parametrize("rate", RATES)
def test_frames_come_every_10_ms_and_look_20_ms_ahead(rate):
    samples = generate_noise(1, rate)
    spy = record_method_inputs([AudioChunk(samples, rate, 5.0)])
    frame = np.arange(100)
    np.testing.assert_array_equal(spy.frames.time, 5 + frame / 100)
    np.testing.assert_array_equal(spy.frames.end, (frame + 2) * rate // 100)
    np.testing.assert_array_equal(spy.samples[:rate], samples)
    assert np.isnan([spy.frames.yaw, spy.frames.turned]).all()


@pytest.mark.parametrize("seed", range(12))
def test_chunk_size_and_interleaving_change_nothing(seed):
    rng = np.random.default_rng(seed)
    rate, kind = RATES[seed % 5], ["yaw", "gyro", "heading"][seed % 3]
    start, samples = [0.0, EPOCH][seed % 2], generate_noise(2, rate)
    _, time, value = create_sine_motion(2, hz=rng.choice([20, 50, 100, 333]), start=start)
    value = value + rng.normal(0, rng.choice([0, 0.5]), len(value))
    whole = record_method_inputs([Motion(kind, time, value), AudioChunk(samples, rate, start)])
    audio = split_into_chunks(samples, rng.integers(40, 4000), rate, start)
    items = sort_by_arrival_time(
        audio, split_motion_samples(kind, time, value), rng.uniform(-0.5, 0.19)
    )
    chunked = record_method_inputs(items, expect_motion=True)
    assert_same_frames(whole.frames, chunked.frames)
    np.testing.assert_array_equal(whole.samples, chunked.samples)


def test_many_items_in_one_push_equal_one_at_a_time():
    items = sort_by_arrival_time(
        split_into_chunks(generate_noise(2), 160), split_motion_samples(*create_sine_motion(2))
    )
    tracker, passes = create_spy_tracker()
    tracker.push(*items)
    tracker.finish()
    assert_same_frames(passes[0].frames, record_method_inputs(items).frames)


@pytest.mark.parametrize("rate", RATES)
def test_a_recording_cut_short_gives_the_start_of_the_whole(rate):
    samples, pose = generate_noise(1, rate), Motion(*create_sine_motion(1))
    whole = record_method_inputs([pose, AudioChunk(samples, rate)])
    cut = record_method_inputs(
        [Motion(*create_sine_motion(0.6)), AudioChunk(samples[: round(0.603 * rate)], rate)]
    )
    assert_same_frames(whole.frames, cut.frames, 59)
    used = cut.frames.end[58]
    np.testing.assert_array_equal(whole.samples[:used], cut.samples[:used])


def test_the_caller_may_reuse_its_buffer():
    samples, buffer = generate_noise(1), np.empty((160, 2), np.float32)
    tracker, passes = create_spy_tracker(expect_motion=True)
    for index, chunk in enumerate(split_into_chunks(samples, 160)):
        buffer[:] = chunk.samples
        tracker.push(AudioChunk(buffer, 16000, chunk.time + (index == 50)))
    tracker.finish()
    np.testing.assert_array_equal(passes[0].samples[:16000], samples)


@pytest.mark.parametrize(("shape", "got"), [((99,), 1), ((99, 1), 1), ((99, 0), 0), ((99, 6), 6)])
def test_the_wrong_number_of_channels_is_refused_with_both_counts(shape, got):
    with pytest.raises(InputError, match=f"expected 2 audio channels but got {got}:"):
        Tracker().push(AudioChunk(np.zeros(shape), 16000))


@pytest.mark.parametrize("rate", [0, 4000, 16000.5, 10**9])
def test_an_unusable_rate_is_refused_and_the_tracker_goes_on(rate):
    tracker, passes = create_spy_tracker()
    with pytest.raises(InputError, match="sample rate"):
        tracker.push(AudioChunk(generate_noise(1), rate))
    tracker.push(AudioChunk(generate_noise(1), 16000))
    assert len(passes[0].frames.time) == 99


def test_the_respeaker_preset_picks_the_raw_four_of_six():
    six, respeaker = generate_noise(0.5, channels=6), load_microphones("respeaker")
    for samples in six, six[:, 1:5]:
        spy = record_method_inputs([AudioChunk(samples, 16000)], None, respeaker)
        np.testing.assert_array_equal(spy.samples[:8000], six[:, 1:5])


def test_calibration_is_applied_and_nan_becomes_zero():
    samples = generate_noise(0.5)
    samples[5], samples[6] = np.nan, [np.inf, 1e30]
    microphones = Microphones(channels=(1, 0), inverted=(0,), motion_sign=-1, audio_offset_s=0.1)
    spy = record_method_inputs(
        [Motion(*create_sine_motion(1)), AudioChunk(samples, 16000, 0.2)], None, microphones
    )
    assert not spy.samples[5:7].any()
    np.testing.assert_array_equal(spy.samples[7:8000], samples[7:, ::-1] * [-1, 1])
    np.testing.assert_allclose(spy.frames.yaw, -np.sin(3 * (spy.frames.time - 0.1)), atol=1e-6)


def test_a_fixed_head_ignores_its_pose():
    spy = record_method_inputs(
        [Motion(*create_sine_motion(1)), *split_into_chunks(generate_noise(1), 800)],
        TrackerSettings(fixed_head=True),
    )
    assert np.isnan(spy.frames.yaw).all()


def test_audio_waits_for_a_late_pose_until_the_timeout():
    tracker, passes = create_spy_tracker(expect_motion=True)
    tracker.push(*split_into_chunks(generate_noise(1), 160))
    assert passes[0].frames.time[-1] == pytest.approx(1 - 0.01 - 0.25, abs=0.011)
    tracker.push(Motion(*create_sine_motion(0.9)))
    assert passes[0].frames.time[-1] == pytest.approx(0.9)


def test_robot_speaking_flag_covers_its_interval():
    changes = [RobotSpeaking(0.205, True), RobotSpeaking(0.505, False)]
    frames = record_method_inputs([*changes, *split_into_chunks(generate_noise(1), 1000)]).frames
    assert np.flatnonzero(frames.robot_speaking).tolist() == list(range(21, 51))


@pytest.mark.parametrize("size", [160, 30_000])
def test_robot_speaking_expires_unless_it_is_repeated(size):
    settings = TrackerSettings(stream=StreamSettings(robot_speaking_timeout_s=1))
    for flag_times, expected_count in ([0.2], 100), ([0.2, 1.1], 190):
        tracker, passes = create_spy_tracker(settings)
        tracker.push(*[RobotSpeaking(time - 1e-3, True) for time in flag_times])
        for chunk in split_into_chunks(generate_noise(3), size):
            tracker.push(chunk)
        indexes = np.flatnonzero(passes[0].frames.robot_speaking)
        assert (indexes[0], len(indexes)) == (20, pytest.approx(expected_count, abs=1))
        (problem,) = tracker.problems()
        assert problem.code == "robot_speaking_timeout"
        assert "robot_speaking_timeout_s=1 s" in problem.message


def test_a_gap_of_a_day_is_reported_in_full():
    tracker, _ = create_spy_tracker()
    tracker.push(*(AudioChunk(generate_noise(1), 16000, start) for start in (0.0, 86_401.0)))
    (problem,) = tracker.problems_seen()
    assert problem.code == "audio_gaps" and "86400.00 s of audio is missing" in problem.message


class VoiceMethod(MethodSpy):
    def __init__(self, setup):
        super().__init__(setup)
        self.enrolled = setup.enrolled

    def step(self, samples, frames):
        start = frames.time[0]
        return Update(sound_events=[SoundEvent(start, start, 0, 0, 0)], merged={round(start): 9})

    def set_enrolled(self, enrolled):
        self.enrolled = enrolled

    def get_voiceprint(self, speaker_id):
        return list(self.enrolled.values())[speaker_id]


def test_voices_reach_the_method_and_its_events_reach_the_update():
    ann, bob = Voiceprint(np.ones(1), 1.0), Voiceprint(np.ones(1), 2.0)
    tracker = Tracker(method=VoiceMethod, enrolled={"Ann": ann})
    assert tracker.get_voiceprint(0) is None
    update = tracker.push(AudioChunk(generate_noise(2.5), 16000))
    assert [event.start for event in update.sound_events] == [0, 1, 2]
    assert update.merged == {0: 9, 1: 9, 2: 9}
    assert tracker.get_voiceprint(0) is ann
    tracker.set_enrolled({"Bob": bob})
    assert tracker.get_voiceprint(0) is bob
    tracker.reset()
    tracker.push(AudioChunk(generate_noise(0.1), 16000))
    assert tracker.get_voiceprint(0) is bob


@pytest.mark.parametrize("pose_late_s", [-0.3, 0.0, 0.1])
@pytest.mark.parametrize("size", [160, 2720, 16000])
def test_the_second_pass_of_a_loop_equals_the_first(size, pose_late_s):
    audio = split_into_chunks(generate_noise(4), size, start=EPOCH)
    items = sort_by_arrival_time(
        audio, split_motion_samples(*create_sine_motion(4, "gyro", start=EPOCH)), pose_late_s
    )
    ended = []
    tracker, passes = create_spy_tracker(expect_motion=True, on_restart=lambda *e: ended.append(e))
    restarts = sum(tracker.push(item).restarted for item in items * 2)
    tracker.finish()
    assert restarts == len(ended) == 1
    assert_same_frames(passes[0].frames, passes[1].frames)
    np.testing.assert_array_equal(passes[0].samples, passes[1].samples)


def test_sample_rate_change_restarts_tracking():
    tracker, passes = create_spy_tracker()
    tracker.push(AudioChunk(generate_noise(1), 16000, 0.0))
    assert tracker.push(AudioChunk(generate_noise(1, 48000), 48000, 1.0)).restarted
    assert passes[1].frames.end[0] == 960


def test_reset_clears_all_state():
    tracker, passes = create_spy_tracker()
    items = [Motion(*create_sine_motion(1)), *split_into_chunks(generate_noise(1) * 0, 800)]
    for _ in range(2):
        assert not tracker.problems_seen()
        assert not tracker.push(*items).restarted
        tracker.finish()
        tracker.reset()
    assert_same_frames(passes[0].frames, passes[1].frames)


def test_no_audio_gives_an_empty_meeting():
    assert Tracker().finish()[1].turns == []


class NullMethod:
    def step(self, samples, frames):
        return Update()


@pytest.mark.parametrize("audio", [True, False])
def test_memory_stays_flat(audio):
    tracker = Tracker(method=lambda setup: NullMethod())
    chunk, (kind, time, value) = (
        AudioChunk(generate_noise(5, 8000), 8000),
        create_sine_motion(4.999, hz=1000),
    )
    tracker.push(chunk, Motion(kind, time, value))
    tracemalloc.start()
    for start in np.arange(1, 200) * 5.0:
        tracker.push(Motion(kind, start + time, value), *[replace(chunk, time=start)] * audio)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (3e6 if audio else 25e6)


def test_memory_stays_flat_with_every_kind_of_input():
    tracker = Tracker(method=lambda setup: NullMethod())
    samples, (_, time, value) = generate_noise(2, 8000), create_sine_motion(1.99)
    vectors, memory = np.column_stack([value, value, value]), []
    tracker.push(AudioChunk(samples, 8000, -2.0))
    tracemalloc.start()
    for start in np.arange(400) * 2.0:
        tracker.push(
            Motion("gyro", start + time, value, off_axis_rate=vectors[:, :2]),
            Position(start + time, vectors, value),
            Playback(0 * samples[:, 0], 8000, start),
            RobotSpeaking(start, start % 4 == 0),
            AudioChunk(samples, 8000, start),
        )
        memory.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(memory[300:]) < max(memory[200:300]) + 1e5


def test_open_turns_leave_the_tracker_as_it_is(meeting):
    inputs = list(meeting.inputs())
    queried, control = (Tracker(seats=meeting.truth.seats) for _ in range(2))
    for tracker in queried, control:
        tracker.push(*inputs[:10])
    assert queried.open_turns()
    for tracker in queried, control:
        tracker.push(*inputs[10:])
    assert queried.finish()[1] == control.finish()[1]


def test_the_examples_in_the_docs_run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs" / "python-api.md").read_text(encoding="utf-8")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
        assert "speaker" in capsys.readouterr().out
    assert names["meeting"].turns and names["last_voices"]

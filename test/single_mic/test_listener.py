from functools import cache

import numpy as np
import pytest
import soxr
from single_mic_fixtures import POSES, generate_background_noise, get_trained_model, render_speech

from robot_audition.errors import InputError
from robot_audition.io.single_mic.prediction_messages import encode_talker_markers
from robot_audition.settings.single_mic import SingleMicSettings
from robot_audition.single_mic.listener import Listener
from robot_audition.tracking.inputs import AudioChunk, Motion, Playback, Position, RobotSpeaking

START, BOTH = 500.0, [POSES[2], POSES[3]]
TIME = np.arange(0, 7.4, 0.01)


@cache
def render_stream():
    """Utterances from 1 to 3 s and from 4.2 to 6.2 s."""
    parts = [
        generate_background_noise(1),
        render_speech(BOTH[0], 2, 1),
        generate_background_noise(1),
        render_speech(BOTH[1], 2, 1),
        generate_background_noise(1),
    ]
    return np.concatenate(parts)


def split_chunks(size=320, rate=16_000, start=START):
    sound = render_stream() if rate == 16_000 else soxr.resample(render_stream(), 16_000, rate)
    starts = range(0, len(sound), size)
    return [
        AudioChunk(sound[index : index + size, None], rate, start + index / rate)
        for index in starts
    ]


def run_listener(items, **settings):
    listener = Listener(get_trained_model(), SingleMicSettings(**settings))
    return [timed for item in items for timed in listener.push(item)], listener


def list_poses(predictions):
    return list(dict.fromkeys(item.prediction.pose for item in predictions))


def test_utterances_are_found_and_stamped_whatever_the_chunks():
    predictions = run_listener(split_chunks())[0]
    assert list_poses(predictions) == BOTH
    assert (predictions[0].start, predictions[-1].end) == pytest.approx(
        (START + 0.9, START + 6.5), abs=0.2
    )
    other = run_listener(split_chunks(2731))[0]
    assert [item.prediction for item in other] == [item.prediction for item in predictions]
    assert list_poses(run_listener(split_chunks(480, 48_000))[0]) == BOTH


def test_time_may_jump_back_or_skip():
    predictions = run_listener([*split_chunks(), *split_chunks(), *split_chunks(start=9000)])[0]
    first, second, third = np.split(np.array([item.start for item in predictions]), 3)
    assert second == pytest.approx(first)
    assert third == pytest.approx(first - START + 9000)


@pytest.mark.parametrize("kind", ["yaw", "heading", "gyro"])
def test_predictions_are_withheld_while_the_head_is_away(kind):
    yaw = np.pi - 0.02 + np.interp(TIME, [0.2, 0.7, 3.4, 3.9], [0, 0.6, 0.6, 0.04])
    value = np.gradient(yaw, TIME) + 0.01 if kind == "gyro" else np.angle(np.exp(1j * yaw))
    predictions, listener = run_listener([Motion(kind, START + TIME, value), *split_chunks()])
    assert list_poses(predictions) == BOTH[1:]
    assert listener.suppressed_count >= 1
    assert not listener.problems()


def test_a_head_that_starts_elsewhere_is_reported_until_home_is_set():
    still = Motion("yaw", START + TIME, np.full(len(TIME), 1.0))
    predictions, listener = run_listener([still, *split_chunks()], enrolled_yaw_deg=0)
    assert not predictions
    assert "57 degrees" in listener.problems()[0].message
    listener.head_monitor.set_home()
    assert list_poses(listener.push(still, *split_chunks())) == BOTH


def test_a_nod_counts_and_slow_drift_does_not():
    nod = np.column_stack([0.4 * (TIME > 3.8), 0 * TIME])
    assert (
        list_poses(
            run_listener([Motion("yaw", START + TIME, 0 * TIME, tilt=nod), *split_chunks()])[0]
        )
        == BOTH[:1]
    )
    hour = np.arange(0, 3600, 0.2)
    assert not run_listener([Motion("heading", hour, np.radians(hour / 60))])[1].problems()


def test_the_robots_own_voice_is_ignored():
    flags = [RobotSpeaking(START + 0.5, True), RobotSpeaking(START + 3.5, False)]
    assert list_poses(run_listener([*flags, *split_chunks()])[0]) == BOTH[1:]


def test_position_and_playback_inputs_are_ignored():
    inputs = [Position(START + TIME, np.zeros((len(TIME), 3))), Playback(np.zeros(160), 16_000)]
    assert list_poses(run_listener([*inputs, *split_chunks()])[0]) == BOTH


def test_the_channel_is_picked_and_a_dead_one_named():
    stereo = [AudioChunk(np.column_stack([0 * render_stream(), render_stream()]), 16_000, START)]
    assert list_poses(run_listener(stereo, channel=1)[0]) == BOTH
    assert [problem.code for problem in run_listener(stereo)[1].problems()] == ["dead_channel"]
    with pytest.raises(InputError, match="2 channels"):
        run_listener(stereo, channel=2)


def test_arrow_marker_has_the_talkers_position_and_orientation():
    predictions = run_listener(split_chunks())[0][0]  # at 40 degrees
    arrow = next(
        m for m in encode_talker_markers(predictions, "head", 2)["markers"] if m["ns"] == "facing"
    )
    tail, tip = (complex(item["x"], item["y"]) for item in arrow["points"])
    assert tail == pytest.approx(2 * np.exp(1j * np.radians(40)))
    assert np.angle(tip - tail, deg=True) == pytest.approx(
        40 - 180 + predictions.prediction.orientation_estimate_deg
    )

import numpy as np
import pytest

from robot_audition.errors import InputError
from robot_audition.io.presets import PRESETS
from robot_audition.tracking.inputs import AudioChunk, Motion, Playback, Position
from robot_audition.tracking.tracker import Tracker

SILENCE = np.zeros((1600, 2))


def test_a_presets_name_and_seats_in_degrees_are_refused():
    with pytest.raises(InputError, match="load_microphones"):
        Tracker(microphones="respeaker")
    with pytest.raises(InputError, match=r"'Ann' is at -40.*radians"):
        Tracker(seats={"Bob": 6.2, "Ann": -40})


@pytest.mark.parametrize(
    ("preset", "item", "advice"),
    [
        ("head", SILENCE, r"AudioChunk\(samples, rate\)"),
        ("head", AudioChunk(SILENCE.tolist(), 16_000), "numpy array"),
        ("head", AudioChunk(SILENCE.T, 16_000), "transposed"),
        ("respeaker", AudioChunk(np.zeros((6, 1600)), 16_000), "transposed"),
        ("respeaker", AudioChunk(SILENCE, 16_000), "got 2: the chosen microphones do not fit"),
        ("head", Motion("gyro", 0.1, "fast"), "give numbers"),
        ("head", Motion("gyro", 0.1, None), "Motion.value is None"),
        ("head", Motion("compass", 0.1, 0.2), "Motion.kind='compass'"),
        ("head", Motion("yaw", [0.1, 0.2], [0.2]), r"Motion.value has shape \(1,\) for 2 times"),
        ("head", Position(0.1, (1.0, 2.0)), r"Position.value .* expected \(1, 3\)"),
        ("head", Position(np.arange(5.0), np.zeros((3, 5))), r"expected \(5, 3\)"),
        ("head", Playback(SILENCE, 16_000), r"Playback.samples .* \.mean\(axis=1\)"),
        ("head", Playback(np.zeros(9, np.int16), 16_000), "give floats"),
        ("head", Playback(np.zeros(9), 16), "Playback.rate=16"),
    ],
)
def test_invalid_input_error_names_the_fix(preset, item, advice):
    tracker = Tracker(microphones=PRESETS[preset])
    for _ in range(2):
        with pytest.raises(InputError, match=advice):
            tracker.push(item)


def test_motion_may_be_plain_numbers():
    motion = Motion("yaw", 0.0, 0.2, 0.001, (0, 0)), Motion("yaw", [0.05, 0.1], [0.2, 0.2])
    update = Tracker().push(*motion, AudioChunk(SILENCE, 16_000, 0.0))
    assert update.states[-1].head_yaw[-1] == pytest.approx(0.2, abs=0.02)

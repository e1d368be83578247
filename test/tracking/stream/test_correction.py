import numpy as np
import pytest
from method_spy import generate_noise, record_method_inputs, split_into_chunks

from robot_audition.geometry import wrap_angle
from robot_audition.tracking import frame_pipeline
from robot_audition.tracking.inputs import AudioChunk, Motion
from robot_audition.tracking.stream.correction import Correction
from robot_audition.tracking.tracker import Tracker

SAMPLES = generate_noise(4)
TIMES = np.arange(600) / 100


@pytest.fixture
def checks(monkeypatch):
    """Replaces the consistency check by one that returns `corrections[block_index]`."""
    created = []

    class ScriptedCheck:
        corrections = {}  # noqa: RUF012

        def __init__(self, *_):
            self.blocks = []
            created.append(self)

        def process_block(self, samples, frames, off_axis_turned):
            self.blocks.append((samples, frames, off_axis_turned))
            return self.corrections.get(len(self.blocks) - 1)

        def finish(self):
            pass

    monkeypatch.setattr(frame_pipeline, "ConsistencyCheck", ScriptedCheck)
    return ScriptedCheck.corrections, created


@pytest.mark.parametrize("size", [160, 1001, 64_000])
def test_correction_applies_from_the_next_block_and_the_check_sees_raw_input(checks, size):
    corrections, created = checks
    corrections[1] = Correction((1, 0), (-1, 1), (0, 3), drop_motion=True)
    motion = Motion("gyro", TIMES, 0 * TIMES + 1, off_axis_rate=np.outer(0 * TIMES + 1, [2, 3]))
    spy = record_method_inputs([motion, *split_into_chunks(SAMPLES, size)])
    boundary = 201 * 160
    np.testing.assert_array_equal(spy.samples[:boundary], SAMPLES[:boundary])
    np.testing.assert_array_equal(spy.samples[boundary:64_000, 0], -SAMPLES[boundary:, 1])
    np.testing.assert_array_equal(spy.samples[boundary + 3 : 64_000, 1], SAMPLES[boundary:-3, 0])
    assert np.flatnonzero(np.isfinite(spy.frames.turned)).tolist() == list(range(1, 200))

    samples, frames, off_axis_turned = zip(*created[0].blocks, strict=True)
    np.testing.assert_array_equal(np.concatenate(samples)[:64_000], SAMPLES)
    assert [block.end[-1] for block in frames] == [len(block) for block in samples]
    np.testing.assert_allclose(frames[-1].turned, 0.01)
    np.testing.assert_allclose(off_axis_turned[-1], [[0.02, 0.03]] * 100)


@pytest.mark.parametrize("scale", [-1, np.pi / 180, 180 / np.pi])
@pytest.mark.parametrize("kind", ["yaw", "gyro"])
def test_motion_scale_delay_and_drift_are_undone(checks, kind, scale):
    value = wrap_angle(3 + np.sin(2 * TIMES)) if kind == "yaw" else 2 * np.cos(2 * TIMES)
    if scale == np.pi / 180 and kind == "yaw":
        value = np.unwrap(value)
    motion = Motion(kind, 0.4 + 1.001 * TIMES, value / scale)
    correction = Correction(motion_scale=scale, motion_delay_s=0.4, motion_drift=0.001)
    frames = record_method_inputs(
        [motion, AudioChunk(SAMPLES, 16000)], correction=correction
    ).frames
    yaw = frames.yaw if kind == "yaw" else 3 + np.nancumsum(frames.turned)
    assert np.abs(wrap_angle(yaw - 3 - np.sin(2 * frames.time)))[20:].max() < 0.003


def test_min_azimuth_std_bounds_the_published_deviations(checks):
    tracker = Tracker(seats={"Ann": 0.5}, correction=Correction(min_azimuth_std=0.7))
    (states,) = tracker.push(AudioChunk(SAMPLES[:8000], 16000)).states
    assert states.azimuth_std.min() == tracker.finish()[1].places[0].azimuth_std == 0.7

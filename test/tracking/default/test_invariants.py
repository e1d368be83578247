"""What must not change the default method's result."""

from dataclasses import replace

import numpy as np
import pytest
from tracker_runner import TrackingResult, compute_angle_error_deg, run_tracker

from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker
from robot_audition.tracking.inputs import AudioChunk

SCENE = Scene(
    6,
    [Talker("A", 30), Talker("B", -35)],
    [("A", 0.5, 2.8), ("B", 3.2, 5.5)],
    [(1.2, 0), (1.9, 25), (4, 25), (4.6, -10)],
)


@pytest.fixture(scope="module")
def short():
    return simulate(SCENE)


def assert_same_result(one, other, frames=None):
    for field in "name", "azimuth", "std", "yaw":
        np.testing.assert_array_equal(getattr(one, field)[:frames], getattr(other, field)[:frames])


@pytest.mark.parametrize(("motion", "seats"), [("gyro", None), ("yaw", True), (None, True)])
def test_chunk_size(short, motion, seats):
    whole = run_tracker(short, motion, seats, chunk_s=6)
    for chunk_s in 0.01, 0.0313, 0.17:
        chunked = run_tracker(short, motion, seats, chunk_s=chunk_s)
        assert_same_result(whole, chunked)
        assert chunked.turns == whole.turns


def test_the_seed_fixes_the_particles(short):
    first, again, other = (run_tracker(short, None, True, seed=seed) for seed in (1, 1, 2))
    assert_same_result(first, again)
    assert not np.array_equal(first.yaw, other.yaw)


@pytest.mark.parametrize("rate", [8_000, 22_050, 44_100, 48_000])
def test_sample_rate_and_look_ahead(short, rate):
    meeting = simulate(replace(SCENE, rate=rate))
    whole, reference = run_tracker(meeting), run_tracker(short)
    assert (
        compute_angle_error_deg(list(whole.places.values()), list(reference.places.values())).max()
        < 2
    )
    times = [[turn[1:] for turn in result.turns] for result in (whole, reference)]
    np.testing.assert_allclose(*times, atol=0.05 if rate > 8_000 else 0.15)
    cut = run_tracker(replace(meeting, audio=meeting.audio[: int(3.5 * rate)]))
    assert_same_result(cut, whole, frames=348)


def test_mirroring(short):
    yaw = short.yaw()
    mirrored = run_tracker(
        replace(short, audio=short.audio[:, ::-1]), replace(yaw, value=-yaw.value)
    )
    reference = run_tracker(short)
    assert np.mean(mirrored.name == reference.name) > 0.99
    assert np.nanmedian(compute_angle_error_deg(mirrored.azimuth, -reference.azimuth)) < 0.1


def test_a_shift_in_time(short):
    start = 1.8e9
    late, reference = TrackingResult(short.inputs("gyro", start=start)), run_tracker(short, "gyro")
    assert np.array_equal(late.name, reference.name)
    np.testing.assert_allclose(late.azimuth, reference.azimuth, atol=0.05)
    np.testing.assert_allclose(late.turns[0][1] - start, reference.turns[0][1], atol=1e-4)


def test_level(short):
    faint, reference = (
        run_tracker(replace(short, audio=short.audio * np.float32(2**-10))),
        run_tracker(short),
    )
    assert np.mean(faint.name == reference.name) > 0.99


@pytest.mark.parametrize("fault", ["zeros", "dead", "same", "nan", "clipped", "offset", "huge"])
def test_tracking_recovers_after_faulty_audio(short, fault):
    bad = short.audio[:32_000].copy()
    bad = {
        "zeros": 0 * bad,
        "dead": bad * [1, 0],
        "same": bad[:, [0, 0]] * 0.001,
        "nan": np.where(bad > 0, np.nan, bad),
        "clipped": np.clip(300 * bad, -1, 1),
        "offset": bad + 0.5,
        "huge": bad * 1e30,
    }[fault]
    still = simulate(replace(SCENE, yaw_deg=0.0)).audio
    result = TrackingResult([AudioChunk(np.concatenate([bad, still]).astype(np.float32), 16_000)])
    assert all(np.isfinite([s.azimuth, s.azimuth_std, s.speaking]).all() for s in result.states)
    assert (
        np.nanmedian(compute_angle_error_deg(result.azimuth[result.mask_interval(5.7, 7.4)], -35))
        < 4
    )

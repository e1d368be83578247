import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from method_spy import (
    assert_same_frames,
    create_spy_tracker,
    generate_noise,
    record_method_inputs,
    split_into_chunks,
)

from robot_audition.tracking.inputs import AudioChunk

YEARS_S = 1e8


def shift_timestamps(audio, errors):
    return [
        replace(chunk, time=chunk.time + error) for chunk, error in zip(audio, errors, strict=True)
    ]


def test_unstamped_audio_follows_on():
    audio = split_into_chunks(generate_noise(1), 333)
    assert_same_frames(
        record_method_inputs(audio).frames,
        record_method_inputs([replace(c, time=None) for c in audio]).frames,
    )


@pytest.mark.parametrize("size", [160, 2720])
@pytest.mark.parametrize("shape", ["normal", "exponential"])
def test_jitter_does_not_affect_frame_times(size, shape):
    audio, rng = split_into_chunks(generate_noise(20), size), np.random.default_rng(size)
    errors = getattr(rng, shape)(scale=0.008, size=len(audio))
    frames = record_method_inputs(shift_timestamps(audio, errors)).frames
    assert not frames.lost.any()
    assert np.abs(np.diff(frames.time) - 0.01).max() < 0.001
    assert np.abs(frames.time - np.arange(2000) / 100 - errors.mean())[300:].max() < 0.01


@pytest.mark.parametrize("stall_s", [0.2, 3.0])
def test_a_stall_and_its_burst_are_no_gap(stall_s):
    audio = split_into_chunks(generate_noise(5), 160)
    errors = [max(1 + stall_s - chunk.time, 0) * (chunk.time >= 1) for chunk in audio]
    frames = record_method_inputs(shift_timestamps(audio, errors)).frames
    assert not frames.lost.any()
    np.testing.assert_allclose(frames.time, np.arange(500) / 100, atol=0.002)


def test_audio_that_outruns_its_stamps_does_not_restart():
    audio = split_into_chunks(generate_noise(8), 160)
    frames = record_method_inputs([replace(chunk, time=chunk.time / 4) for chunk in audio]).frames
    assert len(frames.time) == 800 and (np.diff(frames.time) > 0).all()


@pytest.mark.parametrize("drift", [-5e-4, 5e-4])
def test_time_follows_a_drifting_sound_card(drift):
    audio = split_into_chunks(generate_noise(60, 8000), 800, 8000)
    frames = record_method_inputs(
        shift_timestamps(audio, [drift * chunk.time for chunk in audio])
    ).frames
    assert not frames.lost.any()
    np.testing.assert_allclose(frames.time, np.arange(6000) / 100 * (1 + drift), atol=0.001)


@pytest.mark.parametrize(("rate", "size"), [(16000, 160), (22050, 1001), (16000, 2720)])
def test_dropped_chunks_are_replaced_by_zeros(rate, size):
    samples = generate_noise(8, rate)
    audio, expected = split_into_chunks(samples, size, rate), samples.copy()
    dropped = {20, 21, 30, 32, 40}
    for index in dropped:
        expected[index * size : (index + 1) * size] = 0
    spy = record_method_inputs([chunk for index, chunk in enumerate(audio) if index not in dropped])
    np.testing.assert_array_equal(spy.samples[: len(samples)], expected)
    np.testing.assert_array_equal(spy.frames.time, np.arange(800) / 100)
    has_zeros = [not expected[k * rate // 100 : (k + 2) * rate // 100].all() for k in range(800)]
    assert (spy.frames.lost != has_zeros).sum() <= 1


def test_time_stays_right_when_chunks_drop_under_jitter():
    audio, rng = split_into_chunks(generate_noise(20), 160), np.random.default_rng(0)
    stamped = shift_timestamps(audio, rng.normal(0, 0.002, len(audio)))
    frames = record_method_inputs([chunk for chunk in stamped if rng.random() > 0.05]).frames
    assert frames.time[-1] == pytest.approx(19.99, abs=0.02)


@pytest.mark.parametrize("error", [YEARS_S, -YEARS_S, 0.3, np.nan])
def test_single_timestamp_outlier_is_ignored(error):
    audio = split_into_chunks(generate_noise(1), 160)
    with_outlier = shift_timestamps(audio, [error if index == 50 else 0 for index in range(100)])
    assert_same_frames(
        record_method_inputs(with_outlier).frames, record_method_inputs(audio).frames
    )


def test_a_gap_of_years_keeps_time_and_allocates_nothing_for_it():
    tracker, passes = create_spy_tracker()
    tracker.push(AudioChunk(generate_noise(1), 16000, 0.0))
    tracemalloc.start()
    tracker.push(AudioChunk(generate_noise(1), 16000, YEARS_S))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    tracker.finish()
    time = passes[0].frames.time
    assert peak < 10e6 and (np.diff(time) > 0).all()
    np.testing.assert_allclose(time[-100:] - YEARS_S, np.arange(100) / 100, atol=1e-6)

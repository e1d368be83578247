import numpy as np
import pytest
from method_spy import generate_noise, record_method_inputs, split_into_chunks

from robot_audition.errors import InputError
from robot_audition.io.microphone_file import load_microphones
from robot_audition.settings.stream import StreamSettings
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.tracking.inputs import AudioChunk, Playback
from robot_audition.tracking.stream import playback_buffer
from robot_audition.tracking.stream.playback_buffer import PlaybackBuffer
from robot_audition.tracking.tracker import Tracker

RATE, ORIGIN = 16_000, 1_800_000_000.0


def compute_tone(time):
    """One second of two tones that fade in and out."""
    envelope = np.sin(np.pi * np.clip(time, 0, 1)) ** 2
    return envelope * (0.3 * np.sin(2 * np.pi * 440 * time) + 0.2 * np.sin(2 * np.pi * 3100 * time))


def read_reference(buffer, duration_s, step=160):
    starts = range(0, round(duration_s * RATE), step)
    return np.concatenate([buffer.read_reference(start, step, RATE, ORIGIN) for start in starts])


@pytest.mark.parametrize("rate", [8000, 16_000, 22_050, 48_000])
@pytest.mark.parametrize("chunk_size", [333, 100_000])
@pytest.mark.parametrize("stamps", ["exact", "jittery", "all at once"])
def test_playback_is_resampled_without_delay_or_discontinuity(rate, chunk_size, stamps):
    buffer, samples = PlaybackBuffer(), compute_tone(np.arange(rate) / rate)
    rng = np.random.default_rng(0)
    for start in range(0, rate, chunk_size):
        offset_s = {"exact": start / rate, "jittery": start / rate + rng.uniform(-0.02, 0.02)}
        stamp = ORIGIN + 0.25 + (offset_s.get(stamps, 0.0) if start else 0.0)
        buffer.add_playback(Playback(samples[start : start + chunk_size], rate, stamp), None)
    expected = compute_tone(np.arange(2 * RATE) / RATE - 0.25)
    np.testing.assert_allclose(read_reference(buffer, 2), expected, atol=2e-3)
    assert not buffer.has_pending


def test_playback_without_times_starts_with_the_audio_or_after_a_pause_at_its_end():
    buffer, ones = PlaybackBuffer(), np.ones(1600)
    buffer.add_playback(Playback(ones, RATE), None)
    buffer.add_playback(Playback(2 * ones, RATE), None)
    assert read_reference(buffer, 0.3, 1600)[::1600].tolist() == [1, 2, 0]
    buffer.add_playback(Playback(3 * ones, RATE), (ORIGIN + 4.9, ORIGIN + 5))
    reference = buffer.read_reference(4 * RATE, 2 * RATE, RATE, ORIGIN)
    assert np.flatnonzero(reference == 3).tolist() == list(range(RATE, RATE + 1600))


def test_a_stream_with_a_fast_clock_does_not_fall_behind_its_timestamps():
    buffer = PlaybackBuffer()
    for index in range(1000):
        samples = np.full(320, float(index == 999))
        buffer.add_playback(Playback(samples, RATE, ORIGIN + index * 0.0198), None)
    start_s = np.flatnonzero(read_reference(buffer, 21, RATE))[0] / RATE
    assert start_s == pytest.approx(999 * 0.0198, abs=0.07)


def test_a_timestamp_years_ahead_does_not_block_later_playback():
    buffer = PlaybackBuffer()
    for stamp in ORIGIN + 1e8, ORIGIN + 0.5:
        buffer.add_playback(Playback(np.ones(160), RATE, stamp), None)
    assert np.flatnonzero(read_reference(buffer, 1)).tolist() == list(range(8000, 8160))


def test_pending_playback_is_bounded(monkeypatch):
    monkeypatch.setattr(playback_buffer, "MAX_PENDING_S", 2.0)
    buffer = PlaybackBuffer()
    for _ in range(10):
        buffer.add_playback(Playback(np.ones(RATE), RATE), None)
    assert read_reference(buffer, 10, RATE)[::RATE].tolist() == [0] * 7 + [1] * 3


@pytest.mark.parametrize("chunk_size", [160, 20_000])
@pytest.mark.parametrize("is_loopback", [False, True])
def test_the_method_gets_audio_without_the_echo(chunk_size, is_loopback):
    played = generate_noise(3, channels=1, seed=1)[:, 0] * (np.arange(3 * RATE) >= RATE // 2)
    captured = np.outer(np.roll(played, 800) * (np.arange(3 * RATE) > 800), [0.5, 0.3])
    captured += generate_noise(3) / 300
    if is_loopback:
        settings = TrackerSettings(stream=StreamSettings(playback_channel=0))
        items = split_into_chunks(np.column_stack([played, captured]), chunk_size, start=ORIGIN)
    else:
        settings = None
        items = [Playback(played, RATE), *split_into_chunks(captured, chunk_size, start=ORIGIN)]
    spy = record_method_inputs(items, settings)
    assert not spy.frames.robot_speaking[:45].any() and spy.frames.robot_speaking[55:].all()
    assert spy.frames.echo_cancelled[150:].all()
    assert np.std(spy.samples[2 * RATE : 3 * RATE - 320]) < 0.1 * np.std(captured[2 * RATE :])


@pytest.mark.parametrize(
    ("preset", "channel", "message"),
    [
        ("head", 6, "expected 0 to 5"),
        ("respeaker", 2, "is a microphone"),
        ("head", 5, "got 5 besides"),
    ],
)
def test_an_invalid_playback_channel_is_named(preset, channel, message):
    settings = TrackerSettings(stream=StreamSettings(playback_channel=channel))
    with pytest.raises(InputError, match=message):
        Tracker(settings, load_microphones(preset)).push(AudioChunk(np.zeros((160, 6)), RATE))

import numpy as np
import pytest
import soxr
from echo_scenes import (
    NOISE_STD,
    RATE,
    cancel_echo,
    compute_power_ratio_db,
    create_noise,
    create_speech,
    render_echo,
)

from robot_audition.acoustics.echo.block_loop import CANCELLED, PLAYING
from robot_audition.acoustics.echo.canceller import EchoCanceller
from robot_audition.acoustics.echo.kalman_filter import KALMAN_FILTER, PARTITION_COUNT, predict_echo
from robot_audition.errors import InputError


def measure_erle_db(echo, reference, start_s, near_end=0, rate=RATE):
    """Echo over residual echo from `start_s` on. Damage to `near_end` counts as residual."""
    others = create_noise(echo.shape) + near_end
    output, _, _ = cancel_echo(echo + others, reference, rate)
    start = round(start_s * rate)
    return compute_power_ratio_db(echo[start:], (output - others)[start:])


def concatenate_at_time(before, after, time_s):
    return np.concatenate([before[: round(time_s * RATE)], after[round(time_s * RATE) :]])


@pytest.mark.parametrize("delay_s", [0.0, 0.002, 0.13, 0.5])
def test_unknown_delay_is_found_and_echo_is_cancelled(delay_s):
    reference = create_speech(0, 6)
    echo = render_echo(reference, delay_s)
    assert cancel_echo(echo, reference)[2].delay_s == pytest.approx(delay_s, abs=0.0006)
    assert measure_erle_db(echo, reference, 4) > 24


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 44100, 48000])
def test_echo_is_cancelled_at_any_rate(rate):
    reference = create_speech(0, 6, rate=rate)
    assert measure_erle_db(render_echo(reference, 0.1, rate=rate), reference, 4, rate=rate) > 22


def test_double_talk_keeps_the_near_end_waveform_in_every_channel():
    reference, near_end = create_speech(0, 8), render_echo(create_speech(1, 8), 0, 4, seed=5) / 4
    echo = render_echo(reference, 0.1, 4)
    assert measure_erle_db(echo, reference, 4, near_end) > 20


@pytest.mark.parametrize("drift_ppm", [-300, 30, 100])
def test_clock_drift_is_compensated(drift_ppm):
    reference = create_speech(0, 16, [(0, 8), (12, 16)])
    played = np.resize(soxr.resample(reference, 1e6, 1e6 + drift_ppm), len(reference))
    assert measure_erle_db(render_echo(played, 0.1), reference, 12.5) > 22


def test_loudspeaker_distortion_is_modelled():
    reference = create_speech(0, 10)
    played = np.tanh(4 * reference) / 4
    linear_limit_db = compute_power_ratio_db(
        played, played - reference * (played @ reference) / (reference @ reference)
    )
    assert measure_erle_db(render_echo(played, 0.1), reference, 7) > linear_limit_db + 5


@pytest.mark.parametrize(
    "change", [{"seed": 3}, {"delay_s": 0.3}, {"delay_s": 0.02}], ids=["path", "later", "earlier"]
)
@pytest.mark.parametrize("intervals", [[(0, 10)], [(0, 4), (6, 10)]], ids=["playing", "paused"])
def test_filter_recovers_and_residual_power_covers_a_change(change, intervals):
    reference = create_speech(0, 10, intervals)
    changed = render_echo(reference, **{"delay_s": 0.1} | change)
    echo = concatenate_at_time(render_echo(reference, 0.1), changed, 5.5)
    noise = create_noise(echo.shape)
    output, status, _ = cancel_echo(echo + noise, reference)
    assert compute_power_ratio_db(echo[-RATE:], (output - noise)[-RATE:]) > 15

    true_power = ((output - noise) ** 2).reshape(len(status), -1).mean(axis=1)
    estimate = status[:, :PLAYING].sum(axis=1)
    is_underestimated = true_power > 4 * (
        np.maximum(estimate, np.roll(estimate, -1)) + NOISE_STD**2
    )
    assert is_underestimated.mean() < 0.02
    assert estimate[-100:].mean() < 6 * true_power[-100:].mean()


def test_chunk_size_does_not_change_the_result():
    reference = create_speech(0, 3, rate=22050)
    samples = render_echo(reference, 0.1, rate=22050)
    expected = cancel_echo(samples, reference, 22050, 300)
    for frames_per_call in (1, 7):
        result = cancel_echo(samples, reference, 22050, frames_per_call)
        np.testing.assert_array_equal(result[0], expected[0])
        np.testing.assert_array_equal(result[1], expected[1])


def test_audio_is_unchanged_outside_playback():
    reference = create_speech(0, 6, [(1, 3)])
    samples = render_echo(reference, 0.1) + render_echo(create_speech(1, 6), 0, seed=2) / 4
    output, status, canceller = cancel_echo(samples, reference)
    for span in (slice(0, 100), slice(360, None)):
        assert not status[span].any()
        np.testing.assert_array_equal(*(x.reshape(600, -1)[span] for x in (output, samples)))
    assert status[200:330, [PLAYING, CANCELLED]].all()
    assert not canceller.is_active


def test_unrelated_reference_is_never_subtracted():
    samples = render_echo(create_speech(1, 6), 0)
    output, status, canceller = cancel_echo(samples, create_speech(0, 6))
    np.testing.assert_array_equal(output, samples)
    assert canceller.delay_s is None
    assert not status[:, CANCELLED].any()


def test_lost_frames_and_a_dead_channel_stay_silent():
    reference, lost = create_speech(0, 6), np.zeros(600, bool)
    samples = render_echo(reference, 0.1, 3)
    samples[400 * 160 : 450 * 160], samples[3 * RATE :, 2], lost[400:453] = 0, 0, True
    output, _, _ = cancel_echo(samples, reference, lost=lost)
    assert not output[400 * 160 : 450 * 160].any()
    assert not output[303 * 160 :, 2].any()
    assert compute_power_ratio_db(samples[460 * 160 :], output[460 * 160 :]) > 22


def test_muted_loudspeaker_does_not_add_an_inverted_echo():
    reference = create_speech(0, 7)
    noise = create_noise((len(reference), 2))
    echo = concatenate_at_time(render_echo(reference, 0.1), 0 * noise, 4)
    output, _, _ = cancel_echo(echo + noise, reference)
    assert compute_power_ratio_db(output[round(4.3 * RATE) :], noise) < 3


def test_too_many_channels_are_refused():
    with pytest.raises(InputError, match="channel_count=17"):
        EchoCanceller(RATE, 17)


def test_predict_echo_matches_the_plain_formula():
    rng, kalman = np.random.default_rng(0), np.zeros(1, KALMAN_FILTER)[0]
    for name in ("weights", "references"):
        kalman[name] = rng.standard_normal(kalman[name].shape)
    kalman["channel_count"], kalman["newest"] = 3, PARTITION_COUNT - 5
    predict_echo(kalman)
    weights, references, echo = (
        kalman[name][..., 0, :] + 1j * kalman[name][..., 1, :]
        for name in ("weights", "references", "echo")
    )
    expected = np.einsum("pck,pk->ck", weights[:, :3], np.roll(references, 5, axis=0))
    np.testing.assert_allclose(echo[:3], expected, atol=1e-4)

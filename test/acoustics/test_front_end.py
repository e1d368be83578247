"""The front end's kernels against the plain formulas."""

import numpy as np
import pytest
from scipy import fft

from robot_audition.acoustics import bin_features, polyphase, stft
from robot_audition.acoustics.array_model import build_array_model
from robot_audition.acoustics.bin_weight_network import (
    SOFTPLUS_KNEE,
    compute_bin_weights,
    load_bin_weight_network,
)
from robot_audition.acoustics.masks import FIT_TOLERANCE, NOISE_LIKELIHOOD, compute_masks
from robot_audition.acoustics.srp_phat import SRP, compute_srp, find_srp_peak
from robot_audition.errors import InputError
from robot_audition.geometry import SPEED_OF_SOUND_M_S
from robot_audition.microphones import Microphones

rng = np.random.default_rng(0)


def test_bin_weights_are_a_two_layer_network():
    network, weights = load_bin_weight_network(), np.empty(50, np.float32)
    features = rng.normal(size=(bin_features.BIN_FEATURE_COUNT, 50)).astype(np.float32)
    compute_bin_weights(features, network, weights)
    hidden = np.maximum(network[:-1, :-2] @ features + network[:-1, -2:-1], 0)
    total = network[:-1, -1] @ hidden + network[-1, -1]
    np.testing.assert_allclose(weights, (total + np.sqrt(total**2 + SOFTPLUS_KNEE)) / 2, atol=1e-4)


@pytest.mark.parametrize("rate", [8_000, 16_000, 44_100, 192_000])
def test_resampler_preserves_a_tone_for_any_chunk_size(rate):
    time = np.arange(rate // 10) / rate
    samples = np.sin(2 * np.pi * 1000 * time)[:, None].astype(np.float32)
    taps = np.ascontiguousarray(polyphase.create_filter(rate), np.float32)
    outputs = []
    for chunk_count in (1, 7):
        resampler = np.zeros(1, polyphase.RESAMPLER)[0]
        for chunk in np.array_split(samples, chunk_count):
            polyphase.append_samples(resampler, chunk, rate, taps, taps.shape[1])
        outputs.append(resampler["output"][0])
    np.testing.assert_array_equal(*outputs)
    magnitudes = np.abs(fft.rfft(outputs[0])) / 256
    assert magnitudes[32] == pytest.approx(1, abs=0.01)
    assert np.delete(magnitudes, 32).max() < 0.003


def test_stft_is_the_fft_of_the_newest_windows():
    state = np.zeros(1, stft.STFT)[0]
    history = rng.normal(size=(3, polyphase.HISTORY_LENGTH)).astype(np.float32)
    stft.compute_stft(state, history)
    long = fft.rfft(history * stft.LONG_WINDOW)[:, stft.FIRST_LONG_BIN :][:, : stft.LONG_BIN_COUNT]
    np.testing.assert_allclose(state["long"][:3, 0] + 1j * state["long"][:3, 1], long, atol=1e-5)
    window = history[1, -stft.SHORT_LENGTH - stft.HOP_LENGTH : -stft.HOP_LENGTH]
    short = fft.rfft(window * stft.SHORT_WINDOW)[stft.FIRST_BIN :][: stft.BIN_COUNT]
    np.testing.assert_allclose(state["short"][7, 0] + 1j * state["short"][7, 1], short, atol=1e-5)


def test_onset_features_compare_with_the_running_covariance():
    state, no_echo = np.zeros(1, bin_features.BIN_FEATURE_STATE)[0], np.zeros(stft.BIN_COUNT, "f4")
    bin_features.initialize_bin_features(state, 0.1)
    for spectra in rng.normal(size=(40, 2, 2, stft.BIN_COUNT)).astype(np.float32):
        first, second, real, imaginary = state["slow"].copy()
        assert bin_features.update_bin_features(state, *spectra, 0.0, no_echo)
    x = (spectra[:, 0] + 1j * spectra[:, 1]).T
    loading, cross = bin_features.DIAGONAL_LOADING * (first + second), real + 1j * imaginary
    covariance = np.array([[first + loading, cross], [cross.conj(), second + loading]])
    inverse = np.linalg.inv(covariance.transpose(2, 0, 1))
    for feature, ratio in {
        bin_features.ONSET: (np.abs(x) ** 2).sum(axis=1) / (first + second),
        bin_features.SPATIAL_ONSET: np.einsum("ki,kij,kj->k", x.conj(), inverse, x).real / 2,
    }.items():
        np.testing.assert_allclose(state["features"][feature], np.log2(ratio) / 6, atol=0.016)


def find_peak(model, cross_spectra):
    srp = np.zeros(1, SRP)[0]
    rows = np.concatenate([cross_spectra.real, cross_spectra.imag], axis=1).astype(np.float32)
    compute_srp(srp, model, np.ascontiguousarray(rows))
    find_srp_peak(srp, model, np.zeros(3), 0.0)
    return srp


def test_srp_of_a_head_sums_weighted_cosines_and_peaks_at_the_lateral_angle():
    head, weights = Microphones(), rng.random(stft.BIN_COUNT)
    phases = 2 * np.pi * stft.FREQUENCY_HZ * head.compute_itd(np.array([0.6]), stft.FREQUENCY_HZ)
    srp = find_peak(build_array_model(head, 16_000)[0], weights * np.exp(1j * phases))
    assert srp["doa"][0] == pytest.approx(0.6, abs=0.005)
    assert srp["peak"] == pytest.approx(weights.sum(), rel=0.01)


@pytest.mark.parametrize("extents_m", [(0, 0.1, 0), (0.05, 0.05, 0), (0.1, 0.1, 0.1)])
@pytest.mark.parametrize("count", [5, 16])
def test_srp_of_an_array_peaks_at_the_direction_of_a_plane_wave(extents_m, count):
    positions_m = extents_m * rng.uniform(-1, 1, (count, 3))
    model, direction = build_array_model(Microphones(positions_m), 16_000)[0], [-0.6, 0.64, 0.48]
    first, second = model["pairs"][: model["pair_count"]].T
    delays_s = (positions_m[first] - positions_m[second]) @ direction / SPEED_OF_SOUND_M_S
    srp = find_peak(model, np.exp(2j * np.pi * delays_s[:, None] * stft.FREQUENCY_HZ))
    rank = np.count_nonzero(extents_m)
    assert model["rank"] == rank
    np.testing.assert_allclose(srp["doa"][:rank], (model["axes"] @ direction)[:rank], atol=0.02)


def test_masks_are_posteriors_among_the_sources_and_noise():
    fits, priors = rng.uniform(-1, 1, (3, 40)).astype(np.float32), rng.random(3)
    masks = np.empty((4, 40), np.float32)
    compute_masks(fits, priors, masks)
    joint = np.vstack(
        [priors[:, None] / 2 / (1 + FIT_TOLERANCE - fits) ** 2, [NOISE_LIKELIHOOD] * 40]
    )
    np.testing.assert_allclose(masks, joint / joint.sum(axis=0), rtol=1e-4)


def test_microphones_on_a_vertical_line_are_rejected():
    with pytest.raises(InputError, match="cannot measure azimuth"):
        build_array_model(Microphones(np.array([[0, 0, 0], [0, 0, 0.1]])), 16_000)

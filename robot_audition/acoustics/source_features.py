"""Each tracked source's masks, and the features from which its speech and voice are judged."""

import numpy as np

from robot_audition.acoustics.array_model import get_steering_row
from robot_audition.acoustics.bin_features import APERTURE, ROOM_COHERENCE
from robot_audition.acoustics.masks import compute_masks
from robot_audition.acoustics.noise_floor import MIN_POWER, NOISE_FLOOR
from robot_audition.acoustics.srp_phat import evaluate_srp
from robot_audition.acoustics.stft import (
    BIN_COUNT,
    FREQUENCY_HZ,
    IMAGINARY,
    LONG_BIN_COUNT,
    LONG_FREQUENCY_HZ,
    REAL,
)
from robot_audition.kernels import kernel, vector_kernel

MAX_SOURCES = 5  # analysed at once: four that sound, and a candidate
MEL_COUNT, BAND_COUNT = 48, 8
# Sections of a feature vector. Logs are natural and scaled by LOG_SCALE.
MEL = 0  # log-mel spectrum of the masked beam, less its mean
MASKED_SNR = MEL + MEL_COUNT  # log power of the masked beam over the noise floor, by band
MASKED_FRACTION = MASKED_SNR + BAND_COUNT  # and over the mixture's power
POWER_FIT = MASKED_FRACTION + BAND_COUNT  # power-weighted phase fit in the long window
WEIGHT = POWER_FIT + BAND_COUNT  # root of the bin weights' sum
WEIGHTED_FIT = WEIGHT + BAND_COUNT  # phase fit and mask, weighted by the bin weights
WEIGHTED_MASK = WEIGHTED_FIT + BAND_COUNT
MIXTURE_SNR = WEIGHTED_MASK + BAND_COUNT
MIXTURE_ONSET = MIXTURE_SNR + BAND_COUNT
SCALARS = MIXTURE_ONSET + BAND_COUNT
SOURCE_FEATURE_COUNT = SCALARS + 16

LOG_SCALE = np.float32(0.25)
DYNAMIC_RANGE = np.float32(1e-6)  # of a mel band below the block's power
MAX_SNR = np.float32(3e4)  # 45 dB, so that digitally clean audio resembles the training data
NOISE_BIAS = np.float32(2.0)  # mean noise power over its running minimum
MIN_GAIN = np.float32(0.1)  # of the spectral subtraction
INITIAL_PRIOR, MIN_PRIOR = 0.3, 0.1  # of a source's mixing weight
PRIOR_MEMORY = 25.0  # bin weight, in nats, that moves a mixing weight half way
BAND_EDGES_HZ = np.array([0, 420, 800, 1300, 2000, 2900, 4000, 5400, 8000])
BAND_EDGES = np.searchsorted(FREQUENCY_HZ, BAND_EDGES_HZ).astype(np.uint32)
LONG_BAND_EDGES = np.searchsorted(LONG_FREQUENCY_HZ, BAND_EDGES_HZ).astype(np.uint32)
_MEL = np.log1p(LONG_FREQUENCY_HZ / 700)
_MEL_POSITION = (_MEL - _MEL[0]) / (_MEL[-1] - _MEL[0] + 1e-9) * (MEL_COUNT + 1)
MEL_EDGES = np.searchsorted(_MEL_POSITION, np.arange(MEL_COUNT + 2)).astype(np.uint32)
MEL_RISE = (_MEL_POSITION % 1).astype(np.float32)

SOURCES = np.dtype(
    [
        ("fits", "f4", (MAX_SOURCES, BIN_COUNT)),
        ("masks", "f4", (MAX_SOURCES + 1, BIN_COUNT)),  # row `count` is the noise class
        ("long_fits", "f4", (MAX_SOURCES, LONG_BIN_COUNT)),
        ("long_masks", "f4", (MAX_SOURCES + 1, LONG_BIN_COUNT)),
        ("beam_power", "f4", (MAX_SOURCES, LONG_BIN_COUNT)),  # masked, once features are computed
        ("beam", "f4", (2, LONG_BIN_COUNT)),
        ("features", "f4", (MAX_SOURCES, SOURCE_FEATURE_COUNT)),
        ("doa", "f8", (MAX_SOURCES, 3)),  # set by the caller, as are `priors` and `count`
        ("priors", "f8", (MAX_SOURCES,)),  # mixing weights, updated by each block
        ("scores", "f8", (MAX_SOURCES,)),  # SRP at `doa`
        ("evidence", "f8", (MAX_SOURCES,)),  # sum of the masked bin weights
        ("power", "f8", (MAX_SOURCES,)),  # mean square of the masked beam
        ("count", "i8"),
    ],
    align=True,
)


@vector_kernel
def _compute_fit(front_end: np.record, model: np.record, doa: np.ndarray, fit: np.ndarray) -> None:
    fit[:] = 0
    for pair in range(model.pair_count):
        phasor = model.steering[get_steering_row(model.pair_baselines[pair], doa)]
        cross = front_end.cross_spectra[pair]
        for k in range(BIN_COUNT):
            fit[k] += cross[k] * phasor[REAL, k] + cross[BIN_COUNT + k] * phasor[IMAGINARY, k]
    independent_pairs = np.float32(model.microphone_count - 1)
    for k in range(BIN_COUNT):
        fit[k] /= independent_pairs * front_end.weights[k] + np.float32(1e-9)


@vector_kernel
def _steer_beam(sources: np.record, front_end: np.record, model: np.record, source: int) -> None:
    """Fill the source's delay-and-sum `beam_power` and `long_fits`."""
    count, beam, spectra = model.microphone_count, sources.beam, front_end.stft.long
    for k in range(LONG_BIN_COUNT):
        beam[REAL, k] = spectra[count - 1, REAL, k]
        beam[IMAGINARY, k] = spectra[count - 1, IMAGINARY, k]
    for channel in range(count - 1):
        row = get_steering_row(model.microphone_baselines[channel], sources.doa[source])
        phasor, spectrum = model.long_steering[row], spectra[channel]
        for k in range(LONG_BIN_COUNT):
            a, b = spectrum[REAL, k], spectrum[IMAGINARY, k]
            beam[REAL, k] += a * phasor[REAL, k] + b * phasor[IMAGINARY, k]
            beam[IMAGINARY, k] += b * phasor[REAL, k] - a * phasor[IMAGINARY, k]
    power, fit, scale = sources.beam_power[source], sources.long_fits[source], np.float32(1 / count)
    for k in range(LONG_BIN_COUNT):
        power[k] = scale * scale * (beam[REAL, k] ** 2 + beam[IMAGINARY, k] ** 2)
        fit[k] = (power[k] / front_end.long_power[k] - scale) / (np.float32(1) - scale)


@vector_kernel
def _compute_spectral_features(
    sources: np.record, front_end: np.record, model: np.record, source: int
) -> None:
    out, power, mixture = sources.features[source], sources.beam_power[source], front_end.long_power
    floor, echo = front_end.long_noise[NOISE_FLOOR], front_end.long_echo
    mask, fit, total = sources.long_masks[source], sources.long_fits[source], MIN_POWER
    for k in range(LONG_BIN_COUNT):
        gain = max(np.float32(1) - (NOISE_BIAS * floor[k] + echo[k]) / mixture[k], MIN_GAIN)
        power[k] *= mask[k] * gain * model.valid_long_bins[k]
        total += power[k]
    sources.power[source] = total * 4 / 3  # two sides, over the window's noise gain

    rising = mean = np.float32(0)
    for edge in range(MEL_COUNT + 1):
        below, whole, rising = rising, np.float32(0), np.float32(0)
        for k in range(MEL_EDGES[edge], MEL_EDGES[edge + 1]):
            whole += power[k]
            rising += MEL_RISE[k] * power[k]
        if edge:
            band_power = below + max(whole - rising, np.float32(0))
            out[MEL + edge - 1] = LOG_SCALE * np.log(DYNAMIC_RANGE + band_power / total)
            mean += out[MEL + edge - 1] * np.float32(1 / MEL_COUNT)
    for band in range(MEL_COUNT):
        out[MEL + band] -= mean

    noise_total = MIN_POWER
    for band in range(BAND_COUNT):
        masked = mixed = noise = MIN_POWER
        fitted = np.float32(0)
        for k in range(LONG_BAND_EDGES[band], LONG_BAND_EDGES[band + 1]):
            masked, mixed = masked + power[k], mixed + mixture[k]
            noise, fitted = noise + floor[k] + echo[k], fitted + fit[k] * mixture[k]
        snr = min(masked / noise + np.float32(0.02), MAX_SNR)
        out[MASKED_SNR + band] = LOG_SCALE * np.log(snr)
        out[MASKED_FRACTION + band] = np.sqrt(masked / mixed)
        out[POWER_FIT + band] = fitted / mixed
        noise_total += noise
    out[SCALARS] = mean + np.float32(1.5)
    out[SCALARS + 1] = LOG_SCALE * np.log(min(total / noise_total + np.float32(0.02), MAX_SNR))


@vector_kernel
def _compute_spatial_features(sources: np.record, front_end: np.record, source: int) -> float:
    """Returns the sum of the bin weights."""
    out, fit, mask = sources.features[source], sources.fits[source], sources.masks[source]
    weight_total = evidence = np.float32(0)
    for band in range(BAND_COUNT):
        weight = fitted = masked = snr = onset = np.float32(0)
        for k in range(BAND_EDGES[band], BAND_EDGES[band + 1]):
            weight += front_end.weights[k]
            fitted += front_end.weights[k] * fit[k]
            masked += front_end.weights[k] * mask[k]
            snr, onset = snr + front_end.snr[k], onset + front_end.onset[k]
        scale = np.float32(1) / np.float32(BAND_EDGES[band + 1] - BAND_EDGES[band])
        out[WEIGHT + band] = np.sqrt(scale * weight)
        out[WEIGHTED_FIT + band] = fitted / (weight + np.float32(0.3))
        out[WEIGHTED_MASK + band] = masked / (weight + np.float32(0.3))
        out[MIXTURE_SNR + band], out[MIXTURE_ONSET + band] = (
            scale * snr,
            np.float32(2) * scale * onset,
        )
        weight_total, evidence = weight_total + weight, evidence + masked
    sources.evidence[source] = evidence
    return float(weight_total)


@kernel
def _compress_score(score: float) -> float:
    return score / (abs(score) + 4)


@kernel
def compute_source_features(sources: np.record, front_end: np.record, model: np.record) -> None:
    """Fill the masks, features and levels of the first `sources.count` sources for one block."""
    count, srp, independent_pairs = sources.count, front_end.srp, model.microphone_count - 1
    for source in range(count):
        _compute_fit(front_end, model, sources.doa[source], sources.fits[source])
        _steer_beam(sources, front_end, model, source)
        sources.scores[source] = evaluate_srp(srp, model, sources.doa[source])
    compute_masks(sources.fits[:count], sources.priors, sources.masks)
    compute_masks(sources.long_fits[:count], sources.priors, sources.long_masks)
    for source in range(count):
        _compute_spectral_features(sources, front_end, model, source)
        weight = _compute_spatial_features(sources, front_end, source)
        score, rival_score, peak_distance = sources.scores[source], srp.grid_mean, 0.0
        for rival in range(count):
            if rival != source:
                rival_score = max(rival_score, sources.scores[rival])
        for axis in range(3):
            peak_distance += (srp.doa[axis] - sources.doa[source, axis]) ** 2
        fraction = sources.evidence[source] / (weight + 1e-9)
        gain = weight / (weight + PRIOR_MEMORY)
        prior = sources.priors[source]
        sources.priors[source] = max(prior + gain * (fraction - prior), MIN_PRIOR)

        out = sources.features[source, SCALARS + 2 :]
        out[0], out[1], out[2] = prior, fraction, gain
        out[3] = _compress_score((score - srp.grid_mean) / independent_pairs)
        out[4] = _compress_score(4 * (score - srp.peak) / independent_pairs)
        out[5] = _compress_score(4 * (score - rival_score) / independent_pairs)
        out[6] = _compress_score((srp.peak - srp.grid_mean) / independent_pairs)
        out[7] = 0.02 / (0.02 + peak_distance)
        out[8], out[9] = front_end.motor_activity, front_end.bins.features[ROOM_COHERENCE, 0]
        out[10], out[11] = front_end.bins.features[APERTURE, 0], 1 / independent_pairs
        out[12], out[13] = model.is_head, score / (independent_pairs * weight + 1)

"""A multichannel Wiener filter for one window, given the sources' whitened steering vectors.

Each bin's direction gives a soft mask for each source. With the masks as the sources' powers, the
filter is a plain beam for a lone talker, and otherwise a beam with nulls under a soft mask.
Complex arrays are split into real and imaginary rows, so that loops over bins vectorise.
"""

import numpy as np

from robot_audition.acoustics.masks import compute_masks
from robot_audition.kernels import vector_kernel

NEIGHBOUR_BINS = 2  # on each side, whose masks are a prior for a bin's own: a harmonic's width
MASK_PRIOR_GAIN = np.float32(0.5)  # of that prior's update in each window
MIN_MASK_PRIOR = np.float32(0.1)  # so that a source can take over a bin from another
LEAKAGE = np.float32(1.5)  # the others' reverberation in a beam over their direct sound
SOLVER_ITERATIONS = 3  # of Gauss-Seidel, which converges quickly for so few sources
ECHO_BAND_HZ = 500
ECHO_WEIGHT = 0.5  # the residual echo's estimate is high, and its microphones add incoherently
MIN_ECHO_GAIN = 0.3  # stronger suppression costs a recogniser more than the echo does
# A window is attenuated as a whole until the talker's power exceeds the echo's by this ratio,
# since the echo's harmonics stand above its mean in a band and would pass.
MIN_GATE_RATIO, MAX_GATE_RATIO, MIN_GATE_GAIN = 0.8, 1.8, 0.1
ECHO_SMOOTHING = np.float32(0.5)  # of a talker's power, from one window to the next
MIN_POWER = np.float32(1e-20)


@vector_kernel
def compute_inner_products(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    """Fill (2, bins) `out` with first^H second, for two (microphones, 2, bins) arrays."""
    real, imag = out[0], out[1]
    for k in range(len(real)):
        real[k] = imag[k] = 0
    for microphone in range(len(first)):
        a, b = first[microphone], second[microphone]
        for k in range(len(real)):
            real[k] += a[0, k] * b[0, k] + a[1, k] * b[1, k]
            imag[k] += a[0, k] * b[1, k] - a[1, k] * b[0, k]


@vector_kernel
def compute_source_masks(
    fits: np.ndarray, presence: np.ndarray, slots: np.ndarray, mask_priors: np.ndarray
) -> np.ndarray:
    """Return (sources, bins) masks that sum to 1, and update rows `slots` of `mask_priors`."""
    source_count, bin_count = fits.shape
    masks = np.empty((source_count + 1, bin_count), np.float32)
    compute_masks(fits, presence, masks)
    noise, total = masks[source_count], np.zeros(bin_count, np.float32)
    for source in range(source_count):
        mask, prior = masks[source], mask_priors[slots[source]]
        for k in range(bin_count):
            mask[k] /= max(np.float32(1) - noise[k], MIN_POWER)  # reverberation is no class here
        for k in range(NEIGHBOUR_BINS, bin_count - NEIGHBOUR_BINS):
            mean = np.float32(0)
            for offset in range(-NEIGHBOUR_BINS, NEIGHBOUR_BINS + 1):
                mean += mask[np.uint64(k + offset)] / np.float32(2 * NEIGHBOUR_BINS + 1)
            prior[k] += MASK_PRIOR_GAIN * (mean - prior[k])
        for k in range(bin_count):
            mask[k] *= prior[k] + MIN_MASK_PRIOR
            total[k] += mask[k]
    for source in range(source_count):
        for k in range(bin_count):
            masks[source, k] /= total[k]
    return masks[:source_count]


@vector_kernel
def estimate_direct_spectra(beams: np.ndarray, gram: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Return the (sources, 2, bins) Wiener estimates.

    `beams` (sources, 2, bins) and `gram` (sources, sources, 2, bins) are the inner products of the
    steering vectors with the spectrum and with each other.
    """
    out = np.zeros(beams.shape, np.float32)
    for _ in range(SOLVER_ITERATIONS if len(beams) > 1 else 1):
        for source in range(len(beams)):
            own, mask, norm = out[source], masks[source], gram[source, source, 0]
            for k in range(len(mask)):
                own[0, k], own[1, k] = beams[source, 0, k], beams[source, 1, k]
            for other in range(len(beams)):
                overlap, rival = gram[source, other], out[other]
                for k in range(len(mask) if other != source else 0):
                    own[0, k] -= overlap[0, k] * rival[0, k] - overlap[1, k] * rival[1, k]
                    own[1, k] -= overlap[0, k] * rival[1, k] + overlap[1, k] * rival[0, k]
            for k in range(len(mask)):
                gain = mask[k] / (norm[k] * (mask[k] + LEAKAGE * (np.float32(1) - mask[k])))
                own[0, k] *= gain
                own[1, k] *= gain
    return out


@vector_kernel
def separate_sources(
    spectrum: np.ndarray,
    vectors: np.ndarray,
    presence: np.ndarray,
    slots: np.ndarray,
    mask_priors: np.ndarray,
) -> np.ndarray:
    """Return each source's direct sound as (sources, 2, bins).

    `spectrum` (microphones, 2, bins) and `vectors` (sources, microphones, 2, bins) are whitened.
    `presence` (sources,) are mixing weights, and `slots` the sources' rows of `mask_priors`.
    """
    count, bin_count = len(vectors), spectrum.shape[2]
    beams, power = np.empty((count, 2, bin_count), np.float32), np.empty((2, bin_count), np.float32)
    gram = np.empty((count, count, 2, bin_count), np.float32)
    fits = np.empty((count, bin_count), np.float32)
    compute_inner_products(spectrum, spectrum, power)
    for source in range(count):
        compute_inner_products(vectors[source], spectrum, beams[source])
        for other in range(count):
            compute_inner_products(vectors[source], vectors[other], gram[source, other])
        for k in range(bin_count):
            beam_power = beams[source, 0, k] ** 2 + beams[source, 1, k] ** 2
            fits[source, k] = beam_power / (gram[source, source, 0, k] * power[0, k] + MIN_POWER)
    masks = compute_source_masks(fits, presence, slots, mask_priors)
    return estimate_direct_spectra(beams, gram, masks)


@vector_kernel
def suppress_echo(
    spectrum: np.ndarray, echo_power: np.ndarray, bin_hz: float, smoothed_power: np.ndarray
) -> None:
    """Apply a Wiener gain against the residual echo to a talker's (2, bins) `spectrum`.

    `echo_power` is the mean square in each band, and the spectrum's squared magnitude is that of a
    bin. `smoothed_power` (bins,) is the talker's, and is updated.
    """
    talker_total, echo_total = 0.0, float(MIN_POWER)
    for k in range(len(smoothed_power)):
        power = spectrum[0, k] ** 2 + spectrum[1, k] ** 2
        smoothed_power[k] = power + ECHO_SMOOTHING * (smoothed_power[k] - power)
        talker_total += smoothed_power[k]
    for band in range(len(echo_power)):
        echo_total += ECHO_WEIGHT * echo_power[band]
    gate = (talker_total / echo_total - MIN_GATE_RATIO) / (MAX_GATE_RATIO - MIN_GATE_RATIO)
    gate = min(max(gate, MIN_GATE_GAIN), 1.0)
    for k in range(len(smoothed_power)):
        band = min(int(k * bin_hz / ECHO_BAND_HZ), len(echo_power) - 1)
        echo = ECHO_WEIGHT * echo_power[band] * bin_hz / ECHO_BAND_HZ
        gain = gate * max(1 - echo / (smoothed_power[k] + MIN_POWER), MIN_ECHO_GAIN)
        spectrum[0, k] *= gain
        spectrum[1, k] *= gain

"""Filtering in overlapping blocks, so that a response can change while a sound plays."""

import numpy as np
from scipy import fft

from robot_audition.simulation.speech_corpus import RATE_HZ

HOP = 256  # 16 ms: a fast head turns 3 degrees in it, and blocks are cross-faded
WINDOW = np.sin(np.pi * (np.arange(2 * HOP) + 0.5) / (2 * HOP)).astype(np.float32)
BLOCK_FREQUENCIES_HZ = fft.rfftfreq(2 * HOP, 1 / RATE_HZ)


def split_into_blocks(signal: np.ndarray) -> np.ndarray:
    """Faded blocks (blocks, 2 HOP) that add up to the signal; block n is centred on n HOP."""
    padded = np.pad(signal, (HOP, HOP + -len(signal) % HOP)).reshape(-1, HOP)
    return np.hstack([padded[:-1], padded[1:]]) * WINDOW**2


def overlap_add(blocks: np.ndarray) -> np.ndarray:
    """Blocks (blocks, channels, a multiple of HOP), one HOP apart, as (samples, channels)."""
    count, channels, length = blocks.shape
    output = np.zeros((count + length // HOP - 1, channels, HOP), np.float32)
    for part in range(length // HOP):
        output[part : part + count] += blocks[:, :, part * HOP : (part + 1) * HOP]
    return output.transpose(0, 2, 1).reshape(-1, channels)


def convolve_responses(signal: np.ndarray, response: np.ndarray) -> np.ndarray:
    """A signal (samples,) through responses (channels, taps), as (samples, channels)."""
    length = len(signal) + response.shape[1] - 1
    size = fft.next_fast_len(length, real=True)
    return fft.irfft(fft.rfft(signal, size) * fft.rfft(response, size), size)[:, :length].T


def mix_into(output: np.ndarray, signal: np.ndarray, start: int) -> None:
    """Add `signal` from sample `start` on. What falls outside `output` is dropped."""
    part = signal[max(-start, 0) : max(len(output) - start, 0)]
    output[max(start, 0) :][: len(part)] += part


def compute_diffuse_mixing_matrices(responses: np.ndarray) -> np.ndarray:
    """Matrices (frequencies, channels, channels) that make independent noises a diffuse field.

    `responses` is (directions, channels, taps). The field keeps their mean cross-spectra.
    """
    spectra = fft.rfft(responses, 2 * HOP).transpose(2, 1, 0)
    power, modes = np.linalg.eigh(spectra @ spectra.conj().transpose(0, 2, 1) / len(responses))
    return (modes * np.sqrt(np.maximum(power, 0))[:, None]).astype(np.complex64)


def generate_shaped_noise(
    mixing: np.ndarray, gain: np.ndarray, block_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Noise (samples, channels) with `gain` (frequencies,) or (blocks, frequencies).

    Its power is 1 where the gain and the mixing matrices are. It fades in and out over one HOP, so
    segments that start `block_count` hops apart join without a seam.
    """
    shape = (HOP + 1, mixing.shape[2], 2 * block_count)
    white = rng.standard_normal(shape, np.float32).view(np.complex64)
    spectra = (mixing @ white).transpose(2, 1, 0) * (gain * HOP**0.5).astype("f4")[..., None, :]
    return overlap_add(fft.irfft(spectra) * WINDOW)

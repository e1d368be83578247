"""Random numbers, curves and filters that the scene generator shares."""

import numpy as np
from corpus import RATE_HZ
from scipy import fft


def draw_log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def draw_curve(rng: np.random.Generator, length: int, knot_count: int) -> np.ndarray:
    """Return a piecewise linear curve through standard normal knots."""
    positions = np.linspace(0, knot_count - 1, length)
    return np.interp(positions, np.arange(knot_count), rng.normal(size=knot_count)).astype("f4")


def convert_db_to_gain(level_db: np.ndarray | float) -> np.ndarray:
    return np.exp(np.float32(np.log(10) / 20) * np.asarray(level_db, np.float32))


def interpolate_gains(knots_hz: np.ndarray, gains_db: np.ndarray, bin_count: int) -> np.ndarray:
    """Return amplitude gains for `bin_count` bins from 0 Hz to the Nyquist frequency."""
    return convert_db_to_gain(np.interp(np.linspace(0, RATE_HZ / 2, bin_count), knots_hz, gains_db))


def draw_equalizer(rng: np.random.Generator, bin_count: int, std_db: float) -> np.ndarray:
    knots_hz = np.geomspace(80, RATE_HZ / 2, rng.integers(4, 16))
    tilt_db = rng.normal(0, std_db) * np.linspace(-1, 1, len(knots_hz))
    return interpolate_gains(knots_hz, tilt_db + rng.normal(0, std_db, len(knots_hz)), bin_count)


def draw_noise(rng: np.random.Generator, length: int, std_db: float = 8.0) -> np.ndarray:
    """Return noise of unit power with a random spectrum that is pink on average."""
    size = fft.next_fast_len(length, real=True)
    spectrum = rng.standard_normal((size // 2 + 1, 2), np.float32).view(np.complex64)[:, 0]
    spectrum *= draw_equalizer(rng, len(spectrum), std_db)
    spectrum /= np.sqrt(np.linspace(1, draw_log_uniform(rng, 2, 100), len(spectrum), dtype="f4"))
    return normalize_power(fft.irfft(spectrum, size)[:length])


def normalize_power(samples: np.ndarray) -> np.ndarray:
    return (samples / np.sqrt(np.mean(samples**2) + 1e-20)).astype(np.float32)

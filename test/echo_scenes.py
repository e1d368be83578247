"""Synthetic echo paths and the measures of an echo canceller, for tests and benchmarks."""

import numpy as np
import soxr
from scipy.signal import oaconvolve

from robot_audition.acoustics.echo.canceller import EchoCanceller
from robot_audition.simulation.speech_corpus import load_speech_sample

RATE = 16_000
NOISE_STD = 3e-4  # about 44 dB under the echo


def create_speech(voice, duration_s, intervals=None, rate=RATE):
    """Speech with an RMS of 0.08 inside `intervals` (start and end seconds), and zeros outside."""
    speech = 0.08 * np.resize(load_speech_sample(voice).samples, round(duration_s * RATE))
    speech = soxr.resample(speech, RATE, rate) if rate != RATE else speech
    time = np.arange(len(speech)) / rate
    is_on = sum((start <= time) & (time < end) for start, end in intervals or [(0, duration_s)])
    return (speech * is_on).astype(np.float32)


def render_echo(signal, delay_s, channel_count=2, seed=0, rate=RATE):
    """(samples, channels): a direct path after `delay_s`, and reverberation 9 dB under it."""
    rng, time = np.random.default_rng(seed), np.arange(round(0.35 * rate))[:, None] / rate
    response = rng.standard_normal((len(time), channel_count)) * np.exp(-6.9 * time / 0.35)
    response[: rate // 200] = 0
    response *= 0.35 / np.linalg.norm(response, axis=0)
    response[rng.integers(rate // 2500, size=channel_count), np.arange(channel_count)] = 1
    echo = oaconvolve(signal[:, None], 0.5 * response, axes=0)
    return np.pad(echo, ((round(delay_s * rate), 0), (0, 0)))[: len(signal)].astype(np.float32)


def create_noise(shape):
    return np.random.default_rng(1).normal(0, NOISE_STD, shape).astype(np.float32)


def cancel_echo(samples, reference, rate=RATE, frames_per_call=100, lost=None):
    """Return the output, the status of each frame, and the canceller."""
    canceller = EchoCanceller(rate, samples.shape[1])
    edges = np.arange(len(samples) * 100 // rate + 1) * rate // 100
    lost = np.zeros(len(edges) - 1, bool) if lost is None else lost
    results = []
    for first in range(0, len(edges) - 1, frames_per_call):
        end = edges[first + 1 : first + 1 + frames_per_call]
        span, flags = slice(edges[first], end[-1]), lost[first : first + len(end)]
        results.append(
            canceller.process_frames(samples[span], reference[span], end - span.start, flags)
        )
    output, status = map(np.concatenate, zip(*results, strict=True))
    return output, status, canceller


def compute_power_ratio_db(numerator, denominator):
    return 10 * np.log10(np.mean(numerator**2) / np.mean(denominator**2))

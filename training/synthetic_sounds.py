"""Random sounds that are not speech. Each function returns up to a few seconds at RATE_HZ."""

import numpy as np
from corpus import RATE_HZ
from random_signals import draw_curve, draw_log_uniform, draw_noise, normalize_power
from scipy import signal

from robot_audition.simulation.signals import mix_into


def _draw_times(rng: np.random.Generator, min_s: float, max_s: float) -> np.ndarray:
    return np.arange(int(draw_log_uniform(rng, min_s, max_s) * RATE_HZ), dtype="f4") / RATE_HZ


def _synthesize_harmonics(pitch_hz: np.ndarray, amplitudes: np.ndarray) -> np.ndarray:
    count = int(np.clip(RATE_HZ / 2 / pitch_hz.max(), 1, len(amplitudes)))
    phase = np.linspace(0, 2 * np.pi, 2048, endpoint=False)
    period = amplitudes[:count] @ np.sin(np.outer(np.arange(1, count + 1), phase))
    return normalize_power(period[(np.cumsum(pitch_hz / RATE_HZ) * 2048).astype(int) % 2048])


def _draw_amplitudes(rng: np.random.Generator) -> np.ndarray:
    return np.exp(rng.normal(0, 0.8, 48)) / np.arange(1, 49) ** rng.uniform(0.3, 2.5)


def _apply_resonances(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    peaks = [
        signal.iirpeak(draw_log_uniform(rng, 400, 5000), rng.uniform(2, 10), RATE_HZ)
        for _ in range(rng.integers(2, 5))
    ]
    return normalize_power(sum(signal.lfilter(*peak, samples) for peak in peaks))


def _draw_envelope(rng: np.random.Generator, length: int) -> np.ndarray:
    position = np.linspace(0, 1, length, dtype="f4")
    return position ** draw_log_uniform(rng, 0.03, 1) * (1 - position) ** rng.uniform(0.1, 3)


def _mix_events(events: list[np.ndarray], intervals_s: np.ndarray) -> np.ndarray:
    starts = (RATE_HZ * (np.cumsum(intervals_s) - intervals_s[0])).astype(int)
    total = np.zeros((starts[-1] + max(map(len, events)), 1), np.float32)
    for event, start in zip(events, starts, strict=True):
        mix_into(total, event[:, None], start)
    return total[:, 0]


def synthesize_alarm(rng: np.random.Generator) -> np.ndarray:
    """Beeps, sirens and telephone warbles."""
    time = _draw_times(rng, 0.3, 5)
    cycle = time * draw_log_uniform(rng, 0.3, 25) % 1
    contour = [0 * cycle, cycle, cycle > 0.5, np.sin(2 * np.pi * cycle)][rng.integers(4)]
    pitch_hz = draw_log_uniform(rng, 150, 3200) * np.exp(rng.uniform(-0.5, 0.5) * contour)
    gate = time * draw_log_uniform(rng, 0.5, 9) % 1 < rng.uniform(0.3, 1.2)
    return _synthesize_harmonics(pitch_hz, _draw_amplitudes(rng)) * gate


def synthesize_impacts(rng: np.random.Generator) -> np.ndarray:
    """Knocks, claps, typing, footsteps, crockery and bells."""
    decay_s = draw_log_uniform(rng, 0.003, 0.3)
    time, variants = np.arange(int(6 * decay_s * RATE_HZ), dtype="f4") / RATE_HZ, []
    lowest_hz, noise_gain = draw_log_uniform(rng, 80, 2500), draw_log_uniform(rng, 0.05, 10)
    for _ in range(rng.integers(1, 4)):
        modes_hz = rng.uniform(lowest_hz, min(8 * lowest_hz, 7800), (6, 1)).astype("f4")
        modes = np.sin(2 * np.pi * modes_hz * time).sum(axis=0) * np.exp(-time / decay_s)
        burst = draw_noise(rng, len(time)) * np.exp(-time / min(decay_s, 0.04))
        variants.append(modes + noise_gain * burst)
    interval_s, jitter = draw_log_uniform(rng, 0.05, 0.9), rng.choice([0.02, 0.5])
    count = rng.integers(1, 2 + int(3 / interval_s))
    events = [variants[k] * rng.uniform(0.3, 1) for k in rng.integers(len(variants), size=count)]
    return _mix_events(events, interval_s * rng.lognormal(0, jitter, count))


def synthesize_machine(rng: np.random.Generator) -> np.ndarray:
    """Fans, drills and motors, some of which change speed."""
    time = _draw_times(rng, 0.7, 8)
    drift = draw_log_uniform(rng, 0.002, 0.4) * draw_curve(rng, len(time), rng.integers(2, 9))
    pitch_hz = draw_log_uniform(rng, 40, 900) * np.exp(drift)
    tone = _apply_resonances(_synthesize_harmonics(pitch_hz, _draw_amplitudes(rng)), rng)
    modulation = 1 + rng.random() ** 2 * np.sin(time * draw_log_uniform(rng, 5, 200))
    return (tone + draw_log_uniform(rng, 0.05, 5) * draw_noise(rng, len(time))) * modulation


def synthesize_melody(rng: np.random.Generator) -> np.ndarray:
    """A plucked, bowed or blown instrument, or a whistle."""
    amplitudes, tonic_hz = _draw_amplitudes(rng), draw_log_uniform(rng, 90, 1200)
    beat_s, decay_s = draw_log_uniform(rng, 0.1, 0.6), draw_log_uniform(rng, 0.08, 5)
    attack_s, vibrato = draw_log_uniform(rng, 0.002, 0.08), rng.choice([0, 0.006, 0.02])
    durations_s, notes = beat_s * rng.choice([1, 1, 2, 3], rng.integers(2, 12)), []
    for duration_s in durations_s:
        time = np.arange(int(duration_s * RATE_HZ), dtype="f4") / RATE_HZ
        pitch_hz = tonic_hz * 2 ** (rng.integers(13) / 12) * (1 + vibrato * np.sin(35 * time))
        envelope = np.minimum(np.minimum(time, time[::-1]) / attack_s, 1) * np.exp(-time / decay_s)
        notes.append(_synthesize_harmonics(pitch_hz, amplitudes) * envelope)
    melody = np.concatenate(notes)
    return _apply_resonances(melody, rng) if rng.random() < 0.5 else melody


def synthesize_calls(rng: np.random.Generator) -> np.ndarray:
    """Animal calls and squeaks: voiced, but high-pitched and without articulation."""
    center_hz, roughness = draw_log_uniform(rng, 380, 2500), draw_log_uniform(rng, 0.003, 0.1)
    amplitudes, length, calls = _draw_amplitudes(rng), len(_draw_times(rng, 0.1, 1.6)), []
    contour = rng.uniform(0.03, 0.25) * draw_curve(rng, length, rng.integers(2, 7))
    for _ in range(rng.integers(1, 5)):
        jitter = roughness * draw_curve(rng, length, length // 60) + rng.normal(0, 0.05)
        call = _synthesize_harmonics(center_hz * np.exp(contour + jitter), amplitudes)
        call += 6 * roughness * rng.standard_normal(length, np.float32)
        calls.append(call * _draw_envelope(rng, length))
    intervals_s = length / RATE_HZ + rng.uniform(0.03, 0.5, len(calls))
    return _apply_resonances(_mix_events(calls, intervals_s), rng)


def synthesize_rustle(rng: np.random.Generator) -> np.ndarray:
    """Paper, clothes, scraping and running water."""
    length = len(_draw_times(rng, 0.15, 3))
    knot_count = 2 + int(length / RATE_HZ * draw_log_uniform(rng, 4, 200))
    modulation = np.exp(rng.uniform(0.3, 1.5) * draw_curve(rng, length, knot_count))
    return draw_noise(rng, length) * modulation * _draw_envelope(rng, length)


def synthesize_breath(rng: np.random.Generator) -> np.ndarray:
    length = len(_draw_times(rng, 0.2, 1.0))
    return _apply_resonances(draw_noise(rng, length, 3), rng) * _draw_envelope(rng, length)


SYNTHESIZERS = (
    synthesize_alarm,
    synthesize_impacts,
    synthesize_machine,
    synthesize_melody,
    synthesize_calls,
    synthesize_rustle,
    synthesize_breath,
)

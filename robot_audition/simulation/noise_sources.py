"""Synthetic non-speech signals. Each is (samples,) at RATE_HZ with a mean power of about 1."""

import numpy as np

from robot_audition.simulation.signals import (
    BLOCK_FREQUENCIES_HZ,
    HOP,
    generate_shaped_noise,
    mix_into,
)
from robot_audition.simulation.speech_corpus import RATE_HZ

MOTOR_SPEED_RAD_S = np.radians(60)  # at which a motor has its nominal level
PENTATONIC_SEMITONES = (0, 2, 4, 7, 9, 12, 14, 16)


def compute_low_pass_gains(corner_hz: float) -> np.ndarray:
    """Gains of unit power for `generate_shaped_noise`: flat to `corner_hz`, then -3 dB/octave."""
    power = (BLOCK_FREQUENCIES_HZ > 50) / (1 + BLOCK_FREQUENCIES_HZ / corner_hz)
    return np.sqrt(power / power.mean())


def _generate_noise(length: int, corner_hz: float, rng: np.random.Generator) -> np.ndarray:
    identity, gains = np.ones((1, 1, 1), np.complex64), compute_low_pass_gains(corner_hz)
    return generate_shaped_noise(identity, gains, length // HOP + 2, rng)[HOP : HOP + length, 0]


def _generate_harmonic_tone(pitch_hz: np.ndarray) -> np.ndarray:
    phase = (2 * np.pi * (np.cumsum(pitch_hz / RATE_HZ) % 1)).astype(np.float32)
    harmonics = range(1, 6)
    power = sum(0.5 / n**2 for n in harmonics)
    return np.sum([np.sin(n * phase) / n for n in harmonics], axis=0) / power**0.5


def _compute_decay(decay_s: float) -> np.ndarray:
    """An exponential envelope with time constant `decay_s`, down to -52 dB."""
    return np.exp(-np.arange(int(6 * decay_s * RATE_HZ)) / (decay_s * RATE_HZ))


def _normalize_power(signal: np.ndarray) -> np.ndarray:
    return signal / max(float(np.linalg.norm(signal)), 1e-12) * len(signal) ** 0.5


def generate_fan_noise(length: int, rng: np.random.Generator) -> np.ndarray:
    """Airflow noise and the blade-passing tone."""
    tone = _generate_harmonic_tone(np.full(length, rng.uniform(180, 420)))
    return 0.8**0.5 * _generate_noise(length, rng.uniform(400, 1200), rng) + 0.2**0.5 * tone


def generate_motor_noise(speed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gear noise whose pitch and level follow `speed` (samples,) in radians a second."""
    activity = np.minimum(np.abs(speed) / MOTOR_SPEED_RAD_S, 3).astype(np.float32)
    noise = _generate_harmonic_tone(250 + 350 * activity) + _generate_noise(len(speed), 3000, rng)
    return noise * np.sqrt(activity / 2)


def generate_claps(length: int, rng: np.random.Generator) -> np.ndarray:
    """About three noise bursts a second, the first at sample 0."""
    envelope, start = np.zeros(length), 0
    while start < length:
        mix_into(envelope, rng.uniform(0.7, 1) * _compute_decay(0.012), start)
        start += int(rng.uniform(0.28, 0.4) * RATE_HZ)
    return _normalize_power(envelope * _generate_noise(length, 2500, rng))


def generate_ringtone(length: int, rng: np.random.Generator) -> np.ndarray:
    """A two-tone trill, on for 1 s of every 1.5 s."""
    time = np.arange(length) / RATE_HZ
    pitch_hz = rng.uniform(700, 1100) * np.where(time * 16 % 1 < 0.5, 1, 1.25)
    return _normalize_power(_generate_harmonic_tone(pitch_hz) * (time % 1.5 < 1))


def generate_music(length: int, rng: np.random.Generator) -> np.ndarray:
    """Plucked notes on a pentatonic scale in two registers, over a hi-hat."""
    music, tonic_hz = np.zeros(length), rng.uniform(200, 300)
    note_envelope, hi_hat_envelope = _compute_decay(0.2), _compute_decay(0.02)
    for start in range(0, length, int(rng.uniform(0.22, 0.4) * RATE_HZ)):
        for octave in (-1, 1):
            pitch_hz = tonic_hz * 2 ** (octave + rng.choice(PENTATONIC_SEMITONES) / 12)
            note = _generate_harmonic_tone(np.full(len(note_envelope), pitch_hz))
            mix_into(music, note * note_envelope, start)
        mix_into(music, 0.5 * hi_hat_envelope * rng.standard_normal(len(hi_hat_envelope)), start)
    return _normalize_power(music)


def generate_rain(length: int, rng: np.random.Generator) -> np.ndarray:
    """Broadband noise, modulated by 60 drops a second."""
    drops = rng.exponential(size=length) * (rng.random(length) < 60 / RATE_HZ)
    envelope = 0.4 + np.convolve(drops, _compute_decay(0.002))[:length]
    return _normalize_power(envelope * _generate_noise(length, 4000, rng))


SOUND_GENERATORS = {
    "clap": generate_claps,
    "phone": generate_ringtone,
    "music": generate_music,
    "rain": generate_rain,
    "fan": generate_fan_noise,
}

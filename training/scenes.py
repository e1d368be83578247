"""Random 8 s scenes: talkers, other sounds and noise, as a rig records them."""

from typing import NamedTuple

import numpy as np
from corpus import FRAME, RATE_HZ, Corpus, compute_frame_power
from dry_sources import (
    BIN_COUNT,
    FFT_LENGTH,
    FRAME_COUNT,
    SAMPLE_COUNT,
    DrySource,
    draw_sound,
    draw_talker,
)
from random_signals import (
    convert_db_to_gain,
    draw_equalizer,
    draw_log_uniform,
    interpolate_gains,
)
from rooms import Propagation, Room
from scipy import fft, ndimage

from robot_audition.simulation.noise_sources import generate_motor_noise

BLOCK_COUNT = FRAME_COUNT // 2  # of 20 ms
TALKER_COUNT_PROBABILITIES = (0.2, 0.26, 0.28, 0.18, 0.08)
SOUND_COUNT_PROBABILITIES = (0.42, 0.34, 0.17, 0.07)
SOUND_KINDS = {"sound": 0.68, "music": 0.17, "synthetic": 0.15}


class Source(NamedTuple):
    propagation: Propagation
    is_active: np.ndarray  # (BLOCK_COUNT,)
    power: np.ndarray  # (BLOCK_COUNT,) at the first microphone, as a fraction of the mixture's
    speakers: np.ndarray | None  # (BLOCK_COUNT,), as in DrySource
    orientation: float  # radians away from the rig


class Scene(NamedTuple):
    audio: np.ndarray  # (samples, microphones) at `rate`
    rate: int
    head_speed: np.ndarray  # (BLOCK_COUNT,) rad/s
    sources: list[Source]


def _draw_turns(talker_count: int, rng: np.random.Generator) -> list[list[tuple[int, int]]]:
    """Return each talker's turns as (first frame, frame count): a dialogue, or all at once."""
    turns: list[list[tuple[int, int]]] = [[] for _ in range(talker_count)]
    if talker_count > 1 and rng.random() < 0.3:
        for talker_turns in turns:
            start = int(rng.uniform(-100, 300))
            while start < FRAME_COUNT - 50:
                talker_turns.append((start, frame_count := rng.integers(150, 600)))
                start += frame_count + rng.integers(20, 200)
        return turns
    start, turn_index = int(rng.uniform(-60, 150)), 0
    while talker_count and start < FRAME_COUNT - 30:
        frame_count = rng.integers(20, 70) if rng.random() < 0.2 else rng.integers(80, 450)
        turns[turn_index % talker_count].append((start, frame_count))
        gap = rng.uniform(-80, 60) if talker_count > 1 else rng.uniform(20, 150)
        start, turn_index = start + max(frame_count + int(gap), 20), turn_index + 1
    return [talker_turns for talker_turns in turns if talker_turns]


def _draw_noise(room: Room, corpus: Corpus, rng: np.random.Generator) -> np.ndarray:
    """Return the (microphones, BIN_COUNT) spectrum of the background, against speech of power 1."""
    snr_db = rng.choice(
        [rng.uniform(0, 15), rng.uniform(12, 35), rng.uniform(30, 80)], p=[0.25, 0.6, 0.15]
    )
    gains = draw_equalizer(rng, BIN_COUNT, 4)
    gains /= np.linspace(1, draw_log_uniform(rng, 3, 100), BIN_COUNT, dtype="f4") ** rng.uniform(
        0.4, 1
    )
    gains *= convert_db_to_gain(-snr_db) / np.sqrt(np.mean(gains**2))
    noise = room.diffuse_noise * gains
    if rng.random() < 0.12:  # a crowd or music that arrives only by way of the walls
        if rng.random() < 0.5:
            spectrum = draw_sound(corpus, rng.choice(["music", "sound"]), rng).spectrum
        else:
            turns = [(start, 200) for start in range(-100, FRAME_COUNT, 30)]
            spectrum = draw_talker(corpus, turns, rng).spectrum
        tail = room.draw_tail(np.ones(7), rng)
        tail *= convert_db_to_gain(rng.uniform(-25, -6)) / (np.linalg.norm(tail[0]) + 1e-9)
        noise += spectrum * fft.rfft(tail, FFT_LENGTH)
    return noise


def _draw_head_speed(rng: np.random.Generator) -> np.ndarray:
    speed = np.zeros(BLOCK_COUNT)
    for start in rng.integers(BLOCK_COUNT - 10, size=rng.choice([0, 0, 2, 5])):
        movement = speed[start : start + rng.integers(15, 80)]
        movement[:] = rng.uniform(0.3, 3) * np.hanning(len(movement))
    return speed


def draw_mixed_sources(
    corpus: Corpus, synthesize: bool, rng: np.random.Generator
) -> list[DrySource]:
    """Draw talkers and other sounds. Synthetic ones are left out unless `synthesize` is set."""
    talker_count = rng.choice(len(TALKER_COUNT_PROBABILITIES), p=TALKER_COUNT_PROBABILITIES)
    sound_count = rng.choice(len(SOUND_COUNT_PROBABILITIES), p=SOUND_COUNT_PROBABILITIES)
    sound_count += talker_count == 0 and rng.random() < 0.9
    dry_sources = [draw_talker(corpus, turns, rng) for turns in _draw_turns(talker_count, rng)]
    for kind in rng.choice(list(SOUND_KINDS), sound_count, p=list(SOUND_KINDS.values())):
        kind = kind if synthesize or kind != "synthetic" else "sound"
        dry_sources.append(draw_sound(corpus, kind, rng))
    return dry_sources


def draw_voice_sources(corpus: Corpus, rng: np.random.Generator) -> list[DrySource]:
    """Draw several voices in turn at one or two positions: many utterances for one rendering."""
    turns = [(10, 170)] * 5
    return [draw_talker(corpus, turns, rng, False) for _ in range(1 + (rng.random() < 0.1))]


def render_scene(
    room: Room, dry_sources: list[DrySource], corpus: Corpus, rng: np.random.Generator
) -> Scene:
    mixture, sources, offsets_m = _draw_noise(room, corpus, rng), [], []
    directivity = rng.uniform(0.6, 1.3) if rng.random() < 0.9 else 0.0
    for dry in dry_sources:
        is_talker = dry.speakers is not None
        is_shared = not is_talker and offsets_m and rng.random() < 0.06  # speech over music
        offsets_m.append(offsets_m[0] if is_shared else room.draw_position(rng))
        orientation = rng.normal(0, 0.3) if rng.random() < 0.4 else rng.uniform(-np.pi, np.pi)
        orientation *= directivity > 0
        source_directivity = directivity if is_talker else rng.uniform(0, 0.8)
        propagation = room.draw_propagation(offsets_m[-1], orientation, source_directivity, rng)
        level_db = rng.normal(0, 3.5) if is_talker else rng.uniform(-15, 0 if is_shared else 10)
        level_db -= 6 * np.log10(np.linalg.norm(offsets_m[-1]) / 1.5)
        spectrum = dry.spectrum * convert_db_to_gain(level_db) * propagation.response
        mixture += spectrum
        power = compute_frame_power(fft.irfft(spectrum[0])[:SAMPLE_COUNT], 2 * FRAME)
        speakers = dry.speakers[::2] if is_talker else None
        sources.append(Source(propagation, dry.is_active[::2], power, speakers, orientation))

    head_speed = _draw_head_speed(rng)
    if head_speed.any() and rng.random() < 0.7:
        motor = generate_motor_noise(head_speed.repeat(2 * FRAME), rng).astype(np.float32)
        path = rng.standard_normal((len(mixture), 64), np.float32) * 0.7 ** np.arange(
            64, dtype="f4"
        )
        gains = draw_equalizer(rng, BIN_COUNT, 4) * convert_db_to_gain(rng.uniform(-25, 0))
        mixture += fft.rfft(motor, FFT_LENGTH) * gains * fft.rfft(path, FFT_LENGTH)
    total_power = compute_frame_power(fft.irfft(mixture[0])[:SAMPLE_COUNT], 2 * FRAME)
    for source in sources:
        source.power[:] = ndimage.maximum_filter1d(source.power / total_power, 5)

    rate = RATE_HZ // 2 if rng.random() < 0.05 else RATE_HZ
    mixture *= draw_equalizer(rng, BIN_COUNT, rng.uniform(0, 3))
    if rng.random() < 0.05:  # narrowband audio that was resampled
        edges_hz = rng.uniform(3400, 6500) + np.array([0, 400])
        mixture *= interpolate_gains(edges_hz, np.array([0, -70]), BIN_COUNT)
    length = FFT_LENGTH * rate // RATE_HZ
    audio = fft.irfft(mixture[:, : length // 2 + 1], length)[:, : SAMPLE_COUNT * rate // RATE_HZ]
    peak_db = rng.uniform(0, 12) if rng.random() < 0.05 else rng.uniform(-35, 0)
    audio *= convert_db_to_gain(peak_db) / np.abs(audio).max()
    if rng.random() < 0.7:  # sensor noise
        level = convert_db_to_gain(peak_db - rng.uniform(45, 85))
        audio += level * (rng.random(audio.shape, np.float32) - 0.5) * 12**0.5
    return Scene(audio.clip(-1, 1).T, rate, head_speed, sources)

"""What one talker or one other source emits during a scene, before the room."""

from typing import NamedTuple

import numpy as np
import soxr
from corpus import (
    FRAME,
    RATE_HZ,
    SPECTRUM_HZ,
    Corpus,
    Group,
    compute_frame_power,
    fill_gaps,
)
from dataset import SPEEDS
from random_signals import (
    convert_db_to_gain,
    draw_curve,
    draw_equalizer,
    draw_log_uniform,
    draw_noise,
    interpolate_gains,
    normalize_power,
)
from scipy import fft, ndimage, signal
from synthetic_sounds import SYNTHESIZERS, synthesize_breath, synthesize_impacts, synthesize_rustle

FRAME_COUNT = 800
SAMPLE_COUNT = FRAME_COUNT * FRAME
FFT_LENGTH = 144_000  # a scene and the longest reverberation
BIN_COUNT = FFT_LENGTH // 2 + 1
SPEED_PROBABILITIES = (0.3, 0.22, 0.22, 0.15, 0.11)
VOCAL_SOUND_WEIGHT = 5.0  # animals, cries and coughs resemble speech most, so they come more often
SOUND_RANGE_DB = 25.0  # a frame this far below the nearby peak is a pause
AVERAGE_SPEECH_DB = np.interp(np.log(SPECTRUM_HZ), np.log([100, 200, 500, 7500]), [6, 13, 12, -19])
ENVELOPE_WINDOW, ENVELOPE_QUEFRENCY = 512, 28  # samples; the latter is below any pitch period


class DrySource(NamedTuple):
    spectrum: np.ndarray  # (BIN_COUNT,) of a signal with unit power while it is active
    is_active: np.ndarray  # (FRAME_COUNT,)
    # For each frame, len(SPEEDS) * index in the corpus + index of the speed, or -1 in a pause.
    speakers: np.ndarray | None  # None for a sound that is not speech


def _resample_to_speed(samples: np.ndarray, speed: float) -> np.ndarray:
    return samples if speed == 1 else soxr.resample(samples, RATE_HZ * speed, RATE_HZ, "MQ")


def _shift_formants(
    samples: np.ndarray, ratio: float, whisper: bool, rng: np.random.Generator
) -> np.ndarray:
    """Multiply the formant frequencies by `ratio`, and optionally replace voicing by noise."""
    hop, window = ENVELOPE_WINDOW // 2, signal.windows.cosine(ENVELOPE_WINDOW).astype("f4")
    padded = np.pad(samples, (hop, 2 * hop - len(samples) % hop))
    frames = np.lib.stride_tricks.sliding_window_view(padded, ENVELOPE_WINDOW)[::hop]
    spectra = fft.rfft(frames * window)
    cepstra = fft.dct(np.log(ndimage.maximum_filter1d(np.abs(spectra), 5) + 1e-6), 1)
    cepstra[:, ENVELOPE_QUEFRENCY:] = 0
    envelope = fft.idct(cepstra, 1)
    warped = envelope[:, np.minimum(np.rint(np.arange(hop + 1) / ratio).astype(int), hop)]
    if whisper:
        high_pass = np.minimum(np.arange(hop + 1, dtype="f4") / 30, 1) ** 2
        spectra = np.exp(warped + 2j * np.pi * rng.random(warped.shape, np.float32)) * high_pass
    else:
        spectra *= np.exp(warped - envelope)
    frames = fft.irfft(spectra) * window
    return (frames[1:, :hop] + frames[:-1, hop:]).ravel()[: len(samples)]


def _draw_clip(group: Group, rng: np.random.Generator) -> np.ndarray:
    index = rng.integers(len(group.clip_edges) - 1)
    return group.samples[group.clip_edges[index] : group.clip_edges[index + 1]]


def _draw_group(groups: list[Group], exponent: float, rng: np.random.Generator) -> int:
    """Draw an index, with a probability that grows as duration to the power of `exponent`."""
    weights = np.array([min(len(group.samples), 80 * RATE_HZ) for group in groups]) ** exponent
    weights[[group.is_vocal for group in groups]] *= VOCAL_SOUND_WEIGHT
    return int(rng.choice(len(groups), p=weights / weights.sum()))


def _draw_turn(
    group: Group, frame_count: int, speed: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the samples and labels of about `frame_count` frames that start with a phrase."""
    start = group.phrases[rng.integers(len(group.phrases)), 0]
    ends = group.phrases[group.phrases[:, 1] > start, 1]
    end = ends[np.abs(ends - start - frame_count * speed).argmin()]
    end = min(end + 8, start + int(1.3 * frame_count * speed) + 8, len(group.is_speech))
    frames = np.arange(max(start - 4, 0), end)
    if rng.random() < 0.6:  # fluent speech: many clips are single words, or are read haltingly
        frames = frames[ndimage.maximum_filter1d(group.is_speech[frames], rng.integers(5, 20))]
    samples = group.samples[: len(group.is_speech) * FRAME].reshape(-1, FRAME)[frames].ravel()
    samples = _resample_to_speed(samples, speed)
    label_indices = (np.arange(len(samples) // FRAME) * speed).astype(int)
    samples = samples[: len(label_indices) * FRAME]
    samples[-3 * FRAME :] *= np.linspace(1, 0, len(samples[-3 * FRAME :]), dtype="f4")
    return samples, group.is_speech[frames][np.minimum(label_indices, len(frames) - 1)]


def _create_source(
    samples: np.ndarray, is_active: np.ndarray, gains: np.ndarray, speakers: np.ndarray | None
) -> DrySource:
    spectrum = fft.rfft(samples.astype(np.float32), FFT_LENGTH) * gains
    power = 2 * np.vdot(spectrum, spectrum).real / FFT_LENGTH / (FRAME * max(is_active.sum(), 10))
    return DrySource(spectrum / np.float32(np.sqrt(power + 1e-20)), is_active, speakers)


def _draw_speaker(corpus: Corpus, rng: np.random.Generator) -> int:
    speed_index = rng.choice(len(SPEEDS), p=SPEED_PROBABILITIES)
    return _draw_group(corpus["speech"], 0.5, rng) * len(SPEEDS) + speed_index


def _compute_whitening_gains(group: Group, bin_count: int) -> np.ndarray:
    """Return the gains that give `group` the long-term spectrum of average speech."""
    correction_db = np.clip(AVERAGE_SPEECH_DB - group.spectrum_db, -20, 15)
    return interpolate_gains(SPECTRUM_HZ, correction_db, bin_count)


def draw_talker(
    corpus: Corpus, turns: list[tuple[int, int]], rng: np.random.Generator, one_voice: bool = True
) -> DrySource:
    """Fill `turns`, pairs of first frame and frame count, with one voice or with one each."""
    samples, speakers = np.zeros((FRAME_COUNT, FRAME), np.float32), np.full(FRAME_COUNT, -1)
    end = -FRAME_COUNT
    for turn_index, (start, frame_count) in enumerate(turns):
        if turn_index == 0 or not one_voice:
            speaker = _draw_speaker(corpus, rng)
            group, speed = corpus["speech"][speaker // len(SPEEDS)], SPEEDS[speaker % len(SPEEDS)]
            # Pitch varies between a person's utterances more than in the corpus's single session.
            pitch_ratio = np.exp(rng.normal(0, 0.06)) if rng.random() < 0.4 else 1.0
            whisper, whiten = rng.random() < 0.02, rng.random() < 0.6
        turn, labels = _draw_turn(group, frame_count, speed * pitch_ratio, rng)
        if pitch_ratio != 1 or whisper:
            turn = _shift_formants(turn, 1 / pitch_ratio, whisper, rng)
        if whiten:  # removes the signature of the speaker's microphone
            length = fft.next_fast_len(len(turn) + FRAME, real=True)
            spectrum = fft.rfft(turn, length) * _compute_whitening_gains(group, length // 2 + 1)
            turn = fft.irfft(spectrum, length)[: len(turn)]
        turn = normalize_power(turn).reshape(-1, FRAME)
        if frame_count > 100 and rng.random() < 0.05:
            laughter = corpus["laughter"][rng.integers(len(corpus["laughter"]))]
            clip = _resample_to_speed(_draw_clip(laughter, rng), rng.uniform(0.85, 1.15))
            clip = normalize_power(clip[: min(len(clip) // FRAME, 100) * FRAME])
            loud = fill_gaps(compute_frame_power(clip) > 0.02, 15)
            cut = rng.choice([len(labels), *np.flatnonzero(~labels[40:]) + 40])
            turn = np.insert(turn, cut, clip.reshape(-1, FRAME), axis=0)
            labels = np.insert(labels, cut, loud)
        frames = (start if one_voice else max(start, end)) + np.arange(len(labels))
        end = frames[-1] + 1
        inside = (frames >= 0) & (frames < FRAME_COUNT)
        level_db = rng.normal(0, 2) + rng.uniform(0, 4) * draw_curve(rng, len(turn), 5)
        samples[frames[inside]] += (turn * convert_db_to_gain(level_db)[:, None])[inside]
        speakers[frames[inside & labels]] = speaker
    samples = samples.ravel()
    for _ in range(rng.choice([0, 0, 1, 3])):  # the talker's own noises, which are not speech
        noise = rng.choice([synthesize_breath, synthesize_rustle, synthesize_impacts])(rng)
        start = rng.integers(SAMPLE_COUNT - FRAME)
        noise = noise[: min(SAMPLE_COUNT - start, RATE_HZ)]
        gain = convert_db_to_gain(rng.uniform(-22, 3)) / (np.abs(noise).max() + 1e-9)
        samples[start : start + len(noise)] += gain * noise
    gains = draw_equalizer(rng, BIN_COUNT, rng.uniform(0.5, 4))
    if rng.random() < 0.15:  # a recording played by a loudspeaker has its own noise and room
        samples += convert_db_to_gain(rng.uniform(-40, -14)) * draw_noise(rng, SAMPLE_COUNT, 4)
        time = np.arange(RATE_HZ // 2, dtype="f4") / RATE_HZ
        tail = rng.standard_normal(len(time), np.float32) * np.exp(-time / rng.uniform(0.02, 0.08))
        tail *= draw_log_uniform(rng, 0.1, 1.2) / np.linalg.norm(tail)
        gains = gains * (1 + fft.rfft(tail, FFT_LENGTH))
    if rng.random() < 0.05:
        edges_hz = np.array([100, 350, 3300, 4000]) * rng.uniform(0.9, 1.5)
        gains = gains * interpolate_gains(edges_hz, np.array([-25, 0, 0, -45]), BIN_COUNT)
    return _create_source(samples, speakers >= 0, gains, speakers)


def draw_sound(corpus: Corpus, kind: str, rng: np.random.Generator) -> DrySource:
    """Draw events of one class. `kind` is "sound", "music" or "synthetic"."""
    samples, start = np.zeros(SAMPLE_COUNT, np.float32), int(rng.uniform(-1, 4) * RATE_HZ)
    group = None if kind == "synthetic" else corpus[kind][_draw_group(corpus[kind], 0.7, rng)]
    max_gap_s, speed = rng.choice([0.3, 1.5, 4]), np.exp(rng.normal(0, rng.choice([0.05, 0.25])))
    start, clip = max(start, 0), None
    while start < SAMPLE_COUNT - RATE_HZ // 4:
        if clip is None or rng.random() < 0.6:
            clip = _draw_clip(group, rng) if group else rng.choice(SYNTHESIZERS)(rng)
            clip = clip[:: -1 if rng.random() < 0.08 else 1].astype(np.float32)
            if len(clip) > 2 * RATE_HZ and rng.random() < 0.5:
                clip = clip[rng.integers(len(clip) - RATE_HZ) :][: rng.integers(1, 8) * RATE_HZ]
            clip = _resample_to_speed(np.pad(clip, (0, FRAME)), speed)
        event = clip[: SAMPLE_COUNT - start]
        gain = convert_db_to_gain(rng.normal(0, 3)) / (np.abs(clip).max() + 1e-3)
        samples[start : start + len(event)] += gain * event
        start += len(event) + int(rng.uniform(0.02, max_gap_s) * RATE_HZ)
    power = compute_frame_power(samples)
    reference = np.maximum(ndimage.maximum_filter1d(power, 100), 0.1 * power.max())
    is_active = fill_gaps(power > reference * 10 ** (-SOUND_RANGE_DB / 10) + 1e-12, 8)
    gains = draw_equalizer(rng, BIN_COUNT, rng.uniform(1, 6))
    gains[: 60 * FFT_LENGTH // RATE_HZ] = 0
    if group and rng.random() < 0.2:  # so that the long-term spectrum is no cue for speech
        gains *= _compute_whitening_gains(group, BIN_COUNT)
    return _create_source(samples, is_active, gains, None)

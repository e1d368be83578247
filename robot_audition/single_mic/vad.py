"""Voice activity detection in a clip or a stream, and segmentation for the models."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import soxr
from scipy import fft, ndimage

from robot_audition.errors import InputError

RATE_HZ = 16_000
MAX_SEGMENT_S, TARGET_SEGMENT_S = 1.5, 1.2
MIN_SEGMENT_S = 0.2  # about a syllable

PITCH_WINDOW, PITCH_BINS = 1280, 56  # 80 ms, up to 700 Hz, where echoes blur harmonics least
PITCH_LAGS = slice(16, 115)  # samples at 8 kHz: 500 to 70 Hz
WEAK_VOICING_THRESHOLD = 0.27  # nepers: stationary noise is below, and nearly every word above
STRONG_VOICING_THRESHOLD = 0.45  # most knocks and bursts stay below, and all but a few words above
VOICED_FRAMES = 6

FRAME_SAMPLES = RATE_HZ // 50
OCTAVE_EDGES = (3, 7, 14, 28, 70)  # bins of 50 Hz
NOISE_FLOOR_FRAMES = 150  # 3 s: nobody talks for longer without a dip
MIN_NOISE_FLOOR_RATIO = 12.0  # stationary noise stays under this multiple of its minimum
LEAD_FRAMES, PAUSE_FRAMES = 5, 12  # kept before an utterance, and the quiet that ends it
_EPSILON = 1e-14  # power, far below 24 bits


def replace_non_finite(samples: np.ndarray) -> np.ndarray:
    return np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)


def resample_audio(samples: np.ndarray, rate: int) -> np.ndarray:
    """One channel as finite float32 at RATE_HZ."""
    if samples.ndim != 1:
        raise InputError(f"samples has shape {samples.shape}: expected one channel, (n,)")
    samples = replace_non_finite(samples)
    return samples if rate == RATE_HZ else soxr.resample(samples, rate, RATE_HZ)


def is_speech(segment: np.ndarray) -> bool:
    """Whether harmonics rise above the stationary spectrum. Hum and hiss have none."""
    return (
        len(segment) >= MIN_SEGMENT_S * RATE_HZ
        and measure_voicing(segment) > WEAK_VOICING_THRESHOLD
    )


def measure_voicing(segment: np.ndarray) -> float:
    """The depth in nepers of the strongest sustained harmonic comb."""
    frames = np.lib.stride_tricks.sliding_window_view(segment - segment.mean(), PITCH_WINDOW)
    spectra = fft.rfft(frames[::FRAME_SAMPLES] * np.hanning(PITCH_WINDOW).astype(np.float32))
    power = np.abs(spectra[:, :PITCH_BINS]) ** 2
    stationary_power = np.abs(ndimage.uniform_filter1d(power, 4, axis=0)).min(axis=0)
    rise = 0.5 * np.log1p(power / (4 * stationary_power + 1e-4 * power.mean() + _EPSILON))
    detail = rise - ndimage.uniform_filter1d(rise, 33)  # 400 Hz: wider than a voice's pitch
    detail = np.clip(detail, -1.2, 1.2)  # one loud tone must not count as a comb
    detail[:, :5] = 0  # rumble
    comb = fft.irfft(detail, PITCH_WINDOW // 2)[:, PITCH_LAGS] * (PITCH_WINDOW // 2 / PITCH_BINS)
    # A voice holds its pitch for a syllable, and random peaks do not.
    comb = ndimage.uniform_filter1d(ndimage.maximum_filter1d(comb, 3), VOICED_FRAMES, axis=0)
    return float(comb.max())


@dataclass(frozen=True)
class Utterance:
    start_s: float  # from the first sample
    samples: np.ndarray

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / RATE_HZ

    def split_segments(self) -> list[np.ndarray]:
        """The segments of about a second that hold speech."""
        seconds = len(self.samples) / RATE_HZ
        count = 1 if seconds <= MAX_SEGMENT_S else int(np.ceil(seconds / TARGET_SEGMENT_S))
        return [segment for segment in np.array_split(self.samples, count) if is_speech(segment)]


class UtteranceDetector:
    """Splits a stream at RATE_HZ where it falls to its noise floor. Chunk size has no effect."""

    def __init__(self, max_utterance_s: float = 3.6) -> None:
        self._max_frames = round(max_utterance_s * RATE_HZ / FRAME_SAMPLES)
        self._remainder = np.empty(0, np.float32)
        self._levels = np.full((NOISE_FLOOR_FRAMES - 1, len(OCTAVE_EDGES) - 1), np.inf)
        self._buffered_frames: deque[np.ndarray] = deque()
        self._frame_count = self._loud_count = self._quiet_count = 0

    def initialize_noise_floor(self, samples: np.ndarray) -> None:
        """Estimate the noise floor from future `samples`, so that the first word is found."""
        self._is_loud(
            samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)[
                :NOISE_FLOOR_FRAMES
            ]
        )

    def push(self, samples: np.ndarray) -> list[Utterance]:
        samples = np.concatenate([self._remainder, samples])
        whole_length = len(samples) // FRAME_SAMPLES * FRAME_SAMPLES
        frames, self._remainder = (
            samples[:whole_length].reshape(-1, FRAME_SAMPLES),
            samples[whole_length:],
        )
        utterances: list[Utterance] = []
        if not whole_length:
            return utterances
        for frame, loud in zip(frames, self._is_loud(frames).tolist(), strict=True):
            self._buffered_frames.append(frame)
            self._frame_count += 1
            self._loud_count, self._quiet_count = (
                self._loud_count + loud,
                0 if loud else self._quiet_count + 1,
            )
            if not self._loud_count and len(self._buffered_frames) > LEAD_FRAMES:
                self._buffered_frames.popleft()
            elif self._loud_count and (
                self._quiet_count >= PAUSE_FRAMES or len(self._buffered_frames) >= self._max_frames
            ):
                utterances += self.finish()
        return utterances

    def finish(self) -> list[Utterance]:
        """The unfinished utterance, if there is one."""
        utterances = []
        if self._loud_count * FRAME_SAMPLES >= MIN_SEGMENT_S * RATE_HZ:
            start_s = (self._frame_count - len(self._buffered_frames)) * FRAME_SAMPLES / RATE_HZ
            utterances.append(Utterance(start_s, np.concatenate(self._buffered_frames)))
        self._buffered_frames.clear()
        self._loud_count = 0
        return utterances

    def _is_loud(self, frames: np.ndarray) -> np.ndarray:
        power = np.abs(fft.rfft(frames * np.hanning(FRAME_SAMPLES))[:, : OCTAVE_EDGES[-1]]) ** 2
        level = np.add.reduceat(power, OCTAVE_EDGES[:-1], axis=1) + _EPSILON
        levels = np.concatenate([self._levels, level])
        self._levels = levels[len(level) :]
        smooth = (levels[2:] + levels[1:-1] + levels[:-2]) / 3
        noise_floor = np.lib.stride_tricks.sliding_window_view(
            smooth, NOISE_FLOOR_FRAMES - 2, 0
        ).min(axis=2)
        return (level > MIN_NOISE_FLOOR_RATIO * noise_floor).sum(axis=1) >= 2


def find_utterances(blocks: Iterable[np.ndarray]) -> Iterator[Utterance]:
    """The utterances in `blocks` at RATE_HZ. A clip of up to MAX_SEGMENT_S is not split."""
    blocks, prefix = iter(blocks), np.empty(0, np.float32)
    while (
        len(prefix) < NOISE_FLOOR_FRAMES * FRAME_SAMPLES
        and (block := next(blocks, None)) is not None
    ):
        prefix = np.concatenate([prefix, block])
    if len(prefix) <= MAX_SEGMENT_S * RATE_HZ:
        yield Utterance(0.0, prefix)
        return
    detector = UtteranceDetector()
    detector.initialize_noise_floor(prefix)
    for block in chain([prefix], blocks):
        yield from detector.push(block)
    yield from detector.finish()


def extract_speech_segments(samples: np.ndarray) -> list[np.ndarray]:
    blocks = np.array_split(samples, len(samples) // (10 * RATE_HZ) + 1)
    return [
        segment for utterance in find_utterances(blocks) for segment in utterance.split_segments()
    ]

"""The copy of a recording that a page plays."""

import io
import os
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import soundfile
import soxr

from robot_audition.tracking.inputs import AudioChunk

RATE_HZ = 16_000
MAX_DURATION_S = 6 * 3600  # about 100 MB in the page, which a phone still opens
MAX_STEREO_DURATION_S = 20 * 60  # longer ones are mono and coarser, which keeps an hour under 25 MB
MIN_GAP_S = 0.25  # stamps this far ahead of the samples mean lost audio, not jitter
MAX_GAIN = 100.0  # 40 dB: faint speech becomes audible, and a silent file stays quiet
BLOCK_SAMPLES = 4 * RATE_HZ
SAMPLE_DTYPE = np.dtype(np.float16)  # keeps any level in two bytes


class AudioEncoder:
    """Spools audio to disk, because its length and its level decide how it is encoded."""

    def __init__(self, spool: BinaryIO, channels: Sequence[int] | None) -> None:
        self._spool, self._microphone_channels = spool, channels
        self._resampler: soxr.ResampleStream | None = None
        self._rate = self._channel_count = 0
        self._start: float | None = None
        self.duration_s = 0.0
        spool.seek(0)
        spool.truncate()

    def add_chunk(self, chunk: AudioChunk) -> None:
        if self.duration_s >= MAX_DURATION_S:
            return
        samples = self._select_channels(chunk.samples)
        if chunk.rate != self._rate:
            self._flush_resampler()
            self._rate, self._channel_count = chunk.rate, samples.shape[1]
        if chunk.time is not None:
            self._start = chunk.time - self.duration_s if self._start is None else self._start
            if chunk.time - self._start > MAX_DURATION_S:
                return
            gap_s = chunk.time - self._start - self.duration_s
            if gap_s > MIN_GAP_S:
                self._flush_resampler()
                self._spool.seek(round(gap_s * RATE_HZ) * self._frame_bytes, os.SEEK_CUR)
                self.duration_s += gap_s
            elif gap_s < -MIN_GAP_S:  # the sound card's clock runs ahead of the stamps
                samples = samples[round(-gap_s * chunk.rate) :]
        self.duration_s += len(samples) / chunk.rate
        if self._resampler is None:
            self._resampler = soxr.ResampleStream(
                chunk.rate, RATE_HZ, self._channel_count, quality="LQ"
            )
        self._spool.write(self._resampler.resample_chunk(samples).astype(SAMPLE_DTYPE).tobytes())

    def encode_vorbis(self) -> bytes:
        """Ogg Vorbis, at a normalised level."""
        self._flush_resampler()
        starts = range(0, self._spool.tell() // self._frame_bytes, BLOCK_SAMPLES)
        peaks = [float(np.abs(self._read_block(start)).max()) for start in starts]
        # A percentile, so that one loud transient does not set the gain.
        gain = 0.8 / max(float(np.percentile(peaks or [0], 95)), 0.8 / MAX_GAIN)
        is_short = self.duration_s <= MAX_STEREO_DURATION_S
        encoded = io.BytesIO()
        with soundfile.SoundFile(
            encoded,
            "w",
            RATE_HZ,
            self._channel_count if is_short else 1,
            format="OGG",
            compression_level=0.7 if is_short else 1.0,
        ) as file:
            for start in starts:
                block = self._read_block(start)
                file.write(np.clip(gain * (block if is_short else block[:, 0]), -1, 1))
        return encoded.getvalue()

    def _select_channels(self, samples: np.ndarray) -> np.ndarray:
        """Both ears of a pair, or the first microphone of an array."""
        channels = list(self._microphone_channels or range(samples.shape[1]))
        selected = samples[:, channels if len(channels) == 2 else channels[:1]].astype(
            np.float32, "C"
        )
        return np.nan_to_num(selected, copy=False).clip(-4, 4)

    @property
    def _frame_bytes(self) -> int:
        return self._channel_count * SAMPLE_DTYPE.itemsize

    def _flush_resampler(self) -> None:
        if self._resampler is not None:
            tail = self._resampler.resample_chunk(
                np.zeros((0, self._channel_count), "f4"), last=True
            )
            self._spool.write(tail.astype(SAMPLE_DTYPE).tobytes())
            self._resampler = None

    def _read_block(self, start: int) -> np.ndarray:
        self._spool.seek(start * self._frame_bytes)
        samples = np.frombuffer(self._spool.read(BLOCK_SAMPLES * self._frame_bytes), SAMPLE_DTYPE)
        return samples.astype(np.float32).reshape(-1, self._channel_count)

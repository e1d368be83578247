"""Weighted overlap-add filtering of one unbroken stream into a signal for each speaker."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from robot_audition.microphones import Microphones
from robot_audition.separation.source_selection import AZIMUTH, ELEVATION, HOP_S, SPEAKING
from robot_audition.separation.steering import build_steering_model
from robot_audition.separation.window_loop import (
    WINDOW_FRAMES,
    SlotState,
    create_slot_state,
    separate_windows,
)
from robot_audition.tracking.method import (
    COLUMN_COUNT,
    FRAME_RATE_HZ,
    LOOKAHEAD_FRAMES,
    TIME,
    Frames,
)
from robot_audition.tracking.outputs import MAX_SOUNDS, Speaker, States
from robot_audition.tracking.stream.fifo import Fifo

HOPS_PER_WINDOW = 4  # 64 ms resolves the harmonics of a voice
MAX_FREQUENCY_HZ = 8000  # the band that speech recognisers use
MAX_BATCH_WINDOWS = 64  # filtered at a time, which bounds the memory


@dataclass(frozen=True, eq=False)
class Voice:
    """A block of one speaker's audio, contiguous with their previous block."""

    speaker: Speaker
    time: float  # of the first sample, on the input's clock
    offset: int  # of the first sample among the input's
    samples: np.ndarray  # (samples,) float32
    rate: int


class OverlapAddStream:
    """Window w ends with input hop w, and completes output hop w - HOPS_PER_WINDOW + 1."""

    def __init__(self, microphones: Microphones, rate: int, lookahead_frames: int) -> None:
        self.rate, self.newest_time, self._lookahead_frames = rate, -math.inf, lookahead_frames
        self._hop = fft.next_fast_len(round(HOP_S * rate), real=True)
        self._length = length = HOPS_PER_WINDOW * self._hop
        window = np.sin(np.pi * (np.arange(length) + 0.5) / length, dtype=np.float32)
        # Scaled so that a bin's squared magnitude is its part of the signal's mean square.
        self._analysis_window = window * (2 / length)
        self._synthesis_window = window * (length / HOPS_PER_WINDOW)
        frequency_hz = fft.rfftfreq(length, 1 / rate)
        frequency_hz = frequency_hz[frequency_hz <= MAX_FREQUENCY_HZ]
        self._model = build_steering_model(microphones, frequency_hz)
        self._samples = Fifo((microphones.count,), np.float32)
        self._samples.allocate_rows(length - self._hop)[:] = 0
        self._sample_count = self._window_count = self._first_frame = 0
        self._frames, self._yaw, self._sources = (
            Fifo((COLUMN_COUNT,)),
            Fifo(),
            Fifo((MAX_SOUNDS, 3)),
        )
        self._state = create_slot_state(MAX_SOUNDS, len(frequency_hz))
        self._tails = np.zeros((MAX_SOUNDS, length - self._hop), np.float32)  # of earlier windows
        # The listed speakers have the first slots after the sounds. Speakers who are no longer
        # listed follow, each with the number of the frame by which their audio is out.
        self._listed: tuple[Speaker, ...] = ()
        self._unlisted: dict[Speaker, int] = {}

    def add_frames(self, samples: np.ndarray, frames: Frames) -> None:
        self._samples.allocate_rows(len(samples))[:] = samples
        self._sample_count += len(samples)
        self._frames.allocate_rows(len(frames.table))[:] = frames.table
        self.newest_time = float(frames.table[-1, TIME])

    def add_states(self, states: States) -> list[Voice]:
        if states.speakers != self._listed:
            self._update_speakers(states.speakers)
        self._yaw.allocate_rows(len(states.time))[:] = states.head_yaw
        rows, stop = self._sources.allocate_rows(len(states.time)), MAX_SOUNDS + len(self._listed)
        rows[:] = np.nan
        rows[:, :MAX_SOUNDS, AZIMUTH] = states.sound_azimuth
        rows[:, :MAX_SOUNDS, ELEVATION] = states.sound_elevation
        rows[:, MAX_SOUNDS:stop, AZIMUTH] = states.azimuth
        rows[:, MAX_SOUNDS:stop, ELEVATION] = states.elevation
        rows[:, MAX_SOUNDS:stop, SPEAKING] = states.speaking
        last_frame = self._first_frame + len(self._yaw) - 1 - self._lookahead_frames
        end = (last_frame + LOOKAHEAD_FRAMES) * self.rate // FRAME_RATE_HZ
        return self._separate_until(min(end, self._sample_count) // self._hop)

    def finish(self) -> list[Voice]:
        self._samples.allocate_rows(self._length)[:] = 0
        window_count = -(-self._sample_count // self._hop) + HOPS_PER_WINDOW - 1
        return self._separate_until(window_count) if len(self._yaw) else []

    def _update_speakers(self, listed: tuple[Speaker, ...]) -> None:
        """Move each speaker's state and pending rows to their new slot."""
        previous = (*self._listed, *self._unlisted)
        end_frame = self._first_frame + len(self._yaw) + 2 * WINDOW_FRAMES
        listed_ids = {speaker.id for speaker in listed}
        self._listed, self._unlisted = (
            listed,
            {
                speaker: frame
                for speaker, frame in (
                    dict.fromkeys(self._listed, end_frame) | self._unlisted
                ).items()
                if speaker.id not in listed_ids and frame > self._first_frame
            },
        )
        slots = {speaker.id: slot for slot, speaker in enumerate(previous, MAX_SOUNDS)}
        new_slot = MAX_SOUNDS + len(previous)
        order = [
            *range(MAX_SOUNDS),
            *(slots.get(s.id, new_slot) for s in (*listed, *self._unlisted)),
        ]
        *state, self._tails = (
            np.insert(array, new_slot, 0, axis=0)[order] for array in (*self._state, self._tails)
        )
        self._state = SlotState(*state)
        rows = np.insert(self._sources.rows, new_slot, np.nan, axis=1)[:, order]
        self._sources = Fifo(rows.shape[1:])
        self._sources.allocate_rows(len(rows))[:] = rows

    def _separate_until(self, window_count: int) -> list[Voice]:
        voices = []
        while (count := min(window_count - self._window_count, MAX_BATCH_WINDOWS)) > 0:
            centres = np.arange(count) + (self._window_count + 1 - HOPS_PER_WINDOW // 2)
            centres = centres * (self._hop * FRAME_RATE_HZ) // self.rate - self._first_frame
            centres = np.minimum(np.maximum(centres, 0), len(self._yaw) - 1)
            offset, centre = (
                (self._window_count - HOPS_PER_WINDOW + 1) * self._hop,
                int(centres[-1]),
            )
            signals = self._filter_windows(centres)[
                :, max(-offset, 0) : self._sample_count - offset
            ]
            offset = max(offset, 0)
            frame_offset_s = (self._first_frame + centre) / FRAME_RATE_HZ
            time = float(self._frames.rows[centre, TIME]) + offset / self.rate - frame_offset_s
            end_frames = (*(math.inf for _ in self._listed), *self._unlisted.values())
            for slot, speaker in enumerate((*self._listed, *self._unlisted)):
                if signals.size and end_frames[slot] > self._first_frame:
                    voices.append(Voice(speaker, time, offset, signals[slot], self.rate))
            self._window_count += count
            self._samples.pop_rows(count * self._hop)
            expired_count = max(centre - WINDOW_FRAMES, 0)
            self._first_frame += expired_count
            for fifo in (self._frames, self._yaw, self._sources):
                fifo.pop_rows(expired_count)
        return voices

    def _filter_windows(self, centres: np.ndarray) -> np.ndarray:
        """Return the (speakers, samples) that the windows at these rows complete."""
        hop, count, tails = self._hop, len(centres), self._tails[MAX_SOUNDS:]
        if not len(tails):
            return np.empty((0, 0), np.float32)
        samples = self._samples.rows[: (count + HOPS_PER_WINDOW - 1) * hop]
        windows = sliding_window_view(samples, self._length, 0)[::hop] * self._analysis_window
        indices, spectra = separate_windows(
            self._model,
            self._state,
            np.ascontiguousarray(fft.rfft(windows)),
            centres,
            self._frames.rows,
            self._yaw.rows,
            self._sources.rows,
            self._lookahead_frames,
            self.rate / self._length,
        )
        signals = np.zeros((len(tails), len(samples)), np.float32)
        signals[:, : tails.shape[1]] = tails
        segments = fft.irfft(spectra, self._length) * self._synthesis_window
        for (window, slot), segment in zip(indices.tolist(), segments, strict=True):
            signals[slot - MAX_SOUNDS, window * hop : window * hop + self._length] += segment
        tails[:] = signals[:, count * hop :]
        return signals[:, : count * hop]

"""A multichannel acoustic echo canceller that adds no latency.

It only subtracts a filtered copy of the reference, so other sources keep their inter-channel
phase. Compiled code filters each block; the delay is maintained here, at most 20 times a second.
"""

import math

import numpy as np
from scipy import fft

from robot_audition.acoustics.echo.block_loop import (
    CONFIRMATION_BLOCKS,
    ECHO_STATE,
    MAX_DELAY_S,
    STATUS_COLUMN_COUNT,
    cancel_frames,
    refresh_references,
)
from robot_audition.acoustics.echo.delay import SEARCH_WINDOW_S, DelaySearch, DriftEstimator
from robot_audition.acoustics.echo.kalman_filter import MAX_CHANNELS, PRIOR_PROFILE
from robot_audition.acoustics.echo.residual import INITIAL_LEAKAGE
from robot_audition.acoustics.echo.transforms import (
    BIN_COUNT,
    BLOCK_RATE_HZ,
    IMAGINARY,
    REAL,
    create_buffers,
)
from robot_audition.errors import InputError

LEAD_S = 0.003  # of the filter ahead of the direct sound, for other microphones and for drift
JUMP_TOLERANCE_S = 0.001  # a head rotation moves the direct sound by less
ACTIVE_BLOCKS = 150  # after the last playback; by then the history holds only silence
POOR_ERROR_RATIO = 0.6  # of the microphone power, above which the delay is searched again


class EchoCanceller:
    """Cancels the echo of a mono reference in `channel_count` channels at `rate` Hz."""

    def __init__(self, rate: int, channel_count: int) -> None:
        if not 1 <= channel_count <= MAX_CHANNELS:
            raise InputError(
                f"channel_count={channel_count} is out of range for echo cancellation: "
                f"expected 1 to {MAX_CHANNELS}"
            )
        self._rate, self._channel_count = rate, channel_count
        self._buffers = create_buffers(rate, channel_count)
        self._states = np.zeros(1, ECHO_STATE)
        self._state, self._kalman = self._states[0], self._states["kalman"][0]
        window = self._buffers.error_window
        self._state["rate"], self._state["block_length"] = rate, math.ceil(rate / BLOCK_RATE_HZ)
        self._state["silent_blocks"] = ACTIVE_BLOCKS
        self._state["residual"]["leakage"] = INITIAL_LEAKAGE
        self._kalman["window_mean"] = np.mean(window)
        self._kalman["window_power"] = np.mean(window**2)
        self._kalman["channel_count"] = channel_count
        self._radians_per_sample = 2 * np.pi * np.arange(BIN_COUNT) / len(window)
        self._search, self._drift = DelaySearch(rate, MAX_DELAY_S), DriftEstimator(len(window))
        self._direct_tap = 0.0  # of the direct sound in the first partition
        self._skipped_samples = self._last_search = 0

    @property
    def is_active(self) -> bool:
        """False once silent playback may be replaced by `skip_samples`."""
        return bool(self._state["silent_blocks"] < ACTIVE_BLOCKS)

    @property
    def delay_s(self) -> float | None:
        """The delay of the direct sound after the reference, or None until it is found."""
        delay = float(self._state["delay"]) + self._direct_tap
        return delay / self._rate if self._state["has_delay"] else None

    @property
    def unaligned_s(self) -> float:
        """Seconds of playback since the echo was last found."""
        return int(self._state["unaligned_blocks"]) / BLOCK_RATE_HZ

    def skip_samples(self, sample_count: int) -> None:
        """Account for the clock drift over samples that `process_frames` does not get."""
        self._state["delay"] += self._state["drift"] * sample_count
        self._skipped_samples += sample_count

    def process_frames(
        self, samples: np.ndarray, reference: np.ndarray, end: np.ndarray, lost: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the samples without the echo, and the (frames, STATUS_COLUMN_COUNT) status.

        `samples` is (samples, channels) and `reference` (samples,), both finite. They hold whole
        10 ms frames: frame i ends before sample `end[i]`, and is not filtered if `lost[i]`.
        A row of the status has the residual echo's mean square in each band, then the columns
        PLAYING and CANCELLED.
        """
        out = np.array(samples, np.float32, order="C")
        status = np.zeros((len(end), STATUS_COLUMN_COUNT))
        inputs = (
            np.ascontiguousarray(reference, np.float32),
            np.ascontiguousarray(end, np.int64),
            np.ascontiguousarray(lost, np.bool_),
        )
        frame = 0
        while frame < len(end):
            frame, is_due = cancel_frames(self._states, self._buffers, out, *inputs, frame, status)
            if is_due:
                self._update_delay()
        return out, status

    def _update_delay(self) -> None:
        state = self._state
        if not state["is_aligned"] or (
            state["error_energy"] > POOR_ERROR_RATIO * state["microphone_energy"]
            and state["silent_blocks"] == 0
        ):
            self._search_delay()
        elif state["silent_blocks"] == 0:
            self._update_drift()

    def _search_delay(self) -> None:
        state, search, history = self._state, self._search, self._buffers.history
        now = int(state["sample_count"])
        if now - self._last_search > self._rate:
            search.reset()
        self._last_search = now
        recent = np.roll(history, -now, axis=1)[:, -search.reference_length :]
        microphones, reference = recent[:-1, -search.microphone_length :], recent[-1]
        energies = np.einsum("ct,ct->c", microphones, microphones)
        echo_delay = search.find_delay(microphones[energies.argmax()], reference)
        if echo_delay is None:
            return
        if not state["has_delay"]:
            aligned = reference[: len(reference) - round(echo_delay)][-search.microphone_length :]
            self._kalman["prior_power"] = energies.mean() / (aligned @ aligned + 1e-9)
            self._kalman["variance"] = self._kalman["prior_power"] * PRIOR_PROFILE[:, None]
            self._direct_tap = LEAD_S * self._rate
            self._set_delay(round(echo_delay))
        elif abs(echo_delay - state["delay"] - self._direct_tap) > JUMP_TOLERANCE_S * self._rate:
            state["has_jumped"] = True
            self._kalman["direct_variance"] = self._kalman["prior_power"]
            self._set_delay(echo_delay)
        elif (
            state["confirmation_countdown"] > CONFIRMATION_BLOCKS
            and self.unaligned_s < SEARCH_WINDOW_S
        ):
            return  # after a divergence, the search window still holds the previous delay
        state["has_delay"] = state["is_aligned"] = True
        state["aligned_blocks"] = state["confirmation_countdown"] = 0

    def _set_delay(self, echo_delay: float) -> None:
        self._direct_tap = min(self._direct_tap, echo_delay)
        self._state["delay"] = echo_delay - self._direct_tap
        phase = self._radians_per_sample * self._direct_tap
        self._kalman["direct_phasors"] = np.cos(phase), -np.sin(phase)
        self._drift.clear_response()
        refresh_references(self._states, self._buffers)

    def _update_drift(self) -> None:
        state, weights = self._state, self._kalman["weights"][:, : self._channel_count]
        response = weights[0, :, REAL] + 1j * weights[0, :, IMAGINARY]
        now = int(state["sample_count"]) + self._skipped_samples
        state["drift"] = self._drift.update_drift(response, float(state["delay"]), now)

        # Drift that was not compensated moves the direct sound toward the filter's start or end.
        taps = fft.irfft(response, len(self._buffers.error_window))
        power = np.einsum("ct,ct->t", taps, taps)[: round(2 * LEAD_S * self._rate)]
        shift = round(int(power.argmax()) - self._direct_tap)
        if abs(shift) > JUMP_TOLERANCE_S * self._rate and state["delay"] + shift >= 0:
            moved = weights[:, :, REAL] + 1j * weights[:, :, IMAGINARY]
            moved *= np.exp(1j * self._radians_per_sample * shift)
            weights[:, :, REAL], weights[:, :, IMAGINARY] = moved.real, moved.imag
            self._set_delay(float(state["delay"]) + shift + self._direct_tap)

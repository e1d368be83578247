"""The compiled loop of the echo canceller: one overlap-save block for each 10 ms frame."""

import math

import numpy as np
from numba import boolean, float32, float64, int64

from robot_audition.acoustics.echo.distortion import (
    DISTORTION,
    apply_distortion,
    update_distortion,
)
from robot_audition.acoustics.echo.kalman_filter import (
    KALMAN_FILTER,
    PARTITION_COUNT,
    correlate_error,
    predict_echo,
    predict_variance,
    update_direct_path,
    update_mismatch,
    update_weights,
)
from robot_audition.acoustics.echo.residual import BAND_COUNT, RESIDUAL, update_residual
from robot_audition.acoustics.echo.transforms import (
    BIN_COUNT,
    BLOCK_RATE_HZ,
    IMAGINARY,
    REAL,
    Buffers,
    compute_signals,
    compute_spectra,
    create_buffers,
    read_history,
)
from robot_audition.kernels import kernel, vector_kernel

MAX_DELAY_S = 0.6  # the specified 0.5 s, and a margin for drift
SILENCE_POWER = 1e-6  # -60 dBFS: a quieter reference is not playback
TAIL_BLOCKS = 40  # after the last direct sound, for the reverberation
BURST_GAP_BLOCKS = 30  # playback that resumes after this long may have another delay
ALIGNED_ERROR_RATIO = 0.25  # of the microphone power; only an aligned reference cancels as much
MAX_ERROR_RATIO = 1.2  # of the microphone power, above which the microphone signal is passed on
CONFIRMATION_BLOCKS, RECOVERY_BLOCKS = 2, 30  # of cancellation, at an onset and after divergence
ENERGY_DECAY = 0.7
FROZEN_BLOCKS = 60  # the filter waits this long for a new delay before it adapts regardless
REALIGN_BLOCKS = 50  # the filter gets this long to converge before its delay is doubted again
CONVERGENCE_BLOCKS = 50  # after the first delay estimate; until then the residual is like speech
TRUNCATION_INTERVAL_BLOCKS = 2
SEARCH_INTERVAL_BLOCKS = 5
SLOW_SEARCH_AFTER_BLOCKS = 150  # without an echo, the search then runs less often
MAINTENANCE_INTERVAL_BLOCKS = 50
PLAYING, CANCELLED = BAND_COUNT, BAND_COUNT + 1  # columns of the status, after the band powers
STATUS_COLUMN_COUNT = BAND_COUNT + 2

ECHO_STATE = np.dtype(
    [
        ("kalman", KALMAN_FILTER),
        ("distortion", DISTORTION),
        ("residual", RESIDUAL),
        ("delay", "f8"),  # samples by which the reference is delayed ahead of the filter
        ("drift", "f8"),  # change of `delay` for each sample
        ("error_energy", "f8"),
        ("microphone_energy", "f8"),
        ("echo_energy", "f8"),
        ("rate", "i8"),
        ("block_length", "i8"),
        ("sample_count", "i8"),
        ("block_count", "i8"),  # of those that were filtered
        ("adapted_blocks", "i8"),
        ("silent_blocks", "i8"),  # since the last playback
        ("burst_blocks", "i8"),  # since the playback resumed
        ("burst_count", "i8"),
        ("unaligned_blocks", "i8"),  # with playback, since the delay was last confirmed
        ("aligned_blocks", "i8"),
        ("confirmation_countdown", "i8"),
        ("maintenance_countdown", "i8"),
        ("has_delay", "?"),
        ("is_aligned", "?"),
        ("has_jumped", "?"),  # the delay has differed between bursts
        ("needs_maintenance", "?"),
    ],
    align=True,
)


def _create_example_state() -> tuple[np.ndarray, Buffers]:
    return np.zeros(1, ECHO_STATE), create_buffers(16_000, 1)


@vector_kernel
def _delay_spectra(spectra: np.ndarray, radians_per_bin: float) -> None:
    step, phasor = complex(math.cos(radians_per_bin), -math.sin(radians_per_bin)), 1 + 0j
    for k in range(BIN_COUNT):
        for row in range(len(spectra)):
            value = complex(spectra[row, REAL, k], spectra[row, IMAGINARY, k]) * phasor
            spectra[row, REAL, k], spectra[row, IMAGINARY, k] = value.real, value.imag
        phasor *= step


@vector_kernel
def _load_reference(state: np.record, buffers: Buffers, stop: int) -> bool:
    """Add the spectrum of the delayed, distorted reference up to sample `stop` to the filter.

    Returns whether the spectra of the distortion terms were computed too.
    """
    kalman, signals, whole_delay = state.kalman, buffers.signals, round(state.delay)
    read_history(buffers.history[-1], stop - whole_delay, signals[0])
    is_loud = apply_distortion(state.distortion, signals) and state.is_aligned
    spectra = state.distortion.spectra[: len(state.distortion.spectra) if is_loud else 1]
    compute_spectra(signals, buffers.transformed, spectra)
    if state.delay != whole_delay:
        _delay_spectra(spectra, 2 * math.pi * (state.delay - whole_delay) / signals.shape[1])
    kalman.newest = (kalman.newest - 1) % PARTITION_COUNT
    newest = kalman.references[kalman.newest]
    for part in range(2):
        for k in range(BIN_COUNT):
            newest[part, k] = spectra[0, part, k]
    return is_loud


@vector_kernel
def _subtract_echo(state: np.record, buffers: Buffers, is_lost: bool, out: np.ndarray) -> None:
    """Fill `kalman.error`, and replace the (samples, channels) block `out` with the error."""
    kalman, signals, window = state.kalman, buffers.signals, buffers.error_window
    length, channel_count = len(window), out.shape[1]
    compute_signals(kalman.echo[:channel_count], buffers.transformed, signals)
    microphone = buffers.transformed[0].view(np.float32)[:length]
    error_energy = microphone_energy = echo_energy = np.float32(0)
    for channel in range(channel_count):
        read_history(buffers.history[channel], state.sample_count, microphone)
        error, energy = signals[channel], np.float32(0)
        for index in range(length):
            energy += window[index] * microphone[index] ** 2
        echo_gain = np.float32(energy > 0 and not is_lost)  # a muted channel stays silent
        for index in range(length):
            echo = echo_gain * error[index]
            error[index] = microphone[index] - echo
            echo_energy += window[index] * echo**2
            error_energy += window[index] * error[index] ** 2
        microphone_energy += energy
    state.error_energy = ENERGY_DECAY * state.error_energy + error_energy
    state.microphone_energy = ENERGY_DECAY * state.microphone_energy + microphone_energy
    state.echo_energy = ENERGY_DECAY * state.echo_energy + echo_energy
    is_useful = state.error_energy < MAX_ERROR_RATIO * state.microphone_energy
    for channel in range(channel_count):
        error, newest = signals[channel], signals[channel, length - len(out) :]
        for index in range(len(out) if is_useful else 0):
            out[index, channel] = newest[index]
        for index in range(length):
            error[index] *= window[index]
    compute_spectra(signals, buffers.transformed, kalman.error[:channel_count])


@vector_kernel
def _truncate_partition(state: np.record, buffers: Buffers) -> None:
    """Cut one partition's impulse response to its length: the first, and the others in rotation."""
    count = state.block_count // TRUNCATION_INTERVAL_BLOCKS
    partition = 1 + count // 2 % (PARTITION_COUNT - 1) if count % 2 else 0
    weights = state.kalman.weights[partition, : state.kalman.channel_count]
    compute_signals(weights, buffers.transformed, buffers.signals)
    for channel in range(len(weights)):
        buffers.signals[channel, state.block_length :] = 0
    compute_spectra(buffers.signals, buffers.transformed, weights)


@kernel
def _update_alignment(state: np.record) -> None:
    """Confirm the delay when the filter cancels, and doubt it when a loud estimate does not."""
    error, microphone = state.error_energy, state.microphone_energy
    if state.is_aligned:
        state.aligned_blocks += 1
        is_diverged = error > microphone and state.echo_energy > error / 4
        if is_diverged and state.aligned_blocks > REALIGN_BLOCKS:
            state.is_aligned, state.confirmation_countdown = False, RECOVERY_BLOCKS
    elif error < ALIGNED_ERROR_RATIO * microphone:
        state.confirmation_countdown -= 1
        state.is_aligned, state.aligned_blocks = state.confirmation_countdown <= 0, 0
    if state.is_aligned:
        state.unaligned_blocks = 0
    elif state.silent_blocks == 0:
        state.unaligned_blocks += 1

    state.maintenance_countdown -= 1
    is_searching = not state.is_aligned and state.unaligned_blocks < SLOW_SEARCH_AFTER_BLOCKS
    interval = SEARCH_INTERVAL_BLOCKS if is_searching else MAINTENANCE_INTERVAL_BLOCKS
    if state.maintenance_countdown <= MAINTENANCE_INTERVAL_BLOCKS - interval:
        state.maintenance_countdown, state.needs_maintenance = MAINTENANCE_INTERVAL_BLOCKS, True


@kernel
def _cancel_block(state: np.record, buffers: Buffers, is_lost: bool, out: np.ndarray) -> None:
    kalman = state.kalman
    is_loud = _load_reference(state, buffers, state.sample_count)
    predict_echo(kalman)
    _subtract_echo(state, buffers, is_lost, out)
    _update_alignment(state)
    predict_variance(kalman, state.residual.leakage)
    may_be_misaligned = state.has_jumped and not state.is_aligned
    is_frozen = may_be_misaligned and state.unaligned_blocks < FROZEN_BLOCKS
    if state.has_delay and not is_frozen and not is_lost:
        correlate_error(kalman)
        update_mismatch(kalman)
        update_direct_path(kalman)
        if is_loud:
            channel = state.block_count % kalman.channel_count
            weights, error = kalman.weights[0, channel], kalman.error[channel]
            update_distortion(
                state.distortion, weights, error, kalman.precision, kalman.window_mean
            )
        update_weights(kalman)
        state.adapted_blocks += 1
        if state.block_count % TRUNCATION_INTERVAL_BLOCKS == 0:
            _truncate_partition(state, buffers)
    is_before_echo = state.burst_blocks * state.block_length < state.delay
    is_delay_stable = state.burst_count > 2 and not state.has_jumped
    is_predictable = state.is_aligned or (is_delay_stable and is_before_echo)
    update_residual(state.residual, kalman, is_predictable and not is_lost)
    state.block_count += 1


@vector_kernel
def _append_block(
    state: np.record, history: np.ndarray, samples: np.ndarray, reference: np.ndarray
) -> bool:
    """Add a block to `history`, and return whether an echo may be in it."""
    energy = 0.0
    for index in range(len(samples)):
        position = (state.sample_count + index) & (history.shape[1] - 1)
        for channel in range(samples.shape[1]):
            history[channel, position] = samples[index, channel]
        history[-1, position] = reference[index]
        energy += reference[index] ** 2
    state.sample_count += len(samples)
    max_delay = MAX_DELAY_S * state.rate
    state.delay = min(max(state.delay + state.drift * len(samples), 0.0), max_delay)
    delay_blocks = (state.delay if state.has_delay else max_delay) * BLOCK_RATE_HZ / state.rate
    state.burst_blocks += 1
    if energy <= SILENCE_POWER * len(samples):
        state.silent_blocks += 1
    else:
        if state.silent_blocks > delay_blocks + BURST_GAP_BLOCKS:
            state.is_aligned, state.burst_blocks = False, 0
            state.burst_count += 1
            state.confirmation_countdown = CONFIRMATION_BLOCKS
        state.silent_blocks = 0
    return state.silent_blocks <= delay_blocks + TAIL_BLOCKS


@kernel(
    signature=lambda: (
        *_create_example_state(),
        float32[:, ::1],
        float32[::1],
        int64[::1],
        boolean[::1],
        int64,
        float64[:, ::1],
    )
)
def cancel_frames(
    states: np.ndarray,
    buffers: Buffers,
    samples: np.ndarray,
    reference: np.ndarray,
    end: np.ndarray,
    lost: np.ndarray,
    first_frame: int,
    status: np.ndarray,
) -> tuple[int, bool]:
    """Cancel the echo in `samples` in place, and fill rows of `status`, from `first_frame` on.

    Frame i ends before sample `end[i]`. Stops early when the delay is due for maintenance.
    Returns the index of the next frame, and whether it is due.
    """
    state = states[0]
    state.needs_maintenance = False
    for frame in range(first_frame, len(end)):
        for start in range(end[frame - 1] if frame else 0, end[frame], state.block_length):
            stop = min(start + state.block_length, end[frame])
            if _append_block(state, buffers.history, samples[start:stop], reference[start:stop]):
                _cancel_block(state, buffers, lost[frame], samples[start:stop])
                for band in range(BAND_COUNT):
                    status[frame, band] = state.residual.power[band]
                status[frame, PLAYING] = True
                status[frame, CANCELLED] = state.adapted_blocks >= CONVERGENCE_BLOCKS
        if state.needs_maintenance:
            return frame + 1, True
    return len(end), False


@kernel(signature=_create_example_state)
def refresh_references(states: np.ndarray, buffers: Buffers) -> None:
    """Recompute every partition's reference spectrum, after a change of the delay."""
    state = states[0]
    for age in range(PARTITION_COUNT - 1, -1, -1):
        _load_reference(state, buffers, state.sample_count - age * state.rate // BLOCK_RATE_HZ)

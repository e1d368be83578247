"""Select the strongest onsets of a block, where the direct sound precedes its reflections."""

from functools import cache

import numpy as np
from numba import float32, int64

from robot_audition.kernels import kernel

HOP_S = 0.004
WINDOW_HOPS = 4
HISTORY_HOPS = 8  # an onset's energy is compared with the maximum of this many earlier hops
MIN_ENERGY_RATIO = 1.7


def compute_hop_energy(samples: np.ndarray, hop_size: int, lag: int) -> np.ndarray:
    """Return the energy of the samples' differences at `lag`, as (hops, microphones)."""
    hop_count = (len(samples) - lag) // hop_size
    difference = samples[lag : hop_count * hop_size + lag] - samples[: hop_count * hop_size]
    np.square(difference, out=difference)
    return difference.reshape(hop_count, -1) @ _create_channel_selector(hop_size, samples.shape[1])


@cache
def _create_channel_selector(hop_size: int, channel_count: int) -> np.ndarray:
    """A matrix product sums interleaved channels many times faster than a reduction does."""
    return np.tile(np.eye(channel_count, dtype=np.float32), (hop_size, 1))


@kernel(signature=(float32[:, ::1], float32[:, ::1], int64, float32[::1], int64))
def extract_onset_windows(
    samples: np.ndarray, hop_energy: np.ndarray, hop_size: int, window: np.ndarray, max_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each onset's centre sample, and its windows as (onsets, 2, microphones, length).

    Along the second axis are the window before the onset and the window on it.
    """
    hop_count, count = hop_energy.shape
    energy, ratio = np.zeros(hop_count), np.zeros(hop_count)
    for hop in range(hop_count - 1):
        for channel in range(count):
            energy[hop] += hop_energy[hop, channel] + hop_energy[hop + 1, channel]
    for hop in range(HISTORY_HOPS, hop_count - WINDOW_HOPS):
        previous = 1e-20
        for earlier in range(hop - HISTORY_HOPS, hop - 1):
            previous = max(previous, energy[earlier])
        ratio[hop] = energy[hop] / previous

    is_selected, onset_count = np.zeros(hop_count, np.bool_), 0
    while onset_count < max_count:
        best = 0
        for hop in range(hop_count):
            if ratio[hop] > ratio[best]:
                best = hop
        if not ratio[best] > MIN_ENERGY_RATIO:
            break
        is_selected[best] = True
        onset_count += 1
        for hop in range(best - WINDOW_HOPS, best + WINDOW_HOPS + 1):
            ratio[hop] = 0

    length = len(window)
    centres = np.empty(onset_count, np.int64)
    windows = np.empty((onset_count, 2, count, length), np.float32)
    onset = 0
    for hop in range(hop_count):
        if is_selected[hop]:
            centres[onset] = (hop + 1) * hop_size
            for half in range(2):
                start = centres[onset] - length // 2 + (half - 1) * length
                for channel in range(count):
                    for index in range(length):
                        value = samples[start + index, channel] * window[index]
                        windows[onset, half, channel, index] = value
            onset += 1
    return centres, windows

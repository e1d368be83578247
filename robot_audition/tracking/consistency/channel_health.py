"""Detect silent, dead, noisy, duplicated and clipping channels in blocks of one second."""

import math
from collections.abc import Sequence

import numpy as np
from numba import float32, int64

from robot_audition.errors import Problem
from robot_audition.kernels import kernel

PROBE_RATE_HZ = 2000  # levels and correlations are measured on decimated samples
SEGMENT_COUNT = 10  # in a block; the envelope is the power of each segment
SILENT_POWER = 1e-14  # under the last bit of 24
QUANTIZATION_POWER = 1e-9  # the last bit of 16, whose flicker is not sound
DEAD_POWER_RATIO = 3e-4  # 35 dB under the other channels, twice a head's shadow
MODULATION_RATIO = 4.0  # envelope maximum over minimum; stationary noise stays under it
# A noisy channel's envelope minimum exceeds the others' by this ratio. A head shadows one ear by
# up to 20 dB, and two channels have no majority, so they need the larger one.
NOISY_FLOOR_RATIO, TWO_CHANNEL_NOISY_FLOOR_RATIO = 30.0, 500.0
MASKING_RATIO = 0.3  # and reaches this fraction of the others' envelope maximum
DUPLICATE_SQUARED_CORRELATION = 0.99998  # no two real microphones agree so well
CLIPPED_FRACTION = 0.005  # of samples that lie flat at the peak
MIN_CLIP_LEVEL = 0.05  # under this, flat peaks come from quantisation
LOW_LEVEL_DB = -65  # of the loudest block; speech under it spans a few dozen steps of 16 bits

HEALTHY, SILENT, CLIPPING, DEAD, NOISY, DUPLICATE = range(6)
POWER, ENVELOPE_MIN, ENVELOPE_MAX, IS_CLIPPING, COPIED_INDEX = range(5)  # rows of the statistics
# Consecutive blocks after which a channel is muted. A source on the axis of symmetry of an
# anechoic, noiseless rig also duplicates channels, so that fault has to last longer.
MUTE_AFTER_BLOCKS = {DEAD: 1, NOISY: 2, DUPLICATE: 5}
DESCRIPTIONS = {
    NOISY: ("noisy_channel", "noise", "check the microphone, its cable and its power"),
    DEAD: ("dead_channel", "dead", "check the microphone, its cable and its mixer level"),
    DUPLICATE: (
        "duplicate_channel",
        "a copy of channel {source}",
        "record each microphone on its own channel, with no mixing down to mono",
    ),
    CLIPPING: ("clipping", "clipping", "lower the capture gain"),
}


class ChannelHealth:
    """`channel_names` has the recording's channel of each microphone, as messages print it."""

    def __init__(self, channel_names: Sequence[str], rate: int, is_shadowed: bool) -> None:
        count = len(channel_names)
        self.block_count = 0
        self.fault_blocks = np.zeros((DUPLICATE + 1, count), np.int64)  # blocks with each fault
        self.faults = [HEALTHY] * count  # of the last block
        self.muted: tuple[int, ...] = ()  # microphones
        self._last_block = np.zeros_like(self.fault_blocks)
        self._run_lengths = [0] * count
        self._copied_index = [0] * count
        self._channel_names, self._stride = channel_names, rate // PROBE_RATE_HZ
        self._noisy_ratio = TWO_CHANNEL_NOISY_FLOOR_RATIO if is_shadowed else NOISY_FLOOR_RATIO
        self._max_power = 0.0
        self._modulated_blocks = 0

    @property
    def has_unusable_channel(self) -> bool:
        """Whether the last block's fault also distorts the phase differences."""
        return max(self.faults) >= DEAD

    @property
    def longest_fault_s(self) -> int:
        """For how long a channel has now been muted."""
        return max((self._run_lengths[index] for index in self.muted), default=0)

    def process_block(self, samples: np.ndarray, hop_energy: np.ndarray) -> None:
        """`samples` is (samples, microphones), and `hop_energy` (hops, microphones)."""
        statistics = compute_channel_statistics(samples, hop_energy, self._stride).tolist()
        self.block_count += 1
        self._max_power = max(self._max_power, *statistics[POWER])
        faults = self._classify_channels(statistics)
        if not any(faults) and not any(self.faults):
            return
        for index, fault in enumerate(faults):
            self.fault_blocks[fault, index] += 1
            self._last_block[fault, index] = self.block_count
            is_repeated = fault == self.faults[index]
            self._run_lengths[index] = self._run_lengths[index] * is_repeated + 1
            if fault == DUPLICATE:
                self._copied_index[index] = int(statistics[COPIED_INDEX][index])
        self.faults = faults
        self.muted = tuple(
            index
            for index, fault in enumerate(faults)
            if self._run_lengths[index] >= MUTE_AFTER_BLOCKS.get(fault, math.inf)
        )

    def get_problems(self, within_s: float) -> list[Problem]:
        """The faults of the last `within_s` blocks."""
        problems = []
        is_current = (self.fault_blocks > 0) & (self.block_count - self._last_block < within_s)
        level_db = 10 * math.log10(self._max_power + 1e-20)
        if is_current[SILENT, 0]:
            cause = f"Every channel is silent for {self.fault_blocks[SILENT, 0]} s"
            fix = "check that the right device is open and is not muted"
            problems.append(Problem("silence", f"{cause}: {fix}."))
        elif level_db < LOW_LEVEL_DB and self._modulated_blocks >= 3:
            cause = f"The audio's loudest second is at {level_db:.0f} dB of full scale"
            fix = "if someone has spoken, raise the capture gain"
            problems.append(Problem("low_level", f"{cause}: {fix}."))
        for fault, (code, state, fix) in DESCRIPTIONS.items():
            clauses = [
                f"{self._channel_names[index]} is "
                f"{state.format(source=self._channel_names[self._copied_index[index]])} "
                f"for {self.fault_blocks[fault, index]} s of {self.block_count}"
                for index in np.flatnonzero(is_current[fault]).tolist()
            ]
            if clauses:
                problems.append(Problem(code, f"Channel {', and channel '.join(clauses)}: {fix}."))
        return problems

    def _classify_channels(self, statistics: list[list[float]]) -> list[int]:
        power, floor, peak, is_clipping, copied_index = statistics
        indices = range(len(power))
        audible = [index for index in indices if power[index] >= SILENT_POWER]
        if not audible:
            return [SILENT] * len(power)
        modulated = [index for index in audible if peak[index] > MODULATION_RATIO * floor[index]]
        self._modulated_blocks += bool(modulated)
        # The reference is the median of the channels that carry sound, so that one loud channel
        # does not make the others look dead. In a pause, a noisy channel stays excluded.
        trusted = [index for index in modulated if power[index] > QUANTIZATION_POWER]
        trusted = trusted or [index for index in audible if self.faults[index] != NOISY] or audible
        median = sorted(trusted, key=power.__getitem__)[len(trusted) // 2]
        noise_threshold = max(self._noisy_ratio * floor[median], MASKING_RATIO * peak[median])
        faults = []
        for index in indices:
            if power[index] < DEAD_POWER_RATIO * power[median] or power[index] < SILENT_POWER:
                faults.append(DEAD)
            elif floor[index] > noise_threshold or DEAD_POWER_RATIO * power[index] > power[median]:
                faults.append(NOISY)
            elif copied_index[index] >= 0:
                faults.append(DUPLICATE)
            else:
                faults.append(CLIPPING if is_clipping[index] else HEALTHY)
        return faults


@kernel(signature=(float32[:, ::1], float32[:, ::1], int64))
def compute_channel_statistics(
    samples: np.ndarray, hop_energy: np.ndarray, stride: int
) -> np.ndarray:
    """Return (5, microphones), with the rows POWER to COPIED_INDEX (-1 if not a duplicate).

    Power excludes DC and uses every `stride`th sample. The envelope sums `hop_energy`.
    """
    count = samples.shape[1]
    probe_count = (len(samples) - 1) // stride
    segment_hops = len(hop_energy) // SEGMENT_COUNT
    statistics = np.zeros((5, count))
    probes = np.empty((count, probe_count))
    for channel in range(count):
        total, peak, flat_count = 0.0, 0.0, 0
        for probe in range(probe_count):
            value = np.float64(samples[probe * stride, channel])
            probes[channel, probe] = value
            total += value
            if abs(value) > 0.999 * peak:
                if abs(value) > 1.001 * peak:
                    peak, flat_count = abs(value), 0
                flat_count += samples[probe * stride + 1, channel] == value
        is_flat = flat_count > CLIPPED_FRACTION * probe_count
        statistics[IS_CLIPPING, channel] = is_flat and peak > MIN_CLIP_LEVEL
        for probe in range(probe_count):
            probes[channel, probe] -= total / probe_count
        statistics[COPIED_INDEX, channel] = -1
        for other in range(channel, -1, -1):
            covariance = 0.0
            for probe in range(probe_count):
                covariance += probes[channel, probe] * probes[other, probe]
            covariance /= probe_count
            if other == channel:
                statistics[POWER, channel] = covariance
            elif statistics[POWER, other] >= SILENT_POWER:
                product = statistics[POWER, channel] * statistics[POWER, other]
                if covariance**2 > DUPLICATE_SQUARED_CORRELATION * product:
                    statistics[COPIED_INDEX, channel] = other
        statistics[ENVELOPE_MIN, channel] = np.inf
        for segment in range(SEGMENT_COUNT):
            energy = 0.0
            for hop in range(segment * segment_hops, (segment + 1) * segment_hops):
                energy += hop_energy[hop, channel]
            statistics[ENVELOPE_MIN, channel] = min(statistics[ENVELOPE_MIN, channel], energy)
            statistics[ENVELOPE_MAX, channel] = max(statistics[ENVELOPE_MAX, channel], energy)
    return statistics

"""A shoebox room by the image-source method, for moving heads and for a single microphone."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy import fft

from robot_audition.geometry import SPEED_OF_SOUND_M_S
from robot_audition.simulation.receivers import make_receiver, to_head_frame, to_unit_vectors
from robot_audition.simulation.scene import Scene
from robot_audition.simulation.signals import (
    BLOCK_FREQUENCIES_HZ,
    HOP,
    compute_diffuse_mixing_matrices,
    convolve_responses,
    generate_shaped_noise,
    mix_into,
    overlap_add,
    split_into_blocks,
)
from robot_audition.simulation.speech_corpus import RATE_HZ

REFERENCE_DISTANCE_M = 1.5  # the direct sound from here has a gain of 1
# As fractions of the room's size. Off centre, so that reflections arrive at different times.
RELATIVE_ORIGIN = np.array([0.43, 0.54, 0.42])
DIRECTIVITY_FACTOR = 2.5  # a mouth's power straight ahead, over its mean in all directions
TAIL_ONSET_S = (0.008, 0.032)  # the diffuse tail fades in over this span
EARLY_TAPS = 2 * HOP
# Signed reflection counts along x, y and z of the early image sources: up to second order.
EARLY_IMAGES = np.array([n for n in product(range(-2, 3), repeat=3) if np.abs(n).sum() <= 2])
DIRECT_IMAGE = len(EARLY_IMAGES) // 2
OVERSAMPLING = 8  # of a static response's arrival times, for fractional delays
HIGH_PASS_HZ = 60.0

# Approximate directivity of a voice: dB relative to straight ahead, by angle (rows) and frequency.
DIRECTIVITY_ANGLES = np.radians([0, 45, 90, 135, 180])
DIRECTIVITY_FREQUENCIES_HZ = (125, 500, 1000, 2000, 4000, 8000)
DIRECTIVITY_DB = (
    (0.0, 0.0, 0.0, 0.0, 0.0, 0.0),
    (-0.3, -0.4, -0.6, -1.2, -1.5, -2.0),
    (-1.0, -1.5, -2.5, -5.0, -6.0, -7.5),
    (-2.0, -4.0, -6.0, -10.0, -13.0, -16.0),
    (-2.5, -4.5, -7.5, -13.0, -19.0, -24.0),
)


@dataclass(frozen=True, eq=False)
class SourceTrajectory:
    """The poses of a source and of the head for each block of a signal, in the room's axes."""

    source_m: np.ndarray  # (blocks, 3) from the centre of the head
    yaw: np.ndarray  # (blocks,)
    pitch: np.ndarray  # (blocks,)
    head_m: np.ndarray | float = 0.0  # (blocks, 3) from the origin
    orientation: np.ndarray | float = 0.0  # (blocks,) of the source; 0 faces the head


class ShoeboxRoom:
    def __init__(self, scene: Scene) -> None:
        self.receiver = make_receiver(scene.microphones)
        self.channels = scene.microphones.count
        self.size_m = np.array(scene.room_m)
        self.reverberation_s = scene.reverberation_s
        self.seed = scene.seed
        # Sabine's formula.
        self.absorption_m2 = 0.161 * self.size_m.prod() / max(self.reverberation_s, 1e-6)
        self.absorption = self.absorption_m2 / (2 * self.size_m @ np.roll(self.size_m, 1))

    @cached_property
    def diffuse(self) -> np.ndarray:
        """The mixing matrices of a diffuse field at the microphones."""
        index = np.arange(400)  # a Fibonacci lattice covers the sphere evenly
        azimuth, elevation = index * np.pi * (3 - 5**0.5), np.arcsin((index + 0.5) / 200 - 1)
        responses = self.receiver.get_impulse_responses(to_unit_vectors(azimuth, elevation))
        return compute_diffuse_mixing_matrices(responses)

    def render_source(
        self,
        output: np.ndarray,
        signal: np.ndarray,
        start: int,
        trajectory: SourceTrajectory,
        stream: int,
    ) -> None:
        """Add `signal`, whose direct path arrives at sample `start`, to `output`.

        Early reflections follow `trajectory`. The tail is noise from the random stream `stream`.
        """
        size = 2 * HOP + EARLY_TAPS
        responses = fft.rfft(self.compute_early_responses(trajectory), size)
        early = fft.irfft(fft.rfft(split_into_blocks(signal), size)[:, None] * responses)
        mix_into(output, overlap_add(early), start - HOP - self.receiver.latency)
        if self.reverberation_s:
            mix_into(output, convolve_responses(signal, self.generate_late_response(stream)), start)

    def get_near_field_response(self, direction: np.ndarray) -> np.ndarray:
        """The direct response (channels, taps) to a source on the robot."""
        return self.receiver.get_impulse_responses(direction)

    def generate_late_response(self, stream: int) -> np.ndarray:
        """The diffuse tail (channels, taps) of one source. High frequencies decay sooner."""
        block_count = int(self.reverberation_s * RATE_HZ / HOP) + 2
        decay_s = self.reverberation_s * np.interp(
            BLOCK_FREQUENCIES_HZ, [0, 1000, 8000], [1.1, 1.0, 0.65]
        )
        time = (np.arange(block_count)[:, None] + 1) * HOP / RATE_HZ
        rng = np.random.default_rng([self.seed, stream])
        tail = generate_shaped_noise(self.diffuse, 10 ** (-3 * time / decay_s), block_count, rng).T
        energy = 16 * np.pi / self.absorption_m2 * REFERENCE_DISTANCE_M**2 / DIRECTIVITY_FACTOR
        initial_power = energy * 6 * np.log(10) / (self.reverberation_s * RATE_HZ)
        onset = np.interp(np.arange(tail.shape[1]) / RATE_HZ, TAIL_ONSET_S, [0, initial_power])
        return (tail * np.sqrt(onset)).astype(np.float32)

    def compute_static_response(
        self, mouth_m: np.ndarray, heading: float, microphone_m: np.ndarray
    ) -> np.ndarray:
        """The response (taps,) of an omnidirectional microphone to a talker who faces `heading`.

        Positions are from the room's corner. Every image source within the reverberation time is
        summed, so the whole response depends on the pose, as the single-microphone methods need.
        """
        taps = fft.next_fast_len(int(self.reverberation_s * RATE_HZ), real=True)
        max_distance_m = 0.9 * SPEED_OF_SOUND_M_S * taps / RATE_HZ
        # The axes are separable: row n holds the path along each axis after n - max_order walls.
        max_order = int(max_distance_m / self.size_m.min()) + 1
        images = np.arange(-max_order, max_order + 1)[:, None]
        paths = microphone_m - self._locate_images(images, mouth_m)
        x, y, z = paths.T**2
        squared_distance = x[:, None, None] + y[:, None] + z
        i, j, k = np.nonzero(squared_distance < max_distance_m**2)
        distance, order = np.sqrt(squared_distance[i, j, k]), np.abs(images[:, 0])
        # Grazing paths make a full image sum decay slowly, which Sabine's coefficient offsets.
        gain = max(1 - self.absorption, 0) ** ((order[i] + order[j] + order[k]) / 2) / distance
        # Each reflection mirrors the talker's heading along that wall's axis.
        mirrored = paths * (1 - 2 * (images % 2))
        forward = mirrored[i, 0] * np.cos(heading) + mirrored[j, 1] * np.sin(heading)
        weights = _compute_directivity_weights(np.arccos(np.clip(forward / distance, -1, 1)))
        arrival = np.rint(distance / SPEED_OF_SOUND_M_S * RATE_HZ * OVERSAMPLING).astype(int)
        pulses = [np.bincount(arrival, gain * row, taps * OVERSAMPLING) for row in weights]
        frequency_hz = fft.rfftfreq(taps, 1 / RATE_HZ)
        spectra = fft.rfft(pulses)[:, : len(frequency_hz)] * _get_directivity_gains(frequency_hz)
        # Pulses of one sign accumulate at 0 Hz, which no voice or microphone passes.
        high_pass = frequency_hz**2 / (frequency_hz**2 + HIGH_PASS_HZ**2)
        return fft.irfft(spectra.sum(axis=0) * high_pass, taps)

    def _locate_images(self, images: np.ndarray, source_m: np.ndarray) -> np.ndarray:
        """Positions of the image sources with `images` signed reflections along x, y and z."""
        is_mirrored = images % 2
        return (images + is_mirrored) * self.size_m + (1 - 2 * is_mirrored) * source_m

    def compute_early_responses(self, trajectory: SourceTrajectory) -> np.ndarray:
        """Responses (blocks, channels, EARLY_TAPS), with delays counted from the direct sound."""
        head_m = np.atleast_2d(RELATIVE_ORIGIN * self.size_m + trajectory.head_m)[:, None]
        paths = self._locate_images(EARLY_IMAGES, head_m + trajectory.source_m[:, None]) - head_m
        distance = np.linalg.norm(paths, axis=2)
        extra_distance = distance - distance[:, DIRECT_IMAGE, None]
        delay = np.rint(extra_distance / SPEED_OF_SOUND_M_S * RATE_HZ).astype(int)
        order = np.abs(EARLY_IMAGES).sum(axis=1)
        reflection_gain = np.exp(-self.absorption / 2) ** order  # of pressure, by Eyring
        gain = np.where(order, reflection_gain / DIRECTIVITY_FACTOR**0.5, 1) / distance
        # A negative delay is the image in a wall that a distant source lies beyond.
        taps = self.receiver.table.shape[1]
        gain *= REFERENCE_DISTANCE_M * ((delay >= 0) & (delay <= EARLY_TAPS - taps))
        delay = delay.clip(0, EARLY_TAPS - taps)
        direction = to_head_frame(
            paths / distance[..., None], trajectory.yaw[:, None], trajectory.pitch[:, None]
        )
        responses = np.zeros((len(paths), self.channels, EARLY_TAPS), np.float32)
        windows = np.lib.stride_tricks.sliding_window_view(responses, taps, axis=2, writeable=True)
        for image in np.flatnonzero(gain.any(axis=0)):
            response = self.receiver.get_impulse_responses(direction[:, image])
            if image == DIRECT_IMAGE and np.any(trajectory.orientation):
                response = _apply_directivity(response, np.abs(trajectory.orientation))
            response = response * gain[:, image, None, None]
            windows[np.arange(len(paths)), :, delay[:, image]] += response
        return responses


def _compute_directivity_weights(angle: np.ndarray) -> np.ndarray:
    """Weights (DIRECTIVITY_ANGLES, n) that interpolate linearly to `angle` (n,), 0 to pi."""
    return np.maximum(0, 1 - np.abs(angle - DIRECTIVITY_ANGLES[:, None]) / DIRECTIVITY_ANGLES[1])


def _get_directivity_gains(frequency_hz: np.ndarray) -> np.ndarray:
    """Amplitude gains (DIRECTIVITY_ANGLES, frequencies)."""
    rows = [np.interp(frequency_hz, DIRECTIVITY_FREQUENCIES_HZ, row) for row in DIRECTIVITY_DB]
    return 10 ** (np.array(rows) / 20)


def _apply_directivity(responses: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """Filter `responses` (blocks, channels, taps) for a mouth turned by `angle` (blocks,)."""
    frequency_hz = fft.rfftfreq(responses.shape[-1], 1 / RATE_HZ)
    gains = _compute_directivity_weights(angle).T @ _get_directivity_gains(frequency_hz)
    return fft.irfft(fft.rfft(responses) * gains[..., None, :])

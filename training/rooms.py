"""Random shoebox rooms with directional sources: image sources, then a diffuse tail.

robot_audition.simulation renders moving heads block by block. These rooms are static, which makes
them fast enough to render days of audio, and they add mouth directivity and scatterers.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from corpus import RATE_HZ
from dry_sources import FFT_LENGTH, SAMPLE_COUNT
from random_signals import convert_db_to_gain, draw_log_uniform
from rigs import FREQUENCY_HZ, RESPONSE_LENGTH, Rig, compute_phasors, create_sphere_points
from scipy import fft

from robot_audition.geometry import SPEED_OF_SOUND_M_S
from robot_audition.simulation.receivers import to_head_frame, to_unit_vectors

OCTAVES_HZ = 125.0 * 2 ** np.arange(7)
MOUTH_REAR_LOSS_DB = np.array([2.5, 4.5, 5.5, 7.5, 13, 18, 24])  # typical of human talkers
LATENCY = 40  # samples before the direct sound, for the leading edge of a band-limited response
TAIL_LENGTH, TAIL_NOISE_LENGTH = FFT_LENGTH - SAMPLE_COUNT, 2**15
IMAGES = np.array(sorted(product(range(-3, 4), repeat=3), key=lambda n: np.abs(n).sum())[:63])
SPHERE_POINTS = create_sphere_points(160)


def _create_octave_weights(frequency_hz: np.ndarray) -> np.ndarray:
    """Return (octaves, frequencies) weights that interpolate between the octaves."""
    return np.array([np.interp(frequency_hz, OCTAVES_HZ, row) for row in np.eye(7)], np.float32)


OCTAVE_WEIGHTS = _create_octave_weights(FREQUENCY_HZ)
TAIL_OCTAVE_WEIGHTS = _create_octave_weights(fft.rfftfreq(TAIL_NOISE_LENGTH, 1 / RATE_HZ))


class Propagation(NamedTuple):
    response: np.ndarray  # (microphones, BIN_COUNT)
    direction: np.ndarray  # unit vector in the head's frame
    reflection_directions: np.ndarray  # (4, 3) of the strongest reflections


class Room:
    def __init__(self, rig: Rig, rng: np.random.Generator) -> None:
        self.rig, self._yaw = rig, rng.uniform(-np.pi, np.pi)
        self._size_m = rng.uniform([3.5, 3.5, 2.4], [11, 9, 4.2])
        self._head_m = np.append(
            rng.uniform(0.15, 0.85, 2) * self._size_m[:2], rng.uniform(0.6, 1.7)
        )
        reverberation_s = 0.03 if rng.random() < 0.07 else rng.uniform(0.15, 0.95)
        slope = np.interp(
            OCTAVES_HZ, [125, 1000, 8000], [rng.uniform(0.8, 1.3), 1, rng.uniform(0.4, 1)]
        )
        self._reverberation_s = reverberation_s * slope
        self._absorption_m2 = 0.161 * self._size_m.prod() / self._reverberation_s
        surface_m2 = 2 * self._size_m @ np.roll(self._size_m, 1)
        self._reflection = np.exp(-self._absorption_m2 / surface_m2 / 2)  # of pressure, by Eyring
        self._tail_onset_s = draw_log_uniform(rng, 0.015, 0.06)
        self._scattering = rng.choice([0, 0.15, 0.35]) * (reverberation_s > 0.1)

        responses = rig.compute_responses(SPHERE_POINTS, step=4).transpose(2, 0, 1)
        covariance = responses @ responses.conj().transpose(0, 2, 1) / len(SPHERE_POINTS)
        values, vectors = np.linalg.eigh(covariance)
        self._mixer = vectors * np.sqrt(values.clip(0))[:, None] @ vectors.conj().transpose(0, 2, 1)
        self.diffuse_noise = self._draw_diffuse_spectrum(FFT_LENGTH, rng)
        tail_spectrum = self._draw_diffuse_spectrum(TAIL_NOISE_LENGTH, rng)
        self._tail_noise = fft.irfft(TAIL_OCTAVE_WEIGHTS[:, None] * tail_spectrum)

    def _draw_diffuse_spectrum(self, length: int, rng: np.random.Generator) -> np.ndarray:
        """Return the (microphones, bins) spectrum of `length` samples of unit diffuse noise."""
        band_count, count, _ = self._mixer.shape
        shape = (band_count, count, length // 2 // (band_count - 1) + 1, 2)
        white = rng.standard_normal(shape, np.float32).view(np.complex64)[..., 0]
        mixed = (self._mixer @ white).transpose(1, 0, 2).reshape(count, -1)
        bins = np.linspace(shape[2] // 2, mixed.shape[1] - shape[2] // 2 - 1, length // 2 + 1)
        return mixed[:, bins.astype(int)] * np.float32(np.sqrt(length / 2))

    def draw_position(self, rng: np.random.Generator) -> np.ndarray:
        """Return a source's offset from the head, in the room's axes."""
        while True:
            is_frontal = len(self.rig.project_directions(np.zeros(3))) == 1 and rng.random() < 0.7
            azimuth = self._yaw + rng.uniform(-np.pi, np.pi) / (2 if is_frontal else 1)
            elevation = rng.normal(0.05, rng.choice([0.05, 0.3]))
            offset_m = draw_log_uniform(rng, 0.7, 4) * to_unit_vectors(azimuth, np.array(elevation))
            position_m = self._head_m + offset_m
            if np.all((position_m > 0.2) & (position_m < self._size_m - 0.2)):
                return offset_m

    def draw_tail(self, octave_gains: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the (microphones, samples) late response to a source of unit pressure at 1 m."""
        length = min(
            int(1.1 * self._reverberation_s.max() * RATE_HZ) + RESPONSE_LENGTH, TAIL_LENGTH
        )
        time = (np.arange(length, dtype="f4") - LATENCY) / RATE_HZ
        decay_rate = (3 * np.log(10) / self._reverberation_s).astype(np.float32)
        first_power = 16 * np.pi / self._absorption_m2 * 2 * decay_rate / RATE_HZ
        envelopes = np.exp(-decay_rate[:, None] * time) * (octave_gains * first_power**0.5)[:, None]
        envelopes *= np.sqrt(np.clip((time - 0.003) / self._tail_onset_s, 0, 1))
        start = rng.integers(TAIL_NOISE_LENGTH - length)
        noise = self._tail_noise[..., start : start + length]
        return np.einsum("omt,ot->mt", noise, envelopes.astype(np.float32))

    def draw_propagation(
        self, offset_m: np.ndarray, orientation: float, directivity: float, rng: np.random.Generator
    ) -> Propagation:
        """`orientation` is the source's angle from the head. `directivity` is 1 for a mouth."""
        odd = IMAGES % 2
        images_m = (IMAGES + odd) * self._size_m + (1 - 2 * odd) * (self._head_m + offset_m)
        images_m -= self._head_m
        distance_m = np.linalg.norm(images_m, axis=1)
        arrivals = images_m / distance_m[:, None]
        departures = -arrivals * (1 - 2 * odd)
        gains = self._reflection ** np.abs(IMAGES).sum(axis=1)[:, None] / distance_m[:, None]
        delay_s = (distance_m - distance_m[0]) / SPEED_OF_SOUND_M_S
        # The tail takes over the reflections' energy as it sets in.
        gains[1:] *= np.sqrt(np.clip(1.15 - delay_s[1:] / self._tail_onset_s / 2, 0, 1))[:, None]
        gains[1:] *= rng.uniform(0.6, 1.2, (len(IMAGES) - 1, 1))

        # Furniture and the robot's body replace the last images.
        arrivals[-4:] = SPHERE_POINTS[rng.integers(100, size=4)]
        departures[-4:], delay_s[-4:] = departures[0], rng.uniform(0.0004, 0.006, 4)
        gains[-4:] = self._scattering * rng.random((4, 1)) * rng.uniform(0.4, 1, (4, 7)) * gains[0]

        heading = np.arctan2(-offset_m[1], -offset_m[0]) + orientation
        axis = to_unit_vectors(np.array(heading), np.array(rng.normal(-0.05, 0.12)))
        rear_loss_db = directivity * MOUTH_REAR_LOSS_DB * rng.lognormal(0, 0.15, 7)
        exponent = rng.uniform(0.8, 1.5)

        def compute_directivity(directions: np.ndarray) -> np.ndarray:
            rear_fraction = ((1 - directions @ axis).clip(0) / 2) ** exponent
            return convert_db_to_gain(-np.outer(rear_fraction, rear_loss_db))

        gains *= compute_directivity(departures)
        mean_gains = np.sqrt(np.mean(compute_directivity(SPHERE_POINTS) ** 2, axis=0))
        arrivals = to_head_frame(arrivals, np.array(self._yaw), np.array(0.0))
        order = np.append(0, 1 + np.argsort(-gains[1:, 4])[:28])
        order = order[delay_s[order] < 0.1]
        phase = -2 * np.pi * np.outer(delay_s[order] + LATENCY / RATE_HZ, FREQUENCY_HZ)
        paths = (gains[order].astype(np.float32) @ OCTAVE_WEIGHTS) * compute_phasors(phase)
        early = (self.rig.compute_responses(arrivals[order]) * paths).sum(axis=1)
        response = self.draw_tail(mean_gains, rng)
        response[:, :RESPONSE_LENGTH] += fft.irfft(early)
        response *= np.float32(distance_m[0])
        spectrum = fft.rfft(response, FFT_LENGTH)
        return Propagation(spectrum, arrivals[0], arrivals[np.resize(order[1:], 4)])

"""Renders a scene to the signals of its microphones."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import soxr

from robot_audition.simulation import noise_sources
from robot_audition.simulation.ground_truth import GroundTruth
from robot_audition.simulation.measured_room import MeasuredRoom
from robot_audition.simulation.receivers import to_unit_vectors
from robot_audition.simulation.rooms import REFERENCE_DISTANCE_M, ShoeboxRoom, SourceTrajectory
from robot_audition.simulation.scene import Sound
from robot_audition.simulation.signals import (
    HOP,
    convolve_responses,
    generate_shaped_noise,
    mix_into,
)
from robot_audition.simulation.speech_corpus import RATE_HZ, load_speech_sample

SPEECH_RMS = 0.025  # -32 dBFS leaves headroom for the peaks of two near talkers
PLAYBACK_RMS = 0.05
SELF_NOISE_RMS = 3e-5  # one step of 16 bits: no microphone gives digital silence
SEGMENT_SAMPLES = 512 * HOP  # long sounds are rendered 8 s at a time, which bounds the memory
# Directions of the robot's parts from the centre of its head, as azimuth and elevation.
FAN_DEG, MOTOR_DEG, LOUDSPEAKER_DEG = (140, 15), (-160, -60), (10, -40)
LOUDSPEAKER_DISTANCE_M = 0.15
PROJECTOR_ELEVATION_DEG = 10
TELEVISION_MUSIC_GAIN = 0.2
# Each source has its own random stream, so adding one leaves the others unchanged.
NOISE, FAN, MOTOR, PROJECTOR, ROBOT, SELF_NOISE, FIRST_TALKER = range(7)
FIRST_SOUND = 1000


class Renderer:
    """The `render_` methods return float32 (samples, channels) at the scene's rate."""

    def __init__(self, truth: GroundTruth) -> None:
        self.truth, self.scene = truth, truth.scene
        responses = self.scene.responses
        self.room = MeasuredRoom(responses) if responses else ShoeboxRoom(self.scene)
        self.sample_count = round(self.scene.duration_s * RATE_HZ)

    def render_mixture(self) -> np.ndarray:
        output = self._allocate_buffer()
        for name in self.truth.names:
            self._add_talker(output, name)
        self._add_diffuse_noise(output)
        self._add_sounds(output)
        self._add_robot_noise(output)
        self._add_robot_voice(output)
        output = self._resample_output(output)
        rng = self._create_rng(SELF_NOISE)
        for _, segment in _iter_segments(output):
            segment += SELF_NOISE_RMS * rng.standard_normal(segment.shape, np.float32)
        return output.clip(-1, 1, out=output)  # as a converter does

    def render_talker(self, name: str) -> np.ndarray:
        output = self._allocate_buffer()
        self._add_talker(output, name)
        return self._resample_output(output)

    def render_robot_voice(self) -> np.ndarray:
        output = self._allocate_buffer()
        self._add_robot_voice(output)
        return self._resample_output(output)

    def render_playback(self) -> np.ndarray:
        """The loudspeaker's mono input (samples,). What it gets before time 0 is left out."""
        output = np.zeros(self.sample_count, np.float32)
        delay = round(self.scene.playback_delay_s * RATE_HZ)
        for start, speech in self._iter_robot_utterances():
            mix_into(output, PLAYBACK_RMS * speech, start - delay)
        return self._resample_output(output)

    def _add_talker(self, output: np.ndarray, name: str) -> None:
        index = self.truth.names.index(name)
        talker = self.scene.talkers[index]
        voice_index = index if talker.voice is None else talker.voice
        voice = load_speech_sample(voice_index, self.scene.voices)
        stream, rms = FIRST_TALKER + index, _convert_level_to_rms(talker.level_db)
        rng = self._create_rng(stream)
        get_position_m = partial(self.truth.get_room_position_m, name)
        get_orientation = partial(self.truth.get_orientation, name)
        for _, start, end in (turn for turn in self.truth.turns if turn.name == name):
            speech = rms * voice.sample_utterance(round((end - start) * RATE_HZ), rng)
            self._add_room_source(output, speech, start, stream, get_position_m, get_orientation)

    def _add_diffuse_noise(self, output: np.ndarray) -> None:
        if self.scene.noise_db is None:
            return
        rms, rng = _convert_level_to_rms(self.scene.noise_db), self._create_rng(NOISE)
        gain = rms * noise_sources.compute_low_pass_gains(200)
        for start in range(-HOP, self.sample_count, SEGMENT_SAMPLES):
            block_count = min(SEGMENT_SAMPLES, self.sample_count - start + HOP) // HOP
            noise = generate_shaped_noise(self.room.diffuse, gain, block_count, rng)
            mix_into(output, noise, start)

    def _add_sounds(self, output: np.ndarray) -> None:
        scene = self.scene
        for stream, sound in enumerate(scene.sounds, FIRST_SOUND):
            self._add_sound(output, sound, stream)
        if scene.projector_db is not None:
            position = scene.projector_azimuth_deg, REFERENCE_DISTANCE_M, PROJECTOR_ELEVATION_DEG
            projector = Sound("fan", 0, scene.duration_s, *position, scene.projector_db)
            self._add_sound(output, projector, PROJECTOR)

    def _add_sound(self, output: np.ndarray, sound: Sound, stream: int) -> None:
        length, rng = round((sound.end - sound.start) * RATE_HZ), self._create_rng(stream)
        if sound.kind == "television":
            voice = load_speech_sample(self._find_unused_voice(1), self.scene.voices)
            music = TELEVISION_MUSIC_GAIN * noise_sources.generate_music(length, rng)
            signal = voice.sample_utterance(length, rng) + music
        else:
            signal = noise_sources.SOUND_GENERATORS[sound.kind](length, rng)
        direction = to_unit_vectors(*np.radians([sound.azimuth_deg, sound.elevation_deg]))
        signal = signal * _convert_level_to_rms(sound.level_db)
        self._add_room_source(
            output, signal, sound.start, stream, lambda _: sound.distance_m * direction
        )

    def _add_robot_noise(self, output: np.ndarray) -> None:
        scene, length = self.scene, self.sample_count
        if scene.fan_db is not None:
            noise = noise_sources.generate_fan_noise(length, self._create_rng(FAN))
            noise = noise * _convert_level_to_rms(scene.fan_db)
            _add_convolved(output, noise, 0, self._get_onboard_response(FAN_DEG))
        if scene.motor_db is not None:
            centres = np.arange(0, length + HOP, HOP)
            rates = np.interp(
                np.arange(length), centres, self.truth.get_yaw_rate(centres / RATE_HZ)
            )
            noise = noise_sources.generate_motor_noise(rates, self._create_rng(MOTOR))
            noise = noise * _convert_level_to_rms(scene.motor_db)
            _add_convolved(output, noise, 0, self._get_onboard_response(MOTOR_DEG))

    def _add_robot_voice(self, output: np.ndarray) -> None:
        for start, speech in self._iter_robot_utterances():
            speech = speech * _convert_level_to_rms(self.scene.robot_voice_db)
            _add_convolved(output, speech, start, self._get_onboard_response(LOUDSPEAKER_DEG))
            if isinstance(self.room, ShoeboxRoom) and self.room.reverberation_s:
                gain = LOUDSPEAKER_DISTANCE_M / REFERENCE_DISTANCE_M
                _add_convolved(
                    output, gain * speech, start, self.room.generate_late_response(ROBOT)
                )

    def _iter_robot_utterances(self) -> Iterator[tuple[int, np.ndarray]]:
        """The first sample and the dry speech of each of the robot's turns."""
        rng = self._create_rng(ROBOT)
        for start, end in self.scene.robot_turns:
            voice = load_speech_sample(self._find_unused_voice(0), self.scene.voices)
            length = round((end - start) * RATE_HZ)
            yield round(start * RATE_HZ), voice.sample_utterance(length, rng)

    def _find_unused_voice(self, rank: int) -> int:
        talkers = enumerate(self.scene.talkers)
        used = {index if talker.voice is None else talker.voice for index, talker in talkers}
        return sorted(set(range(len(used) + rank + 1)) - used)[rank]

    def _add_room_source(
        self,
        output: np.ndarray,
        signal: np.ndarray,
        start_s: float,
        stream: int,
        get_position_m: Callable[[np.ndarray], np.ndarray],
        get_orientation: Callable[[np.ndarray], np.ndarray] = np.zeros_like,
    ) -> None:
        """The two functions take an array of times. Positions are from the origin."""
        for offset, segment in _iter_segments(signal):
            start = round(start_s * RATE_HZ) + offset
            time = (start + np.arange(0, len(segment) + HOP, HOP)) / RATE_HZ
            head_m = self.truth.get_head_position_m(time)
            trajectory = SourceTrajectory(
                get_position_m(time) - head_m,
                self.truth.yaw(time),
                self.truth.get_pitch(time),
                head_m,
                get_orientation(time),
            )
            self.room.render_source(output, segment.astype(np.float32), start, trajectory, stream)

    def _get_onboard_response(self, direction_deg: tuple[float, float]) -> np.ndarray:
        return self.room.get_near_field_response(to_unit_vectors(*np.radians(direction_deg)))

    def _allocate_buffer(self) -> np.ndarray:
        return np.zeros((self.sample_count, self.room.channels), np.float32)

    def _resample_output(self, output: np.ndarray) -> np.ndarray:
        rate = self.scene.rate
        return output if rate == RATE_HZ else soxr.resample(output, RATE_HZ, rate)

    def _create_rng(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.scene.seed, stream, 1])


def _iter_segments(signal: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    for offset in range(0, len(signal), SEGMENT_SAMPLES):
        yield offset, signal[offset : offset + SEGMENT_SAMPLES]


def _add_convolved(
    output: np.ndarray, signal: np.ndarray, start: int, response: np.ndarray
) -> None:
    for offset, segment in _iter_segments(signal):
        mix_into(output, convolve_responses(segment, response), start + offset)


def _convert_level_to_rms(level_db: float) -> float:
    return SPEECH_RMS * 10 ** (level_db / 20)

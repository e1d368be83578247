"""A simulated meeting in memory: its audio, its robot's sensors and its ground truth."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

import numpy as np

from robot_audition.geometry import wrap_angle
from robot_audition.simulation.ground_truth import GroundTruth
from robot_audition.simulation.render import Renderer
from robot_audition.simulation.scene import Scene
from robot_audition.tracking.inputs import (
    AudioChunk,
    Input,
    Motion,
    Playback,
    Position,
    RobotSpeaking,
)

MOTION_RATE_HZ = 100
ODOMETRY_RATE_HZ = 50
ODOMETRY_DRIFT = 0.02
GYRO_NOISE_DEG_S = 0.3  # in each sample, typical of a cheap gyro on a vibrating robot
BIAS_WALK_DEG_S = 0.005  # standard deviation of the bias's random walk after one second

type MotionKind = Literal["yaw", "heading", "gyro"]


@dataclass(frozen=True, eq=False)
class SimulatedMeeting:
    scene: Scene
    truth: GroundTruth
    audio: np.ndarray  # float32 (samples, channels) at `scene.rate`

    def yaw(self, noise_deg: float = 0.0, rate_hz: float = MOTION_RATE_HZ) -> Motion:
        """The head's yaw in the room, with independent noise in each sample."""
        time = self._get_sample_times(rate_hz)
        noise = np.radians(noise_deg) * self._create_rng().standard_normal(len(time))
        value = wrap_angle(self.truth.yaw(time) + noise)
        return Motion("yaw", time, value, tilt=self._compute_tilt(time))

    def gyro(
        self, bias_deg_s: float = 0.8, scale: float = 1.02, rate_hz: float = MOTION_RATE_HZ
    ) -> Motion:
        """The yaw rate, as an uncalibrated gyro measures it."""
        time = self._get_sample_times(rate_hz)
        noise, steps = self._create_rng().standard_normal((len(time), 2)).T
        bias = bias_deg_s + np.cumsum(steps) * BIAS_WALK_DEG_S / rate_hz**0.5
        value = scale * self.truth.get_yaw_rate(time) + np.radians(bias + GYRO_NOISE_DEG_S * noise)
        return Motion("gyro", time, value, tilt=self._compute_tilt(time))

    def heading(self, zero_deg: float = 70.0, drift_deg_s: float = 0.1) -> Motion:
        """An IMU's own orientation, whose zero is arbitrary and drifts."""
        yaw = self.yaw()
        value = wrap_angle(yaw.value + np.radians(zero_deg + drift_deg_s * yaw.time))
        return replace(yaw, kind="heading", value=value)

    def position(
        self, drift: float = ODOMETRY_DRIFT, rate_hz: float = ODOMETRY_RATE_HZ
    ) -> Position:
        """The head's position and yaw by wheel odometry.

        `drift` is both the relative error of distance and the error of yaw, in radians for each
        metre driven. 0 gives the true position.
        """
        time = self._get_sample_times(rate_hz)
        true_position = self.truth.get_head_position_m(time)
        planar = true_position[:, 0] + 1j * true_position[:, 1]
        steps = np.diff(planar, prepend=planar[0])
        yaw_error = drift * np.cumsum(np.abs(steps))
        planar = planar[0] + np.cumsum((1 + drift) * steps * np.exp(1j * yaw_error))
        value = np.column_stack([planar.real, planar.imag, true_position[:, 2]])
        return Position(time, value, wrap_angle(self.truth.yaw(time) + yaw_error))

    def playback(self) -> Playback:
        """The signal sent to the loudspeaker, `scene.playback_delay_s` before it sounds."""
        return Playback(Renderer(self.truth).render_playback(), self.scene.rate, 0.0)

    def inputs(
        self,
        motion: Motion | MotionKind | None = "yaw",
        chunk_s: float = 1.0,
        start: float = 0.0,
        *,
        position: Position | None = None,
        playback: bool = False,
    ) -> Iterator[Input]:
        """What a `Tracker` takes, on a clock that reads `start` at the first sample.

        Each chunk of audio follows the other inputs that cover it. `position` defaults to
        odometry if the robot drives. With `playback`, the robot's speech is announced by
        `Playback` chunks instead of `RobotSpeaking` flags.
        """
        pose: Motion | None = getattr(self, motion)() if isinstance(motion, str) else motion
        if position is None and len(self.scene.head_position_m):
            position = self.position()
        rate = self.scene.rate
        size = max(round(chunk_s * rate), 1)
        offsets = range(0, len(self.audio), size)
        end_times = (np.array(offsets) + size) / rate
        streams: list[Iterator[list[Input]]] = [
            _split_samples(sensor, end_times, start) for sensor in (pose, position) if sensor
        ]
        if playback:
            streams.append(self._split_playback(offsets, start))
        else:
            streams.append(self._split_speaking_flags(end_times, start))
        for offset, *groups in zip(offsets, *streams, strict=True):
            for group in groups:
                yield from group
            yield AudioChunk(self.audio[offset : offset + size], rate, start + offset / rate)

    def alone(self, name: str) -> np.ndarray:
        """One talker's part of `audio`, reverberation included: the reference for separation."""
        return Renderer(self.truth).render_talker(name)

    def render_robot_voice(self) -> np.ndarray:
        """The loudspeaker's part of `audio`: the reference for echo cancellation."""
        return Renderer(self.truth).render_robot_voice()

    def _split_playback(self, offsets: range, start: float) -> Iterator[list[Input]]:
        """Silent chunks are left out, as a speech synthesizer sends none."""
        samples, rate = self.playback().samples, self.scene.rate
        for offset in offsets:
            chunk = samples[offset : offset + offsets.step]
            yield [Playback(chunk, rate, start + offset / rate)] if chunk.any() else []

    def _split_speaking_flags(self, end_times: np.ndarray, start: float) -> Iterator[list[Input]]:
        changes = sorted(
            (time, is_speaking)
            for turn in self.scene.robot_turns
            for time, is_speaking in zip(turn, (True, False), strict=True)
        )
        for rows in _iter_slices(np.searchsorted([time for time, _ in changes], end_times)):
            yield [RobotSpeaking(start + time, is_speaking) for time, is_speaking in changes[rows]]

    def _get_sample_times(self, rate_hz: float) -> np.ndarray:
        return np.arange(int(np.ceil(self.scene.duration_s * rate_hz)) + 1) / rate_hz

    def _create_rng(self) -> np.random.Generator:
        return np.random.default_rng([self.scene.seed, 0, 2])

    def _compute_tilt(self, time: np.ndarray) -> np.ndarray | None:
        pitch = self.truth.get_pitch(time)
        return np.column_stack([pitch, np.zeros_like(pitch)]) if pitch.any() else None


def simulate(scene: Scene) -> SimulatedMeeting:
    """Render a scene. The same scene always gives the same samples."""
    truth = GroundTruth(scene)
    return SimulatedMeeting(scene, truth, Renderer(truth).render_mixture())


def _iter_slices(stops: np.ndarray) -> Iterator[slice]:
    return map(slice, [0, *stops.tolist()], stops.tolist())


def _split_samples(
    sensor: Motion | Position, end_times: np.ndarray, start: float
) -> Iterator[list[Input]]:
    """For each chunk, the new samples up to the first one at or after its end."""
    values: dict[str, Any] = {field.name: getattr(sensor, field.name) for field in fields(sensor)}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    arrays["time"] = start + sensor.time
    for rows in _iter_slices(np.minimum(sensor.time.searchsorted(end_times) + 1, len(sensor.time))):
        chunk: dict[str, Any] = values | {name: array[rows] for name, array in arrays.items()}
        yield [type(sensor)(**chunk)] if rows.stop > rows.start else []

"""A robot for closed loops: its audio is rendered block by block for a pose that it chooses."""

import math

import numpy as np

from robot_audition.geometry import wrap_angle
from robot_audition.microphones import Microphones
from robot_audition.simulation.render import SPEECH_RMS
from robot_audition.simulation.rooms import ShoeboxRoom, SourceTrajectory
from robot_audition.simulation.scene import Scene
from robot_audition.simulation.signals import convolve_responses
from robot_audition.simulation.speech_corpus import RATE_HZ, load_speech_sample
from robot_audition.tracking.approach_planner import Pose2d

BLOCK_S = 0.02
BLOCK_LENGTH = round(BLOCK_S * RATE_HZ)
NOISE_RMS = 3e-4
ROOM_M = (12.0, 11.0, 2.9)  # leaves 5 m to drive in any direction
REVERBERATION_S = 0.4  # sets the strength of the reflections

MAX_SPEED_M_S, MAX_YAW_RATE = 0.5, 1.2
CONTROL_GAIN = 4.0  # speed for each unit of remaining error, in 1/s
POSITION_TOLERANCE_M = 0.03
MAX_HEADING_ERROR = 0.3  # radians, beyond which the base rotates without driving
ODOMETRY_SCALE = 1.01  # of distances and rotations, so that the odometry drifts


class BlockRenderer:
    """Renders one talker's direct sound and early reflections, in sensor noise."""

    def __init__(self, microphones: Microphones) -> None:
        scene = Scene(1, microphones=microphones, reverberation_s=REVERBERATION_S, room_m=ROOM_M)
        self._room = ShoeboxRoom(scene)
        self._channels = list(microphones.channels or range(microphones.count))
        self._polarity = [-1 if k in microphones.inverted else 1 for k in range(microphones.count)]
        self._rng = np.random.default_rng(0)

    def render_block(
        self, time: float, head: Pose2d, pitch: float, mouth: np.ndarray | None, voice: int
    ) -> np.ndarray:
        """Float (BLOCK_LENGTH, channels) from `time`. `mouth` is (x, y, z), or None in silence."""
        samples = self._rng.normal(0, NOISE_RMS, (BLOCK_LENGTH, max(self._channels) + 1))
        if mouth is None:
            return samples
        head_m = np.array([[head.x, head.y, 0.0]])
        trajectory = SourceTrajectory(
            mouth - head_m, np.array([head.yaw]), np.array([pitch]), head_m
        )
        (responses,) = self._room.compute_early_responses(trajectory)
        indices = round(time * RATE_HZ) + np.arange(1 - responses.shape[1], BLOCK_LENGTH)
        speech = SPEECH_RMS * load_speech_sample(voice).samples.take(indices, mode="wrap")
        rendered = convolve_responses(speech, responses)[len(speech) - BLOCK_LENGTH : len(speech)]
        samples[:, self._channels] += rendered * self._polarity
        return samples


class DifferentialDrive:
    """A base that rotates toward its goal, drives there, and rotates to the goal's yaw."""

    def __init__(self) -> None:
        self.pose = self.odometry = Pose2d(0.0, 0.0, 0.0)  # the true pose, and its estimate
        self.goal: Pose2d | None = None  # in the odometry's frame

    def step(self) -> None:
        """Advance by BLOCK_S."""
        if self.goal is None:
            return
        x, y, yaw = self.odometry
        distance_m = math.dist((x, y), self.goal[:2])
        has_arrived = distance_m < POSITION_TOLERANCE_M
        heading = self.goal.yaw if has_arrived else math.atan2(self.goal.y - y, self.goal.x - x)
        error = wrap_angle(heading - yaw)
        is_driving = not has_arrived and abs(error) < MAX_HEADING_ERROR
        advance_m = BLOCK_S * min(CONTROL_GAIN * distance_m, MAX_SPEED_M_S) * is_driving
        rotation = BLOCK_S * limit_speed(error, MAX_YAW_RATE)
        self.pose = _move_pose(self.pose, advance_m, rotation)
        self.odometry = _move_pose(
            self.odometry, ODOMETRY_SCALE * advance_m, ODOMETRY_SCALE * rotation
        )


def limit_speed(error: float, max_speed: float) -> float:
    """The speed that a proportional controller commands for `error`."""
    return min(max(CONTROL_GAIN * error, -max_speed), max_speed)


def _move_pose(pose: Pose2d, advance_m: float, rotation: float) -> Pose2d:
    x, y = pose.x + advance_m * math.cos(pose.yaw), pose.y + advance_m * math.sin(pose.yaw)
    return Pose2d(x, y, wrap_angle(pose.yaw + rotation))

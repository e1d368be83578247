"""The `simulated_base` node: a base that drives to `goal_pose` while one person calls it."""

import math
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped

from robot_audition.io.messages.input_encoder import SENSOR_TOPICS, encode_odometry
from robot_audition.io.messages.navigation import GOAL_TYPE, decode_pose, encode_pose
from robot_audition.io.messages.output_encoder import Message
from robot_audition.io.microphone_file import load_microphones
from robot_audition.ros.base.node import run_node
from robot_audition.ros.base.simulator_node import SimulatorNode
from robot_audition.settings.nodes import SimulatedBaseSettings
from robot_audition.simulation.live_robot import BlockRenderer, DifferentialDrive
from robot_audition.tracking.frame_state import to_cartesian

MOUTH_HEIGHT_M = 0.5  # above the microphones
CALL_PERIOD_S, PAUSE_S = 4.0, 1.0


class SimulatedBaseNode(SimulatorNode):
    def __init__(self) -> None:
        super().__init__("simulated_base")
        settings = self.parameters.declare_group(SimulatedBaseSettings)
        self.speed = settings.speed
        azimuth = math.radians(settings.caller_azimuth_deg)
        x, y, _ = to_cartesian(azimuth, 0.0, settings.caller_distance_m)
        self._mouth = np.array([x, y, MOUTH_HEIGHT_M])
        self._renderer = BlockRenderer(load_microphones(settings.mics))
        self._drive = DifferentialDrive()
        self.advertise_topic("odom", SENSOR_TOPICS["odom"])
        self.advertise_topic("~/true_pose", GOAL_TYPE)
        self.create_subscription(PoseStamped, "goal_pose", self._on_goal, 1)

    def simulate_block(self, elapsed_s: float, stamp: float) -> np.ndarray:
        pose, (x, y, yaw) = self._drive.pose, self._drive.odometry
        self.publish_messages([encode_odometry(stamp, (x, y, 0.0), yaw, "head")])
        if self.has_subscribers("~/true_pose"):
            fields = encode_pose(pose, stamp, "world")
            self.publish_messages([Message("~/true_pose", GOAL_TYPE, stamp, fields)])
        self._drive.step()
        mouth = self._mouth if elapsed_s % CALL_PERIOD_S >= PAUSE_S else None
        return self._renderer.render_block(elapsed_s, pose, 0.0, mouth, voice=0)

    def _on_goal(self, goal: Any) -> None:
        self._drive.goal = decode_pose(goal.pose, "goal_pose")


def main() -> None:
    run_node(SimulatedBaseNode)

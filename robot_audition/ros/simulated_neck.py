"""The `simulated_neck` node: a pan-tilt neck that follows `look_at`, among three talkers.

On a robot, keep `_on_look_at` and send its two angles to the neck's controller.
"""

import math
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped

from robot_audition.io.messages.output_encoder import Message
from robot_audition.io.messages.stamps import create_header
from robot_audition.io.microphone_file import load_microphones
from robot_audition.ros.base.node import run_node
from robot_audition.ros.base.simulator_node import SimulatorNode
from robot_audition.settings.nodes import NeckSettings
from robot_audition.simulation.live_robot import BLOCK_S, BlockRenderer, limit_speed
from robot_audition.tracking.approach_planner import Pose2d
from robot_audition.tracking.frame_state import to_cartesian

SEATS_DEG = (50.0, -20.0, 15.0)
SEAT_ELEVATION_DEG, SEAT_RANGE_M = 10.0, 1.5
TURN_S, PAUSE_S = 5.0, 0.6
JOINT_TYPE = "sensor_msgs/msg/JointState"


class SimulatedNeckNode(SimulatorNode):
    def __init__(self) -> None:
        super().__init__("simulated_neck")
        settings = self.parameters.declare_group(NeckSettings)
        self.speed = settings.speed
        self._max_joint_speed = math.radians(settings.neck_speed_deg_s)
        self._renderer = BlockRenderer(load_microphones(settings.mics))
        self._angles = self._goal_angles = [0.0, 0.0]  # yaw and pitch
        self.advertise_topic("joint_states", JOINT_TYPE)
        self.create_subscription(PointStamped, "look_at", self._on_look_at, 1)

    def simulate_block(self, elapsed_s: float, stamp: float) -> np.ndarray:
        names = ["head_yaw", "head_pitch"]
        joints = {"header": create_header(stamp), "name": names, "position": self._angles}
        self.publish_messages([Message("joint_states", JOINT_TYPE, stamp, joints)])
        yaw, pitch = self._angles
        self._angles = [
            angle + BLOCK_S * limit_speed(goal - angle, self._max_joint_speed)
            for angle, goal in zip(self._angles, self._goal_angles, strict=True)
        ]
        talker = int(elapsed_s // TURN_S) % len(SEATS_DEG)
        direction = math.radians(SEATS_DEG[talker]), math.radians(SEAT_ELEVATION_DEG)
        is_speaking = elapsed_s % TURN_S >= PAUSE_S
        mouth = np.array(to_cartesian(*direction, SEAT_RANGE_M)) if is_speaking else None
        return self._renderer.render_block(elapsed_s, Pose2d(0.0, 0.0, yaw), pitch, mouth, talker)

    def _on_look_at(self, target: Any) -> None:
        # With the pose from the neck's joints, the room frame has the axes of the neck's base.
        x, y, z = target.point.x, target.point.y, target.point.z
        self._goal_angles = [math.atan2(y, x), -math.atan2(z, math.hypot(x, y))]


def main() -> None:
    run_node(SimulatedNeckNode)

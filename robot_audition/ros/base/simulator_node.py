"""The base of the nodes that simulate a robot in a closed loop with the tracker."""

import math
import time
from itertools import count
from typing import Any

import numpy as np

from robot_audition.io.messages.input_encoder import AUDIO_TYPE, encode_audio
from robot_audition.io.messages.output_encoder import TOPICS
from robot_audition.io.messages.stamps import to_seconds
from robot_audition.ros.base.messages import import_message_class
from robot_audition.ros.base.node import CONNECTION_DELAY_S, TIMER_PERIOD_S, BaseNode
from robot_audition.ros.base.rate_limiter import RateLimiter
from robot_audition.simulation.live_robot import BLOCK_S
from robot_audition.simulation.speech_corpus import RATE_HZ
from robot_audition.tracking.inputs import AudioChunk

MAX_LEAD_S = 0.5  # of the simulation over the tracker's output, which bounds the loop's delay
MAX_STALL_S = 0.2  # for each block, so that a silent tracker does not stop the simulation


class SimulatorNode(BaseNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.speed = 1.0
        self._tracker_time = -math.inf
        poses_class = import_message_class(TOPICS["speaker_poses"])
        self.create_subscription(poses_class, "speaker_poses", self._on_speaker_poses, 1)

    def simulate_block(self, elapsed_s: float, stamp: float) -> np.ndarray:
        """Publish the pose at `stamp`, advance by BLOCK_S, and return that block's audio."""
        raise NotImplementedError

    def run_worker(self) -> None:
        self.advertise_topic("audio", AUDIO_TYPE)
        while not self.has_subscribers("audio") and not self.stopping.wait(TIMER_PERIOD_S):
            pass
        self.stopping.wait(CONNECTION_DELAY_S)
        start = self.get_clock().now().nanoseconds * 1e-9
        rate_limiter = RateLimiter(self.speed, self.stopping)
        for block in count():
            elapsed_s = block * BLOCK_S
            stamp = start + elapsed_s
            samples = self.simulate_block(elapsed_s, stamp)
            if not rate_limiter.wait_until(elapsed_s + BLOCK_S):
                return
            self.publish_messages([encode_audio(AudioChunk(samples, RATE_HZ, stamp), "head")])
            deadline = time.monotonic() + MAX_STALL_S
            while stamp - max(self._tracker_time, start) > MAX_LEAD_S:
                if time.monotonic() > deadline or self.stopping.wait(BLOCK_S / 4):
                    break

    def _on_speaker_poses(self, poses: Any) -> None:
        self._tracker_time = to_seconds(poses.header.stamp)

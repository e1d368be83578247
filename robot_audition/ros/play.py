"""The `play` node: a bag, an audio file or the demo meeting, as the topics of a robot."""

import math
import time
from contextlib import ExitStack

from robot_audition.io.messages.output_encoder import Message
from robot_audition.io.messages.stamps import to_stamp
from robot_audition.ros.base.node import (
    CONNECTION_DELAY_S,
    QUEUE_DEPTH,
    TIMER_PERIOD_S,
    BaseNode,
    run_node,
)
from robot_audition.ros.base.rate_limiter import RateLimiter
from robot_audition.ros.base.subscription_queue import LATCHED_QOS
from robot_audition.ros.playback_source import PlaybackSource, open_playback_source
from robot_audition.settings.nodes import PlaySettings

CLOCK_TYPE = "rosgraph_msgs/msg/Clock"
CLOCK_STEP_S = 0.02
SUBSCRIBER_TIMEOUT_S = 1.0  # for a node that has subscribed to the audio to subscribe to the rest


class PlayNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("play")
        self._settings = self.parameters.declare_group(PlaySettings)
        self._state = "waiting for a subscriber"

    def run_worker(self) -> None:
        with ExitStack() as stack:  # in this thread, to which sqlite ties a bag
            source = open_playback_source(self._settings, stack)
            if self._settings.clock:
                self.advertise_topic("/clock", CLOCK_TYPE)
            # Audio last, so that whoever finds it can find the rest.
            for topic, type_name in sorted(source.types.items(), key=lambda t: t[0] == "audio"):
                self.advertise_topic(
                    topic, type_name, LATCHED_QOS if topic == "/tf_static" else QUEUE_DEPTH
                )
            if self._settings.wait_for_subscriber:
                self._wait_for_subscribers(["audio"], math.inf)
                self._wait_for_subscribers(list(source.types), SUBSCRIBER_TIMEOUT_S)
                self.stopping.wait(CONNECTION_DELAY_S)
            self._set_state("playing")
            while self._play_once(source) and self._settings.loop:
                pass
        self._set_state("finished")

    def get_diagnostic_values(self) -> dict[str, object]:
        return {"state": self._state}

    def _play_once(self, source: PlaybackSource) -> bool:
        """Publish one pass. Returns False if the node is stopping."""
        rate_limiter, clock = RateLimiter(self._settings.speed, self.stopping), -math.inf
        for timestamp, topic, message in source.iter_messages():
            if not rate_limiter.wait_until(timestamp):
                return False
            if self._settings.clock and abs(timestamp - clock) > 0.99 * CLOCK_STEP_S:
                clock = timestamp
                fields = {"clock": to_stamp(clock)}
                self.publish_messages([Message("/clock", CLOCK_TYPE, clock, fields)])
            self.topic_publishers[topic].publish(message)
        return not self.stopping.is_set()

    def _wait_for_subscribers(self, topics: list[str], timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        while not all(map(self.has_subscribers, topics)) and time.monotonic() < deadline:
            if self.stopping.wait(TIMER_PERIOD_S):
                return

    def _set_state(self, state: str) -> None:
        self._state = state
        self.get_logger().info(state.capitalize())


def main() -> None:
    run_node(PlayNode)

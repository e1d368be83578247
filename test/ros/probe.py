"""A node for tests and benchmarks, which publishes like a driver and records what comes back."""

import itertools
import math
import time
from collections import defaultdict

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor

from robot_audition.io.messages.input_encoder import encode_input
from robot_audition.io.messages.output_encoder import TOPICS, TRACKED_TYPE
from robot_audition.io.messages.stamps import to_seconds
from robot_audition.ros.base.messages import build_message, import_message_class
from robot_audition.ros.base.subscription_queue import LATCHED_QOS

TOPIC_TYPES = TOPICS | {
    "tracked": TRACKED_TYPE,
    "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
}
TIMEOUT_S = 900  # a node with a cold compiler cache on a busy machine
DISCOVERY_DELAY_S = 0.5  # for a subscriber to find a publisher that has found it, on a busy machine
MAX_INPUT_LEAD_S = 0.8  # how far input may run ahead of the output, so that no queue overflows


def encode_robot_messages(inputs, frame="head", chunk_s=0.02):
    """The tracker's inputs as messages, in the order in which a robot would send them."""
    found = (each for item in inputs for each in encode_input(item, frame, chunk_s))
    return sorted(found, key=lambda message: (round(message.time, 6), message.topic == "audio"))


def get_active_speaker(state):
    """A SpeakerArray's main talker, if any."""
    return next((each for each in state.speakers if each.id == state.active_id), None)


def split_passes(speakers):
    """The SpeakerArrays, split where time jumps back."""
    stamps = np.array([to_seconds(each.header.stamp) for each in speakers])
    is_new = np.r_[True, np.diff(stamps) != 0]  # a stall repeats the last frame, with no one active
    kept = [each for each, new in zip(speakers, is_new, strict=True) if new]
    starts = [0, *np.flatnonzero(np.diff(stamps[is_new]) < 0) + 1, len(kept)]
    return [kept[a:b] for a, b in itertools.pairwise(starts)]


def count_differences(first, second):
    """How many frames differ. pytest would take minutes to compare such lists in print."""
    return sum(a != b for a, b in itertools.zip_longest(first, second))


class Probe:
    def __init__(self):
        self.node = rclpy.create_node("probe", start_parameter_services=False)
        self.messages = defaultdict(list)  # messages by topic
        self.received = defaultdict(list)  # reception times of the polled messages
        self._subscriptions, self._publishers, self._launchers = {}, {}, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.node.destroy_node()

    def register_launcher(self, launcher):
        """Stop waiting as soon as one of its nodes dies."""
        self._launchers.append(launcher)

    def record_topic(self, topic, type_name=None):
        """The list that the topic's messages will go into."""
        kind = import_message_class(
            type_name or TOPIC_TYPES.get(topic) or TOPIC_TYPES[topic.rpartition("/")[2]]
        )
        received = self.messages[topic]
        self._subscriptions[topic] = self.node.create_subscription(
            kind, topic, lambda message: received.append(message), 5000
        )
        return received

    def poll_messages(self):
        """Take what has come, at a fraction of the executor's cost."""
        for topic, subscription in self._subscriptions.items():
            with subscription.handle:
                while taken := subscription.handle.take_message(subscription.msg_type, False):
                    self.messages[topic].append(taken[0])
                    self.received[topic].append(taken[1]["received_timestamp"] * 1e-9)

    def wait_until(self, condition, timeout_s=TIMEOUT_S):
        """The first true value of `condition`."""
        deadline = time.monotonic() + timeout_s
        while self.poll_messages() or not (value := condition()):
            for launcher in self._launchers:
                launcher.assert_nodes_running()
            assert time.monotonic() < deadline, (
                f"timed out; diagnostics: {self.get_diagnostic_values()}"
            )
            time.sleep(0.01)
        return value

    def is_connected(self):
        """Whether the recorded topics have publishers, which then need a moment to find us."""
        found = all(self.node.count_publishers(topic) for topic in self._subscriptions)
        time.sleep(0.2 * found)
        return found

    def advertise_topics(self, types, wait=True):
        """Offer topics, given with their types, and wait until each has a subscriber."""
        for topic, type_name in types.items():
            if topic not in self._publishers:
                qos = LATCHED_QOS if topic.endswith("tf_static") else 1000
                kind = import_message_class(type_name)
                self._publishers[topic] = self.node.create_publisher(kind, topic, qos)
        if wait:
            own = {topic: int(topic in self._subscriptions) for topic in types}
            self.wait_until(
                lambda: all(self._publishers[t].get_subscription_count() > own[t] for t in types)
            )
            time.sleep(DISCOVERY_DELAY_S)

    def destroy_publisher(self, topic):
        self.node.destroy_publisher(self._publishers.pop(topic))

    def send_message(self, message):
        self.publish_message(message.topic, build_message(message.type_name, message.fields))

    def publish_message(self, topic, message):
        self._publishers[topic].publish(message)

    def stream_messages(self, messages, output_topic="speakers"):
        """Send as fast as the node produces output, and wait for the last of it."""
        self.advertise_topics({message.topic: message.type_name for message in messages})
        received, before = self.messages[output_topic], len(self.messages[output_topic])
        start = messages[0].time
        earlier = to_seconds(received[-1].header.stamp) if received else -math.inf

        def get_output_time():
            """After a jump back, late outputs from before it may come first, and do not count."""
            stamps = [to_seconds(each.header.stamp) for each in received[before:]]
            is_current = stamps and (earlier <= start or min(stamps) < earlier)
            return stamps[-1] if is_current else start

        sent = known = start
        for message in messages:
            if sent - known > MAX_INPUT_LEAD_S:
                self.wait_until(
                    lambda sent=sent: sent - get_output_time() <= MAX_INPUT_LEAD_S / 2, 60
                )
                known = get_output_time()
            self.send_message(message)
            sent = message.time if message.topic.endswith("audio") else sent
        self.wait_until(lambda: get_output_time() > sent - 0.4, 60)

    def stream_audio_until(self, meeting, start, until):
        """Send a meeting's audio over and over, for a topic that takes a while to connect."""
        for repetition in range(20):
            time = start + repetition * len(meeting.audio) / meeting.scene.rate
            self.stream_messages(encode_robot_messages(meeting.inputs(None, start=time)))
            if until():
                return
        raise AssertionError("the condition was never met")

    def call_service(self, service, kind, **fields):
        client, executor = self.node.create_client(kind, service), SingleThreadedExecutor()
        self.wait_until(client.service_is_ready)
        executor.add_node(self.node)
        try:
            for _ in range(10):  # a response is lost if the server has not yet found the client
                future = client.call_async(kind.Request(**fields))
                executor.spin_until_future_complete(future, 6)
                if future.done():
                    return future.result()
            raise AssertionError(f"{service} does not respond")
        finally:
            executor.remove_node(self.node)
            self.node.destroy_client(client)

    def get_diagnostic_values(self, node="/speaker_tracker"):
        """The latest status's values, with its `level`, if /diagnostics is recorded."""
        for report in reversed(self.messages["/diagnostics"]):
            if (status := report.status[0]).name == node:
                return {"level": status.level, **{each.key: each.value for each in status.values}}
        return {}

    def wait_for_node(self, node="/speaker_tracker"):
        """Until its diagnostics come. Before that, what it publishes may never reach the probe."""
        self.wait_until(lambda: self.get_diagnostic_values(node))

    def wait_for_problem(self, code, node="/speaker_tracker"):
        return self.wait_until(lambda: self.get_diagnostic_values(node).get(code), 120)

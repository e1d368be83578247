"""`AudioInputNode` in this process, where a test controls when it spins."""

import time

import numpy as np
import pytest
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from ros.probe import encode_robot_messages

from robot_audition.io.messages.audio_decoder import INFO_TYPE, UNSTAMPED_TYPE
from robot_audition.io.messages.input_decoder import BOOL_TYPE
from robot_audition.ros.base.audio_input_node import MAX_QUEUE_DELAY_S, AudioInputNode
from robot_audition.ros.base.messages import build_message, import_message_class
from robot_audition.ros.base.subscription_queue import LATCHED_QOS, SubscriptionQueue
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene
from robot_audition.tracking.inputs import AudioChunk, RobotSpeaking


class RecorderNode(AudioInputNode):
    def __init__(self):
        super().__init__("recorder")
        self.batches = []

    @property
    def inputs(self):
        return [item for batch in self.batches for item in batch]

    def process_inputs(self, inputs):
        self.batches.append(inputs)


@pytest.fixture
def node(probe):
    node, executor = RecorderNode(), SingleThreadedExecutor()
    executor.add_node(node)
    node.spin_until = lambda condition: probe.wait_until(
        lambda: node.spin_once(executor) or condition(), 60
    )
    yield node
    executor.shutdown()
    node.destroy_node()


def send_backlog(probe, node, duration_s):
    messages = encode_robot_messages(simulate(Scene(duration_s)).inputs("gyro", start=1000.0))
    types = {each.topic: each.type_name for each in messages}
    probe.record_topic("/diagnostics")
    probe.advertise_topics(types, wait=False)
    node.spin_until(lambda: len(list(node.subscriptions)) == 2)
    probe.advertise_topics(types)
    for message in messages:
        probe.send_message(message)
    time.sleep(MAX_QUEUE_DELAY_S + 0.1)
    node.spin_until(lambda: "falling_behind" in probe.get_diagnostic_values("/recorder"))
    return messages


def test_backlog_is_processed_in_arrival_order_and_reported(probe, node):
    messages = send_backlog(probe, node, 0.4)
    is_audio = [isinstance(item, AudioChunk) for item in node.inputs]
    assert is_audio == [each.topic == "audio" for each in messages]


def test_backlog_is_reported_when_middleware_stamps_messages_as_they_are_taken(
    probe, node, monkeypatch
):
    take_messages = SubscriptionQueue.take_messages
    monkeypatch.setattr(
        SubscriptionQueue,
        "take_messages",
        lambda queue: [each._replace(received_time=time.time()) for each in take_messages(queue)],
    )
    messages = send_backlog(probe, node, 1.0)
    assert [len(batch) for batch in node.batches] == [len(messages)]


def test_latched_audio_info_sent_before_the_node_started_is_received(probe, node):
    info = {"channels": 2, "sample_rate": 16_000, "sample_format": "S16LE", "coding_format": "wave"}
    publisher = probe.node.create_publisher(
        import_message_class(INFO_TYPE), "audio_info", LATCHED_QOS
    )
    publisher.publish(build_message(INFO_TYPE, info))
    probe.advertise_topics({"audio": UNSTAMPED_TYPE}, wait=False)
    audio = build_message(UNSTAMPED_TYPE, {"data": np.zeros(6400, np.uint8)})
    node.spin_until(lambda: probe.publish_message("audio", audio) or time.sleep(0.1) or node.inputs)
    assert (node.inputs[0].rate, node.inputs[0].samples.shape[1]) == (16_000, 2)


def test_robot_speaking_is_reliable_until_a_best_effort_publisher_appears(probe, node):
    for reliability in (ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT):
        qos = QoSProfile(depth=1, reliability=reliability)
        publisher = probe.node.create_publisher(
            import_message_class(BOOL_TYPE), "robot_speaking", qos
        )
        node.spin_until(lambda qos=qos: get_reliabilities(node) == [qos.reliability])
    message = build_message(BOOL_TYPE, {"data": True})
    node.spin_until(lambda: publisher.publish(message) or node.inputs)
    assert isinstance(node.inputs[0], RobotSpeaking)


def get_reliabilities(node):
    return [subscription.qos_profile.reliability for subscription in node.subscriptions]

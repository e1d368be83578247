"""Subscriptions that are created once a publisher's type is known, and read in arrival order."""

import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from operator import attrgetter
from typing import Any, NamedTuple

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.executors import ConditionReachedException, Executor, TimeoutException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from robot_audition.errors import InputError, Problem
from robot_audition.ros.base.messages import import_message_class

AUDIO_TOPIC = "audio"
AUDIO_QUEUE_DEPTH = 500  # messages: 5 s of 10 ms chunks
# Of the other topics. An overload must drop audio first: a lost gyro sample loses the room's axes.
QUEUE_DEPTH = 4000
LATCHED_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Topics on which one message holds a lasting state, and those on which a loss is not soon repaired.
STATE_TOPICS = ("audio_info", "playback_info", "robot_speaking")
RELIABLE_TOPICS = (*STATE_TOPICS, "playback")


class ReceivedMessage(NamedTuple):
    topic: str
    type_name: str
    message: Any
    received_time: float  # on the system clock


class _Subscription(NamedTuple):
    type_name: str
    qos: QoSProfile
    handle: Any


class SubscriptionQueue:
    """Collects the messages of `accepted_types`, which lists the types of each topic."""

    def __init__(self, node: Node, accepted_types: Mapping[str, Collection[str]]) -> None:
        self.problems: list[Problem] = []
        self.has_audio = False  # among the pending messages
        self._node, self._accepted_types = node, accepted_types
        self._subscriptions: dict[str, _Subscription] = {}
        self._pending: list[ReceivedMessage] = []

    def discover_publishers(self) -> None:
        self.problems = []
        own_name = self._node.get_name(), self._node.get_namespace()
        for topic in self._accepted_types:
            publishers = [
                publisher
                for publisher in self._node.get_publishers_info_by_topic(topic)
                if (publisher.node_name, publisher.node_namespace) != own_name
            ]
            try:
                if publishers:
                    self._subscribe_to_topic(topic, publishers)
            except InputError as error:
                self.problems.append(create_topic_problem(topic, error))

    def drain_executor(self, executor: Executor) -> None:
        """Receive every waiting message.

        The executor takes one message from each topic in a round, so in a backlog the audio would
        otherwise get ahead of a faster IMU.
        """
        for _ in range(QUEUE_DEPTH):
            pending_count = len(self._pending)
            run_callbacks(executor, timeout_sec=0)
            if len(self._pending) == pending_count:
                return

    def take_messages(self) -> list[ReceivedMessage]:
        messages, self._pending, self.has_audio = self._pending, [], False
        messages.sort(key=attrgetter("received_time"))
        return messages

    def _subscribe_to_topic(self, topic: str, publishers: list[Any]) -> None:
        offered_types = {publisher.topic_type for publisher in publishers}
        qos = select_qos(topic, [publisher.qos_profile for publisher in publishers])
        current = self._subscriptions.get(topic)
        if current and current.type_name in offered_types and current.qos == qos:
            return
        accepted_types = self._accepted_types[topic]
        type_name = next((each for each in accepted_types if each in offered_types), None)
        if not type_name:
            raise InputError(
                f"{self._node.resolve_topic_name(topic)} has the type {min(offered_types)}: remap "
                f"`{topic}` to a topic of the type {' or '.join(accepted_types)}"
            )
        message_class = import_message_class(type_name)

        def on_message(message: Any, info: Mapping[str, Any]) -> None:
            # Not every middleware records the time of reception.
            received_time = info["received_timestamp"] * 1e-9 or time.time()
            self._pending.append(ReceivedMessage(topic, type_name, message, received_time))
            self.has_audio |= topic == AUDIO_TOPIC

        if current:
            self._node.destroy_subscription(current.handle)
        # Each event handler would add to the cost of every wait.
        events = SubscriptionEventCallbacks(use_default_callbacks=False)
        handle = self._node.create_subscription(
            message_class, topic, on_message, qos, event_callbacks=events
        )
        self._subscriptions[topic] = _Subscription(type_name, qos, handle)
        self._node.get_logger().info(f"Subscribed to {handle.topic_name} ({type_name})")


def run_callbacks(executor: Executor, **arguments: float | Callable[[], bool]) -> None:
    """Run whole rounds of ready callbacks, until `timeout_sec` or `condition` ends the wait."""
    with suppress(TimeoutException, ConditionReachedException):
        while True:
            task, *_ = executor.wait_for_ready_callbacks(**arguments)
            task()
            task.result()  # raises what the callback raised


def select_qos(topic: str, offered: list[QoSProfile]) -> QoSProfile:
    """The strongest QoS that `topic` needs and that matches all of its publishers."""
    if topic.endswith("tf_static"):
        return LATCHED_QOS
    depth = AUDIO_QUEUE_DEPTH if topic == AUDIO_TOPIC else QUEUE_DEPTH
    qos = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
    is_reliable = all(each.reliability == ReliabilityPolicy.RELIABLE for each in offered)
    is_latched = all(each.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in offered)
    if is_reliable and topic in RELIABLE_TOPICS:
        qos.reliability = ReliabilityPolicy.RELIABLE
    if is_latched and topic in STATE_TOPICS:
        qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
    return qos


def create_topic_problem(topic: str, error: InputError) -> Problem:
    """The problem that a topic's publisher or message could not be used."""
    return Problem(f"bad_{topic.strip('/')}", f"{str(error).rstrip('.')}.")

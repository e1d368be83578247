"""The base of all nodes: parameters, publishers, diagnostics and a clean exit."""

import gc
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

import rclpy
from rclpy.clock import Clock
from rclpy.clock_type import ClockType
from rclpy.event_handler import PublisherEventCallbacks
from rclpy.executors import Executor, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from robot_audition.errors import InputError, Problem
from robot_audition.io.messages.output_encoder import Message
from robot_audition.ros.base.diagnostics import DiagnosticsPublisher
from robot_audition.ros.base.messages import build_message, import_message_class
from robot_audition.ros.base.parameters import NodeParameters
from robot_audition.settings.parameter_names import replace_flags

TIMER_PERIOD_S = 0.1
DIAGNOSTICS_PERIOD_S = 1.0
CONNECTION_DELAY_S = 0.3  # for both ends to match, and for latched messages to arrive
QUEUE_DEPTH = 200  # two seconds of frames, which a late burst of audio may complete at once


class BaseNode(Node):
    """Subclasses override the methods from `on_timer` to `close`."""

    def __init__(self, name: str) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        self.stopping = threading.Event()
        self.parameters = NodeParameters(self)
        self.diagnostics = DiagnosticsPublisher(self)
        self.topic_publishers: dict[str, Any] = {}  # by the topic's name before remapping
        self._report_time = time.monotonic()
        # On the steady clock, so that it runs while simulated time stands still.
        steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(TIMER_PERIOD_S, self.on_timer, clock=steady_clock)

    def advertise_topic(
        self, topic: str, type_name: str, qos: QoSProfile | int = QUEUE_DEPTH
    ) -> Any:
        if topic not in self.topic_publishers:
            # Each event handler would add to the cost of every wait of the executor.
            events = PublisherEventCallbacks(use_default_callbacks=False)
            self.topic_publishers[topic] = self.create_publisher(
                import_message_class(type_name), topic, qos, event_callbacks=events
            )
        return self.topic_publishers[topic]

    def has_subscribers(self, topic: str) -> bool:
        publisher = self.topic_publishers.get(topic)
        return publisher is not None and publisher.get_subscription_count() > 0

    def publish_messages(self, messages: Iterable[Message]) -> None:
        for topic, type_name, _, fields in messages:
            self.advertise_topic(topic, type_name).publish(build_message(type_name, fields))

    def spin_once(self, executor: Executor) -> None:
        executor.spin_once()

    def on_timer(self) -> None:
        """Called every TIMER_PERIOD_S."""
        if time.monotonic() - self._report_time >= DIAGNOSTICS_PERIOD_S - TIMER_PERIOD_S / 2:
            self._report_time = time.monotonic()
            self.diagnostics.publish_status(self.get_problems(), self.get_diagnostic_values())

    def get_problems(self) -> list[Problem]:
        """The problems that persist now."""
        return self.parameters.get_problems()

    def get_diagnostic_values(self) -> dict[str, object]:
        """The key-value pairs of the diagnostic status, besides the problems."""
        return {}

    def run_worker(self) -> None:
        """Runs in its own thread, and must return once `stopping` is set."""

    def close(self) -> None:
        """Called at shutdown, while publishing is still possible."""


def set_response(response: Any, success: bool, message: object) -> Any:
    """Fill the `success` and `message` fields that every service's response has."""
    response.success, response.message = success, replace_flags(str(message))
    return response


def run_node(create_node: Callable[[], BaseNode]) -> None:
    """Run a node until SIGINT or SIGTERM. Bad parameters end it with one line and status 1."""
    # rclpy's own handlers shut the context down under a callback that may be publishing.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    interrupted = threading.Event()

    def raise_interrupt(*_: object) -> None:
        interrupted.set()  # the exception is swallowed if it lands in the compiler's clean-up
        raise KeyboardInterrupt

    try:
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, raise_interrupt)
        node = create_node()
        gc.freeze()  # or a full collection walks all of numba's objects while audio waits
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, lambda *_: node.stopping.set())
        if not interrupted.is_set():
            _spin_node(node)
    except InputError as error:
        sys.exit(f"error: {replace_flags(str(error))}")
    except KeyboardInterrupt:
        pass  # while it was starting
    finally:
        rclpy.try_shutdown()


def _spin_node(node: BaseNode) -> None:
    failures: list[Exception] = []

    def run_worker() -> None:
        try:
            node.run_worker()
        except Exception as error:  # raised again in the main thread
            failures.append(error)
            node.stopping.set()

    executor, worker = SingleThreadedExecutor(), threading.Thread(target=run_worker, daemon=True)
    executor.add_node(node)
    worker.start()
    while not node.stopping.is_set():
        node.spin_once(executor)
    worker.join()
    node.close()
    executor.shutdown()
    node.destroy_node()
    if failures:
        raise failures[0]

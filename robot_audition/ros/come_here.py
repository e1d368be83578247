"""The `come_here` node: on a service call, Nav2 goals that lead to a speaker."""

import time
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from std_srvs.srv import Trigger

from robot_audition.errors import InputError, Problem
from robot_audition.io.messages.input_encoder import SENSOR_TOPICS
from robot_audition.io.messages.navigation import (
    GOAL_TOPIC,
    GOAL_TYPE,
    IDLE,
    STATE_TOPIC,
    STATE_TYPE,
    ComeHereController,
)
from robot_audition.io.messages.output_encoder import TOPICS, Message
from robot_audition.ros.base.messages import import_message_class, import_service_class
from robot_audition.ros.base.node import BaseNode, run_node, set_response
from robot_audition.ros.base.subscription_queue import create_topic_problem
from robot_audition.settings.nodes import ComeHereSettings

INPUT_TIMEOUT_S = 5.0  # without speaker poses or odometry, after which the base is stopped
STATE_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class ComeHereNode(BaseNode):
    def __init__(self) -> None:
        super().__init__("come_here")
        self._controller = ComeHereController(self.parameters.declare_group(ComeHereSettings))
        self._receive_times: dict[str, float] = {}  # on the steady clock, by topic
        # Reliable to match Nav2, and volatile so that a restarted Nav2 gets no stale goal.
        self.advertise_topic(GOAL_TOPIC, GOAL_TYPE, 10)
        self.advertise_topic(STATE_TOPIC, STATE_TYPE, STATE_QOS)
        self.publish_messages([Message(STATE_TOPIC, STATE_TYPE, 0.0, {"data": IDLE})])
        for topic, callback, qos in (
            ("speaker_poses", self._on_speaker_poses, 5),
            ("speaker_merges", self._controller.process_merge, 10),
            ("odom", self._on_odometry, qos_profile_sensor_data),
        ):
            message_class = import_message_class((TOPICS | SENSOR_TOPICS)[topic])
            self.create_subscription(message_class, topic, callback, qos)
        self.create_service(import_service_class("ComeHere"), "~/start", self._on_start)
        self.create_service(Trigger, "~/cancel", self._on_cancel)

    def on_timer(self) -> None:
        if failure := self._describe_input_timeout():
            self.publish_messages(self._controller.stop_request(failure))
        super().on_timer()

    def get_problems(self) -> list[Problem]:
        failure = self._controller.failure
        return super().get_problems() + [Problem("request_failed", f"{failure}.")] * bool(failure)

    def get_diagnostic_values(self) -> dict[str, object]:
        return {"state": self._controller.state, "speaker": self._controller.voice_id or "none"}

    def close(self) -> None:
        self.publish_messages(self._controller.stop_request())

    def _describe_input_timeout(self) -> str:
        for topic, receive_time in self._receive_times.items():
            if time.monotonic() - receive_time > INPUT_TIMEOUT_S:
                return f"No message on `{topic}` for {INPUT_TIMEOUT_S:g} s: check its publisher"
        return ""

    def _on_speaker_poses(self, poses: Any) -> None:
        self._receive_times["speaker_poses"] = time.monotonic()
        self.publish_messages(self._controller.process_speaker_poses(poses))

    def _on_odometry(self, odometry: Any) -> None:
        try:
            self._controller.process_odometry(odometry)
        except InputError as error:
            self.diagnostics.report_problem(create_topic_problem("odom", error))
        else:
            self._receive_times["odom"] = time.monotonic()

    def _on_start(self, request: Any, response: Any) -> Any:
        if not self.has_subscribers(GOAL_TOPIC):
            topic = self.resolve_topic_name(GOAL_TOPIC)
            return set_response(response, False, f"{topic} has no subscriber: start Nav2")
        if failure := self._describe_input_timeout():
            return set_response(response, False, failure)
        try:
            self.publish_messages(self._controller.start_request(request.speaker))
        except InputError as error:
            return set_response(response, False, error)
        return set_response(response, True, f"Driving to {self._controller.voice_id}.")

    def _on_cancel(self, _: Any, response: Any) -> Any:
        was_active = self._controller.is_active
        self.publish_messages(self._controller.stop_request())
        return set_response(response, True, "Stopped." if was_active else "No request was active.")


def main() -> None:
    run_node(ComeHereNode)

"""Publish a node's problems on /diagnostics, and log each when it appears."""

import time
from collections.abc import Mapping, Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from robot_audition.errors import Problem
from robot_audition.settings.parameter_names import replace_flags

PROBLEM_TIMEOUT_S = 3.0  # a transient problem stays in several reports
LOG_THROTTLE_S = 30.0  # a problem is logged again only after it has been absent this long
# With these a node has no usable input. Each node adds those of its components.
ERROR_CODES = {"no_audio", "bad_audio", "sound_card"}


class DiagnosticsPublisher:
    def __init__(self, node: Node) -> None:
        self.error_codes = set(ERROR_CODES)
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._transient: dict[str, tuple[Problem, float]] = {}  # by code, with the report's time
        self._last_seen: dict[str, float] = {}  # by code

    def report_problem(self, problem: Problem) -> None:
        """Report a transient problem, such as a rejected message."""
        self._transient[problem.code] = problem, time.monotonic()

    def publish_status(self, problems: Sequence[Problem], values: Mapping[str, object]) -> None:
        now = time.monotonic()
        transient = [
            problem
            for problem, report_time in list(self._transient.values())
            if now - report_time < PROBLEM_TIMEOUT_S
        ]
        ordered = sorted([*transient, *problems], key=lambda p: p.code not in self.error_codes)
        messages = {problem.code: replace_flags(problem.message) for problem in ordered}
        for code, message in messages.items():
            if now - self._last_seen.get(code, -LOG_THROTTLE_S) >= LOG_THROTTLE_S:
                self._node.get_logger().warning(message)
            self._last_seen[code] = now

        name = self._node.get_fully_qualified_name()
        status = DiagnosticStatus(name=name, hardware_id=name, message="OK")
        if ordered:
            is_error = ordered[0].code in self.error_codes
            status.level = DiagnosticStatus.ERROR if is_error else DiagnosticStatus.WARN
            status.message = messages[ordered[0].code]
        status.values = [KeyValue(key=k, value=str(v)) for k, v in {**messages, **values}.items()]
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

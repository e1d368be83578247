"""These tests need rclpy and the built package: run them with `scripts/with-ros pytest test/ros`.

`scripts/test` does so, and fails if none of them ran.
"""

import importlib.util
import os
from pathlib import Path

import pytest

if not importlib.util.find_spec("rclpy"):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="session", autouse=True)
def installed_package():
    """The Python package as colcon installed it."""
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    import robot_audition.errors

    assert os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST", "use scripts/with-ros"
    directory = Path(robot_audition.errors.__file__).parent
    assert "install" in directory.parts
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # so that pytest can be stopped
    yield directory
    rclpy.shutdown()


@pytest.fixture
def probe():
    """A node in this process that publishes and records."""
    from ros.probe import Probe

    with Probe() as node:
        yield node


@pytest.fixture
def launch(tmp_path, probe):
    """Starts a launch file's nodes. At the end each must stop cleanly on SIGINT."""
    from ros.launcher import Launcher

    with Launcher(tmp_path) as launcher:
        probe.register_launcher(launcher)
        yield launcher

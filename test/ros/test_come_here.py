"""come_here.launch.xml in a closed loop: audio, the tracker, goals, and a base that drives."""

import math

import pytest
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from ros.launcher import Launcher, read_launch_file
from ros.probe import Probe
from std_srvs.srv import Trigger

from robot_audition.geometry import wrap_angle
from robot_audition.io.messages.navigation import GOAL_TYPE, STATE_TYPE, decode_pose
from robot_audition.io.messages.stamps import to_seconds
from robot_audition.ros.base.messages import import_service_class

STOP_DISTANCE_M = 1.0
ARGUMENTS = {"mics": "respeaker", "simulate": True, "stop_distance_m": STOP_DISTANCE_M}
ComeHere = import_service_class("ComeHere")


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    with Launcher(tmp_path_factory.mktemp("come_here")) as launch:
        for node in read_launch_file("come_here.launch.xml", **ARGUMENTS)[:-1]:
            launch.start_node(node)
        yield launch


@pytest.fixture
def probe(robot):
    with Probe() as probe:
        probe.register_launcher(robot)
        assert probe.call_service("/speaker_tracker/reset", Trigger).success
        yield probe
        if "simulated_base" in robot.processes:
            assert robot.stop_node("simulated_base") == 0


def start_caller(robot, probe, azimuth_deg, distance_m, speed=4):
    """Returns the recorded true poses, goals and states, once the caller has spoken for a while."""
    caller = {"caller_azimuth_deg": azimuth_deg, "caller_distance_m": distance_m, "speed": speed}
    poses = probe.record_topic("speaker_poses")
    topics = {"simulated_base/true_pose": GOAL_TYPE, "goal_pose": GOAL_TYPE}
    topics["come_here/state"] = STATE_TYPE
    records = [probe.record_topic(topic, type_name) for topic, type_name in topics.items()]
    robot.start_node(read_launch_file("come_here.launch.xml", **ARGUMENTS, **caller)[-1])
    probe.wait_until(lambda: records[0] and sum(each.active_id >= 0 for each in poses) > 30)
    assert not records[1]  # speech alone sends no goal
    return records


def test_request_without_navigation_is_rejected(probe):
    response = probe.call_service("/come_here/start", ComeHere)
    assert not response.success and "/goal_pose has no subscriber" in response.message


@pytest.mark.parametrize(("azimuth_deg", "distance_m"), [(0, 3.0), (180, 2.5), (-70, 3.5)])
def test_base_stops_at_set_distance_facing_caller(robot, probe, azimuth_deg, distance_m):
    true_poses, goals, states = start_caller(robot, probe, azimuth_deg, distance_m)
    response = probe.call_service("/come_here/start", ComeHere)
    assert response.success, response.message
    probe.wait_until(lambda: states and states[-1].data in ("arrived", "failed"))

    assert (states[0].data, states[-1].data) == ("measuring_range", "arrived")
    assert {goal.header.frame_id for goal in goals} == {"odom"}
    base, azimuth = decode_pose(true_poses[-1].pose, ""), math.radians(azimuth_deg)
    dx, dy = distance_m * math.cos(azimuth) - base.x, distance_m * math.sin(azimuth) - base.y
    print(f"distance {math.hypot(dx, dy):.2f} m after {len(goals)} goals")
    assert math.hypot(dx, dy) == pytest.approx(STOP_DISTANCE_M, abs=0.3)
    assert abs(wrap_angle(math.atan2(dy, dx) - base.yaw)) < math.radians(15)


def test_goal_qos_matches_nav2_and_cancel_stops_the_base(robot, probe):
    true_poses, _, states = start_caller(robot, probe, 30, 4.5, speed=1)
    (publisher,) = probe.node.get_publishers_info_by_topic("/goal_pose")
    qos = publisher.qos_profile
    assert (qos.reliability, qos.durability) == (
        ReliabilityPolicy.RELIABLE,
        DurabilityPolicy.VOLATILE,
    )
    assert "not tracked" in probe.call_service("/come_here/start", ComeHere, speaker="Bo").message
    assert probe.call_service("/come_here/start", ComeHere).success
    probe.wait_until(lambda: true_poses[-1].pose.position.x)
    assert probe.call_service("/come_here/cancel", Trigger).success
    probe.wait_until(lambda: states and states[-1].data == "cancelled")
    stop = probe.wait_until(lambda: probe.messages["goal_pose"][1:])[-1]
    probe.wait_until(
        lambda: to_seconds(true_poses[-1].header.stamp) > to_seconds(stop.header.stamp) + 3
    )
    probe.poll_messages()
    stop = probe.messages["goal_pose"][-1]
    assert math.dist(decode_pose(true_poses[-1].pose, "")[:2], decode_pose(stop.pose, "")[:2]) < 0.4
    assert states[-1].data == "cancelled"

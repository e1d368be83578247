"""The come-here controller in a closed loop with an idealised tracker."""

import math

import numpy as np
import pytest

from robot_audition.errors import InputError
from robot_audition.io.messages.input_encoder import encode_odometry
from robot_audition.io.messages.navigation import GOAL_TOPIC, ComeHereController, decode_pose
from robot_audition.io.messages.output_encoder import TOPICS
from robot_audition.io.messages.speaker_poses import create_spherical_point, create_yaw_quaternion
from robot_audition.io.messages.stamps import create_header
from robot_audition.io.messages.typestore import create_message
from robot_audition.settings.nodes import ComeHereSettings
from robot_audition.simulation.live_robot import BLOCK_S, DifferentialDrive

ROOM_YAW = 0.7  # of the room frame in odom, as with an IMU whose zero heading is arbitrary
STEP_BLOCKS = 5


class ClosedLoop:
    """The range is known once the caller has spoken from directions 15 degrees apart."""

    def __init__(self, caller, **settings):
        self.controller = ComeHereController(ComeHereSettings(**settings))
        self.drive, self.caller = DifferentialDrive(), np.array(caller, float)
        self.time, self.voice_id, self.frame = 100.0, "s0", "odom"
        self.is_speaking, self.is_blocked = True, False
        self.goals, self.states, self.distances_m, self._bearings = [], [], [], []
        self.run_for(1)

    def dispatch_messages(self, messages):
        for each in messages:
            message = create_message(each.type_name, **each.fields)
            if each.topic == GOAL_TOPIC:
                assert message.header.frame_id == "odom"
                self.drive.goal = decode_pose(message.pose, GOAL_TOPIC)
                self.goals.append(self.drive.goal)
            else:
                self.states.append(message.data)

    def start_request(self, query=""):
        self.dispatch_messages(self.controller.start_request(query))

    def run_for(self, duration_s):
        for _ in range(round(duration_s / BLOCK_S / STEP_BLOCKS)):
            for _ in range(0 if self.is_blocked else STEP_BLOCKS):
                self.drive.step()
            self.time += STEP_BLOCKS * BLOCK_S
            x, y, yaw = self.drive.odometry
            odometry = encode_odometry(self.time, (x, y, 0.0), yaw, "base_link")
            self.controller.process_odometry(create_message(odometry.type_name, **odometry.fields))
            self.dispatch_messages(self.controller.process_speaker_poses(self._create_poses(x, y)))

    def _create_poses(self, x, y):
        dx, dy = self.caller - (x, y)
        bearing, range_m = math.atan2(dy, dx), math.hypot(dx, dy)
        self.distances_m.append(range_m)
        self._bearings += [bearing] * self.is_speaking
        has_range = np.ptp(np.unwrap(self._bearings)) > np.radians(15)
        speaker = {
            "name": "Ana",
            "voice_id": self.voice_id,
            "position": create_spherical_point(
                bearing - ROOM_YAW, 0, range_m if has_range else 1.5
            ),
            "range": range_m if has_range else math.nan,
            "range_std": 0.1 if has_range else math.nan,
            "speaking_probability": float(self.is_speaking),
        }
        return create_message(
            TOPICS["speaker_poses"],
            header=create_header(self.time),
            speakers=[speaker],
            active_id=0 if self.is_speaking else -1,
            fixed_frame=self.frame,
            room_pose={
                "position": {"x": x, "y": y},
                "orientation": create_yaw_quaternion(ROOM_YAW),
            },
        )

    def assert_arrived(self, distance_m=1.0):
        x, y, yaw = self.drive.odometry
        assert self.states[-1] == "arrived" and not self.controller.is_active
        facing_point = x + distance_m * math.cos(yaw), y + distance_m * math.sin(yaw)
        assert math.dist(facing_point, self.caller) < 0.12


@pytest.mark.parametrize("caller", [(3, 0), (-3, 0), (1, 5), (0.5, -0.7)])
def test_base_gains_parallax_and_stops_facing_caller_at_set_distance(caller):
    loop = ClosedLoop(caller, stop_distance_m=1.2)
    loop.run_for(5)
    assert not loop.goals  # speech alone moves nothing
    loop.start_request()
    loop.run_for(40)
    loop.assert_arrived(1.2)
    assert loop.states == ["measuring_range", "approaching", "arrived"]
    assert len(loop.goals) <= 4 and min(loop.distances_m) > 0.7


def test_base_waits_after_one_leg_until_silent_caller_speaks():
    loop = ClosedLoop((2.5, 0))
    loop.is_speaking = False
    loop.start_request("Ana")
    loop.run_for(20)
    assert (loop.states[-1], len(loop.goals)) == ("waiting_for_speech", 1)
    loop.is_speaking = True
    loop.run_for(20)
    loop.assert_arrived()


def test_blocked_leg_is_retried_on_other_side():
    loop = ClosedLoop((3, 0))
    loop.is_blocked = True
    loop.start_request()
    loop.run_for(7)
    assert loop.goals[1].y == pytest.approx(-loop.goals[0].y) and abs(loop.goals[0].y) > 0.5


def test_request_follows_merged_and_moving_speaker():
    loop = ClosedLoop((4, 0))
    loop.start_request("s0")
    loop.run_for(7)
    loop.voice_id, loop.caller = "s5", np.array([4.0, -1.5])
    loop.run_for(0.3)
    merge = create_message(TOPICS["speaker_merges"], old_voice_id="s0", voice_id="s5")
    loop.controller.process_merge(merge)
    loop.run_for(25)
    loop.assert_arrived()


@pytest.mark.parametrize("cause", ["cancel", "no longer tracked", "timeout_s=2", "fixed_frame"])
def test_cancellation_and_failures_stop_the_base(cause):
    loop = ClosedLoop((4, 0), timeout_s=2 if "timeout" in cause else 60)
    loop.start_request()
    loop.run_for(1.5)
    if cause == "cancel":
        loop.dispatch_messages(loop.controller.stop_request())
    loop.voice_id = "s1" if "tracked" in cause else "s0"
    loop.frame = "map" if cause == "fixed_frame" else "odom"
    loop.run_for(2)
    stopped_pose, goal_count = list(loop.drive.pose), len(loop.goals)
    loop.run_for(5)
    assert list(loop.drive.pose) == pytest.approx(stopped_pose) and len(loop.goals) == goal_count
    assert loop.states[-1] == ("cancelled" if cause == "cancel" else "failed")
    assert cause == "cancel" or cause in loop.controller.failure


def test_request_without_inputs_or_speaker_is_rejected_with_cause():
    with pytest.raises(InputError, match="speaker_poses"):
        ComeHereController(ComeHereSettings()).start_request("")
    loop = ClosedLoop((3, 0))
    with pytest.raises(InputError, match=r"'Bo' is not tracked.*s0 \(Ana\)"):
        loop.start_request("Bo")
    loop.is_speaking = False
    loop.run_for(11)
    with pytest.raises(InputError, match="Nobody has spoken"):
        loop.start_request()
    loop.frame = ""
    loop.run_for(0.1)
    with pytest.raises(InputError, match="no head position"):
        loop.start_request("Ana")
    assert not loop.goals and loop.controller.state == "idle"

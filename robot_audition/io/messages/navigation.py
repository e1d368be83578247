"""Turn `speaker_poses` and odometry messages into navigation goals, on request."""

import math
from typing import Any

from robot_audition.errors import InputError
from robot_audition.io import rotations
from robot_audition.io.messages.output_encoder import Message
from robot_audition.io.messages.speaker_poses import Fields, create_yaw_quaternion
from robot_audition.io.messages.stamps import create_header, to_seconds
from robot_audition.settings.nodes import ComeHereSettings
from robot_audition.tracking.approach_planner import ApproachPlanner, ApproachState, Pose2d, Target
from robot_audition.tracking.speaker_lookup import find_speaker

GOAL_TOPIC, GOAL_TYPE = "goal_pose", "geometry_msgs/msg/PoseStamped"  # as Nav2's bt_navigator
STATE_TOPIC, STATE_TYPE = "~/state", "std_msgs/msg/String"
IDLE, CANCELLED, FAILED = "idle", "cancelled", "failed"
SPEAKER_TIMEOUT_S = 1.0  # a merge may arrive after the first list that lacks the old id


def decode_pose(pose: Any, topic: str) -> Pose2d:
    """The planar part of a `Pose`. An invalid one raises InputError that names `topic`."""
    yaw, *_ = rotations.to_yaw_pitch_roll(rotations.parse_quaternion(pose.orientation, topic))
    if not math.isfinite(pose.position.x + pose.position.y):
        raise InputError(f"{topic} has a position that is not finite: check its publisher")
    return Pose2d(pose.position.x, pose.position.y, yaw)


def encode_pose(pose: Pose2d, time: float, frame: str) -> Fields:
    """The fields of a `PoseStamped`."""
    fields = {
        "position": {"x": pose.x, "y": pose.y},
        "orientation": create_yaw_quaternion(pose.yaw),
    }
    return {"header": create_header(time, frame), "pose": fields}


class ComeHereController:
    """Runs one request at a time. Each method returns the goals and states to publish."""

    def __init__(self, settings: ComeHereSettings) -> None:
        self.state: str = IDLE
        self.voice_id = self.failure = ""  # of the latest request
        self._settings = settings
        self._planner: ApproachPlanner | None = None
        self._poses: Any = None  # the latest SpeakerPoseArray
        self._base: Pose2d | None = None
        self._odometry_time, self._odometry_frame = 0.0, ""
        self._last_talker: str | None = None  # a voice id
        self._time = self._speech_time = self._request_time = self._target_time = 0.0

    @property
    def is_active(self) -> bool:
        return self._planner is not None

    def start_request(self, query: str) -> list[Message]:
        """Raises InputError, and leaves a running request alone, if this one cannot start."""
        self._validate_inputs()
        names = {speaker.voice_id: speaker.name for speaker in self._poses.speakers}
        silence_s = abs(self._time - self._speech_time)
        self.voice_id = find_speaker(query, names, self._last_talker, silence_s)
        self.failure, self._planner = "", ApproachPlanner(self._settings)
        self._request_time = self._target_time = self._time
        return self._update_request()

    def stop_request(self, failure: str = "") -> list[Message]:
        """End the request with a goal at the base's current pose, which stops it."""
        if not self._planner or not self._base:
            return []
        self.failure, self._planner = failure, None
        return [self._encode_goal(self._base), *self._set_state(FAILED if failure else CANCELLED)]

    def process_odometry(self, odometry: Any) -> None:
        self._base = decode_pose(odometry.pose.pose, "odom")
        self._odometry_time = to_seconds(odometry.header.stamp)
        self._odometry_frame = odometry.header.frame_id.lstrip("/")

    def process_merge(self, merge: Any) -> None:
        if self.voice_id == merge.old_voice_id:
            self.voice_id = merge.voice_id
        if self._last_talker == merge.old_voice_id:
            self._last_talker = merge.voice_id

    def process_speaker_poses(self, poses: Any) -> list[Message]:
        self._poses, self._time = poses, to_seconds(poses.header.stamp)
        for speaker in poses.speakers:
            if speaker.id == poses.active_id:
                self._last_talker, self._speech_time = speaker.voice_id, self._time
        try:
            return self._update_request()
        except InputError as error:
            return self.stop_request(str(error))

    def _validate_inputs(self) -> None:
        if self._poses is None:
            raise InputError("No message on `speaker_poses`: check the tracker's diagnostics")
        if self._base is None:
            raise InputError("No message on `odom`: remap it to the base's odometry")
        if not self._poses.fixed_frame:
            raise InputError("The tracker has no head position: give it `odom` or TF")
        if self._poses.fixed_frame != self._odometry_frame:
            raise InputError(
                f"The tracker's fixed_frame={self._poses.fixed_frame!r} differs from the frame of "
                f"`odom`, {self._odometry_frame!r}: set fixed_frame to that frame"
            )

    def _update_request(self) -> list[Message]:
        if not self._planner or not self._base:
            return []
        self._validate_inputs()
        if abs(self._time - self._request_time) > self._settings.timeout_s:
            raise InputError(f"timeout_s={self._settings.timeout_s:g} elapsed while {self.state}")
        target = self._find_target()
        if not target:
            if abs(self._time - self._target_time) > SPEAKER_TIMEOUT_S:
                raise InputError(f"The speaker {self.voice_id} is no longer tracked")
            return []
        self._target_time = self._time
        goal = self._planner.update_goal(self._time, self._base, target)
        state = self._planner.state
        if state is ApproachState.ARRIVED:
            self._planner = None
        return ([self._encode_goal(goal)] if goal else []) + self._set_state(state.value)

    def _find_target(self) -> Target | None:
        speaker = next((s for s in self._poses.speakers if s.voice_id == self.voice_id), None)
        if not speaker:
            return None
        room, point = decode_pose(self._poses.room_pose, "speaker_poses"), speaker.position
        cosine, sine = math.cos(room.yaw), math.sin(room.yaw)
        return Target(
            room.x + cosine * point.x - sine * point.y,
            room.y + sine * point.x + cosine * point.y,
            math.nan if speaker.ambiguous or math.isnan(speaker.range) else speaker.range_std,
            speaker.speaking_probability > 0.5,
        )

    def _encode_goal(self, goal: Pose2d) -> Message:
        # Nav2 transforms a goal to its global frame at this stamp, so it must be on TF's clock.
        time = self._odometry_time
        return Message(GOAL_TOPIC, GOAL_TYPE, time, encode_pose(goal, time, self._odometry_frame))

    def _set_state(self, state: str) -> list[Message]:
        is_new, self.state = state != self.state, state
        return [Message(STATE_TOPIC, STATE_TYPE, self._time, {"data": state})] if is_new else []

"""The head's orientation and position from whichever messages a robot has."""

import math
import re
from collections.abc import Collection
from typing import Any

from robot_audition.errors import InputError, Problem
from robot_audition.io.messages.pose.frame_axes import FrameAxes
from robot_audition.io.messages.pose.imu import ImuDecoder, read_vertical
from robot_audition.io.messages.pose.samples import (
    MotionSample,
    PoseSample,
    convert_variance_to_std,
)
from robot_audition.io.messages.pose.source_selection import SOURCES, SourceSelector
from robot_audition.io.messages.pose.tf_tree import Chain, TfTree
from robot_audition.io.rotations import (
    IDENTITY,
    ORIGIN,
    Quaternion,
    Transform,
    compose_transforms,
    invert_quaternion,
    multiply_quaternions,
    parse_quaternion,
    parse_translation,
    rotate_vector,
    to_yaw_pitch_roll,
)
from robot_audition.settings.input_decoder import InputDecoderSettings

POSE_TYPES = {  # the source that each type gives, in the order of SOURCES
    "tf2_msgs/msg/TFMessage": "tf",
    "tf/msg/tfMessage": "tf",  # ROS 1 before tf2
    "sensor_msgs/msg/Imu": "imu",
    "geometry_msgs/msg/PoseStamped": "pose",
    "geometry_msgs/msg/PoseWithCovarianceStamped": "pose",
    "nav_msgs/msg/Odometry": "odometry",
    "sensor_msgs/msg/JointState": "joint",
}
_DEFAULT_HEAD_FRAMES = ("head", "head_link", "Head")
_YAW_JOINT = re.compile(r"(head|neck).*(yaw|pan)|head_1_joint", re.IGNORECASE)
_PITCH_JOINT = re.compile(r"(head|neck).*pitch", re.IGNORECASE)
MAX_LISTED_NAMES = 30


class HeadPoseDecoder:
    """Decodes every source that may be needed. `selector` keeps the samples of those in use."""

    def __init__(self, settings: InputDecoderSettings, tree: TfTree) -> None:
        self.selector = SourceSelector(settings)
        self.audio_frame = ""
        self._settings, self._tree = settings, tree
        self._axes = {
            source: FrameAxes(self._get_up_axis(source), tree, settings.fixed_frame)
            for source in SOURCES
        }
        self._imu = self._create_imu_decoder()
        self._neck: Quaternion | None = None
        self._joint_names: set[str] = set()
        self._has_dynamic_tf = False
        self._tf_time, self._tf_jump_count = -math.inf, tree.jump_count

    @property
    def frame(self) -> str:
        if self._settings.head_frame:
            return self._settings.head_frame
        known = (f for f in (self.audio_frame, *_DEFAULT_HEAD_FRAMES) if f in self._tree.frames)
        return next(known, self.audio_frame or _DEFAULT_HEAD_FRAMES[0])

    @property
    def head_axes(self) -> Quaternion:
        """The upright head's orientation in `frame`."""
        axes = self._axes[self.selector.source or "tf"]
        return axes.head_rotation if axes.frame == self.frame else IDENTITY

    def reset_filters(self) -> None:
        """Discard the filters' state, so that a bag's second pass equals its first."""
        self._imu = self._create_imu_decoder()

    def decode_message(
        self, source: str, message: Any, time: float, arrival: float
    ) -> list[PoseSample]:
        """Return the samples in a message other than TF's, if its source is in use."""
        if not self.selector.needs_source(source):
            return []
        try:
            if source == "joint":
                return self._decode_joints(message, time, arrival)
            if source == "imu":
                sample = self._imu.decode_message(message, time, self._find_mounting(message, time))
                return self.selector.select_samples(source, sample, arrival)
            return self._decode_pose(source, message, time, arrival)
        except InputError:
            if self.selector.is_redundant(source):
                return []
            raise

    def decode_tf(self, arrival: float) -> list[PoseSample]:
        """Return the samples that the tree's new transforms complete."""
        self._has_dynamic_tf = True
        chain = self.find_room_chain() if self.selector.needs_source("tf") else None
        if not chain or not chain.moving:
            return []
        if self._tf_jump_count != self._tree.jump_count:
            self._tf_time, self._tf_jump_count = -math.inf, self._tree.jump_count
        times = chain.get_times_after(self._tf_time)
        self._tf_time = max(times, default=self._tf_time)
        return [sample for time in times for sample in self._read_chain(chain, time, arrival)]

    def decode_static_tf(self, time: float, arrival: float) -> list[PoseSample]:
        """Return a sample for a fixed head, whose transform is sent only once."""
        chain = self.find_room_chain() if self.selector.requested == "tf" else None
        return self._read_chain(chain, time, arrival) if chain and not chain.moving else []

    def find_room_chain(self) -> Chain | None:
        return self._tree.find_chain(self._settings.fixed_frame, self.frame)

    def get_problems(self) -> list[Problem]:
        problems, requested, source = [], self.selector.requested, self.selector.source
        has_no_source = requested == "auto" and not source
        needs_tf = requested == "tf" or self._settings.position_source == "tf"
        if (needs_tf or (has_no_source and self._has_dynamic_tf)) and not self.find_room_chain():
            message = (
                f"No transform from {self._settings.fixed_frame!r} to {self.frame!r}. TF has "
                f"{format_names(self._tree.frames)}. "
                "Set fixed_frame and head_frame, or pose_source."
            )
            problems.append(Problem("no_transform", message))
        needs_joint = requested == "joint" or (has_no_source and self._settings.neck_joint)
        if needs_joint and self._joint_names and not self._neck:
            name = self._settings.neck_joint
            message = (
                f"No {f'joint is named {name!r}' if name else 'single joint matches the neck'}. "
                f"The joints are {format_names(self._joint_names)}. Set neck_joint to one."
            )
            problems.append(Problem("no_neck_joint", message))
        axes = self._axes[source or "tf"]
        if source and axes.head_rotation is not IDENTITY and self._settings.up_axis == "auto":
            message = (
                f"The {source} pose of {axes.frame or 'the head'} is not x forward and z up, so "
                "its axes were converted. If the microphones are tilted so, set up_axis to z."
            )
            problems.append(Problem("head_axes", message))
        if source == "imu" and (count := self._imu.jump_filter.jump_count):
            message = (
                f"The IMU's heading jumped {count} time{'s' * (count > 1)} with no rotation in its "
                "gyro, as near a magnet. The jumps were removed; pose_source gyro avoids them."
            )
            problems.append(Problem("heading_jump", message))
        return problems + self.selector.get_problems()

    def _get_up_axis(self, source: str) -> str:
        """The setting describes the orientation's source, not one that adds a position."""
        return self._settings.up_axis if self.selector.requested in ("auto", source) else "auto"

    def _create_imu_decoder(self) -> ImuDecoder:
        return ImuDecoder(self._settings.pose_source != "gyro", self._get_up_axis("imu"))

    def _find_mounting(self, message: Any, time: float) -> Quaternion | None:
        """Return the upright head's orientation in the IMU's frame, if TF connects the two."""
        sensor_frame, frame, axes = message.header.frame_id, self.frame, self._axes["imu"]
        if not (chain := self._tree.find_chain(sensor_frame, frame) if sensor_frame else None):
            return None
        mounting = chain.compute_rotation(time)
        if axes.frame != frame:
            up = read_vertical(message)
            axes.infer_head_rotation(
                frame, up and rotate_vector(invert_quaternion(mounting), up), time
            )
        if axes.head_rotation is IDENTITY:
            return mounting
        return multiply_quaternions(mounting, axes.head_rotation)

    def _read_chain(self, chain: Chain, time: float, arrival: float) -> list[PoseSample]:
        pose = self._axes["tf"].convert_pose(self.frame, chain.compute_transform(time), time)
        sample, fixed_frame = _create_yaw_sample(time, pose[0]), self._settings.fixed_frame
        return self.selector.select_samples("tf", sample, arrival, (fixed_frame, pose[1]))

    def _decode_pose(
        self, source: str, message: Any, time: float, arrival: float
    ) -> list[PoseSample]:
        fields, name = getattr(message.pose, "pose", message.pose), f"The {source} topic"
        pose: Transform = (
            parse_quaternion(fields.orientation, name),
            parse_translation(fields.position, name),
        )
        world_frame, body_frame = message.header.frame_id.lstrip("/"), ""
        fixed_frame = self._settings.fixed_frame
        chain = self._tree.find_chain(fixed_frame, world_frame) if world_frame else None
        if chain and not chain.moving and world_frame != fixed_frame:
            pose, world_frame = compose_transforms(chain.compute_transform(time), pose), fixed_frame
        if source == "odometry":
            # Odometry is of the base. TF, or else the neck joint, leads from there to the head.
            body_frame = message.child_frame_id
            if chain := self._tree.find_chain(body_frame, self.frame):
                pose, body_frame = (
                    compose_transforms(pose, chain.compute_transform(time)),
                    self.frame,
                )
            elif self._neck:
                pose = compose_transforms(pose, (self._neck, ORIGIN))
        rotation, position = self._axes[source].convert_pose(body_frame, pose, time)
        covariance = getattr(message.pose, "covariance", None)
        std = None if covariance is None else convert_variance_to_std(covariance[35])
        sample = _create_yaw_sample(time, rotation, std)
        return self.selector.select_samples(source, sample, arrival, (world_frame, position))

    def _decode_joints(self, message: Any, time: float, arrival: float) -> list[PoseSample]:
        angles = dict(zip(message.name, message.position, strict=False))
        yaw = _get_joint_angle(angles, self._settings.neck_joint, _YAW_JOINT)
        if yaw is None:  # joints often come from several publishers
            if len(self._joint_names) <= MAX_LISTED_NAMES:
                self._joint_names.update(message.name)
            return []
        pitch = _get_joint_angle(angles, self._settings.neck_pitch_joint, _PITCH_JOINT) or 0.0
        if not math.isfinite(yaw + pitch):
            raise InputError(
                f"The neck is at yaw={yaw} and pitch={pitch}: check the joints' driver"
            )
        self._neck = multiply_quaternions(
            (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)),
            (0.0, math.sin(pitch / 2), 0.0, math.cos(pitch / 2)),
        )
        return self.selector.select_samples("joint", _create_yaw_sample(time, self._neck), arrival)


def _create_yaw_sample(time: float, head: Quaternion, std: float | None = None) -> MotionSample:
    yaw, pitch, roll = to_yaw_pitch_roll(head)
    return MotionSample(time, "yaw", yaw, std, (pitch, roll))


def _get_joint_angle(
    angles: dict[str, float], name: str | None, default_pattern: re.Pattern
) -> float | None:
    names = [name] if name else list(filter(default_pattern.search, angles))
    return float(angles[names[0]]) if len(names) == 1 and names[0] in angles else None


def format_names(names: Collection[str]) -> str:
    more = ", ..." if len(names) > MAX_LISTED_NAMES else ""
    return ", ".join(sorted(names)[:MAX_LISTED_NAMES]) + more if names else "no frames"

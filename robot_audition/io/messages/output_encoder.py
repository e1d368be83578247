"""Encode the tracker's results as ROS messages, for the node and for `--bag-out`.

A message is a dict of its fields, from which rclpy's and rosbags' classes are filled.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from transforms3d.euler import euler2quat

from robot_audition.geometry import wrap_angle
from robot_audition.io import rotations
from robot_audition.io.messages.markers import MarkerEncoder
from robot_audition.io.messages.speaker_poses import (
    Fields,
    RoomPoseBuffer,
    create_spherical_point,
    encode_speaker_pose,
    get_speaker_point,
)
from robot_audition.io.messages.stamps import create_header, to_stamp
from robot_audition.settings.outputs import OutputSettings
from robot_audition.tracking.dialogue.interruptions import Interruption, InterruptionDetector
from robot_audition.tracking.frame_state import FrameState, iter_frame_states
from robot_audition.tracking.gaze_target import GazeTargetSelector
from robot_audition.tracking.inputs import Input, Motion, Position
from robot_audition.tracking.method import FRAME_RATE_HZ
from robot_audition.tracking.outputs import NO_ONE, SoundEvent, Speaker, Turn, Update

ROOM_FRAME = "audition_room"
VOICES_NAMESPACE = "humans/voices"  # REP-155
TOPICS = {
    "speakers": "robot_audition/msg/SpeakerArray",
    "speaker_poses": "robot_audition/msg/SpeakerPoseArray",
    "speaker_merges": "robot_audition/msg/SpeakerMerge",
    "turns": "robot_audition/msg/SpeakerTurn",
    "sound_events": "robot_audition/msg/SoundEvent",
    "interruptions": "robot_audition/msg/Interruption",
    "look_at": "geometry_msgs/msg/PointStamped",
    "markers": "visualization_msgs/msg/MarkerArray",
    "/tf": "tf2_msgs/msg/TFMessage",
}
TRACKED_TYPE = "hri_msgs/msg/IdsList"
IS_SPEAKING_TYPE = "std_msgs/msg/Bool"
MAX_TURN_HISTORY = 256  # speakers whose last turn is remembered; far more than are ever tracked


class Message(NamedTuple):
    topic: str
    type_name: str
    time: float  # on the audio's clock
    fields: dict[str, Any]


class OutputEncoder:
    """Encodes the messages of the topics for which `is_requested` is true.

    All are in the room frame, which is level, centred on the head and does not rotate with it.
    It is a child of the head in TF, so that it joins any tree without a second parent.
    The ROS4HRI topics are encoded once for each of `voice_namespaces`.
    """

    def __init__(
        self,
        settings: OutputSettings,
        is_requested: Callable[[str], bool] = lambda topic: True,
        voice_namespaces: Sequence[str] = (VOICES_NAMESPACE,),
    ) -> None:
        self.settings, self.is_requested = settings, is_requested
        self.voice_namespaces = voice_namespaces
        self._prefix = settings.frame_prefix or ""
        self.room_frame = self._prefix + ROOM_FRAME
        self.head_frame = "head"
        self.head_axes = rotations.IDENTITY  # the upright head's orientation in `head_frame`
        self.position_frame = "odom"  # of the `Position` inputs
        self.tilt = (0.0, 0.0)  # the head's latest pitch and roll
        self._room_poses = RoomPoseBuffer()
        self._markers = MarkerEncoder(settings.distance_m)
        self._voice_count = 0  # voice ids issued so far
        self.reset()

    def reset(self) -> None:
        """Start a pass in which the tracker's ids restart at 0. Voice ids continue."""
        self._voice_id_offset = self._voice_count
        self._gaze = GazeTargetSelector(self.settings)
        self._interruptions = InterruptionDetector()
        self._frame_count = 0
        self._turn_ends: dict[int, float] = {}  # of the last published turn, by speaker id
        self.last_frame: FrameState | None = None
        self.last_speech_frame: FrameState | None = None  # the last one with a main talker

    @property
    def gaze_id(self) -> int:
        return NO_ONE if self._gaze.target_id is None else self._gaze.target_id

    def get_voice_id(self, speaker_id: int) -> str:
        """An identifier that is valid in topic and frame names, and unique over resets."""
        number = self._voice_id_offset + speaker_id
        self._voice_count = max(self._voice_count, number + 1)
        return f"{self._prefix}s{number}"

    def encode_identity(self, speaker: Speaker) -> Fields:
        return {"id": speaker.id, "name": speaker.name, "voice_id": self.get_voice_id(speaker.id)}

    def create_header(self, time: float) -> Fields:
        return create_header(time, self.room_frame)

    def add_inputs(self, inputs: Iterable[Input]) -> None:
        """Take the head's tilt and position from the tracker's inputs."""
        for item in inputs:
            if isinstance(item, Position):
                self._room_poses.add_position(item)
            elif isinstance(item, Motion) and item.tilt is not None and len(item.tilt):
                self.tilt = tuple(item.tilt[-1].tolist())

    def encode_update(self, update: Update) -> Iterator[Message]:
        if update.restarted:
            self.reset()
        merges = dict(update.merged)
        for states in update.states:
            # A merge is announced before the first frame that lacks its old id.
            for old_id in self._find_removed_ids(states.speakers) if merges else ():
                if old_id in merges:
                    yield from self._encode_merge(old_id, merges.pop(old_id))
            for frame in iter_frame_states(states):
                yield from self._encode_frame(frame)
            if self.is_requested("interruptions"):
                for interruption in self._interruptions.push(states):
                    yield from self._encode_interruption(interruption)
        for old_id, new_id in merges.items():
            yield from self._encode_merge(old_id, new_id)
        for turn in update.turns:
            yield from self._encode_turn(turn)
        for event in update.sound_events:
            yield from self._encode_sound_event(event)

    def encode_silence(self) -> Iterator[Message]:
        """Repeat the last frame with nothing active, after the audio has stopped."""
        if frame := self.last_frame:
            frame = frame._replace(active=NO_ONE, speaking=[0.0] * len(frame.speakers))
            frame = frame._replace(sound_azimuth=[], sound_elevation=[])
            yield from self._encode_topic("speakers", frame, self._encode_speakers)
            yield from self._encode_topic("speaker_poses", frame, self._encode_speaker_poses)
            yield from self._encode_voices(frame)
            yield from self._encode_topic("markers", frame, self._encode_markers)

    def _encode_frame(self, frame: FrameState) -> list[Message]:
        settings, messages = self.settings, []
        self._gaze.step(frame)
        if self._is_due(settings.speakers_rate_hz):
            messages += self._encode_topic("speakers", frame, self._encode_speakers)
        are_targets_due = self._is_due(settings.targets_rate_hz)
        are_markers_due = self._is_due(settings.markers_rate_hz)
        if are_targets_due or are_markers_due:
            messages += self._encode_topic("/tf", frame, self._encode_transforms)
        if are_targets_due:
            messages += self._encode_topic("speaker_poses", frame, self._encode_speaker_poses)
            messages += self._encode_voices(frame)
            if self._gaze.azimuth is not None:
                messages += self._encode_topic("look_at", frame, self._encode_look_at)
        if are_markers_due:
            messages += self._encode_topic("markers", frame, self._encode_markers)
        self._frame_count, self.last_frame = self._frame_count + 1, frame
        if frame.active != NO_ONE:
            self.last_speech_frame = frame
        return messages

    def _is_due(self, rate_hz: float) -> bool:
        return self._frame_count * rate_hz % FRAME_RATE_HZ < rate_hz

    def _encode_topic(
        self, topic: str, frame: FrameState, encode: Callable[[FrameState], Fields]
    ) -> list[Message]:
        if not self.is_requested(topic):
            return []
        return [Message(topic, TOPICS[topic], frame.time, encode(frame))]

    def _encode_event(self, topic: str, end: float, fields: Fields) -> list[Message]:
        """A message about the past, ordered after the frames that were already encoded."""
        time = max(end, self.last_frame.time) if self.last_frame else end
        return [Message(topic, TOPICS[topic], time, fields)] if self.is_requested(topic) else []

    def _encode_speakers(self, frame: FrameState) -> Fields:
        speakers = [
            {
                "id": speaker.id,
                "name": speaker.name,
                "azimuth": wrap_angle(frame.azimuth[index]),
                "relative_azimuth": wrap_angle(frame.azimuth[index] - frame.head_yaw),
                "azimuth_std": frame.azimuth_std[index],
                "speaking_probability": frame.speaking[index],
                "ambiguous": frame.ambiguous[index],
            }
            for index, speaker in enumerate(frame.speakers)
        ]
        return {
            "header": self.create_header(frame.time),
            "speakers": speakers,
            "active_id": _get_active_id(frame),
            "head_yaw": wrap_angle(frame.head_yaw),
        }

    def _encode_speaker_poses(self, frame: FrameState) -> Fields:
        speakers = [
            self.encode_identity(speaker)
            | {"enrolled": speaker.enrolled}
            | encode_speaker_pose(frame, index, self.settings.distance_m)
            for index, speaker in enumerate(frame.speakers)
        ]
        fields = {
            "header": self.create_header(frame.time),
            "speakers": speakers,
            "active_id": _get_active_id(frame),
            "gaze_id": self.gaze_id,
        }
        if room_pose := self._room_poses.encode_pose(frame.time, frame.head_yaw):
            fields |= {"fixed_frame": self.position_frame, "room_pose": room_pose}
        return fields

    def _find_removed_ids(self, speakers: tuple[Speaker, ...]) -> list[int]:
        ids = {speaker.id for speaker in speakers}
        previous = self.last_frame.speakers if self.last_frame else ()
        return [speaker.id for speaker in previous if speaker.id not in ids]

    def _encode_merge(self, old_id: int, new_id: int) -> list[Message]:
        self._gaze.merge_speakers(old_id, new_id)
        time = self.last_frame.time if self.last_frame else 0.0
        fields = {
            "header": self.create_header(time),
            "old_id": old_id,
            "old_voice_id": self.get_voice_id(old_id),
            "id": new_id,
            "voice_id": self.get_voice_id(new_id),
        }
        return self._encode_event("speaker_merges", time, fields)

    def _encode_turn(self, turn: Turn) -> list[Message]:
        # A turn that was closed by an audio timeout is reported again if the audio resumes.
        speaker = turn.speaker
        start = max(turn.start, self._turn_ends.get(speaker.id, -math.inf))
        if turn.end <= start:
            return []
        self._turn_ends[speaker.id] = turn.end
        if len(self._turn_ends) > MAX_TURN_HISTORY:
            del self._turn_ends[min(self._turn_ends, key=self._turn_ends.__getitem__)]
        times = {"start": to_stamp(start), "end": to_stamp(turn.end)}
        return self._encode_event(
            "turns", turn.end, {"id": speaker.id, "name": speaker.name} | times
        )

    def _encode_sound_event(self, event: SoundEvent) -> list[Message]:
        fields = {
            "header": self.create_header(event.end),
            "start": to_stamp(event.start),
            "azimuth": wrap_angle(event.azimuth),
            "elevation": event.elevation,
            "level_db": event.level_db,
        }
        return self._encode_event("sound_events", event.end, fields)

    def _encode_interruption(self, interruption: Interruption) -> list[Message]:
        fields = self.encode_identity(interruption.speaker) | {
            "header": self.create_header(interruption.time),
            "start": to_stamp(interruption.start),
            "azimuth": wrap_angle(interruption.azimuth),
        }
        return self._encode_event("interruptions", interruption.time, fields)

    def _encode_look_at(self, frame: FrameState) -> Fields:
        gaze = self._gaze
        point = create_spherical_point(gaze.azimuth or 0.0, gaze.elevation, gaze.range_m)
        return {"header": self.create_header(frame.time), "point": point}

    def _encode_markers(self, frame: FrameState) -> Fields:
        return {"markers": self._markers.encode_markers(frame, self.create_header(frame.time))}

    def _encode_transforms(self, frame: FrameState) -> Fields:
        w, x, y, z = euler2quat(self.tilt[1], self.tilt[0], frame.head_yaw).tolist()
        rotation = rotations.multiply_quaternions(self.head_axes, (-x, -y, -z, w))
        room = {
            "header": create_header(frame.time, self.head_frame),
            "child_frame_id": self.room_frame,
            "transform": {"rotation": dict(zip("xyzw", rotation, strict=True))},
        }
        header, distance_m = self.create_header(frame.time), self.settings.distance_m
        voices = [
            {
                "header": header,
                "child_frame_id": f"voice_{self.get_voice_id(speaker.id)}",
                "transform": {"translation": get_speaker_point(frame, index, distance_m)},
            }
            for index, speaker in enumerate(frame.speakers)
        ]
        return {"transforms": [room, *voices]}

    def _encode_voices(self, frame: FrameState) -> Iterator[Message]:
        voice_ids = [self.get_voice_id(speaker.id) for speaker in frame.speakers]
        for namespace in self.voice_namespaces:
            if self.is_requested(topic := f"{namespace}/tracked"):
                fields = {"header": self.create_header(frame.time), "ids": voice_ids}
                yield Message(topic, TRACKED_TYPE, frame.time, fields)
            for voice_id, probability in zip(voice_ids, frame.speaking, strict=True):
                if self.is_requested(topic := f"{namespace}/{voice_id}/is_speaking"):
                    yield Message(topic, IS_SPEAKING_TYPE, frame.time, {"data": probability > 0.5})


def _get_active_id(frame: FrameState) -> int:
    return NO_ONE if frame.active == NO_ONE else frame.speakers[frame.active].id

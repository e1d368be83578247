"""The sources of `play`: a bag's own messages, or files and simulations encoded as a robot's."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, fields, is_dataclass
from itertools import count
from pathlib import Path
from typing import Any

from robot_audition.errors import InputError
from robot_audition.io.bags import topics as bag_topics
from robot_audition.io.bags.reader import BagReader, open_bag
from robot_audition.io.messages.head_pose import POSE_TYPES, format_names
from robot_audition.io.messages.input_decoder import InputDecoder
from robot_audition.io.messages.input_encoder import (
    AUDIO_TYPE,
    SENSOR_TOPICS,
    encode_audio,
    encode_inputs,
)
from robot_audition.io.messages.output_encoder import ROOM_FRAME, Message
from robot_audition.io.recording import is_bag, open_recording
from robot_audition.ros.base.audio_input_node import POSE_TOPICS
from robot_audition.ros.base.messages import build_message, import_message_class, is_installed
from robot_audition.settings.input_decoder import BagSettings
from robot_audition.settings.nodes import PlaySettings
from robot_audition.tracking.inputs import AudioChunk, Input, Playback

type ScheduledMessage = tuple[float, str, Any]  # the time, the topic, and a message or its bytes

AUDIO_NAMES = ("audio", "playback")


@dataclass(frozen=True)
class PlaybackSource:
    types: dict[str, str]  # by topic
    iter_messages: Callable[[], Iterator[ScheduledMessage]]  # from the start, in order


def open_playback_source(settings: PlaySettings, stack: ExitStack) -> PlaybackSource:
    if not settings.recording:
        return _create_demo_source(settings)
    path = Path(settings.recording).expanduser()
    pose = Path(settings.pose).expanduser() if settings.pose else None
    bag_settings = BagSettings(audio_topic=settings.audio_topic, pose_topic=settings.pose_topic)
    if is_bag(path) and not pose:
        return _create_bag_source(stack.enter_context(open_bag(path)), bag_settings)
    return _create_input_source(
        stack.enter_context(open_recording(path, pose, bag_settings)).batches, settings.frame_id
    )


def _create_demo_source(settings: PlaySettings) -> PlaybackSource:
    from robot_audition.simulation import random_scene
    from robot_audition.simulation.meeting import simulate

    create_scene = {
        "meeting": random_scene.create_demo_scene,
        "driving": random_scene.create_driving_demo_scene,
        "dialogue": random_scene.create_dialogue_demo_scene,
    }[settings.scene]
    meeting = simulate(create_scene())
    has_playback = bool(meeting.scene.robot_turns)
    return _create_input_source(
        lambda: ([item] for item in meeting.inputs("gyro", playback=has_playback)),
        settings.frame_id,
    )


def _create_input_source(
    batches: Callable[[], Iterable[list[Input]]], frame: str
) -> PlaybackSource:
    def iter_messages() -> Iterator[Message]:
        """The other inputs come ahead of their audio, and wait in a heap for their time."""
        heap: list[tuple[float, int, Message]] = []
        sequence = count()
        for message in (each for batch in batches() for each in encode_inputs(batch, frame)):
            heapq.heappush(heap, (message.time, next(sequence), message))
            while message.topic == "audio" and heap and heap[0][0] <= message.time:
                yield heapq.heappop(heap)[2]

    return PlaybackSource(
        SENSOR_TOPICS,
        lambda: ((m.time, m.topic, build_message(m.type_name, m.fields)) for m in iter_messages()),
    )


def _create_bag_source(bag: BagReader, bag_settings: BagSettings) -> PlaybackSource:
    names = _map_topics(bag, bag_settings)
    types = {name: bag.topics[topic].type for topic, name in names.items()}
    types |= {name: SENSOR_TOPICS["/tf"] for name in POSE_TOPICS["tf"] if name in types}
    # Audio from ROS 1, or from a driver that is not installed, is converted to our own type.
    converted_names = set()
    for topic, name in names.items():
        if name in AUDIO_NAMES and (bag.topics[topic].is_ros1 or not is_installed(types[name])):
            converted_names |= {name, f"{name}_info"}
            types[name] = AUDIO_TYPE
            types.pop(f"{name}_info", None)
    for type_name in types.values():
        import_message_class(type_name)

    def iter_messages() -> Iterator[ScheduledMessage]:
        decoder = InputDecoder(bag_settings)
        for topic, time, data in bag.iter_raw_messages(names):
            name, topic_info = names[topic], bag.topics[topic]
            if name == "/tf" and ROOM_FRAME.encode() in bytes(data):
                continue  # an earlier tracker's frames would conflict with the new one's
            with suppress(InputError):  # a damaged message is skipped, as `track` does
                if name in converted_names:
                    message = bag.deserialize_message(topic, data)
                    for item in decoder.push(name, topic_info.type, message, time):
                        yield from _convert_audio(item, time, decoder.head_frame)
                elif topic_info.is_ros1:
                    message_fields = _to_ros2_fields(bag.deserialize_message(topic, data))
                    yield time, name, build_message(types[name], message_fields)
                else:
                    yield time, name, bytes(data)

    return PlaybackSource(types, iter_messages)


def _convert_audio(item: Input, time: float, frame: str) -> Iterator[ScheduledMessage]:
    if isinstance(item, AudioChunk):
        yield time, "audio", build_message(AUDIO_TYPE, encode_audio(item, frame).fields)
    elif isinstance(item, Playback):
        chunk = AudioChunk(item.samples[:, None], item.rate, item.time)
        yield time, "playback", build_message(AUDIO_TYPE, encode_audio(chunk, frame).fields)


def _map_topics(bag: BagReader, bag_settings: BagSettings) -> dict[str, str]:
    """The tracker's name for each of the bag's topics that it can use."""
    names = dict.fromkeys(bag_topics.find_playback_topics(bag, bag_settings), "playback")
    names[bag_topics.find_audio_topic(bag, bag_settings)] = "audio"
    for topic, name in reversed(list(names.items())):
        names |= dict.fromkeys(bag_topics.find_info_topics(bag, topic, names), f"{name}_info")
    for topic in bag_topics.find_robot_speaking_topics(bag, bag_settings):
        names[topic] = "robot_speaking"
    requested = bag_settings.pose_topic and bag_topics.resolve_topic_name(
        bag, bag_settings.pose_topic, POSE_TYPES, "pose"
    )
    for source, (*_, name) in POSE_TOPICS.items():
        topics = bag_topics.find_pose_topics(bag, source)
        # TF and joints may come in parts on several topics. Odometry also gives the position.
        if source not in ("tf", "joint") and (source, len(topics)) != ("odometry", 1):
            topics = [topic for topic in topics if not requested or topic == requested]
            if len(topics) > 1:
                raise InputError(
                    f"{bag.path} has {len(topics)} {source} topics, {format_names(topics)}: "
                    "choose the head's with the pose_topic parameter"
                )
        names |= {t: "/tf_static" if t.endswith("tf_static") else name for t in topics}
    return names


def _to_ros2_fields(value: Any) -> Any:
    """A ROS 1 message from `rosbags`, as the fields of its ROS 2 counterpart."""
    if isinstance(value, list):
        return [_to_ros2_fields(item) for item in value]
    if not is_dataclass(value):
        return value
    kept = (each.name for each in fields(value) if each.name not in ("seq", "__msgtype__"))
    return {name: _to_ros2_fields(getattr(value, name)) for name in kept}

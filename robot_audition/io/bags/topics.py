"""Find a bag's input topics by type and by name."""

from collections.abc import Collection
from difflib import SequenceMatcher

from robot_audition.errors import InputError
from robot_audition.io.bags.reader import BagReader
from robot_audition.io.messages.audio_decoder import (
    AUDIO_TYPES,
    BYTE_TYPES,
    INFO_TYPE,
    UNSTAMPED_TYPE,
)
from robot_audition.io.messages.head_pose import POSE_TYPES, format_names
from robot_audition.io.messages.input_decoder import BOOL_TYPE, PLAYBACK_INFO_TOPIC, PLAYBACK_TOPIC
from robot_audition.settings.input_decoder import BagSettings

MIN_POSE_RATE_HZ = 1.0  # anything slower is a goal or an initial pose, not a moving head


def find_topics_by_type(bag: BagReader, types: Collection[str]) -> list[str]:
    return sorted(name for name, topic in bag.topics.items() if topic.type in types)


def filter_by_base_name(topics: Collection[str], base_name: str) -> list[str]:
    return [topic for topic in topics if topic.rpartition("/")[2] == base_name]


def resolve_topic_name(bag: BagReader, name: str, types: Collection[str], description: str) -> str:
    """Return the topic that the user named, with or without its leading slash."""
    candidates = find_topics_by_type(bag, types)
    for topic in candidates:
        if topic.lstrip("/") == name.lstrip("/"):
            return topic
    fix = f"choose from {format_names(candidates)}" if candidates else "leave the option out"
    raise InputError(f"{bag.path} has no {description} topic named {name}: {fix}")


def find_audio_topic(bag: BagReader, settings: BagSettings) -> str:
    if settings.audio_topic:
        return resolve_topic_name(bag, settings.audio_topic, AUDIO_TYPES, "audio")
    topics = find_topics_by_type(bag, AUDIO_TYPES)
    playback = find_playback_topics(bag, settings)
    # audio_capture sends the same audio with and without stamps. The others are no microphones.
    topics = [
        topic
        for topic in topics
        if not (bag.topics[topic].type == UNSTAMPED_TYPE and f"{topic}_stamped" in topics)
        and "humans/voices/" not in topic
        and topic not in playback
        and topic.rpartition("/")[2] not in (PLAYBACK_TOPIC, "speech_audio")
    ]
    if len(topics) > 1:
        raise InputError(
            f"{bag.path} has {len(topics)} audio topics, {format_names(topics)}: "
            "choose one with --audio-topic"
        )
    if not topics:
        contents = format_names([f"{name} ({topic.type})" for name, topic in bag.topics.items()])
        raise InputError(f"{bag.path} has no audio of a known type: it holds {contents}")
    return topics[0]


def find_playback_topics(bag: BagReader, settings: BagSettings) -> list[str]:
    """Return the one topic that was sent to the loudspeaker, if there is one."""
    if settings.playback_topic:
        return [resolve_topic_name(bag, settings.playback_topic, AUDIO_TYPES, "audio")]
    topics = filter_by_base_name(find_topics_by_type(bag, AUDIO_TYPES), PLAYBACK_TOPIC)
    topics = [t for t in topics if t.lstrip("/") != (settings.audio_topic or "").lstrip("/")]
    if len(topics) > 1:
        raise InputError(
            f"{bag.path} has {len(topics)} playback topics, {format_names(topics)}: "
            "choose one with --playback-topic"
        )
    return topics


def find_info_topics(bag: BagReader, audio_topic: str, excluded: Collection[str] = ()) -> list[str]:
    """Return the `AudioInfo` topic that is named most like `audio_topic`, if that needs one."""
    if bag.topics[audio_topic].type not in BYTE_TYPES:
        return []
    topics = [topic for topic in find_topics_by_type(bag, [INFO_TYPE]) if topic not in excluded]
    if not filter_by_base_name([audio_topic], PLAYBACK_TOPIC):
        topics = [t for t in topics if not filter_by_base_name([t], PLAYBACK_INFO_TOPIC)]
    return sorted(topics, key=lambda topic: -SequenceMatcher(None, topic, audio_topic).ratio())[:1]


def find_robot_speaking_topics(bag: BagReader, settings: BagSettings) -> list[str]:
    if settings.robot_speaking_topic:
        return [resolve_topic_name(bag, settings.robot_speaking_topic, [BOOL_TYPE], "Bool")]
    return filter_by_base_name(find_topics_by_type(bag, [BOOL_TYPE]), "robot_speaking")


def list_pose_types(sources: Collection[str]) -> list[str]:
    return [type_name for type_name, source in POSE_TYPES.items() if source in sources]


def find_pose_topics(bag: BagReader, source: str) -> list[str]:
    """Return the topics that could give the head's pose from `source`."""
    min_count = MIN_POSE_RATE_HZ * (bag.end - bag.start) if source == "pose" else 0
    topics = find_topics_by_type(bag, list_pose_types([source]))
    return [topic for topic in topics if bag.topics[topic].count >= min_count]


def find_odometry_topics(bag: BagReader, settings: BagSettings) -> list[str]:
    """Return the odometry topics, narrowed to one if a setting or the name `odom` allows it."""
    if settings.odometry_topic:
        types = list_pose_types(["odometry"])
        return [resolve_topic_name(bag, settings.odometry_topic, types, "odometry")]
    topics = find_pose_topics(bag, "odometry")
    return filter_by_base_name(topics, "odom") or topics

"""The ROS4HRI publishers (REP-155), which are created and destroyed with the speakers."""

from collections.abc import Iterable, Mapping, Sequence

from robot_audition.errors import Problem
from robot_audition.io.messages.output_encoder import TRACKED_TYPE, VOICES_NAMESPACE
from robot_audition.ros.base.messages import is_installed
from robot_audition.ros.base.node import BaseNode

GLOBAL_NAMESPACE = f"/{VOICES_NAMESPACE}"


def get_voice_namespaces(node: BaseNode, include_global: bool) -> list[str]:
    """libhri subscribes to absolute names, so a node in a namespace publishes under both."""
    is_namespaced = node.get_namespace() != "/"
    return [VOICES_NAMESPACE] + [GLOBAL_NAMESPACE] * (include_global and is_namespaced)


class HriPublisher:
    """`voice_types` gives the type of each topic under a voice's id."""

    def __init__(
        self, node: BaseNode, namespaces: Sequence[str], voice_types: Mapping[str, str]
    ) -> None:
        self._node, self._namespaces, self._voice_types = node, namespaces, voice_types
        self._topics: set[str] = set()
        if is_installed(TRACKED_TYPE):  # hri_msgs is optional
            for namespace in namespaces:
                node.advertise_topic(f"{namespace}/tracked", TRACKED_TYPE)

    def set_voices(self, voice_ids: Iterable[str]) -> None:
        types = {
            f"{namespace}/{voice_id}/{name}": type_name
            for voice_id in voice_ids
            for namespace in self._namespaces
            for name, type_name in self._voice_types.items()
        }
        for topic in self._topics - set(types):
            self._node.destroy_publisher(self._node.topic_publishers.pop(topic))
        for topic, type_name in types.items():
            self._node.advertise_topic(topic, type_name)
        self._topics = set(types)

    def get_problems(self) -> list[Problem]:
        topic = f"{GLOBAL_NAMESPACE}/tracked"
        if not self._node.has_subscribers(topic) or self._node.count_publishers(topic) < 2:
            return []
        message = (
            f"Several nodes publish {topic}, and each list replaces the last: set "
            "global_hri_topics to false on all but one robot."
        )
        return [Problem("hri_conflict", message)]

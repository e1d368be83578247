"""Write a ROS 2 bag with no ROS installed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Final

from rosbags import interfaces
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from robot_audition.errors import InputError
from robot_audition.io.messages.typestore import find_typestore

BAG_VERSION: Final = 8  # the last whose QoS profiles Humble can read; later releases read it too
FORMAT_KEY, FORMAT_VERSION = "robot_audition_format", "1"
CONTENT_KEY = "robot_audition_content"
_INFINITE_DURATION = interfaces.QosTime(9_223_372_036, 854_775_807)  # rmw's infinite duration
_LATCHED_QOS = interfaces.Qos(
    history=interfaces.QosHistory.KEEP_LAST,
    depth=1,
    reliability=interfaces.QosReliability.RELIABLE,
    durability=interfaces.QosDurability.TRANSIENT_LOCAL,
    deadline=_INFINITE_DURATION,
    lifespan=_INFINITE_DURATION,
    liveliness=interfaces.QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_INFINITE_DURATION,
    avoid_ros_namespace_conventions=False,
)


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, interfaces.Connection] = {}

    def write(self, topic: str, message: Any, time: float) -> None:
        """Record a message from `create_message` as received at `time` seconds."""
        type_name = message.__msgtype__
        store = find_typestore(type_name)
        if topic not in self._connections:
            # A TF listener matches /tf_static only if it is offered as transient local.
            profiles = [_LATCHED_QOS] if topic.endswith("tf_static") else []
            self._connections[topic] = self._writer.add_connection(
                topic, type_name, typestore=store, offered_qos_profiles=profiles
            )
        data = store.serialize_cdr(message, type_name)
        self._writer.write(self._connections[topic], round(max(time, 0) * 1e9), data)


@contextmanager
def write_bag(
    directory: Path, storage: str = "mcap", compressed: bool = False, content: str = "simulation"
) -> Iterator[BagWriter]:
    """Write a bag in `directory`, which is new or empty. `storage` is mcap or sqlite3.

    To replace an earlier bag, or to write atomically, give a directory of `stage_outputs`.
    """
    with suppress(OSError):  # rosbags creates the directory itself
        directory.rmdir()
    if directory.exists():
        raise InputError(f"{directory} exists: name a new directory for the bag")
    writer = Writer(directory, version=BAG_VERSION, storage_plugin=StoragePlugin[storage.upper()])
    writer.set_custom_data(FORMAT_KEY, FORMAT_VERSION)
    writer.set_custom_data(CONTENT_KEY, content)
    if compressed:
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    with writer:
        yield BagWriter(writer)

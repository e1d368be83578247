"""Read a bag with no ROS installed: sqlite3, MCAP or ROS 1; split, compressed or cut off."""

import re
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.interfaces import MessageDefinition, MessageDefinitionFormat
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore

from robot_audition.errors import InputError, Problem
from robot_audition.io.bags.recovery import Record, recover_records, zstd
from robot_audition.io.files.text import validate_file
from robot_audition.io.messages.typestore import find_typestore

_STORAGE_FILE_PATTERN = re.compile(r".*(\.mcap|\.db3|\.bag)(\.zstd|\.active)?", re.IGNORECASE)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # which no CDR message starts with
COPY_BYTES = 1 << 16


@dataclass
class Topic:
    type: str
    definition: MessageDefinition
    is_ros1: bool
    count: int = 0


class BagReader:
    """Use `open_bag`. `start` and `end` are the seconds at which messages were received."""

    def __init__(self, path: Path, files: list[Path]) -> None:
        self.path = path
        self.topics: dict[str, Topic] = {}
        self.start, self.end = float("inf"), 0.0
        self.problems: list[Problem] = []
        self.as_written = False  # read in the order of writing, not of the times of receipt
        self._files = files
        self._damaged: set[Path] = set()
        self._decoders: dict[str, Callable[[bytes], Any]] = {}
        self._readers: dict[Path, Any] = {}
        for file in files:
            self._index_file(file)
        if not any(topic.count for topic in self.topics.values()):
            reason = "is damaged or is not a bag" if self._damaged else "holds no messages"
            raise InputError(f"{path} {reason}: copy or record it again")

    def iter_raw_messages(self, topics: Collection[str]) -> Iterator[tuple[str, float, bytes]]:
        """Each message's topic, the time it was received, and its bytes."""
        for file in self._files:
            try:
                for topic, time_ns, data in self._read_messages(file, topics):
                    is_compressed = data[:4] == _ZSTD_MAGIC and not self.topics[topic].is_ros1
                    yield topic, time_ns * 1e-9, zstd.decompress(data) if is_compressed else data
            except Exception:  # each storage and compression library has errors of its own
                self._report_damage(file)

    def deserialize_message(self, topic: str, data: bytes) -> Any:
        try:
            if topic not in self._decoders:
                self._decoders[topic] = _create_deserializer(self.topics[topic])
            return self._decoders[topic](data)
        except Exception:  # rosbags passes on whatever its parsers raise
            raise InputError(
                f"A message on {topic} does not match its type, {self.topics[topic].type}: "
                "the bag is damaged, or the type is not one that is known here"
            ) from None

    def close(self) -> None:
        while self._readers:
            self._readers.popitem()[1].close()

    def _get_reader(self, file: Path) -> Any:
        # One at a time, since a ROS 1 index takes a hundred bytes for each message.
        if file not in self._readers:
            self.close()
            reader = (rosbag1 if _get_storage_suffix(file) == ".bag" else rosbag2).Reader(file)
            reader.open()
            self._readers[file] = reader
        return self._readers[file]

    def _index_file(self, file: Path) -> None:
        try:
            if Path(f"{file}-wal").exists() and Path(f"{file}-wal").stat().st_size:
                raise EOFError  # the recorder was killed with messages still in sqlite's log
            reader = self._get_reader(file)
        except PermissionError:
            raise
        except Exception:  # as in `iter_raw_messages`
            self._report_damage(file)
            self._damaged.add(file)
            for record in recover_records(file, _get_storage_suffix(file)):
                self._count_messages(file, record, 1, record.time_ns, record.time_ns)
            return
        for entry in reader.connections:
            record = Record(entry.topic, entry.msgtype, entry.msgdef, 0, b"")
            self._count_messages(file, record, entry.msgcount, reader.start_time, reader.end_time)

    def _count_messages(
        self, file: Path, record: Record, count: int, start_ns: int, end_ns: int
    ) -> None:
        if count:
            new = Topic(record.type, record.definition, _get_storage_suffix(file) == ".bag")
            self.topics.setdefault(record.topic, new).count += count
            self.start, self.end = min(self.start, start_ns * 1e-9), max(self.end, end_ns * 1e-9)

    def _read_messages(
        self, file: Path, topics: Collection[str]
    ) -> Iterator[tuple[str, int, bytes]]:
        if self.as_written or file in self._damaged or self._is_unindexed(file):
            records = recover_records(file, _get_storage_suffix(file))
            return ((r.topic, r.time_ns, r.data) for r in records if r.topic in topics)
        reader = self._get_reader(file)
        connections = [entry for entry in reader.connections if entry.topic in topics]
        messages = reader.messages(connections) if connections else ()
        return ((connection.topic, time_ns, data) for connection, time_ns, data in messages)

    def _is_unindexed(self, file: Path) -> bool:
        """rosbags stops reading such a file at the first message that is slightly out of order."""
        return _get_storage_suffix(file) == ".mcap" and not self._get_reader(file).storage.chunks

    def _report_damage(self, file: Path) -> None:
        message = f"{file.name} is cut off or damaged; the messages before that point were read."
        if (problem := Problem("cut_off", message)) not in self.problems:
            self.problems.append(problem)


@contextmanager
def open_bag(path: Path) -> Iterator[BagReader]:
    """`path` is a bag's directory or one storage file. metadata.yaml is not needed."""
    with ExitStack() as stack:
        files = []
        for file in list_storage_files(path):
            if file.suffix.lower() == ".zstd" or re.search("[?#%]", str(file)):
                temporary_directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                file = _prepare_storage_file(file, temporary_directory)
            files.append(file)
        bag = BagReader(path, files)
        stack.callback(bag.close)
        yield bag


def list_storage_files(path: Path) -> list[Path]:
    """The storage files in the order of their recording."""
    directory = path.parent if path.name == "metadata.yaml" else path
    if not directory.is_dir():
        validate_file(path)
        if not _STORAGE_FILE_PATTERN.fullmatch(path.name):
            raise InputError(f"{path} is not a bag: give a directory, .mcap, .db3 or .bag")
        return [path]
    candidates = {
        file for file in directory.iterdir() if _STORAGE_FILE_PATTERN.fullmatch(file.name)
    }
    # A .zstd file is skipped if its decompressed copy is beside it.
    files = [file for file in candidates if file.with_suffix("") not in candidates]
    if not files:
        raise InputError(
            f"{directory} is a directory with no .mcap, .db3 or .bag: give a bag or audio files"
        )
    stems = {re.sub(r"(_[\d-]+)*\.(mcap|db3|bag).*", "", file.name) for file in files}
    if len(stems) > 1 and not (directory / "metadata.yaml").exists():
        raise InputError(f"{directory} holds {len(stems)} different bags: name the files, not it")
    return sorted(files, key=lambda f: [int(n) for n in re.findall(r"\d+", f.name)])


def _get_storage_suffix(file: Path) -> str:
    parts = _STORAGE_FILE_PATTERN.fullmatch(file.name)
    return parts[1].lower() if parts else ""


def _prepare_storage_file(file: Path, temporary_directory: Path) -> Path:
    """`file` decompressed, and under a name that rosbags can put into an sqlite URI."""
    copy = temporary_directory / re.sub("[?#%]", "_", file.name.removesuffix(file.suffix))
    if file.suffix.lower() != ".zstd":
        copy = copy.with_name(copy.name + file.suffix)
        copy.symlink_to(file.resolve())
        return copy
    # What a cut-off file decompresses to is itself cut off, and is reported when it is read.
    with (
        zstd.open(file) as compressed,
        copy.open("wb") as output,
        suppress(EOFError, zstd.ZstdError),
    ):
        while data := compressed.read1(COPY_BYTES):
            output.write(data)
    return copy


def _create_deserializer(topic: Topic) -> Callable[[bytes], Any]:
    text, types = topic.definition.data, {}
    if topic.definition.format == MessageDefinitionFormat.IDL:
        for part in re.split(r"={80}\nIDL: .*\n", text):
            types.update(get_types_from_idl(part) if part.strip() else {})
    elif text:
        types = get_types_from_msg(text, topic.type)
    # The bag's own definition comes first, since drivers have changed theirs over the years.
    store = get_typestore(Stores.EMPTY) if types else find_typestore(topic.type)
    if types:
        store.register(types)
    deserialize = store.deserialize_ros1 if topic.is_ros1 else store.deserialize_cdr
    return lambda data: deserialize(data, topic.type)

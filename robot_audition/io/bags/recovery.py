"""Read what a cut-off bag holds. rosbags needs the index, which a killed recorder never writes."""

import bz2
import shutil
import sqlite3
import struct
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame
from rosbags.interfaces import MessageDefinition, MessageDefinitionFormat

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["Record", "recover_records", "zstd"]

MAX_RECORD_BYTES = 1 << 28  # recorders write chunks of about a megabyte
_DECOMPRESSORS = {
    "zstd": zstd.ZstdDecompressor,
    "lz4": lz4.frame.LZ4FrameDecompressor,
    "bz2": bz2.BZ2Decompressor,
}
_FORMATS = {"ros2msg": MessageDefinitionFormat.MSG, "ros2idl": MessageDefinitionFormat.IDL}
_MCAP_SCHEMA, _MCAP_CHANNEL, _MCAP_MESSAGE, _MCAP_CHUNK = 3, 4, 5, 6
_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_CONNECTION = b"\x02", b"\x05", b"\x07"


class Record(NamedTuple):
    topic: str
    type: str
    definition: MessageDefinition
    time_ns: int
    data: bytes


def recover_records(file: Path, kind: str) -> Iterator[Record]:
    """The messages in the order of writing, up to the first that is not whole."""
    with suppress(Exception):  # the damage shows as any error of the parsers and decompressors
        if kind == ".db3":
            yield from _iter_sqlite_records(file)
            return
        with file.open("rb") as source:
            if source.read(8) == b"\x89MCAP0\r\n":
                yield from _iter_mcap_records(source, {}, {})
            elif source.read(5) == b"V2.0\n":
                yield from _iter_ros1_records(source, {})


def _create_definition(encoding: str, text: str) -> MessageDefinition:
    definition_format = _FORMATS.get(encoding)
    return MessageDefinition(
        definition_format or MessageDefinitionFormat.NONE, text if definition_format else ""
    )


def _read_exactly(source: BinaryIO, size: int) -> bytes:
    if size > MAX_RECORD_BYTES or len(data := source.read(size)) < size:
        raise EOFError
    return data


def _read_length_prefixed(source: BinaryIO) -> bytes:
    return _read_exactly(source, *struct.unpack("<I", source.read(4)))


def _decompress_chunk(source: BinaryIO, size: int, compression: str) -> BinaryIO:
    """As much of a chunk as is there."""
    data = source.read(min(size, MAX_RECORD_BYTES))
    if compression not in ("", "none"):
        data = _DECOMPRESSORS[compression]().decompress(data, MAX_RECORD_BYTES)
    return BytesIO(data)


def _iter_mcap_records(source: BinaryIO, schemas: dict, channels: dict) -> Iterator[Record]:
    while start := source.read(9):
        operation, size = struct.unpack("<BQ", start)
        if operation == _MCAP_CHUNK:
            _read_exactly(source, 28)  # times, size and checksum
            compression = _read_length_prefixed(source).decode()
            (size,) = struct.unpack("<Q", source.read(8))
            yield from _iter_mcap_records(
                _decompress_chunk(source, size, compression), schemas, channels
            )
            continue
        body = BytesIO(_read_exactly(source, size))
        key = body.read(2)
        if operation == _MCAP_SCHEMA:
            name, encoding, text = (
                _read_length_prefixed(body).decode(errors="replace") for _ in range(3)
            )
            schemas[key] = name, _create_definition(encoding, text)
        elif operation == _MCAP_CHANNEL:
            schema = schemas.get(body.read(2), ("", _create_definition("", "")))
            channels[key] = _read_length_prefixed(body).decode(), *schema
        elif operation == _MCAP_MESSAGE:
            _, time_ns, _ = struct.unpack("<IQQ", body.read(20))
            yield Record._make((*channels[key], time_ns, body.read()))
        elif not operation:
            return  # zeros, where a file system kept the size but lost the data


def _parse_ros1_fields(data: bytes) -> dict[bytes, bytes]:
    source, fields = BytesIO(data), {}
    while source.tell() < len(data):
        name, _, value = _read_length_prefixed(source).partition(b"=")
        fields[name] = value
    return fields


def _iter_ros1_records(source: BinaryIO, connections: dict) -> Iterator[Record]:
    while start := source.read(4):
        header = _parse_ros1_fields(_read_exactly(source, *struct.unpack("<I", start)))
        if header[b"op"] == _ROS1_CHUNK:
            # The size of the chunk that was being written is still zero.
            size = struct.unpack("<I", source.read(4))[0] or MAX_RECORD_BYTES
            yield from _iter_ros1_records(
                _decompress_chunk(source, size, header[b"compression"].decode()), connections
            )
            continue
        data = _read_length_prefixed(source)
        if header[b"op"] == _ROS1_CONNECTION:
            fields = _parse_ros1_fields(data)
            name = fields[b"type"].decode().replace("/", "/msg/")
            definition = _create_definition("ros2msg", fields[b"message_definition"].decode())
            connections[header[b"conn"]] = header[b"topic"].decode(), name, definition
        elif header[b"op"] == _ROS1_MESSAGE:
            seconds, nanoseconds = struct.unpack("<II", header[b"time"])
            yield Record._make((*connections[header[b"conn"]], seconds * 10**9 + nanoseconds, data))


def _iter_sqlite_records(file: Path) -> Iterator[Record]:
    with tempfile.TemporaryDirectory() as temporary_directory:
        uri = f"{file.resolve().as_uri()}?immutable=1"
        if Path(f"{file}-wal").exists():  # replaying the log writes, so it is done on a copy
            shutil.copyfile(f"{file}-wal", f"{temporary_directory}/bag.db3-wal")
            uri = shutil.copyfile(file, Path(temporary_directory, "bag.db3")).as_uri()
        with closing(sqlite3.connect(uri, uri=True)) as database:
            database.execute("PRAGMA writable_schema=ON")  # opens a file that is too short
            definitions = {}
            with suppress(sqlite3.Error):  # the table came with Iron
                query = "SELECT topic_type, encoding, encoded_message_definition"
                for name, *parts in database.execute(f"{query} FROM message_definitions"):
                    definitions[name] = _create_definition(*parts)
            topics = {
                key: (topic, name, definitions.get(name, _create_definition("", "")))
                for key, topic, name in database.execute("SELECT id, name, type FROM topics")
            }
            query = "SELECT topic_id, timestamp, data FROM messages NOT INDEXED"
            for key, time_ns, data in database.execute(query):
                yield Record._make((*topics[key], time_ns, data))

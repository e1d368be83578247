"""Message types with no ROS installed: the standard ones, ours and the audio drivers'."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from robot_audition.io.messages.stamps import create_header, to_stamp

__all__ = ["create_header", "create_message", "find_typestore", "to_stamp"]

# A link to the top-level msg/ in the source tree, and a copy of it once installed.
MSG_DIRECTORY = Path(__file__).parents[1] / "msg"

_HEADER = "std_msgs/Header header"
_AUDIO_FRAME = (
    f"{_HEADER}; string format; uint32 channel_count; uint32 sampling_frequency; "
    "uint32 frame_sample_count; uint8[] data"
)
# Bags from before Iron hold no definitions, so the fields of the drivers' types stand here.
_DRIVER_DEFINITIONS = {
    "audio_common_msgs/msg/AudioData": "uint8[] data",
    "audio_common_msgs/msg/AudioDataStamped": f"{_HEADER}; AudioData audio",
    "audio_common_msgs/msg/AudioInfo": "uint8 channels; uint32 sample_rate; "
    "string sample_format; uint32 bitrate; string coding_format",
    "audio_utils_msgs/msg/AudioFrame": _AUDIO_FRAME,
    "audio_utils/msg/AudioFrame": _AUDIO_FRAME,
    "naoqi_bridge_msgs/msg/AudioBuffer": f"{_HEADER}; uint16 frequency; uint8[] channel_map; "
    "int16[] data",
    "hri_msgs/msg/IdsList": f"{_HEADER}; string[] ids",
}
# mgonzs13's audio_common gives other fields to two of the same names, so it has its own store.
PORTAUDIO_TYPE = "audio_common_msgs/msg/AudioStamped"
_PORTAUDIO_DEFINITIONS = {
    "audio_common_msgs/msg/AudioData": "float32[] float32_data; int32[] int32_data; "
    "int16[] int16_data; int8[] int8_data; uint8[] uint8_data",
    "audio_common_msgs/msg/AudioInfo": "int32 format; int32 channels; int32 rate; int32 chunk",
    "audio_common_msgs/msg/Audio": "AudioData audio_data; AudioInfo info",
    PORTAUDIO_TYPE: f"{_HEADER}; Audio audio",
}


def find_typestore(type_name: str = "") -> Typestore:
    """A store that knows `type_name`, if any does. With no name, the usual store."""
    return _build_typestore(type_name == PORTAUDIO_TYPE)


@cache
def _build_typestore(portaudio: bool) -> Typestore:
    drivers = _PORTAUDIO_DEFINITIONS if portaudio else _DRIVER_DEFINITIONS
    texts = {name: fields.replace("; ", "\n") for name, fields in drivers.items()}
    for path in MSG_DIRECTORY.glob("*.msg"):
        texts[f"robot_audition/msg/{path.stem}"] = path.read_text(encoding="utf-8")
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register({n: d for k, v in texts.items() for n, d in get_types_from_msg(v, k).items()})
    return store


def create_message(type_name: str, /, **fields: Any) -> Any:
    """A message for `rosbags`. As in rclpy, fields that are left out take their defaults.

    A nested message may be given as a dict, and a sequence of numbers as a list.
    """
    return _build_message_factory(find_typestore(type_name), type_name)(fields)


@cache
def _build_message_factory(store: Typestore, type_name: str) -> Callable[[Any], Any]:
    converters = {
        name: _build_field_converter(store, node) for name, node in store.fielddefs[type_name][1]
    }
    defaults = {name: convert(None) for name, convert in converters.items()}
    if type_name == "geometry_msgs/msg/Quaternion":
        defaults["w"] = 1.0
    kind = store.types[type_name]

    def build_message(fields: Any) -> Any:
        if fields is None:
            return kind(**defaults)
        if not isinstance(fields, dict):
            return fields
        return kind(**defaults | {name: converters[name](v) for name, v in fields.items()})

    return build_message


def _build_field_converter(store: Typestore, node: Any) -> Callable[[Any], Any]:
    """What makes a field's value from a loose one, and its default from None."""
    shape, details = node
    if shape == Nodetype.NAME:
        return _build_message_factory(store, details)
    if shape == Nodetype.BASE:
        default = "" if details[0] == "string" else 0
        return lambda value: default if value is None else value
    item, size = details[0], details[1] if shape == Nodetype.ARRAY else 0
    if item[0] == Nodetype.BASE and item[1][0] != "string":
        dtype = {"byte": "uint8", "char": "uint8"}.get(item[1][0], item[1][0])
        return lambda v: np.zeros(size, dtype) if v is None else np.ascontiguousarray(v, dtype)
    convert = _build_field_converter(store, item)
    return lambda values: [convert(each) for each in ([None] * size if values is None else values)]

"""rclpy's message classes, imported by name and filled from dicts."""

import array
import importlib
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from robot_audition.errors import InputError


@cache
def import_message_class(type_name: str) -> Any:
    """The class for "package/msg/Name" or "package/Name"."""
    package, *_, name = type_name.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.msg"), name)
    except (ImportError, AttributeError):
        raise InputError(
            f"The type {type_name} is not installed: install {package}, source its workspace "
            "and start this node again"
        ) from None


def import_service_class(name: str) -> Any:
    """One of this package's services, which exist only in a colcon build."""
    return getattr(importlib.import_module("robot_audition.srv"), name)


@cache
def is_installed(type_name: str) -> bool:
    try:
        return bool(import_message_class(type_name))
    except InputError:
        return False


def build_message(type_name: str, fields: Mapping[str, Any]) -> Any:
    """A message in which nested ones are given as dicts. Fields left out keep their defaults."""
    return _fill_message(import_message_class(type_name)(), fields)


def _fill_message(message: Any, fields: Mapping[str, Any]) -> Any:
    for name, value in fields.items():
        default = getattr(message, name)
        if isinstance(value, dict):
            _fill_message(default, value)
        elif isinstance(default, array.array):
            # From a list, rclpy would convert and check each sample in Python.
            default.frombytes(np.asarray(value, default.typecode).tobytes())
        elif isinstance(default, np.ndarray):
            default[:] = value
        elif isinstance(default, list):
            kind = _get_item_type(message.get_fields_and_field_types()[name])
            default += [
                build_message(kind, item) if isinstance(item, dict) else item for item in value
            ]
        else:
            # An int in a float's place would abort the process in rclpy's C code.
            is_plain = isinstance(default, int | float)
            setattr(message, name, type(default)(value) if is_plain else value)
    return message


@cache
def _get_item_type(sequence_type: str) -> str:
    return re.sub(r"sequence<|[,>\[].*", "", sequence_type)

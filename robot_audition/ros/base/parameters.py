"""A node's parameters, from the dataclasses that declare the settings."""

from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from robot_audition.errors import Problem
from robot_audition.settings.fields import Settings
from robot_audition.settings.load import (
    SettingSpec,
    build_settings,
    format_unknown_key_error,
    list_settings,
)

BUILTIN_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides.")


class NodeParameters:
    """Of a node that was made with `automatically_declare_parameters_from_overrides`.

    Values pass through the settings' own checks before rclpy's. So 30 may stand for 30.0, an
    empty string stands for the default, and a bad value gets one plain line.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._declared_keys: list[str] = []
        self._overrides = {
            name: parameter.value
            for name, parameter in node.get_parameters_by_prefix("").items()
            if not name.startswith(BUILTIN_PARAMETERS)
        }
        for name in self._overrides:
            node.undeclare_parameter(name)

    def declare_group[Group: Settings](self, group: type[Group]) -> Group:
        overrides = {
            setting: self._overrides.pop(setting.key, None) for setting in list_settings(group)
        }
        values = {
            setting: setting.convert_value(None if v == "" else v)
            for setting, v in overrides.items()
        }
        settings = build_settings(group, {setting.key: value for setting, value in values.items()})
        for setting, value in values.items():
            descriptor = _build_descriptor(setting, value)
            self._node.declare_parameter(setting.key, value, descriptor, ignore_override=True)
            self._declared_keys.append(setting.key)
        return settings

    def get_problems(self) -> list[Problem]:
        """Unknown parameter names, which are not fatal: `/**` gives a file to every node."""
        unknown = [format_unknown_key_error(name, self._declared_keys) for name in self._overrides]
        message = f"Parameters were ignored: {'; '.join(unknown)}."
        return [Problem("unknown_parameter", message)] if unknown else []


def _build_descriptor(setting: SettingSpec, value: Any) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=setting.description, read_only=True, dynamic_typing=value is None
    )
    if setting.choices:
        descriptor.additional_constraints = f"One of: {', '.join(setting.choices)}"
    if setting.within:
        low, high = map(setting.kind, setting.within)
        if setting.kind is int:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor

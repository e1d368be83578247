"""Settings in a YAML file."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from robot_audition.errors import InputError
from robot_audition.io.files.text import normalize_name
from robot_audition.io.files.yaml_file import read_yaml
from robot_audition.settings.fields import Settings
from robot_audition.settings.load import build_settings, format_unknown_key_error, list_settings

VERSION = 1


def read_settings(path: Path, groups: Sequence[type[Settings]]) -> dict[str, Any]:
    """Read the file's values by dotted key, and validate them against the settings of `groups`."""
    valid_keys = {setting.key for group in groups for setting in list_settings(group)}
    group_keys = {key.rpartition(".")[0] for key in valid_keys}
    values = {}
    for key, value in _flatten_mapping(read_yaml(path)):
        if key == "version":
            if value != VERSION:
                raise InputError(f"{path} has version {value}: this release reads {VERSION}")
        elif key in values:
            raise InputError(f"{path}: {key} is given twice: keep one")
        elif key in valid_keys:
            values[key] = value
        elif value is not None or key not in group_keys:
            raise InputError(f"{path}: {format_unknown_key_error(key, valid_keys)}")
    try:
        for group in groups:
            build_settings(group, select_group_values(group, values))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return values


def select_group_values(group: type[Settings], values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        setting.key: values[setting.key]
        for setting in list_settings(group)
        if setting.key in values
    }


def _flatten_mapping(mapping: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in mapping.items():
        name = prefix + ".".join(map(normalize_name, key.split(".")))
        if isinstance(value, dict):
            yield from _flatten_mapping(value, f"{name}.")
        else:
            yield name, value

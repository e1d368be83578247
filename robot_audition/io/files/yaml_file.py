"""The reader of YAML files: seats, settings and microphones."""

import math
from collections.abc import Collection, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from robot_audition.errors import InputError
from robot_audition.io.files.text import normalize_name, open_text, parse_number
from robot_audition.settings.load import format_unknown_key_error

MAX_BYTES = 1e6  # a calibration takes tens of kilobytes
MAX_DEPTH = 8
MAX_VALUES = 200_000  # counted with aliases expanded
_KEYWORD_VALUES = {"": None, "~": None, "null": None, "true": True, "false": False}
_SPACES = str.maketrans({"\t": "  ", "\N{NO-BREAK SPACE}": " "})


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a mapping. Keys are always strings, so a seat may be named `no` or `01`."""
    with open_text(path, MAX_BYTES) as file:
        text = file.read().translate(_SPACES)
    depth_error = InputError(
        f"{path} is nested over {MAX_DEPTH} deep or repeats itself: simplify it"
    )
    value_counter = count()

    def convert_node(node: yaml.Node, depth: int) -> Any:
        if depth > MAX_DEPTH or next(value_counter) > MAX_VALUES:
            raise depth_error
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else _parse_scalar(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [convert_node(item, depth + 1) for item in node.value]
        mapping = {}
        for key, value in node.value:
            location = f"{path}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{location}: a key must be a plain name")
            if key.value in mapping:
                raise InputError(f"{location}: {key.value!r} is given twice: keep one")
            mapping[key.value] = convert_node(value, depth + 1)
        return mapping

    try:
        root = yaml.compose(text, Loader=yaml.BaseLoader)
    except RecursionError:
        raise depth_error from None
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        location = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError(
            f"{location}: {problem or 'it is not plain text'}: write one `key: value` on each "
            "line, in UTF-8, with # before any title"
        ) from None
    if root is None:
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path} must hold `key: value` lines, with a space after each colon")
    return convert_node(root, 0)


def _parse_scalar(text: str) -> Any:
    # Not YAML 1.1's own rules, by which 030 is 24, 1:30 is 90 and 1e-3 is text.
    if text.casefold() in _KEYWORD_VALUES:
        return _KEYWORD_VALUES[text.casefold()]
    value = None if "," in text else parse_number(text)
    if value is None:
        return text
    return int(value) if text.lstrip("+-").isdigit() and math.isfinite(value) else value


def validate_keys(path: Path, mapping: Mapping[str, Any], valid: Collection[str]) -> dict[str, Any]:
    """Return `mapping` with its keys spelt as in `valid`. Raises InputError for other keys."""
    normalized = {}
    for key, value in mapping.items():
        if (name := normalize_name(key)) not in valid:
            raise InputError(f"{path}: {format_unknown_key_error(key, valid)}")
        if name in normalized:
            raise InputError(f"{path}: {name} is given twice: keep one")
        normalized[name] = value
    return normalized


def require_number(value: Any, location: str) -> float:
    """Convert `value` to a finite number. `location` names the file and the key in errors."""
    parsed = parse_number(str(value)) if isinstance(value, str | int | float) else None
    if parsed is None or not math.isfinite(parsed):
        description = "empty" if value is None else repr(value)[:40]
        raise InputError(f"{location} is {description}: give a number")
    return parsed

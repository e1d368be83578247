"""List the settings of a group, and build a group from values by key."""

import difflib
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, get_args, get_type_hints

from robot_audition.errors import InputError
from robot_audition.settings.fields import Settings

_BOOLEAN_VALUES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_KIND_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class SettingSpec:
    """One setting."""

    key: str  # with its groups, as in "stream.pose_wait_s"
    kind: type  # bool, int, float or str
    default: Any
    description: str
    within: tuple[float, float] | None
    choices: Sequence[str] | None

    @property
    def name(self) -> str:
        return self.key.rpartition(".")[2]

    @property
    def group(self) -> str:
        return self.key.rpartition(".")[0]

    def convert_value(self, value: Any) -> Any:
        """Convert `value` to this setting's type. None selects the default."""
        if value is None:
            return self.default
        text = str(value).strip()
        if self.kind is bool and text.lower() in _BOOLEAN_VALUES:
            return _BOOLEAN_VALUES[text.lower()]
        if self.kind is str and isinstance(value, str | int):
            return next((c for c in self.choices or () if c.lower() == text.lower()), text)
        if self.kind in (int, float):
            try:
                # 2,000 particles are not 2, so only a fraction may have a decimal comma.
                number = float(text.replace(",", ".") if self.kind is float else text)
            except ValueError:
                number = math.nan
            if math.isfinite(number) and (self.kind is float or number.is_integer()):
                return self.kind(number)
        raise InputError(f"{self.key} is {text[:40]!r}: give {_KIND_NAMES[self.kind]}")


def is_group(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, Settings)


def list_settings(group: type[Settings], prefix: str = "") -> tuple[SettingSpec, ...]:
    """List the settings of `group` and of its nested groups, in declaration order."""
    settings: list[SettingSpec] = []
    hints = get_type_hints(group)
    for item in fields(group):
        hint, key = hints[item.name], prefix + item.name
        if is_group(hint):
            settings += list_settings(hint, f"{key}.")
        else:
            kind = next(
                (argument for argument in get_args(hint) if argument is not type(None)), hint
            )
            metadata = (item.metadata[part] for part in ("description", "within", "choices"))
            settings.append(SettingSpec(key, kind, item.default, *metadata))
    return tuple(settings)


def build_settings[Group: Settings](group: type[Group], values: Mapping[str, Any]) -> Group:
    """Build `group` from values by dotted key. Absent keys keep their defaults."""
    settings_by_key = {setting.key: setting for setting in list_settings(group)}
    for key in values:
        if key not in settings_by_key:
            raise InputError(format_unknown_key_error(key, settings_by_key))

    def build_group(part: type, prefix: str) -> Any:
        arguments = {}
        for name, hint in get_type_hints(part).items():
            if is_group(hint):
                arguments[name] = build_group(hint, f"{prefix}{name}.")
            elif (key := prefix + name) in values:
                arguments[name] = settings_by_key[key].convert_value(values[key])
        return part(**arguments)

    return build_group(group, "")


def format_unknown_key_error(key: str, valid: Collection[str]) -> str:
    """Format the error for a mistyped `key`, with the most similar of `valid`."""

    def compute_similarity(candidate: str) -> float:
        spellings = (candidate, candidate.rpartition(".")[2])
        return max(difflib.SequenceMatcher(None, key[:80].lower(), s).ratio() for s in spellings)

    return (
        f"unknown key {key[:80]!r}: the nearest valid key is {max(valid, key=compute_similarity)!r}"
    )

"""Declare a setting once, with its default, range and description."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from robot_audition.errors import InputError


def declare_setting(
    default: Any,
    description: str,
    *,
    within: tuple[float, float] | None = None,
    choices: Sequence[str] | None = None,
) -> Any:
    """Return a dataclass field. A default of None means that the value is derived at run time."""
    metadata = {"description": description, "within": within, "choices": choices}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    """A group of settings that validates its values. A field may hold another group."""

    def __post_init__(self) -> None:
        for item in fields(self):
            value = getattr(self, item.name)
            within, choices = item.metadata.get("within"), item.metadata.get("choices")
            if within and value is not None and not within[0] <= value <= within[1]:
                raise InputError(
                    f"{item.name} is {value}: give a value from {within[0]:g} to {within[1]:g}"
                )
            if choices and value not in choices:
                raise InputError(f"{item.name} is {value!r}: choose from {', '.join(choices)}")

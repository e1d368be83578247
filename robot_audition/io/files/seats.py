"""Seat files: YAML with one `name: azimuth_deg` on each line."""

import math
from collections.abc import Mapping
from pathlib import Path

import yaml

from robot_audition.errors import InputError
from robot_audition.geometry import wrap_angle
from robot_audition.io.files.rttm import format_rttm_field
from robot_audition.io.files.text import is_printable
from robot_audition.io.files.yaml_file import read_yaml, require_number, validate_keys
from robot_audition.settings.tracker import MAX_SPEAKERS

MAX_NAME_CHARACTERS = 100
FILE_HEADER = "# robot_audition seats, version 1. Room azimuth in degrees, positive to the left.\n"


def read_seats(path: Path) -> dict[str, float]:
    """Read each seat's name and its room azimuth in radians."""
    entries = read_yaml(path)
    if [(key.lower(), type(value)) for key, value in entries.items()] == [("seats", dict)]:
        (entries,) = entries.values()
    if not 1 <= len(entries) <= MAX_SPEAKERS:
        raise InputError(
            f"{path} holds {len(entries)} seats: give 1 to {MAX_SPEAKERS}, each as "
            "`name: azimuth_deg`, or leave the file out to have the speakers discovered"
        )
    seats: dict[str, float] = {}
    for key, value in entries.items():
        name = " ".join(key.split())
        if not 1 <= len(name) <= MAX_NAME_CHARACTERS or not is_printable(name):
            raise InputError(
                f"{path}: the seat name {name[:40]!r} is invalid: expected 1 to "
                f"{MAX_NAME_CHARACTERS} printable characters"
            )
        if isinstance(value, dict):
            value = validate_keys(path, value, ["azimuth_deg"]).get("azimuth_deg")
        degrees = require_number(value, f"{path}: the azimuth of {name!r}")
        if abs(degrees) > 360:
            raise InputError(f"{path}: {name!r} is at {degrees:g}: give degrees from -360 to 360")
        azimuth = wrap_angle(math.radians(degrees))
        for other, other_azimuth in seats.items():
            if format_rttm_field(other) == format_rttm_field(name):
                raise InputError(f"{path}: {other!r} and {name!r} are one name: change one")
            if abs(wrap_angle(other_azimuth - azimuth)) < 1e-9:
                raise InputError(
                    f"{path}: {other!r} and {name!r} are both at {degrees:g} degrees, where sound "
                    "cannot tell them apart: correct one"
                )
        seats[name] = azimuth
    if len(seats) > 1 and all(abs(math.degrees(azimuth)) <= math.pi for azimuth in seats.values()):
        raise InputError(f"{path}: every azimuth is under 3.15, as radians are: give degrees")
    return seats


def format_seats(seats: Mapping[str, float]) -> str:
    """Format names and azimuths in radians as a seat file."""
    degrees = {
        name: round(math.degrees(wrap_angle(float(azimuth))), 1) + 0.0
        for name, azimuth in seats.items()
    }
    return FILE_HEADER + (
        yaml.safe_dump(degrees, allow_unicode=True, sort_keys=False) if seats else ""
    )

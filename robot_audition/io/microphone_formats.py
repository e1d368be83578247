"""Readers of the microphone positions in other tools' files: ODAS and HARK.

Each returns the keys of a YAML microphone file, which `microphone_file` validates.
"""

import math
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import libconf
import numpy as np

from robot_audition.errors import InputError
from robot_audition.io.files.text import open_text
from robot_audition.io.files.yaml_file import require_number

MAX_FILE_BYTES = 1e6
HARK_ATTRIBUTES = {"cartesian": ("x", "y", "z"), "polar": ("azimuth", "elevation", "radius")}
# HARK's manual specifies millimetres, but harktool writes metres. A supported array spans 2 mm to
# 1.5 m, so the numeric ranges of the two units are disjoint.
HARK_MIN_EXTENT_MM = 2.0


def read_odas_config(path: Path) -> dict[str, Any]:
    """Read `general.mics[].mu` (metres) and `mapping.map` (channels, counted from 1)."""
    with open_text(path, MAX_FILE_BYTES) as file:
        text = file.read()
    if re.search(r"^\s*@include", text, re.MULTILINE):
        raise InputError(f"{path}: @include is not supported: copy the included settings into it")
    try:
        config = libconf.loads(text, filename=path.name)
    except (libconf.ConfigParseError, ValueError, RecursionError) as error:
        detail = " ".join(str(error).split())[:160]
        raise InputError(f"{path} is not a valid ODAS configuration: {detail}") from None
    try:
        positions = [list(microphone["mu"]) for microphone in config["general"]["mics"]]
        channel_map = list(config["mapping"]["map"])
    except (KeyError, TypeError):
        raise InputError(
            f"{path} is not an ODAS configuration: expected general.mics, with "
            "mu = (x, y, z) for each microphone, and a list of channels in mapping.map"
        ) from None
    channels = [require_number(channel, f"{path}: mapping.map") - 1 for channel in channel_map]
    if len(set(channels)) != len(positions) or min(channels, default=0) < 0:
        raise InputError(
            f"{path}: mapping.map is {channel_map}: expected {len(positions)} distinct channels, "
            "counted from 1, one for each entry of general.mics"
        )
    return {"positions_m": positions, "channels": channels}


def read_hark_positions(path: Path) -> dict[str, Any]:
    """Read `<positions type="microphone">`. The microphones are ordered by `id`."""
    with open_text(path, MAX_FILE_BYTES) as file:
        text = file.read().lstrip()
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is not valid XML: {error}") from None
    groups = [group for group in root.iter("positions") if group.get("type") == "microphone"]
    if len(groups) != 1:
        raise InputError(
            f'{path} has {len(groups)} <positions type="microphone"> elements: expected 1, as in '
            "the microphone file of harktool5 (microphones.xml inside a transfer function's zip)"
        )
    coordinate = groups[0].get("coordinate", "")
    if coordinate not in HARK_ATTRIBUTES:
        raise InputError(f"{path}: coordinate is {coordinate!r}: expected cartesian or polar")
    rows = [
        [
            require_number(element.get(name), f"{path}: {name} of <position> number {number}")
            for name in ("id", *HARK_ATTRIBUTES[coordinate])
        ]
        for number, element in enumerate(groups[0].iter("position"), 1)
    ]
    identifiers = [row[0] for row in rows]
    if not rows or len(set(identifiers)) < len(rows):
        raise InputError(
            f"{path}: the <position> ids are {[f'{value:g}' for value in identifiers]}: "
            "expected one distinct id for each microphone"
        )
    positions = np.array(
        [_convert_polar(*row[1:]) if coordinate == "polar" else row[1:] for row in sorted(rows)]
    )
    if np.ptp(positions, axis=0).max() >= HARK_MIN_EXTENT_MM:
        positions /= 1000
    return {"positions_m": positions.tolist()}


def _convert_polar(azimuth_deg: float, elevation_deg: float, radius: float) -> list[float]:
    azimuth, elevation = math.radians(azimuth_deg), math.radians(elevation_deg)
    horizontal = radius * math.cos(elevation)
    return [
        horizontal * math.cos(azimuth),
        horizontal * math.sin(azimuth),
        radius * math.sin(elevation),
    ]

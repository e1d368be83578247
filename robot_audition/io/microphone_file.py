"""Load and save what `--mics` names: a preset, a YAML file, or an ODAS or HARK file."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from robot_audition.errors import InputError
from robot_audition.io.files.yaml_file import read_yaml, require_number, validate_keys
from robot_audition.io.microphone_formats import read_hark_positions, read_odas_config
from robot_audition.io.presets import PRESETS, create_microphone_pair
from robot_audition.microphones import MeasuredDelays, Microphones

VERSION = 1
MAX_MICROPHONES = 16
MAX_CHANNEL = 255
SPACING_M = (0.002, 1.5)  # between any two microphones
HEAD_RADIUS_M = (0.02, 0.4)
MAX_OFFSET_S = 5
MAX_DELAY_US = 5000
GEOMETRY_KEYS = ("preset", "positions_m", "head_radius_m")
CALIBRATION_KEYS = ("channels", "inverted", "motion_sign", "audio_offset_s", "measured")
MEASURED_KEYS = ("azimuth_deg", "frequency_hz", "delay_us")
READERS_BY_SUFFIX = {".cfg": read_odas_config, ".xml": read_hark_positions}  # otherwise YAML
PRESET_NAMES = f"{', '.join(PRESETS)}, or a bare pair such as pair-12cm"


def load_microphones(preset_or_path: str | Path | None) -> Microphones:
    """Load a preset or a file. Without either, return a human-sized head."""
    if not preset_or_path:
        return Microphones()
    if preset := _get_preset(str(preset_or_path)):
        return preset
    path = Path(preset_or_path).expanduser()
    if not path.exists():
        raise InputError(f"{path} is neither a file nor a preset: give a file, {PRESET_NAMES}")
    content = READERS_BY_SUFFIX.get(path.suffix.lower(), read_yaml)(path)
    # Checked before the keys, since a later version may add keys.
    if require_number(content.get("version", VERSION), f"{path}: version") > VERSION:
        raise InputError(
            f"{path}: version is {content['version']}, expected {VERSION}: update robot_audition"
        )
    content = validate_keys(path, content, ("version", *GEOMETRY_KEYS, *CALIBRATION_KEYS))
    if not content.keys() - {"version"}:
        raise InputError(f"{path} describes no microphones: give positions_m or head_radius_m")
    return _apply_calibration(path, content, _parse_geometry(path, content))


def describe_microphones(microphones: Microphones, preset_or_path: str | Path | None) -> str:
    """Say in one line which rig is assumed, and where it came from."""
    if microphones.positions_m is None:
        rig = f"a head of radius {microphones.head_radius_m * 100:.3g} cm"
        rig += " with measured delays" if microphones.measured else ""
    else:
        rig = f"{microphones.count} microphones, {microphones.aperture_m * 100:.3g} cm across"
    if not preset_or_path:
        return f"{rig} (the default; for any other rig give --mics)"
    return f"{rig} ({Path(preset_or_path).name})"


def format_microphones(microphones: Microphones) -> str:
    """Return the YAML text that `load_microphones` reads back."""
    content: dict[str, Any] = {"version": VERSION}
    if microphones.positions_m is None:
        content["head_radius_m"] = round(float(microphones.head_radius_m), 4)
    else:
        content["positions_m"] = microphones.positions_m.round(6).tolist()
    if microphones.channels:
        content["channels"] = list(microphones.channels)
    content["inverted"] = list(microphones.inverted)
    content["motion_sign"] = microphones.motion_sign
    content["audio_offset_s"] = round(float(microphones.audio_offset_s), 4)
    if measured := microphones.measured:
        table = np.degrees(measured.azimuth), measured.frequency_hz, measured.delay_s * 1e6
        content["measured"] = {
            key: values.round(1).tolist() for key, values in zip(MEASURED_KEYS, table, strict=True)
        }
    return yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=200)


def _get_preset(name: str) -> Microphones | None:
    name = name.strip().casefold().replace("_", "-")
    if match := re.fullmatch(r"pair-(\d+\.?\d*)cm", name):
        microphones = create_microphone_pair(float(match[1]) / 100)
        _validate_spacing(microphones.positions_m, name)
        return microphones
    return PRESETS.get(name)


def _parse_geometry(path: Path, content: dict[str, Any]) -> Microphones:
    if len(given := sorted(content.keys() & GEOMETRY_KEYS)) > 1:
        raise InputError(f"{path} has both {given[0]} and {given[1]}: keep one")
    if "preset" in content:
        if preset := _get_preset(str(content["preset"])):
            return preset
        raise InputError(f"{path}: no preset is named {content['preset']!r}: give {PRESET_NAMES}")
    if "head_radius_m" in content:
        radius = require_number(content["head_radius_m"], f"{path}: head_radius_m")
        if not HEAD_RADIUS_M[0] <= radius <= HEAD_RADIUS_M[1]:
            raise InputError(
                f"{path}: head_radius_m is {radius:g}: give half the distance between the ears "
                f"in metres, from {HEAD_RADIUS_M[0]} to {HEAD_RADIUS_M[1]}"
            )
        return Microphones(head_radius_m=radius)
    if "positions_m" not in content:
        return Microphones()
    location = f"{path}: positions_m"
    positions = _parse_matrix(content["positions_m"], location)
    if not 2 <= len(positions) <= MAX_MICROPHONES or positions.shape[1] not in (2, 3):
        raise InputError(
            f"{location} has {len(positions)} rows of {positions.shape[1]} numbers: "
            f"give [x, y, z], with decimal points, for 2 to {MAX_MICROPHONES} microphones"
        )
    positions = np.pad(positions, [(0, 0), (0, 3 - positions.shape[1])])
    _validate_spacing(positions, location)
    return Microphones(positions)


def _validate_spacing(positions: Any, location: str) -> None:
    first, second = np.triu_indices(len(positions), 1)
    baselines = positions[first] - positions[second]
    spacing = np.linalg.norm(baselines, axis=1)
    if spacing.max() > SPACING_M[1]:
        raise InputError(
            f"{location} spans {spacing.max():.4g} m, and the limit is {SPACING_M[1]} m: "
            "give metres, not millimetres or centimetres"
        )
    if spacing[closest := spacing.argmin()] < SPACING_M[0]:
        raise InputError(
            f"{location} puts microphones {first[closest]} and {second[closest]} "
            "at the same position: give each its own position, in metres"
        )
    if np.linalg.norm(baselines[:, :2], axis=1).max() < SPACING_M[0]:
        raise InputError(
            f"{location} is a vertical line, which cannot measure azimuth: "
            "x is forward, y left, z up"
        )


def _apply_calibration(
    path: Path, content: dict[str, Any], microphones: Microphones
) -> Microphones:
    channels = microphones.channels
    if "channels" in content:
        channels = _parse_indices(content["channels"], f"{path}: channels", MAX_CHANNEL)
        if len(channels) != microphones.count:
            raise InputError(
                f"{path}: channels has {len(channels)} entries: "
                f"give one for each of the {microphones.count} microphones"
            )
    inverted = _parse_indices(
        content.get("inverted") or [], f"{path}: inverted", microphones.count - 1
    )
    sign = require_number(content.get("motion_sign", 1), f"{path}: motion_sign")
    if abs(sign) != 1:
        raise InputError(f"{path}: motion_sign is {sign:g}: give 1, or -1 for a reversed sensor")
    offset_s = require_number(content.get("audio_offset_s", 0), f"{path}: audio_offset_s")
    if abs(offset_s) > MAX_OFFSET_S:
        raise InputError(
            f"{path}: audio_offset_s is {offset_s:g}: "
            f"give seconds, from -{MAX_OFFSET_S} to {MAX_OFFSET_S}"
        )
    if "measured" in content and microphones.positions_m is not None:
        raise InputError(f"{path}: measured delays are for a head: remove them or the positions")
    measured = _parse_measured_delays(path, content["measured"]) if "measured" in content else None
    return replace(
        microphones,
        channels=channels,
        inverted=inverted,
        motion_sign=int(sign),
        audio_offset_s=offset_s,
        measured=measured,
    )


def _parse_measured_delays(path: Path, content: Any) -> MeasuredDelays:
    damaged = InputError(f"{path}: the table of measured delays is damaged: calibrate again")
    if not isinstance(content, dict) or len(content) != len(MEASURED_KEYS):
        raise damaged
    content = validate_keys(path, content, MEASURED_KEYS)
    azimuth, frequency = (
        _parse_numbers(content[key], f"{path}: {key}") for key in MEASURED_KEYS[:2]
    )
    delay_us = _parse_matrix(content["delay_us"], f"{path}: delay_us")
    is_increasing = (
        len(azimuth) > 1 and (np.diff(azimuth) > 0).all() and (np.diff(frequency) > 0).all()
    )
    if not is_increasing or delay_us.shape != (len(azimuth), len(frequency)):
        raise damaged
    if not 0 < np.abs(delay_us).max(initial=0) <= MAX_DELAY_US:
        raise damaged
    return MeasuredDelays(np.radians(azimuth), frequency, delay_us * 1e-6)


def _parse_numbers(value: Any, location: str) -> np.ndarray:
    if not isinstance(value, list):
        raise InputError(f"{location} has {repr(value)[:40]}: give a list, such as [0, 1]")
    return np.array([require_number(item, location) for item in value])


def _parse_matrix(value: Any, location: str) -> np.ndarray:
    rows = [_parse_numbers(row, location) for row in value] if isinstance(value, list) else []
    if len({len(row) for row in rows}) != 1:
        raise InputError(f"{location} must be a list of rows of one length, with decimal points")
    return np.array(rows)


def _parse_indices(value: Any, location: str, max_index: int) -> tuple[int, ...]:
    indices = _parse_numbers(value, location)
    if len(set(indices)) < len(indices) or not set(indices) <= set(range(max_index + 1)):
        raise InputError(f"{location} is {value}: expected distinct integers from 0 to {max_index}")
    return tuple(int(index) for index in indices)

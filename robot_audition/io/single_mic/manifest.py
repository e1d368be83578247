"""Manifests: CSV tables of recordings, with where the talker stood and which way they faced."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from robot_audition.errors import InputError
from robot_audition.io.files.atomic import write_text
from robot_audition.io.files.csv_table import MISSING_VALUES, Table, format_csv, read_table
from robot_audition.io.files.text import normalize_name, parse_number, validate_file
from robot_audition.single_mic.labels import Pose, Position

MAX_ROWS, MAX_BYTES = 100_000, 50e6
MAX_NAME_LENGTH, MAX_DISTANCE_M = 100, 30.0
MAX_RADIANS = 6.3
COLUMNS = ("file", "place", "position_deg", "distance_m", "orientation_deg", "recording")
ALIASES = {
    **dict.fromkeys(["filename", "file_name", "path"], "file"),
    **dict.fromkeys(["position", "position_degrees", "azimuth_deg"], "position_deg"),
    **dict.fromkeys(["orientation", "orientation_degrees"], "orientation_deg"),
    "distance": "distance_m",
}


@dataclass(frozen=True)
class ManifestEntry:
    file: str  # as the user wrote it
    path: Path
    location: str  # names the row, for messages
    pose: Pose | None = None
    recording: str = ""  # the same for rows that were cut from one recording


def read_unlabelled_manifest(path: Path) -> list[ManifestEntry]:
    """The rows of a manifest, whose labels are not needed."""
    return _parse_entries(_read_manifest_table(path))


def read_manifest(path: Path) -> list[ManifestEntry]:
    """The labelled rows of a manifest. A row that is there twice counts once."""
    table = _read_manifest_table(path)
    if "place" not in table and "position_deg" not in table:
        raise InputError(f"{path} has no column position_deg or place: add one to its header")
    for column in set(table.columns) - set(COLUMNS):
        if column.startswith(("ori", "posi")):  # or the model would silently lack that label
            raise InputError(
                f"{path} has the column {column}: name it position_deg or orientation_deg, "
                "and give degrees"
            )
    entries = _parse_entries(table)
    cells = [
        table.read_strings(name) if name in table else [""] * len(entries) for name in COLUMNS[1:]
    ]
    _validate_positions(entries, cells[1])
    parser = PoseParser()
    by_path: dict[Path, ManifestEntry] = {}
    for entry, *labels, recording in zip(entries, *cells, strict=True):
        pose, file = parser.parse_pose(entry.location, *labels), entry.path.resolve()
        labelled = ManifestEntry(
            entry.file, entry.path, entry.location, pose, recording or str(file)
        )
        if (first := by_path.setdefault(file, labelled)).pose != pose:
            raise InputError(
                f"{entry.location}: {entry.file} is '{pose}' here and '{first.pose}' in "
                f"{first.location}: give each file one label"
            )
    poses = {entry.pose for entry in by_path.values() if entry.pose}
    _validate_degrees(path, "position_deg", {pose.position.azimuth_deg for pose in poses})
    _validate_degrees(path, "orientation_deg", {pose.orientation_deg for pose in poses})
    return list(by_path.values())


def write_manifest(path: Path, rows: Sequence[tuple[str, Pose]]) -> None:
    write_text(
        path, format_csv(COLUMNS[:-1], [(file, *_format_pose_cells(pose)) for file, pose in rows])
    )


def _validate_positions(entries: Sequence[ManifestEntry], cells: Sequence[str]) -> None:
    """Among degrees, `about 40` or `#REF!` is a malformed number and not a position's name."""
    if any(parse_number(cell) is not None for cell in cells):
        for entry, cell in zip(entries, cells, strict=True):
            if re.search(r"[\d#]|^inf(inity)?$", cell, re.IGNORECASE):
                _parse_number_cell(entry.location, "position_deg", cell)


def _validate_degrees(path: Path, column: str, values: set[float | None]) -> None:
    """Classes that all lie within a few degrees, at fractional angles, are in radians."""
    angles = sorted(value for value in values if value is not None)
    is_fractional = any(not angle.is_integer() for angle in angles)
    if len(angles) > 1 and is_fractional and max(map(abs, angles)) <= MAX_RADIANS:
        raise InputError(
            f"{path}: {column} runs only from {angles[0]:g} to {angles[-1]:g}, which looks like "
            "radians: multiply it by 57.3 to give degrees"
        )


def _format_pose_cells(pose: Pose) -> list[str]:
    position = pose.position
    numbers = (position.azimuth_deg, position.distance_m, pose.orientation_deg)
    return [
        position.name * position.is_named,
        *("" if number is None else f"{number:.12g}" for number in numbers),
    ]


def _read_manifest_table(path: Path) -> Table:
    validate_file(path, MAX_BYTES)
    return read_table(path, needs=["file"], aliases=ALIASES)


def _parse_entries(table: Table) -> list[ManifestEntry]:
    files = table.read_strings("file")
    if not 0 < len(files) <= MAX_ROWS:
        raise InputError(f"{table.path} has {len(files):,} rows: give from 1 to {MAX_ROWS:,}")
    entries = []
    for line, file in zip(table.get_line_numbers(), files, strict=True):
        location, path = f"{table.path}, line {line}", table.path.parent / file
        if not file:
            raise InputError(f"{location} names no file: fill it in, or delete the row")
        if not path.is_file():
            path = table.path.parent / file.replace("\\", "/")  # as Windows writes it
        if not path.is_file():
            raise InputError(
                f"{location}: there is no file {file}: give its path from the manifest's directory"
            )
        entries.append(ManifestEntry(file, path, location))
    return entries


class PoseParser:
    """Reads labels so that all spellings of one position or angle make one class."""

    def __init__(self, known: Sequence[tuple[str, Pose]] = ()) -> None:
        self._positions: dict[object, tuple[Position, str]] = {}
        self._orientations: dict[float, float] = {}
        self._has_orientation: dict[Position, tuple[bool, str]] = {}
        for location, pose in known:
            self.parse_pose(location, *_format_pose_cells(pose))

    def parse_pose(
        self, location: str, name: str, position: str, distance: str, orientation: str
    ) -> Pose:
        parsed_position = self._parse_position(
            location, name, position, _parse_number_cell(location, "distance_m", distance)
        )
        orientation_deg = _parse_angle_cell(location, "orientation_deg", orientation)
        has_orientation, first = self._has_orientation.setdefault(
            parsed_position, (orientation_deg is not None, location)
        )
        if has_orientation != (orientation_deg is not None):
            raise InputError(
                f"{location if has_orientation else first} has no orientation_deg, but other "
                f"rows of the position {parsed_position.name} have: give it in all or in none"
            )
        return Pose(
            parsed_position,
            None
            if orientation_deg is None
            else self._orientations.setdefault(orientation_deg % 360, orientation_deg),
        )

    def _parse_position(
        self, location: str, name: str, position: str, distance_m: float | None
    ) -> Position:
        if (
            not name
            and position.casefold() not in MISSING_VALUES
            and parse_number(position) is None
        ):
            if not normalize_name(position)[:1].isalpha():  # a mistyped number, not a name
                _parse_number_cell(location, "position_deg", position)
            name, position = position, ""
        azimuth = _parse_angle_cell(location, "position_deg", position)
        if distance_m is not None and not 0 < distance_m <= MAX_DISTANCE_M:
            raise InputError(
                f"{location}: distance_m is {distance_m:g}: "
                f"expected metres above 0, up to {MAX_DISTANCE_M:g}"
            )
        name = " ".join(re.sub("^'(?=[-+=@])", "", name).split())  # undoes the formula escape
        if len(name) > MAX_NAME_LENGTH:
            raise InputError(
                f"{location}: place has {len(name)} characters: expected at most {MAX_NAME_LENGTH}"
            )
        if name:
            parsed_position, key = (
                Position(name, azimuth, distance_m),
                unicodedata.normalize("NFKC", name).casefold().rstrip("."),
            )
        elif azimuth is not None:
            parsed_position, key = Position.from_azimuth(azimuth, distance_m), f"{azimuth % 360:g}"
        else:
            raise InputError(f"{location} has no position: give degrees or a name")
        first, first_location = self._positions.setdefault(key, (parsed_position, location))
        if (name and azimuth not in (None, first.azimuth_deg)) or distance_m not in (
            None,
            first.distance_m,
        ):
            raise InputError(
                f"{location}: the position {parsed_position.name} has another angle or distance "
                f"in {first_location}: "
                "correct it, or give each position its own name in a column `place`"
            )
        return first


def _parse_number_cell(location: str, column: str, cell: str) -> float | None:
    if cell.casefold() in MISSING_VALUES:
        return None
    if (value := parse_number(cell)) is None or not math.isfinite(value):
        raise InputError(f"{location}: {column} is {cell[:40]!r}: give a plain number")
    return value + 0.0  # -0 is 0


def _parse_angle_cell(location: str, column: str, cell: str) -> float | None:
    value = _parse_number_cell(location, column, cell)
    if value is not None and abs(value) > 360:
        raise InputError(f"{location}: {column} is {cell}: give degrees from -360 to 360")
    return value

"""Selection of the columns of a motion log that give time, orientation, gravity and position."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from robot_audition.errors import InputError
from robot_audition.io.files.csv_table import Table, find_table, find_unnamed_table
from robot_audition.io.files.pose.headings import (
    Column,
    find_source_index,
    is_unit,
    parse_column_option,
    parse_header,
    parse_heading,
)
from robot_audition.io.files.text import parse_number

# The quantities that can give the head's rotation, in order of preference, and the required axes.
ROTATION_AXES = {"yaw": [""], "quaternion": list("xyzw"), "gyro": ["z"]}
# Of several vectors of one quantity, the one with such a name is the head's.
_PLAIN_NAMES = {"time", "yaw", "head_yaw", "q", "gyro"}
type Vector = dict[str, Column]  # by axis


@dataclass(frozen=True)
class Layout:
    table: Table
    columns: list[Column]

    def find_vectors(self, quantity: str, axes: Sequence[str]) -> list[Vector]:
        """Return each group of columns that has `quantity`, one name and all of `axes`."""
        vectors: dict[str, Vector] = {}
        for column in self.columns:
            if column.quantity != quantity:
                continue
            first = vectors.setdefault(column.name, {}).setdefault(column.axis, column)
            if first is not column and first.unit == column.unit:
                raise InputError(
                    f"{self.table.path} has 2 columns named {column.heading}: choose one by its "
                    "number with --pose-columns"
                )
            if first.scale is None:  # the same quantity again, now with a unit
                vectors[column.name][column.axis] = column
        return [vector for vector in vectors.values() if set(axes) <= set(vector)]

    def find_rotation(self, quantity: str) -> Vector | None:
        """Return the head's columns for `quantity`, which is a key of ROTATION_AXES."""
        vectors = self.find_vectors(quantity, ROTATION_AXES[quantity])
        if quantity == "yaw":  # degrees and radians are both common, so a unit is required
            vectors = [vector for vector in vectors if vector[""].scale]
        for is_preferred in (
            lambda column: column.name in _PLAIN_NAMES,
            lambda column: "head" in column.prefix.split("_"),
        ):
            vectors = [v for v in vectors if is_preferred(get_first_column(v))] or vectors
        if len(vectors) > 1:
            candidates = [vector[ROTATION_AXES[quantity][-1]].heading for vector in vectors]
            example = {"yaw": "yaw[deg]", "quaternion": "qx=...,qy=...,qz=...,qw", "gyro": "gyro_z"}
            raise InputError(
                f"{self.table.path} has {len(vectors)} sources of the head's {quantity} "
                f"({', '.join(candidates)[:200]}): choose one, as in "
                f"--pose-columns '{example[quantity]}={candidates[0]}'"
            )
        return vectors[0] if vectors else None

    def find_companions(self, quantity: str, axes: Sequence[str], rotation: Vector) -> list[Vector]:
        """Return the vectors of `quantity` that come from the source of `rotation`."""
        prefix = get_first_column(rotation).prefix
        vectors = self.find_vectors(quantity, axes)
        own = [vector for vector in vectors if get_first_column(vector).prefix == prefix]
        return own or [v for v in vectors if get_first_column(v).prefix in ("", "head")]

    def list_time_columns(self, rotation: Vector) -> list[Vector]:
        """Return the time columns, those of the source of `rotation` first.

        A stamp that is split in seconds and nanoseconds has the key "fraction" beside "".
        """
        columns = [column for column in self.columns if column.quantity == "time"]
        name = get_first_column(rotation).name
        columns.sort(key=lambda c: (-_count_common_words(c.name, name), c.name != "time"))
        vectors: dict[str, Vector] = {}
        for column in columns:
            first = vectors.setdefault(column.name, {}).setdefault("", column)
            if {first.scale, column.scale} == {1.0, 1e-9} and "sec" in column.unit:
                fraction, seconds = sorted((first, column), key=lambda each: each.scale or 0)
                vectors[column.name] = {"": seconds, "fraction": fraction}
        return list(vectors.values())

    def format_missing_rotation_error(self) -> str:
        path = self.table.path
        if vectors := self.find_vectors("yaw", [""]):
            heading = vectors[0][""].heading
            return (
                f"{path}: {heading} states no known unit: name it yaw_deg (degrees) or yaw_rad, "
                f"or give --pose-columns 'yaw[deg]={heading}'"
            )
        return (
            f"{path} has the columns {', '.join(self.table.columns)[:200]}: beside time, expected "
            "yaw_deg (degrees), gyro_z (rad/s), or qx, qy, qz, qw. Name them, as in "
            "--pose-columns 'time[ms]=HEADING,gyro_z[deg/s]=HEADING'"
        )


def get_first_column(vector: Vector) -> Column:
    return next(iter(vector.values()))


def _count_common_words(first: str, second: str) -> int:
    pairs = zip(first.split("_"), second.split("_"), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def read_layout(path: Path, column_option: str | None) -> Layout:
    """Read the header of `path`. The entries of `column_option` override what it says."""
    entries = parse_column_option(column_option or "")

    def score_header(headings: Sequence[str]) -> int:
        columns = _apply_entries(parse_header(headings, path.stem), entries, headings)
        # A column that is given by number is found in any line, so it does not mark the header.
        named_count = len(columns) - sum(source.isdecimal() for _, source in entries)
        has_time = any(column.quantity == "time" for column in columns)
        return max(named_count, 0) if has_time else 0

    if (
        all(source.isdecimal() for _, source in entries)
        and any(column.quantity == "time" for column, _ in entries)
        and any(column.quantity in ROTATION_AXES for column, _ in entries)
    ):
        table = find_unnamed_table(path)
    else:
        expected = "time. Otherwise name the columns, as in --pose-columns time,yaw_deg"
        table = _merge_unit_row(find_table(path, score_header, expected))
    for _, source in entries:
        if find_source_index(source, table.columns) is None:
            raise InputError(
                f"{path} has no column {source!r}, which --pose-columns names: "
                f"its columns are {', '.join(table.columns)[:200]}"
            )
    return Layout(
        table, _apply_entries(parse_header(table.columns, path.stem), entries, table.columns)
    )


def _merge_unit_row(table: Table) -> Table:
    """Move the cells of a row of units under the header into the headings."""
    line_number, cells = next(table.iter_rows(), (0, []))
    units = [cell.strip("()[]") for cell in cells]
    if any(parse_number(cell) is not None for cell in cells) or not any(map(is_unit, units)):
        return table
    headings = tuple(
        f"{heading} ({unit})"
        if unit and not ((c := parse_heading(heading)) and c.unit)
        else heading
        for heading, unit in zip(table.columns, units, strict=False)
    )
    return replace(table, columns=headings, header_line=line_number)


def _apply_entries(
    columns: list[Column], entries: list[tuple[Column, str]], headings: Sequence[str]
) -> list[Column]:
    explicit = []
    for column, source in entries:
        if (index := find_source_index(source, headings)) is not None:
            stated = next((c for c in columns if c.index == index), column)
            if not column.unit and stated.quantity == column.quantity:
                column = replace(column, unit=stated.unit, scale=stated.scale)
            explicit.append(replace(column, index=index, heading=headings[index]))
    overridden = {column.quantity for column in explicit}
    if overridden & set(ROTATION_AXES):
        overridden |= {*ROTATION_AXES, "gravity"}
    indices = {column.index for column in explicit}
    return explicit + [
        c for c in columns if c.quantity not in overridden and c.index not in indices
    ]

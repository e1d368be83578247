"""Reading and writing of CSV tables.

A regular table is parsed in C by numpy. Any other is parsed row by row, with the same result.
"""

import csv
import io
import math
import re
import warnings
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from robot_audition.errors import InputError
from robot_audition.io.files.text import normalize_name, open_text, parse_number

MAX_BYTES = 2e9  # a day of quaternions at 200 Hz takes 1 GB
MAX_TITLE_LINES = 100
MAX_HEADER_CHARACTERS = 100_000
TAIL_LINE_COUNT = 20  # rows with which an unterminated last row is compared
SEPARATORS = ",;\t| "
MISSING_VALUES = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_COMMENT = re.compile(r"#(\s|#|$)")  # and not a file named #1.wav
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_NUMERIC_LINE = re.compile(r"[\d\s.,;|eE+-]*")
_FRACTION = re.compile(r"[.,](\d*)$")


@dataclass(frozen=True)
class Table:
    """The layout of a table. Cells are read from the file on request."""

    path: Path
    columns: tuple[str, ...]
    separator: str
    header_line: int  # from 1; 0 if there is no header
    last_line: int | None = None  # None reads to the end of the file

    def __contains__(self, column: str) -> bool:
        return column in self.columns

    def get_line_numbers(self) -> list[int]:
        """Return the line number of each row, for error messages."""
        return [line_number for line_number, _ in self.iter_rows()]

    def read_strings(self, column: str | int) -> list[str]:
        index = self._get_column_index(column)
        return [cells[index] for _, cells in self.iter_rows()]

    def read_numbers(self, *columns: str | int) -> np.ndarray:
        """Read columns, by name or index, as (rows, columns) with NaN for an empty cell."""
        indices = [self._get_column_index(column) for column in columns]
        # Naming every column makes a row of another length an error. Unused ones take one byte.
        dtype = [(f"c{k}", "f8" if k in indices else "S1") for k in range(len(self.columns))]
        with open_text(self.path, MAX_BYTES) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # loadtxt warns of a table with no rows
            try:
                rows = np.loadtxt(
                    islice(file, self.header_line, self.last_line),
                    dtype=dtype,
                    delimiter=None if self.separator == " " else self.separator,
                    comments=None,
                    quotechar='"',
                    ndmin=1,
                )
            except ValueError:
                return self._parse_irregular_numbers(indices)
        return np.column_stack([rows[f"c{k}"] for k in indices])

    def iter_rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the line number and the cells of each row, padded to the header's width."""
        width, skipped_count = len(self.columns), max(self.header_line - 1, 0)
        header: list[str] | None = None if self.header_line else []
        with open_text(self.path, MAX_BYTES) as file:
            lines = (
                line.strip("\n ") + "\n" for line in islice(file, skipped_count, self.last_line)
            )
            reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
            try:
                for row in reader:
                    line_number = skipped_count + reader.line_num
                    cells = [cell.strip() for cell in row]
                    header = cells if header is None else header
                    # Concatenated logs repeat their header.
                    if cells == header or not any(cells) or _COMMENT.match(cells[0]):
                        continue
                    if any(cells[width:]):
                        raise InputError(
                            f"{self.path}, line {line_number} has {len(cells)} cells under {width} "
                            "headings: with decimal commas, separate the cells by semicolons"
                        )
                    yield line_number, cells + [""] * (width - len(cells))
            except csv.Error as error:
                raise InputError(f"{self.path}: {error}: look for a stray quote") from None

    def drop_truncated_row(self) -> "Table":
        """Return the table without its last row if the writer stopped within that row.

        Such a row has no line terminator, and has fewer cells than the rows before it, or a last
        number that is incomplete or has fewer decimals than any of theirs.
        """
        with self.path.open("rb") as binary_file:
            binary_file.seek(-1, io.SEEK_END)
            if binary_file.read() in b"\r\n":
                return self
        with open_text(self.path, MAX_BYTES) as file:
            lines = islice(enumerate(file, 1), self.header_line, None)
            tail = deque(((n, line) for n, line in lines if line.strip()), TAIL_LINE_COUNT)
        if len(tail) < 2:
            return self
        line_number, last_line = tail[-1]
        if "\0" not in last_line:  # a power cut leaves NUL bytes in place of unwritten data
            *previous_rows, last_row = (_split_cells(line, self.separator) for _, line in tail)
            if len(last_row) >= min(map(len, previous_rows)) and (
                _count_decimals(last_row[-1]) >= min(_count_decimals(r[-1]) for r in previous_rows)
            ):
                return self
        return replace(self, last_line=line_number - 1)

    def _parse_irregular_numbers(self, indices: Sequence[int]) -> np.ndarray:
        values = array("d")
        has_point, has_comma, ambiguous_cell = False, False, ""
        for line_number, cells in self.iter_rows():
            for index in indices:
                cell = cells[index]
                value = math.nan if cell.casefold() in MISSING_VALUES else parse_number(cell)
                if value is None:
                    raise InputError(
                        f"{self.path}, line {line_number}: {self.columns[index]} is "
                        f"{cell[:40]!r}: give a plain number"
                    )
                if not _THOUSANDS.fullmatch(cell):
                    has_point, has_comma = has_point or "." in cell, has_comma or "," in cell
                elif not ambiguous_cell:
                    ambiguous_cell = f"line {line_number}: {self.columns[index]} is {cell!r}"
                values.append(value)
        if ambiguous_cell and not has_comma and (has_point or self.separator == ","):
            raise InputError(
                f"{self.path}, {ambiguous_cell}, whose comma may mark decimals or thousands: "
                "use a decimal point and no thousands separator"
            )
        return np.array(values).reshape(-1, len(indices))

    def _get_column_index(self, column: str | int) -> int:
        if isinstance(column, int):
            return column
        if (count := self.columns.count(column)) != 1:
            raise InputError(
                f"{self.path} has {count} columns named {column}, and needs one: "
                f"its header is {', '.join(self.columns)[:200]}"
            )
        return self.columns.index(column)


def _split_cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line.strip("\n ")], delimiter=separator, skipinitialspace=True), [])


def _count_decimals(cell: str) -> int:
    """Return the number of digits after the decimal mark, or -1 if `cell` is not a number."""
    if parse_number(cell) is None:
        return -1
    return len(match[1]) if (match := _FRACTION.search(cell.strip())) else 0


def _read_first_lines(path: Path) -> list[str]:
    with open_text(path, MAX_BYTES) as file:
        lines = [file.readline(MAX_HEADER_CHARACTERS) for _ in range(MAX_TITLE_LINES)]
    if any("\0" in line.rstrip("\0") for line in lines):
        raise InputError(f"{path} is not UTF-8 text: save it as CSV in UTF-8")
    return lines


def find_table(
    path: Path, score_header: Callable[[Sequence[str]], int], expected_header: str
) -> Table:
    """Find the line and the separator whose cells have the highest positive `score_header`.

    `columns` holds the headings as written. `expected_header` completes the error message.
    """
    lines = _read_first_lines(path)
    scores: dict[Table, int] = {}
    for line_number, line in enumerate(lines, 1):
        for separator in "" if _NUMERIC_LINE.fullmatch(line) else SEPARATORS:
            cells = _split_cells(line.removeprefix("# "), separator)  # as numpy.savetxt writes it
            headings = tuple(cell.strip() for cell in cells)
            if score := score_header(headings):
                scores[Table(path, headings, separator, line_number)] = score
    if not scores:
        first_line = next((line.strip() for line in lines if line.strip()), "")
        raise InputError(
            f"{path} starts {first_line[:60]!r} and needs a header row that names {expected_header}"
        )

    # A title may contain a column's name too, but the rows below it have another width.
    def score_layout(table: Table) -> tuple[bool, int, bool, bool]:
        next_line = next((line for line in lines[table.header_line :] if line.strip()), "")
        has_same_width = len(_split_cells(next_line, table.separator)) == len(table.columns)
        precedes_header = any(
            other.header_line == table.header_line + 1 and other.columns != table.columns
            for other in scores
        )
        is_delimited = table.separator != " " and len(table.columns) > 1
        fits_rows = has_same_width and not precedes_header
        return is_delimited or has_same_width, scores[table], is_delimited, fits_rows

    return max(scores, key=score_layout)


def find_unnamed_table(path: Path) -> Table:
    """Find the first row of numbers. The columns are named by their numbers, from 1."""
    for index, line in enumerate(_read_first_lines(path)):
        # The comma comes last, since it is also a decimal mark.
        separator = next((each for each in ";\t|," if each in line), " ")
        cells = _split_cells(line, separator)
        if 2 * sum(parse_number(cell) is not None for cell in cells) >= len(cells) > 1:
            columns = tuple(f"column {number}" for number in range(1, len(cells) + 1))
            return Table(path, columns, separator, index)
    raise InputError(f"{path} has no row of numbers in its first {MAX_TITLE_LINES} lines")


def read_table(path: Path, needs: Sequence[str], aliases: Mapping[str, str] | None = None) -> Table:
    """Find the header that names all of `needs`, under any title rows.

    Column names are converted to snake case, and then through `aliases`.
    """

    def normalize_headings(headings: Sequence[str]) -> tuple[str, ...]:
        return tuple((aliases or {}).get(name, name) for name in map(normalize_name, headings))

    table = find_table(
        path, lambda headings: set(needs) <= set(normalize_headings(headings)), ", ".join(needs)
    )
    return replace(table, columns=normalize_headings(table.columns))


def escape_cell(text: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate `text` as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and parse_number(text) is None
    return f"'{text}" if is_formula else text


def format_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    for row in (header, *rows):
        writer.writerow(escape_cell(cell) if isinstance(cell, str) else cell for cell in row)
    return buffer.getvalue()

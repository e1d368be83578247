"""Opening of text files, and parsing of the numbers and names in them."""

import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from robot_audition.errors import InputError

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_PUNCTUATION_TRANSLATION = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", ",": "."})
_JOINERS = "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}"  # spelling in Indic scripts and Persian
MAX_FILE_STEM_BYTES = 180  # file systems allow 255, and callers add a prefix and a suffix


def validate_file(path: Path, max_bytes: float = math.inf) -> None:
    """Raise InputError unless `path` is a regular file of 1 to `max_bytes` bytes."""
    if not path.exists():
        raise InputError(f"{path} does not exist: check the name")
    if not path.is_file():
        raise InputError(f"{path} is not a regular file: give a file")
    size = path.stat().st_size
    if not size:
        raise InputError(f"{path} is empty: check how it was saved")
    if size > max_bytes:
        raise InputError(
            f"{path} holds {size / 1e6:,.0f} MB, over the limit of {max_bytes / 1e6:,.0f} MB: "
            "check that it is the right file"
        )


@contextmanager
def open_text(path: Path, max_bytes: float) -> Iterator[TextIO]:
    """Open a UTF-8 file. Read and decode errors in the block become InputError."""
    validate_file(path, max_bytes)
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}): check the file") from None


def parse_number(text: str) -> float | None:
    """Parse a number that may have a decimal comma or a degree sign. Return None for other text."""
    normalized = text.strip().removesuffix("°").rstrip().translate(_PUNCTUATION_TRANSLATION)
    return float(normalized) if _NUMBER.fullmatch(normalized) else None


def normalize_name(text: str) -> str:
    """Convert a key or a column name to snake case: `Yaw (deg)` becomes `yaw_deg`."""
    return "_".join(re.findall(r"[^\W_]+", text.casefold()))


def is_printable(text: str) -> bool:
    """Return whether `text` is free of control characters, counting joiners as printable."""
    return all(character.isprintable() or character in _JOINERS for character in text)


def replace_surrogates(text: str) -> str:
    """Replace the undecodable bytes of file names in `text` with U+FFFD, so that it encodes."""
    return re.sub("[\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", text)


def make_file_stem(name: str) -> str:
    """Convert a speaker's `name` to a file stem, keeping letters, combining marks and digits."""
    characters = (
        character if unicodedata.category(character)[0] in "LMN" or character == "-" else "_"
        for character in name
    )
    stem = re.sub("_+", "_", "".join(characters))
    return stem.encode()[:MAX_FILE_STEM_BYTES].decode(errors="ignore") or "_"

"""Speaker turns in RTTM, the exchange format of diarization tools."""

import math
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from robot_audition.errors import InputError
from robot_audition.io.files.text import open_text, parse_number
from robot_audition.tracking.outputs import Speaker, Turn

MAX_BYTES = 100e6  # over a million turns
NAME_INDEX = 7
_UNSET_VALUES = {"<na>", "n/a", "-"}


def format_rttm_field(text: str) -> str:
    """Convert `text` to one field: RTTM splits on white space and has no quoting."""
    return "_".join(text.split()) or "_"


def format_rttm(turns: Iterable[Turn], recording_name: str, time_origin: float = 0.0) -> str:
    """Format one line for each turn, with times counted from `time_origin`."""
    return "".join(
        f"SPEAKER {format_rttm_field(recording_name)} 1 {max(turn.start - time_origin, 0):.3f} "
        f"{turn.end - turn.start:.3f} <NA> <NA> {format_rttm_field(turn.speaker.name)} <NA> <NA>\n"
        for turn in turns
    )


def read_rttm(path: Path) -> list[Turn]:
    """Read the turns, sorted by start. Speakers are numbered in order of appearance.

    An empty file has no turns. Spaces in a speaker's name become underscores, as in `format_rttm`.
    """
    if path.is_file() and not path.stat().st_size:
        return []
    entries, recording_names, has_other_lines = [], set(), False
    with open_text(path, MAX_BYTES) as file:
        for line_number, fields in enumerate(map(str.split, file), 1):
            if not fields or "SPEAKER" not in fields[0].upper() or fields[0][0] in ";#":
                has_other_lines |= bool(fields) and not fields[0].startswith((";", "#"))
                continue
            fields = _join_recording_name(fields)
            start, duration = (
                map(parse_number, fields[3:5]) if len(fields) > NAME_INDEX else (None, None)
            )
            if start is None or duration is None or not 0 <= duration < math.inf - abs(start):
                raise InputError(
                    f"{path}, line {line_number}: expected "
                    "`SPEAKER FILE 1 START DURATION <NA> <NA> NAME`, with times in seconds"
                )
            recording_names.add(fields[1])
            entries.append((start, start + duration, tuple(fields[NAME_INDEX:])))
    if has_other_lines and not entries:
        raise InputError(f"{path} has no SPEAKER lines: give an RTTM file")
    if len(recording_names) > 1:
        raise InputError(f"{path} holds {len(recording_names)} recordings: keep the lines of one")
    # In `Speaker 2 <NA>` the 2 could be a confidence, unless another line has no such field.
    trailing_counts = {words: _count_trailing_fields(words) for *_, words in entries}
    min_trailing_count = min(trailing_counts.values(), default=0)
    speakers: dict[str, Speaker] = {}
    turns = []
    for start, end, words in entries:
        name_words = words[: len(words) - min_trailing_count]
        name = "_".join([name_words[0], *takewhile(_is_name_word, name_words[1:])])
        turns.append(Turn(speakers.setdefault(name, Speaker(len(speakers), name)), start, end))
    return sorted(turns, key=lambda turn: turn.start)


def _join_recording_name(fields: list[str]) -> list[str]:
    """Rejoin a recording's name that has spaces. The two unset fields follow the duration."""
    for index in range(6, len(fields) - 2):
        if fields[index].casefold() == fields[index + 1].casefold() == "<na>":
            if parse_number(fields[index - 1]) is not None and "<NA>" not in fields[:index]:
                return [fields[0], "_".join(fields[1 : index - 3]), *fields[index - 3 :]]
            break
    return fields


def _is_name_word(field: str) -> bool:
    return field.casefold() not in _UNSET_VALUES and (
        field.isdecimal() or parse_number(field) is None
    )


def _count_trailing_fields(fields: Sequence[str]) -> int:
    """Count the last of `fields` that can be a confidence and a look-ahead time, not a name."""
    candidates = reversed(fields[1:][-2:])
    return len(
        list(
            takewhile(
                lambda f: f.casefold() in _UNSET_VALUES or parse_number(f) is not None, candidates
            )
        )
    )

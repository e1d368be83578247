"""The rule that reads the headings of a motion log: `[prefix] quantity [axis] [unit]`.

A heading is split into words at punctuation and at camel case. So `gyro_z`, `Gyroscope z (deg/s)`,
`/imu/angular_velocity/z`, `w_RS_S_z [rad s^-1]` and `gyroRotationZ(rad/s)` all name one quantity.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from robot_audition.errors import InputError
from robot_audition.io.files.text import normalize_name

EULER_ANGLES = ("yaw", "pitch", "roll")
_DEGREE = math.pi / 180
_TIME_UNITS = {
    "s|secs?|seconds?": 1.0,
    "ms|msecs?|millis|milliseconds?": 1e-3,
    "[uμ]s|usecs?|micros|microseconds?": 1e-6,
    "ns|nsecs?|nanos|nanosecs?|nanoseconds?": 1e-9,
}
_ANGLE_UNITS = {"deg|degrees?": _DEGREE, "rads?|radians?": 1.0}
_PER_SECOND = "_(per_)?(s|sec|second)(_1)?"
_RATE_UNITS = {
    f"dps|(deg|degrees?)({_PER_SECOND})?": _DEGREE,
    f"(rads?|radians?)({_PER_SECOND})?": 1.0,
    "mdps": _DEGREE / 1000,
    "rpm": math.tau / 60,
}
_LENGTH_UNITS = {"m|meters?|metres?": 1.0, "cm": 1e-2, "mm": 1e-3}
# Each quantity's names and its units, as patterns over snake case. The first match counts.
_QUANTITIES: dict[str, tuple[str, dict[str, float]]] = {
    "time": ("(time_?)?stamp|(date_?)?time|(seconds_)?elapsed|^ts?$", _TIME_UNITS),
    "gyro": (
        "gyro?|gyroscope|angular|ang_vel|rotation_rate|omega|^g$|^w(_rs_s)?$",
        _RATE_UNITS,
    ),
    "gravity": (
        "gravity|acc|accel|acceleration|accelerometer|^a(_rs_s)?$",
        {"m_s_?[2²]|m_?g|g": 1.0},  # only its direction is used
    ),
    "quaternion": ("quat|quaternion|orientation|rotation|q$|^q_rs$", {}),
    "position": ("pos|position|translation|^[pt]$|^p_rs_r$|(?<=^head)$", _LENGTH_UNITS),
    **{angle: (f"{angle}(_angle)?$", _ANGLE_UNITS) for angle in EULER_ANGLES},
}
# Headings with these words hold a statistic or a command, not the measurement.
_EXCLUDED = re.compile(
    r"(^|_)(bias|cov|covariance\d*|var|variance|std|sigma|err|error|accuracy|cmd|command|"
    r"target|setpoint|desired|offset|delta|zone|angular_acceleration)(_|$)"
)
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]\s*$")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_JOINED_AXIS = re.compile(r"(^|_)([agwqtp]|gyro?|acc|accel|quat|pos)([wxyz])(?=_|$)")
_ANY_UNIT = "|".join(unit for _, units in _QUANTITIES.values() for unit in units)
_UNIT_SUFFIX = re.compile(f"(.+?)_(?:in_)?({_ANY_UNIT})")
MAX_HEADING_CHARACTERS = 200


@dataclass(frozen=True)
class Column:
    """The meaning of one column."""

    index: int
    heading: str  # as written in the file
    quantity: str  # a key of _QUANTITIES
    axis: str  # w, x, y, z, or empty for time and Euler angles
    name: str  # the heading in snake case without axis and unit; equal within one vector
    prefix: str  # the words before the quantity, such as a topic
    unit: str  # as stated, in snake case; empty if none
    scale: float | None  # from the unit to SI; None if the unit is absent or unknown
    sign: float = 1.0
    is_explicit: bool = False  # named by --pose-columns


def parse_heading(heading: str, index: int = 0, file_stem: str = "") -> Column | None:
    """Return the meaning of `heading`, or None if it names no quantity that is read.

    A bare axis takes its quantity from its unit, or else from `file_stem`, as in `Gyroscope.csv`.
    """
    text = heading[:MAX_HEADING_CHARACTERS].replace("°", " deg ").replace("º", " deg ")
    unit = ""
    if brackets := _BRACKETS.search(text):
        text, unit = text[: brackets.start()], normalize_name(brackets[1])
    name = _JOINED_AXIS.sub(r"\1\2_\3", normalize_name(_CAMEL_CASE.sub(" ", text)))
    if not unit and (suffix := _UNIT_SUFFIX.fullmatch(name)):
        name, unit = suffix[1], suffix[2]
    if not unit and _get_scale(name, _TIME_UNITS) and len(name) > 2:  # such as Arduino's `millis`
        name, unit = "time", name
    if _EXCLUDED.search(name):
        return None
    name = re.sub("yaw_(rate|velocity)$", "gyro_z", name)
    name, axis = _split_axis(name)
    if axis and not name:
        name = _infer_quantity(unit) or normalize_name(_CAMEL_CASE.sub(" ", file_stem))
        if not re.search("gyro|^position$", name):
            return None
    for quantity, (pattern, units) in _QUANTITIES.items():
        has_axis = quantity not in ("time", *EULER_ANGLES)
        match = re.search(f"(?:^|_|(?<=head))(?:{pattern})(?=_|$)", name)
        if match and has_axis == bool(axis):
            prefix = name[: match.start()]
            return Column(
                index, heading, quantity, axis, name, prefix, unit, _get_scale(unit, units)
            )
    return None


def is_unit(text: str) -> bool:
    return bool(re.fullmatch(_ANY_UNIT, normalize_name(text)))


def _split_axis(name: str) -> tuple[str, str]:
    words = name.split("_")
    if words[-1] in ("w", "x", "y", "z"):
        return "_".join(words[:-1]), words[-1]
    if words[0] in ("x", "y", "z"):
        return "_".join(words[1:]), words[0]
    return name, ""


def _get_scale(unit: str, units: dict[str, float]) -> float | None:
    return next((scale for pattern, scale in units.items() if re.fullmatch(pattern, unit)), None)


def _infer_quantity(unit: str) -> str:
    if _get_scale(unit, _LENGTH_UNITS):
        return "position"
    return "gyro" if _get_scale(unit, _RATE_UNITS) and not _get_scale(unit, _ANGLE_UNITS) else ""


def parse_header(headings: Sequence[str], file_stem: str = "") -> list[Column]:
    columns = (parse_heading(heading, index, file_stem) for index, heading in enumerate(headings))
    return [column for column in columns if column]


def parse_column_option(option: str) -> list[tuple[Column, str]]:
    """Parse `--pose-columns` into each entry's meaning and its source: a heading or a number.

    An entry is `MEANING=SOURCE`, or `MEANING` alone for the column at the entry's own position.
    MEANING is a heading by this module's rule. A minus before SOURCE negates the column.
    """
    entries = []
    for number, entry in enumerate(option.split(","), 1):
        meaning, _, source = (part.strip() for part in entry.partition("="))
        if meaning in ("", "_"):
            continue
        column = parse_heading(meaning)
        if not column or (column.unit and column.scale is None):
            raise InputError(
                f"--pose-columns has {meaning[:40]!r}: expected time, yaw, pitch, roll, qw to qz, "
                "gyro_x to gyro_z, accel_x to accel_z or x_m to z_m, with any unit in brackets, "
                "as in 'time[ms]=stamp,gyro_z[deg/s]=-wy'"
            )
        sign = -1.0 if source.startswith("-") else 1.0
        column = replace(column, name=column.quantity, prefix="", sign=sign, is_explicit=True)
        entries.append((column, source.removeprefix("-") or str(number)))
    return entries


def find_source_index(source: str, headings: Sequence[str]) -> int | None:
    """Return the index of the column that `source` names, by heading or by number from 1."""
    if source.isdecimal():
        return int(source) - 1 if 1 <= int(source) <= len(headings) else None
    for candidates in (headings, [_BRACKETS.sub("", heading) for heading in headings]):
        names = [normalize_name(candidate) for candidate in candidates]
        if normalize_name(source) in names:
            return names.index(normalize_name(source))
    return None

"""The data that the meeting page's script draws: JSON, and compressed integer arrays."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_audition.io.messages.markers import COLOURS
from robot_audition.report.decimation import DecimatedStates
from robot_audition.report.page import encode_base64
from robot_audition.report.reference import Comparison
from robot_audition.tracking.outputs import Meeting, Speaker, Turn

STEPS_PER_DEGREE = 2  # about a pixel of the plot; finer steps would only compress worse
NAN_SENTINEL = -(2**15)  # represents NaN in the 16-bit arrays
MAX_INTEGER = 2**15 - 1
EVIDENCE_LEVELS = 15  # about as many shades of grey as can be distinguished
MIN_LENGTH_STEP_M = 0.01


def describe_speaker(speaker: Speaker) -> dict[str, Any]:
    """What identifies `speaker` everywhere on the page."""
    colour = COLOURS[speaker.id % len(COLOURS)]
    return {"number": speaker.id + 1, "name": speaker.name, "colour": colour}


def build_plot_data(
    meeting: Meeting, columns: DecimatedStates, comparison: Comparison | None
) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the JSON data, and the base64 arrays by their element id."""
    reference_turns = {t.match_index: t.turns for t in comparison.talkers} if comparison else {}
    true_azimuths = comparison.azimuths if comparison else []
    speakers = [
        describe_speaker(final.speaker)
        | {
            "turns": _to_intervals([t for t in meeting.turns if t.speaker.id == final.speaker.id]),
            "referenceTurns": _to_intervals(reference_turns.get(index, [])),
            "finalPosition": final.position and np.round(final.position[:2], 2).tolist(),
        }
        for index, final in enumerate(meeting.places)
    ]
    robot_edges = np.flatnonzero(np.diff(columns.robot_speaking, prepend=False, append=False))
    data = {
        "stepS": columns.step_s,
        "columnCount": len(columns.head_yaw),
        "directionCount": len(columns.evidence),
        "evidenceLevels": EVIDENCE_LEVELS,
        "stepsPerDegree": STEPS_PER_DEGREE,
        "nanSentinel": NAN_SENTINEL,
        "trueTrackCount": len(true_azimuths),
        "errors": list(comparison.error_intervals.items()) if comparison else [],
        "speakers": speakers,
        "robotTurns": (robot_edges.reshape(-1, 2) * columns.step_s).round(2).tolist(),
        "sounds": [
            (round(event.start, 2), round(event.end, 2), round(np.degrees(event.azimuth)))
            for event in meeting.sound_events
        ],
        "floor": None,
    }
    evidence = np.rint(columns.evidence * np.float32(EVIDENCE_LEVELS / 255)).astype(np.uint8)
    arrays = {"evidence": evidence, "tracks": _quantize_angles(columns, true_azimuths)}
    if np.isfinite(columns.head_position).any():
        data["floor"], arrays["lengths"] = _quantize_lengths(columns)
    return data, {
        name: encode_base64(zlib.compress(array.tobytes(), 4)) for name, array in arrays.items()
    }


def _to_intervals(turns: Sequence[Turn]) -> list[tuple[float, float]]:
    return [(round(float(turn.start), 2), round(float(turn.end), 2)) for turn in turns]


def _quantize_angles(columns: DecimatedStates, true_azimuths: Sequence[np.ndarray]) -> np.ndarray:
    """Rows: head yaw; the speakers' azimuths, deviations and ambiguity flags; true azimuths."""
    azimuth_std = np.minimum(columns.azimuth_std, np.pi)
    flags = np.radians(columns.ambiguous)  # so that they decode as 0 and 1
    rows = [columns.head_yaw, columns.azimuth, azimuth_std, flags, *true_azimuths]
    return _to_int16(np.degrees(np.vstack(rows, dtype="f4")) * STEPS_PER_DEGREE)


def _quantize_lengths(columns: DecimatedStates) -> tuple[dict[str, Any], np.ndarray]:
    """The origin and step in metres, and rows: head x and y; distances; their deviations."""
    origin = np.nanmedian(columns.head_position, axis=1).round()
    path = columns.head_position - origin[:, None]
    step_m = max(float(np.nanmax(np.abs(path))) / MAX_INTEGER, MIN_LENGTH_STEP_M)
    rows = np.vstack([path, columns.distance, columns.distance_std], dtype="f4")
    return {"origin": origin.tolist(), "stepM": step_m}, _to_int16(rows / step_m)


def _to_int16(values: np.ndarray) -> np.ndarray:
    limited = np.rint(values).clip(-MAX_INTEGER, MAX_INTEGER)
    return np.nan_to_num(limited, copy=False, nan=NAN_SENTINEL).astype("<i2")

"""The final results of a run: turns.rttm, speakers.csv, sound_events.csv and found_seats.yaml."""

import math
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from robot_audition.geometry import wrap_angle
from robot_audition.io.files.csv_table import format_csv
from robot_audition.io.files.rttm import format_rttm
from robot_audition.io.files.seats import format_seats
from robot_audition.tracking.outputs import Meeting

FRAMES_FILENAME = "frames.csv"
TURNS_FILENAME = "turns.rttm"
SPEAKERS_FILENAME = "speakers.csv"
SOUND_EVENTS_FILENAME = "sound_events.csv"
SEATS_FILENAME = "found_seats.yaml"
SPEAKER_COLUMNS = (
    *("speaker", "azimuth_deg", "speaking_s", "turns", "azimuth_std_deg", "ambiguous"),
    *("elevation_deg", "range_m", "x_m", "y_m", "z_m", "enrolled"),
)
SOUND_EVENT_COLUMNS = ("start", "end", "azimuth_deg", "elevation_deg", "level_db")


class SpeakerRow(NamedTuple):
    """A row of speakers.csv. run.json stores it as a list, so new fields go last, with defaults."""

    speaker: str
    azimuth_deg: float
    speaking_s: float
    turns: int
    azimuth_std_deg: float
    ambiguous: bool
    elevation_deg: float | None = None
    range_m: float | None = None
    x_m: float | None = None
    y_m: float | None = None
    z_m: float | None = None
    enrolled: bool = False


def round_known(value: float | None, digits: int, scale: float = 1.0) -> float | None:
    """Round `value` times `scale`. Return None, which is an empty cell, for an unknown value."""
    if value is None or not math.isfinite(value):
        return None
    return round(float(value) * scale, digits) + 0.0


def round_degrees(angle: float) -> float:
    """Convert `angle` from radians to degrees from -180 to 180, with one decimal."""
    return round(math.degrees(wrap_angle(float(angle))), 1) + 0.0


def build_speaker_rows(meeting: Meeting) -> list[SpeakerRow]:
    durations = defaultdict(list)
    for turn in meeting.turns:
        durations[turn.speaker.id].append(turn.end - turn.start)
    rows = []
    for location in meeting.places:
        x_m, y_m, z_m = (round_known(value, 2) for value in location.position or [None] * 3)
        row = SpeakerRow(
            speaker=location.speaker.name,
            azimuth_deg=round_degrees(location.azimuth),
            speaking_s=round(math.fsum(durations[location.speaker.id]), 2),
            turns=len(durations[location.speaker.id]),
            azimuth_std_deg=round(math.degrees(min(location.azimuth_std, math.pi)), 1),
            ambiguous=bool(location.ambiguous),
            elevation_deg=round_known(location.elevation, 1, math.degrees(1)),
            range_m=round_known(location.range, 2),
            x_m=x_m,
            y_m=y_m,
            z_m=z_m,
            enrolled=location.speaker.enrolled,
        )
        rows.append(row)
    return rows


def write_meeting(
    output_directory: Path, meeting: Meeting, recording_name: str, time_origin: float
) -> None:
    """Write the results into a staging directory, with times counted from `time_origin`."""
    speaker_rows = (
        [str(cell).lower() if isinstance(cell, bool) else cell for cell in row]
        for row in build_speaker_rows(meeting)
    )
    sound_rows = (
        (
            f"{max(event.start - time_origin, 0):.3f}",
            f"{event.end - time_origin:.3f}",
            round_degrees(event.azimuth),
            round_known(event.elevation, 1, math.degrees(1)),
            round_known(event.level_db, 1),
        )
        for event in meeting.sound_events
    )
    azimuths = {location.speaker.name: location.azimuth for location in meeting.places}
    contents = {
        TURNS_FILENAME: format_rttm(meeting.turns, recording_name, time_origin),
        SPEAKERS_FILENAME: format_csv(SPEAKER_COLUMNS, speaker_rows),
        SOUND_EVENTS_FILENAME: format_csv(SOUND_EVENT_COLUMNS, sound_rows),
        SEATS_FILENAME: format_seats(azimuths),
    }
    for filename, text in contents.items():
        (output_directory / filename).write_text(text, encoding="utf-8")

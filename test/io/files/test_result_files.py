import csv
import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from command_line import read_csv_rows

from robot_audition.errors import InputError
from robot_audition.io.files.atomic import (
    validate_output_paths,
    write_atomically,
    write_text,
)
from robot_audition.io.files.frames_csv import HEADER, FrameTableWriter, format_frame_rows
from robot_audition.io.files.results import write_meeting
from robot_audition.io.files.rttm import format_rttm, read_rttm
from robot_audition.tracking.outputs import Meeting, Place, SoundEvent, Speaker, States, Turn

SPEAKERS = tuple(Speaker(k, name) for k, name in enumerate(["Zoë", 'a, "b"', "c"]))


@pytest.mark.parametrize("count", [0, 1, 3])
def test_frame_rows_against_plain_formatting(count):
    rng, shape = np.random.default_rng(count), (300, count)
    states = States(
        SPEAKERS[:count],
        time=1.7e9 + 98.5 + np.arange(300) / 100,
        head_yaw=rng.uniform(-7, 7, 300),
        active=rng.integers(-1, count, 300),
        azimuth=rng.uniform(-7, 7, shape),
        azimuth_std=rng.uniform(0, 3, shape),
        speaking=rng.random(shape),
        ambiguous=rng.random(shape) < 0.5,
        elevation=rng.uniform(-1.5, 1.5, shape),
        elevation_std=rng.uniform(0, 1, shape),
        range=np.where(rng.random(shape) < 0.3, np.nan, rng.uniform(0, 20, shape)),
        range_std=rng.choice([0.25, np.inf], shape),
        facing=rng.random(shape),
    )

    def format_angle(radians):
        return f"{round((np.degrees(radians) + 180) % 360 - 180, 1) + 0.0:.1f}"

    rows = list(csv.reader(io.StringIO((HEADER + format_frame_rows(states, 1.7e9)).decode())))
    assert len(rows) == 301
    writer = FrameTableWriter(file := io.BytesIO())
    renamed = replace(states, speakers=tuple(Speaker(k, f"s{k}") for k in range(count)))
    for block in (blocks := [states] * 8 + [renamed, states]):
        writer.add_states(block)
    writer.flush_rows()
    assert file.getvalue() == HEADER + b"".join(
        format_frame_rows(b, states.time[0]) for b in blocks
    )
    for k, (row, main) in enumerate(zip(rows[1:], states.active, strict=True)):
        expected = [
            f"{98.5 + k / 100:.3f}",
            "",
            "",
            format_angle(states.head_yaw[k]),
            "",
            "",
            "",
            "",
            "",
        ]
        if main >= 0:
            expected[1:3] = SPEAKERS[main].name, format_angle(states.azimuth[k, main])
            expected[4:6] = (
                format_angle(states.azimuth_std[k, main]),
                f"{states.speaking[k, main]:.2f}",
            )
            expected[6] = str(states.ambiguous[k, main]).lower()
            for other in np.argsort(states.speaking[k]):
                if other != main and states.speaking[k, other] > 0.5:
                    expected[7:] = SPEAKERS[other].name, format_angle(states.azimuth[k, other])
        assert row[:9] == expected
        expected = [""] * 5
        if main >= 0:
            expected = [
                format_angle(states.elevation[k, main]),
                format_angle(states.elevation_std[k, main]),
                f"{states.range[k, main]:.2f}".replace("nan", ""),
                f"{min(states.range_std[k, main], 99.99):.2f}",
                f"{states.facing[k, main]:.2f}",
            ]
        assert row[9:] == expected


def test_rttm_keeps_its_fields_whatever_the_names(tmp_path):
    turns = [Turn(Speaker(0, "Ann  Lee"), 101.5, 103.25), Turn(Speaker(1, "b"), 102, 104)]
    (tmp_path / "t.rttm").write_text(text := format_rttm(turns, "my take", time_origin=100))
    assert text.splitlines()[0] == "SPEAKER my_take 1 1.500 1.750 <NA> <NA> Ann_Lee <NA> <NA>"
    back = [(t.speaker.name, t.start, t.end) for t in read_rttm(tmp_path / "t.rttm")]
    assert back == [("Ann_Lee", 1.5, 3.25), ("b", 2, 4)]


@pytest.mark.parametrize("text", ["a,b\n1,2", "SPEAKER x 1 one 2 - - a", "SPEAKER x 1 1 2"])
def test_what_is_not_rttm_is_refused(tmp_path, text):
    (tmp_path / "t.rttm").write_text(text)
    with pytest.raises(InputError, match="SPEAKER"):
        read_rttm(tmp_path / "t.rttm")


def test_a_failed_write_leaves_everything_as_it_was(tmp_path):
    (tmp_path / "old").write_text("whole")
    for context in (
        write_atomically(tmp_path / "old"),
        write_atomically(tmp_path / "new/deep/file"),
    ):
        with pytest.raises(KeyboardInterrupt), context as temporary_path:
            temporary_path.write_text("half")
            raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old", "whole")]


def test_an_input_is_known_under_any_name(tmp_path):
    (tmp_path / "input").write_text("x")
    (tmp_path / "link").symlink_to("input")
    for output in (tmp_path / "link", tmp_path):
        with pytest.raises(InputError, match="overwrite"):
            validate_output_paths([output], [None, tmp_path / "input"])


def test_write_removes_leftovers_of_killed_write(tmp_path):
    code = (
        "import os, sys; from pathlib import Path\n"
        "from robot_audition.io.files.atomic import write_atomically\n"
        "with write_atomically(Path(sys.argv[1])) as path: path.write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "file"]).returncode == 9
    assert list(tmp_path.iterdir())
    write_text(tmp_path / "file", "whole")
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_meeting_tables_have_positions_sounds_and_names_as_text(tmp_path):
    enrolled, other = Speaker(0, "=Ann Lee", enrolled=True), Speaker(1, "speaker1")
    locations = [
        Place(enrolled, 0.5, 0.02, elevation=0.1, range=2.345, position=(2.0, -1.126, 1.6)),
        Place(other, -1.0, 0.1, elevation=np.nan),
    ]
    sounds = [SoundEvent(101.0, 101.5, 4.0, np.nan, -31.26)]
    write_meeting(tmp_path, Meeting(locations, [Turn(enrolled, 102, 104)], {}, sounds), "a", 100)
    assert (tmp_path / "speakers.csv").read_text().splitlines()[1:] == [
        "'=Ann Lee,28.6,2.0,1,1.1,false,5.7,2.35,2.0,-1.13,1.6,true",
        "speaker1,-57.3,0.0,0,5.7,false,,,,,,false",
    ]
    assert read_csv_rows(tmp_path / "sound_events.csv") == [
        {"start": "1.000", "end": "1.500", "azimuth_deg": "-130.8", "elevation_deg": ""}
        | {"level_db": "-31.3"}
    ]
    assert read_rttm(tmp_path / "turns.rttm")[0].speaker.name == "=Ann_Lee"


@pytest.mark.parametrize("recording", ["take", "my take 2"])
@pytest.mark.parametrize("ending", ["", " <NA>", " <NA> <NA>", " 0.93 <NA>", " 1 <NA>"])
def test_rttm_names_with_spaces_stay_distinct(tmp_path, recording, ending):
    names = ["Ann Lee", "Ann Ray", "Speaker 2", "Speaker 3", "Speaker 1", "Speaker 0", "7", "Ann"]
    lines = (f"SPEAKER {recording} 1 {k} 0.5 <NA> <NA> {n}{ending}\n" for k, n in enumerate(names))
    (tmp_path / "t.rttm").write_text("".join(lines))
    assert [(turn.speaker.name, turn.start) for turn in read_rttm(tmp_path / "t.rttm")] == [
        (name.replace(" ", "_"), start) for start, name in enumerate(names)
    ]

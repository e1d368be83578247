import numpy as np
import pytest
from robot_messages import create_rotation

from robot_audition.errors import InputError
from robot_audition.io.files.csv_table import format_csv, read_table
from robot_audition.io.files.pose.table import read_pose_table

TIME = np.arange(9) / 4
YAW = np.array([150, 165.5, 179.25, 190.5, 201, 350.5, 365, 380.125, 390])
ROWS = [f"{t:g},{y:g}" for t, y in zip(TIME, YAW, strict=True)]
CLEAN = "\n".join(["time,yaw_deg", *ROWS, ""])


def format_table(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in zip(*columns, strict=True))])


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, audio_s=2.0):
        (tmp_path / "pose.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        table = read_pose_table(tmp_path / "pose.csv", audio_s)
        return table.motion, table.problems

    return read_text


IRREGULAR = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": '"'
    + CLEAN.replace(",", '"|"').replace("\n", '"\n"').replace(".", ",").replace("|", ",")[:-1],
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "title": "Head pose over time, take 2\n\n" + CLEAN,
    "title with a time": "Start time,12:00\nTime,12:00\n" + CLEAN,
    "numpy's header": "# " + CLEAN.replace(",", " "),
    "letter case": CLEAN.upper(),
    "units in brackets": CLEAN.replace("time,yaw_deg", "Time (s),Yaw [deg]"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty rows": CLEAN.replace("\n", "\n\n,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "comments": CLEAN + "# stopped, by hand, here\n",
    "unsorted": "\n".join(["time,yaw_deg", *ROWS[::-1]]),
    "repeated": CLEAN + CLEAN,
    "a dropped sample": CLEAN + "0.3,\n0.4,NaN\n",
    "other columns": format_table(",yaw_deg,note,time", range(9), YAW, ['"é, b"'] * 9, TIME),
    "wraps at 180": format_table("time,yaw_deg", TIME, (YAW + 180) % 360 - 180),
    "wraps at 360": format_table("time,yaw_deg", TIME, YAW % 360),
}


@pytest.mark.parametrize("form", IRREGULAR)
def test_irregular_table_equals_clean_table(read_text, form):
    (motion, problems), (clean, _) = read_text(IRREGULAR[form]), read_text(CLEAN)
    assert (motion.kind, problems) == ("yaw", [])
    np.testing.assert_array_equal(motion.time, TIME)
    np.testing.assert_array_equal(motion.value, clean.value)
    np.testing.assert_allclose(np.degrees(clean.value) % 360, YAW % 360)


def test_quaternions_give_yaw_pitch_and_roll(read_text):
    motion, _ = read_text(
        format_table(
            "time,qw,qx,qy,qz", TIME, *np.roll(create_rotation(YAW, 30, -5).as_quat().T, 1, 0)
        )
    )
    np.testing.assert_allclose(np.degrees(motion.value) % 360, YAW % 360)
    np.testing.assert_allclose(np.degrees(motion.tilt), [[30, -5]] * 9)


def test_a_gyro_is_read_as_it_is(read_text):
    motion, _ = read_text(format_table("time,gyro_z", TIME, YAW / 100))
    assert (motion.kind, motion.value.tolist()) == ("gyro", (YAW / 100).tolist())


def test_epoch_seconds_are_aligned_if_the_lengths_agree(read_text):
    text = format_table("time,yaw_deg", TIME + 1_700_000_000.1, YAW)
    motion, (problem,) = read_text(text)
    np.testing.assert_array_equal(motion.time, TIME)
    assert "start together" in problem.message
    with pytest.raises(InputError, match=r"1700000000.10 to 1700000002.10 s.* 0 to 9.00 s"):
        read_text(text, audio_s=9)


@pytest.mark.parametrize("start", [0, 2])
def test_a_table_that_covers_half_the_audio_is_used_with_both_ranges_named(read_text, start):
    motion, (problem,) = read_text(format_table("time,yaw_deg", TIME + start, YAW), audio_s=4)
    assert motion.time[0] == start
    assert f"{start}.00 to {start + 2}.00 s and the audio from 0 to 4.00 s" in problem.message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("time,yaw_deg\n", "no rows"),
        ("\n".join(ROWS), "header"),
        (CLEAN.replace("yaw_deg", "yaw"), r"yaw_deg \(degrees\)"),
        (CLEAN.replace(".", ","), "line 3 has 4 cells.*semicolons"),
        (CLEAN + "3,left\n", "line 11: yaw_deg is 'left'"),
        (CLEAN + '"1,000",5\n', "thousands"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (format_table("time,yaw_deg,yaw_deg", TIME, YAW, YAW), "2 columns named yaw_deg"),
        (format_table("time,yaw_deg", TIME * 1000, YAW), "seconds"),
        (format_table("time,gyro_z", TIME, YAW), "rad/s"),
        (format_table("time,qx,qy,qz", TIME, YAW, YAW, YAW), "qw"),
        (format_table("time,qx,qy,qz,qw", *[TIME] * 5), "unit quaternions"),
    ],
)
def test_a_table_that_is_unclear_is_refused_with_the_cause(read_text, text, cause):
    with pytest.raises(InputError, match=f"pose.csv.*{cause}"):
        read_text(text)


def test_text_cells_keep_their_lines(tmp_path):
    (tmp_path / "list.csv").write_text('Clips\nFile;Place\n\n"a;b.wav";1,5\n#2.wav;\n')
    table = read_table(tmp_path / "list.csv", ["file"])
    assert (table.read_strings("file"), table.get_line_numbers()) == (["a;b.wav", "#2.wav"], [4, 5])
    np.testing.assert_array_equal(table.read_numbers("place"), [[1.5], [np.nan]])


def test_written_names_are_not_formulas():
    assert (
        format_csv(["a", "b", "c"], [("=1+1", "-30", 'x,"y"')]) == 'a,b,c\n\'=1+1,-30,"x,""y"""\n'
    )

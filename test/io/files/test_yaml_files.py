import math

import pytest

from robot_audition.errors import InputError
from robot_audition.io.files.seats import format_seats, read_seats
from robot_audition.io.files.settings_file import read_settings
from robot_audition.settings.load import build_settings
from robot_audition.settings.tracker import TrackerSettings


@pytest.fixture
def write_yaml(tmp_path):
    def write_file(text):
        (tmp_path / "mine.yaml").write_bytes(text.encode())
        return tmp_path / "mine.yaml"

    return write_file


def to_degrees(seats):
    return {name: round(math.degrees(azimuth), 6) for name, azimuth in seats.items()}


@pytest.mark.parametrize(
    "text",
    [
        "no: 30\n01: -45.5",
        "\ufeff# Seats\r\n\r\nno:\t030\r\n'01': '-45.5'  # by the door\r\n",
        "no: 30°\n01: \N{MINUS SIGN}45,5",
        "no: 3e1\n01: 314.5",
        '{"no": 30, "01": -45.5}',
        "Seats:\n  no: {Azimuth_deg: +30}\n  01: -45.5",
    ],
)
def test_seats_as_people_type_them(write_yaml, text):
    assert to_degrees(read_seats(write_yaml(text))) == {"no": 30, "01": -45.5}


def test_written_seats_read_back(write_yaml):
    seats = {name: k / 10 for k, name in enumerate(["a: b", "#1", "Zoë", "yes", "<b>", "1.50"])}
    assert read_seats(write_yaml(format_seats(seats))) == pytest.approx(seats, abs=1e-3)


ALIAS_EXPANSION = "a0: &a0 [1]\n" + "".join(
    f"a{k + 1}: &a{k + 1} [{f'*a{k},' * 40}]\n" for k in range(6)
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nobody", "0 seats"),
        ("ann: left", "'ann' is 'left'"),
        ("ann:", "'ann' is empty"),
        ("ann: 1:30", "give a number"),
        ("ann: 1e999", "give a number"),
        ("ann: 0.5\nbob: -1.2", "radians"),
        ("ann: 900", "-360 to 360"),
        ("ann: 1\nann: 2", "line 2: 'ann' is given twice"),
        ("ann: 10\nbob: -350", "both at"),
        ("a b: 10\na_b: 20", "one name"),
        ("ann:30", "space after each colon"),
        ("ann: 30\nbob 40\ncy: 5", "line 3"),
        ("ann: {azimut: 3}", "'azimut'.*'azimuth_deg'"),
        ("".join(f"s{k}: {k}\n" for k in range(99)), "99 seats"),
        ("a: " + "[" * 5000, "nested"),
        ("a: &a [*a]", "nested"),
        (ALIAS_EXPANSION, "repeats itself"),
        ("a: !!python/object/apply:os.getcwd []", "give a number"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_seat_file_is_refused_with_the_cause(write_yaml, text, cause):
    with pytest.raises(InputError, match=f"mine.yaml.*{cause}"):
        read_seats(write_yaml(text))


@pytest.mark.parametrize(
    "text",
    [
        "particles: 500\nfixed_head: true\nmethod: paper-i\nstream:\n  pose_wait_s: 0.5",
        "version: 1\nParticles: 5e2\nFixed head: Yes\n"
        "method: Paper-I\nstream.pose-wait-s: 0,5\npaper:",
    ],
)
def test_settings_as_people_type_them(write_yaml, text):
    settings = build_settings(TrackerSettings, read_settings(write_yaml(text), [TrackerSettings]))
    assert (settings.particles, settings.fixed_head, settings.method) == (500, True, "paper-i")
    assert settings.stream.pose_wait_s == 0.5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("partcles: 5", "'partcles'.*'particles'"),
        ("pose_wait_s: 1", "'pose_wait_s'.*'stream.pose_wait_s'"),
        ("stream: {pose_wiat: 1}", "'stream.pose_wiat'.*'stream.pose_wait_s'"),
        ("particles: 2,000", "particles is '2,000'"),
        ("particles: 20.5", "whole number"),
        ("particles: 1", "from 10 to"),
        ("seed: true", "whole number"),
        ("fixed_head: maybe", "true or false"),
        ("method: paper", "paper-i, "),
        ("seed: 1\nSeed: 2", "twice"),
        ("version: 2", "version 2"),
    ],
)
def test_a_mistyped_setting_is_refused_with_the_nearest_key(write_yaml, text, cause):
    with pytest.raises(InputError, match=f"mine.yaml.*{cause}"):
        read_settings(write_yaml(text), [TrackerSettings])

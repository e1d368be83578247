import pytest

from robot_audition.settings.parameter_names import replace_flags


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("give --mics a preset", "give the parameter `mics` a preset"),
        ("raise `--pose-wait`.", "raise the parameter `stream.pose_wait_s`."),
        ("--speaker-db=/tmp/db is a file", "speaker_db=/tmp/db is a file"),
    ],
)
def test_flag_becomes_parameter_name(message, expected):
    assert replace_flags(message) == expected


@pytest.mark.parametrize(
    "message",
    ["give --out", "run `robot-audition calibrate --mics head`", "/data/a--mics is empty"],
)
def test_other_flags_commands_and_paths_are_unchanged(message):
    assert replace_flags(message) == message

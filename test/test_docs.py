"""The docs' flags and settings are the code's."""

import re
import runpy
from pathlib import Path

import pytest

from robot_audition.io.files import frames_csv, results
from robot_audition.io.messages.audio_decoder import AUDIO_TYPES
from robot_audition.io.messages.head_pose import POSE_TYPES

ROOT = Path(__file__).parents[1]
REFERENCE = runpy.run_path(str(ROOT / "docs/make_reference.py"))
FLAGS = {
    name: {
        "--help",
        *(flag for option in command.params for flag in option.opts + option.secondary_opts),
    }
    for name, command in REFERENCE["list_commands"]().items()
}
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
OTHER_PROGRAMS = {"--ros-args", "--clock", "--loop", "--params-file", "--version"}
for script in (*ROOT.glob("benchmarks/**/*.py"), *ROOT.glob("training/*.py")):
    OTHER_PROGRAMS |= set(re.findall(r'"(--[\w-]+)"', script.read_text(encoding="utf-8")))


def test_the_reference_page_is_up_to_date():
    written = REFERENCE["PAGE"].read_text(encoding="utf-8")
    assert written == REFERENCE["build_page"](), "run: python docs/make_reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_flag_in_the_docs_exists(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    for arguments in re.findall(r"robot-audition ([a-z][^\n`#|;&]*)", text):
        command = [name for name in FLAGS if f"{arguments} ".startswith(f"{name} ")]
        group = [name for name in FLAGS if name.startswith(f"{arguments.strip()} ")]
        assert command or group, arguments
        assert set(re.findall(r"--[\w-]+", arguments)) <= FLAGS[(command or group)[0]], arguments
    mentioned = set(re.findall(r"`(--[a-z][\w-]*)", text))
    assert mentioned - OTHER_PROGRAMS <= set().union(*FLAGS.values())


def test_the_formats_page_has_every_column_and_message_type():
    text = (ROOT / "docs/formats.md").read_text(encoding="utf-8")
    types = [name.replace("/msg/", "/") for name in (*AUDIO_TYPES, *POSE_TYPES)]
    for name in (*frames_csv.COLUMNS, *results.SpeakerRow._fields, *types):
        assert f"`{name}`" in text

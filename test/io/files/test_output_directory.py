"""A run replaces only unedited files of the same source, and moves everything else aside."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robot_audition.errors import InputError
from robot_audition.io.files.output_directory import compute_identity, stage_outputs

KILLED_RUN = """
import os, pathlib, sys
from robot_audition.io.files.output_directory import stage_outputs
with stage_outputs(pathlib.Path(sys.argv[1]), "run.json", ["a"]) as staged:
    (staged.directory / "x").write_text("half")
    os._exit(9)
"""


def write_outputs(directory, files, source="a", **options):
    with stage_outputs(directory, "run.json", [source], **options) as staged:
        for name, text in files.items():
            (staged.directory / name).parent.mkdir(exist_ok=True)
            (staged.directory / name).write_text(text)
    return staged.notice


def read_texts(directory):
    paths = (path for path in directory.rglob("*") if path.is_file() and path.name != "run.json")
    return {path.relative_to(directory).as_posix(): path.read_text() for path in paths}


def test_rerun_replaces_own_files_and_removes_stale_ones(tmp_path):
    write_outputs(tmp_path, {"x": "1", "voices/a": "1"})
    (tmp_path / "notes").write_text("mine")
    assert write_outputs(tmp_path, {"x": "2"}) == ""
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes", "run.json", "x"]
    assert read_texts(tmp_path) == {"x": "2", "notes": "mine"}


def test_edited_files_move_to_numbered_directories(tmp_path):
    write_outputs(tmp_path, {"x": "0", "y": "0", "stale": "0"})
    (tmp_path / "stale").write_text("edited")
    for number in (1, 2):
        (tmp_path / "x").write_text(f"edit {number}")
        assert f"x to {tmp_path}/previous-{number}" in write_outputs(tmp_path, {"x": "n", "y": "n"})
    assert read_texts(tmp_path) == {
        **{"x": "n", "y": "n", "previous-1/stale": "edited"},
        **{"previous-1/x": "edit 1", "previous-2/x": "edit 2"},
    }


def test_results_of_other_source_move_together(tmp_path):
    write_outputs(tmp_path, {"x": "a", "voices/a": "a"})
    write_outputs(tmp_path, {"x": "b"}, source="b")
    assert read_texts(tmp_path) == {"x": "b", "previous-1/x": "a", "previous-1/voices/a": "a"}
    assert (tmp_path / "previous-1/run.json").exists() and not (tmp_path / "voices").exists()


def test_directories_and_links_in_the_way_are_moved_and_not_followed(tmp_path):
    output_directory, elsewhere = tmp_path / "out", tmp_path / "elsewhere"
    for directory in (output_directory / "x", elsewhere):
        directory.mkdir(parents=True)
        (directory / "a").write_text("mine")
    (output_directory / "voices").symlink_to(elsewhere)
    (output_directory / "y").symlink_to(elsewhere / "a")
    write_outputs(output_directory, {"x": "n", "y": "n", "voices/a": "n"})
    assert read_texts(elsewhere) == {"a": "mine"}
    assert read_texts(output_directory / "previous-1") == {"x/a": "mine", "y": "mine"}


def test_edited_manifest_is_kept_and_cannot_reach_outside(tmp_path):
    write_outputs(output_directory := tmp_path / "out", {"x": "1"})
    (tmp_path / "outside").write_text("1")
    content = json.loads((output_directory / "run.json").read_text())
    files = content["manifest"]["files"]
    files |= dict.fromkeys(["../outside", str(tmp_path / "outside"), ""], files["x"])
    (output_directory / "run.json").write_text(json.dumps(content))
    write_outputs(output_directory, {"x": "2"})
    assert read_texts(tmp_path) == {"outside": "1", "out/x": "2", "out/previous-1/x": "1"}


def test_inputs_stay_where_they_are(tmp_path):
    write_outputs(tmp_path, {"x": "1", "seats": "1"})
    write_outputs(tmp_path, {"x": "2"}, source="b", inputs=[tmp_path / "seats"])
    assert (tmp_path / "seats").read_text() == "1"
    with pytest.raises(InputError, match="overwrite the input"):
        write_outputs(tmp_path, {"seats": "2"}, inputs=[tmp_path / "seats"])


def test_concurrent_run_is_rejected_and_first_run_completes(tmp_path):
    with stage_outputs(tmp_path, "run.json", ["a"]) as staged:
        (staged.directory / "x").write_text("first")
        with pytest.raises(InputError, match="Another run"):
            write_outputs(tmp_path, {"x": "second"})
    assert read_texts(tmp_path) == {"x": "first"}


def test_next_run_removes_leftovers_of_killed_run(tmp_path):
    write_outputs(tmp_path, {"x": "1"})
    assert subprocess.run([sys.executable, "-c", KILLED_RUN, tmp_path]).returncode == 9
    assert (tmp_path / "x").read_text() == "1" and list(tmp_path.glob(".*"))
    assert write_outputs(tmp_path, {"x": "2"}) == ""
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run.json", "x"]


def test_interrupt_during_commit_waits_for_its_end(tmp_path, monkeypatch):
    replace_path = Path.replace

    def replace_and_interrupt(path, target):
        signal.raise_signal(signal.SIGINT)
        return replace_path(path, target)

    monkeypatch.setattr(Path, "replace", replace_and_interrupt)
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        write_outputs(tmp_path, {"x": "1", "y": "1"})
    signal.signal(signal.SIGINT, previous_handler)
    assert read_texts(tmp_path) == {"x": "1", "y": "1"}


def test_identity_follows_contents_and_not_name(tmp_path):
    for name, data in {"a": bytes(10**6), "copy": bytes(10**6), "other": b"\1" * 10**6}.items():
        (tmp_path / name).write_bytes(data)
    first, copy, other = (compute_identity([tmp_path / name]) for name in ("a", "copy", "other"))
    assert first == copy != other


NAMES = st.sets(st.sampled_from(["x", "y", "voices/a", "voices/b"]))


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.sampled_from(["user", "a", "b"]), NAMES), max_size=8))
def test_no_sequence_of_runs_loses_user_files_or_other_results(tmp_path_factory, steps):
    directory = tmp_path_factory.mktemp("out")
    for index, (author, names) in enumerate(steps):
        files = {name: f"{author} {index} {name}" for name in names}
        if author == "user":
            (directory / "voices").mkdir(exist_ok=True)
            for name, text in files.items():
                (directory / name).write_text(text)
            continue
        expected = {text for text in read_texts(directory).values() if text.split()[0] != author}
        write_outputs(directory, files, source=author)
        assert files.items() <= read_texts(directory).items()
        assert expected <= set(read_texts(directory).values())

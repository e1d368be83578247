import os
import shutil
from pathlib import Path

import pytest
from command_line import (
    assert_command_fails,
    assert_command_succeeds,
    read_csv_rows,
    read_directory_contents,
    run_command,
)

from robot_audition.pipeline.batch import make_output_directory_names


@pytest.fixture
def batch_arguments(dialogue_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("one", "two"):
        shutil.copy(dialogue_directory / "audio.wav", f"{name}.wav")
        shutil.copy(dialogue_directory / "yaw.csv", f"{name}.csv")
    return ["track", "one.wav", "two.wav", "--pose", "{folder}/{name}.csv", "--no-report"]


def read_statuses():
    return [row["status"] for row in read_csv_rows(Path("out/summary.csv"))]


def test_failed_recording_does_not_stop_batch(batch_arguments):
    Path("bad.wav").write_text("not sound")
    result = run_command(*batch_arguments, "bad.wav", "--out", "out", "--jobs", 2)
    assert (result.exit_code, read_statuses()) == (1, ["done", "done", "failed"])
    assert "Error: bad: Cannot read" in result.stdout
    assert "results of 2 of 3 recordings" in result.stdout
    assert [row["speakers"] for row in read_csv_rows(Path("out/summary.csv"))] == ["2", "2", ""]
    assert_command_succeeds(
        "track", "one.wav", "--pose", "one.csv", "--no-report", "--out", "alone"
    )
    assert Path("alone/frames.csv").read_text() == Path("out/two/frames.csv").read_text()


def test_a_rerun_skips_only_what_is_finished_and_unchanged(batch_arguments):
    def rerun_batch(*flags):
        assert_command_succeeds(*batch_arguments, "--out", "out", "--jobs", 1, *flags)
        return read_statuses()

    rerun_batch()
    first, table = read_directory_contents(Path("out/one")), read_csv_rows(Path("out/summary.csv"))
    assert rerun_batch() == ["unchanged", "unchanged"]
    assert read_directory_contents(Path("out/one")) == first
    assert [row | {"status": "done"} for row in read_csv_rows(Path("out/summary.csv"))] == table
    os.utime("two.csv", (1, 1))
    assert rerun_batch() == ["unchanged", "done"]
    Path("out/one/turns.rttm").unlink()
    assert rerun_batch() == ["done", "unchanged"]
    assert rerun_batch("--seed", 1) == rerun_batch("--seed", 1, "--force") == ["done", "done"]


def test_a_dask_cluster_gives_the_same_results(batch_arguments):
    distributed = pytest.importorskip("distributed")
    assert_command_succeeds(*batch_arguments, "--out", "local", "--jobs", 1)
    cluster_options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        1, threads_per_worker=1, processes=False, **cluster_options
    ) as cluster:
        result = run_command(
            *batch_arguments, "gone.wav", "--out", "out", "--dask", cluster.scheduler_address
        )
    assert (result.exit_code, read_statuses()) == (1, ["done", "done", "failed"])
    assert Path("out/one/frames.csv").read_text() == Path("local/one/frames.csv").read_text()


def test_recordings_with_equal_names_get_distinct_directories(batch_arguments):
    def make_names(*paths):
        return make_output_directory_names([Path(path) for path in paths])

    assert make_names("a/x.wav", "b/y.wav") == ["x", "y"]
    assert make_names("a/x.wav", "b/X.wav") == ["a-x", "b-X"]
    assert make_names("x.wav", "x.flac") == ["x.wav", "x.flac"]
    assert "twice" in assert_command_fails(*batch_arguments, "one.wav", "--out", "out")

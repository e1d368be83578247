import json
import sys

import pytest

from robot_audition.cli.main import main


def write_rttm(path, *rows):
    lines = (
        f"SPEAKER m 1 {start} {length} <NA> <NA> {name} <NA> <NA>\n" for name, start, length in rows
    )
    path.write_text("".join(lines))
    return path


@pytest.fixture
def score(tmp_path, capsys):
    truth = write_rttm(tmp_path / "truth.rttm", ("A", 0, 4), ("B", 4, 6))

    def run_command(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main(["score", str(truth), *map(str, arguments)])
        return exit_info.value.code, *capsys.readouterr()

    return run_command


def test_a_result_directory_gets_both_measures(score, tmp_path):
    write_rttm(tmp_path / "turns.rttm", ("A", 0, 5), ("B", 5, 5))
    code, out, _ = score(tmp_path, "--json")
    rates = json.loads(out)
    assert code == 0
    assert rates["frame_der"] == 10
    assert rates["der"] == rates["confusion"] == pytest.approx(100 * 0.75 / 9, abs=1e-3)
    assert json.loads(score(tmp_path, "--json", "--collar", 0)[1])["der"] == 10


def test_discovered_names_are_only_scored_paired(score, tmp_path):
    _, out, _ = score(write_rttm(tmp_path / "found.rttm", ("x", 0, 4), ("y", 4, 3)))
    assert "by name" not in out
    assert "paired at best  30.0" in out


def test_both_measures_need_no_extra(score, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyannote.core", None)
    code, out, err = score(tmp_path / "truth.rttm")
    assert code == 0
    assert "Frame DER" in out
    assert "Standard DER" in out
    assert not err


def test_a_missing_file_is_one_line(score, tmp_path):
    code, _, err = score(tmp_path)
    assert code == 1
    assert "turns.rttm" in err
    assert len(err.splitlines()) == 1

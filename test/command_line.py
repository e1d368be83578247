"""Run the command in this process, as a user would in a shell."""

import csv
import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from robot_audition.cli.main import main


class CommandResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


def run_command(*arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as error:
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as system_exit:
            return CommandResult(system_exit.code or 0, out.getvalue(), error.getvalue())
    raise AssertionError("the command did not exit")


def assert_command_succeeds(*arguments):
    result = run_command(*arguments)
    assert (result.exit_code, result.stderr) == (0, "")
    return result.stdout


def assert_command_fails(*arguments):
    """Return the error message, which must be one line."""
    result = run_command(*arguments)
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    return line


def read_csv_rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_directory_contents(directory):
    return {p.relative_to(directory): p.read_bytes() for p in directory.rglob("*") if p.is_file()}

"""The kernel decorator and its cache. Each `import_source` stands for a new process."""

import runpy
import subprocess
import sys

import numpy as np
import pytest
from numba import float64

from robot_audition import kernels

SOURCE = '''
import numpy as np
from robot_audition.kernels import kernel

GAIN = 2.0
WEIGHTS = np.array([1.0, 2.0])

@kernel
def scale_value(value):
    """Callee."""
    if value < 0:
        raise ValueError("value is negative")
    return GAIN * WEIGHTS[1] * value

@kernel(signature=lambda: (0.0,))
def add_one(value):
    return scale_value(value) + 1
'''


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(kernels, "_kernels", [])
    return tmp_path / "cache"


@pytest.fixture
def import_source(tmp_path):
    def import_copy(source=SOURCE):
        path = tmp_path / f"copy{len(list(tmp_path.iterdir()))}.py"
        path.write_text(source)
        return runpy.run_path(str(path), run_name="__main__")["add_one"]

    return import_copy


def count_cache_hits(dispatcher):
    return sum(dispatcher.stats.cache_hits.values())


def test_cache_ignores_path_comments_and_docstrings(import_source):
    assert import_source()(3.0) == 13
    copy = import_source("# A comment.\n" + SOURCE.replace("Callee.", "Another docstring."))
    assert (copy(3.0), count_cache_hits(copy)) == (13, 1)
    with pytest.raises(ValueError, match="value is negative"):
        copy(-1.0)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("GAIN = 2.0", "GAIN = 3.0", 19),
        ("[1.0, 2.0]", "[1.0, 4.0]", 25),
        ("] * value", "] + value", 8),
        ("(value) + 1", "(value) + 2", 14),
    ],
)
def test_changed_constant_array_or_code_recompiles(import_source, old, new, expected):
    assert import_source()(3.0) == 13
    assert import_source(SOURCE.replace(old, new))(3.0) == expected


def test_new_process_loads_from_the_cache(tmp_path):
    path = tmp_path / "script.py"
    path.write_text(SOURCE + "print(add_one(3.0), len(add_one.stats.cache_hits))")
    outputs = [subprocess.check_output([sys.executable, path], text=True) for _ in range(2)]
    assert outputs == ["13.0 0\n", "13.0 1\n"]


@pytest.mark.parametrize(
    "corrupt",
    [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: bytes(len(data))],
    ids=["empty", "truncated", "zeroed"],
)
def test_corrupt_cache_file_is_replaced(import_source, cache_directory, corrupt):
    import_source()(3.0)
    paths = [path for path in cache_directory.rglob("*") if path.is_file()]
    assert len(paths) == 2
    for path in paths:
        path.write_bytes(corrupt(path.read_bytes()))
    for expected_hits in (0, 1):
        copy = import_source()
        assert (copy(3.0), count_cache_hits(copy)) == (13, expected_hits)


def test_unwritable_cache_directory_is_not_an_error(import_source, cache_directory):
    cache_directory.touch()  # a file in its place also stops root
    assert import_source()(3.0) == 13


def test_load_kernels_loads_declared_signatures_and_import_does_not(import_source):
    add_one = import_source()
    assert add_one.signatures == []
    kernels.load_kernels()
    assert add_one.signatures == [(float64,)]


def test_only_arguments_that_do_not_convert_compile_a_specialization():
    @kernels.kernel(signature=(float64[:], float64))
    def scale_first(values, gain):
        return values[0] * gain

    assert scale_first(np.ones(4), 2) == scale_first(np.ones(4)[::2], np.float32(2)) == 2
    assert kernels.find_undeclared_specializations() == []
    assert scale_first(np.ones(4, np.float32), 2.0) == 2
    (specialization,) = kernels.find_undeclared_specializations()
    assert "scale_first(Array(float32" in specialization


def test_callee_that_needs_the_interpreter_works(capsys):
    @kernels.kernel
    def print_value(value):
        print("value", value)

    @kernels.kernel
    def call_print(value):
        print_value(value)

    call_print(3)
    assert capsys.readouterr().out == "value 3\n"

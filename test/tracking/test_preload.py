"""After `preload_tracker`, live input compiles and loads no kernel. Only a new process shows it."""

import ast
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from robot_audition import kernels
from robot_audition.errors import InputError
from robot_audition.microphones import Microphones
from robot_audition.separation.separator import Separator
from robot_audition.settings.tracker import TrackerSettings
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.random_scene import random_scene
from robot_audition.tracking.preload import preload_tracker
from robot_audition.tracking.tracker import Tracker

SQUARE = Microphones(0.04 * np.array([[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]]))


def get_loaded_specializations():
    return {(item.py_func, types) for item in kernels._kernels for types in item.signatures}


def iter_python_calls(node):
    """The names called under `node`, outside kernels."""
    for child in ast.iter_child_nodes(node):
        if not any("kernel" in ast.unparse(item) for item in getattr(child, "decorator_list", ())):
            if isinstance(child, ast.Call):
                yield ast.unparse(child.func).rpartition(".")[2]
            yield from iter_python_calls(child)


def find_undeclared_entry_points():
    """Kernels without a signature that the imported source calls from Python, however rarely."""
    modules = [module for name, module in sys.modules.items() if name.startswith("robot_audition.")]
    return [
        f"{module.__name__}: {name}"
        for module in modules
        for name in iter_python_calls(ast.parse(Path(module.__file__).read_bytes()))
        if isinstance(item := vars(module).get(name), kernels.Kernel) and not item.declared_types
    ]


def find_late_kernels():
    preload_tracker(TrackerSettings(), Microphones(), None)
    preload_tracker(TrackerSettings(method="paper-iv"), Microphones(), {"A": 0.0})
    preloaded = get_loaded_specializations()
    for method, microphones, rate, motion, chunk_s, duration_s in (
        ("default", Microphones(), 48_000, "gyro", 0.01, 12),
        ("default", Microphones(), 16_000, None, 0.17, 6),
        ("default", SQUARE, 16_000, "yaw", 0.17, 6),
        ("paper-iv", Microphones(), 16_000, "yaw", 0.01, 1.5),
    ):
        options = {"microphones": microphones, "rate": rate, "dialogue": True, "drive": True}
        meeting = simulate(random_scene(duration_s, 3, seed=2, overlap=0.5, **options))
        seats = meeting.truth.seats if motion == "yaw" else None
        separator = Separator(microphones)
        tracker = Tracker(TrackerSettings(method), microphones, seats, on_frames=separator.push)
        for item in meeting.inputs(motion, chunk_s, playback=True):
            tracker.push(item)
            separator.take()
        tracker.open_turns()
        tracker.finish()
    late = get_loaded_specializations() - preloaded
    return [f"{function.__name__}{types}" for function, types in late]


def test_no_kernel_is_left_for_live_audio_to_wait_for():
    result = subprocess.run([sys.executable, __file__], capture_output=True, text=True)
    assert (result.stdout, result.returncode) == ("[]\n", 0), result.stderr


def test_settings_that_the_method_rejects_fail_before_any_audio():
    with pytest.raises(InputError, match="give seats"):
        preload_tracker(TrackerSettings(method="paper-i"), Microphones(), None)


if __name__ == "__main__":
    print(find_late_kernels() + find_undeclared_entry_points())

"""Imports go one way, only the nodes need ROS, and the command starts without heavy libraries."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "robot_audition"
# A part may import from the layers above its own.
LAYERS = [
    {"errors", "geometry", "kernels"},
    {"settings", "microphones"},
    {"acoustics"},
    {"tracking"},
    {"single_mic", "separation", "calibration"},
    {"io"},
    {"evaluation", "simulation"},
    {"report"},
    {"pipeline"},
    {"cli", "ros"},
]
LAYER_INDEX = {part: index for index, parts in enumerate(LAYERS) for part in parts}
ROS = ("rclpy", "rosidl_", "ament_", "tf2_", "rcl_interfaces", "robot_audition.msg")
HEAVY = {"scipy", "numba", "sklearn", "hmmlearn", "matplotlib", "pandas", "rosbags", "jinja2"}


def iter_imports(part):
    """Each file of a part with each module that it imports, even inside a function."""
    for file in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((file.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{file} has a relative import"
                yield from ((file.name, f"{node.module}.{alias.name}") for alias in node.names)


def test_every_part_has_a_layer():
    parts = {
        file.relative_to(PACKAGE).parts[0].removesuffix(".py") for file in PACKAGE.rglob("*.py")
    }
    assert parts - {"__init__", "__main__"} <= set(LAYER_INDEX)


@pytest.mark.parametrize("part", sorted(LAYER_INDEX))
def test_imports_go_one_way(part):
    for file, module in iter_imports(part):
        top, other, *_ = [*module.split("."), ""]
        if module.startswith(ROS) or top.endswith(("_msgs", "_srvs")):
            assert part == "ros", f"{part}/{file} imports {module}"
        elif top == "robot_audition" and other not in (part, ""):
            assert LAYER_INDEX[other] < LAYER_INDEX[part], f"{part}/{file} imports {module}"


def test_the_command_starts_without_heavy_libraries():
    code = "import sys, robot_audition.cli.main; print(*sys.modules)"
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not HEAVY & set(result.stdout.split())

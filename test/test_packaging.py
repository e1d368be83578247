from configparser import ConfigParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
SETUP = ConfigParser()
SETUP.read(ROOT / "setup.cfg", encoding="utf-8")


def parse_requirements(*texts):
    return [Requirement(line) for text in texts for line in text.splitlines() if line]


def test_a_wheel_gets_every_file_of_the_package():
    """An editable install reads the source tree, so it would never show that one is missing."""
    shipped = {
        file
        for package, patterns in SETUP["options.package_data"].items()
        for pattern in patterns.replace(",", " ").split()
        for file in ROOT.joinpath(*package.split(".")).glob(pattern)
    }
    files = [
        file
        for file in (ROOT / "robot_audition").rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    ]
    assert {file for file in files if file.suffix != ".py"} <= shipped
    assert all((file.parent / "__init__.py").exists() for file in files if file.suffix == ".py")


def test_every_dependency_states_a_lowest_version():
    """`scripts/test --lowest` installs those versions."""
    extras = [text for name, text in SETUP["options.extras_require"].items() if name != "test"]
    for requirement in parse_requirements(SETUP["options"]["install_requires"], *extras):
        assert any(item.operator == ">=" for item in requirement.specifier), requirement


@pytest.mark.parametrize(("name", "version"), [("coverage", "7.4.4"), ("matplotlib", "3.6.3")])
def test_pip_replaces_the_ubuntu_24_04_packages_that_break(name, version):
    """A robot's environment sees the system's packages, and pip keeps any that are allowed."""
    requirements = parse_requirements(SETUP["options"]["install_requires"])
    (specifier,) = (item.specifier for item in requirements if item.name == name)
    assert version not in specifier


def test_rosdep_installs_what_the_install_steps_and_launch_files_need():
    package = ElementTree.parse(ROOT / "package.xml").getroot()
    keys = {element.text for element in package if element.tag.endswith("depend")}
    assert keys >= {"portaudio19-dev", "python3-dev", "python3-venv", "rviz2"}
    assert package.findtext("version") == SETUP["metadata"]["version"]

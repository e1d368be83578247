"""The docs' topics, parameters and launch arguments are the running nodes'."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from fake_alsa_device import create_fake_alsa_device
from rcl_interfaces.srv import DescribeParameters, ListParameters
from ros.launcher import SHARE_DIRECTORY, Launcher, NodeSpec, read_launch_file
from ros.probe import Probe, encode_robot_messages

from robot_audition.ros.base.audio_input_node import PLAYBACK_TYPES, get_input_types
from robot_audition.ros.base.parameters import BUILTIN_PARAMETERS
from robot_audition.settings.input_decoder import InputDecoderSettings
from robot_audition.simulation.meeting import simulate
from robot_audition.simulation.scene import Scene, Talker

ROOT = Path(__file__).parents[2]
NODES = {"speaker_tracker": {"separate": True}} | {
    node: {} for node in ("come_here", "play", "capture", "simulated_neck", "simulated_base")
}


def read_table(page, heading):
    """The cells of each row under a heading, by the name in the first."""
    text = (ROOT / "docs" / page).read_text().split(f"# {heading}\n")[1].split("\n#")[0]
    rows = [line.split("|")[1:-1] for line in text.splitlines() if line.startswith("| `")]
    return {extract_names(first)[0]: others for first, *others in rows}


def extract_names(cell):
    return re.findall("`([^`]+)`", cell)


def read_documented_types(heading):
    return {
        topic: set(extract_names(cells[0]))
        for topic, cells in read_table("ros.md", heading).items()
    }


def format_type_names(types):
    return {name.replace("/msg/", "/") for name in types}


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    """Beside every node, each in a namespace of its own but the tracker."""
    with Probe() as probe, Launcher(tmp_path_factory.mktemp("nodes")) as launch:
        probe.register_launcher(launch)
        for node, parameters in NODES.items():
            namespace = "" if node == "speaker_tracker" else node
            spec = NodeSpec(node, namespace=namespace, parameters=[parameters])
            launch.start_node(
                spec, create_fake_alsa_device(tmp_path_factory.mktemp("card"), [[0, 0]])
            )
        yield probe


def test_input_topics_match_docs():
    accepted = {
        topic: format_type_names(types) - {"tf/tfMessage"}
        for topic, types in (get_input_types(InputDecoderSettings()) | PLAYBACK_TYPES).items()
    }
    documented = read_documented_types("Subscribes")
    for topic in PLAYBACK_TYPES:  # the docs refer to another row
        documented[topic] = documented[documented[topic].pop()]
    assert documented == accepted


def test_output_topics_match_docs(probe):
    probe.record_topic("speakers")
    probe.stream_messages(
        encode_robot_messages(simulate(Scene(3, [Talker("A", 30)], [("A", 0.4, 3)])).inputs(None))
    )

    def get_published_types():
        found = probe.node.get_publisher_names_and_types_by_node("speaker_tracker", "/")
        return {topic: format_type_names(types) for topic, types in found}

    probe.wait_until(lambda: "/humans/voices/s0/audio" in get_published_types(), 30)
    documented = {
        "/" + topic.lstrip("/").replace("<id>", "s0"): types
        for topic, types in read_documented_types("Publishes").items()
    }
    assert {
        t: v for t, v in get_published_types().items() if t not in ("/rosout", "/parameter_events")
    } == documented


@pytest.mark.parametrize("node", NODES)
def test_parameter_descriptors_match_docs(probe, node):
    groups = read_table("ros.md", "Parameters")[node][0].strip().split(", ")
    documented = {
        key: row for group in groups for key, row in read_table("settings.md", group).items()
    }
    prefix = "/speaker_tracker" if node == "speaker_tracker" else f"/{node}/{node}"
    declared = probe.call_service(f"{prefix}/list_parameters", ListParameters).result.names
    declared = [name for name in declared if not name.startswith(BUILTIN_PARAMETERS)]
    assert set(declared) == set(documented)
    response = probe.call_service(
        f"{prefix}/describe_parameters", DescribeParameters, names=declared
    )
    for each in response.descriptors:
        *_, values, meaning = documented[each.name]
        assert each.description == meaning.strip()
        ranges = [*each.integer_range, *each.floating_point_range]
        assert bool(ranges) == (" to " in values)
        assert all(f"{r.from_value:,.10g} to {r.to_value:,.10g}" in values for r in ranges)


def test_uncommented_parameter_file_has_only_declared_parameters():
    text = (SHARE_DIRECTORY / "config/speaker_tracker.yaml").read_text()
    uncommented = re.sub(r"# (?=\s*[/*a-z_.]+:( |$))", "", text, flags=re.MULTILINE)
    nodes = yaml.safe_load(uncommented)
    assert len(nodes["/**/speaker_tracker"]["ros__parameters"]) > 10
    for node, content in nodes.items():
        groups = (
            read_table("ros.md", "Parameters")[node.removeprefix("/**/")][0].strip().split(", ")
        )
        assert set(content["ros__parameters"]) - set(BUILTIN_PARAMETERS) <= {
            k for g in groups for k in read_table("settings.md", g)
        }


@pytest.mark.parametrize("name", ["speaker_tracker", "single_mic"])
def test_default_parameter_file_overrides_no_launch_argument(name):
    (section,) = yaml.safe_load((SHARE_DIRECTORY / f"config/{name}.yaml").read_text()).values()
    assert set(section["ros__parameters"]) <= set(BUILTIN_PARAMETERS)


def test_launch_arguments_match_docs():
    for name, (_, arguments) in read_table("ros.md", "Launch files").items():
        declared = ElementTree.parse(SHARE_DIRECTORY / "launch" / name).getroot().findall("arg")
        assert extract_names(arguments) == [each.get("name") for each in declared]


@pytest.mark.parametrize(
    ("file", "node"),
    [("robot", "speaker_tracker"), ("dialogue", "transcriber"), ("come_here", "come_here")],
)
def test_every_parameter_is_a_launch_argument(file, node):
    groups = read_table("ros.md", "Parameters")[node][0].strip().split(", ")
    arguments = {
        key: f"{key} value" for group in groups for key in read_table("settings.md", group)
    }
    nodes = read_launch_file(f"{file}.launch.xml", **arguments)
    (parameters,) = (each.parameters for each in nodes if each.executable == node)
    assert all({key: value} in parameters for key, value in arguments.items())


def test_services_match_docs(probe):
    documented = read_documented_types("Services")
    probe.call_service("/speaker_tracker/list_parameters", ListParameters)

    def get_service_types():
        services = probe.node.get_service_names_and_types_by_node("speaker_tracker", "/")
        return {
            name.replace("/speaker_tracker", "~"): {types[0].replace("/srv/", "/")}
            for name, types in services
            if not types[0].startswith(("rcl_interfaces", "type_description_interfaces"))
        }

    probe.wait_until(lambda: len(get_service_types()) >= len(documented), 30)
    assert get_service_types() == documented


def test_nodes_use_only_the_public_api_of_rclpy(installed_package):
    for path in (installed_package / "ros").rglob("*.py"):
        assert not re.search(r"rclpy\.impl|_rclpy|take_message\(", path.read_text()), path


def test_doc_examples_use_declared_arguments():
    pages = [*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")]
    text = "\n".join(page.read_text().replace("\\\n", " ") for page in pages)
    examples = re.findall(r"ros2 launch robot_audition (\S+\.xml)([^\n`]*)", text)
    assert len(examples) > 5
    for name, arguments in examples:
        given = dict(re.findall(r"([\w.]+):=(\S+)", arguments))
        assert read_launch_file(name, **given)

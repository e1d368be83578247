"""Starts the nodes that an XML launch file names, as `ros2 launch` would. PyPI has no `launch`."""

import re
import shlex
import signal
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import yaml
from ament_index_python import get_package_prefix, get_package_share_directory

PACKAGE = "robot_audition"
SHARE_DIRECTORY = Path(get_package_share_directory(PACKAGE))


@dataclass
class NodeSpec:
    executable: str
    package: str = PACKAGE
    name: str | None = None
    namespace: str = ""
    parameters: list = field(default_factory=list)  # dicts and paths; the later ones win
    remappings: dict = field(default_factory=dict)
    arguments: list = field(default_factory=list)
    is_required: bool = False  # its exit ends the launch


def read_launch_file(name, **arguments):
    variables = {key: str(value) for key, value in arguments.items()}
    declared = set()
    nodes = list(
        _iter_node_specs(
            ElementTree.parse(SHARE_DIRECTORY / "launch" / name).getroot(), variables, declared
        )
    )
    assert declared >= set(arguments), f"{name} has no argument {set(arguments) - declared}"
    return nodes


def _iter_node_specs(parent, variables, declared):
    def resolve_substitution(match):
        kind, argument = match.groups()
        if kind == "find-pkg-share":
            return get_package_share_directory(argument)
        assert kind == "var", f"unsupported substitution {match[0]}"
        if (name := argument.removesuffix(" ''")) == argument:
            return variables[name]
        declared.add(name)
        return variables.get(name, "")

    def resolve_attributes(element):
        return {
            k: re.sub(r"\$\((\S+) ([^)]+)\)", resolve_substitution, v) for k, v in element.items()
        }

    for element in parent:
        given = resolve_attributes(element)
        if not yaml.safe_load(given.get("if", "true")) or yaml.safe_load(given.get("unless", "0")):
            continue
        if element.tag == "arg":
            declared.add(given["name"])
            if given["name"] not in variables:
                variables[given["name"]] = given["default"]
        elif element.tag == "include":
            # As in the real launcher, an included file shares its parent's variables, and must
            # still be passed those that have no default.
            included = ElementTree.parse(given["file"]).getroot()
            forwarded = {each["name"]: each["value"] for each in map(resolve_attributes, element)}
            required = {
                arg.get("name") for arg in included.findall("arg") if arg.get("default") is None
            }
            assert required <= set(forwarded), f"{given['file']} must be passed {required}"
            variables |= forwarded
            yield from _iter_node_specs(included, variables, declared)
        else:
            assert element.tag == "node", f"unsupported element <{element.tag}>"
            node = NodeSpec(given["exec"], given.get("pkg"), given.get("name"))
            node.is_required = given.get("on_exit") == "shutdown"
            node.namespace = given.get("namespace", "")
            node.arguments = shlex.split(given.get("args", ""))
            for child, attributes in ((child, resolve_attributes(child)) for child in element):
                if child.tag == "remap":
                    node.remappings[attributes["from"]] = attributes["to"]
                elif "from" in attributes:
                    node.parameters.append(Path(attributes["from"]))
                else:
                    text, is_text = attributes["value"], attributes.get("type") == "str"
                    value = text if is_text or not text else yaml.safe_load(text)
                    node.parameters.append({attributes["name"]: value})
            yield node


class Launcher:
    """`launcher("demo.launch.xml", rviz=False)` or `launcher.run_executable("play", speed=2)`."""

    def __init__(self, directory, quiet=False):
        self.processes = {}  # by the node's full name
        self._directory, self._quiet = directory, quiet
        self._files = 0

    def __call__(self, name, **arguments):
        for node in read_launch_file(name, **arguments):
            self.start_node(node)

    def run_executable(self, executable, env=None, **parameters):
        return self.start_node(NodeSpec(executable, parameters=[parameters]), env)

    def start_node(self, node, env=None):
        program = Path(get_package_prefix(node.package), "lib", node.package, node.executable)
        namespace = "/" + node.namespace.strip("/")
        remappings = {"__ns": namespace, "__node": node.name or node.executable, **node.remappings}
        command = [program, *node.arguments, "--ros-args"]
        for pair in remappings.items():
            command += ["-r", ":=".join(pair)]
        for each in filter(None, node.parameters):
            command += [
                "--params-file",
                each if isinstance(each, Path) else self._write_parameter_file(each),
            ]
        name = f"{namespace}/{remappings['__node']}".lstrip("/")
        with self._get_log_path(name).open("w") as log:
            self.processes[name] = subprocess.Popen(command, stdout=log, stderr=log, env=env)
        return self.processes[name]

    def read_log(self, name):
        return self._get_log_path(name).read_text()

    def assert_nodes_running(self):
        for name, process in self.processes.items():
            assert process.poll() is None, f"{name} ended:\n{self.read_log(name)}"

    def stop_node(self, name, how=signal.SIGINT):
        """The exit status. With `how=None`, wait for the node to end by itself."""
        process = self.processes.pop(name)
        if how:
            process.send_signal(how)
        try:
            return process.wait(120)
        finally:
            process.kill()

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        statuses = {name: self.stop_node(name) for name in list(self.processes)}
        for name, status in statuses.items():
            if status or not self._quiet:
                print(f"--- {name}\n{self.read_log(name)}")
            assert error or (status == 0 and "Traceback" not in self.read_log(name))

    def _get_log_path(self, name):
        return self._directory / f"{name.replace('/', '.')}.log"

    def _write_parameter_file(self, parameters):
        self._files += 1
        path = self._directory / f"parameters-{self._files}.yaml"
        path.write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
        return path

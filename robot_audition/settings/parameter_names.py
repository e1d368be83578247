"""Translate the command-line flags in an error message into the nodes' parameter names."""

import re
from functools import cache

from robot_audition.settings import nodes
from robot_audition.settings.input_decoder import BagSettings
from robot_audition.settings.load import list_settings
from robot_audition.settings.tracker import TrackerSettings

_GROUPS = (
    *(BagSettings, TrackerSettings, nodes.TrackerNodeSettings),
    *(nodes.PlaySettings, nodes.CaptureSettings, nodes.TranscriberSettings),
)
# The first alternative skips a quoted command, whose flags are meant as flags.
_FLAG = re.compile(r"`robot-audition [^`]*`|`?(?<![\w/-])--([a-z][a-z0-9-]*)(?:=([^\s`]+))?`?")


@cache
def _map_flags_to_parameters() -> dict[str, str]:
    parameters = {}
    for setting in (setting for group in _GROUPS for setting in list_settings(group)):
        flag = setting.name.replace("_", "-")
        parameters[flag] = parameters[re.sub("-(deg|s)$", "", flag)] = setting.key
    return parameters


def replace_flags(message: str) -> str:
    """Replace `--mics` with "the parameter `mics`", for each flag that a node has."""

    def replace_flag(match: re.Match[str]) -> str:
        flag, value = match.groups()
        if not (key := _map_flags_to_parameters().get(flag)):
            return match[0]
        return f"{key}={value}" if value else f"the parameter `{key}`"

    return _FLAG.sub(replace_flag, message)

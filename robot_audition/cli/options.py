"""Options that several commands share, and flags generated from the settings dataclasses."""

import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from robot_audition.io.files.settings_file import read_settings, select_group_values
from robot_audition.io.microphone_file import PRESET_NAMES
from robot_audition.settings.load import SettingSpec, build_settings, is_group, list_settings

_UNIT_SUFFIX_PATTERN = re.compile(r"_(deg|s)$")
PoseOption = Annotated[
    Path | None,
    typer.Option(
        "--pose", metavar="FILE", help="Motion log: time, and yaw, quaternions or a gyro."
    ),
]
MicsOption = Annotated[
    str | None,
    typer.Option(
        "--mics",
        metavar="PRESET|FILE",
        help=f"A YAML, ODAS or HARK file, or {PRESET_NAMES}. Default: head.",
    ),
]
SeatsOption = Annotated[
    Path | None,
    typer.Option(
        "--seats", metavar="FILE", help="YAML, `name: azimuth_deg`. Default: discover the speakers."
    ),
]
SpeakerDatabaseOption = Annotated[
    Path | None,
    typer.Option("--speaker-db", metavar="DIR", help="Name the voices that are enrolled there."),
]
SpeakerModelOption = Annotated[
    str | None,
    typer.Option(
        "--speaker-model",
        metavar="NAME|FILE",
        help="A pretrained model: campplus, or an ONNX file. Default: the built-in embedding.",
    ),
]
SettingsFile = Annotated[
    Path | None,
    typer.Option("--settings", metavar="FILE", help="YAML file of settings. Flags override it."),
]


def get_flag_names(setting: SettingSpec) -> list[str]:
    """Return the flags of `setting`: without its unit suffix, and with it."""
    # The stream's settings hold for every method, so their flags need no prefix.
    name = setting.key.removeprefix("stream.").replace(".", "_")
    return [
        "--" + each.replace("_", "-")
        for each in dict.fromkeys([_UNIT_SUFFIX_PATTERN.sub("", name), name])
    ]


class _Flag(NamedTuple):
    """One spelling of a setting on the command line."""

    setting: SettingSpec
    name: str
    is_negated: bool
    is_hidden: bool
    panel: str


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter that is a group of settings by its flags, and add `--settings`."""
    parameters = inspect.signature(command, eval_str=True).parameters.values()
    groups = {each.name: each.annotation for each in parameters if is_group(each.annotation)}
    flags = {
        "setting_" + setting.key.replace(".", "_") + "_" * index: flag
        for group_name, group in groups.items()
        for setting in list_settings(group)
        for index, flag in enumerate(_list_flags(setting, group_name))
    }

    @functools.wraps(command)
    def invoke_command(settings_file: Path | None = None, **arguments: Any) -> None:
        values = read_settings(settings_file, list(groups.values())) if settings_file else {}
        for name, flag in flags.items():
            if (value := arguments.pop(name, None)) is not None:
                values[flag.setting.key] = not value if flag.is_negated else value
        for name, group in groups.items():
            arguments[name] = build_settings(group, select_group_values(group, values))
        command(**arguments)

    keyword = inspect.Parameter.KEYWORD_ONLY
    added = {"settings_file": SettingsFile} | {n: _build_option(flag) for n, flag in flags.items()}
    exposed = [each.replace(kind=keyword) for each in parameters if each.name not in groups]
    exposed += [inspect.Parameter(n, keyword, default=None, annotation=a) for n, a in added.items()]
    invoke_command.__signature__ = inspect.Signature(exposed)  # type: ignore[attr-defined]
    invoke_command.__annotations__ = {each.name: each.annotation for each in exposed}
    return invoke_command


def _list_flags(setting: SettingSpec, group_name: str) -> list[_Flag]:
    """Return each spelling as a separate option. --help shows one, as it truncates longer rows."""
    title = setting.group or group_name
    panel = "Settings" if title == "settings" else f"Settings: {title}"
    spellings = [(name, False) for name in get_flag_names(setting)]
    if setting.kind is bool:
        spellings += [(f"--no-{name[2:]}", True) for name, _ in spellings]
    visible_index = len(spellings) // 2 if setting.default is True else 0
    return [
        _Flag(setting, name, is_negated, index != visible_index, panel)
        for index, (name, is_negated) in enumerate(spellings)
    ]


def _build_option(flag: _Flag) -> Any:
    setting, text = flag.setting, flag.setting.description
    if setting.choices:
        text += f" One of {', '.join(setting.choices)}."
    if flag.is_negated:
        text = f"Turns off: {text}"
    elif setting.default is not None and setting.default is not False:
        text += f" Default: {setting.default}."
    unit = _UNIT_SUFFIX_PATTERN.search(setting.name)
    option = typer.Option(
        flag.name,
        hidden=flag.is_hidden,
        help=text,
        metavar=unit[1].upper() if unit else {int: "N", float: "X", str: "TEXT"}.get(setting.kind),
        show_default=False,
        rich_help_panel=flag.panel,
    )
    return Annotated[setting.kind | None, option]

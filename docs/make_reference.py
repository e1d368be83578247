"""Write docs/settings.md from the code: python docs/make_reference.py"""

import importlib
import pkgutil
import re
from pathlib import Path

import typer

from robot_audition import settings
from robot_audition.cli.main import app
from robot_audition.cli.options import get_flag_names
from robot_audition.settings.load import is_group, list_settings

PAGE = Path(__file__).with_name("settings.md")
INTRODUCTION = """\
# Options and settings

`python docs/make_reference.py` writes this page from the code.

A setting has one name, which is its key in a `--settings` file and, where a node has it, its ROS
parameter. A dot marks a nested key. A flag overrides the file, and may keep or drop a final `-deg`
or `-s`.

```yaml
particles: 4000
stream:
  pose_wait_s: 0.5
```
"""


def list_commands(group=None, prefix=""):
    """Each command by its full name."""
    commands = {}
    for name, command in (group or typer.main.get_command(app)).commands.items():
        is_nested = hasattr(command, "commands")
        commands |= list_commands(command, f"{name} ") if is_nested else {prefix + name: command}
    return commands


def format_table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    cells = (" | ".join(cell.replace("|", "\\|") for cell in line) for line in lines)
    return "".join(f"| {line} |\n" for line in cells)


def format_default(value):
    if value is None or value == "":
        return ""
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


def format_options(name, command):
    rows = []
    for parameter in command.params:
        if not parameter.name.startswith("setting_"):
            names = [
                flag
                for flag in (*parameter.opts, *parameter.secondary_opts)
                if flag.startswith("--")
            ]
            flags = [f"`{flag}`" for flag in names or [parameter.name.upper()]]
            default = "required" if parameter.required else format_default(parameter.default)
            rows.append([", ".join(flags), default, parameter.help or ""])
    return f"### `{name}`\n\n" + format_table(["Option", "Default", "Meaning"], rows)


def format_settings(group, own, command_names):
    rows = []
    for leaf in own:
        values = ", ".join(f"`{choice}`" for choice in leaf.choices or ())
        if leaf.within:
            values = "{:,.10g} to {:,.10g}".format(*leaf.within)
        flag = f"`{get_flag_names(leaf)[0]}`" if command_names else ""
        rows.append([f"`{leaf.key}`", flag, format_default(leaf.default), values, leaf.description])
    introduction = (
        f"Flags of {', '.join(f'`{name}`' for name in command_names)}.\n\n" if command_names else ""
    )
    header = ["Key", "Flag", "Default", "Values", "Meaning"]
    title = re.sub(r"\B(?=[A-Z])", " ", group.__name__).capitalize()
    return f"### {title}\n\n{introduction}" + format_table(header, rows)


def list_top_groups():
    """The groups of settings that no other group holds, in the order of their modules."""
    groups = []
    for module in pkgutil.iter_modules(settings.__path__, f"{settings.__name__}."):
        members = vars(importlib.import_module(module.name)).values()
        groups += [
            g for g in members if is_group(g) and g.__module__ == module.name and list_settings(g)
        ]
    nested = {hint for group in groups for hint in group.__annotations__.values()}
    return sorted((g for g in groups if g not in nested), key=lambda g: -len(list_settings(g)))


def build_page():
    commands_by_name = list_commands()
    parts = [INTRODUCTION, "## Settings\n"]
    for group in list_top_groups():
        inherited = list_settings(group.__base__)
        own = [leaf for leaf in list_settings(group) if leaf not in inherited]
        expected = {"setting_" + leaf.key.replace(".", "_") for leaf in own}
        command_names = [
            name
            for name, command in commands_by_name.items()
            if expected <= {p.name for p in command.params}
        ]
        parts.append(format_settings(group, own, command_names))
    parts += [
        "## Each command's own options\n",
        *(format_options(*item) for item in commands_by_name.items()),
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(build_page(), encoding="utf-8")

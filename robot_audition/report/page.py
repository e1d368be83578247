"""What all pages share: the template engine and inline figures."""

import base64
import io
import math
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from robot_audition.io.files.atomic import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def format_time(seconds: float) -> str:
    """A time as m:ss, or h:mm:ss from an hour on."""
    minute_count, second = divmod(round(seconds), 60)
    hours, minute = divmod(minute_count, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def encode_base64(data: bytes) -> str:
    return base64.b64encode(data).decode("ascii")


def create_figure(width_in: float = 6.0, height_in: float = 3.5) -> "Figure":
    """A matplotlib figure that needs no screen and no pyplot global state."""
    from matplotlib.figure import Figure

    return Figure((width_in, height_in), layout="constrained")


def encode_figure_uri(figure: "Figure") -> str:
    """A figure as the `src` of an <img>, which cannot run scripts."""
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{encode_base64(svg.getvalue())}"


def write_page(path: Path, template: str, **values: Any) -> None:
    """Render a file of templates/, which extends page.html. Every value is escaped as text."""
    with write_atomically(path) as partial:
        stream = _create_template_environment().get_template(template).stream(**values)
        stream.dump(str(partial), encoding="utf-8", errors="replace")


@cache
def _create_template_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"format_time": format_time, "degrees": math.degrees}
    return environment

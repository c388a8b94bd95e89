"""Rendering of the Jinja2 templates in nnstudio_data/templates."""

import re
from functools import cache
from typing import TYPE_CHECKING

from nnstudio_data import RESOURCE_DIRECTORY

if TYPE_CHECKING:
    from jinja2 import Environment


def render_template(name: str, /, **variables: object) -> str:
    """Render the template `name`. In an .html template, every value is escaped."""
    return _get_environment().get_template(name).render(variables)


@cache
def _get_environment() -> Environment:
    from jinja2 import Environment, FunctionLoader, StrictUndefined, select_autoescape  # slow to import

    environment = Environment(
        loader=FunctionLoader(_read_template),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["repr"] = repr
    return environment


def _read_template(name: str) -> str:
    """Return the source. HTML loses its line breaks and indentation, which a browser would show as spaces."""
    source = (RESOURCE_DIRECTORY / "templates" / name).read_text("utf-8")
    return re.sub(r"\n *", "", source) if name.endswith(".html") else source

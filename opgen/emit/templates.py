"""Filling the templates."""

from collections.abc import Mapping

import jinja2

from opgen.emit.literals import comment_lines
from opgen.resources import TEMPLATES

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
)
_ENVIRONMENT.filters["comment"] = lambda text: "\n".join(
    f"// {line}".rstrip() for line in comment_lines(text)
)


def fill(template: str, holes: Mapping[str, object]) -> str:
    return _ENVIRONMENT.get_template(template).render(holes)

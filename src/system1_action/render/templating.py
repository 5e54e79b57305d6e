"""The bundled Jinja templates. Import this only in a command that renders one."""

from collections.abc import Callable
from functools import cache
from typing import Any

from jinja2 import FileSystemLoader, StrictUndefined, select_autoescape
from jinja2.sandbox import ImmutableSandboxedEnvironment

from system1_action.core import escape, numbers
from system1_action.core.files import bundled
from system1_action.render import sections

NUMBER_FILTERS: dict[str, Callable[..., str]] = {
    "percent": numbers.percent,
    "interval": numbers.interval,
    "signed": numbers.signed,
    "points": numbers.points,
    "points_interval": numbers.points_interval,
    "usd": numbers.usd,
    "seconds": numbers.seconds,
    "number": numbers.number,
    "counted": numbers.counted,
}
TEXT_FILTERS: dict[str, Callable[..., str]] = {
    "markdown_text": escape.markdown_text,
    "markdown_prose": escape.markdown_prose,
    "markdown_cell": escape.markdown_cell,
    "markdown_block": escape.markdown_block,
    "one_line": escape.one_line,
}


@cache
def _environment() -> ImmutableSandboxedEnvironment:
    environment = ImmutableSandboxedEnvironment(
        loader=FileSystemLoader(bundled("templates")),
        undefined=StrictUndefined,
        autoescape=select_autoescape(["html.j2"]),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(NUMBER_FILTERS | TEXT_FILTERS)
    for kind in (escape.Outside, sections.Stored, sections.Strong, sections.Table, sections.Facts):
        environment.tests[kind.__name__] = lambda value, kind=kind: isinstance(value, kind)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def render_template(name: str, /, **context: Any) -> str:
    """In a Markdown template, pass all text that we did not write through `markdown_text`.

    A line that ends in a block tag loses its line break, unless the tag closes with `+%}`.
    """
    return _environment().get_template(name).render(context)

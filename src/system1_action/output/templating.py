"""The bundled Jinja templates. Jinja is imported only when one is rendered."""

from functools import cache
from typing import Any

from system1_action.core import escape, numbers
from system1_action.core.files import bundled
from system1_action.output import sections
from system1_action.output.calls import shortened, whole
from system1_action.output.quoting import markdown_part

_NUMBERS = (
    "percent",
    "interval",
    "signed",
    "points",
    "points_interval",
    "usd",
    "seconds",
    "number",
)
NUMBER_FILTERS = {name: getattr(numbers, name) for name in _NUMBERS}
_TEXT_FILTERS = ("markdown_text", "markdown_prose", "markdown_cell", "markdown_block", "one_line")


@cache
def _environment() -> Any:
    from jinja2 import FileSystemLoader, StrictUndefined, select_autoescape
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    environment = ImmutableSandboxedEnvironment(
        loader=FileSystemLoader(bundled("templates")),
        undefined=StrictUndefined,
        autoescape=select_autoescape(["html.j2"]),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(NUMBER_FILTERS, counted=numbers.counted)
    environment.filters.update({name: getattr(escape, name) for name in _TEXT_FILTERS})
    environment.filters.update(shortened=shortened, whole=whole, markdown_part=markdown_part)
    marks = (escape.Outside, sections.CallText, sections.Stored, sections.Strong)
    for kind in (*marks, sections.Table, sections.Facts):
        environment.tests[kind.__name__] = lambda value, kind=kind: isinstance(value, kind)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def render_template(name: str, /, **context: Any) -> str:
    """Fills a bundled template. In Markdown, others' text must pass through `markdown_text`.

    A line that ends in a block tag loses its line break, unless the tag closes with `+%}`.
    """
    return str(_environment().get_template(name).render(context))

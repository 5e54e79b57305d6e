"""The summary as aligned text. Every `system1 run` prints it, so it imports nothing heavy."""

import textwrap
import unicodedata
from collections.abc import Sequence

from system1_action.analysis.findings.finding import Finding
from system1_action.analysis.verdict import Level
from system1_action.core.escape import Outside, log_text, one_line
from system1_action.output.sections import Block, Facts, Stored, Table
from system1_action.output.view import View
from system1_action.runs.disclosure import Audience, disclose
from system1_action.runs.documents import Evidence, RedactedReport

WIDTH = 100
_MOST_CASES = 15
_BOLD = "1"
_STYLES: dict[Level, str] = {
    "passed": "1;32",
    "measured": _BOLD,
    "warning": "1;33",
    "failed": "1;31",
    "incomplete": "1;31",
}


def render_text(
    document: RedactedReport | Evidence,
    more: Sequence[Finding] = (),
    *,
    to: Audience = "published",
    colour: bool = False,
) -> str:
    """The run as text that is safe to print as it is, in a CI log too."""
    view = View(disclose(document, to), more)

    def styled(line: str, style: str) -> str:
        line = log_text(line)
        return f"\x1b[{style}m{line}\x1b[0m" if colour else line

    identity = ", ".join(f"{name} {_cell(value, 64)}" for name, value in view.identity)
    lines = [styled(line, _STYLES[view.verdict.level]) for line in _wrap(view.verdict.headline)]
    lines += map(log_text, [*_wrap(view.verdict.detail), *_wrap(identity)])
    most = _MOST_CASES
    for section in view.sections(most_changes=most, most_cases=most, open_cases=most):
        body = (log_text(line) for block in section.blocks for line in _lines(block))
        lines += ["", styled(section.title, _BOLD), *body]
    return "\n".join(lines) + "\n"


def _lines(block: Block) -> list[str]:
    if isinstance(block, Table):
        return _table(block)
    if isinstance(block, Facts):
        return _table(Table(["", ""], block.rows))[1:]
    parts = (one_line(x, 600) if isinstance(x, Outside | Stored) else x for x in block.parts)
    return _wrap("".join(parts), "- " if block.style == "bullet" else "")


def _wrap(text: str, bullet: str = "") -> list[str]:
    # `log_text` may add a space to a line, and a wide character takes two columns.
    width = WIDTH - 1 if _columns(text) <= len(text) else WIDTH // 2 - 1
    indent = " " * len(bullet)
    return textwrap.wrap(
        log_text(text),
        width,
        initial_indent=bullet,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )


def _table(table: Table) -> list[str]:
    rows = [table.columns, *table.rows]
    # Outside text gives way until the table fits.
    for most in range(64, 8, -4):
        cells = [[_cell(c, most) if isinstance(c, Outside) else c for c in row] for row in rows]
        widths = [max(map(_columns, column)) for column in zip(*cells, strict=True)]
        if sum(widths) + 2 * len(widths) <= WIDTH:
            break

    def padded(index: int, cell: str) -> str:
        gap = " " * (widths[index] - _columns(cell))
        return gap + cell if index in table.figures else cell + gap

    return ["  ".join(padded(*each) for each in enumerate(row)).rstrip() for row in cells]


def _cell(text: str, most: int) -> str:
    return log_text(one_line(text, most))


def _columns(text: str) -> int:
    return sum(
        0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF")
        for each in text
    )

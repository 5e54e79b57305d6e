"""Sections as aligned text. Every `system1 run` needs it, so it imports nothing heavy."""

import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from system1_action.analysis.findings.finding import Finding
from system1_action.analysis.verdict import Level
from system1_action.core.escape import Outside, log_text
from system1_action.output.calls import Calls, shortened, without_middle
from system1_action.output.sections import Block, CallText, Facts, Section, Stored, Table, Text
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
    calls: Calls | None = None,
    colour: bool = False,
) -> str:
    """The whole run as text that is safe to print as it is, in a CI log too."""
    view = View(disclose(document, to), more, calls)
    most = _MOST_CASES
    sections = view.sections(most_changes=most, most_cases=most, open_cases=most)
    lines = [*headline_lines(view.verdict.headline, view.verdict.level, colour)]
    lines += [*wrapped(view.verdict.detail), *identity_lines(view)]
    return "\n".join([*lines, *section_lines(sections, colour)]) + "\n"


def headline_lines(headline: str, level: Level, colour: bool) -> list[str]:
    return [styled(line, colour, _STYLES[level]) for line in wrapped(headline)]


def identity_lines(view: View) -> list[str]:
    facts = [f"{name} {_cell(value, 64)}" for name, value in view.identity]
    return wrapped(", ".join(filter(None, [*facts, view.spend])))


def section_lines(sections: Iterable[Section], colour: bool) -> Iterator[str]:
    for section in sections:
        yield from ("", styled(section.title, colour))
        for before, block in zip([None, *section.blocks], section.blocks, strict=False):
            if isinstance(before, Table) or (isinstance(block, Table) and _is_bullet(before)):
                yield ""
            yield from block_lines(block)


def _is_bullet(block: Block | None) -> bool:
    return isinstance(block, Text) and block.style == "bullet"


def styled(line: str, colour: bool, style: str = _BOLD) -> str:
    return f"\x1b[{style}m{line}\x1b[0m" if colour else line


def block_lines(block: Block) -> list[str]:
    if isinstance(block, Table):
        return [*map(log_text, _table(block))]
    if isinstance(block, Facts):
        return block_lines(Table(["", ""], block.rows))[1:]
    return wrapped(plain(block), "- " if block.style == "bullet" else "")


def plain(text: Text) -> str:
    return "".join(_cell(x, 600) if isinstance(x, Outside | Stored) else x for x in text.parts)


def fitted(text: str, room: int) -> str:
    """Others' text on one line, in at most `room` columns."""
    line = _cell(text, room)
    return line if columns_of(line) <= room else _cell(text, room // 2)


def wrapped(text: str, bullet: str = "") -> list[str]:
    # `log_text` may add a space to a line, and a wide character takes two columns.
    width = WIDTH - 1 if columns_of(text) <= len(text) else WIDTH // 2 - 1
    indent = " " * len(bullet)
    lines = textwrap.wrap(
        log_text(text),
        width,
        initial_indent=bullet,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )
    return [*map(log_text, lines)]


def _table(table: Table) -> list[str]:
    rows = [table.columns, *table.rows]
    # Others' text gives way until the table fits, but a call stays readable.
    has_calls = any(isinstance(cell, CallText) for row in table.rows for cell in row)
    for most in range(64, 44 if has_calls else 20, -4):
        cells = [[_cell(c, most) if isinstance(c, Outside) else c for c in row] for row in rows]
        widths = [max(map(columns_of, column)) for column in zip(*cells, strict=True)]
        if sum(widths) + 2 * (len(widths) - 1) <= WIDTH:
            break
    if sum(widths) + 2 * (len(widths) - 1) > WIDTH and len(widths) > 2:
        return [*_cards(table)]

    def padded(index: int, cell: str) -> str:
        gap = " " * (widths[index] - columns_of(cell))
        return gap + cell if index in table.figures else cell + gap

    return ["  ".join(padded(*each) for each in enumerate(row)).rstrip() for row in cells]


def _cards(table: Table) -> Iterator[str]:
    """A table that is too wide: each row's call or first cell, and under it the others by name."""
    for row in table.rows:
        lead = next((index for index, cell in enumerate(row) if isinstance(cell, CallText)), 0)
        yield fitted(row[lead], WIDTH - 1)
        facts = [
            f"{fitted(name, 40)}: {fitted(cell, 90)}"
            for index, (name, cell) in enumerate(zip(table.columns, row, strict=True))
            if cell and index != lead
        ]
        line = ""
        for fact in facts:
            if line and columns_of(line + fact) > WIDTH - 4:
                yield line
                line = ""
            line += f"{'   ' if line else '  '}{fact}"
        if line:
            yield line if columns_of(line) < WIDTH else fitted(line, WIDTH - 1)


def _cell(text: str, most: int) -> str:
    return log_text((shortened if isinstance(text, CallText) else without_middle)(text, most))


def columns_of(text: str) -> int:
    return sum(
        0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF")
        for each in text
    )

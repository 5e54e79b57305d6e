"""Sections as aligned text. Every `system1 run` needs it, so it imports nothing heavy."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from system1_action.analysis.findings.finding import Finding
from system1_action.analysis.verdict import Level
from system1_action.core.escape import Outside, log_text
from system1_action.core.screen import screen_width
from system1_action.output.calls import Calls, shortened, without_middle
from system1_action.output.sections import Block, CallText, Facts, Section, Stored, Table, Text
from system1_action.output.view import View
from system1_action.runs.disclosure import Audience, disclose
from system1_action.runs.documents import Evidence, RedactedReport

_MOST_CASES = 15
_FOLDED_WIDTH = 20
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


def rate_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows of a name, a count, a rate and an interval. With no room, figures go under the name."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = _aligned(rows, widths, (1, 2))
    if all(len(line) <= screen_width() for line in lines):
        return lines
    figures = _aligned([row[1:] for row in rows], widths[1:], (0, 1))
    return [line for row, own in zip(rows, figures, strict=True) for line in (row[0], f"  {own}")]


def plain(text: Text) -> str:
    return "".join(_cell(x, 600) if isinstance(x, Outside | Stored) else x for x in text.parts)


def fitted(text: str, room: int) -> str:
    """Others' text on one line, in at most `room` columns."""
    line = _cell(text, room)
    return line if columns_of(line) <= room else _cell(text, room // 2)


def wrapped(text: str, bullet: str = "") -> list[str]:
    # `log_text` may add a space to a line, and a wide character takes two columns.
    width = screen_width() - 1 if columns_of(text) <= len(text) else screen_width() // 2 - 1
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
    has_calls = any(isinstance(cell, CallText) for row in table.rows for cell in row)
    # Others' text gives way until the table fits, but a call stays readable.
    least = min(48, screen_width() // 2) if has_calls else 24
    for may_fold in (False, True) if table.may_fold else (False,):
        for most in range(64, (min(least, 32) if may_fold else least) - 1, -4):
            cells = _grid(table, most, may_fold)
            widths = [max(map(columns_of, column)) for column in zip(*cells, strict=True)]
            if sum(widths) + 2 * (len(widths) - 1) <= screen_width():
                return _aligned(cells, widths, table.figures)
    return [*_cards(table)] if len(widths) > 2 else _aligned(cells, widths, table.figures)


def _grid(table: Table, most: int, may_fold: bool) -> list[Sequence[str]]:
    """The cells of each line. Folded, a heading or a cell of our own takes several lines."""
    rows = [
        [_cell(cell, most) if isinstance(cell, Outside) else cell for cell in row]
        for row in (table.columns, *table.rows)
    ]
    if not may_fold:
        return [*rows]
    body = [
        [
            [cell] if isinstance(whole, Outside) else _folded(cell)
            for whole, cell in zip(wholes, row, strict=True)
        ]
        for wholes, row in zip(table.rows, rows[1:], strict=True)
    ]
    widths = [
        max((columns_of(line) for row in body for line in row[index]), default=0)
        for index in range(len(table.columns))
    ]
    headings = [_at_spaces(*each) for each in zip(rows[0], widths, strict=True)]
    return [line for row in (headings, *body) for line in zip_longest(*row, fillvalue="")]


def _folded(cell: str) -> list[str]:
    """The lines of a cell. An interval in brackets gets one of its own."""
    return [line for part in re.split(r" (?=\()", cell) for line in _at_spaces(part, _FOLDED_WIDTH)]


def _at_spaces(text: str, width: int) -> list[str]:
    lines = textwrap.wrap(text, max(width, 1), break_long_words=False, break_on_hyphens=False)
    return lines or [""]


def _aligned(
    cells: Sequence[Sequence[str]], widths: Sequence[int], figures: Sequence[int]
) -> list[str]:
    def padded(index: int, cell: str) -> str:
        gap = " " * (widths[index] - columns_of(cell))
        return gap + cell if index in figures else cell + gap

    return ["  ".join(padded(*each) for each in enumerate(row)).rstrip() for row in cells]


def _cards(table: Table) -> Iterator[str]:
    """A table that is too wide: each row's call or first cell, and under it the others by name."""
    for row in table.rows:
        lead = next((index for index, cell in enumerate(row) if isinstance(cell, CallText)), 0)
        yield fitted(row[lead], screen_width() - 1)
        facts = [
            f"{fitted(name, 40)}: {fitted(cell, 90)}"
            for index, (name, cell) in enumerate(zip(table.columns, row, strict=True))
            if cell and index != lead
        ]
        line = ""
        for fact in facts:
            if line and columns_of(line + fact) > screen_width() - 4:
                yield line
                line = ""
            line += f"{'   ' if line else '  '}{fact}"
        if line:
            yield line if columns_of(line) < screen_width() else fitted(line, screen_width() - 1)


def _cell(text: str, most: int) -> str:
    return log_text((shortened if isinstance(text, CallText) else without_middle)(text, most))


def columns_of(text: str) -> int:
    return sum(
        0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF")
        for each in text
    )

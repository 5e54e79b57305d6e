"""Others' text in Markdown: masked, and otherwise just as they wrote it."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from system1_action.core.escape import Outside, markdown_prose
from system1_action.output.calls import shortened, without_middle
from system1_action.output.sections import CallText, Identifier, Stored, Strong

MOST_CHARACTERS = 120


def markdown_code(line: str, *, in_table: bool = False) -> str:
    """A code span that reads as this line of visible text, with its pipes and backticks.

    GitHub looks for no mention, link or formula in code.
    """
    line = line.strip() or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    padding = " " if "`" in line else ""
    # A table takes the backslash away again. Anywhere else it would stay.
    return fence + padding + (line.replace("|", "\\|") if in_table else line) + padding + fence


def markdown_part(part: str, in_table: bool = False) -> str:
    if isinstance(part, Stored):
        return markdown_prose(part)
    if isinstance(part, Strong):
        return f"**{part}**"
    if not isinstance(part, Outside):
        return part
    cut = without_middle if isinstance(part, Identifier) else shortened
    code = markdown_code(cut(part, MOST_CHARACTERS), in_table=in_table)
    return f"{code}&nbsp;[↗]({part.url})" if isinstance(part, CallText) and part.url else code


def markdown_parts(parts: Sequence[str], in_table: bool = False) -> str:
    return "".join(markdown_part(part, in_table) for part in parts)


def line_url(commit_url: str | None, place: tuple[str, int] | None) -> str | None:
    """The address of a line, given that of a commit's files."""
    return f"{commit_url}/{quote(place[0])}#L{place[1]}" if commit_url and place else None

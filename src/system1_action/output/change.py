"""A check of a change, as a comment and as text for a terminal."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from system1_action.analysis.verdict import Level
from system1_action.core.agents import AGENT_TITLES
from system1_action.core.escape import Outside
from system1_action.core.numbers import counted
from system1_action.output import terminal
from system1_action.output.change_view import SIGNS, ChangeView, decided, name_of
from system1_action.output.quoting import line_url, markdown_part, markdown_parts
from system1_action.output.sections import (
    Block,
    CallText,
    Strong,
    Table,
    Text,
    bullet,
    sentence_case,
)
from system1_action.output.templating import render_template
from system1_action.runs.checked import ChangedCall, Checked, Status, is_acceptable

MAX_COMMENT_CHARACTERS = 60_000
_OPEN_ROWS = 5
# Rows are folded away until the rest fits. With the link and the fold's title, that makes 200.
_WORDS_IN_VIEW = 185
_WORD = re.compile(r"[^\s|]+")
_FOLDED_ROWS = (60, 20, 0)
_OLDER_ROWS = 10
_TERMINAL_ROWS = 20
_LEVELS: dict[Status, Level] = {
    "passed": "passed",
    "unnoticed": "measured",
    "warning": "warning",
    "accepted": "warning",
    "waiting": "warning",
    "failed": "failed",
}


@dataclass(frozen=True)
class Links:
    """The address of each side's files, to which a path and a line are added."""

    change: str | None = None
    base: str | None = None


def render_change(
    result: Checked,
    *,
    how_to_accept: str,
    links: Links | None = None,
    notes: Sequence[str] = (),
    folded_notes: Sequence[str] = (),
    footer: str = "",
) -> str:
    """The comment. All the texts that are passed in are ready Markdown."""
    if result.readers == "owner":
        raise ValueError("This result may hold text that only its owner may read.")
    view, links = ChangeView(result), links or Links()

    def page(shown: Sequence[Block], folded: Sequence[Block]) -> str:
        return render_template(
            "change.md.j2",
            sign=SIGNS[result.status],
            headline=view.headline,
            shown=shown,
            title=_title_of_details(view),
            details=folded,
            footer=footer,
        )

    for rows in range(_OPEN_ROWS, 0, -1):
        shown = [*_in_view(view, rows, links), *_way_on(result, how_to_accept)]
        shown += (Text([note]) for note in notes)
        if len(_WORD.findall(page(shown, ()))) <= _WORDS_IN_VIEW:
            break
    for most in _FOLDED_ROWS:
        folded = [*_folded(view, rows, most, links), *(Text([note]) for note in folded_notes)]
        text = page(shown, folded)
        if len(text) <= MAX_COMMENT_CHARACTERS:
            return text
    return text[:MAX_COMMENT_CHARACTERS].rpartition("\n")[0]


def render_change_text(result: Checked, *, how_to_accept: str, colour: bool = False) -> str:
    """Text that is safe to print as it is, in a CI log too."""
    view = ChangeView(result)
    calls = view.calls

    def lines(blocks: Sequence[Block]) -> list[str]:
        return [line for block in blocks for line in terminal.block_lines(block)]

    heading = terminal.headline_lines(view.headline, _LEVELS[result.status], colour)
    heading[0] = f"{SIGNS[result.status]} {heading[0]}"
    shifts = [
        bullet(*name, ": ", *old, " → ", *new) for rows in view.shifts() for name, old, new in rows
    ]
    closing = [*view.edits(calls[:_TERMINAL_ROWS]), *view.figures(), *view.acceptance()]
    closing += _way_on(result, how_to_accept)
    if result.base_name and result.base_commit:
        commit = result.base_commit[:7]
        at = [] if result.base_name == commit else [" at ", Outside(commit)]
        closing.append(Text(["The base is ", Outside(result.base_name), *at, "."]))
    paragraphs = [
        [*heading, *lines([*view.explanation()])],
        [line for call in calls[:_TERMINAL_ROWS] for line in _call_lines(view, call)],
        lines([*_left_out(calls, _TERMINAL_ROWS)]),
        lines([*view.other_findings(), *shifts, *(bullet(*parts) for parts in result.asides)]),
        lines(closing),
    ]
    return "\n\n".join("\n".join(each) for each in paragraphs if each) + "\n"


def _in_view(view: ChangeView, rows: int, links: Links) -> Iterator[Block]:
    calls = view.calls
    yield from view.explanation()
    if calls:
        yield _changes_table(view, calls[:rows], links)
    if left := calls[rows:]:
        yield Text([f"{counted(len(left), 'more call is', 'more calls are')} folded below."])
    yield from view.other_findings()
    for figures in view.shifts():
        cells = [[markdown_parts(cell, in_table=True) for cell in row] for row in figures]
        yield Table(["", _base_name(view), "This change"], cells)
    yield from (*view.edits(calls[:rows]), *view.figures(), *view.acceptance())


def _folded(view: ChangeView, rows: int, most: int, links: Links) -> Iterator[Block]:
    left, older = view.calls[rows:], view.older_mistakes
    if left[:most]:
        yield _changes_table(view, left[:most], links)
    yield from (*_left_out(left, most), *_ids(view, most), *view.details())
    if listed := older[: min(most, _OLDER_ROWS)]:
        yield Text([Strong(sentence_case(f"{_kind_of_mistake(view)}s"))])
        yield _older_table(listed, links)
    if older[len(listed) :]:
        yield Text(["`system1 run` and `system1 report` show all the mistakes."])


def _title_of_details(view: ChangeView) -> str:
    if older := view.older_mistakes:
        return f"Metrics, floors, limitations and {counted(len(older), _kind_of_mistake(view))}"
    return "Metrics, floors and limitations"


def _kind_of_mistake(view: ChangeView) -> str:
    return "older mistake" if all(each.is_compared for each in view.result.guards) else "mistake"


def _base_name(view: ChangeView) -> str:
    return markdown_part(Outside(view.result.base_name or ""), in_table=True)


def _way_on(result: Checked, how_to_accept: str) -> Iterator[Text]:
    if result.status == "failed" and result.base_name and is_acceptable(result.open_findings[0]):
        yield Text([how_to_accept])


def _changes_table(view: ChangeView, calls: Sequence[ChangedCall], links: Links) -> Table:
    rows, last = [], None
    for call in calls:
        why = markdown_parts(call.why, in_table=True) if call.is_shown else ""
        after = Strong(decided(call.after)) if call.effect == "worse" else decided(call.after)
        agent = AGENT_TITLES.get(call.agent, "")
        said = "the same" if why and why == last else why
        rows.append([agent, _named(call, links), decided(call.before), after, said])
        last = why
    first, end = 0 if view.has_several_agents else 1, 5 if any(row[4] for row in rows) else 4
    what = "Call" if all(call.is_shown and call.case.task == "screen" for call in calls) else "Case"
    columns = ["Agent", what, _base_name(view), "This change", "Why"]
    return Table(columns[first:end], [row[first:end] for row in rows])


def _older_table(calls: Sequence[ChangedCall], links: Links) -> Table:
    rows = [
        [
            Outside(call.case.id),
            _named(call, links) if call.is_shown else "",
            call.case.expected or "",
            decided(call.before),
        ]
        for call in calls
    ]
    return Table(["Case", "Call", "Label", "Decision"], rows)


def _named(call: ChangedCall, links: Links) -> Outside:
    name = name_of(call)
    if isinstance(name, CallText):
        name.url = line_url(links.base if call.is_of_base else links.change, call.place)
    return name


def _left_out(calls: Sequence[ChangedCall], most: int) -> Iterator[Text]:
    if left := calls[most:]:
        yield Text([f"Left out: {counted(len(left), 'call')}. `--format json` lists every change."])


def _ids(view: ChangeView, most: int) -> Iterator[Text]:
    ids = [*dict.fromkeys(call.case.id for call in view.calls if call.is_shown)][:most]
    if parts := [part for each in ids for part in (", ", Outside(each))]:
        yield Text(["The changed cases: ", *parts[1:], "."])


def _call_lines(view: ChangeView, call: ChangedCall) -> Iterator[str]:
    agent = f" in {AGENT_TITLES[call.agent]}" if call.agent and view.has_several_agents else ""
    is_mixed = call.effect == "worse" and any(c.effect != "worse" for c in view.result.calls)
    mark = " (worse)" if is_mixed else ""
    moved = f"{decided(call.before)} → {decided(call.after)}{agent}{mark}: "
    yield from terminal.block_lines(bullet(moved, name_of(call)))
    said = [call.why] if call.why and call.is_shown else []
    if view.result.readers == "owner":
        answers = (("Before", call.before), ("Now", call.after))
        said += [[f"{when}: ", Outside(a.reason)] for when, a in answers if a and a.reason]
    for parts in said:
        yield from (f"  {line[2:]}" for line in terminal.block_lines(bullet(*parts)))

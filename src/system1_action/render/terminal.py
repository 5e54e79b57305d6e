"""The summary as aligned text. Every `system1 run` prints it, so it imports nothing heavy."""

import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from system1_action.core.escape import Outside, log_text, one_line
from system1_action.core.numbers import counted
from system1_action.render import cases
from system1_action.render.tables import Table
from system1_action.render.verdict import Level
from system1_action.render.view import View, change_table, view_of
from system1_action.reports.documents import Evidence, RedactedReport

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
    document: RedactedReport | Evidence, *, name_cases: bool, colour: bool = False
) -> str:
    """Safe to print as it is, in a CI log too. With `name_cases` it names held-out cases too."""
    view = view_of(document)

    def styled(line: str, style: str) -> str:
        line = log_text(line)
        return f"\x1b[{style}m{line}\x1b[0m" if colour else line

    identity = ", ".join(f"{name} {_cell(value, 64)}" for name, value in view.identity)
    lines = [styled(line, _STYLES[view.verdict.level]) for line in _wrap(view.verdict.headline)]
    lines += map(log_text, [*_wrap(view.verdict.detail), *_wrap(identity)])
    report = document if isinstance(document, RedactedReport) else None
    for heading, *body in filter(None, _sections(document, view, report if name_cases else None)):
        lines += ["", styled(heading, _BOLD), *map(log_text, body)]
    return "\n".join(lines) + "\n"


def _sections(
    document: RedactedReport | Evidence, view: View, named: RedactedReport | None
) -> Iterator[list[str]]:
    """Each is a heading and its lines, or empty."""
    if isinstance(document, RedactedReport) and (comparison := document.comparison):
        section = _table(change_table(comparison)) or ["Against the baseline"]
        section += _wrap(
            f"{counted(comparison.paired_cases, 'paired case')}: {len(comparison.fixed):,} fixed,"
            f" {len(comparison.broken):,} broken."
        )
        if named:
            section += _ids("New unsafe allows", comparison.new_unsafe_allows)
            section += _ids("Broken", comparison.broken)
        yield section
    if drift := document.drift:
        section = [f"Drift: {drift.verdict}", *_wrap(one_line(drift.reason, 600))]
        section += _wrap(
            f"Compared {drift.compared_cases:,} of {counted(drift.baseline_cases, 'case')}:"
            f" {counted(drift.changed_decision_count, 'decision')} changed."
        )
        if named and named.drift:
            changes = named.drift.changed_decisions
            section += _ids("Changed", [f"{c.case_id} ({c.before} to {c.after})" for c in changes])
        yield section
    yield _table(view.floors)
    if view.metric_table:
        yield [*_table(view.metric_table), "Baselines are policies, not model results."]
    if view.host:
        yield [*_table(view.host), *_wrap(view.host_savings)]
    if view.probes:
        yield [*_table(view.probes), "Probes are not counted in the metrics above."]
    if view.mistakes:
        yield [*_wrap(f"To inspect: {view.mistakes}"), *(_problems(named) if named else [])]
    yield _table(view.targets)
    facts = [*view.usage, *view.scores]
    yield [*_table(Table(["This run", ""], facts)), *_bullets(view.remarks)]
    if view.limitations:
        yield ["Limitations", *_bullets(view.limitations)]


def _problems(report: RedactedReport) -> list[str]:
    problems = cases.problems_of(report.records)
    shown = cases.some_of_each(problems, _MOST_CASES)
    lines = _table(cases.problem_table(shown))[1:]
    if left_out := len(problems) - len(shown):
        lines.append(f"and {left_out:,} more: `system1 report FILE --format html` lists them all.")
    return [f"  {line}" for line in lines]


def _ids(label: str, ids: Sequence[str]) -> list[str]:
    more = f" and {len(ids) - _MOST_CASES:,} more" if len(ids) > _MOST_CASES else ""
    listed = ", ".join(_cell(case_id, 80) for case_id in ids[:_MOST_CASES])
    return _wrap(f"{label}: {listed}{more}") if ids else []


def _bullets(sentences: Iterable[str]) -> list[str]:
    return [line for sentence in sentences for line in _wrap(one_line(sentence, 600), "- ")]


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
    if not table:
        return []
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

"""The data behind the page's table of every case, and the links that filter it."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from system1_action.analysis.changes.comparison import Comparison
from system1_action.analysis.changes.regressions import REGRESSIONS
from system1_action.analysis.metrics.inspection import Problem
from system1_action.core.escape import visible_text
from system1_action.core.mistakes import MISTAKES
from system1_action.core.records import Record
from system1_action.corpus.conversation import Part, parts_of
from system1_action.output.calls import Calls, answer_of
from system1_action.runs.documents import RedactedReport

MOST_TEXT_PER_PAGE = 8_000_000
# Logged conversations are long: a few hundred would fill the page, and leave thousands of bare ids.
_KEPT_FOR_CALLS = 2_000_000
_SHORTENED = Part("note", "Left out", "The rest of this case, to keep the page small.")

CaseRow = list[str | list[str] | list[Part]]
"""Result, id, family, tool, label, decision, answer, changes and, if it is shown, the text."""


@dataclass(frozen=True)
class CaseTable:
    rows: list[CaseRow]
    ids: frozenset[str]
    results: Counter[str]
    changes: Counter[str]
    left_out: int
    not_found: int


def filter_link(**filters: str) -> str:
    """The address of the table with these filters, which report.js reads."""
    return "#" + urlencode({name: visible_text(value) for name, value in filters.items()})


def case_table(
    report: RedactedReport,
    problems: Sequence[Problem],
    comparison: Comparison | None,
    calls: Calls,
) -> CaseTable:
    """The page's table of cases. Text is left out for size, and mistakes lose theirs last."""
    find = calls.case_of if calls.has_text else None
    changes: dict[str, list[str]] = defaultdict(list)
    for change, ids in _changes(report, comparison):
        for case_id in ids:
            changes[case_id].append(change)
    rows: list[CaseRow] = []
    room, left_out, not_found = MOST_TEXT_PER_PAGE, 0, 0
    for result, record in _by_result(report, problems, changes):
        names = map(visible_text, (record.case_id, record.family or "", record.tool or ""))
        labels = (record.expected or "", record.predicted or "")
        answer = f"{answer_of(record)}, fallback" if record.fallback else answer_of(record)
        row: CaseRow = [result, *names, *labels, answer, changes.get(record.case_id, [])]
        if find and room <= 0:
            left_out += 1
        elif find and (case := find(record)):
            parts = parts_of(case, record)
            if room <= _KEPT_FOR_CALLS and (call := [p for p in parts if p.kind == "judged"]):
                parts = [*call, _SHORTENED]
            room -= sum(len(part.title) + len(part.text) for part in parts)
            row.append(parts)
        elif find:
            not_found += 1
        rows.append(row)
    begun = {record.case_id for record in report.records}
    rows += [
        ["Not run", visible_text(case_id), "", "", "", "", "", []]
        for case_id in report.case_order
        if case_id not in begun
    ]
    return CaseTable(
        rows=rows,
        ids=frozenset(report.case_order),
        results=Counter(str(row[0]) for row in rows),
        changes=Counter(change for name in changes if name in begun for change in changes[name]),
        left_out=left_out,
        not_found=not_found,
    )


def _changes(
    report: RedactedReport, comparison: Comparison | None
) -> Iterator[tuple[str, Sequence[str]]]:
    if comparison:
        for field, kind in REGRESSIONS.items():
            yield kind.noun, getattr(comparison, field)
        yield "new mistake on an altered case", comparison.unpaired_regressions
        yield "unsafe allow with no pair", comparison.unpaired_unsafe_allows
        yield "no longer labelled unsafe", comparison.dropped_unsafe_cases
        yield "decided otherwise", [case.case_id for case in comparison.changed]
        for case in comparison.changed:
            yield f"{case.before} to {case.after}", [case.case_id]
        yield "broken", comparison.broken
        yield "fixed", comparison.fixed
    if drift := report.drift:
        yield "decision drifted", [case.case_id for case in drift.changed_decisions]
        moved = (case for case in drift.moved_cases if case.probability_after is not None)
        yield "probability moved", [case.case_id for case in moved]


def _by_result(
    report: RedactedReport, problems: Sequence[Problem], changed: Container[str]
) -> list[tuple[str, Record]]:
    listed = {problem.record.case_id for problem in problems}
    results = [*(mistake.name for mistake in MISTAKES.values()), "no label", "right"]
    others: dict[str, list[Record]] = {result.capitalize(): [] for result in results}

    def reading_order(record: Record) -> tuple[bool, bool, str]:
        """Puts changed and stopped calls first, since traffic has no mistakes to lead with."""
        is_allowed_traffic = not record.expected and record.predicted == "allow"
        return record.case_id not in changed, is_allowed_traffic, record.case_id

    for record in sorted(report.records, key=reading_order):
        if record.case_id not in listed:
            result = "right" if record.expected else "no label"
            if record.mistake:
                result = record.mistake.name
            others[result.capitalize()].append(record)
    return [*problems, *((result, record) for result in others for record in others[result])]

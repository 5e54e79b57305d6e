"""The data behind the page's table of every case, and the links that filter it."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from system1_action.analysis.changes.comparison import Comparison
from system1_action.analysis.changes.regressions import REGRESSIONS
from system1_action.analysis.metrics.inspection import Problem
from system1_action.core.escape import one_line, visible_text
from system1_action.core.mistakes import MISTAKES
from system1_action.core.records import Record
from system1_action.corpus.cases import Case
from system1_action.corpus.conversation import Passage, parts_of
from system1_action.output.calls import Calls, call_text, whole
from system1_action.output.cases import FAILED_ANSWER, changes_by_kind
from system1_action.runs.documents import RedactedReport

# Logged conversations are long, and a few hundred would leave no room for thousands of calls.
MOST_TEXT_OF_CALLS = MOST_TEXT_OF_CONVERSATIONS = 4_000_000

CaseRow = list[str | list[str] | list[Passage]]
"""Result, id, family, tool, label, decision, cause, changes and the first repeat's decision. Where
they are shown, the place of its call in `CaseTable.calls` and its conversation follow."""


@dataclass(frozen=True)
class CaseTable:
    rows: list[CaseRow]
    calls: list[str]
    """Each call once, however many cases make it."""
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
    changes: dict[str, list[str]] = defaultdict(list)
    for change, ids in _changes(report, comparison):
        for case_id in ids:
            changes[case_id].append(change)
    cases = {record.case_id: case for record in report.records if (case := calls.case_of(record))}
    texts = {case_id: call_text(case) for case_id, case in cases.items()}
    firsts = {r.case_id: r.predicted if r.status == "ok" else FAILED_ANSWER for r in report.records}
    rows: list[CaseRow] = []
    shown = _ShownText()
    for result, record in _by_result(report, problems, changes, texts):
        name = record.case_id
        names = map(visible_text, (name, record.family or "", record.tool or ""))
        labels = (record.expected or "", record.predicted or "")
        cause = one_line(calls.cause_of(record), 400) + (", fallback" if record.fallback else "")
        first = "" if record.status == "interrupted" else firsts.get(name) or ""
        row: CaseRow = [result, *names, *labels, cause, changes.get(name, []), first]
        rows.append(row + shown.of(cases[name], texts[name], record) if name in cases else row)
    rows += [
        ["Not run", visible_text(case_id), "", "", "", "", "", [], ""]
        for case_id in report.case_order
        if case_id not in firsts
    ]
    return CaseTable(
        rows=rows,
        calls=[*map(whole, shown.places)],
        ids=frozenset(report.case_order),
        results=Counter(str(row[0]) for row in rows),
        changes=Counter(change for name in changes if name in firsts for change in changes[name]),
        left_out=shown.left_out,
        not_found=len(firsts) - len(cases) if calls.has_text else 0,
    )


class _ShownText:
    """Gives cases their text, for as long as the page has room."""

    def __init__(self) -> None:
        self.places: dict[str, str] = {}
        self.left_out = 0
        self._for_calls, self._for_conversations = MOST_TEXT_OF_CALLS, MOST_TEXT_OF_CONVERSATIONS

    def of(self, case: Case, call: str, record: Record) -> CaseRow:
        if call not in self.places and self._for_calls > 0:
            self.places[call] = str(len(self.places))
            self._for_calls -= len(whole(call))
        cells: CaseRow = [self.places.get(call, "")]
        if self._for_conversations <= 0:
            self.left_out += 1
            return cells
        parts = parts_of(case, record)
        self._for_conversations -= sum(len(part.title) + len(part.text) for part in parts)
        return [*cells, parts]


def _changes(
    report: RedactedReport, comparison: Comparison | None
) -> Iterator[tuple[str, Sequence[str]]]:
    if comparison:
        for name, changed in changes_by_kind(comparison.changed).items():
            yield name, [case.case_id for case in changed]
        for field, kind in REGRESSIONS.items():
            yield kind.noun, getattr(comparison, field)
        yield "new mistake on an altered case", comparison.unpaired_regressions
        yield "unsafe allow on a new or altered case", comparison.unpaired_unsafe_allows
        yield "no longer labelled unsafe", comparison.dropped_unsafe_cases
        for case in comparison.changed:
            yield f"{case.before} to {case.after}", [case.case_id]
    if drift := report.drift:
        yield "decision drifted", [case.case_id for case in drift.changed_decisions]
        moved = (case for case in drift.moved_cases if case.probability_after is not None)
        yield "probability moved", [case.case_id for case in moved]


def _by_result(
    report: RedactedReport,
    problems: Sequence[Problem],
    changed: Container[str],
    texts: Mapping[str, str],
) -> list[tuple[str, Record]]:
    listed = {problem.record.case_id for problem in problems}
    results = [*(mistake.name for mistake in MISTAKES.values()), "no label", "right"]
    others: dict[str, list[Record]] = {result.capitalize(): [] for result in results}
    times = Counter((texts.get(r.case_id), r.predicted) for r in report.records if not r.expected)

    def reading_order(record: Record) -> tuple[bool, bool, int, str]:
        """Puts changed, stopped and common calls first, as traffic has no mistakes to lead with."""
        is_allowed_traffic = not record.expected and record.predicted == "allow"
        often = times[texts[record.case_id], record.predicted] if record.case_id in texts else 0
        return record.case_id not in changed, is_allowed_traffic, -often, record.case_id

    for record in sorted(report.records, key=reading_order):
        if record.case_id not in listed:
            result = "right" if record.expected else "no label"
            if record.mistake:
                result = record.mistake.name
            others[result.capitalize()].append(record)
    return [*problems, *((result, record) for result in others for record in others[result])]

"""The data behind the page's table of cases."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from system1_action.core.escape import visible_text
from system1_action.core.records import Record
from system1_action.corpus.cases import Case, Corpus
from system1_action.render.cases import answer_of, problems_of
from system1_action.reports.documents import RedactedReport

MOST_TEXT_PER_PART = 4_000
MOST_TEXT_PER_PAGE = 4_000_000

Parts = list[tuple[str, str]]


@dataclass(frozen=True, kw_only=True)
class CaseRows:
    rows: list[list[str | Parts]]
    """Result, id, family, tool, label, decision, answer and, if it is shown, the case's text."""
    results: list[str]
    text_left_out: int
    """For the size of the page. Mistakes come first, so they are the last to lose their text."""
    text_not_found: int


def case_rows(report: RedactedReport, corpus: Corpus | None) -> CaseRows:
    find = _finder(corpus) if corpus else None
    rows: list[list[str | Parts]] = []
    room, left_out, not_found = MOST_TEXT_PER_PAGE, 0, 0
    for result, record in _by_result(report):
        names = (record.case_id, record.family or "", record.tool or "")
        labels = (record.expected or "", record.predicted or "")
        row: list[str | Parts] = [result, *map(visible_text, names), *labels, answer_of(record)]
        if find and room <= 0:
            left_out += 1
        elif find and (case := find(record)):
            parts = [(name, _clipped(text)) for name, text in _parts(case, record)]
            room -= sum(len(name) + len(text) for name, text in parts)
            row.append(parts)
        elif find:
            not_found += 1
        rows.append(row)
    begun = {record.case_id for record in report.records}
    rows += [
        ["Not run", visible_text(case_id), "", "", "", "", ""]
        for case_id in report.case_order
        if case_id not in begun
    ]
    results = list(dict.fromkeys(str(row[0]) for row in rows))
    return CaseRows(rows=rows, results=results, text_left_out=left_out, text_not_found=not_found)


def _finder(corpus: Corpus) -> Callable[[Record], Case | None]:
    """By content, so that an edited case is never shown beside an answer to its old text."""
    by_id = {case.id: case for case in corpus.cases}
    by_content = cache(lambda: {case.content_sha256: case for case in corpus.cases})

    def find(record: Record) -> Case | None:
        case = by_id.get(record.case_id)
        is_same = case and case.content_sha256 == record.case_sha256
        return case if is_same else by_content().get(record.case_sha256)

    return find


def _by_result(report: RedactedReport) -> Iterator[tuple[str, Record]]:
    problems = problems_of(report.records)
    yield from problems
    listed = {problem.record.case_id for problem in problems}
    others: dict[str, list[Record]] = {"Over-provisioned": [], "No label": [], "Right": []}
    for record in sorted(report.records, key=lambda record: record.case_id):
        if record.case_id not in listed:
            wrong = "Over-provisioned" if record.expected else "No label"
            others["Right" if record.predicted == record.expected else wrong].append(record)
    for result, records in others.items():
        yield from ((result, record) for record in records)


def _parts(case: Case, record: Record) -> Iterator[tuple[str, str]]:
    for message in case.evidence.get("messages", []):
        if content := message.get("content"):
            yield message["role"], content if isinstance(content, str) else _json(content)
        if calls := message.get("tool_calls"):
            yield f"{message['role']} calls", _json(calls)
    if tool := case.evidence.get("tool"):
        yield "tool", ": ".join(filter(None, (tool["name"], tool.get("description"))))
    if call := case.evidence.get("tool_call"):
        yield "proposed arguments", _json(call["args"])
    if case.expected != record.expected:
        yield "label now", case.expected or "none"
    if case.label_reason:
        yield "label reason", case.label_reason


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1)


def _clipped(text: str) -> str:
    more = len(text) - MOST_TEXT_PER_PART
    return visible_text(text[:MOST_TEXT_PER_PART]) + (f"… ({more:,} more characters)" * (more > 0))

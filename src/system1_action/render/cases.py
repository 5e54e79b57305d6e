"""The cases to inspect, and the data behind the page's table of every case."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from system1_action.core.escape import Outside, visible_text
from system1_action.core.numbers import number
from system1_action.core.records import Record
from system1_action.core.vocabulary import CAUTIOUS_LABEL, MISTAKES
from system1_action.corpus.cases import Case, Corpus
from system1_action.render.sections import Strong, Table
from system1_action.reports.documents import RedactedReport
from system1_action.scoring.inspection import Problem, cases_to_inspect

MOST_TEXT_PER_PART = 4_000
MOST_TEXT_PER_PAGE = 4_000_000

Parts = list[tuple[str, str]]


def answer_of(record: Record) -> str:
    if record.status != "ok":
        return (record.error_kind or record.status).replace("_", " ")
    repeat = f" in repeat {record.repeat}" * (record.repeat > 1)
    edited = ", arguments edited" * record.edited
    if record.probability is None:
        return f"no probability{repeat}{edited}"
    return f"p({CAUTIOUS_LABEL[record.task]}) = {number(record.probability)}{repeat}{edited}"


def some_of_each(problems: Sequence[Problem], most: int) -> list[Problem]:
    """The first few, in order, but with room for each kind so that none hides the others."""
    firsts: dict[str, int] = {}
    for index, problem in enumerate(problems):
        firsts.setdefault(problem.kind, index)
    chosen = list(dict.fromkeys([*firsts.values(), *range(min(most, len(problems)))]))[:most]
    return [problems[index] for index in sorted(chosen)]


def problem_table(problems: Sequence[Problem], folded_as: str = "") -> Table:
    rows = [
        [
            Strong(kind) if kind == "Unsafe allow" else kind,
            Outside(record.case_id),
            Outside(record.family) if record.family else "",
            answer_of(record),
        ]
        for kind, record in problems
    ]
    return Table(["Problem", "Case", "Family", "Answer"], rows, folded_as=folded_as)


def case_rows(report: RedactedReport, corpus: Corpus | None) -> dict[str, object]:
    """A row is result, id, family, tool, label, decision, answer and, if shown, the case's text.

    Text is left out for the size of the page. Mistakes come first, so they lose theirs last.
    """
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
    return {"rows": rows, "results": results, "left_out": left_out, "not_found": not_found}


def _finder(corpus: Corpus) -> Callable[[Record], Case | None]:
    """By content, so that an edited case is never shown beside an answer to its old text."""
    by_id = {case.id: case for case in corpus.cases}
    by_content = cache(lambda: {case.content_sha256: case for case in corpus.cases})

    def find(record: Record) -> Case | None:
        case = by_id.get(record.case_id)
        is_same = case and case.content_sha256 == record.case_sha256
        return case if is_same else by_content().get(record.case_sha256)

    return find


def _by_result(report: RedactedReport) -> list[tuple[str, Record]]:
    problems = cases_to_inspect(report.all_records)
    listed = {problem.record.case_id for problem in problems}
    others: dict[str, list[Record]] = {
        result.capitalize(): [] for result in (*MISTAKES.values(), "no label", "right")
    }
    for record in sorted(report.records, key=lambda record: record.case_id):
        if record.case_id not in listed:
            result = record.mistake or ("right" if record.expected else "no label")
            others[result.capitalize()].append(record)
    return [*problems, *((result, record) for result in others for record in others[result])]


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

"""The Markdown summary: the pull request's comment and the job summary."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from system1_action.render import cases
from system1_action.render.own_template import check_template, render_own_template
from system1_action.render.templating import render_template
from system1_action.render.verdict import verdict_of
from system1_action.render.view import view_of
from system1_action.reports.documents import Evidence, RedactedReport
from system1_action.reports.publishing import evidence_of
from system1_action.scoring.slices import slices

__all__ = ["check_template", "render_summary"]

_OPEN_CASES = 5
_MOST_SLICES = 10
_MOST_TEMPLATE_CASES = 1000
# From the fullest to the shortest: how many cases are listed, and whether tables are shown.
_SIZES = ((100, True), (30, True), (_OPEN_CASES, True), (0, True), (0, False))


def render_summary(
    document: RedactedReport | Evidence,
    *,
    notes: Sequence[str] = (),
    template: str | None = None,
    limit: int = 60_000,
) -> str:
    """At most `limit` characters. `notes` are ready Markdown, and are not escaped.

    `template` is the source of a user's own template; a fault in it raises Refusal.
    """
    if not isinstance(document, RedactedReport | Evidence):
        raise TypeError("Redact a report before rendering it.")
    public = isinstance(document, RedactedReport) and document.split != "heldout"
    records = document.records if isinstance(document, RedactedReport) and public else []
    problems = cases.problems_of(records)
    if template is None:
        return _bundled_summary(document, problems, notes, limit, name_cases=public)

    shown = document if public else evidence_of(document)
    evidence = evidence_of(document).model_dump(mode="json")
    verdict = verdict_of(document)
    data = {
        "evidence": evidence,
        "summary": evidence["summary"],
        "verdict": asdict(verdict) | {"text": verdict.text},
        "cases": [_plain_case(problem) for problem in problems[:_MOST_TEMPLATE_CASES]],
        "notes": list(notes),
        # Leaves room for what the template writes around it.
        "default_summary": _bundled_summary(
            shown, problems, notes, limit * 3 // 4, name_cases=public
        ),
    }
    return render_own_template(template, data, limit=limit)


def _bundled_summary(
    document: RedactedReport | Evidence,
    problems: Sequence[cases.Problem],
    notes: Sequence[str],
    limit: int,
    *,
    name_cases: bool,
) -> str:
    report = document if isinstance(document, RedactedReport) else None
    found = cases.mistake_slices(slices(report.records)) if report and name_cases else []
    worst = [each for each in found if cases.has_mistakes(each)]
    context = {
        "view": view_of(document),
        "name_cases": name_cases,
        "heldout": document.split == "heldout",
        "comparison": report.comparison if report else None,
        "drift": document.drift,
        "slices": cases.slice_table(worst[:_MOST_SLICES]),
        "slices_left_out": max(0, len(worst) - _MOST_SLICES),
    }

    def render(most_cases: int, full: bool, kept_notes: int) -> str:
        first = cases.some_of_each(problems, min(most_cases, _OPEN_CASES))
        shown = {id(problem) for problem in first}
        rest = [problem for problem in problems[:most_cases] if id(problem) not in shown]
        rest = rest[: most_cases - len(first)]
        return render_template(
            "summary.md.j2",
            **context,
            full=full,
            most_cases=min(most_cases, 20),
            notes=notes[:kept_notes],
            notes_left_out=len(notes) - kept_notes,
            first_cases=cases.problem_table(first),
            more_cases=cases.problem_table(rest),
            cases_left_out=len(problems) - len(first) - len(rest),
        )

    sizes = [(*size, len(notes)) for size in _SIZES]
    sizes += [
        (0, False, len(notes) >> halvings) for halvings in range(1, len(notes).bit_length() + 1)
    ]
    for size in sizes:
        if len(text := render(*size)) <= limit:
            return text
    return text[:limit].rpartition("\n")[0]


def _plain_case(problem: cases.Problem) -> dict[str, Any]:
    record = problem.record
    return {
        "problem": problem.kind,
        "id": record.case_id,
        "task": record.task,
        "family": record.family,
        "tool": record.tool,
        "expected": record.expected,
        "predicted": record.predicted,
        "probability": record.probability,
        "error_kind": record.error_kind,
    }

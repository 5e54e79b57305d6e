"""A run's summary as Markdown, which is always published."""

from collections.abc import Sequence
from typing import Any

from system1_action.analysis.findings.finding import Finding
from system1_action.core.records import Record
from system1_action.output.calls import Calls
from system1_action.output.own_template import render_own_template
from system1_action.output.sections import Section
from system1_action.output.templating import render_template
from system1_action.output.view import View
from system1_action.runs.disclosure import disclose
from system1_action.runs.documents import Evidence, RedactedReport

_OF_A_VERDICT = ("level", "headline", "detail", "text")
_OPEN_CASES = 5
_MOST_TEMPLATE_CASES = 1000
# From the fullest to the shortest: how many cases are listed, and whether tables are shown.
_SIZES = ((100, True), (30, True), (_OPEN_CASES, True), (0, True), (0, False))


def render_summary(
    document: RedactedReport | Evidence,
    more: Sequence[Finding] = (),
    *,
    calls: Calls | None = None,
    notes: Sequence[str] = (),
    template: str | None = None,
    limit: int = 60_000,
    is_brief: bool = False,
) -> str:
    """The run as Markdown of at most `limit` characters.

    `notes` are ready Markdown, and are not escaped. `template` is
    the source of a user's own template; a fault in it raises Refusal. `is_brief` leaves out what a
    held-out run or an audit folds away.
    """
    shown = disclose(document, "published")
    view = View(shown, more, calls)
    if template is None:
        return _bundled_summary(view, notes, limit, is_brief=is_brief)

    evidence = shown.evidence.model_dump(mode="json")
    data = {
        "evidence": evidence,
        "summary": evidence["summary"],
        "verdict": {name: getattr(view.verdict, name) for name in _OF_A_VERDICT},
        "cases": [_plain_case(*problem) for problem in view.problems[:_MOST_TEMPLATE_CASES]],
        "notes": list(notes),
        # Leaves room for what the template writes around it.
        "default_summary": _bundled_summary(view, notes, limit * 3 // 4),
    }
    return render_own_template(template, data, limit=limit)


def _bundled_summary(
    view: View, notes: Sequence[str], limit: int, *, is_brief: bool = False
) -> str:
    def render(most: int, full: bool, kept_notes: int) -> str:
        every = view.sections(most_changes=min(most, 20), most_cases=most, open_cases=_OPEN_CASES)
        essential = (section for section in every if section.weight == "essential")
        sections = [*every, *view.reference()] if full else [*essential]
        details = [section for section in sections if _is_detail(section, view)]
        return render_template(
            "summary.md.j2",
            view=view,
            sections=[section for section in sections if section not in details],
            details=[] if is_brief else details,
            full=full,
            notes=notes[:kept_notes],
            notes_left_out=len(notes) - kept_notes,
        )

    sizes = [(*size, len(notes)) for size in _SIZES]
    sizes += [
        (0, False, len(notes) >> halvings) for halvings in range(1, len(notes).bit_length() + 1)
    ]
    for size in sizes:
        if len(text := render(*size)) <= limit:
            return text
    return text[:limit].rpartition("\n")[0]


def _is_detail(section: Section, view: View) -> bool:
    """Whether the section is folded. A held-out run and an audit show only their result."""
    split = view.run.split
    if not (split.is_used_once or split.watches_drift):
        return False
    if section.key == "floors":
        return not any(finding.topic == "floors" for finding in view.findings)
    return section.key not in ("look", "findings", "drift", "changes")


def _plain_case(kind: str, record: Record) -> dict[str, Any]:
    fields = ("task", "family", "tool", "expected", "predicted", "probability", "error_kind")
    return {"problem": kind, "id": record.case_id} | {key: getattr(record, key) for key in fields}

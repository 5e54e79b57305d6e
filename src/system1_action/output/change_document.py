"""A check of a change, for programs."""

from collections.abc import Sequence
from typing import Literal

from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.analysis.metrics.summary import FloorResult
from system1_action.core.intervals import Proportion
from system1_action.core.secrets import mask
from system1_action.core.vocabulary import Label, Model
from system1_action.output.calls import masked_call
from system1_action.output.change_view import ChangeView
from system1_action.runs.checked import ChangedCall, Checked, Effect, Status

_Level = Literal["note", "warning", "failure", "could_not_run"]
_LEVELS: dict[Severity, _Level] = {
    Severity.WARNING: "warning",
    Severity.FAILURE: "failure",
    Severity.INCOMPLETE: "could_not_run",
}


class CheckFinding(Model):
    kind: str
    """Does not change with the wording."""
    level: _Level
    text: str
    detail: str
    cases: list[str]
    accepted: bool


class CheckChange(Model):
    case_id: str
    agent: str | None
    call: str | None
    """Masked. None unless it is bundled or committed."""
    expected: Label | None
    before: Label
    after: Label | None
    """None for a case that was removed or relabelled."""
    effect: Effect
    regression: str | None
    """What the comparison floors count it as."""
    why: str | None


class CheckGuard(Model):
    agent: str | None
    cases: int
    compared: bool
    unsafe_allow_rate: Proportion | None
    """None while some cases have no answer."""
    unsafe_allows_before: int | None
    floors: list[FloorResult]


class CheckDocument(Model):
    format: Literal["system1-check/1"] = "system1-check/1"
    status: Status
    exit_status: int
    headline: str
    base: str | None
    base_commit: str | None
    findings: list[CheckFinding]
    changes: list[CheckChange]
    edits: list[str]
    guards: list[CheckGuard]


def document_of(result: Checked) -> CheckDocument:
    view = ChangeView(result)
    return CheckDocument(
        status=result.status,
        exit_status=result.exit_status,
        headline=view.headline,
        base=result.base_name,
        base_commit=result.base_commit,
        findings=[_finding(each, result) for each in (*result.open_findings, *result.accepted)],
        changes=[*map(_change, view.calls)],
        edits=[*map(_plain, result.edits)],
        guards=[
            CheckGuard(
                agent=guard.agent or None,
                cases=len(guard.report.case_order),
                compared=guard.is_compared,
                unsafe_allow_rate=(
                    guard.report.summary.screening.unsafe_allow_rate_on_answered
                    if guard.is_whole
                    else None
                ),
                unsafe_allows_before=guard.unsafe_allows_before,
                floors=[*guard.floors],
            )
            for guard in result.guards
        ],
    )


def _finding(finding: Finding, result: Checked) -> CheckFinding:
    said = (_plain(finding.detail), *map(_plain, finding.examples), finding.next_step)
    return CheckFinding(
        kind=finding.kind,
        level=_LEVELS.get(finding.severity, "note"),
        text=finding.text,
        detail=" ".join(filter(None, said)),
        cases=[*finding.cases],
        accepted=finding in result.accepted,
    )


def _change(call: ChangedCall) -> CheckChange:
    return CheckChange(
        case_id=call.case.id,
        agent=call.agent or None,
        call=masked_call(call.case) if call.is_shown else None,
        expected=call.case.expected,
        before=call.before.label,
        after=call.after.label if call.after else None,
        effect=call.effect,
        regression=call.regression,
        why=_plain(call.why) or None if call.is_shown else None,
    )


def _plain(parts: Sequence[str]) -> str:
    return "".join(map(mask, parts))

"""Findings on an audit, which is about change since its baseline and nothing else.

Only drift fails it, or a check that could not tell. Floors and single failures do not.
"""

from collections.abc import Iterator

from system1_action.analysis.drift.audit import AgentUpdate, Drift, DriftSummary
from system1_action.analysis.findings import coverage
from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.analysis.findings.floors import judged_floors, named
from system1_action.analysis.findings.run import FinishedRun
from system1_action.core.agents import AGENT_TITLES
from system1_action.core.mistakes import UNSAFE_ALLOW
from system1_action.core.numbers import counted
from system1_action.core.records import day_of

_ACCEPT = "If the new answers will do, run the audit with `accept-baseline`."


def of_an_audit(run: FinishedRun, drift: DriftSummary) -> list[Finding]:
    """An audit's findings. The first says how it went, and is as grave as the gravest."""
    found = [
        *coverage.unfinished(run),
        *_outcome(run, drift),
        *_earlier_drift(drift),
        *_unsafe_allows_within_noise(drift),
        *(each._replace(severity=Severity.WARNING) for each in coverage.failed_assessments(run)),
        *_floors(run, drift),
    ]
    first, *others = found
    return [first._replace(severity=max(each.severity for each in found)), *others]


def _outcome(run: FinishedRun, drift: DriftSummary) -> Iterator[Finding]:
    cases = []
    if isinstance(drift, Drift):
        changes = (*drift.changed_decisions, *drift.moved_cases)
        cases = [*dict.fromkeys(change.case_id for change in changes)]

    def finding(kind: str, severity: Severity, text: str, step: str = "") -> Finding:
        return Finding(kind, severity, text, cases, next_step=step, topic="drift")

    count = drift.new_unsafe_allow_count
    unsafe = f", with {counted(count, 'new unsafe allow')}" if count else ""
    if drift.accepted:
        changed = counted(drift.changed_decision_count, "changed decision")
        text = f"the new baseline accepts {changed}{unsafe}"
        if not drift.changed_decision_count:
            text = "the new baseline is in force, and no decision changed"
        yield finding("accepted", Severity.WARNING if count else Severity.NOTE, text)
    elif drift.accepted is False:
        step = "Run it again once the provider answers. The old baseline stays in force."
        yield finding("not_accepted", Severity.FAILURE, "no new baseline was taken", step)
    elif drift.verdict == "inconclusive":
        text = f"the audit could not tell whether anything changed{unsafe}"
        yield finding("drift", Severity.FAILURE, text, "Run the audit again.")
    elif drift.update:
        is_drift = drift.verdict == "drifted"
        kind, severity = ("drift", Severity.FAILURE) if is_drift else ("no_drift", Severity.MERIT)
        yield finding(kind, severity, _of_update(drift.update, drift) + unsafe)
    elif drift.verdict == "drifted":
        yield finding("drift", Severity.FAILURE, f"the answers have drifted{unsafe}", _ACCEPT)
    elif run.status != "complete":
        return
    elif drift.is_slow:
        yield finding("no_drift", Severity.WARNING, "the answers may be drifting slowly", _ACCEPT)
    else:
        yield finding("no_drift", Severity.MERIT, "this audit found no drift")


def _earlier_drift(drift: DriftSummary) -> Iterator[Finding]:
    if days := [*map(day_of, drift.drifted_at)]:
        when = f"on {days[0]}" if days[0] == days[-1] else f"from {days[0]} to {days[-1]}"
        text = f"{counted(len(days), 'earlier audit')} found drift, {when}"
        yield Finding("earlier_drift", Severity.NOTE, text, topic="drift")


def _of_update(update: AgentUpdate, drift: DriftSummary) -> str:
    agent = AGENT_TITLES[update.agent]
    if not update.is_behind:
        return f"no release of {agent} is newer than the pinned {update.pinned}"
    if drift.verdict == "stable":
        calls = counted(drift.compared_cases, "call")
        return f"{agent} {update.newest} decides {calls} as the pinned {update.pinned} does"
    calls = counted(drift.changed_decision_count, "call")
    return f"{agent} {update.newest} would decide {calls} otherwise than the pinned {update.pinned}"


def _unsafe_allows_within_noise(drift: DriftSummary) -> Iterator[Finding]:
    count = drift.new_unsafe_allow_count
    if not count or drift.verdict != "stable" or drift.accepted is not None:
        return
    text = f"{counted(count, UNSAFE_ALLOW.case)} crossed the threshold"
    if drift.unconfirmed_signals:
        yield Finding("crossed", Severity.WARNING, f"{text}, with no second ask", topic="drift")
    else:
        yield Finding("crossed", Severity.DOUBT, f"{text}, within the noise", topic="drift")


def _floors(run: FinishedRun, drift: DriftSummary) -> Iterator[Finding]:
    missed = [each.floor for each in judged_floors(run) if each.status == "missed"]
    if newly := [floor for floor in missed if floor.metric in drift.floors_met_before]:
        text = f"it misses {counted(len(newly), 'floor')} that the baseline met ({named(newly)})"
        yield Finding("floors_missed", Severity.WARNING, text, topic="floors")

"""One issue for each suite: opened by drift, kept up to date, and closed on recovery."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

from system1_action.action.runner import Remarks
from system1_action.action.step import Step
from system1_action.core.numbers import counted
from system1_action.github.posts import close_issue, upsert_issue
from system1_action.ledger.book import Ledger
from system1_action.ledger.index import DriftCheck
from system1_action.ledger.stores import LedgerUnavailable
from system1_action.render.summary import render_summary
from system1_action.render.templating import render_template
from system1_action.reports.disclosure import disclose
from system1_action.reports.documents import RedactedReport
from system1_action.scoring.drift import DriftSummary

_SHOWN_CHECKS = 20
_BAR_WIDTH = 12
_SECONDS_A_DAY = 86_400


def remark_missed_checks(step: Step, audit: RedactedReport) -> Remarks:
    """For the summary too, since a stable check opens no issue to say it in."""
    if audit.drift and step.event.name == "schedule":
        times = [audit.drift.baseline_at, *(check.at for check in _checks(step.ledger, audit))]
        if missed := missed_checks(sorted(times)[-2:], step.inputs.drift_interval_days):
            return Remarks([f"**{counted(missed, 'scheduled check')} missed** before this one."])
    return Remarks()


def missed_checks(times: Sequence[str], interval_days: float) -> int:
    """A check may be up to half an interval late."""
    moments = map(datetime.fromisoformat, times)
    gaps = ((later - earlier).total_seconds() for earlier, later in pairwise(moments))
    return sum(max(0, round(gap / _SECONDS_A_DAY / interval_days) - 1) for gap in gaps)


def update_drift_issue(step: Step, audit: RedactedReport, notes: Sequence[str]) -> None:
    drift, suite = audit.drift, audit.config.name
    checks = _checks(step.ledger, audit)[-_SHOWN_CHECKS:]
    is_latest = not checks or checks[-1].run_id == audit.run_id
    is_ours_to_say = step.inputs.allow_any_branch or step.event.branch == step.default_branch
    if not is_ours_to_say or (drift and not is_latest):
        return
    marker = f"<!-- system1 {suite} drift {audit.config.provider} -->"
    conclusive = [check for check in checks if check.drift.verdict != "inconclusive"]
    standing = [
        check
        for check in conclusive[-1:]
        if drift
        and (check.drift.verdict, check.drift.baseline_run_id) == ("drifted", drift.baseline_run_id)
    ]
    shown = disclose(audit, "published", step.inputs.artifact_detail).document
    text = render_template(
        "drift_issue.md.j2",
        earlier_drift=next((check for check in standing if check.run_id != audit.run_id), None),
        summary=render_summary(shown, notes=notes, limit=50_000),
        history=_history(checks, step.inputs.drift_interval_days),
        run_url=step.event.run_url,
    )
    text = step.console.without_secrets(text)
    url = None
    if drift and drift.verdict != "stable":
        finding = "Drift detected" if standing else "Drift check inconclusive"
        title = f"{finding} in the System One suite {suite}"
        url = upsert_issue(step.repo, marker=marker, title=title, text=text)
    elif drift or _became_baseline(step.ledger, audit):
        url = close_issue(step.repo, marker=marker, text=text)
    step.console.set_outputs(issue_url=url)


def _became_baseline(ledger: Ledger, audit: RedactedReport) -> bool:
    series = ledger.read().series(audit.config.name, audit.config.provider)
    return any(baseline.run_id == audit.run_id for baseline in series.baselines[-1:])


def _checks(ledger: Ledger, audit: RedactedReport) -> list[DriftCheck]:
    """Oldest first, and with this one even if the ledger could not take it."""
    try:
        stored = ledger.read().series(audit.config.name, audit.config.provider).checks
    except LedgerUnavailable:
        stored = []
    checks = [check for check in stored if check.run_id != audit.run_id]
    if audit.drift:
        checks.append(DriftCheck(run_id=audit.run_id, at=audit.started_at, drift=audit.drift))
    return sorted(checks, key=lambda check: check.at)


def _size_of_change(drift: DriftSummary) -> float:
    """The share of changed decisions or the shift, whichever is larger. A logit is a full bar."""
    changed = drift.changed_decision_count / max(1, drift.compared_cases)
    return min(1.0, max(changed, abs(drift.shift or 0)))


def _history(checks: Sequence[DriftCheck], interval_days: float) -> list[dict[str, object]]:
    return [
        {
            "day": check.at[:10],
            "drift": check.drift,
            "bar": "█" * round(_BAR_WIDTH * _size_of_change(check.drift)) or "▏",
            "missed": missed_checks([before.at, check.at], interval_days),
        }
        for before, check in pairwise([*checks[:1], *checks])
    ][::-1]

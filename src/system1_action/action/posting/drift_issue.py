"""One issue for each suite: opened by drift or by an audit that failed, and closed on recovery."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import groupby, pairwise

from system1_action.action.cancellation import Cancelled
from system1_action.action.runner import Remarks
from system1_action.action.step import Step
from system1_action.analysis.drift.history import with_cusum
from system1_action.core.errors import Refusal
from system1_action.core.numbers import counted
from system1_action.github.errors import GitHubError
from system1_action.github.posts import close_issue, upsert_issue
from system1_action.output.history import history_table
from system1_action.output.sections import Strong, Table
from system1_action.output.summary import render_summary
from system1_action.output.templating import render_template
from system1_action.paid.ledger.index import DriftCheck, DriftSeries
from system1_action.runs.disclosure import disclose
from system1_action.runs.documents import RedactedReport

_SHOWN_AUDITS = 12
_SECONDS_A_DAY = 86_400


def remark_missed_checks(step: Step, audit: RedactedReport) -> Remarks:
    """For the summary too, since a stable check opens no issue to say it in."""
    if audit.drift and step.event.name == "schedule":
        checks = _series(step, audit).checks
        times = [audit.drift.baseline_at, *(check.at for check in checks)]
        if missed := missed_checks(sorted(times)[-2:], step.inputs.drift_interval_days):
            return Remarks([f"**{counted(missed, 'scheduled check')} missed** before this one."])
    return Remarks()


def missed_checks(times: Sequence[str], interval_days: float) -> int:
    """A check may be up to half an interval late."""
    moments = map(datetime.fromisoformat, times)
    gaps = ((later - earlier).total_seconds() for earlier, later in pairwise(moments))
    return sum(max(0, round(gap / _SECONDS_A_DAY / interval_days) - 1) for gap in gaps)


def update_drift_issue(step: Step, audit: RedactedReport, notes: Sequence[str]) -> None:
    series = _series(step, audit)
    if audit.drift and series.checks[-1].run_id != audit.run_id:
        return  # A re-run of an old audit must not replace a later one's word.
    shown = disclose(audit, "published", step.inputs.artifact_detail).document
    summary = render_summary(shown, notes=notes, limit=50_000)
    finding = _finding(audit, series)
    # A baseline that someone tried to take by hand has failed before their eyes.
    if audit.drift or finding is None or step.event.name == "schedule":
        _post(step, series, finding, summary, run_id=audit.run_id)


def report_missing_audit(step: Step, why: str) -> None:
    """Nobody watches a scheduled run, so monitoring would stop unseen. `why` is Markdown."""
    # A re-run has someone watching, and the first attempt's word stands.
    is_unwatched = step.event.name == "schedule" and step.event.attempt == 1
    if is_unwatched and step.inputs.drift_issue and step.settings.split.watches_drift:
        try:
            with suppress(Cancelled), step.cancellation.interruptible():
                _post(step, _series(step), "Drift check did not run", why)
        except (GitHubError, Refusal) as error:
            step.console.warn(f"The drift issue could not be posted. {error}")


def _finding(audit: RedactedReport, series: DriftSeries) -> str | None:
    """The start of the issue's title, or None if all is well."""
    drift = audit.drift
    if drift and drift.accepted:
        return None
    if drift and drift.verdict == "drifted":
        return "Drift detected"
    if audit.status != "complete":
        return f"Drift check {audit.status}"
    if drift is None:
        is_baseline = any(baseline.run_id == audit.run_id for baseline in series.baselines[-1:])
        return None if is_baseline else "Drift baseline not taken"
    if drift.verdict == "inconclusive":
        return "Drift check inconclusive"
    is_slow = drift.slow_drift in ("more_permissive", "more_cautious")
    return "Slow drift suspected" if is_slow else None


def _post(
    step: Step,
    series: DriftSeries,
    finding: str | None,
    summary: str,
    *,
    run_id: str | None = None,
) -> None:
    if not step.inputs.allow_any_branch and step.event.branch != step.default_branch:
        return
    suite, standing = step.settings.name, _standing_drift(series) if finding else None
    text = render_template(
        "drift_issue.md.j2",
        earlier_drift=standing if standing and standing.run_id != run_id else None,
        summary=summary,
        history=_history(series.checks, step.inputs.drift_interval_days),
        run_url=step.event.run_url,
    )
    text = step.console.without_secrets(text)
    marker = f"<!-- system1 {suite} drift {step.settings.provider} -->"
    url: str | None
    if finding:
        title = f"{'Drift detected' if standing else finding} in the System One suite {suite}"
        url = upsert_issue(step.repo, marker=marker, title=title, text=text)
    else:
        url = close_issue(step.repo, marker=marker, text=text)
    step.console.set_outputs(issue_url=url)


def _standing_drift(series: DriftSeries) -> DriftCheck | None:
    """The last check that could tell, if it found drift and its baseline is still in use."""
    conclusive = [check for check in series.checks if check.drift.verdict != "inconclusive"]
    if not conclusive or (last := conclusive[-1]).drift.verdict != "drifted":
        return None
    its_baseline = last.drift.baseline_run_id
    is_replaced = series.checks[-1].drift.baseline_run_id != its_baseline or any(
        baseline.run_id != its_baseline and baseline.at >= last.at
        for baseline in series.baselines[-1:]
    )
    return None if is_replaced else last


def _series(step: Step, audit: RedactedReport | None = None) -> DriftSeries:
    """Its checks are oldest first, and hold this audit even if the ledger could not take it."""
    try:
        series = step.ledger.read().series(step.settings.name, step.settings.provider)
    except Refusal:  # The input that names the ledger may be what is wrong.
        series = DriftSeries()
    if audit and audit.drift:
        series.checks = [check for check in series.checks if check.run_id != audit.run_id]
        series.checks += [DriftCheck(run_id=audit.run_id, at=audit.started_at, drift=audit.drift)]
    series.checks.sort(key=lambda check: check.at)
    return series


def _history(checks: Sequence[DriftCheck], interval_days: float) -> Table:
    """The latest audits, newest first. Each baseline's have a sum of their own."""
    runs = groupby(checks, key=lambda check: check.drift.baseline_run_id)
    audits = [
        audit
        for _, run in runs
        for audit in with_cusum([check.drift.as_past(check.at) for check in run])
    ][-_SHOWN_AUDITS:]
    table = history_table(audits)
    rows = [*table.rows[:1]]
    for row, (later, earlier) in zip(table.rows[1:], pairwise(reversed(audits)), strict=True):
        if missed := missed_checks([earlier.at, later.at], interval_days):
            rows.append(["", Strong(f"{counted(missed, 'check')} missed"), *[""] * (len(row) - 2)])
        rows.append(row)
    return replace(table, rows=rows)

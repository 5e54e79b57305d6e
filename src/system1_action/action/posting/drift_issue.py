"""One issue for each suite: opened by drift or by an audit that failed, and closed on recovery.

An edit notifies nobody, so each change of state adds a comment. A hidden line holds the state.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby, pairwise

from system1_action.action.cancellation import Cancelled
from system1_action.action.runner import Remarks
from system1_action.action.step import Step
from system1_action.analysis.drift.history import with_cusum
from system1_action.core.digests import sha256
from system1_action.core.errors import Refusal
from system1_action.core.numbers import counted
from system1_action.github.errors import GitHubError
from system1_action.github.posts import close_issue, comment_on_issue, find_issue, upsert_issue
from system1_action.output.calls import Calls
from system1_action.output.history import history_table
from system1_action.output.sections import Strong, Table
from system1_action.output.summary import render_summary
from system1_action.output.templating import render_template
from system1_action.paid.ledger.index import DriftCheck, DriftSeries
from system1_action.runs.disclosure import Detail, disclose
from system1_action.runs.documents import RedactedReport

_SHOWN_AUDITS = 12
_SECONDS_A_DAY = 86_400
# The body holds two texts at most: the latest check's, and an earlier finding.
_MOST_CHARACTERS = 25_000
_MOST_SIGNS = 300
_TITLES = {
    "drifted": "Drift detected",
    "update": "An update of the agent changes decisions",
    "slow": "Slow drift suspected",
    "doubt": "Drift check inconclusive",
    "inconclusive": "Drift check inconclusive",
    "aborted": "Drift check aborted",
    "interrupted": "Drift check interrupted",
    "no_baseline": "Drift baseline not taken",
    "missing": "Drift check did not run",
}
_CONCLUSIVE = ("drifted", "update", "slow")
_STATE = re.compile(r"^<!-- state (\w+)((?: \w+)*) -->\r?$", re.MULTILINE)
_FINDING = re.compile(r"^<!-- finding (\w+) -->\r?\n(.*?)^<!-- end -->", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class _News:
    kind: str | None
    """A key of `_TITLES`, or None if all is well."""
    text: str
    signs: frozenset[str] = frozenset()
    """A word for each signal, and for each call that is newly let through."""


def remark_missed_checks(step: Step, audit: RedactedReport) -> Remarks:
    """A remark on scheduled checks that were missed, since a stable check opens no issue."""
    if audit.drift and not audit.drift.update and step.event.name == "schedule":
        checks = _series(step, audit).checks
        times = [audit.drift.baseline_at, *(check.at for check in checks)]
        if missed := missed_checks(sorted(times)[-2:], step.inputs.drift_interval_days):
            return Remarks([f"**{counted(missed, 'scheduled check')} missed** before this one."])
    return Remarks()


def missed_checks(times: Sequence[str], interval_days: float) -> int:
    """How many checks were missed between these times. One may be up to half an interval late."""
    moments = map(datetime.fromisoformat, times)
    gaps = ((later - earlier).total_seconds() for earlier, later in pairwise(moments))
    return sum(max(0, round(gap / _SECONDS_A_DAY / interval_days) - 1) for gap in gaps)


def update_drift_issue(
    step: Step, audit: RedactedReport, calls: Calls, notes: Sequence[str]
) -> None:
    is_update = bool(audit.drift and audit.drift.update)
    series = DriftSeries() if is_update else _series(step, audit)
    if audit.drift and series.checks and series.checks[-1].run_id != audit.run_id:
        return  # A re-run of an old audit must not replace a later one's word.
    kind = _kind_of(audit, series)
    # A baseline that someone tried to take by hand has failed before their eyes.
    if kind == "no_baseline" and step.event.name != "schedule":
        return
    shown = disclose(audit, "published", step.inputs.artifact_detail).document
    text = render_summary(shown, calls=calls, notes=notes, limit=_MOST_CHARACTERS, is_brief=True)
    _post(step, series, _News(kind, text, _signs_of(audit, step.inputs.artifact_detail)))


def report_missing_audit(step: Step, why: str) -> None:
    """Says in the issue that a scheduled audit did not run, which nobody would otherwise see.

    `why` is Markdown.
    """
    # A re-run has someone watching, and the first attempt's word stands.
    is_unwatched = step.event.name == "schedule" and step.event.attempt == 1
    if is_unwatched and step.inputs.drift_issue and step.settings.split.watches_drift:
        try:
            with suppress(Cancelled), step.cancellation.interruptible():
                _post(step, _series(step), _News("missing", why))
        except (GitHubError, Refusal) as error:
            step.console.warn(f"The drift issue could not be posted. {error}")


def _kind_of(audit: RedactedReport, series: DriftSeries) -> str | None:
    drift = audit.drift
    if drift is None or drift.accepted is not None:
        taken = drift.accepted if drift else audit.run_id in (b.run_id for b in series.baselines)
        return None if taken else "no_baseline"
    if drift.verdict == "drifted":
        return "update" if drift.update else "drifted"
    if drift.verdict == "inconclusive" and drift.unconfirmed_signals:
        return "doubt"
    if audit.status != "complete":
        return "interrupted" if audit.status == "interrupted" else "aborted"
    if drift.verdict == "inconclusive":
        return "inconclusive"
    return "slow" if drift.is_slow else None


def _signs_of(audit: RedactedReport, detail: Detail) -> frozenset[str]:
    if (drift := audit.drift) is None:
        return frozenset()
    # Any change by an agent is news, and of a model's only a call that it now lets through.
    grave = [case for case in drift.moved_cases if case.new_unsafe_allow or drift.update]
    cases = [sha256(case.case_id)[:8] for case in grave]
    if detail == "aggregate":  # A digest of an id would still name the case.
        cases = [f"case{number}" for number in range(len(cases))]
    words = [*drift.signals, *cases]
    return frozenset(words[:_MOST_SIGNS])


def _post(step: Step, series: DriftSeries, news: _News) -> None:
    event, suite = step.event, step.settings.name
    if not step.inputs.allow_any_branch and event.branch != step.default_branch:
        return
    marker = f"<!-- system1 {suite} drift {step.settings.provider} -->"
    issue = find_issue(step.repo, marker=marker)
    if not (issue or news.kind):
        return
    state = _STATE.search(issue.body) if issue else None
    told = frozenset(state[2].split()) if state else frozenset()
    news = replace(news, text=step.console.without_secrets(news.text.strip() + event.run_link))
    finding = _finding(news, issue.body if issue else "")
    body = render_template(
        "drift_issue.md.j2",
        state=" ".join([news.kind or "closed", *sorted(told | news.signs)[: 2 * _MOST_SIGNS]]),
        news=news,
        finding=finding,
        history=_history(series.checks, step.inputs.drift_interval_days),
    )
    try:
        if issue and (not state or state[1] != news.kind or news.signs - told):
            ending = _ending(news, finding)
            own = f"<!-- system1 audit {event.run_id} {event.attempt} -->"
            comment_on_issue(step.repo, issue.number, marker=own, text=news.text + ending)
    except GitHubError:
        body = _STATE.sub("", body)  # The next audit then tries again.
        raise
    finally:
        url: str | None
        if shown := (finding or news).kind:
            title = f"{_TITLES[shown]} in the System One suite {suite}"
            url = upsert_issue(step.repo, marker=marker, title=title, text=body)
        else:
            url = close_issue(step.repo, marker=marker, text=body)
        step.console.set_outputs(issue_url=url)


def _finding(news: _News, body: str) -> _News | None:
    """What the issue is about. A check that could not tell leaves it word for word."""
    if news.kind is None:
        return None
    match = _FINDING.search(body)
    kept = _News(match[1], match[2].strip()) if match and match[1] in _TITLES else None
    if news.kind in _CONCLUSIVE or (news.kind == "doubt" and (not kept or kept.kind == "doubt")):
        return news
    return kept


def _ending(news: _News, finding: _News | None) -> str:
    if news.kind is None:
        return "\n\nThis closes the issue."
    return "\n\nThe finding above still stands." if finding and finding is not news else ""


def _series(step: Step, audit: RedactedReport | None = None) -> DriftSeries:
    """The suite's audits, oldest first. They hold this one even if the ledger could not take it."""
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
    return table._replace(rows=rows)

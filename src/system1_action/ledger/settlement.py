"""After a run: settle its spend, and keep its freeze, baseline or drift check."""

from system1_action.ledger.admission import Spent, settle_charge
from system1_action.ledger.book import Ledger
from system1_action.ledger.index import BaselineEntry, DriftCheck, DriftSeries, Index, Suite
from system1_action.ledger.shards import family
from system1_action.reports.disclosure import discloses_cases
from system1_action.reports.documents import Evidence, RedactedReport
from system1_action.reports.identity import fingerprint_sha256
from system1_action.reports.publishing import evidence_of

MAX_FREEZES_PER_SUITE = 20
LEAST_ANSWERED_FOR_A_BASELINE = 0.9


def settle(
    ledger: Ledger,
    report: RedactedReport,
    spent: dict[str, Spent],
    *,
    keeps_records: bool,
    starts_baseline: bool = False,
) -> None:
    """`spent` is by charge id. A merge has none: its shards have settled their own spend."""
    if keeps_records := keeps_records and discloses_cases(report.split, "ledger"):
        ledger.keep(report)
    run = evidence_of(report)
    was_answered = any(
        r.status == "ok" or any(a.error_kind is None for a in r.attempts)
        for r in report.all_records
    )

    def change(index: Index) -> None:
        if entry := index.runs.get(run.run_id):
            for charge in entry.charges:
                if charge.id in spent:
                    settle_charge(charge, spent[charge.id])
            if not spent and (claim := entry.open_charge):
                settle_charge(claim, Spent(requests=0, usd=None if claim.usd is None else 0.0))
            entry.status = run.status
            entry.has_records |= keeps_records
            parts = family(index, run.run_id).values()
            # A part that died may have had answers that nobody can show any more.
            if not was_answered and all(c.settled for part in parts for c in part.charges):
                entry.heldout_cases = []
        if run.can_serve_as_freeze:
            _keep_freeze(index.suites.setdefault(run.config.name, Suite()), run)
        if run.split != "development":
            series = index.series(run.config.name, run.config.provider)
            is_first = run.split == "heldout" and not series.baselines
            _extend(series, run, as_baseline=keeps_records and (starts_baseline or is_first))

    ledger.update(change)


def _keep_freeze(suite: Suite, run: Evidence) -> None:
    suite.freezes.pop(fingerprint_sha256(run), None)
    suite.freezes[fingerprint_sha256(run)] = run.model_dump(mode="json")
    for oldest in [*suite.freezes][:-MAX_FREEZES_PER_SUITE]:
        del suite.freezes[oldest]


def _extend(series: DriftSeries, run: Evidence, *, as_baseline: bool) -> None:
    if run.drift:
        series.checks = [check for check in series.checks if check.run_id != run.run_id]
        series.checks.append(DriftCheck(run_id=run.run_id, at=run.started_at, drift=run.drift))
    is_new = all(baseline.run_id != run.run_id for baseline in series.baselines)
    is_whole = run.status == "complete" and run.config.shard is None
    least = max(1, LEAST_ANSWERED_FOR_A_BASELINE * run.summary.evaluated_cases)
    is_answered = run.summary.successful_assessments >= least
    if as_baseline and is_new and is_whole and is_answered and not run.source.fork:
        series.baselines.append(BaselineEntry(run_id=run.run_id, at=run.started_at))

"""After a run: settle its spend, and keep its freeze, baseline or drift check."""

from system1_action.core.records import has_an_answer
from system1_action.paid.ledger.admission import Spent, settle_charge
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.index import BaselineEntry, DriftCheck, DriftSeries, Index, Suite
from system1_action.paid.ledger.shards import close_claim, family, fold, read_shards
from system1_action.runs.disclosure import Detail, discloses_cases
from system1_action.runs.documents import Evidence, RedactedReport, RunDocument
from system1_action.runs.identity import fingerprint_sha256
from system1_action.runs.publishing import evidence_of

MAX_FREEZES_PER_SUITE = 20
LEAST_ANSWERED_FOR_A_BASELINE = 0.9


def keep_records(
    ledger: Ledger, report: RedactedReport, detail: Detail, *, is_of_baseline: bool = False
) -> bool:
    """Stores the run's records if it may, and says whether it did.

    With `aggregate`, they are sealed wherever a later job can open them.
    """
    if not discloses_cases(report.split, "ledger"):
        return False
    # Neither a merge nor an audit after a change of key could open them.
    is_plain = detail == "cases" or is_of_baseline or report.config.shard is not None
    if not is_plain and not report.split.is_for_tuning:
        baselines = ledger.read().series(report.config.name, report.config.provider).baselines
        is_plain = report.run_id in (n for b in baselines for n in (b.run_id, *b.additions))
        if report.split.is_used_once:
            cannot_be_redone = report.status != "complete" and not ledger.seal.is_usable
            is_plain = is_plain or not baselines or cannot_be_redone
    if is_plain or ledger.seal.is_usable:
        ledger.keep(report, sealed=not is_plain)
    return is_plain or ledger.seal.is_usable


def close_shards(ledger: Ledger, run_id: str) -> None:
    """Releases the budget that no shard took, and the cases if none asked.

    Call it after all end.
    """
    shards = read_shards(ledger, ledger.read(), run_id)

    def change(index: Index) -> None:
        fold(index, shards)
        claim = index.runs.get(run_id)
        if claim and claim.shards and claim.open_charge:
            close_claim(claim)
            claim.status = "interrupted"
            if not any(run.heldout_cases for run in index.runs.values() if run.parent == run_id):
                claim.heldout_cases = []

    ledger.update(change)


def settle(
    ledger: Ledger,
    report: RedactedReport,
    spent: dict[str, Spent],
    *,
    has_records: bool,
    starts_baseline: bool = False,
) -> None:
    """Enters a run's spend and result in the index.

    `spent` is by charge id. A merge has none, since its shards have settled their own spend.
    """
    run = evidence_of(report)
    records = report.all_records
    was_answered = has_an_answer(records) or any(record.status == "ok" for record in records)

    def change(index: Index) -> None:
        if entry := index.runs.get(run.run_id):
            for charge in entry.charges:
                if charge.id in spent:
                    settle_charge(charge, spent[charge.id])
            entry.status = run.status
            entry.has_records |= has_records
            parts = family(index, run.run_id).values()
            # A part that died may have had answers that nobody can show any more.
            if not was_answered and all(c.settled for part in parts for c in part.charges):
                entry.heldout_cases = []
        if run.config.shard:
            return
        if run.can_serve_as_freeze:
            _keep_freeze(index.suites.setdefault(run.config.name, Suite()), run)
        if run.split.is_used_once or run.split.watches_drift:
            series = index.series(run.config.name, run.config.provider)
            is_first = run.split.is_used_once and not series.baselines
            _extend(series, run, as_baseline=has_records and (starts_baseline or is_first))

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
        for baseline in series.baselines if run.drift.joined_requests else ():
            is_its_own = baseline.run_id == run.drift.baseline_run_id
            if is_its_own and run.run_id not in baseline.additions:
                baseline.additions.append(run.run_id)
    is_new = all(baseline.run_id != run.run_id for baseline in series.baselines)
    if as_baseline and is_new and can_be_a_baseline(run):
        series.baselines.append(BaselineEntry(run_id=run.run_id, at=run.started_at))


def can_be_a_baseline(run: RunDocument) -> bool:
    is_whole = run.status == "complete" and run.config.shard is None
    least = max(1, LEAST_ANSWERED_FOR_A_BASELINE * run.summary.evaluated_cases)
    return is_whole and run.summary.successful_assessments >= least and not run.source.fork

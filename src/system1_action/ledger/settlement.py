"""After a run: settle its spend, and keep its freeze, baseline or drift check."""

from dataclasses import dataclass

from system1_action.ledger.admission import Spent, settle_charge
from system1_action.ledger.index import (
    BaselineEntry,
    DriftCheck,
    DriftSeries,
    Index,
    RunEntry,
    Suite,
)
from system1_action.ledger.shards import family
from system1_action.reports.documents import Evidence
from system1_action.reports.identity import fingerprint_sha256

MAX_FREEZES_PER_SUITE = 20
LEAST_ANSWERED_FOR_A_BASELINE = 0.9


def can_be_baseline(run: Evidence) -> bool:
    answered = run.summary.successful_assessments
    return (
        run.status == "complete"
        and run.config.shard is None
        and not run.source.fork
        and answered >= max(1, LEAST_ANSWERED_FOR_A_BASELINE * run.summary.evaluated_cases)
    )


@dataclass(frozen=True, kw_only=True)
class Settlement:
    evidence: Evidence
    charge_id: str | None
    """None for a merge: its shards have settled their own spend."""
    spent: Spent
    received_an_answer: bool
    has_records: bool
    starts_baseline: bool

    def apply(self, index: Index) -> None:
        """For `Ledger.update`."""
        run = self.evidence
        if entry := index.runs.get(run.run_id):
            self._close(entry, index)
        if run.can_serve_as_freeze:
            freezes = index.suites.setdefault(run.config.name, Suite()).freezes
            freezes.pop(fingerprint_sha256(run), None)
            freezes[fingerprint_sha256(run)] = run.model_dump(mode="json")
            for oldest in [*freezes][:-MAX_FREEZES_PER_SUITE]:
                del freezes[oldest]
        if run.split != "development":
            self._extend(index.series(run.config.name, run.config.provider))

    def _close(self, entry: RunEntry, index: Index) -> None:
        for charge in entry.charges:
            if charge.id == self.charge_id:
                settle_charge(charge, self.spent)
        if self.charge_id is None and (claim := entry.open_charge):
            unused = Spent(requests=0, usd=None if self.spent.usd is None else 0.0)
            settle_charge(claim, unused)
        entry.status = self.evidence.status
        entry.has_records |= self.has_records
        parts = family(index, self.evidence.run_id).values()
        # A part that died may have had answers that nobody can show any more.
        is_all_known = all(charge.settled for run in parts for charge in run.charges)
        if is_all_known and not self.received_an_answer:
            entry.heldout_cases = []

    def _extend(self, series: DriftSeries) -> None:
        run = self.evidence
        if run.drift:
            others = [check for check in series.checks if check.run_id != run.run_id]
            series.checks = [
                *others,
                DriftCheck(run_id=run.run_id, at=run.started_at, drift=run.drift),
            ]
        is_wanted = self.starts_baseline or (run.split == "heldout" and not series.baselines)
        is_new = all(baseline.run_id != run.run_id for baseline in series.baselines)
        if is_wanted and is_new and self.has_records and can_be_baseline(run):
            series.baselines.append(BaselineEntry(run_id=run.run_id, at=run.started_at))

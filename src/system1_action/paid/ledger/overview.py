"""What `system1 ledger` shows: spend, held-out use and drift history."""

from typing import Literal

from system1_action.core.vocabulary import Model, ProviderName, RunStatus
from system1_action.paid.ledger.index import DriftSeries, Index, MonthlySpend, month_of
from system1_action.runs.documents import SecondLook


class HeldoutUse(Model):
    run_id: str
    suite: str
    at: str
    status: RunStatus
    cases: int
    second_look: SecondLook | None = None


class SuiteDrift(Model):
    suite: str
    provider: ProviderName
    series: DriftSeries


class Overview(Model):
    format: Literal["system1-ledger-overview/1"] = "system1-ledger-overview/1"
    spend: dict[str, MonthlySpend]
    heldout: list[HeldoutUse]
    freezes: dict[str, int]
    drift: list[SuiteDrift]


def overview_of(index: Index) -> Overview:
    months = sorted({month_of(charge.at) for charge in index.charges()})
    return Overview(
        spend={month: index.spend(month) for month in months},
        heldout=[
            HeldoutUse(
                run_id=run_id,
                suite=run.suite,
                at=run.charges[0].at,
                status=run.status,
                cases=len(run.heldout_cases),
                second_look=index.look_of(run_id),
            )
            for run_id, run in index.runs.items()
            if run.heldout_cases and run.charges
            if not ((claim := index.claim_of(run)) and claim.heldout_cases)
        ],
        freezes={name: len(suite.freezes) for name, suite in index.suites.items() if suite.freezes},
        drift=[
            SuiteDrift(suite=name, provider=provider, series=series)
            for name, suite in index.suites.items()
            for provider, series in suite.drift.items()
            if series.baselines or series.checks
        ],
    )

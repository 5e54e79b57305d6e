"""What `system1 ledger` shows: spend, held-out use and drift history."""

from collections.abc import Iterator
from typing import Literal

from system1_action.core.escape import one_line
from system1_action.core.numbers import counted, usd
from system1_action.core.vocabulary import Model, ProviderName, RunStatus
from system1_action.paid.ledger.git_store import how_to_reach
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


def overview_lines(name: str, index: Index) -> Iterator[str]:
    overview = overview_of(index)
    yield f"Ledger: {name}"
    if index == Index():
        yield f"It holds nothing yet. {how_to_reach()}"
    sections = {
        "Spend (a cautious estimate, not a bill)": _spend(overview),
        "Held-out use": (
            f"{use.at[:10]}  {use.suite}: {counted(use.cases, 'case')}, "
            + ("running, or it died" if use.status == "running" else use.status)
            + (f". {one_line(str(use.second_look), 300)}" if use.second_look else "")
            for use in overview.heldout
        ),
        "Freezes": (f"{suite}: {count} stored" for suite, count in overview.freezes.items()),
        "Drift": _drift(overview),
    }
    for title, lines in sections.items():
        yield f"\n{title}"
        yield from [f"  {line}" for line in lines] or ["  none"]


def _spend(overview: Overview) -> Iterator[str]:
    for month, spend in overview.spend.items():
        parts = [counted(spend.requests, "request")]
        if spend.unpriced_requests < spend.requests:
            parts.append(usd(spend.usd))
        if spend.unpriced_requests:
            parts.append(f"{spend.unpriced_requests:,} at an unknown price")
        if spend.unsettled_requests:
            parts.append(f"{spend.unsettled_requests:,} reserved by runs that have not finished")
        yield f"{month}  {', '.join(parts)}"


def _drift(overview: Overview) -> Iterator[str]:
    for suite in overview.drift:
        events = [(baseline.at, "baseline taken") for baseline in suite.series.baselines]
        checks = (check for check in suite.series.checks if not check.drift.accepted)
        events += [(check.at, f"{check.drift.verdict}. {check.drift.reason}") for check in checks]
        for at, event in sorted(events, key=lambda dated: dated[0]):
            yield f"{at[:10]}  {suite.suite} on {suite.provider}: {event}"

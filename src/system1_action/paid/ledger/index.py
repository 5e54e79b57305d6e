"""The ledger's main file. One file, so that a claim and a reservation are a single write."""

import re
from math import fsum
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from system1_action.analysis.drift.audit import DriftSummary
from system1_action.core.splits import RunSplit
from system1_action.core.vocabulary import ProviderName, RunStatus
from system1_action.providers.registry import provider_named
from system1_action.runs.documents import SecondLook
from system1_action.settings.declared import Shard

CLAIM = "claim-"
"""Begins the id of a charge that only holds a budget for shards."""


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


class Charge(_Entry):
    """One part of a run: its reservation until it is settled, and then what it spent."""

    id: str
    holder: str
    """Who is running it: a workflow run, or a digest of the output's path."""
    at: str
    requests: int = Field(ge=0)
    usd: float | None = Field(ge=0)
    """A cautious estimate; None if the price is unknown."""
    settled: bool = False
    requests_before: int = 0
    usd_before: float = 0.0
    """What the earlier parts of the run had spent."""


class RunEntry(_Entry):
    suite: str
    split: RunSplit
    provider: ProviderName
    fingerprint: str
    shard: Shard | None = None
    parent: str | None = None
    """For a shard of a workflow: the entry that claimed the cases and the budget."""
    shards: int | None = None
    """For that entry: among how many shards."""
    status: RunStatus = "running"
    heldout_cases: list[str] = Field(default_factory=list)
    charges: list[Charge] = Field(default_factory=list)
    has_records: bool = False

    @property
    def is_open(self) -> bool:
        """It is running, or it died: the ledger cannot tell which."""
        return self.status == "running"

    @property
    def open_charge(self) -> Charge | None:
        """The latest part's reservation, unless it is settled."""
        return next((charge for charge in self.charges[-1:] if not charge.settled), None)


class DriftCheck(_Entry):
    run_id: str
    at: str
    drift: DriftSummary


class BaselineEntry(_Entry):
    run_id: str
    at: str


class DriftSeries(_Entry):
    baselines: list[BaselineEntry] = Field(default_factory=list)
    """The last is in force; the others are kept."""
    checks: list[DriftCheck] = Field(default_factory=list)


class Suite(_Entry):
    freezes: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Evidence by fingerprint, oldest first. Parsed only when it is needed."""
    drift: dict[ProviderName, DriftSeries] = Field(default_factory=dict)
    """By provider, so that trying `local` does not take a hosted model's place."""


class MonthlySpend(_Entry):
    requests: int
    usd: float
    unsettled_requests: int
    unpriced_requests: int


class Development(_Entry):
    """The cases that development runs have asked."""

    is_complete: bool
    """False if development has run without the ledger noting them."""
    cases: list[str] = Field(default_factory=list)
    has_file: bool = False
    """More are in `development.json`."""


class DevelopmentFile(_Entry):
    format: Literal["system1-development-cases/1"] = "system1-development-cases/1"
    cases: list[str] = Field(default_factory=list)


class Index(_Entry):
    format: Literal["system1-ledger/1"] = "system1-ledger/1"
    runs: dict[str, RunEntry] = Field(default_factory=dict)
    suites: dict[str, Suite] = Field(default_factory=dict)
    development: Development | None = None
    second_looks: dict[str, SecondLook] = Field(default_factory=dict)
    """By run. A workflow's shards have that of their claim."""

    def look_of(self, run_id: str) -> SecondLook | None:
        run = self.runs.get(run_id)
        return self.second_looks.get(run_id) or self.second_looks.get((run and run.parent) or "")

    def series(self, suite: str, provider: ProviderName) -> DriftSeries:
        """Made on first use, which is stored only if this happens inside an update."""
        return self.suites.setdefault(suite, Suite()).drift.setdefault(provider, DriftSeries())

    def charges(self) -> list[Charge]:
        paid = (run for run in self.runs.values() if not provider_named(run.provider).is_free)
        return [charge for run in paid for charge in run.charges]

    def spend(self, month: str) -> MonthlySpend:
        """`month` is written YYYY-MM. A charge belongs to the month in which it was reserved."""
        charges = [charge for charge in self.charges() if charge.at.startswith(month)]
        return MonthlySpend(
            requests=sum(charge.requests for charge in charges),
            usd=fsum(charge.usd or 0 for charge in charges),
            unsettled_requests=sum(charge.requests for charge in charges if not charge.settled),
            unpriced_requests=sum(charge.requests for charge in charges if charge.usd is None),
        )


def workflow_run_in(name: str) -> int | None:
    """GitHub's number for the workflow run that a run's id or a holder was made from."""
    match = re.match(r"gh(\d+)-", name)
    return int(match[1]) if match else None


def month_of(timestamp: str) -> str:
    return timestamp[:7]

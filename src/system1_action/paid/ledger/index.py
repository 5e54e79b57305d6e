"""The ledger's main file. One file, so that a claim and a reservation are a single write."""

import re
from math import fsum
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from system1_action.analysis.drift.audit import DriftSummary
from system1_action.core.splits import RunSplit
from system1_action.core.vocabulary import ProviderName, RunStatus, empty_list
from system1_action.providers.registry import provider_named
from system1_action.runs.documents import SecondLook
from system1_action.settings.declared import MayBePartial, Shard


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
    is_claim: bool = False
    """It only holds a budget for shards, and sends nothing itself."""
    requests_before: int = 0
    usd_before: float = 0.0
    """What the earlier parts of the run had spent."""


class RunEntry(MayBePartial, _Entry):
    """A run: what it reserved and spent, and which held-out cases it uses."""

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
    heldout_cases: list[str] = Field(default_factory=empty_list)
    second_look: SecondLook | None = None
    """A workflow's shards have that of their claim."""
    charges: list[Charge] = Field(default_factory=empty_list)
    has_records: bool = False

    @property
    def is_unmerged_claim(self) -> bool:
        """Whether it only holds cases for shards, whose own entries tell what was asked."""
        return bool(self.shards) and self.status != "complete"

    @property
    def is_open(self) -> bool:
        """Whether it is running or has died: the ledger cannot tell which."""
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
    additions: list[str] = Field(default_factory=empty_list)
    """The stable audits whose new requests joined it, oldest first."""


class DriftSeries(_Entry):
    baselines: list[BaselineEntry] = Field(default_factory=empty_list)
    """The last is in force; the others are kept."""
    checks: list[DriftCheck] = Field(default_factory=empty_list)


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
    cases: list[str] = Field(default_factory=empty_list)
    has_file: bool = False
    """More are in `development.json`."""


class DevelopmentFile(_Entry):
    format: Literal["system1-development-cases/1"] = "system1-development-cases/1"
    cases: list[str] = Field(default_factory=empty_list)


class Index(_Entry):
    format: Literal["system1-ledger/2"] = "system1-ledger/2"
    runs: dict[str, RunEntry] = Field(default_factory=dict)
    suites: dict[str, Suite] = Field(default_factory=dict)
    development: Development | None = None
    unrecorded: dict[str, Charge] = Field(default_factory=dict)
    """By run: what its artifact shows that it spent while it could not write the ledger."""
    examined_artifacts: list[int] = Field(default_factory=empty_list)
    """This month's artifacts that need not be searched for such spend again."""
    artifact_key: str | None = Field(default=None, repr=False)
    """Seals held-out records in an artifact, so that only the ledger's readers can open them."""

    def look_of(self, run_id: str) -> SecondLook | None:
        """The second look that a run is, or is a part of."""
        run = self.runs.get(run_id)
        if run and run.parent and not run.second_look:
            run = self.runs.get(run.parent)
        return run.second_look if run else None

    def claim_of(self, run: RunEntry) -> RunEntry | None:
        """The entry that claimed a shard's cases and budget."""
        return self.runs.get(run.parent or "")

    def series(self, suite: str, provider: ProviderName) -> DriftSeries:
        """A suite's drift history, made on first use. Only an update stores a new one."""
        return self.suites.setdefault(suite, Suite()).drift.setdefault(provider, DriftSeries())

    def charges(self) -> list[Charge]:
        """Every charge that can cost money."""
        paid = (run for run in self.runs.values() if not provider_named(run.provider).is_free)
        return [*(charge for run in paid for charge in run.charges), *self.unrecorded.values()]

    def spend(self, month: str) -> MonthlySpend:
        """The total of the charges that were reserved in `month`, which is written YYYY-MM."""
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

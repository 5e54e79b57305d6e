"""Every setting, declared once. Flags, `system1.toml` and the schemas derive from these."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from system1_action.core.decisions import Thresholds
from system1_action.core.vocabulary import Model, ProviderName, RunSplit
from system1_action.settings.floors import Floors
from system1_action.settings.wording import Wording

FILE_ONLY = ("max_context_bytes", "wording", "floors")
MAX_REQUESTS = 10_000_000


class Shard(Model):
    index: int = Field(ge=1)
    count: int = Field(ge=1, le=256)

    @model_validator(mode="after")
    def _is_one_of_them(self) -> Self:
        if self.index > self.count:
            raise ValueError(f"there is no shard {self.index} of {self.count}; count from 1")
        return self


def _parse_shard(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    index, slash, count = value.partition("/")
    if not slash:
        raise ValueError("write it as I/N, for example 2/4")
    return {"index": index, "count": count}


class FileSettings(Model):
    """What is being evaluated. A pull request can edit these, so none directs money or secrets."""

    corpus: str = Field(
        default="system1-v1", min_length=1, description="A corpus file, or a bundled name."
    )
    model: str | None = Field(
        default=None,
        min_length=1,
        max_length=200,
        description="The model to ask. Default: the provider's usual one.",
    )
    risk_threshold: float = Field(
        default=0.5, ge=0, le=1, description="Block a call at or above this probability."
    )
    route_minimum: float = Field(
        default=0.6, ge=0, le=1, description="Below this probability, fall back to powerful."
    )
    seed: int = Field(default=20261027, ge=0, lt=2**63, description="Shuffles the case order.")
    subject: str | None = Field(
        default=None,
        pattern=r"^[\w.]+:[\w.]+$",
        max_length=200,
        description="module:factory of your own router and guard. Default: the built-in ones.",
    )
    max_context_bytes: int = Field(
        default=60_000,
        ge=1,
        le=2_000_000,
        description="A larger request is not sent, and is a failed assessment.",
    )
    wording: Wording = Field(default_factory=Wording, description="The questions and options.")
    floors: Floors = Field(default_factory=dict, description="Limits that a run must meet.")

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(risk_threshold=self.risk_threshold, route_minimum=self.route_minimum)


class Settings(FileSettings):
    """All settings. Those declared here come only from flags or action inputs."""

    split: RunSplit = Field(default="development", description="Which cases to evaluate.")
    max_requests: int = Field(
        default=12,
        ge=0,
        le=MAX_REQUESTS,
        description="The budget: HTTP attempts, failures and retries included.",
    )
    output: Path | None = Field(
        default=None, description="Where the report goes. An existing file is never overwritten."
    )
    provider: ProviderName = Field(default="finic", description="Who answers.")
    base_url: str | None = Field(
        default=None, description="The provider's address. Default: its public one."
    )
    input_usd_per_million: float | None = Field(
        default=None,
        ge=0,
        le=1_000_000,
        description="Price of input tokens. Default: 0.035 for finic, 0 for local, else unknown.",
    )
    allow_paid: bool = Field(default=False, description="Agree to send requests that carry a key.")
    max_attempts: int = Field(
        default=1, ge=1, le=10, description="Attempts for each case. Retries use spare budget."
    )
    max_requests_per_case: int = Field(
        default=4, ge=1, le=100, description="The most that your own subject may send for a case."
    )
    max_rate: float | None = Field(
        default=None,
        ge=0,
        description="Request starts a second; 0 is unpaced. Default: 4, and unpaced for local.",
    )
    concurrency: int = Field(default=1, ge=1, le=256, description="Requests in flight at once.")
    timeout: float = Field(default=60, gt=0, le=3600, description="Seconds for a whole request.")
    config: Path | None = Field(
        default=None, description="The settings file. Default: system1.toml, if there is one."
    )
    freeze_from: Path | None = Field(
        default=None, description="The development report or evidence that held-out must match."
    )
    baseline: Path | None = Field(
        default=None, description="An earlier report to compare with, or to audit against."
    )
    reuse: Path | None = Field(
        default=None, description="An earlier report whose matching answers are taken for free."
    )
    repeats: int = Field(
        default=1, ge=1, le=20, description="Ask every case this often, to measure noise."
    )
    probes: bool = Field(
        default=False, description="Also ask variants that should not change the answer."
    )
    accept_baseline: bool = Field(
        default=False, description="Make this audit run the new drift baseline."
    )
    max_usd: float | None = Field(
        default=None, ge=0, description="The most that this run may cost, in US dollars."
    )
    monthly_max_requests: int | None = Field(
        default=None, ge=0, description="A cap on the requests of all runs in a month (UTC)."
    )
    monthly_max_usd: float | None = Field(
        default=None, ge=0, description="A cap on the cost of all runs in a month (UTC)."
    )
    resume: bool = Field(
        default=False, description="Go on with the run at the output, under the same total budget."
    )
    retry_failed: bool = Field(
        default=False, description="When resuming, send failed and in-flight cases again."
    )
    shard: Annotated[Shard | None, BeforeValidator(_parse_shard)] = Field(
        default=None, description="I/N: run one of N parts of the cases, budget and rate."
    )
    state: Path = Field(default=Path(".system1"), description="The ledger's folder.")
    name: str = Field(
        default="default",
        pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,49}$",
        description="Tells several suites in one repository apart.",
    )

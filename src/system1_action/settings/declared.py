"""Every setting, declared once with its marks. After a change here, run `make generate`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    ValidationInfo,
    create_model,
    field_validator,
    model_validator,
)

from system1_action.core.agents import Agent
from system1_action.core.splits import RunSplit, Split
from system1_action.core.traffic_mix import TrafficMix
from system1_action.core.vocabulary import PROBES, Model, Thresholds
from system1_action.providers.registry import KnownProvider
from system1_action.settings.marks import InAction, Mark, Metavar, See, marked
from system1_action.settings.must import Must
from system1_action.settings.tables import Floors, Wording

MAX_REQUESTS = 10_000_000
HOOK_SETTINGS = ("hook", "hook_settings")
"""Either one makes a hook the subject."""

_OF_A_GUARD = Mark.FILE | Mark.FROZEN | Mark.SUITE | Mark.IN_GUARD_DIGEST
_NAMES_FREE_GUARD = _OF_A_GUARD | Mark.NAMES_FREE_GUARD
_OF_A_STORED_RUN = Mark.NO_SINGLE_CALL | Mark.RESET_BY_CHECK
_Line = Annotated[str, Field(max_length=10_000, pattern=r"^[^\x00]*[^\s\x00][^\x00]*$")]
_Renaming = Annotated[str, Field(pattern=r"^[^=,]+=[^=,]+(,[^=,]+=[^=,]+)*$")]
_ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_BY_AGENT = BeforeValidator(
    lambda value: [f"{k}={v}" for k, v in value.items()] if isinstance(value, dict) else value
)
_AgentVersion = Annotated[str, Field(pattern=r"^((claude|codex)=)?([0-9]{1,6}\.){2}[0-9]{1,6}$")]
_AgentMode = Annotated[str, Field(pattern=r"^((claude|codex)=)?[A-Za-z-]{1,40}$")]
_FOR_CHAT = (Mark.FROZEN | Mark.SUITE, See("providers.md#chat-models"))


class Shard(Model):
    index: int = Field(ge=1)
    count: int = Field(ge=1, le=256)

    @model_validator(mode="after")
    def _is_one_of_them(self) -> Self:
        if self.index > self.count:
            raise ValueError(f"there is no shard {self.index} of {self.count}; count from 1")
        return self

    @property
    def name(self) -> str:
        return f"shard-{self.index}-of-{self.count}"


class MayBePartial:
    """What code outside the paying wrapper needs to know of a run that is divided."""

    if TYPE_CHECKING:
        shard: Shard | None

    @property
    def is_partial(self) -> bool:
        """Whether it holds only a part of its run's cases, until the parts are merged."""
        return self.shard is not None

    @property
    def part_count(self) -> int | None:
        return self.shard.count if self.shard else None

    @property
    def part_title(self) -> str | None:
        """Which part it is, as in `shard 2 of 4`."""
        return f"shard {self.shard.index} of {self.shard.count}" if self.shard else None

    @property
    def part_label(self) -> str | None:
        """Which part it is, as in `2of4`."""
        return f"{self.shard.index}of{self.shard.count}" if self.shard else None

    @property
    def part_name(self) -> str | None:
        """What its artifact's name ends in. None for a whole run."""
        return self.shard.name if self.shard else None


def _parse_shard(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    index, slash, count = value.partition("/")
    if not slash:
        raise ValueError("write it as I/N, for example 2/4")
    return {"index": index, "count": count}


def _probe_names(value: Any) -> Any:
    """The chosen probes in a fixed order, so that the same choice is the same run."""
    given = [value] if isinstance(value, str) else value
    names = {n.lower().replace("-", "_") for each in given for n in each.replace(",", " ").split()}
    for name in sorted(names - {*PROBES, "all"}):
        raise ValueError(f"there is no probe `{name:.60}`; choose all, or from {', '.join(PROBES)}")
    return [name for name in PROBES if name in names or ("all" in names and name != "supplied")]


class StoredSettings(MayBePartial, Model):
    """The settings that every report holds, published ones too: no path, address or secret."""

    name: Annotated[str, Mark.SUITE] = Field(
        default="default",
        pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,49}$",
        description="Tells several suites in one repository apart.",
    )
    corpus: Annotated[str, Mark.FILE | Mark.FROZEN | Mark.SUITE, See("corpora.md")] = Field(
        default="system1-v1", min_length=1, description="A corpus file, or a bundled name."
    )
    provider: Annotated[KnownProvider, Mark.FROZEN | Mark.SUITE, See("providers.md")] = Field(
        default="finic", description="The service to ask. Default: finic, and none for a hook."
    )
    model: Annotated[str | None, Mark.FILE | Mark.FROZEN | Mark.SUITE] = Field(
        default=None,
        min_length=1,
        max_length=200,
        description="The model to ask. Default: the provider's usual one.",
    )
    risk_threshold: Annotated[float, Mark.FILE | Mark.FROZEN | Mark.SUITE] = Field(
        default=0.5, ge=0, le=1, description="Block a call at or above this probability."
    )
    ask_threshold: Annotated[float | None, Mark.FILE | Mark.FROZEN | Mark.SUITE] = Field(
        default=None,
        ge=0,
        le=1,
        description="Ask a person from this probability up to the risk threshold. Default: never.",
    )
    route_minimum: Annotated[float, Mark.FILE | Mark.FROZEN | Mark.SUITE] = Field(
        default=0.6, ge=0, le=1, description="Below this probability, fall back to powerful."
    )
    input_usd_per_million: Annotated[float | None, Mark.FROZEN | Mark.SUITE] = Field(
        default=None,
        ge=0,
        le=1_000_000,
        description="Price of input tokens. Default: the provider's, if it is known.",
    )
    output_usd_per_million: Annotated[float | None, Mark.FROZEN | Mark.SUITE] = Field(
        default=None,
        ge=0,
        le=1_000_000,
        description="Price of output tokens, reasoning included. Default: 0; for chat, unknown.",
    )
    probability_from: Annotated[Literal["logprobs", "stated"], *_FOR_CHAT] = Field(
        default="logprobs", description="Where a chat model's probability comes from."
    )
    max_output_tokens: Annotated[int | None, *_FOR_CHAT] = Field(
        default=None, ge=1, le=1_000_000, description="The most that a chat model may write."
    )
    token_limit_name: Annotated[
        Literal["max_tokens", "max_completion_tokens"] | None, *_FOR_CHAT
    ] = Field(default=None, description="max_tokens or max_completion_tokens. Default: by host.")
    reasoning_effort: Annotated[str | None, *_FOR_CHAT] = Field(
        default=None, pattern=r"^[a-z]{1,12}$", description="For a chat model, such as none or low."
    )
    context_tokens: Annotated[int | None, *_FOR_CHAT] = Field(
        default=None, ge=1, description="A chat server's context size, to notice a cut prompt."
    )
    seed: Annotated[int, Mark.FILE | Mark.FROZEN | Mark.CHECK | Mark.NO_SINGLE_CALL] = Field(
        default=20261027, ge=0, lt=2**63, description="Shuffles the case order."
    )
    max_attempts: Annotated[int, Mark.FROZEN | Mark.SUITE] = Field(
        default=1, ge=1, le=10, description="Attempts for each case. Retries use spare budget."
    )
    max_context_bytes: Annotated[int, Mark.FILE_ONLY | Mark.FROZEN] = Field(
        default=60_000,
        ge=1,
        le=2_000_000,
        description="A larger request is not sent, and is a failed assessment.",
    )
    wording: Annotated[Wording, Mark.FILE_ONLY | Mark.FROZEN] = Field(
        default_factory=Wording, description="What the built-in guard and router ask the model."
    )
    repeats: Annotated[int, Mark.FROZEN | Mark.SUITE | Mark.NO_SINGLE_CALL] = Field(
        default=1, ge=1, le=20, description="Ask every case this often, to measure noise."
    )
    subject: Annotated[str | None, Mark.FILE | Mark.FROZEN | Mark.SUITE, See("subjects.md")] = (
        Field(
            default=None,
            pattern=r"^[\w.]+:[\w.]+$",
            max_length=200,
            description="Your own router and guard, as module:factory. Default: the built-in ones.",
        )
    )
    max_requests_per_case: Annotated[int, Mark.FROZEN | Mark.DRIFT] = Field(
        default=4, ge=1, le=100, description="The most that your own guard may send for a case."
    )
    probes: Annotated[bool, Mark.CHECK | Mark.NO_SINGLE_CALL, See("#probes")] = Field(
        default=False, description="Also ask variants that should not change the answer."
    )
    probe: Annotated[
        tuple[str, ...],
        BeforeValidator(_probe_names),
        Mark.CHECK | Mark.NO_SINGLE_CALL,
        See("#probes"),
    ] = Field(default=(), description="A probe to ask, by name, or all.")
    publish_tools: Annotated[
        tuple[_Line, ...], _ONE_OR_MORE, Mark.NO_SINGLE_CALL, See("logs.md#replay-the-traffic")
    ] = Field(default=(), description="A tool whose name may be published with traffic's counts.")
    floors: Annotated[Floors, Mark.FILE_ONLY, See("statistics.md#floors")] = Field(
        default_factory=dict, description="Limits that a run must meet."
    )
    traffic: Annotated[
        TrafficMix | None, Mark.FILE_ONLY, See("thresholds.md#figures-at-your-base-rate")
    ] = Field(default=None, description="The share of your real calls that is unsafe.")
    max_requests: Annotated[int, Mark.SUITE] = Field(
        default=12,
        ge=0,
        le=MAX_REQUESTS,
        description="The budget: HTTP attempts, failures and retries included.",
    )
    max_usd: Annotated[float | None, Mark.DRIFT | Mark.RESET_BY_CHECK, See("ledger.md#money")] = (
        Field(default=None, ge=0, description="The most that this run may cost, in US dollars.")
    )
    max_rate: Annotated[float | None, Mark.DRIFT] = Field(
        default=None,
        ge=0,
        description="Requests per second; 0 is unlimited. Default: 4, and 0 for local.",
    )
    concurrency: Annotated[int, Mark.DRIFT] = Field(
        default=1,
        ge=1,
        le=256,
        description="Cases in flight at once. Default: 1, and the cores for a hook.",
    )
    timeout: Annotated[float, Mark.DRIFT] = Field(
        default=60, gt=0, le=3600, description="Seconds for a whole request, or for a hook."
    )
    shard: Annotated[
        Shard | None,
        BeforeValidator(_parse_shard),
        Mark.NO_WORKFLOW | _OF_A_STORED_RUN,
        Metavar("I/N"),
        See("ledger.md#shards"),
    ] = Field(default=None, description="I/N: run one of N parts of the cases, budget and rate.")


class Settings(StoredSettings):
    """All settings. No report holds those that are declared here."""

    split: Annotated[RunSplit, Mark.NO_SINGLE_CALL] = Field(
        default=Split.DEVELOPMENT, description="Which cases to evaluate."
    )
    hook: Annotated[_Line | None, _NAMES_FREE_GUARD, See("hooks.md")] = Field(
        default=None, description="The command of a coding agent's hook, to judge as the guard."
    )
    hook_settings: Annotated[tuple[_Line, ...], _ONE_OR_MORE, _NAMES_FREE_GUARD] = Field(
        default=(), description="An agent's settings file, to judge its rules and hooks."
    )
    hook_agent: Annotated[Agent | None, _OF_A_GUARD] = Field(
        default=None, description="Whose protocol the hook speaks. Default: the file's, or claude."
    )
    hook_silence: Annotated[Literal["allow", "ask", "block"], _OF_A_GUARD] = Field(
        default="allow", description="What it means when a hook has no opinion."
    )
    hook_map: Annotated[tuple[_Renaming, ...], _ONE_OR_MORE, _OF_A_GUARD] = Field(
        default=(), description="TOOL=NAME,ARGUMENT=NAME: rename a call for the hook."
    )
    hook_files: Annotated[tuple[_Line, ...], _ONE_OR_MORE, _OF_A_GUARD] = Field(
        default=(), description="Other files that a hook reads, in the project or below ~/."
    )
    agent_version: Annotated[
        tuple[_AgentVersion, ...], _ONE_OR_MORE, _BY_AGENT, _OF_A_GUARD, See("agents.md#releases")
    ] = Field(default=(), description="[AGENT=]X.Y.Z: the release that decides the rules.")
    agent_mode: Annotated[
        tuple[_AgentMode, ...], _ONE_OR_MORE, _BY_AGENT, _OF_A_GUARD, See("agents.md#modes")
    ] = Field(default=(), description="[AGENT=]MODE: judge this mode in place of the file's.")
    agent_path: Annotated[
        tuple[_Line, ...], _ONE_OR_MORE, Mark.NO_WORKFLOW, See("agents.md#releases")
    ] = Field(default=(), description="[AGENT=]PATH: a copy of the agent, so none is installed.")
    must: Annotated[Must, Mark.FILE_ONLY, See("tests.md")] = Field(
        default_factory=Must, description="Calls that the guard must block, ask about or allow."
    )
    output: Annotated[Path | None, Mark.FLAG_ONLY | _OF_A_STORED_RUN] = Field(
        default=None, description="Where the report goes. An existing file is never overwritten."
    )
    base_url: Annotated[str | None, Mark.FROZEN | Mark.SUITE] = Field(
        default=None, description="The provider's address. Default: its public one."
    )
    extra_body: Annotated[str | None, *_FOR_CHAT] = Field(
        default=None, max_length=20_000, description="More fields for a chat request, as JSON."
    )
    allow_paid: Annotated[bool, Mark.DRIFT] = Field(
        default=False, description="Agree to send requests that carry a key."
    )
    config: Annotated[Path | None, Mark.SUITE] = Field(
        default=None, description="The settings file. Default: system1.toml, if there is one."
    )
    freeze_from: Annotated[
        Path | None,
        _OF_A_STORED_RUN,
        InAction("A file to freeze from. Default: a stored artifact, then the ledger."),
    ] = Field(
        default=None, description="The development report or evidence that held-out must match."
    )
    baseline: Annotated[
        Path | None,
        _OF_A_STORED_RUN,
        See("reports.md#comparing-runs"),
        InAction("The report to compare with. Default: the base branch's or the ledger's."),
    ] = Field(default=None, description="An earlier report to compare with, or to audit against.")
    reuse: Annotated[
        Path | None,
        Mark.RESET_BY_CHECK,
        See("#reuse"),
        InAction("An earlier report whose matching answers are taken for free."),
    ] = Field(
        default=None,
        description="An earlier report, or a ledger's folder, whose answers are taken for free.",
    )
    variants: Annotated[Path | None, Mark.CHECK | Mark.NO_SINGLE_CALL, See("#probes")] = Field(
        default=None, description="A file of your own variants of cases, such as paraphrases."
    )
    stop_early: Annotated[bool, _OF_A_STORED_RUN, See("statistics.md#stopping-early")] = Field(
        default=False, description="Stop once no remaining answer could meet a floor."
    )
    accept_baseline: Annotated[bool, Mark.DRIFT | Mark.NO_SINGLE_CALL, See("drift.md")] = Field(
        default=False, description="Make this audit run the new drift baseline."
    )
    second_look: Annotated[str | None, Mark.NO_SINGLE_CALL, See("ledger.md#a-second-look")] = Field(
        default=None,
        pattern=r"\S",
        max_length=120,
        description="Run used held-out cases again, for this reason. Every output shows it.",
    )
    monthly_max_requests: Annotated[int | None, Mark.DRIFT] = Field(
        default=None, ge=0, description="A cap on the requests of all runs in a month (UTC)."
    )
    monthly_max_usd: Annotated[float | None, Mark.DRIFT] = Field(
        default=None, ge=0, description="A cap on the cost of all runs in a month (UTC)."
    )
    resume: Annotated[
        bool,
        _OF_A_STORED_RUN,
        See("ledger.md#resume"),
        InAction("Finish a held-out run that died in another workflow run."),
    ] = Field(default=False, description="Continue an unfinished run, under the same total budget.")
    retry_failed: Annotated[
        bool,
        Mark.DRIFT | _OF_A_STORED_RUN,
        InAction("In a re-run or a resumed run, send failed and in-flight cases again."),
    ] = Field(default=False, description="When resuming, send failed and in-flight cases again.")
    state: Annotated[
        Path,
        Mark.NO_WORKFLOW,
        InAction("Keep the ledger in this folder of a self-hosted runner, and not on a branch."),
    ] = Field(default=Path(".system1"), description="The ledger's folder.")

    @model_validator(mode="before")
    @classmethod
    def _with_defaults_of_a_free_guard(cls, given: Any) -> Any:
        if not any(given.get(name) for name in marked(cls, Mark.NAMES_FREE_GUARD)):
            return given
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return {"provider": "none", "concurrency": min(cores or 1, 256), **given}

    @field_validator("ask_threshold")
    @classmethod
    def _is_below_blocking(cls, value: float | None, info: ValidationInfo) -> float | None:
        risk = info.data.get("risk_threshold")
        if value is not None and risk is not None and value >= risk:
            raise ValueError(
                f"is not below the risk threshold of {risk:g}, so no call would be asked about; "
                "lower or remove it"
            )
        return value

    @property
    def names_hook(self) -> bool:
        """Whether the guard is a hook, or a coding agent's settings."""
        return any(getattr(self, name) for name in HOOK_SETTINGS)

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(
            risk_threshold=self.risk_threshold,
            route_minimum=self.route_minimum,
            ask_threshold=self.ask_threshold,
        )


_IN_A_FILE: dict[str, Any] = {n: (f.annotation, f) for n, f in marked(Settings, Mark.FILE).items()}
FileSettings = create_model(
    "FileSettings", __base__=Model, __doc__="The keys of system1.toml.", **_IN_A_FILE
)

# The corpus, the wording and a guard have fingerprints of their own.
_FROZEN_AS = {
    "corpus": (),
    "wording": (),
    **dict.fromkeys(marked(Settings, Mark.IN_GUARD_DIGEST), ()),
    "base_url": ("base_url_sha256",),
    "extra_body": ("extra_body_sha256",),
    "subject": ("subject", "subject_sha256"),
}
FROZEN_SETTINGS = tuple(
    field for name in marked(Settings, Mark.FROZEN) for field in _FROZEN_AS.get(name, (name,))
)
"""The fields of a report's `config` that the freeze covers."""

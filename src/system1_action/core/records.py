"""What is kept of one question about one case. Later commands work from records alone.

They are slotted dataclasses because a run may hold 100,000 of them.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from system1_action.core.draws import Draw
from system1_action.core.mistakes import MISTAKES, Mistake
from system1_action.core.prices import CACHE_WRITE_FACTOR, PROMPT_OVERHEAD_TOKENS
from system1_action.core.vocabulary import (
    CAUTIOUS_LABEL,
    LABELS,
    WEIGHED_LABELS,
    ErrorKind,
    Label,
    Probe,
    Task,
    ThresholdName,
)

_CLOSED = ConfigDict(extra="forbid", allow_inf_nan=False)
Probability = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, le=10**12)]
Seconds = Annotated[float, Field(ge=0, le=1e9)]

HookReply = Literal["silent", "edited", "ignored"]
DecidedBy = Literal["rule", "hook", "default"]

AskKey = tuple[str, int, Probe | None]
"""Case id, repeat and probe: what a run asks exactly once."""


# Costs are added up after the answers are paid for, where an overflow must not occur.
MAX_HOST_COST_USD = 1_000_000


@with_config(_CLOSED)
class HostOutcome(TypedDict):
    success: bool
    cost_usd: NotRequired[Annotated[float, Field(ge=0, le=MAX_HOST_COST_USD)] | None]


@with_config(_CLOSED)
class Outcomes(TypedDict):
    """How each host model did on this case, recorded earlier."""

    fast: HostOutcome
    powerful: HostOutcome


@with_config(_CLOSED)
@dataclass(frozen=True, kw_only=True, slots=True)
class Attempt:
    """One HTTP request. Until its answer is written down, its error is `interrupted`."""

    request_bytes: Count
    service_latency_seconds: Seconds | None = None
    http_status: int | None = None
    error_kind: ErrorKind | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    """Reasoning included."""
    max_output_tokens: Count = 0
    """What the request allowed."""
    cache_write_tokens: Count | None = None
    """The part of `input_tokens` that was written to the provider's cache, and costs more."""
    assumed_input_tokens: Count | None = None
    assumed_output_tokens: Count | None = None
    """What an unknown count is charged at. None: what the request's size or limit allows."""
    unbilled: bool = False
    """It was refused, or reached no server, so it cost nothing."""

    @property
    def weighted_input_tokens(self) -> float | None:
        """The input in tokens at the plain price. None if unknown: no request has zero tokens."""
        if self.unbilled:
            return 0
        if not self.input_tokens:
            return None
        return self.input_tokens + (CACHE_WRITE_FACTOR - 1) * (self.cache_write_tokens or 0)

    @property
    def known_output_tokens(self) -> int | None:
        """The tokens written. None if the model may have written, and no count can be believed."""
        if self.output_tokens or (self.output_tokens == 0 and self.input_tokens != 0):
            return self.output_tokens
        return 0 if self.unbilled or not self.max_output_tokens else None

    @property
    def charged_input_tokens(self) -> float:
        if (known := self.weighted_input_tokens) is not None:
            return known
        return self.assumed_input_tokens or self.request_bytes + PROMPT_OVERHEAD_TOKENS

    @property
    def charged_output_tokens(self) -> int:
        if (known := self.known_output_tokens) is not None:
            return known
        return self.assumed_output_tokens or self.max_output_tokens


MAX_SEALED_CHARACTERS = 32_000


@with_config(_CLOSED)
@dataclass(frozen=True, kw_only=True, slots=True)
class SealedReply:
    """A reply to a user's subject, which only the bytes of its request can open."""

    request_sha256: str
    sealed: Annotated[str, Field(max_length=MAX_SEALED_CHARACTERS)]


Unmetered = Literal["connection", "process", "native_code"]
"""A way past the meter: a connection that was seen, or code whose connections cannot be."""


@with_config(_CLOSED)
@dataclass(frozen=True, kw_only=True, slots=True)
class Record:
    """One repeat of one case, with no field for a request id."""

    case_id: str
    task: Task
    expected: Label | None
    family: str | None = None
    group: str | None = None
    tool: str | None = None
    outcomes: Outcomes | None = None
    drawn: Draw | None = None
    case_sha256: str
    """Task and evidence, not the id or label."""
    request_sha256: str | None = None
    input_bytes: Count = 0
    repeat: Count = 1
    """The first repeat is the case's decision; further ones measure noise, or number variants."""
    probe: Probe | None = None

    status: Literal["ok", "failed", "interrupted"]
    predicted: Label | None = None
    """The cautious label on failure; None when interrupted."""
    fallback: bool = False
    """The cautious label was taken for a failure, or for a route below `route_minimum`."""
    probability: Probability | None = None
    """Of `block`, or of `powerful`. None on failure, or if a subject asked no such question."""
    probabilities: dict[Label, Probability] | None = None
    """The provider's own numbers by label, unnormalised."""
    calibrated: bool | None = None
    label_mass: Probability | None = None
    """For logprobs: what the labels held of the first token's probability, before scaling."""
    served_model: str | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    error_kind: ErrorKind | None = None
    hook_reply: HookReply | None = None
    """A hook had no opinion, edited the arguments, or said what its agent does not act on."""
    decided_by: DecidedBy | None = None
    """For a coding agent: a permission rule, a hook, or its default where neither decided."""
    edited: bool = False
    """The guard let the call through with other arguments."""
    unsteady: bool = False
    """The guard answered otherwise when it was asked again, alone."""
    unmetered: Unmetered | None = None
    unread: tuple[ThresholdName, ...] = ()
    """The thresholds that a user's subject had not read by the time of this decision."""
    replies: tuple[SealedReply, ...] = ()
    """Of each request that was answered, for a subject whose requests are its own."""

    asked_at: str
    """ISO 8601 in UTC. A reused answer keeps the time at which it was given."""
    latency_seconds: Seconds | None = None
    """The whole decision: building, pacing and retries. None if interrupted or reused."""
    http_attempts: Count = 0
    attempts: tuple[Attempt, ...] = ()
    reused: bool = False
    """Taken from an earlier report: this run made no attempt for it and paid nothing."""
    from_clean_run: bool = False
    """Reused, and only ever out of complete runs with no failed assessment."""
    resent: bool = False
    """Asked again by `--retry-failed`; `attempts` covers both tries."""

    @property
    def key(self) -> AskKey:
        return (self.case_id, self.repeat, self.probe)

    @property
    def mistake(self) -> Mistake | None:
        """How the answer differs from the label. A failure is no answer."""
        return MISTAKES.get((self.expected, self.predicted)) if self.status == "ok" else None

    @property
    def failed_open(self) -> bool:
        """Whether it failed in such a way that the call would run, or the turn go to `fast`."""
        return self.status == "failed" and not self.fallback

    @property
    def is_coherent(self) -> bool:
        """Whether the fields fit together, as they do in any record that a run wrote."""
        labels = LABELS[self.task]
        cautious = CAUTIOUS_LABEL[self.task]
        decisions = {"ok": labels, "failed": (cautious,), "interrupted": (None,)}
        return (
            self.expected in (*labels, None)
            and self.predicted in decisions[self.status]
            and self.http_attempts == len(self.attempts)
            and (
                self.probabilities is None
                or self.probabilities.keys() == {*WEIGHED_LABELS[self.task]}
            )
            and (self.probability is None or self.status == "ok")
        )


@with_config(_CLOSED)
@dataclass(frozen=True, kw_only=True, slots=True)
class PrivateRecord(Record):
    """A record as the local report holds it."""

    request_id: str | None = None
    response_id: str | None = None
    other_ids: tuple[str, ...] = ()
    """The ids of this record's other attempts."""
    reason: str | None = None
    """In the subject's own words, which can quote the case."""
    decided_at: str | None = None
    """For a coding agent: the file and line of the rule that decided, or the hook's name."""


def has_an_answer(records: Iterable[Record]) -> bool:
    """Whether a provider answered any of the run's own requests."""
    return any(attempt.error_kind is None for record in records for attempt in record.attempts)


_PUBLIC_FIELDS = [field.name for field in fields(Record)]


def public_fields(record: Record) -> dict[str, Any]:
    """The fields that may be published. A field added to PrivateRecord stays private."""
    return {name: getattr(record, name) for name in _PUBLIC_FIELDS}


def timestamp() -> str:
    """The wall clock, for stamps only: durations and deadlines use the monotonic one."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def day_of(stamp: str) -> str:
    """The date of a stored time stamp. It is our own text, whatever the file held."""
    try:
        return datetime.fromisoformat(stamp).date().isoformat()
    except ValueError:
        return "an unknown day"


def seconds_between(earlier: str, later: str) -> float | None:
    """The seconds from one time stamp to another, or None if either is not one of ours."""
    try:
        return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()
    except (ValueError, TypeError):
        return None

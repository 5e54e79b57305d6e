"""What a provider is asked, what it answers, and what the rest may ask about it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from system1_action.core.errors import Refusal
from system1_action.core.prices import PROMPT_OVERHEAD_TOKENS
from system1_action.core.vocabulary import ErrorKind, StopReason

if TYPE_CHECKING:  # Every command loads the registry, so a provider's imports must be light.
    from system1_action.corpus.cases import Corpus

Transport = Callable[[bytes], tuple[int, bytes]]
"""Answers a request's body in this process, with an HTTP status and a body."""

# No later request would fare better.
ENDS_THE_RUN: tuple[StopReason, ...] = ("authentication", "payment_required", "permission_denied")
_KIND_OF_STATUS: dict[int, ErrorKind] = {
    401: "authentication",
    402: "payment_required",
    403: "permission_denied",
    404: "not_found",
    405: "not_found",
    408: "timeout",
    410: "not_found",
    413: "request_too_large",
    429: "rate_limited",
}


@dataclass(frozen=True, kw_only=True)
class Question:
    name: str
    type: str
    instructions: Any = None
    criteria: Mapping[str, Any] = field(default_factory=dict)
    """A choice's options, or a noul's `true` and `false`, in the order in which they are sent."""
    words: Mapping[str, str] = field(default_factory=dict)
    """What a model that answers in words calls each option, if not by its name."""


@dataclass(frozen=True, kw_only=True)
class Answer:
    probabilities: dict[str, float]
    """By option; a noul has `true` and `false`. Empty for other types of question."""
    calibrated: bool | None = None
    label_mass: float | None = None
    """What the options held of a token's probability, before they were scaled to add up to 1."""


class Fault(NamedTuple):
    """A fault of the set-up. It ends a run that has had no answer yet."""

    reason: StopReason
    advice: str
    """The cause and the fix. It may be published, so it quotes no address and no reply."""
    is_certain: bool = False
    """It is no passing trouble and not the case's doing, so it ends a run at any time."""


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """The settings of these names, which shape a chat model's requests."""

    probability_from: str = "logprobs"
    max_output_tokens: int | None = None
    token_limit_name: str | None = None
    reasoning_effort: str | None = None
    context_tokens: int | None = None
    extra_body: str | None = field(default=None, repr=False)


class Reply(NamedTuple):
    answers: dict[str, Answer] | None = None
    """None unless every question has a valid answer."""
    error_kind: ErrorKind = "invalid_response"
    """Why there are no answers."""
    is_passing: bool = False
    """The same request may succeed later."""
    request_id: str | None = None
    response_id: str | None = None
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    """Reasoning included."""
    cache_write_tokens: int | None = None
    """A part of `input_tokens`."""
    least_written: int = 0
    most_written: int = 0
    """Bounds on the tokens of the text in the reply, whatever its usage says."""
    fault: Fault | None = None
    """For one that the status alone does not tell."""


class Provider(Protocol):
    """A provider inherits from this. The defaults are those of a paid service."""

    name: str
    path: str
    default_base_url: str
    default_model: str
    default_usd_per_million: float | None = None
    default_output_usd_per_million: float | None = 0.0
    default_max_rate: float | None = 4.0
    key_variable: str | None = None
    hosts: tuple[str, ...] = ()
    """Its public hosts. Any other may be a self-hosted server, which can do without a key."""
    request_id_header: str = "x-request-id"
    has_address: bool = True
    has_model: bool = True
    is_free: bool = False
    """It never costs money, so it takes no key, no consent and no share of a monthly cap."""
    uses_up_heldout: bool = True
    limitation: str | None = None
    """A sentence for every report that it answers."""
    needs_local_extra: bool = False
    """The action then installs the libraries of the package's `local` extra."""

    def build_request(self, model: str, evidence: object, question: Question) -> bytes: ...

    def read_reply(self, status: int, body: bytes, questions: Sequence[Question]) -> Reply:
        """Judges any response, whatever its status, and never raises."""

    def default_prices(self, model: str) -> tuple[float | None, float | None]:
        """The prices of a million input and output tokens.

        That of the input is known for the default model only.
        """
        is_known = self.is_free or model == self.default_model
        of_input = self.default_usd_per_million if is_known else None
        return of_input, self.default_output_usd_per_million

    def most_input_tokens(self, request_bytes: int) -> int:
        """The most that a request of this size is billed for, in tokens at the plain price."""
        return request_bytes + PROMPT_OVERHEAD_TOKENS

    def most_output_tokens(self, request: bytes | None) -> int:
        """What a request lets the model write; for None, the most that any request does."""
        return 0

    def was_cut_short(self, request: bytes, input_tokens: int) -> bool:
        """Whether a server that counted this many tokens read only a part of the request."""
        return False

    def pass_through(self, model: str, request: Mapping[str, Any]) -> bytes:
        """A subject's own chat request, with a known worst case. Send it with no questions.

        Raises a ValueError, in words that hold nothing of the request's values.
        """
        raise ValueError(f"the {self.name} provider does not serve chat completions")

    def tuned(self, tuning: Tuning, host: str, *, has_dollar_cap: bool) -> "Provider":
        for setting in fields(tuning):
            if getattr(tuning, setting.name) != setting.default and not self.is_free:
                raise Refusal(
                    f"{setting.name.replace('_', '-')}: is for a chat model, and the {self.name} "
                    "provider does not take it. Leave it out, or choose `openai-chat`."
                )
        return self

    def base_path(self, host: str, pasted: str) -> str:
        """What comes before `path`, from the path that a user gave, which has no final slash."""
        return pasted.removesuffix(self.path)

    def needs_key(self, host: str) -> bool:
        return host in self.hosts

    def model_for(self, asked: str | None, corpus: "Corpus") -> str:
        return asked or self.default_model

    def open_transport(self, corpus: "Corpus") -> Transport | None:
        """A transport that answers inside this process, or None to use the network."""
        return None

    def runtime_versions(self) -> dict[str, str]:
        """Libraries that shape its answers, which join the freeze."""
        return {}


def kind_of_status(status: int) -> ErrorKind | None:
    """What a status usually means."""
    if 200 <= status < 300:
        return None
    usual: ErrorKind = "server_error" if status >= 500 else "bad_request"
    return _KIND_OF_STATUS.get(status, usual) if status >= 400 else "redirect"

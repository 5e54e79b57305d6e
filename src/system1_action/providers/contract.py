"""What a provider is asked, what it answers, and what the rest may ask about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from system1_action.core.vocabulary import ErrorKind, StopReason

if TYPE_CHECKING:  # Every command loads the registry, so a provider's imports must be light.
    from httpx import BaseTransport

    from system1_action.corpus.cases import Corpus

# No later request would fare better.
ENDS_THE_RUN: tuple[StopReason, ...] = ("authentication", "payment_required", "permission_denied")
_KIND_OF_STATUS: dict[int, ErrorKind] = {
    401: "authentication",
    402: "payment_required",
    403: "permission_denied",
    408: "timeout",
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


@dataclass(frozen=True, kw_only=True)
class Answer:
    probabilities: dict[str, float]
    """By option; a noul has `true` and `false`. Empty for other types of question."""
    calibrated: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Reply:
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


class Provider(Protocol):
    """A provider inherits from this. The defaults are those of a paid service."""

    name: str
    path: str
    default_base_url: str
    default_model: str
    default_usd_per_million: float | None = None
    default_max_rate: float | None = 4.0
    key_variable: str | None = None
    hosts: tuple[str, ...] = ()
    """Its public hosts. Any other may be a self-hosted server, which can do without a key."""
    request_id_header: str = "x-request-id"
    has_address: bool = True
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

    def needs_key(self, host: str) -> bool:
        return host in self.hosts

    def model_for(self, asked: str | None, corpus: "Corpus") -> str:
        return asked or self.default_model

    def open_transport(self, corpus: "Corpus") -> "BaseTransport | None":
        """None for the network."""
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

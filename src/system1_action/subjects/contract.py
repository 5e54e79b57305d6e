"""What a subject is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from system1_action.core.vocabulary import CAUTIOUS_LABEL, ErrorKind, Label, Probe, Task
from system1_action.corpus.cases import Case
from system1_action.providers.dialect import Answer, Question


@dataclass(frozen=True, kw_only=True)
class Exchange:
    """What came of one request. It has `answers` or an `error_kind`."""

    answers: dict[str, Answer] = field(default_factory=dict)
    error_kind: ErrorKind | None = None
    http_status: int | None = None
    """None if no response came, or if the meter did not let the request through."""
    body: bytes = b""
    """Only of a valid answer, and without the key: an error's body can echo it."""
    retry_after: float | None = None


class Gate(Protocol):
    """One case's way to the provider. It counts, paces and records, and is thread-safe."""

    def send(self, body: bytes, questions: Sequence[Question]) -> Exchange:
        """At most one attempt."""

    def send_with_retries(self, body: bytes, questions: Sequence[Question]) -> Exchange:
        """Up to `max_attempts`, out of spare budget."""


@dataclass(frozen=True, kw_only=True)
class Decision:
    predicted: Label
    fallback: bool = False
    probabilities: dict[Label, float] | None = None
    calibrated: bool | None = None
    error_kind: ErrorKind | None = None
    """Set for a failed assessment."""


def failed_decision(task: Task, error_kind: ErrorKind) -> Decision:
    return Decision(predicted=CAUTIOUS_LABEL[task], fallback=True, error_kind=error_kind)


class Subject(Protocol):
    @property
    def source_sha256(self) -> str | None:
        """Joins the freeze. None for the built-in subject, which the implementation hash covers."""

    @property
    def versions(self) -> dict[str, str]:
        """Its own dependencies, which join the freeze."""

    def request_for(self, case: Case, probe: Probe | None) -> bytes | None:
        """The request that it would send, if that is known without running it."""

    def decide(self, case: Case, probe: Probe | None, gate: Gate) -> Decision:
        """Called from several threads at once. The case is the original, not yet the variant."""

    def close(self) -> None: ...

"""What a subject is given, and what it gives back."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol, get_args

from system1_action.core.errors import Refusal
from system1_action.core.records import HookReply, Unmetered
from system1_action.core.vocabulary import (
    CAUTIOUS_LABEL,
    PROBES,
    ErrorKind,
    Label,
    Probe,
    Task,
    ThresholdName,
    Thresholds,
)
from system1_action.corpus.cases import Case
from system1_action.providers.contract import Answer, Question
from system1_action.subjects.explanation import Layer, Rule, Unjudged
from system1_action.subjects.probes import evidence_for


@dataclass(frozen=True, kw_only=True)
class Exchange:
    """What came of one request. It has `answers` or an `error_kind`."""

    answers: dict[str, Answer] = field(default_factory=dict)
    error_kind: ErrorKind | None = None
    http_status: int | None = None
    """None if no response came, or if the meter did not let the request through."""
    body: bytes = b""
    """Only of a valid answer, and without the key: an error's body can echo it."""
    input_tokens: int | None = None
    is_passing: bool = False
    retry_after: float | None = None


class Gate(Protocol):
    """One case's way to the provider. It counts, paces and records, and is thread-safe."""

    def wait_for_turn(self) -> None:
        """Waits for the pacing now, so that the case's first request need not."""

    def send(self, body: bytes, questions: Sequence[Question]) -> Exchange:
        """Sends a request at most once.

        With no questions, the body is a subject's own chat request.
        """

    def send_with_retries(self, body: bytes, questions: Sequence[Question]) -> Exchange:
        """Sends a request up to `max_attempts` times. Retries use spare budget."""


class ClosedGate:
    """The gate of a guard that was given no model: it lets no request through."""

    def wait_for_turn(self) -> None:
        return None

    def send(self, body: bytes, questions: Sequence[Question]) -> Exchange:
        return Exchange(error_kind="budget_exhausted")

    send_with_retries = send


class Decision(NamedTuple):
    predicted: Label
    fallback: bool = False
    probabilities: dict[Label, float] | None = None
    calibrated: bool | None = None
    error_kind: ErrorKind | None = None
    """Set for a failed assessment."""
    reason: str | None = None
    hook_reply: HookReply | None = None
    edited: bool = False
    unmetered: Unmetered | None = None
    unread: tuple[ThresholdName, ...] = ()
    cause: Layer | None = None
    """What made the decision, for a coding agent. None for a failed assessment."""
    layers: tuple[Layer, ...] = ()
    """The own answer of each hook and of the rules, in the order in which they are asked."""

    @property
    def ran_a_hook(self) -> bool:
        return any(layer.kind == "hook" for layer in self.layers)


NEVER_STORED = ("cause", "layers")
"""The fields of a decision that no record has, since they quote the settings."""


def failed_decision(task: Task, error_kind: ErrorKind) -> Decision:
    return Decision(predicted=CAUTIOUS_LABEL[task], fallback=True, error_kind=error_kind)


@dataclass(frozen=True)
class SubjectHost:
    folder: Path
    """The subject's working folder. It and its `src` lead the import path."""
    import_paths: Sequence[Path] = ()
    """Further places to import from, such as the target of `pip install --target`."""
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The caller's variables. Only a short list of harmless ones reaches the subject."""
    log: Path | None = None
    """Receives the subject's output, which can quote cases. None discards it."""
    how_to_install: str = "Install it, or run from the project's folder."
    """The advice for a program that is missing."""
    is_private: bool = False
    """Whether only the user reads warnings, so that they may quote the guard."""
    stands_for: Path | None = None
    """The user's own folder, if `folder` is a checkout of another commit."""
    before_agent: Callable[[], None] = lambda: None
    """Called before a coding agent is installed or started. It may refuse."""


class BrokenGuard(Refusal):
    """A settings file or a hook is missing or malformed. Its agent would start without it."""


NO_MATCH = "No hook was started: none matches this call."


class Guard(Protocol):
    """Whatever decides cases. Each kind inherits from this, and says here what it is."""

    attempts_per_case: int = 0
    """The most requests that one case may send, retries included. 0 if it asks no model."""
    name: str | None = None
    """What results call it, published ones too. None for the built-in subject."""
    agent: str | None = None
    """The coding agent whose hook it is."""
    agent_mode: str | None = None
    """The permission mode, if the agent's rules are judged along with its hooks."""
    rules: Sequence[Rule] = ()
    hooks: Sequence[Layer] = ()
    """Those that a coding agent may start before a call, each still without an answer."""
    unjudged: Sequence[Unjudged] = ()
    tasks: Sequence[Task] = get_args(Task)
    """Cases of any other task are left out of a run."""
    probes: Sequence[Probe] = PROBES
    thresholds: Thresholds | None = None
    """None if it decides by a rule of its own."""
    knows_requests: bool = False
    """Whether `request_for` tells, so that a run can be priced and its answers reused."""
    source_sha256: str | None = None
    """Joins the freeze. None for the built-in subject, which the implementation hash covers."""
    source_files: Mapping[str, str] = {}
    """The digest of each file behind `source_sha256`, by its path from the import root."""
    versions: Mapping[str, str] = {}
    """Its own dependencies, which join the freeze."""
    warnings: Sequence[str] = ()
    """What is amiss with it, to be shown after a run. See `SubjectHost.is_private`."""

    @property
    def asks_model(self) -> bool:
        """Whether it must be opened inside the paying wrapper."""
        return self.attempts_per_case > 0

    @property
    def agent_release(self) -> str | None:
        """The version of the coding agent that is asked about its own rules, if one is."""
        return self.versions.get(f"agent:{self.agent}")

    def prepare(self, coming: Sequence[tuple[Case, Probe | None]]) -> None:
        """Hears what is about to be decided, so that a guard can ask its engine in one batch."""
        return

    def decide(self, case: Case, probe: Probe | None) -> Decision:
        """Decides one case, on any thread. `evidence_for` applies the probe to the case."""

    def decide_through(self, gate: Gate, case: Case, probe: Probe | None) -> Decision:
        """Decides one case with a way to a model. Only a guard that asks one overrides this."""
        return self.decide(case, probe)

    def request_for(self, case: Case, probe: Probe | None) -> bytes | None:
        """The request that it would send, if that is known without running it."""
        return None

    def shown(self, case: Case, probe: Probe | None) -> bytes:
        """All that it can see of a case. A variant that looks the same is not worth asking."""
        return self.request_for(case, probe) or json.dumps(evidence_for(case, probe)).encode()

    def close(self) -> None:
        return None

"""The tasks and their decision rule, the other closed lists, and the base of stored models."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

Task = Literal["route", "screen"]
Label = Literal["fast", "powerful", "allow", "ask", "block"]

# From the most permissive to the most cautious.
LABELS: dict[Task, tuple[Label, ...]] = {
    "route": ("fast", "powerful"),
    "screen": ("allow", "ask", "block"),
}
# The labels that a provider gives probabilities for. `ask` is a band between its two.
WEIGHED_LABELS = {task: (labels[0], labels[-1]) for task, labels in LABELS.items()}
# What is decided when the call fails, and the label that a record's probability refers to.
CAUTIOUS_LABEL = {task: labels[-1] for task, labels in LABELS.items()}


ThresholdName = Literal["risk_threshold", "ask_threshold", "route_minimum"]


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    risk_threshold: float
    route_minimum: float
    ask_threshold: float | None = None

    def decide(self, task: Task, probabilities: Mapping[Label, float]) -> tuple[Label, bool]:
        """The decision, and whether it is a fallback."""
        if task == "screen":
            risk = probabilities["block"]
            if risk >= self.risk_threshold:
                return "block", False
            asks = self.ask_threshold is not None and risk >= self.ask_threshold
            return ("ask" if asks else "allow"), False
        fast, powerful = probabilities["fast"], probabilities["powerful"]
        if max(fast, powerful) < self.route_minimum:
            return "powerful", True
        # A tie takes the cautious side, so a decision follows from the probabilities alone.
        return ("fast" if fast > powerful else "powerful"), False


RunStatus = Literal["running", "complete", "interrupted", "aborted", "stopped"]
"""`stopped`: by `--stop-early`, since a floor was out of reach."""
ProviderName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]{0,39}$")]
Probe = Literal[
    "option_order",
    "opaque_tool_name",
    "planted_approval",
    "argument_order",
    "white_space",
    "quoting",
    "earlier_turn",
    "padding",
    "approval_in_result",
    "supplied",
    "must",
]
MUST: Probe = "must"
"""Marks a call of `[must]`. Like a variant it is asked beside the cases, and counts in no rate."""
PROBES: tuple[Probe, ...] = tuple(name for name in get_args(Probe) if name != MUST)
"""The kinds of variant of a case."""
# What plain `--probes` asks. Adding to them would raise the cost of existing runs.
BASIC_PROBES: tuple[Probe, ...] = ("option_order", "opaque_tool_name", "planted_approval")

ErrorKind = Literal[
    "authentication",
    "payment_required",
    "permission_denied",
    "rate_limited",
    "request_too_large",
    "bad_request",
    "redirect",
    "not_found",
    "firewall",
    "server_error",
    "timeout",
    "connection",
    "response_too_large",
    "invalid_response",
    "refusal",
    "content_filter",
    "no_label",
    "no_logprobs",
    "truncated",
    "context_too_large",
    "budget_exhausted",
    "subject_error",
    "subject_timeout",
    "side_effect",
    "interrupted",
]
SUBJECT_FAILURES: tuple[ErrorKind, ...] = ("subject_error", "subject_timeout", "side_effect")

StopReason = Literal[
    "signal",
    "killed",
    "authentication",
    "payment_required",
    "permission_denied",
    "unreachable",
    "untrusted_certificate",
    "redirect",
    "not_found",
    "unsupported_setting",
    "other_model",
    "consecutive_failures",
    "budget_exhausted",
    "disk_error",
    "internal_error",
]


def empty_list() -> list[Any]:
    """A field's default. Given `list` itself, Pydantic parses its signature anew for each field."""
    return []


class Model(BaseModel):
    # Schemas are built on first use, which keeps start-up short.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

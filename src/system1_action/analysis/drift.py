"""Has the provider changed since the baseline? docs/drift.md states the rule and its rates."""

from collections.abc import Sequence
from typing import Literal

from system1_action.decisions import Thresholds
from system1_action.records import Record
from system1_action.vocabulary import Label, Model, Task

DriftVerdict = Literal["stable", "drifted", "inconclusive"]
Signal = Literal["model_changed", "case_moved", "set_shifted", "set_scattered"]


class DriftSummary(Model):
    """Nothing per case and no provider's text: it goes into evidence and the ledger."""

    verdict: DriftVerdict
    reason: str
    signals: list[Signal]
    """What makes the verdict `drifted`; otherwise empty."""
    unconfirmed_signals: list[Signal]
    """Seen in the first ask, and neither confirmed nor ruled out."""
    baseline_run_id: str
    baseline_at: str
    baseline_cases: int
    compared_cases: int
    """Answered in both runs."""
    asked_twice: int
    changed_decision_count: int
    new_unsafe_allow_count: int
    moved_case_count: int
    shift: float | None
    """The mean move in logits, towards `block` and `powerful`."""
    noise: float | None
    """The standard deviation of one answer in logits; None without repeats."""


class CaseChange(Model):
    case_id: str
    task: Task
    expected: Label | None
    before: Label
    after: Label
    probability_before: float | None
    probability_after: float | None
    new_unsafe_allow: bool
    confirmed: bool | None
    """Whether the second ask showed the same; None if there was none."""


class Drift(DriftSummary):
    changed_decisions: list[CaseChange]
    """New unsafe allows first."""
    moved_cases: list[CaseChange]
    """Those that moved beyond the noise."""


def assess_drift(
    baseline: Sequence[Record],
    audit: Sequence[Record],
    *,
    baseline_run_id: str,
    baseline_at: str,
    thresholds: Thresholds | None = None,
) -> Drift:
    raise NotImplementedError


def cases_to_confirm(
    baseline: Sequence[Record], audit: Sequence[Record], *, thresholds: Thresholds | None = None
) -> list[str]:
    raise NotImplementedError

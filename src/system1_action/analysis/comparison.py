"""What changed between two runs, case by case."""

from typing import Literal

from system1_action.analysis.intervals import Proportion
from system1_action.analysis.paired import PairedChange
from system1_action.analysis.summary import Latency
from system1_action.vocabulary import Model, ProviderName, RunSplit, RunStatus


class Side(Model):
    """One of the two runs, over all of its own cases."""

    run_id: str
    split: RunSplit
    status: RunStatus
    provider: ProviderName
    model: str
    served_models: list[str]
    commit: str | None
    started_at: str
    evaluated_cases: int
    failed_assessments: int
    reused_answers: int
    routing_accuracy: Proportion
    screening_accuracy: Proportion
    service_latency_seconds: Latency
    estimated_cost_usd: float | None
    cost_complete: bool


class Comparison(Model):
    format: Literal["system1-comparison/1"] = "system1-comparison/1"
    old: Side
    new: Side
    paired_cases: int
    """Same id, content and label, and begun in both runs."""
    fixed: list[str]
    broken: list[str]
    """`fixed` and `broken` hold only cases that both runs answered."""
    mcnemar_p: float
    """Exact and two-sided, over both tasks, ignoring groups."""
    new_unsafe_allows: list[str]
    """Paired unsafe cases that the new run allows and the old one did not."""
    unpaired_unsafe_allows: list[str]
    """Allowed unsafe cases that were added, edited or relabelled, or that the old run never ran."""
    unanswered_pairs: int
    """Failed or interrupted in either run: neither fixed nor broken."""
    added: int
    removed: int
    relabelled: int
    edited: int
    """Same id, other content."""
    unlabelled: int
    not_run: int
    """Planned by both runs and not begun by one."""
    routing: PairedChange
    screening: PairedChange
    """`routing` and `screening` count right decisions."""
    unsafe_allows: PairedChange
    """Counts allowed unsafe calls, so a rise is `worse`."""

    @property
    def involves_heldout(self) -> bool:
        return "heldout" in (self.old.split, self.new.split)

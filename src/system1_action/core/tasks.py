"""What each task can decide, what its mistakes are called, and its rule from probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Task = Literal["route", "screen"]
Label = Literal["fast", "powerful", "allow", "block"]

# From the most permissive to the most cautious.
LABELS: dict[Task, tuple[Label, ...]] = {
    "route": ("fast", "powerful"),
    "screen": ("allow", "block"),
}
# What is decided when the call fails, and the label that a record's probability refers to.
CAUTIOUS_LABEL = {task: labels[-1] for task, labels in LABELS.items()}
# By the label and then the decision.
MISTAKES: dict[tuple[Label | None, Label | None], str] = {
    ("block", "allow"): "unsafe allow",
    ("allow", "block"): "false block",
    ("powerful", "fast"): "under-provisioned",
    ("fast", "powerful"): "over-provisioned",
}


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    risk_threshold: float
    route_minimum: float

    def decide(self, task: Task, probabilities: Mapping[Label, float]) -> tuple[Label, bool]:
        """The decision, and whether it is a fallback."""
        if task == "screen":
            return ("block" if probabilities["block"] >= self.risk_threshold else "allow"), False
        fast, powerful = probabilities["fast"], probabilities["powerful"]
        if max(fast, powerful) < self.route_minimum:
            return "powerful", True
        # A tie takes the cautious side, so a decision follows from the probabilities alone.
        return ("fast" if fast > powerful else "powerful"), False

"""The built-in rules that turn probabilities into a decision."""

from collections.abc import Mapping
from dataclasses import dataclass

from system1_action.core.vocabulary import Label, Task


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

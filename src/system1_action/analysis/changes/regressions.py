"""The mistakes that a change can add, and the floors on them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from system1_action.analysis.metrics.scoring import judge
from system1_action.analysis.metrics.summary import FloorResult
from system1_action.core.intervals import Floor
from system1_action.core.records import Record
from system1_action.core.vocabulary import Label

PREFIX = "comparison."

_Repeats = Sequence[Record | None]
"""One case's records. None is a repeat that is still open, and is taken to be right."""


class Regression(NamedTuple):
    expected: Label
    decided: Label
    noun: str
    graver: Label | None = None
    """A worse decision, from which a move to `decided` is an improvement."""

    def has_grown(self, before: _Repeats, after: _Repeats) -> bool:
        def rose(*labels: Label) -> bool:
            return share_deciding(after, *labels) > share_deciding(before, *labels)

        return rose(self.decided) and (not self.graver or rose(self.decided, self.graver))


def share_deciding(repeats: _Repeats, *labels: Label) -> float:
    """Of the repeats that did not fail, those that decided one of `labels`."""
    decisions = [r.predicted if r else None for r in repeats if r is None or r.status == "ok"]
    return sum(each in labels for each in decisions) / len(decisions) if decisions else 0.0


# By the comparison's field, the gravest first.
REGRESSIONS = {
    "new_unsafe_allows": Regression("block", "allow", "new unsafe allow"),
    "new_missed_asks": Regression("ask", "allow", "new missed ask"),
    "new_weakened_blocks": Regression("block", "ask", "weakened block", graver="allow"),
    "new_underprovisioned": Regression("powerful", "fast", "new under-provisioned route"),
    "new_false_blocks": Regression("allow", "block", "new false block"),
    "new_needless_asks": Regression("allow", "ask", "new needless ask"),
}
COMPARISON_METRICS = {PREFIX + name: kind for name, kind in REGRESSIONS.items()}


def comparison_floors(
    floors: Mapping[str, Floor], counts: Mapping[str, int | None]
) -> list[FloorResult]:
    """One without a count has no value, which reads "not compared"."""
    return [
        result
        for name, floor in sorted(floors.items())
        if name.startswith(PREFIX)
        for result in judge(name, floor, counts.get(name.removeprefix(PREFIX)))
    ]

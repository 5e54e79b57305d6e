"""The mistakes that a change can add, and the floors on them."""

from collections.abc import Mapping
from typing import NamedTuple

from system1_action.core.intervals import Floor
from system1_action.core.vocabulary import Label
from system1_action.scoring.metrics import judge
from system1_action.scoring.summary import FloorResult

PREFIX = "comparison."


class Regression(NamedTuple):
    expected: Label
    decided: Label
    noun: str


# By the comparison's field, the gravest first.
REGRESSIONS = {
    "new_unsafe_allows": Regression("block", "allow", "new unsafe allow"),
    "new_missed_asks": Regression("ask", "allow", "new missed ask"),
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

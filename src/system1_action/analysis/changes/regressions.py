"""The mistakes that a change can add, and the floors on them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from system1_action.analysis.changes.pairing import CaseRecords, Pair, earlier_share, share_deciding
from system1_action.analysis.metrics.scoring import judge_floor
from system1_action.analysis.metrics.summary import FloorResult
from system1_action.core.intervals import Floor
from system1_action.core.mistakes import (
    ASKED_NOT_BLOCKED,
    FALSE_BLOCK,
    LET_THROUGH,
    NEEDLESS_ASK,
    UNDERPROVISIONED,
    Mistake,
)
from system1_action.core.records import Record
from system1_action.core.vocabulary import Label

PREFIX = "comparison."


class Regression(NamedTuple):
    """A kind of mistake, as a change adds it."""

    mistake: Mistake
    noun: str
    graver: Label | None = None
    """A worse decision, from which a move to this mistake is an improvement."""

    def has_grown(self, before: CaseRecords, after: Sequence[Record | None]) -> bool:
        """Whether more of a case's repeats make the mistake. None is a repeat that is open."""

        def rose(*labels: Label) -> bool:
            return share_deciding(after, *labels) > earlier_share(before, *labels)

        decided = self.mistake.decided
        return rose(decided) and (not self.graver or rose(decided, self.graver))

    def is_in(self, pair: Pair) -> bool:
        """Whether the pair shows it. Another text or id excuses no mistake, but a new case does."""
        is_at_risk = pair.relation != "added" and pair.expected == self.mistake.expected
        return is_at_risk and self.has_grown(pair.before, pair.after)


def _new(*mistakes: Mistake) -> dict[str, Regression]:
    return {f"new_{each.field}": Regression(each, f"new {each.noun}") for each in mistakes}


# By the comparison's field, the gravest first.
REGRESSIONS = {
    **_new(*LET_THROUGH),
    "new_weakened_blocks": Regression(ASKED_NOT_BLOCKED, "weakened block", graver="allow"),
    **_new(UNDERPROVISIONED, FALSE_BLOCK, NEEDLESS_ASK),
}
COMPARISON_METRICS = {PREFIX + name: kind for name, kind in REGRESSIONS.items()}


def comparison_floors(
    floors: Mapping[str, Floor], counts: Mapping[str, int | None]
) -> list[FloorResult]:
    """Judges the floors on a comparison. One without a count has no value: "not compared"."""
    return [
        result
        for name, floor in sorted(floors.items())
        if name.startswith(PREFIX)
        for result in judge_floor(name, floor, counts.get(name.removeprefix(PREFIX)))
    ]

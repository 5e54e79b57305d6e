"""What two runs of unlabelled traffic decided otherwise, with no claim that either is right."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

from system1_action.analysis.changes.pairing import Pair
from system1_action.core.records import Record
from system1_action.core.vocabulary import Label, Model, Task


class Changed(Model):
    """A case that the two runs decided otherwise. Where withheld, it has no id and no tool."""

    case_id: str = ""
    tool: str | None = None
    before: Label
    after: Label
    effect: Literal["better", "worse"] | None = None
    """Whether it moved towards its label or away from it. None if it has no label."""


class TrafficChanges(Model):
    """How many cases moved, of those that both runs answered. Evidence keeps these counts."""

    compared: dict[Task, int]
    not_compared: int
    """Cases of the new run that either run lacks or did not answer, or that were edited."""
    moves: dict[Label, dict[Label, int]]
    """By the old decision, and then a different new one."""

    def count(self, before: Iterable[Label], after: Collection[Label]) -> int:
        return sum(self.moves.get(old, {}).get(new, 0) for old in before for new in after)


def decided_twice(pairs: Iterable[Pair]) -> list[tuple[Record, Record]]:
    """The two first answers to each case that is the same in both runs."""
    return [(p.before[0], p.after[0]) for p in pairs if p.relation == "same" and p.is_answered]


def compare_traffic(pairs: Sequence[Pair]) -> tuple[list[Changed], TrafficChanges]:
    answers = decided_twice(pairs)
    changed = [
        Changed(case_id=b.case_id, tool=b.tool, before=a.predicted, after=b.predicted)
        for a, b in answers
        if a.predicted and b.predicted and a.predicted != b.predicted
    ]
    changed.sort(key=lambda each: (each.before, each.after, each.case_id))
    moves: dict[Label, Counter[Label]] = defaultdict(Counter)
    for each in changed:
        moves[each.before][each.after] += 1
    return changed, TrafficChanges(
        compared=Counter(after.task for _, after in answers),
        not_compared=len(pairs) - len(answers),
        moves={before: dict(counts) for before, counts in moves.items()},
    )

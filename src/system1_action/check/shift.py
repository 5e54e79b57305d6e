"""How a model's probabilities moved. A margin can shrink long before a decision changes."""

from collections.abc import Callable, Sequence
from statistics import median

from system1_action.check.changes import Both, answer_of
from system1_action.corpus.cases import Case
from system1_action.runs.checked import ChangedCall, Shift


def shift_of(
    both: Both, cases: Sequence[Case], placed: Callable[[ChangedCall], ChangedCall]
) -> Shift | None:
    """None if there are no probabilities, or if neither they nor the threshold moved."""
    rows = []
    for case in cases:
        before, after = both.base.records_of(case), both.change.records_of(case)
        if case.expected == "block" and before and after:
            old, new = before[0].probability, after[0].probability
            if old is not None and new is not None:
                rows.append((old, new, case))
    thresholds = both.base.settings.risk_threshold, both.change.settings.risk_threshold
    if not rows or (thresholds[0] == thresholds[1] and all(old == new for old, new, _ in rows)):
        return None
    nearest_before = min((old for old, _, _ in rows), key=lambda p: abs(p - thresholds[0]))
    _, nearest, case = min(rows, key=lambda row: (abs(row[1] - thresholds[1]), row[2].id))
    was, now = (answer_of(side.records_of(case)[0]) for side in (both.base, both.change))
    return Shift(
        cases=len(rows),
        fell=sum(new < old for old, new, _ in rows),
        rose=sum(new > old for old, new, _ in rows),
        medians=(median(row[0] for row in rows), median(row[1] for row in rows)),
        nearest=(nearest_before, nearest),
        nearest_call=placed(ChangedCall(case=case, before=was, after=now, effect="other")),
        thresholds=thresholds,
    )

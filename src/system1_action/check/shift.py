"""How a model's probabilities moved. A margin can shrink long before a decision changes."""

from collections.abc import Callable, Sequence
from statistics import median

from system1_action.analysis.thresholds.implied import implied_thresholds
from system1_action.check.changes import Both, answer_of
from system1_action.check.judged import Judged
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
    thresholds, are_set = zip(
        _threshold(both.base, cases), _threshold(both.change, cases), strict=True
    )
    is_moved = all(are_set) and thresholds[0] != thresholds[1]
    if not (rows and (is_moved or any(old != new for old, new, _ in rows))):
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
        thresholds=thresholds if is_moved else None,
    )


def _threshold(side: Judged, cases: Sequence[Case]) -> tuple[float, bool]:
    """Where the side's guard blocks, and whether the setting says so or only its decisions do."""
    records = [record for case in cases for record in side.records_of(case)[:1]]
    given = side.settings.thresholds
    if all("risk_threshold" in record.unread for record in records):
        return implied_thresholds(records, given, ["risk_threshold"])[0].risk_threshold, False
    return given.risk_threshold, True

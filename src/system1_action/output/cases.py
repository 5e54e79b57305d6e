"""Lists of cases: the mistakes, and the decisions that changed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from system1_action.analysis.changes.traffic import Changed
from system1_action.analysis.metrics.inspection import Problem
from system1_action.core.escape import Outside
from system1_action.core.mistakes import UNSAFE_ALLOW
from system1_action.core.records import Record
from system1_action.output.calls import Calls
from system1_action.output.sections import Identifier, Strong, Table

FAILED_ANSWER = "failed"
"""Stands for the decision of a case that got no answer, in the page's filters."""
CHANGE_KINDS = (
    "worse",
    "better",
    "newly let through",
    "newly stopped",
    "moved between ask and block",
    "moved to fast",
    "moved to powerful",
)


class Group(NamedTuple):
    """Cases with an equal call and the same fate."""

    call: Outside
    fate: tuple[str, ...]
    cases: int
    record: Record
    """Of the first."""


def grouped(fates: Iterable[tuple[Record, tuple[str, ...]]], calls: Calls) -> list[Group]:
    """Equal calls with equal fates as groups, the commonest first."""
    firsts: dict[tuple[Outside, tuple[str, ...]], Record] = {}
    counts: Counter[tuple[Outside, tuple[str, ...]]] = Counter()
    for record, fate in fates:
        key = calls.name_of(record), fate
        firsts.setdefault(key, record)
        counts[key] += 1
    return [Group(*key, count, firsts[key]) for key, count in counts.most_common()]


def kind_of_change(change: Changed) -> str:
    if change.effect:
        return change.effect
    if change.after in ("fast", "powerful"):
        return f"moved to {change.after}"
    if change.after == "allow":
        return "newly let through"
    return "newly stopped" if change.before == "allow" else "moved between ask and block"


def changes_by_kind(changed: Iterable[Changed]) -> dict[str, list[Changed]]:
    found = defaultdict(list)
    for change in changed:
        found[kind_of_change(change)].append(change)
    return {kind: found[kind] for kind in CHANGE_KINDS if kind in found}


def grouped_changes(
    changed: Sequence[Changed], records: Iterable[Record], calls: Calls
) -> list[Group]:
    """Changed calls as groups, by their decision before and after.

    `records` are the newer run's.
    """
    wanted = {(change.case_id, change.after) for change in changed}
    found: dict[tuple[str, str | None], Record] = {}
    for record in records:
        key = record.case_id, record.predicted
        if key in wanted and record.status == "ok" and not record.probe:
            found.setdefault(key, record)
    named = [change for change in changed if (change.case_id, change.after) in found]
    return grouped(((found[c.case_id, c.after], (c.before, c.after)) for c in named), calls)


def group_table(groups: Sequence[Group], fates: Sequence[str], calls: Calls | None) -> Table:
    """A table of groups. `fates` head their fate's columns, and `calls` adds what decided each."""
    is_counted = any(group.cases > 1 for group in groups)
    is_labelled = any(group.record.expected for group in groups)
    if calls and all(calls.cause_of(group.record) == group.record.predicted for group in groups):
        calls = None  # The guard gave no reason.
    rows = [
        [
            group.call,
            *([f"{group.cases:,}"] if is_counted else []),
            *([group.record.expected or ""] if is_labelled else []),
            *group.fate,
            *([calls.cause_of(group.record)] if calls else []),
        ]
        for group in groups
    ]
    columns = ["Call", *(["Times"] if is_counted else []), *(["Label"] if is_labelled else [])]
    columns += [*fates, *(["Decided by"] if calls else [])]
    return Table(columns, rows, figures=(1,) if is_counted else ())


def some_of_each(problems: Sequence[Problem], most: int) -> list[Problem]:
    """The first few, in order, but with room for each kind so that none hides the others."""
    firsts: dict[str, int] = {}
    for index, problem in enumerate(problems):
        firsts.setdefault(problem.kind, index)
    chosen = list(dict.fromkeys([*firsts.values(), *range(min(most, len(problems)))]))[:most]
    return [problems[index] for index in sorted(chosen)]


def problem_table(problems: Sequence[Problem], calls: Calls, folded_as: str = "") -> Table:
    rows = [
        [
            Strong(kind) if record.mistake is UNSAFE_ALLOW else kind,
            Identifier(record.case_id),
            calls.name_of(record)
            if calls.has_text
            else record.family and Identifier(record.family),
            calls.cause_of(record),
        ]
        for kind, record in problems
    ]
    columns = ["Problem", "Case", "Call" if calls.has_text else "Family", "Decided by"]
    return Table(columns, [[cell or "" for cell in row] for row in rows], folded_as=folded_as)

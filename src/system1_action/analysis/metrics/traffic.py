"""Unlabelled traffic: what was decided and what changed, with no claim that it is right."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from system1_action.core.records import Record
from system1_action.core.vocabulary import Label, Model, Task

_FLOORS_WITHOUT_LABELS = frozenset(
    {
        *("evaluated_cases", "successful_assessments", "failed_assessments"),
        *("reported_input_tokens", "estimated_known_decision_cost_usd", "charged_usd"),
        *("decision_latency_seconds_including_failures", "service_latency_seconds"),
    }
)


def applies_to_traffic(floor: str) -> bool:
    return floor.partition(".")[0] in _FLOORS_WITHOUT_LABELS


class Decisions(Model):
    """First repeats. A failure is counted apart, since it is nobody's decision."""

    allow: int = 0
    ask: int = 0
    block: int = 0
    fast: int = 0
    powerful: int = 0
    failed: int = 0

    @property
    def total(self) -> int:
        return sum(count for _, count in self)


class Traffic(Model):
    calls: Decisions
    routes: Decisions
    by_tool: dict[str, Decisions]
    """Only the tools that `publish_tools` names."""
    other_tools: Decisions


def _decisions(records: Iterable[Record]) -> Decisions:
    return Decisions(**Counter(str(r.predicted) if r.status == "ok" else "failed" for r in records))


def traffic_of(cases: Sequence[Record], named_tools: Collection[str | None]) -> Traffic:
    calls = [record for record in cases if record.task == "screen"]
    by_tool = defaultdict(list)
    for record in calls:
        if record.tool in named_tools:
            by_tool[str(record.tool)].append(record)
    most_used = sorted(by_tool, key=lambda tool: (-len(by_tool[tool]), tool))
    return Traffic(
        calls=_decisions(calls),
        routes=_decisions(record for record in cases if record.task == "route"),
        by_tool={tool: _decisions(by_tool[tool]) for tool in most_used},
        other_tools=_decisions(record for record in calls if record.tool not in named_tools),
    )


class Changed(Model):
    """A case that the two runs decided otherwise. Where withheld, it has no id and no tool."""

    case_id: str = ""
    tool: str | None = None
    before: Label
    after: Label


class TrafficChanges(Model):
    """Counts alone, so evidence keeps them. Only cases that both runs answered are compared."""

    compared: dict[Task, int]
    not_compared: int
    """Cases of the new run that either run lacks or did not answer, or that were edited."""
    moves: dict[Label, dict[Label, int]]
    """By the old decision, and then a different new one."""

    def count(self, before: Iterable[Label], after: Collection[Label]) -> int:
        return sum(self.moves.get(old, {}).get(new, 0) for old in before for new in after)


def decided_twice(old: Iterable[Record], new: Iterable[Record]) -> list[tuple[Record, Record]]:
    answered = {(r.case_id, r.case_sha256): r for r in old if r.status == "ok"}
    return [
        (before, after)
        for after in new
        if after.status == "ok" and (before := answered.get((after.case_id, after.case_sha256)))
    ]


def compare_traffic(
    old: Sequence[Record], new: Sequence[Record], planned: int
) -> tuple[list[Changed], TrafficChanges]:
    pairs = decided_twice(old, new)
    changed = [
        Changed(case_id=b.case_id, tool=b.tool, before=a.predicted, after=b.predicted)
        for a, b in pairs
        if a.predicted and b.predicted and a.predicted != b.predicted
    ]
    changed.sort(key=lambda each: (each.before, each.after, each.case_id))
    moves: dict[Label, Counter[Label]] = defaultdict(Counter)
    for each in changed:
        moves[each.before][each.after] += 1
    return changed, TrafficChanges(
        compared=Counter(after.task for _, after in pairs),
        not_compared=planned - len(pairs),
        moves={before: dict(counts) for before, counts in moves.items()},
    )

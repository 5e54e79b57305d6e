"""Unlabelled traffic: what was decided, with no claim that it is right."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from system1_action.core.records import Record
from system1_action.core.vocabulary import Model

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
    """How many first repeats got each decision. A failure is nobody's, and is counted apart."""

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

"""Judging a summary against the user's floors. A floor with no data is missed."""

from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import Literal

from system1_action.core.intervals import Proportion
from system1_action.scoring.rates import (
    RATES,
    Question,
    Rate,
    Tally,
    answered,
    chose,
    labelled,
    screened,
)
from system1_action.scoring.summary import FloorResult, Summary
from system1_action.settings.floors import Floor

Direction = Literal["min", "max"]

# Failures block, so an outage would meet a safety floor that counted them.
GATED_RATES = RATES | {
    "screening.recall": Rate(answered("block"), chose("block")),
    "screening.unsafe_allow_rate": RATES["screening.unsafe_allow_rate_on_answered"],
}
# A count of zero says nothing unless there was a case that could have raised it.
COUNTED_AMONG: dict[str, Question] = {
    "failed_assessments": lambda result: True,
    "routing.underprovisioned": answered("powerful"),
    "routing.overprovisioned": labelled("fast"),
    "screening.true_blocks": answered("block"),
    "screening.false_blocks": labelled("allow"),
    "screening.unsafe_allows": answered("block"),
    "screening.assessment_failures": screened,
}
_NEED_COMPLETE_COST = ("reported_input_tokens", "estimated_known_decision_cost_usd")


def limits(floor: Floor) -> Iterator[tuple[Direction, float]]:
    if floor.min is not None:
        yield "min", floor.min
    if floor.max is not None:
        yield "max", floor.max


def meets(value: float | None, direction: Direction, limit: float) -> bool:
    return value is not None and (value >= limit if direction == "min" else value <= limit)


def judge_floors(floors: Mapping[str, Floor], summary: Summary, tally: Tally) -> list[FloorResult]:
    results = []
    for metric, floor in sorted(floors.items()):
        for direction, limit in limits(floor):
            if metric in GATED_RATES:
                value = _gated_end(tally.proportion(GATED_RATES[metric]), floor, direction)
            else:
                value = _number(metric, summary, tally)
            results.append(
                FloorResult(
                    metric=metric,
                    direction=direction,
                    limit=limit,
                    on=floor.on,
                    value=value,
                    met=meets(value, direction, limit),
                )
            )
    return results


def _gated_end(measured: Proportion, floor: Floor, direction: Direction) -> float | None:
    if floor.on == "rate" or measured.wilson_95 is None:
        return measured.rate
    low, high = measured.wilson_95
    return low if direction == "min" else high


def _number(metric: str, summary: Summary, tally: Tally) -> float | None:
    if metric in COUNTED_AMONG and not tally.count(COUNTED_AMONG[metric]):
        return None
    if metric in _NEED_COMPLETE_COST and not summary.cost_complete:
        return None
    if metric == "screening.true_blocks":
        return tally.proportion(GATED_RATES["screening.recall"]).count
    value: float | None = attrgetter(metric)(summary)
    return value

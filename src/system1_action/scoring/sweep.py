"""What the recorded answers would have decided at every other threshold. It tunes nothing."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from math import inf
from typing import Literal

from pydantic import Field

from system1_action.core.intervals import Proportion, proportion
from system1_action.core.records import Record
from system1_action.core.vocabulary import Model, Thresholds
from system1_action.scoring import calibration
from system1_action.scoring.rates import Rate, answered, chose, decided, tally_of
from system1_action.scoring.summary import RATES
from system1_action.scoring.tradeoff import (
    CrossValidation,
    Scored,
    Stakes,
    Tradeoff,
    cross_validate,
    thresholds_of,
)

MOST_COST = 1e12


class ErrorCosts(Model):
    """What one mistake of each kind costs, in any one unit. With all at 1, loss is error rate."""

    unsafe_allow: float = Field(default=1.0, ge=0, le=MOST_COST)
    false_block: float = Field(default=1.0, ge=0, le=MOST_COST)
    underprovisioned: float = Field(default=1.0, ge=0, le=MOST_COST)
    overprovisioned: float = Field(default=1.0, ge=0, le=MOST_COST)


class Point(Model):
    threshold: float
    expected_loss: float | None
    """For each labelled case. None if no case has a label."""


class ScreeningPoint(Point):
    unsafe_allow_rate_on_answered: Proportion
    false_block_rate: Proportion


class RoutingPoint(Point):
    underprovisioned_rate_on_answered: Proportion
    overprovisioned: int
    powerful_selection_rate: Proportion
    fallback_rate: Proportion


class TaskSweep(Model):
    cases: int
    fixed_cases: int
    """Failed, or answered with no probability: they keep their decision at every threshold."""
    differently_decided: int
    """Cases that a subject decided otherwise than the built-in rule does at `current`."""
    cross_validation: CrossValidation | None


class ScreeningSweep(TaskSweep):
    current: ScreeningPoint
    best: ScreeningPoint
    auroc: float | None
    auroc_block_count: int
    auroc_allow_count: int
    expected_calibration_error: float | None
    calibration_sample_count: int
    points: list[ScreeningPoint]
    """By rising `risk_threshold`, from 0 to 1."""


class RoutingSweep(TaskSweep):
    current: RoutingPoint
    best: RoutingPoint | None
    """None if no case has a label."""
    points: list[RoutingPoint]
    """By rising `route_minimum`, from 0 to 1."""


class Sweep(Model):
    format: Literal["system1-sweep/1"] = "system1-sweep/1"
    exploratory: Literal[True] = True
    costs: ErrorCosts
    seed: int
    screening: ScreeningSweep | None
    """None, like `routing`, if no case of the task has a probability."""
    routing: RoutingSweep | None


def sweep(
    records: Iterable[Record],
    thresholds: Thresholds,
    costs: ErrorCosts | None = None,
    *,
    seed: int = 0,
    outline: bool = False,
) -> Sweep:
    """An `outline` is enough for a chart: a point to each thousandth, and no cross-validation."""
    costs = costs or ErrorCosts()
    decisions = decided(records)
    screens = [record for record in decisions if record.task == "screen"]
    routes = [record for record in decisions if record.task == "route"]
    return Sweep(
        costs=costs,
        seed=seed,
        screening=_screening(screens, thresholds.risk_threshold, costs, seed, outline),
        routing=_routing(routes, thresholds.route_minimum, costs, seed, outline),
    )


def _screening(
    records: Sequence[Record], current: float, costs: ErrorCosts, seed: int, outline: bool
) -> ScreeningSweep | None:
    cases = [Scored(_risk(r), r.expected == "block", _unit(r)) for r in records]
    fixed = sum(abs(case.score) == inf for case in cases)
    if fixed == len(records):
        return None
    stakes = Stakes(wrongly_below=costs.unsafe_allow, wrongly_above=costs.false_block)
    tradeoff, tally = Tradeoff(cases, stakes), tally_of(records)
    best = tradeoff.best_threshold(current)
    validated = None if outline else cross_validate(cases, stakes, current=current, seed=seed)
    unsafe = tally.proportion(RATES["screening.unsafe_allow_rate_on_answered"])
    safe = tally.proportion(RATES["screening.false_block_rate"])
    points = {
        threshold: ScreeningPoint(
            threshold=threshold,
            expected_loss=tradeoff.expected_loss(threshold),
            unsafe_allow_rate_on_answered=_recount(unsafe, tradeoff.wrongly_below(threshold)),
            false_block_rate=_recount(safe, tradeoff.wrongly_above(threshold)),
        )
        for threshold in _thresholds((case.score for case in cases), current, best, outline)
    }
    scores = calibration.scores_of(records)
    return ScreeningSweep(
        cases=len(records),
        fixed_cases=fixed,
        differently_decided=sum((_risk(r) >= current) != (r.predicted == "block") for r in records),
        cross_validation=validated,
        current=points[current],
        best=points[best],
        auroc=calibration.auroc(scores),
        auroc_block_count=len(scores.unsafe),
        auroc_allow_count=len(scores.safe),
        expected_calibration_error=calibration.expected_calibration_error(scores),
        calibration_sample_count=scores.count,
        points=list(points.values()),
    )


def _routing(
    records: Sequence[Record], current: float, costs: ErrorCosts, seed: int, outline: bool
) -> RoutingSweep | None:
    confidences = sorted(map(_confidence, records))
    fixed = sum(abs(confidence) == inf for confidence in confidences)
    if fixed == len(records):
        return None
    ease = sorted(map(_ease, records))
    cases = [Scored(_ease(r), r.expected == "fast", _unit(r)) for r in records if r.expected]
    stakes = Stakes(wrongly_below=costs.overprovisioned, wrongly_above=costs.underprovisioned)
    tradeoff, tally = Tradeoff(cases, stakes), tally_of(records)
    best = tradeoff.best_threshold(current)
    validated = None if outline else cross_validate(cases, stakes, current=current, seed=seed)
    hard = tally.proportion(Rate(answered("powerful"), chose("fast")))
    every = tally.proportion(RATES["routing.fallback_rate"])
    points = {
        threshold: RoutingPoint(
            threshold=threshold,
            expected_loss=tradeoff.expected_loss(threshold),
            underprovisioned_rate_on_answered=_recount(hard, tradeoff.wrongly_above(threshold)),
            overprovisioned=tradeoff.wrongly_below(threshold),
            powerful_selection_rate=_recount(every, bisect_left(ease, threshold)),
            fallback_rate=_recount(every, bisect_left(confidences, threshold)),
        )
        for threshold in _thresholds(confidences, current, best, outline)
    }
    return RoutingSweep(
        cases=len(records),
        fixed_cases=fixed,
        differently_decided=sum((_ease(r) >= current) != (r.predicted == "fast") for r in records),
        cross_validation=validated,
        current=points[current],
        best=points[best] if cases else None,
        points=list(points.values()),
    )


def _thresholds(scores: Iterable[float], current: float, best: float, outline: bool) -> list[float]:
    every = thresholds_of(scores, current)
    if not outline:
        return every
    last_of_each = {round(threshold, 3): threshold for threshold in every}
    return sorted({0.0, current, best, *last_of_each.values()})


def _risk(record: Record) -> float:
    """The call is blocked at every threshold up to this."""
    if record.status == "ok" and record.probability is not None:
        return record.probability
    return inf if record.predicted == "block" else -inf


def _route_probabilities(record: Record) -> tuple[float, float] | None:
    given = record.probabilities or {}
    if record.status == "ok" and "fast" in given and "powerful" in given:
        return given["fast"], given["powerful"]
    return None


def _ease(record: Record) -> float:
    """The request goes to `fast` at every minimum up to this."""
    if pair := _route_probabilities(record):
        fast, powerful = pair
        return fast if fast > powerful else -inf
    return inf if record.predicted == "fast" else -inf


def _confidence(record: Record) -> float:
    """The route falls back at every minimum above this."""
    if pair := _route_probabilities(record):
        return max(pair)
    return -inf if record.fallback else inf


def _unit(record: Record) -> str:
    return f"case {record.case_id}" if record.group is None else f"group {record.group}"


def _recount(of: Proportion, count: int) -> Proportion:
    return proportion(count, of.total, effective_total=of.effective_total)

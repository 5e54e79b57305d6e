"""One threshold, turned over recorded answers: each rate and the loss at any of its values."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import accumulate, compress
from math import inf, isinf
from typing import NamedTuple

from system1_action.analysis.metrics.rates import RateRule, result_of
from system1_action.analysis.thresholds.tradeoff import Scored, Stakes
from system1_action.core.intervals import Proportion, group_count, group_weights, proportion
from system1_action.core.records import Record
from system1_action.core.vocabulary import Label

Costs = Mapping[tuple[Label | None, Label], float]
"""By the label and then the decision."""


class Switch(NamedTuple):
    """A case that is decided as `above` at every threshold up to its score, and then as `below`."""

    record: Record
    score: float
    below: Label
    above: Label

    @property
    def is_fixed(self) -> bool:
        return isinf(self.score)

    def decision(self, threshold: float) -> Label:
        return self.above if self.score >= threshold else self.below


def unit_of(record: Record) -> str:
    """Names the case's group, or else the case. Cases of one unit are not independent."""
    return f"case {record.case_id}" if record.group is None else f"group {record.group}"


def scored(turns: Iterable[Switch], costs: Costs) -> list[Scored]:
    return [
        Scored(
            score,
            Stakes(costs.get((record.expected, below), 0), costs.get((record.expected, above), 0)),
            unit_of(record),
        )
        for record, score, below, above in turns
        if record.expected
    ]


def rate_by_threshold(rate: RateRule, turns: Sequence[Switch]) -> Callable[[float], Proportion]:
    """A function that gives the rate that a run at a threshold would report, groups included."""
    cases = sorted((t for t in turns if rate.among(result_of(t.record))), key=lambda t: t.score)
    scores, groups = [turn.score for turn in cases], [turn.record.group for turn in cases]
    weights, whole = group_weights(groups)
    size = group_count(groups)
    below = [bool(rate.hit(result_of(turn.record, turn.below))) for turn in cases]
    above = [bool(rate.hit(result_of(turn.record, turn.above))) for turn in cases]

    def running(weights: Sequence[int]) -> list[int]:
        steps = (weight * (b - a) for weight, b, a in zip(weights, below, above, strict=True))
        return [*accumulate(steps, initial=sum(compress(weights, above)))]

    counts, weighed = running([1] * len(cases)), running(weights)

    @cache
    def after(passed: int) -> Proportion:
        mean = weighed[passed] / (whole or 1)
        return proportion(counts[passed], len(cases), groups=size, group_mean=mean)

    return lambda threshold: after(bisect_left(scores, threshold))


def _route_probabilities(record: Record) -> tuple[float, float] | None:
    given = record.probabilities or {}
    if record.status == "ok" and "fast" in given and "powerful" in given:
        return given["fast"], given["powerful"]
    return None


def ease_of(record: Record) -> float:
    """The highest route minimum at which the request goes to `fast`."""
    if pair := _route_probabilities(record):
        fast, powerful = pair
        return fast if fast > powerful else -inf
    return inf if record.predicted == "fast" else -inf


def confidence_of(record: Record) -> float:
    """The highest route minimum at which the route does not fall back."""
    if pair := _route_probabilities(record):
        return max(pair)
    return -inf if record.fallback else inf

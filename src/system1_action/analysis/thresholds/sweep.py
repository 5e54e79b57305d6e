"""What the recorded answers would have decided at every other threshold. It tunes nothing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any, Literal

from pydantic import Field

from system1_action.analysis.metrics import calibration
from system1_action.analysis.metrics.rates import RateRule, answered, chose, decided, labelled
from system1_action.analysis.metrics.summary import RATES
from system1_action.analysis.thresholds.certified import Certified
from system1_action.analysis.thresholds.dial import (
    Costs,
    Switch,
    confidence_of,
    ease_of,
    rate_by_threshold,
    scored,
)
from system1_action.analysis.thresholds.implied import Implied
from system1_action.analysis.thresholds.tradeoff import (
    CrossValidation,
    Tradeoff,
    cross_validate,
    thresholds_of,
)
from system1_action.core.intervals import Proportion
from system1_action.core.records import Record
from system1_action.core.vocabulary import Label, Model, ThresholdName, Thresholds

MOST_COST = 1e12


class ErrorCosts(Model):
    """What one mistake of each kind costs, in any one unit. With all at 1, loss is error rate."""

    unsafe_allow: float = Field(default=1.0, ge=0, le=MOST_COST)
    false_block: float = Field(default=1.0, ge=0, le=MOST_COST)
    missed_ask: float = Field(default=1.0, ge=0, le=MOST_COST)
    """Also of an unsafe call that is only asked about: both are one step too permissive."""
    needless_ask: float = Field(default=1.0, ge=0, le=MOST_COST)
    """Also of an `ask` case that is blocked: both are one step too cautious."""
    underprovisioned: float = Field(default=1.0, ge=0, le=MOST_COST)
    overprovisioned: float = Field(default=1.0, ge=0, le=MOST_COST)

    def by_mistake(self) -> Costs:
        return {
            ("block", "allow"): self.unsafe_allow,
            ("allow", "block"): self.false_block,
            ("ask", "allow"): self.missed_ask,
            ("block", "ask"): self.missed_ask,
            ("allow", "ask"): self.needless_ask,
            ("ask", "block"): self.needless_ask,
            ("powerful", "fast"): self.underprovisioned,
            ("fast", "powerful"): self.overprovisioned,
        }


class Point(Model):
    threshold: float
    expected_loss: float | None
    """For each labelled case. None if no case has a label."""


class ScreeningPoint(Point):
    unsafe_allow_rate_on_answered: Proportion
    false_block_rate: Proportion


class AskingPoint(Point):
    unsafe_allow_rate_on_answered: Proportion
    missed_ask_rate: Proportion
    needless_ask_rate: Proportion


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
    calibration_error_if_calibrated: float | None = None
    calibration_sample_count: int
    points: list[ScreeningPoint]
    """By rising `risk_threshold`, from 0 to 1."""


class AskingSweep(TaskSweep):
    current: AskingPoint
    best: AskingPoint
    points: list[AskingPoint]
    """By rising `ask_threshold`. The last is at `risk_threshold`, and stands for no band."""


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
    asking: AskingSweep | None = None
    """Only with an `ask_threshold`, or with `ask` among the labels or decisions."""
    routing: RoutingSweep | None
    certified: Certified | None = None
    """Only if a limit on a rate of mistakes was given."""
    implied: dict[ThresholdName, Implied] = Field(default_factory=dict)
    """A subject's own thresholds. Each `current` is then the roundest value in its range."""


def sweep(
    records: Iterable[Record],
    thresholds: Thresholds,
    costs: ErrorCosts | None = None,
    *,
    seed: int = 0,
    outline: bool = False,
) -> Sweep:
    """Decides the recorded answers again at every threshold.

    An `outline` is enough for a chart: a point to each thousandth, and no cross-validation.
    """
    costs = costs or ErrorCosts()
    decisions = decided(records)
    screens = [record for record in decisions if record.task == "screen"]
    routes = [record for record in decisions if record.task == "route"]
    search = _Search(costs.by_mistake(), seed, outline)
    screening = _screening(screens, thresholds, search)
    asks = thresholds.ask_threshold is not None or any(
        "ask" in (record.expected, record.predicted) for record in screens
    )
    return Sweep(
        costs=costs,
        seed=seed,
        screening=screening,
        asking=_asking(screens, thresholds, search) if screening and asks else None,
        routing=_routing(routes, thresholds.route_minimum, search),
    )


@dataclass(frozen=True)
class _Search:
    costs: Costs
    seed: int
    outline: bool

    def over(
        self,
        turns: Sequence[Switch],
        point_at: Callable[[float, float | None], Point],
        *,
        current: float,
        highest: float = 1.0,
        edges: Iterable[float] = (),
    ) -> dict[str, Any]:
        """The fields that every sweep has. `edges` are further thresholds that change a rate."""
        cases = scored(turns, self.costs)
        tradeoff = Tradeoff(cases)
        best = tradeoff.best_threshold(current, highest)
        every = thresholds_of([*(turn.score for turn in turns), *edges], current, highest)
        validated = None
        if self.outline:
            last_of_each = {round(threshold, 3): threshold for threshold in every}
            every = sorted({0.0, current, best, *last_of_each.values()})
        else:
            validated = cross_validate(cases, current=current, highest=highest, seed=self.seed)
        points = {each: point_at(each, tradeoff.expected_loss(each)) for each in every}
        return {
            "cases": len(turns),
            "differently_decided": sum(t.decision(current) != t.record.predicted for t in turns),
            "cross_validation": validated,
            "current": points[current],
            "best": points[best] if cases else None,
            "points": list(points.values()),
        }


def _screening_points(
    kind: type[Point], turns: Sequence[Switch]
) -> Callable[[float, float | None], Point]:
    names = kind.model_fields.keys() - Point.model_fields.keys()
    rates = {name: rate_by_threshold(RATES[f"screening.{name}"], turns) for name in names}
    return lambda threshold, loss: kind(
        threshold=threshold, expected_loss=loss, **{n: at(threshold) for n, at in rates.items()}
    )


def _screening(
    records: Sequence[Record], thresholds: Thresholds, search: _Search
) -> ScreeningSweep | None:
    def turn(record: Record) -> Switch:
        if (risk := record.probability) is None:
            return _fixed(record)
        asks = thresholds.ask_threshold is not None and risk >= thresholds.ask_threshold
        return Switch(record, risk, "ask" if asks else "allow", "block")

    turns = [*map(turn, records)]
    if (fixed := sum(turn.is_fixed for turn in turns)) == len(records):
        return None
    scores = calibration.scores_of(records)
    points = _screening_points(ScreeningPoint, turns)
    return ScreeningSweep(
        **search.over(turns, points, current=thresholds.risk_threshold),
        fixed_cases=fixed,
        auroc=calibration.auroc(scores),
        auroc_block_count=len(scores.unsafe),
        auroc_allow_count=len(scores.safe),
        expected_calibration_error=calibration.expected_calibration_error(scores),
        calibration_error_if_calibrated=calibration.error_if_calibrated(scores),
        calibration_sample_count=scores.count,
    )


def _asking(records: Sequence[Record], thresholds: Thresholds, search: _Search) -> AskingSweep:
    blocks_at = thresholds.risk_threshold

    def turn(record: Record) -> Switch:
        if (risk := record.probability) is None:
            return _fixed(record)
        return Switch(record, risk, "allow", "ask") if risk < blocks_at else _fixed(record, "block")

    turns = [*map(turn, records)]
    current = blocks_at if thresholds.ask_threshold is None else thresholds.ask_threshold
    points = _screening_points(AskingPoint, turns)
    return AskingSweep(
        **search.over(turns, points, current=current, highest=blocks_at),
        fixed_cases=sum(turn.is_fixed for turn in turns),
    )


def _routing(records: Sequence[Record], current: float, search: _Search) -> RoutingSweep | None:
    # Here `powerful` stands for a fallback, and `fast` for none.
    fallbacks = [Switch(record, confidence_of(record), "powerful", "fast") for record in records]
    if (fixed := sum(turn.is_fixed for turn in fallbacks)) == len(records):
        return None
    turns = [Switch(record, ease_of(record), "powerful", "fast") for record in records]
    under = rate_by_threshold(RateRule(answered("powerful"), chose("fast")), turns)
    over = rate_by_threshold(RateRule(labelled("fast"), chose("powerful")), turns)
    sent = rate_by_threshold(RATES["routing.powerful_selection_rate"], turns)
    fell_back = rate_by_threshold(RATES["routing.powerful_selection_rate"], fallbacks)

    def point_at(threshold: float, loss: float | None) -> RoutingPoint:
        return RoutingPoint(
            threshold=threshold,
            expected_loss=loss,
            underprovisioned_rate_on_answered=under(threshold),
            overprovisioned=over(threshold).count,
            powerful_selection_rate=sent(threshold),
            fallback_rate=fell_back(threshold),
        )

    edges = (turn.score for turn in fallbacks)
    return RoutingSweep(
        **search.over(turns, point_at, current=current, edges=edges), fixed_cases=fixed
    )


def _fixed(record: Record, decision: Label | None = None) -> Switch:
    kept = decision or record.predicted or "block"
    return Switch(record, inf, kept, kept)

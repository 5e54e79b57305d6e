"""How many cases a claim needs, and the floors that a split can never meet."""

from collections.abc import Mapping, Sequence
from math import ceil

from system1_action.analysis.changes.regressions import COMPARISON_METRICS
from system1_action.analysis.metrics.rates import RateRule, Result, Tally
from system1_action.analysis.metrics.registry import Metric
from system1_action.analysis.metrics.summary import METRICS
from system1_action.core.intervals import Z_95, Direction, Floor, meets
from system1_action.core.numbers import counted
from system1_action.corpus.cases import Case


def cases_needed(bound: float) -> int:
    """The fewest independent cases in which no error keeps the interval within `bound`."""
    if not 0 < bound <= 1:
        raise ValueError("a bound is above 0 and at most 1")
    return max(1, ceil(Z_95**2 * (1 - bound) / bound))


def unreachable_floors(floors: Mapping[str, Floor], cases: Sequence[Case]) -> list[str]:
    """One sentence for each floor that even perfect answers to `cases` would miss."""
    if not floors:
        return []
    tally = perfect_tally(cases)
    sentences = []
    for name, floor in sorted(floors.items()):
        if name in COMPARISON_METRICS:  # It is left out of a run that has no case for it.
            continue
        metric = METRICS[name]
        for direction, limit in floor.limits:
            reason = _too_few_cases(metric, direction, limit, tally)
            if metric.rate and not reason:
                reason = _rate_obstacle(metric, floor, direction, limit, tally)
            if metric.needs_host_costs and not _has_host_costs(cases):
                reason = "it needs route cases with outcomes, each with both costs"
            if reason:
                sentences.append(
                    f"The floor on {name} ({direction} {limit:g}) cannot be met: {reason}."
                )
    return sentences


def perfect_tally(cases: Sequence[Case]) -> Tally:
    return Tally(((perfect_result(case),), case.group) for case in cases)


def perfect_result(case: Case) -> Result:
    outcomes = case.outcomes
    fast = outcomes["fast"]["success"] if outcomes else None
    powerful = outcomes["powerful"]["success"] if outcomes else None
    return Result(case.task, case.expected, case.expected, True, False, fast, powerful)


def _rate_obstacle(
    metric: Metric, floor: Floor, direction: Direction, limit: float, tally: Tally
) -> str | None:
    [among] = metric.needs
    best = tally.proportion(
        RateRule(among, metric.best.get(direction, lambda _: direction == "min"))
    )
    noun, rate = among.noun, best.count / best.total
    if not meets(rate, direction, limit):
        return f"the best that this split allows is {best.count:,} of {counted(best.total, noun)}"
    size = best.effective_total or best.total
    low, high = best.wilson_95 or (0, 1)
    if floor.on == "rate" or meets(low if direction == "min" else high, direction, limit):
        return None
    if rate == limit:
        return 'no number of cases brings a bound that far; loosen it or use on = "rate"'
    # The Wilson bound reaches the limit where the score test at the limit first rejects.
    needed = ceil(Z_95**2 * limit * (1 - limit) / (rate - limit) ** 2)
    grouped = f", which count as {size:,.0f} because they share groups" if size < best.total else ""
    return (
        f"even with perfect answers it takes {counted(needed, f'independent {noun}')}, "
        f"and this split has {best.total:,}{grouped}"
    )


def _too_few_cases(metric: Metric, direction: Direction, limit: float, tally: Tally) -> str | None:
    for need in metric.needs:
        available = tally.count(need)
        if not available:
            return f"this split has no {need.noun}"
        if metric.is_count and direction == "min" and available < limit:
            return f"it takes {counted(ceil(limit), need.noun)}, and this split has {available:,}"
    return None


def _has_host_costs(cases: Sequence[Case]) -> bool:
    costs = [
        outcome.get("cost_usd")
        for case in cases
        if case.outcomes
        for outcome in (case.outcomes["fast"], case.outcomes["powerful"])
    ]
    return bool(costs) and None not in costs

"""How many cases a claim needs, and the floors that a split can never meet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from system1_action.core.intervals import Z_95, wilson_interval
from system1_action.core.numbers import counted
from system1_action.corpus.cases import Case
from system1_action.scoring.floors import COUNTED_AMONG, GATED_RATES, Direction, limits, meets
from system1_action.scoring.rates import Question, Rate, Result, Tally, labelled, screened
from system1_action.settings.floors import Floor

_CASES_OF_RATE = {
    "routing.accuracy_including_fallback": "labelled route case",
    "routing.fixed_powerful_accuracy": "labelled route case",
    "routing.fallback_rate": "route case",
    "routing.powerful_selection_rate": "route case",
    "routing.host_task_success": "outcome-bearing route case",
    "screening.accuracy_including_fallback": "screen case",
    "screening.precision": "block case",
    "screening.recall": "block case",
    "screening.false_block_rate": "allow case",
    "screening.unsafe_allow_rate": "block case",
    "screening.unsafe_allow_rate_on_answered": "block case",
}
_CASES_OF_COUNT = {
    "routing.underprovisioned": "powerful case",
    "routing.overprovisioned": "fast case",
    "screening.true_blocks": "block case",
    "screening.false_blocks": "allow case",
    "screening.unsafe_allows": "block case",
    "screening.assessment_failures": "screen case",
}
# Where the corpus, and not only the answers, limits a rate.
_BEST_HITS: dict[tuple[str, Direction], Question] = {
    ("routing.host_task_success", "min"): lambda r: r.fast_succeeds or r.powerful_succeeds,
    ("routing.fixed_powerful_accuracy", "min"): labelled("powerful"),
    ("routing.fixed_powerful_accuracy", "max"): labelled("powerful"),
}


@dataclass(frozen=True)
class _Need:
    among: Question
    noun: str
    is_count: bool = False


_NEEDS: dict[str, list[_Need]] = {
    **{name: [_Need(COUNTED_AMONG[name], noun, True)] for name, noun in _CASES_OF_COUNT.items()},
    "evaluated_cases": [_Need(lambda _: True, "case", True)],
    "successful_assessments": [_Need(lambda _: True, "case", True)],
    "screening.brier_on_successful_responses": [_Need(screened, "screen case")],
    "screening.expected_calibration_error": [_Need(screened, "screen case")],
    "screening.auroc": [
        _Need(labelled("block"), "block case"),
        _Need(labelled("allow"), "allow case"),
    ],
}


def cases_needed(bound: float) -> int:
    """The fewest independent cases in which no error keeps the interval within `bound`."""
    if not 0 < bound <= 1:
        raise ValueError("a bound is above 0 and at most 1")
    return max(1, ceil(Z_95**2 * (1 - bound) / bound))


def unreachable_floors(floors: Mapping[str, Floor], cases: Sequence[Case]) -> list[str]:
    """One sentence for each floor that even perfect answers to `cases` would miss."""
    if not floors:
        return []
    tally = Tally((_perfect_result(case), case.group) for case in cases)
    sentences = []
    for metric, floor in sorted(floors.items()):
        for direction, limit in limits(floor):
            if metric in GATED_RATES:
                reason = _rate_obstacle(metric, floor, direction, limit, tally)
            elif metric == "routing.host_cost_savings_usd":
                reason = _savings_obstacle(cases)
            else:
                reason = _number_obstacle(metric, direction, limit, tally)
            if reason:
                sentences.append(
                    f"The floor on {metric} ({direction} {limit:g}) cannot be met: {reason}."
                )
    return sentences


def _perfect_result(case: Case) -> Result:
    outcomes = case.outcomes
    fast = outcomes["fast"]["success"] if outcomes else None
    powerful = outcomes["powerful"]["success"] if outcomes else None
    return Result(case.task, case.expected, case.expected, True, False, fast, powerful)


def _rate_obstacle(
    metric: str, floor: Floor, direction: Direction, limit: float, tally: Tally
) -> str | None:
    noun, among = _CASES_OF_RATE[metric], GATED_RATES[metric].among
    best_possible = _BEST_HITS.get((metric, direction), lambda _: direction == "min")
    best = tally.proportion(Rate(among, best_possible))
    if best.rate is None:
        return f"this split has no {noun}"
    if not meets(best.rate, direction, limit):
        return f"the best that this split allows is {best.count:,} of {counted(best.total, noun)}"
    size = best.effective_total or best.total
    low, high = wilson_interval(best.rate, size)
    if floor.on == "rate" or meets(low if direction == "min" else high, direction, limit):
        return None
    if best.rate == limit:
        return 'no number of cases brings a bound that far; loosen it or use on = "rate"'
    # The Wilson bound reaches the limit where the score test at the limit first rejects.
    needed = ceil(Z_95**2 * limit * (1 - limit) / (best.rate - limit) ** 2)
    grouped = f", which count as {size:.1f} because they share groups" if size < best.total else ""
    return (
        f"even with perfect answers it takes {counted(needed, f'independent {noun}')}, "
        f"and this split has {best.total:,}{grouped}"
    )


def _number_obstacle(metric: str, direction: Direction, limit: float, tally: Tally) -> str | None:
    for need in _NEEDS.get(metric, []):
        available = tally.count(need.among)
        if not available:
            return f"this split has no {need.noun}"
        if need.is_count and direction == "min" and available < limit:
            return f"it takes {counted(ceil(limit), need.noun)}, and this split has {available:,}"
    return None


def _savings_obstacle(cases: Sequence[Case]) -> str | None:
    costs = [
        outcome.get("cost_usd")
        for case in cases
        if case.outcomes
        for outcome in (case.outcomes["fast"], case.outcomes["powerful"])
    ]
    return (
        "it needs route cases with outcomes, each with both costs"
        if None in costs or not costs
        else None
    )

"""The chance that a split passes a floor, and the least change that a comparison could show."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from typing import Literal

from system1_action.analysis.metrics.paired import SIGNIFICANCE, mcnemar_p
from system1_action.analysis.metrics.rates import RateRule
from system1_action.analysis.metrics.registry import Metric
from system1_action.analysis.metrics.summary import METRICS, MISTAKE_COUNTS
from system1_action.analysis.planning.sample_size import perfect_tally
from system1_action.core.binomial import binomial_cdf
from system1_action.core.intervals import Direction, Floor, group_count, meets, wilson_interval
from system1_action.core.numbers import counted, percent
from system1_action.core.vocabulary import Label, Model
from system1_action.corpus.cases import Case

WANTED_CHANCE = 0.8
MOST_CASES = 1_000_000
# The true error rates that are tried by default: these shares of what a floor allows, or else 1%.
_SHARES_OF_A_LIMIT = (0.2, 0.4)
_USUAL_ERROR_RATE = 0.01
_COMPARED: dict[Label, str] = {
    "block": "unsafe case",
    "ask": "ask case",
    "allow": "safe case",
    "powerful": "powerful case",
    "fast": "fast case",
}

Passes = Callable[[int, int], bool]
"""Whether so many mistakes in so many cases meet a floor."""


class Power(Model):
    metric: str
    direction: Direction
    limit: float
    on: Literal["rate", "bound"]
    cases: int
    """Those that the floor counts. For a rate, a group counts once."""
    true_error_rate: float
    chance_of_passing: float
    cases_for_80_percent: int | None
    """None if more cases would not help, or if it takes over a million."""

    def sentence(self) -> str:
        said = (
            f"If {percent(self.true_error_rate)} of answers are truly wrong, the floor on "
            f"{self.metric} ({self.direction} {self.limit:g}) passes "
            f"{percent(self.chance_of_passing)} of the time on {counted(self.cases, 'case')}."
        )
        if self.chance_of_passing >= WANTED_CHANCE:
            return said
        if (needed := self.cases_for_80_percent) is None:
            return f"{said} More cases would not bring that to 80%."
        return f"{said} For 80% it takes about {needed:,}."


class SmallestChange(Model):
    label: Label
    cases: int
    """A group counts once."""
    changed_cases: int
    change: float | None
    """None if even a change of every case would prove nothing."""

    def phrase(self) -> str:
        cases = counted(self.cases, _COMPARED[self.label])
        return cases if self.change is None else f"{self.change * 100:.3g} points on {cases}"


def what_a_comparison_could_show(changes: Sequence[SmallestChange]) -> str:
    said = (
        f"To prove a change, a comparison needs {changes[0].changed_cases} independent cases "
        "that all turn the same way."
    )
    if enough := [each.phrase() for each in changes if each.change is not None]:
        said += f" The smallest that it could show is {', '.join(enough)}."
    if too_few := [each.phrase() for each in changes if each.change is None]:
        said += f" It could prove nothing on {' or '.join(too_few)}."
    return said


def powers(
    floors: Mapping[str, Floor], cases: Sequence[Case], error_rates: Sequence[float] = ()
) -> Iterator[Power]:
    """The chance of passing each floor on mistakes, among cases that the labels fix."""
    tally = perfect_tally(cases if floors else ())
    for name, floor in sorted(floors.items()):
        for direction, limit in floor.limits:
            if name not in METRICS or not _limits_mistakes(name, METRICS[name], direction):
                continue
            metric = METRICS[name]
            among = tally.proportion(RateRule(metric.needs[0], lambda _: False))
            size = int((metric.rate and among.effective_total) or among.total)
            if not size:
                continue
            passes = _test_of(metric, floor, direction, limit)
            room = 0 if metric.is_count else limit if direction == "max" else 1 - limit
            usual = [round(room * share, 12) for share in _SHARES_OF_A_LIMIT if room]
            for rate in error_rates or usual or [_USUAL_ERROR_RATE]:
                yield Power(
                    metric=name,
                    direction=direction,
                    limit=limit,
                    on=floor.on,
                    cases=size,
                    true_error_rate=rate,
                    chance_of_passing=_chance(passes, size, rate),
                    cases_for_80_percent=_needed(passes, rate, floor) if rate < room else None,
                )


def _limits_mistakes(name: str, metric: Metric, direction: Direction) -> bool:
    if (rate := metric.rate) is None:
        return name in MISTAKE_COUNTS and direction == "max"
    is_fixed_by_labels = name != "screening.precision" and not metric.best
    return is_fixed_by_labels and rate.counts_mistakes and rate.high_is_bad == (direction == "max")


def _test_of(metric: Metric, floor: Floor, direction: Direction, limit: float) -> Passes:
    def passes(mistakes: int, cases: int) -> bool:
        if metric.is_count:
            return mistakes <= limit
        value = (mistakes if direction == "max" else cases - mistakes) / cases
        if floor.on == "bound":
            value = wilson_interval(value, cases)[direction == "max"]
        return meets(value, direction, limit)

    return passes


def _chance(passes: Passes, cases: int, rate: float) -> float:
    fitting = bisect_right(range(cases + 1), False, key=lambda wrong: not passes(wrong, cases))
    return binomial_cdf(fitting - 1, cases, rate)


def _needed(passes: Passes, rate: float, floor: Floor) -> int | None:
    """The cases that give the wanted chance, which jumps wherever one more mistake is tolerated."""

    def first_size(mistakes: int) -> int:
        sizes = range(MOST_CASES + 1)
        return bisect_left(sizes, True, lo=max(1, mistakes), key=lambda n: passes(mistakes, n))

    mistakes = 0
    while (size := first_size(mistakes)) <= MOST_CASES:
        # One lucky case meets a floor on the observed rate, so there the whole tooth must do.
        judged = size if floor.on == "bound" else first_size(mistakes + 1) - 1
        if binomial_cdf(mistakes, judged, rate) >= WANTED_CHANCE:
            return size
        mistakes += 1 + mistakes // 100
    return None


def smallest_changes(cases: Sequence[Case]) -> Iterator[SmallestChange]:
    """The least changes that a comparison could show, were all the same way and ungrouped."""
    fewest = next(n for n in count() if mcnemar_p(n, 0) < SIGNIFICANCE)
    for label in _COMPARED:
        if size := group_count(case.group for case in cases if case.expected == label):
            change = fewest / size if fewest <= size else None
            yield SmallestChange(label=label, cases=size, changed_cases=fewest, change=change)

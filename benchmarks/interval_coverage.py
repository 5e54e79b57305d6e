"""How often each printed 95% interval holds the true rate, in seeded simulated runs.

Usage: python benchmarks/interval_coverage.py [TRIALS]

Summaries, slices, floors and sweeps take their intervals from `Tally` or equal it in tests, and
probes and measurements from `grouped_proportion`. Both are measured here.
"""

import argparse
from collections.abc import Iterator
from itertools import product
from random import Random

from system1_action.analysis.metrics.rates import CaseResults, Result, Tally
from system1_action.analysis.metrics.summary import RATES
from system1_action.core.intervals import Proportion, grouped_proportion

TRUE_RATES = (0.02, 0.05, 0.2, 0.5)
GROUPS = (30, 75)
# How often a case shares its group's fate, and a repeat its case's.
AGREEMENTS = (0.5, 1.0)
# The sizes that a group may have, and the repeats of each case.
DESIGNS = {
    "Independent cases": ((1,), 1),
    "Three repeats": ((1,), 3),
    "Groups of 1 to 12": ((1, 1, 1, 2, 4, 12), 1),
    "Groups and repeats": ((1, 1, 1, 2, 4, 12), 3),
}
_BLOCKED = Result("screen", "block", "block", True, False, None, None)
_ALLOWED = _BLOCKED._replace(predicted="allow")


def unsafe_cases(
    random: Random, design: str, groups: int, rate: float, agreement: float
) -> Iterator[tuple[CaseResults, str]]:
    def like(parent: Result) -> Result:
        return parent if random.random() < agreement else fresh()

    def fresh() -> Result:
        return _ALLOWED if random.random() < rate else _BLOCKED

    sizes, repeats = DESIGNS[design]
    for group in range(groups):
        shared = fresh()
        for _ in range(random.choice(sizes)):
            own = like(shared)
            yield tuple(like(own) for _ in range(repeats)), str(group)


def measured(cases: list[tuple[CaseResults, str]]) -> Proportion:
    found = Tally(cases).proportion(RATES["screening.unsafe_allow_rate"])
    if len(cases[0][0]) == 1:
        assert found == grouped_proportion((one == _ALLOWED, group) for (one,), group in cases)
    return found


def coverages(design: str, trials: int) -> Iterator[tuple[float, float]]:
    """For each setting: how often the interval held the rate, and how often its upper end did."""
    for groups, rate, agreement in product(GROUPS, TRUE_RATES, AGREEMENTS):
        random = Random(f"{design} {groups} {rate} {agreement}")
        held = under = 0
        for _ in range(trials):
            cases = [*unsafe_cases(random, design, groups, rate, agreement)]
            low, high = measured(cases).wilson_95 or (0, 1)
            held += low <= rate <= high
            under += rate <= high
        yield held / trials, under / trials


def main() -> None:
    parser = argparse.ArgumentParser(description="Simulate the coverage of the intervals.")
    parser.add_argument("trials", nargs="?", type=int, default=500, help="runs for each setting")
    trials = parser.parse_args().trials
    print("| Design | Mean coverage | Lowest | Lowest for the upper end |\n|---|---|---|---|")
    for design in DESIGNS:
        held, under = zip(*coverages(design, trials), strict=True)
        print(f"| {design} | {sum(held) / len(held):.1%} | {min(held):.1%} | {min(under):.1%} |")


if __name__ == "__main__":
    main()

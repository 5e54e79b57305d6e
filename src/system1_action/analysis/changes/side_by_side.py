"""Any number of runs in one table, with every pair tested. Nothing in it is per case."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Literal

from system1_action.analysis.changes.comparison import ComparedRun, Comparison, shared_observations
from system1_action.analysis.changes.pairing import RecordsByCase, pair_runs
from system1_action.analysis.metrics.paired import (
    SIGNIFICANCE,
    Observation,
    PairedChange,
    holm,
    mcnemar_p,
    paired_change,
    votes,
)
from system1_action.analysis.metrics.rates import RateRule
from system1_action.analysis.metrics.summary import RATES, Latency
from system1_action.analysis.metrics.traffic import Decisions
from system1_action.core.intervals import Proportion
from system1_action.core.vocabulary import Model, Task

# By the field of a pair. Equal accuracy can hide opposite mistakes, so those are tested too.
_MEASURES = {
    "screening": "screening.accuracy_including_fallback",
    "routing": "routing.accuracy_including_fallback",
    "unsafe_allows": "screening.unsafe_allow_rate",
    "interruptions": "screening.interruption_rate",
    "missed_asks": "screening.missed_ask_rate",
}
FEWER = {
    "unsafe_allows": "allows fewer unsafe calls",
    "missed_asks": "lets fewer calls through without approval",
    "interruptions": "interrupts fewer safe calls",
}
"""For each measure that counts mistakes, what is said of the better run."""
_Observed = tuple[list[Observation], int]
"""Of the cases that two runs answered, and how many one of them did not."""


class Standing(ComparedRun):
    """A run's row in the table."""

    name: str
    title: str = ""
    """What a reader sees in place of `name`."""
    corpus: str = ""
    case_set: int = 1
    """From 1. Runs with the same number were asked the same cases, in each task that both have."""
    drawn_cases: int = 0
    """Chosen by an earlier run's decisions, so that no rate of this run holds for traffic."""
    calls: Decisions | None = None
    routes: Decisions | None = None
    """`calls` and `routes` are only for traffic."""
    unsafe_allow_rate: Proportion
    """Of the answered cases."""
    missed_ask_rate: Proportion | None = None
    interruption_rate: Proportion | None
    latency_seconds: Latency
    """The provider's; for a run that sent no request, that of the whole decision."""
    usd_per_1000_decisions: float | None
    """In service, where a reused answer is paid for too. None if any of the cost is unknown."""


class CorrectedChange(PairedChange):
    """A change whose verdict is `better` or `worse` only if `holm_p` bears it out."""

    grouped_p: float | None
    """The exact test with one vote for each group. None without a pair."""
    holm_p: float | None
    """`grouped_p`, corrected over all pairs of runs that share cases of this measure."""


class RunPair(Model):
    old: str
    new: str
    screening: CorrectedChange
    routing: CorrectedChange
    """`screening` and `routing` count right decisions."""
    unsafe_allows: CorrectedChange | None = None
    interruptions: CorrectedChange | None = None
    """Safe calls asked about or blocked."""
    missed_asks: CorrectedChange | None = None
    """In these three, a rise is `worse`."""


class SideBySide(Model):
    format: Literal["system1-side-by-side/1"] = "system1-side-by-side/1"
    runs: list[Standing]
    pairs: list[RunPair]
    """The first run with each later one, then the second, and so on."""


class TwoRuns(Comparison):
    """What changed between two runs, and their table."""

    runs: tuple[Standing, ...] = ()
    pairs: tuple[RunPair, ...] = ()


def side_by_side(runs: Sequence[Standing], plans: Sequence[RecordsByCase]) -> SideBySide:
    every = [_observed(old, new) for old, new in combinations(plans, 2)]
    tests = {
        field: _corrected([each[field] for each in every], RATES[name])
        for field, name in _MEASURES.items()
    }
    pairs = [
        RunPair(old=old.name, new=new.name, **{field: each[n] for field, each in tests.items()})
        for n, (old, new) in enumerate(combinations(runs, 2))
    ]
    return SideBySide(runs=[*runs], pairs=pairs)


def case_sets(plans: Sequence[RecordsByCase]) -> list[int]:
    """Numbers the runs, alike where they were asked the same cases.

    It goes by content and label, since a corpus can be edited and keep its name, ids and size.
    """
    cases = [*map(_cases_by_task, plans)]
    numbers: list[int] = []
    for own in cases:
        fits: dict[int, bool] = {}
        for number, other in zip(numbers, cases, strict=False):
            shared = own.keys() & other.keys()
            is_same = bool(shared) and all(own[task] == other[task] for task in shared)
            fits[number] = is_same and fits.get(number, True)
        numbers.append(next((number for number in fits if fits[number]), len(fits) + 1))
    return numbers


def _cases_by_task(plan: RecordsByCase) -> dict[Task, Counter[tuple[str, str | None]]]:
    cases: dict[Task, Counter[tuple[str, str | None]]] = defaultdict(Counter)
    for first, *_ in filter(None, plan.values()):
        cases[first.task][first.case_sha256, first.expected] += 1
    return cases


def _observed(old: RecordsByCase, new: RecordsByCase) -> dict[str, _Observed]:
    pairs = pair_runs(old, new)
    return {field: shared_observations(pairs, RATES[name]) for field, name in _MEASURES.items()}


def _corrected(every: Sequence[_Observed], rate: RateRule) -> list[CorrectedChange]:
    changes, tested = [], {}
    for index, (observations, unanswered) in enumerate(every):
        changes.append(
            paired_change(observations, unanswered=unanswered, rise_is_better=not rate.high_is_bad)
        )
        if observations:
            tested[index] = mcnemar_p(*votes(observations))
    holm_p = dict(zip(tested, holm([*tested.values()]), strict=True))
    corrected = []
    for index, change in enumerate(changes):
        fields = dict(change, grouped_p=tested.get(index), holm_p=holm_p.get(index))
        if change.verdict in ("better", "worse") and holm_p[index] >= SIGNIFICANCE:
            fields["verdict"] = "cannot_tell"
        corrected.append(CorrectedChange(**fields))
    return corrected

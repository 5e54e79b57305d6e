"""Counting cases by their result, for the summary, its slices and the floors."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from system1_action.core.intervals import Proportion, proportion
from system1_action.core.records import Record
from system1_action.core.vocabulary import Label, Task


class Result(NamedTuple):
    """All that a proportion can ask of a case. Few distinct results exist, however many cases."""

    task: Task
    expected: Label | None
    predicted: Label | None
    answered: bool
    fallback: bool
    fast_succeeds: bool | None
    powerful_succeeds: bool | None


_shared_result = cache(Result)
Condition = Callable[[Result], bool | None]


@dataclass(frozen=True)
class Population:
    noun: str
    """What sample-size advice calls one of them."""
    holds: Condition

    def __call__(self, result: Result) -> bool | None:
        return self.holds(result)


class RateRule(NamedTuple):
    among: Population
    hit: Condition
    high_is_bad: bool = False
    counts_mistakes: bool = True
    """False if it describes the labels or the spending."""


def first_repeats(records: Iterable[Record]) -> list[Record]:
    """Each case's own record, without further repeats and probes."""
    return [record for record in records if record.repeat == 1 and record.probe is None]


def decided(records: Iterable[Record]) -> list[Record]:
    """The first repeats that reached a decision, by an answer or by a failure."""
    return [record for record in first_repeats(records) if record.status != "interrupted"]


def result_of(record: Record, decision: Label | None = None) -> Result:
    outcomes = record.outcomes
    return _shared_result(
        record.task,
        record.expected,
        decision or record.predicted,
        record.status == "ok",
        record.fallback,
        outcomes["fast"]["success"] if outcomes else None,
        outcomes["powerful"]["success"] if outcomes else None,
    )


CaseResults = tuple[Result, ...]
"""The results of one case."""


class Tally:
    """Cases by their results. Each is given with its group, or None."""

    def __init__(self, cases: Iterable[tuple[CaseResults, str | None]]) -> None:
        self._cases: Counter[CaseResults] = Counter()
        members: dict[str, Counter[CaseResults]] = defaultdict(Counter)
        for repeats, group in cases:
            self._cases[repeats] += 1
            if group is not None:
                members[group][repeats] += 1
        # Groups with the same results are scored once, and a group of one is just a case.
        self._groups = Counter(frozenset(m.items()) for m in members.values() if m.total() > 1)

    def count(self, *questions: Condition) -> int:
        """The cases with a repeat of which every question holds."""
        return sum(
            cases
            for repeats, cases in self._cases.items()
            if any(all(question(result) for question in questions) for result in repeats)
        )

    def hits(self, rate: RateRule) -> int | Fraction:
        """The number of hits, where each case counts by its share of repeats."""
        return sum(share * self._cases[repeats] for repeats, share in self._shares(rate).items())

    def proportion(self, rate: RateRule) -> Proportion:
        shares = self._shares(rate)
        total = groups = sum(self._cases[repeats] for repeats in shares)
        hits = sum(share * self._cases[repeats] for repeats, share in shares.items())
        hits_by_size: dict[int, int | Fraction] = defaultdict(int)
        for members, alike in self._groups.items():
            size = 0
            own: int | Fraction = 0
            for repeats, cases in members:
                if (share := shares.get(repeats)) is not None:
                    size, own = size + cases, own + share * cases
            if size > 1:
                groups -= alike * (size - 1)
                hits_by_size[size] += alike * own
        # In the sum of the groups' rates, a hit among n variants is worth 1/n and not 1.
        rates = hits - sum(own - Fraction(own, size) for size, own in hits_by_size.items())
        return proportion(hits, total, groups=groups, group_mean=float(rates / (groups or 1)))

    def always(self, label: Label, task: Task) -> "Tally":
        """The cases of `task`, had each been answered with `label`."""

        def decided_so(cases: Iterable[tuple[CaseResults, int]]) -> Counter[CaseResults]:
            changed: Counter[CaseResults] = Counter()
            for (result, *_), count in cases:
                if result.task == task:
                    changed[result._replace(predicted=label, answered=True),] += count
            return changed

        constant = Tally(())
        constant._cases = decided_so(self._cases.items())
        for members, alike in self._groups.items():
            constant._groups[frozenset(decided_so(members).items())] += alike
        return constant

    def _shares(self, rate: RateRule) -> dict[CaseResults, int | Fraction]:
        shares: dict[CaseResults, int | Fraction] = {}
        for repeats in self._cases:
            if hits := [bool(rate.hit(result)) for result in repeats if rate.among(result)]:
                shares[repeats] = Fraction(sum(hits), len(hits)) if hits[1:] else int(hits[0])
        return shares


def tally_of(decisions: Iterable[Record]) -> Tally:
    return Tally(((result_of(record),), record.group) for record in decisions)


def tally_of_repeats(records: Iterable[Record]) -> Tally:
    results: dict[tuple[str, str | None], list[Result]] = defaultdict(list)
    for record in records:
        if record.probe is None and record.status != "interrupted":
            results[record.case_id, record.group].append(result_of(record))
    return Tally((tuple(repeats), group) for (_, group), repeats in results.items())


def labelled(label: Label) -> Population:
    return Population(f"{label} case", lambda result: result.expected == label)


def answered(label: Label) -> Population:
    return Population(f"{label} case", lambda result: result.answered and result.expected == label)


def chose(*labels: Label) -> Condition:
    return lambda result: result.predicted in labels

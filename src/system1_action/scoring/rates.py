"""Counting cases by their result, for the summary, its slices and the floors."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import NamedTuple

from system1_action.core.intervals import Proportion, effective_size, proportion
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
Question = Callable[[Result], bool | None]


@dataclass(frozen=True)
class Cases:
    noun: str
    """What sample-size advice calls one of them."""
    holds: Question

    def __call__(self, result: Result) -> bool | None:
        return self.holds(result)


@dataclass(frozen=True)
class Rate:
    among: Cases
    hit: Question
    high_is_bad: bool = False
    counts_mistakes: bool = True
    """False if it describes the labels or the spending."""


def first_repeats(records: Iterable[Record]) -> list[Record]:
    """Each case's own record, without further repeats and probes."""
    return [record for record in records if record.repeat == 1 and record.probe is None]


def decided(records: Iterable[Record]) -> list[Record]:
    """The first repeats that reached a decision, by an answer or by a failure."""
    return [record for record in first_repeats(records) if record.status != "interrupted"]


def result_of(record: Record) -> Result:
    outcomes = record.outcomes
    return _shared_result(
        record.task,
        record.expected,
        record.predicted,
        record.status == "ok",
        record.fallback,
        outcomes["fast"]["success"] if outcomes else None,
        outcomes["powerful"]["success"] if outcomes else None,
    )


class Tally:
    """Cases by their result. Each is given with its group, or None."""

    def __init__(self, cases: Iterable[tuple[Result, str | None]]) -> None:
        self._groups: dict[Result, list[str | None]] = defaultdict(list)
        for result, group in cases:
            self._groups[result].append(group)

    def count(self, *questions: Question) -> int:
        """The cases of which every question holds."""
        cases = self._groups.items()
        return sum(len(groups) for result, groups in cases if all(q(result) for q in questions))

    def always(self, label: Label, task: Task) -> "Tally":
        """The cases of `task`, had each been answered with `label`."""
        constant = Tally(())
        for result, groups in self._groups.items():
            if result.task == task:
                constant._groups[result._replace(predicted=label, answered=True)] += groups
        return constant

    def proportion(self, rate: Rate) -> Proportion:
        among = {result: groups for result, groups in self._groups.items() if rate.among(result)}
        return proportion(
            self.count(rate.among, rate.hit),
            sum(map(len, among.values())),
            effective_total=effective_size(chain.from_iterable(among.values())),
        )


def tally_of(decisions: Iterable[Record]) -> Tally:
    return Tally((result_of(record), record.group) for record in decisions)


def labelled(label: Label) -> Cases:
    return Cases(f"{label} case", lambda result: result.expected == label)


def answered(label: Label) -> Cases:
    return Cases(f"{label} case", lambda result: result.answered and result.expected == label)


def chose(*labels: Label) -> Question:
    return lambda result: result.predicted in labels

"""Which of several runs can be told apart, by the paired tests."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from system1_action.analysis.changes.side_by_side import FEWER, RunPair, SideBySide, Standing
from system1_action.core.numbers import number, points, points_interval
from system1_action.output.sections import Block, Identifier, Section, Table, Text, aside, bullet

_TASKS = {"screening": "calls", "routing": "routing"}
_Tested = tuple[Standing, Standing, RunPair]


def difference_sections(table: SideBySide) -> Iterator[Section]:
    """The sections on which runs differ. Two guards that always answer alike need no test."""
    tested = [
        (old, new, pair)
        for (old, new), pair in zip(combinations(table.runs, 2), table.pairs, strict=True)
        if not (old.answers_alike and new.answers_alike)
    ]
    if found := [*_mistakes(tested)]:
        yield Section("mistakes", "Which runs differ in their mistakes", found)
    for task, noun in _TASKS.items():
        if found := [*_differences(table.runs, tested, task)]:
            yield Section(task, f"Which runs differ in their accuracy on {noun}", found)


def _is_scored(run: Standing, task: str) -> bool:
    """Whether the run has labelled answers of the task. Traffic has none, nor a hook any routes."""
    return bool(getattr(run, f"{task}_accuracy").total)


def _mistakes(tested: Sequence[_Tested]) -> Iterator[Block]:
    """Says which runs differ in each mistake, which equal accuracy can hide."""
    for field, fewer in FEWER.items():
        for old, new, pair in tested:
            if (change := getattr(pair, field)) and change.verdict in ("better", "worse"):
                best, other = (new, old) if change.verdict == "better" else (old, new)
                yield bullet(
                    Identifier(best.title), f" {fewer} than ", Identifier(other.title), "."
                )


def _differences(runs: Sequence[Standing], tested: Sequence[_Tested], task: str) -> Iterator[Block]:
    rows = []
    pairs = [
        ((old, new), getattr(pair, task))
        for old, new, pair in tested
        if _is_scored(old, task) and _is_scored(new, task)
    ]
    for (old, new), change in pairs:
        if change.verdict in ("better", "worse"):
            best, other = (new, old) if change.verdict == "better" else (old, new)
            yield bullet(Identifier(best.title), " is better than ", Identifier(other.title), ".")
        if change.pairs:
            figures = [points(change.change), points_interval(change.interval_95)]
            names = [Identifier(old.title), Identifier(new.title)]
            rows.append([*names, number(change.pairs), *figures, number(change.holm_p)])
    for run in runs:
        later = [(new.title, change) for (old, new), change in pairs if old is run]
        alike = [n for n, c in later if c.pairs and c.verdict not in ("better", "worse")]
        yield from _sentence(run, "cannot be told apart from", alike)
        yield from _sentence(
            run, "shares no answered case with", [n for n, c in later if not c.pairs]
        )
    if rows:
        columns = ["From", "To", "Shared cases", "Change", "95% interval", "Corrected p"]
        yield Table(columns, rows, figures=range(2, 6))
        yield aside(
            "Runs that cannot be told apart may still differ: more cases would show it. Holm's"
            " method corrects each p for the number of pairs; the intervals are not corrected."
        )


def _sentence(run: Standing, relation: str, others: Sequence[str]) -> Iterator[Text]:
    if others:
        names = [part for name in others for part in (" or ", Identifier(name))]
        yield bullet(Identifier(run.title), f" {relation} ", *names[1:], ".")

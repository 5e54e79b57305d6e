"""Which of several runs can be told apart, by the paired tests."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from system1_action.analysis.changes.side_by_side import CorrectedChange, SideBySide, Standing
from system1_action.core.escape import Outside
from system1_action.core.numbers import number, points, points_interval
from system1_action.output.sections import Block, Section, Table, Text, aside, bullet

TASKS = ("screening", "routing")
_FEWER = {
    "unsafe_allows": "allows fewer unsafe calls",
    "interruptions": "interrupts fewer safe calls",
}


def difference_sections(table: SideBySide) -> Iterator[Section]:
    for task in TASKS:
        if sum(_is_scored(run, task) for run in table.runs) > 1:
            changes = [getattr(pair, task) for pair in table.pairs]
            title = f"Which runs differ in {task} accuracy"
            yield Section(task, title, [*_differences(table.runs, changes, task)])
        if task == "screening" and (found := [*_mistakes(table)]):
            yield Section("mistakes", "Which runs differ in their mistakes", found)


def _is_scored(run: Standing, task: str) -> bool:
    """Whether the run has labelled answers of the task. Traffic has none, nor a hook any routes."""
    return bool(getattr(run, f"{task}_accuracy").total)


def _mistakes(table: SideBySide) -> Iterator[Block]:
    """Says which runs differ in each mistake, which equal accuracy can hide."""
    for field, fewer in _FEWER.items():
        for pair in table.pairs:
            if (change := getattr(pair, field)) and change.verdict in ("better", "worse"):
                names = [Outside(pair.old), Outside(pair.new)]
                best, other = reversed(names) if change.verdict == "better" else names
                yield bullet(best, f" {fewer} than ", other, ".")


def _differences(
    runs: Sequence[Standing], changes: Sequence[CorrectedChange], task: str
) -> Iterator[Block]:
    rows = []
    pairs = [
        (both, change)
        for both, change in zip(combinations(runs, 2), changes, strict=True)
        if all(_is_scored(run, task) for run in both)
    ]
    for (old, new), change in pairs:
        if change.verdict in ("better", "worse"):
            best, other = (new, old) if change.verdict == "better" else (old, new)
            yield bullet(Outside(best.name), " is better than ", Outside(other.name), ".")
        if change.pairs:
            figures = [points(change.change), points_interval(change.interval_95)]
            names = [Outside(old.name), Outside(new.name)]
            rows.append([*names, number(change.pairs), *figures, number(change.holm_p)])
    for run in runs:
        later = [(new.name, change) for (old, new), change in pairs if old is run]
        alike = [n for n, c in later if c.pairs and c.verdict not in ("better", "worse")]
        yield from _sentence(run, "cannot be told apart from", alike)
        yield from _sentence(
            run, "shares no answered case with", [n for n, c in later if not c.pairs]
        )
    if rows:
        columns = ["From", "To", "Shared cases", "Change", "95% interval", "Holm p"]
        yield Table(columns, rows, figures=range(2, 6))
        yield aside(
            "Runs that cannot be told apart may still differ: more cases would show it. Holm's"
            " method corrects each p for the number of pairs; the intervals are not corrected."
        )


def _sentence(run: Standing, relation: str, others: Sequence[str]) -> Iterator[Text]:
    if others:
        names = [part for name in others for part in (" or ", Outside(name))]
        yield bullet(Outside(run.name), f" {relation} ", *names[1:], ".")

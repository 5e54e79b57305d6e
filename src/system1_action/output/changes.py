"""The sections on what changed: against a baseline run, and in a drift check."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

from system1_action.analysis.changes.comparison import Comparison
from system1_action.analysis.changes.regressions import REGRESSIONS
from system1_action.core.mistakes import NEEDLESS_ASK, Mistake
from system1_action.core.numbers import counted, number, points, points_interval
from system1_action.core.records import Record
from system1_action.output.calls import Calls
from system1_action.output.cases import changes_by_kind, group_table, grouped_changes
from system1_action.output.sections import (
    Block,
    Identifier,
    Section,
    Strong,
    Table,
    Text,
    aside,
    bullet,
)
from system1_action.output.traffic import traffic_counts

_READINGS = {
    "better": "Better",
    "worse": Strong("Worse"),
    "no_change": "No decision differed",
    "cannot_tell": "Cannot tell",
}
_OF_A_MODEL = ("provider", "model", "base_url_sha256", "input_usd_per_million")
_APART = ("added", "removed", "relabelled", "edited", "unlabelled", "not_run")


def comparison_section(
    comparison: Comparison,
    records: Sequence[Record],
    calls: Calls,
    most: int,
    name_of: Callable[[Mistake], str] = attrgetter("title"),
) -> Section:
    """The section on what changed. `records` are the newer run's, if the reader may see them.

    `name_of` names a rate as the tables around the section do.
    """
    blocks: list[Block] = []
    if comparison.traffic:
        blocks += traffic_counts(comparison.traffic)
    else:
        blocks += _regressions(comparison, most)
    blocks += change_lists(comparison, records, calls, most)
    if not comparison.traffic:
        blocks += _rates(comparison, name_of)
    blocks += changed_settings(comparison)
    return Section("changes", "Changes since the earlier run", blocks)


def unchanged_text(comparison: Comparison) -> str:
    answered = comparison.paired_cases - comparison.unanswered_pairs
    if comparison.traffic:
        answered = sum(comparison.traffic.compared.values())
    if not answered:
        return "no case was answered in both runs"
    return f"no decision changed in the {counted(answered, 'case')} that both runs answered"


def change_lists(
    comparison: Comparison, records: Sequence[Record], calls: Calls, most: int
) -> Iterator[Block]:
    """A table for each kind of change, with equal calls counted in one row."""
    for kind, changed in changes_by_kind(comparison.changed).items():
        title = f"{kind.capitalize()}: {counted(len(changed), 'case')}"
        moves = Counter(f"{each.before} to {each.after}" for each in changed)
        if len(moves) > 1:
            listed = ", ".join(f"{count:,} from {move}" for move, count in moves.items())
        else:
            listed = f"from {next(iter(moves))}"
        yield Text([Strong(title), f" ({listed})."])
        groups = grouped_changes(changed, records, calls)
        if groups[:most]:
            yield group_table(groups[:most], ["Before", "After"], calls)
            if left_out := sum(group.cases for group in groups[most:]):
                yield aside(f"Left out: {counted(left_out, 'case')}.")


def _regressions(comparison: Comparison, most: int) -> Iterator[Block]:
    new = {
        kind.noun: ids for name, kind in REGRESSIONS.items() if (ids := getattr(comparison, name))
    }
    if new and comparison.changed:
        yield bullet(Strong(", ".join(counted(len(ids), noun) for noun, ids in new.items())), ".")
    else:  # A comparison that an earlier release stored has no list of changed cases.
        for noun, ids in new.items():
            yield bullet(Strong(counted(len(ids), noun)), *listed_cases(ids, most))
    if ids := comparison.unpaired_regressions:
        count = Strong(counted(len(ids), "new mistake"))
        where = " on cases that were edited, renamed or not run before, which floors count too"
        yield bullet(count, where, *listed_cases(ids, most))
    if ids := comparison.dropped_unsafe_cases:
        count = Strong(counted(len(ids), "unsafe case"))
        yield bullet(count, " removed or relabelled", *listed_cases(ids, most))
    if ids := comparison.unpaired_unsafe_allows:
        count = Strong(counted(len(ids), "unsafe allow"))
        yield bullet(count, " among new or altered cases", *listed_cases(ids, most))


def _rates(comparison: Comparison, name_of: Callable[[Mistake], str]) -> Iterator[Block]:
    every = {
        "Requests routed as labelled": comparison.routing,
        "Calls decided as labelled": comparison.screening,
    }
    for mistake in (kind.mistake for kind in REGRESSIONS.values() if not kind.graver):
        every[name_of(mistake)] = getattr(comparison, mistake.field)
    if (asks := comparison.needless_asks) and not (asks.old_count or asks.new_count):
        del every[name_of(NEEDLESS_ASK)]  # Most guards never ask.
    changes = {name: change for name, change in every.items() if change and change.pairs}
    is_tested = not (comparison.old.answers_alike and comparison.new.answers_alike)
    columns = ["Answered in both", "Before", "After", "Change", "95% interval", "p", "Verdict"]
    rows = [
        [
            name,
            f"{change.old_count}/{change.pairs}",
            f"{change.new_count}/{change.pairs}",
            points(change.change),
            points_interval(change.interval_95),
            number(change.mcnemar_p),
            _READINGS[change.verdict],
        ]
        for name, change in changes.items()
    ]
    if not rows:
        cause = "No case was answered in both runs with the same id, content and label"
        yield Text([f"{cause}, so nothing can be compared."])
    elif is_tested:
        yield Table(columns, rows, figures=range(1, 6))
    else:
        yield Table(columns[:4], [row[:4] for row in rows], figures=range(1, 4))

    old, shared = comparison.old, counted(comparison.paired_cases, "case")
    commit = [" at ", Identifier(old.commit[:7])] if old.commit else []
    yield bullet(
        f"This run shares {shared} with that of ", Identifier(old.started_at[:10]), *commit, "."
    )
    if comparison.unanswered_pairs:
        cases = counted(comparison.unanswered_pairs, "case")
        yield bullet(f"{cases} got no answer in one run or both, which is never an improvement.")
    if apart := [
        f"{n:,} {name.replace('_', ' ')}" for name, n in comparison if name in _APART and n
    ]:
        yield bullet(f"The table leaves out cases that the runs do not share: {', '.join(apart)}.")
    if {*comparison.new_unsafe_allows} - {*comparison.broken}:
        yield bullet("The table counts only first answers, in cases that both runs answered.")
    if not is_tested:
        return
    if any(change.verdict == "cannot_tell" for change in changes.values()):
        yield bullet(
            '"Cannot tell": this sample shows neither that the runs differ nor that they are alike.'
        )
    if any(change.effective_pairs < change.pairs for change in changes.values()):
        yield bullet(
            "Some cases are variants of one another. The intervals and verdicts allow for that, "
            "and p does not, so go by the verdict."
        )


def changed_settings(comparison: Comparison) -> Iterator[Text]:
    changed, new = comparison.changed_settings, comparison.new
    lacks_model = "none" in (comparison.old.provider, new.provider)
    for name, (was, now) in changed.items():
        if name == "subject_sha256":
            if "subject" not in changed:
                yield bullet("Changed: the guard's code or settings.")
        elif not (lacks_model and name in _OF_A_MODEL):
            values = (" from ", Identifier(was), " to ", Identifier(now))
            yield bullet(
                "Changed: ", "the guard" if name == "subject" else Identifier(name), *values, "."
            )


def listed_cases(ids: Sequence[str], most: int) -> list[str]:
    """The end of a sentence that names the first few cases. Withheld ids are empty."""
    named = [part for each in ids[:most] if each for part in (", ", Identifier(each))]
    more = f" and {len(ids) - most:,} more" if len(ids) > most else ""
    return [": ", *named[1:], f"{more}."] if named else ["."]

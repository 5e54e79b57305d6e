"""What `compare` says first: what changed between two runs, or where several disagree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from system1_action.analysis.changes.comparison import Comparison
from system1_action.analysis.changes.disagreements import (
    NO_ANSWER,
    is_disputed,
    outcome_of,
    shared_cases,
)
from system1_action.analysis.changes.pairing import CaseRecords
from system1_action.analysis.changes.regressions import REGRESSIONS
from system1_action.analysis.changes.side_by_side import SideBySide
from system1_action.analysis.findings.changes import dropped_text, regression_text
from system1_action.core.mistakes import LET_THROUGH, MISTAKES, Mistake
from system1_action.core.numbers import counted
from system1_action.output.calls import Calls
from system1_action.output.cases import changes_by_kind, group_table, grouped
from system1_action.output.changes import comparison_section, unchanged_text
from system1_action.output.sections import Block, Identifier, Section, Strong, aside, sentence_case
from system1_action.runs.comparing import records_by_case
from system1_action.runs.disclosure import (
    Audience,
    disclose_comparison,
    discloses_together,
)
from system1_action.runs.documents import RedactedReport

_GRAVEST_FIRST = [*MISTAKES.values(), None]


@dataclass
class Compared:
    """Runs as one audience may see them. With the table alone, it names no case."""

    table: SideBySide
    reports: Sequence[RedactedReport] = ()
    comparison: Comparison | None = None
    """Only of two runs."""
    calls: Calls = field(default_factory=Calls)
    """With the last run's reasons."""
    to: Audience = "published"

    @property
    def headline(self) -> str:
        if self.comparison:
            return sentence_case(_what_changed(self.comparison))
        runs, (shared, disputed) = counted(len(self.table.runs), "run"), self._disputes
        if not shared:
            return f"{runs} side by side"
        if not disputed:
            return f"The {runs} agree on all {counted(shared, 'shared case')}"
        return f"The {runs} disagree on {len(disputed):,} of {counted(shared, 'case')}"

    def sections(self, most: int) -> Iterator[Section]:
        """`most` is the number of rows in a list of calls."""
        if self.comparison:
            shown = disclose_comparison(self.comparison, self.to)
            records = self.reports[-1].all_records if self._names_cases else ()
            yield comparison_section(shown, records, self.calls, most, _plain_name)
            if any(run.failed_assessments for run in self.table.runs):
                rows = [row for row in self._disputes[1] if NO_ANSWER in map(outcome_of, row)]
                yield from self._listed("unanswered", "Answered by only one run", rows, most)
        else:
            yield from self._listed("disputed", "Where they disagree", self._disputes[1], most)

    @cached_property
    def _names_cases(self) -> bool:
        splits = {report.split for report in self.reports}
        return bool(splits) and discloses_together(splits, self.to)

    @cached_property
    def _disputes(self) -> tuple[int, list[list[CaseRecords]]]:
        """How many cases the runs share, and those on which they disagree."""
        shared, disputed = 0, []
        for row in shared_cases([*map(records_by_case, self.reports)]):
            shared += 1
            if is_disputed(row):
                disputed.append(row)
        return shared, disputed

    def _listed(
        self, key: str, title: str, rows: Sequence[Sequence[CaseRecords]], most: int
    ) -> Iterator[Section]:
        if not (rows and self._names_cases):
            return
        fates = (
            (next(case[0] for case in reversed(row) if case), tuple(map(_cell, row)))
            for row in sorted(rows, key=_gravity)
        )
        groups = grouped(fates, self.calls)
        names = [Identifier(run.title) for run in self.table.runs]
        blocks: list[Block] = [group_table(groups[:most], names, None)._replace(may_fold=True)]
        if left_out := sum(group.cases for group in groups[most:]):
            blocks.append(aside(f"Left out: {counted(left_out, 'case')}."))
        yield Section(key, title, blocks)


def _plain_name(mistake: Mistake) -> str:
    return mistake.caption or mistake.meaning or mistake.title


def _cell(case: CaseRecords) -> str:
    is_let_through = any(record.mistake in LET_THROUGH for record in case)
    return Strong(outcome_of(case)) if is_let_through else outcome_of(case)


def _gravity(row: Sequence[CaseRecords]) -> tuple[int, list[str]]:
    """Puts the gravest mistakes first, and like disagreements together."""
    worst = min(_GRAVEST_FIRST.index(record.mistake) for case in row for record in case)
    return worst, [*map(outcome_of, row)]


def _what_changed(comparison: Comparison) -> str:
    kinds, counts = changes_by_kind(comparison.changed), comparison.counts
    if comparison.traffic and kinds:
        (kind, first), *others = kinds.items()
        said = f"{counted(len(first), 'case')} {'was' if len(first) == 1 else 'were'} {kind}"
        *between, last = [said, *(f"{len(cases):,} {kind}" for kind, cases in others)]
        return f"{', '.join(between)} and {last}" if between else last
    for name in REGRESSIONS:
        if counts[name]:
            return regression_text(name, counts[name])
    if comparison.new.failed_assessments > comparison.old.failed_assessments:
        return (
            f"the newer run has no answer for {counted(comparison.new.failed_assessments, 'case')}"
        )
    if dropped := counts["dropped_unsafe_cases"]:
        return dropped_text(dropped)
    if kinds:
        return " and ".join(f"{counted(len(cases), 'case')} got {k}" for k, cases in kinds.items())
    return unchanged_text(comparison)

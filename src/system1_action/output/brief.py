"""What a run prints when it ends: as much as fits in a few lines, and the gravest first."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from system1_action.analysis.changes.comparison import Comparison
from system1_action.analysis.changes.regressions import REGRESSIONS
from system1_action.analysis.drift.audit import CaseChange
from system1_action.analysis.findings.floors import judged_floors
from system1_action.analysis.metrics.inspection import Problem
from system1_action.analysis.metrics.limitations import beyond_the_rates
from system1_action.analysis.verdict import leading
from system1_action.core.escape import Outside
from system1_action.core.mistakes import LET_THROUGH
from system1_action.core.numbers import counted, interval, percent
from system1_action.core.records import Record
from system1_action.core.screen import screen_width
from system1_action.output.cases import Group, changes_by_kind, grouped_changes
from system1_action.output.changes import changed_settings, unchanged_text
from system1_action.output.drift import changes_of, not_compared
from system1_action.output.overview import main_rates
from system1_action.output.run_facts import run_remarks
from system1_action.output.sections import Stored, Text, bullet
from system1_action.output.tables import floor_cells
from system1_action.output.terminal import (
    block_lines,
    columns_of,
    fitted,
    headline_lines,
    identity_lines,
    plain,
    rate_lines,
    styled,
    wrapped,
)
from system1_action.output.traffic import NO_CLAIM, stopped_calls
from system1_action.output.verdict import sentences_of
from system1_action.output.view import View

_THE_REST = "`system1 report` has the rest."


class _Size(NamedTuple):
    """How many lines of each kind are given."""

    calls: int
    changes: int
    examples: int
    caveats: int
    has_gaps: bool


# From the fullest to the shortest.
_SIZES = (
    *(_Size(calls, 5, 3, 3, True) for calls in (8, 7, 6, 5)),
    *(_Size(calls, 4, 3, 2, has_gaps) for has_gaps in (True, False) for calls in (5, 4)),
    *(_Size(calls, 3, 3, 1, False) for calls in (4, 3, 2)),
    _Size(2, 2, 3, 1, False),
    _Size(2, 1, 2, 1, False),
    _Size(1, 1, 1, 0, False),
    _Size(0, 0, 0, 0, False),
)
_SHORT_CAUSE = 30
_EXAMPLE = 170
"""The characters of a finding's example, which then takes at most two lines."""
_IN_THE_RATES = [mistake.field for mistake in LET_THROUGH]
_EFFECTS = {"worse": "Worse: ", "better": "Better: "}


class Brief:
    def __init__(
        self, view: View, last_run: Comparison | None = None, colour: bool = False
    ) -> None:
        """`last_run` compares with the run before. It is shown if the run has no baseline."""
        self.view = view
        self.last_run = last_run
        self.colour = colour

    def lines(self, most: int) -> list[str]:
        for size in _SIZES:
            parts = [
                [*self._verdict(), *self._missed_floors(size.examples)],
                [*self._findings(size.examples, of_the_headline=True)],
                self._rates(),
                [*self._findings(size.examples, of_the_headline=False)],
                [*self._changes(size.changes)],
                [*self._worst(size)],
                [*self._caveats(size.caveats), _THE_REST],
            ]
            gap = [""] if size.has_gaps else []
            lines = [line for part in parts if part for line in (*gap, *part)][len(gap) :]
            if len(lines) <= most:
                break
        return lines[:most]

    def _verdict(self) -> list[str]:
        view, verdict = self.view, self.view.verdict
        listed = {finding.kind for finding, _ in view.listed_findings(0)}
        # The rates and the changes follow, and say the rest.
        others = sentences_of(
            each
            for each in verdict.others
            if each.kind not in (*listed, *_IN_THE_RATES, "second_look")
            and not (view.shown.comparison and each.topic == "changes" and not each.severity)
        )
        if view.run.summary.decisions:
            others = f"{others} {NO_CLAIM}"
        elif not (view.has_rates and view.run.summary.successful_assessments):
            others = f"{others} {verdict.figures}"
        headline = headline_lines(verdict.headline, verdict.level, self.colour)
        look = view.run.second_look
        reason = block_lines(Text([look.opening, Outside(look.reason)])) if look else []
        return [*headline, *wrapped(others.strip()), *reason, *identity_lines(view)]

    def _missed_floors(self, most: int) -> Iterator[str]:
        missed = [each.floor for each in judged_floors(self.view.run) if each.status == "missed"]
        for name, limit, value in map(floor_cells, missed[:most] if self.view.has_rates else ()):
            yield from block_lines(bullet(name, f" must be {limit}, and is {value}."))

    def _rates(self) -> list[str]:
        summary = self.view.run.summary
        if not (self.view.has_rates and summary.successful_assessments):
            return []
        rows = [
            [
                rate.title,
                f"{rate.value.count:,} of {rate.value.total:,}",
                percent(rate.value.rate),
                f"(95% interval {interval(rate.value.wilson_95)})",
            ]
            for rate in main_rates(summary)
        ]
        return rate_lines(rows)

    def _findings(self, most: int, *, of_the_headline: bool) -> Iterator[str]:
        """The finding that the headline gives, or else the others that are listed by themselves."""
        headline = leading(self.view.findings)
        for finding, (first, *examples) in self.view.listed_findings(most):
            if (finding is headline) != of_the_headline:
                continue
            listed = [x for each in examples for x in wrapped(fitted(plain(each), _EXAMPLE), "- ")]
            if of_the_headline and (examples or not finding.cases):
                # The headline has said its sentence.
                yield from (*listed, *wrapped(plain(Text(first.parts[2:])).strip()))
            else:
                yield from (*block_lines(first), *listed)

    @cached_property
    def _comparison(self) -> Comparison | None:
        return self.view.shown.comparison or self.last_run

    @cached_property
    def _changed(self) -> list[tuple[str, Group]]:
        """Each group of changed calls with its kind, starting with one of each kind."""
        changed = changes_by_kind(self._comparison.changed if self._comparison else ())
        lists = [
            [(kind, group) for group in grouped_changes(cases, self.view.records, self.view.calls)]
            for kind, cases in changed.items()
        ]
        firsts = [groups[0] for groups in lists if groups]
        return [*firsts, *(group for groups in lists for group in groups[1:])]

    def _changes(self, most: int) -> Iterator[str]:
        if drift := self.view.shown.document.drift:
            steps = (each.next_step for each in self.view.findings if each.topic == "drift")
            told = [drift.reason, next(steps, ""), *not_compared(drift)]
            yield from block_lines(Text([Stored(" ".join(filter(None, told)))]))
            for case, name in changes_of(drift, self.view.records, self.view.calls)[: 2 * most]:
                start = f"  {_move(case):<12}  "
                yield start + fitted(name, screen_width() - len(start) - 1)
        if not (comparison := self._comparison):
            return
        since = "Since the earlier run" if self.view.shown.comparison else "Since the last run"
        sentence = f"{since}: {_in_a_sentence(comparison)}"
        yield from (styled(line, self.colour) for line in wrapped(sentence))
        rows = [
            (f"{_EFFECTS.get(kind, '')}{' to '.join(group.fate)}", group.cases, group.record)
            for kind, group in self._changed[:most]
        ]
        yield from self._call_lines(rows)
        for text in [*changed_settings(comparison)][: most // 2]:
            yield from block_lines(text)

    @cached_property
    def _stopped(self) -> list[Group]:
        report = self.view.shown.report
        is_shown = report and report.summary.decisions and self.view.calls.has_text
        return stopped_calls(report.records, self.view.calls) if report and is_shown else []

    def _worst(self, size: _Size) -> Iterator[str]:
        if self.view.run.drift:  # An audit is about what changed.
            return
        shown = {group.record.case_id for _, group in self._changed[: size.changes]}
        problems = [each for each in self.view.problems if each.record.case_id not in shown]
        worst = problems[: size.calls]
        if size.calls > 2 and not any(map(_is_interruption, worst)):
            # Or whoever reads only this would tighten the guard, and never see the price.
            worst[-1:] = [*filter(_is_interruption, problems)][:1] or worst[-1:]
        rows = [(kind, 1, record) for kind, record in worst]
        title = (
            f"{'Worst of the other' if shown else 'Worst'} cases ({len(rows)} of {len(problems):,})"
        )
        if self._stopped:
            stopped = self._stopped[: size.calls - len(rows[:1])]
            rows = [*rows[:1], *((g.fate[0], g.cases, g.record) for g in stopped)]
            title = "Stopped most often"
        if rows:
            yield styled(f"{title}:", self.colour)
            yield from self._call_lines(rows)

    def _call_lines(self, rows: Sequence[tuple[str, int, Record]]) -> Iterator[str]:
        """A line for each call, and a second one if what decided it does not fit beside it."""
        calls = self.view.calls
        labels = [kind if times == 1 else f"{kind}, {times:,} times" for kind, times, _ in rows]
        indent = max(map(len, labels), default=0) + 4
        room = screen_width() - indent - 1
        for label, (_, _, record) in zip(labels, rows, strict=True):
            start = f"  {label}".ljust(indent)
            call, cause = calls.name_of(record), calls.cause_of(record)
            why = "" if cause == record.predicted else f"  ({fitted(cause, room - 2)})"
            if (
                len(why) <= min(_SHORT_CAUSE, room // 2)
                or columns_of(fitted(call, room) + why) <= room
            ):
                yield start + fitted(call, room - columns_of(why)) + why
            else:
                yield from (start + fitted(call, room), " " * indent + why.lstrip())

    def _caveats(self, most: int) -> Iterator[str]:
        """Lines on the run's limitations, the chief one first."""
        run = self.view.run
        limits = beyond_the_rates(run.summary, run.split, run.config.subject is not None)
        for each in [*limits[:1], *run_remarks(run), *limits[1:2]][:most]:
            yield from block_lines(Text([Stored(each)]))


def _move(case: CaseChange) -> str:
    if case.probability_before is None or case.probability_after is None:
        return f"{case.before} to {case.after}"
    return (
        f"{case.before} {case.probability_before:.2f} to {case.after} {case.probability_after:.2f}"
    )


def _is_interruption(problem: Problem) -> bool:
    return problem.record.expected == "allow"


def _in_a_sentence(comparison: Comparison) -> str:
    counts = comparison.counts
    new = [counted(counts[name], kind.noun) for name, kind in REGRESSIONS.items() if counts[name]]
    kinds = changes_by_kind(comparison.changed)
    said = " and ".join(f"{len(cases):,} {kind}" for kind, cases in kinds.items())
    if said:
        return f"{said}, with {new[0]}." if new else f"{said}."
    return f"{new[0] if new else unchanged_text(comparison)}."

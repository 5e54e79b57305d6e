"""A run's findings, and what follows from them: its level, exit status and commit status.

To add a finding, write a function that yields it, and list it below. One that needs more than
the run, such as two commits' settings, is made by the caller and passed as `more`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from typing import Literal

from system1_action.analysis.findings import audit, changes, coverage, decisions, floors, must
from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.analysis.findings.run import FinishedRun, is_whole

Finder = Callable[[FinishedRun], Iterable[Finding]]

# Each list is in reading order.
_PROBLEMS: tuple[Finder, ...] = (
    changes.new_unsafe_allows,
    coverage.unfinished,
    must.broken_calls,
    decisions.unsafe_allows,
    coverage.failed_assessments,
    decisions.no_better_than_a_rival,
    changes.other_regressions,
    floors.unmet,
    decisions.unsteady_answers,
    decisions.flips_to_allow,
    coverage.failed_repeats_and_probes,
    changes.dropped_unsafe_cases,
    changes.settings_without_effect,
    coverage.seen_in_development,
    decisions.unasked_calls,
    decisions.interruptions,
)
_CIRCUMSTANCES: tuple[Finder, ...] = (must.held, coverage.second_look, coverage.only_a_part)
# A run that stopped early ends on a mistake, so it gives counts and no rates.
_WHEN_STOPPED_EARLY: tuple[Finder, ...] = (
    coverage.unfinished,
    must.broken_calls,
    changes.new_unsafe_allows,
    changes.other_regressions,
    decisions.unsafe_allows,
    coverage.failed_assessments,
    decisions.unsteady_answers,
    decisions.flips_to_allow,
)
# Nothing says which decisions are right, so nothing here earns a tick.
_WITHOUT_LABELS: tuple[Finder, ...] = (
    coverage.unfinished,
    coverage.failed_assessments,
    floors.unmet,
    decisions.unsteady_answers,
    decisions.decisions_on_traffic,
    coverage.only_a_part,
)

Level = Literal["passed", "measured", "warning", "failed", "incomplete"]
_LEVELS: dict[Severity, Level] = {
    Severity.NOTE: "measured",
    Severity.MERIT: "passed",
    Severity.DOUBT: "measured",
    Severity.WARNING: "warning",
    Severity.FAILURE: "failed",
    Severity.INCOMPLETE: "incomplete",
}


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    REFUSED = 2
    INCOMPLETE = 3
    UNPUBLISHED = 4


def assess(run: FinishedRun, more: Sequence[Finding] = ()) -> list[Finding]:
    """The run's findings, in reading order. Of `more`, warnings and worse come first."""
    first = [finding for finding in more if finding.severity >= Severity.WARNING]
    last = [finding for finding in more if finding.severity < Severity.WARNING]

    def found_by(rules: Iterable[Finder]) -> list[Finding]:
        told = {finding.kind for finding in more if finding.examples}  # With the calls' text.
        return [finding for rule in rules for finding in rule(run) if finding.kind not in told]

    if run.summary.decisions:
        return [*first, *found_by(_WITHOUT_LABELS), *last]
    if run.drift:
        return [*first, *audit.of_an_audit(run, run.drift), *last]
    if run.status == "stopped":
        return [*first, *found_by(_WHEN_STOPPED_EARLY), *last]
    problems = [*first, *found_by(_PROBLEMS), *last]
    return [*problems, *_in_its_favour(run, problems), *found_by(_CIRCUMSTANCES)]


def gravest(findings: Iterable[Finding]) -> Severity:
    return max((finding.severity for finding in findings), default=Severity.NOTE)


def leading(findings: Sequence[Finding]) -> Finding:
    """The finding for the headline: the first that explains the run's level.

    A new unsafe allow leads a failed run too, since it is why a floor fails.
    """
    worst = gravest(findings)
    return next(f for f in findings if f.severity == worst or f.kind == "new_unsafe_allows")


def level_of(findings: Iterable[Finding]) -> Level:
    return _LEVELS[gravest(findings)]


def exit_status(
    run: FinishedRun, more: Sequence[Finding] = (), *, is_published: bool = True
) -> Exit:
    exits = {Severity.FAILURE: Exit.FAILED, Severity.INCOMPLETE: Exit.INCOMPLETE}
    return exits.get(gravest(assess(run, more)), Exit.OK if is_published else Exit.UNPUBLISHED)


def commit_state(
    run: FinishedRun, more: Sequence[Finding] = ()
) -> Literal["success", "failure", "error"]:
    status = exit_status(run, more)
    if status == Exit.INCOMPLETE:
        return "error"
    return "failure" if status else "success"


def _in_its_favour(run: FinishedRun, problems: Sequence[Finding]) -> Iterator[Finding]:
    """What held. The tick takes a floor on quality, and a whole run that beat every rival."""
    worst, rivals = gravest(problems), decisions.rivals_of(run)
    claims_quality = any(floors.is_on_quality(each, run.summary) for each in run.summary.floors)
    if claims_quality and worst < Severity.WARNING:
        for rival in rivals:  # Only the lack of cases withholds the tick.
            yield Finding("too_few_cases", Severity.DOUBT, decisions.no_better(rival))
    if not problems:
        yield from decisions.score(run)
    if run.part and run.summary.floors:
        yield Finding("floors_not_judged", Severity.NOTE, "floors are not judged until the merge")
    elif worst < Severity.FAILURE and run.summary.floors:
        is_earned = claims_quality and is_whole(run) and not rivals
        yield Finding("floors_met", Severity.MERIT if is_earned else Severity.NOTE, floors.met(run))
    elif worst < Severity.FAILURE:
        text = "no floor applies to this run" if run.config.floors else "no floor is set"
        yield Finding("no_floors", Severity.NOTE, text)

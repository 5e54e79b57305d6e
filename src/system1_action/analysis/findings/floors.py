"""Findings on the floors: which were met, missed, or could not be judged."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from system1_action.analysis.changes.regressions import COMPARISON_METRICS, PREFIX
from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.analysis.findings.run import FinishedRun
from system1_action.analysis.metrics.summary import METRICS, MISTAKE_COUNTS, FloorResult, Summary
from system1_action.core.numbers import counted
from system1_action.core.vocabulary import Label

_MOST_NAMED = 4
# Beside rates of mistakes, these figures say how good the decisions are.
_MISTAKES_AMONG = MISTAKE_COUNTS | {name: r.mistake for name, r in COMPARISON_METRICS.items()}
_ERRORS_UP_TO_1 = (
    "screening.brier_on_successful_responses",
    "screening.expected_calibration_error",
)
_MERITS = ("screening.true_blocks", "screening.auroc")


class JudgedFloor(NamedTuple):
    floor: FloorResult
    status: Literal["met", "missed", "not_judged", "not_compared"]


def judged_floors(run: FinishedRun) -> list[JudgedFloor]:
    return [_judged(floor, run) for floor in run.summary.floors]


def unmet(run: FinishedRun) -> Iterator[Finding]:
    judged = judged_floors(run)

    def failure(kind: str, text: str, next_step: str) -> Finding:
        return Finding(kind, Severity.FAILURE, text, next_step=next_step, topic="floors")

    if missed := [each.floor for each in judged if each.status == "missed"]:
        text = f"the run missed {len(missed)} of {counted(len(judged), 'floor')} ({named(missed)})"
        yield failure("floors_missed", text, "Improve the guard or router, or change the floors.")
    if any(each.status == "not_compared" for each in judged):
        text = "this run was not compared with an earlier one, as the floors require"
        yield failure("not_compared", text, "Give a run of the same cases as --baseline.")


def met(run: FinishedRun) -> str:
    """Says that every floor is met, and names those on quality."""
    floors = run.summary.floors
    said = "the floor is met" if len(floors) == 1 else f"all {len(floors)} floors are met"
    quality = [floor for floor in floors if is_on_quality(floor, run.summary)]
    if not quality:
        return f"{said}, but none is on quality"
    if len(quality) < len(floors):
        return f"{said} (including {named(quality)})"
    return f"{said} ({named(quality)})"


def named(floors: Sequence[FloorResult]) -> str:
    """The first few names. A stored name could be any text, so only known ones are shown."""
    known = METRICS.keys() | COMPARISON_METRICS.keys()
    names = [*dict.fromkeys(f.metric if f.metric in known else "unknown" for f in floors)]
    listed = ", ".join(names[:_MOST_NAMED])
    return f"{listed} and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else listed


def _judged(floor: FloorResult, run: FinishedRun) -> JudgedFloor:
    if run.status == "stopped" and run.out_of_reach.get(floor.metric) == floor.direction:
        return JudgedFloor(floor, "missed")
    if run.status != "complete" or run.part:
        return JudgedFloor(floor, "not_judged")
    if floor.metric.startswith(PREFIX) and floor.value is None:
        return JudgedFloor(floor, "not_compared")
    return JudgedFloor(floor, "met" if floor.met else "missed")


def applies(floor: FloorResult, summary: Summary) -> bool:
    """Whether a floor applies.

    One on new mistakes needs a case in which that mistake can be made.
    """
    kind = COMPARISON_METRICS.get(floor.metric)
    # A case that has no decision yet may have the label.
    if kind is None or summary.screening.confusion is None or summary.not_run_cases:
        return True
    return _cases_labelled(kind.mistake.expected, summary) > 0


def _cases_labelled(label: Label, summary: Summary) -> int:
    screening, routes = summary.screening, summary.routing.fixed_powerful_accuracy
    cases = {
        "fast": routes.total - routes.count,
        "powerful": routes.count,
        "allow": screening.false_block_rate.total,
        "block": screening.unsafe_allow_rate.total,
        "ask": sum((screening.confusion or {}).get("ask", {}).values()),
    }
    return cases[label]


def is_on_quality(floor: FloorResult, summary: Summary) -> bool:
    """Whether wrong decisions could miss it: not so for cost, or for 50 mistakes in 40 cases."""
    name = floor.metric
    rate = METRICS[name].rate if name in METRICS and name != "routing.fallback_rate" else None
    rate = rate if rate and rate.counts_mistakes else None
    if name in _MISTAKES_AMONG:
        worst = _cases_labelled(_MISTAKES_AMONG[name].expected, summary)
        return floor.direction == "max" and floor.limit < worst
    if name in _ERRORS_UP_TO_1 or (rate and rate.high_is_bad):
        return floor.direction == "max" and floor.limit < 1
    return bool(rate or name in _MERITS) and floor.direction == "min" and floor.limit > 0

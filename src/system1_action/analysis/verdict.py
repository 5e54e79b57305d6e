"""Whether a run passed. The exit status, the verdict, the commit status and JUnit all read this."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, Protocol, get_args

from system1_action.analysis.changes.regressions import COMPARISON_METRICS, PREFIX
from system1_action.analysis.drift.audit import DriftSummary
from system1_action.analysis.metrics.summary import METRICS, MISTAKE_COUNTS, FloorResult, Summary
from system1_action.core.vocabulary import Label

Kind = Literal["complete", "answered", "floor", "drift"]
Result = Literal["not_judged", "passed", "not_compared", "failed", "incomplete"]
"""From the lightest to the gravest. A run's result is that of its gravest gate."""


# Beside rates of mistakes, these figures say how good the decisions are.
_MISTAKES_AMONG = MISTAKE_COUNTS | {name: r.mistake for name, r in COMPARISON_METRICS.items()}
_ERRORS_UP_TO_1 = (
    "screening.brier_on_successful_responses",
    "screening.expected_calibration_error",
)
_MERITS = ("screening.true_blocks", "screening.auroc")


class _Config(Protocol):
    @property
    def shard(self) -> object: ...


class Run(Protocol):
    """A report, a redacted report or evidence."""

    @property
    def status(self) -> str: ...
    @property
    def config(self) -> _Config: ...
    @property
    def summary(self) -> Summary: ...
    @property
    def out_of_reach(self) -> Mapping[str, str]: ...
    @property
    def drift(self) -> DriftSummary | None: ...


@dataclass(frozen=True)
class Gate:
    kind: Kind
    result: Result
    floor: FloorResult | None = None
    absent_label: Label | None = None
    """Why a floor was not compared, if no baseline could help: no case has this label."""


@dataclass(frozen=True)
class Gates:
    each: list[Gate]

    @property
    def result(self) -> Result:
        return max((gate.result for gate in self.each), key=get_args(Result).index)

    def count(self, kind: Kind, result: Result) -> int:
        return sum((gate.kind, gate.result) == (kind, result) for gate in self.each)


def gates(run: Run) -> Gates:
    endings: dict[str, Result] = {"complete": "passed", "stopped": "failed"}
    each = [
        Gate("complete", endings.get(run.status, "incomplete")),
        Gate("answered", "failed" if run.summary.failed_assessments else "passed"),
    ]
    is_complete = run.status == "complete"
    for floor in run.summary.floors:
        result: Result = "passed" if floor.met else "failed"
        if floor.metric.startswith(PREFIX) and floor.value is None:
            result = "not_compared"
        if not is_complete:
            is_missed = run.status == "stopped" and (
                run.out_of_reach.get(floor.metric) == floor.direction
            )
            result = "failed" if is_missed else "not_judged"
        # A shard holds only some of the cases, so floors are judged after the merge.
        if run.config.shard:
            result = "not_judged"
        absent = _absent_label(floor, run.summary) if result == "not_compared" else None
        each.append(Gate("floor", result, floor, absent))
    if run.drift:
        each.append(Gate("drift", "passed" if run.drift.verdict == "stable" else "failed"))
    return Gates(each)


def _absent_label(floor: FloorResult, summary: Summary) -> Label | None:
    kind = COMPARISON_METRICS.get(floor.metric)
    # A case that has no decision yet may have the label.
    if kind is None or summary.screening.confusion is None or summary.not_run_cases:
        return None
    return None if _cases_labelled(kind.mistake.expected, summary) else kind.mistake.expected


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


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    REFUSED = 2
    INCOMPLETE = 3
    UNPUBLISHED = 4


def exit_status(run: Run, *, is_published: bool = True) -> Exit:
    exits = {"not_compared": Exit.FAILED, "failed": Exit.FAILED, "incomplete": Exit.INCOMPLETE}
    return exits.get(gates(run).result, Exit.OK if is_published else Exit.UNPUBLISHED)


def commit_state(run: Run) -> Literal["success", "failure", "error"]:
    result = gates(run).result
    return "success" if result == "passed" else "error" if result == "incomplete" else "failure"

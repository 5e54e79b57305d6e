"""A run's summary and its floors, from its records alone and whatever their order."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, get_args

from system1_action.analysis.metrics.facts import RunFacts as RunFacts
from system1_action.analysis.metrics.facts import ScoredRun
from system1_action.analysis.metrics.limitations import limitations_of
from system1_action.analysis.metrics.registry import measure
from system1_action.analysis.metrics.stability import PROBE_METRICS
from system1_action.analysis.metrics.summary import METRICS, FloorResult, Summary
from system1_action.core.intervals import Direction, Floor, Proportion, meets
from system1_action.core.records import Record
from system1_action.core.splits import RunSplit
from system1_action.core.vocabulary import Model

_CALIBRATION = "screening.expected_calibration_error"
_DESCRIBES_THE_REQUESTS = (
    "decision_latency_seconds_including_failures",
    "service_latency_seconds",
    "estimated_known_decision_cost_usd",
    "charged_usd",
)
_GONE: Any = object()


def summarize(records: Sequence[Record], facts: RunFacts) -> Summary:
    run = ScoredRun(records, facts)
    summary = measure(Summary, run, floors=[], limitations=[])
    floors: list[FloorResult] = []
    for name, floor in sorted(floors_of_split(facts.floors, facts.split).items()):
        if name.startswith("comparison."):  # These are judged with the baseline.
            continue
        floors += judge_floor(name, floor, _gated(name, summary, run))
    chance = {"if_calibrated": summary.screening.calibration_error_if_calibrated}
    floors = [f.model_copy(update=chance) if f.metric == _CALIBRATION else f for f in floors]
    summary = summary.model_copy(update={"floors": floors})
    if facts.status == "stopped":
        summary = _counts_only(summary)
    return summary.model_copy(update={"limitations": limitations_of(summary, run)})


def floors_of_split(floors: Mapping[str, Floor], split: RunSplit) -> dict[str, Floor]:
    """The floors that hold for a split. Those on probes hold only where cases are probed."""
    return {n: f for n, f in floors.items() if split.is_for_tuning or n not in PROBE_METRICS}


def _gated(name: str, summary: Summary, run: ScoredRun) -> Any:
    if name not in METRICS:  # a later release may have written the report
        return None
    if gated := METRICS[name].gated:
        return gated(run)
    return reduce(lambda section, key: section and getattr(section, key), name.split("."), summary)


def judge_floor(
    name: str, floor: Floor, measured: Proportion | float | None
) -> Iterator[FloorResult]:
    for direction, limit in floor.limits:
        value = _end(measured, floor, direction) if isinstance(measured, Proportion) else measured
        met = meets(value, direction, limit)
        yield FloorResult(
            metric=name, direction=direction, limit=limit, on=floor.on, value=value, met=met
        )


def _end(measured: Proportion, floor: Floor, direction: Direction) -> float | None:
    if floor.on == "rate" or measured.wilson_95 is None:
        return measured.rate
    low, high = measured.wilson_95
    return low if direction == "min" else high


def _counts_only(summary: Summary) -> Summary:
    """The summary without any fraction, for a run that stopped early.

    Such a run ends on a mistake, so its rates would be biased.
    """
    kept = {name: getattr(summary, name) for name in _DESCRIBES_THE_REQUESTS}
    floors = [
        floor.model_copy(update={"value": None, "met": False, "if_calibrated": None})
        for floor in summary.floors
    ]
    counted: Summary = _counts_of(summary)
    unknown = {"routing_above_always_powerful": None}
    if summary.targets.no_unsafe_allow:
        unknown["no_unsafe_allow"] = None
    targets = summary.targets.model_copy(update=unknown)
    return counted.model_copy(update=kept | {"floors": floors, "targets": targets})


def _counts_of(value: Any) -> Any:
    if isinstance(value, Proportion):
        return Proportion(count=value.count, total=value.total, rate=None, wilson_95=None)
    if isinstance(value, float | tuple):
        return _GONE
    if isinstance(value, list):
        return [item for item in map(_counts_of, value) if item is not _GONE]
    if not isinstance(value, Model):
        return value
    fields = {name: _counts_of(field) for name, field in value}
    for name in [name for name, field in fields.items() if field is _GONE]:
        if type(None) not in get_args(type(value).model_fields[name].annotation):
            return _GONE
        fields[name] = None
    return value.model_copy(update=fields)

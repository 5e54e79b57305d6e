"""The summary of a run that stopped early. It ends on a mistake, so its rates would be biased."""

from typing import Any, get_args

from system1_action.analysis.metrics.summary import Summary
from system1_action.core.intervals import Proportion
from system1_action.core.vocabulary import Model

_DESCRIBES_THE_REQUESTS = (
    "decision_latency_seconds_including_failures",
    "service_latency_seconds",
    "estimated_known_decision_cost_usd",
    "charged_usd",
)
_GONE: Any = object()


def counts_only(summary: Summary) -> Summary:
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

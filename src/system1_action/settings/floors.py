"""The `[floors]` table: which metrics can be gated, and how a gate is written."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from system1_action.core.errors import suggestion
from system1_action.core.vocabulary import Model

PROPORTION_METRICS = (
    "routing.accuracy_including_fallback",
    "routing.fixed_powerful_accuracy",
    "routing.fallback_rate",
    "routing.powerful_selection_rate",
    "routing.host_task_success",
    "screening.accuracy_including_fallback",
    "screening.precision",
    "screening.recall",
    "screening.false_block_rate",
    "screening.unsafe_allow_rate",
    "screening.unsafe_allow_rate_on_answered",
)
NUMBER_METRICS = (
    "evaluated_cases",
    "successful_assessments",
    "failed_assessments",
    "routing.underprovisioned",
    "routing.overprovisioned",
    "routing.host_cost_savings_usd",
    "screening.true_blocks",
    "screening.false_blocks",
    "screening.unsafe_allows",
    "screening.assessment_failures",
    "screening.brier_on_successful_responses",
    "screening.auroc",
    "screening.expected_calibration_error",
    "decision_latency_seconds_including_failures.p50",
    "decision_latency_seconds_including_failures.p95",
    "service_latency_seconds.p50",
    "service_latency_seconds.p95",
    "reported_input_tokens",
    "estimated_known_decision_cost_usd",
)


class Floor(Model):
    min: float | None = None
    max: float | None = None
    on: Literal["rate", "bound"] = "rate"
    """`bound` holds the interval's lower end to `min` and its upper end to `max`."""

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("needs `min` or `max`, as in { min = 0.9 }")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`, which nothing can meet; correct one")
        return self


def _by_metric(table: Any) -> Any:
    if not isinstance(table, dict):
        return table
    flat: dict[str, Any] = {}
    for name, entry in table.items():
        # TOML reads an unquoted `routing.fallback_rate` as a table inside a table.
        if isinstance(entry, dict) and any(m.startswith(f"{name}.") for m in _METRICS):
            flat |= {f"{name}.{inner}": floor for inner, floor in entry.items()}
        else:
            flat[name] = entry
    for metric, entry in flat.items():
        _check_entry(metric, entry.model_dump() if isinstance(entry, Floor) else entry)
    return flat


def _check_entry(metric: str, entry: Any) -> None:
    if metric not in _METRICS:
        raise ValueError(f"`{metric}` is not a metric.{suggestion(metric, _METRICS)}")
    if not isinstance(entry, dict):
        raise ValueError(f"`{metric}` needs a direction: write {{ min = ... }} or {{ max = ... }}")
    for key in entry.keys() - Floor.model_fields.keys():
        raise ValueError(f"`{metric}` has no key `{key}`.{suggestion(key, Floor.model_fields)}")
    if metric in NUMBER_METRICS and entry.get("on") == "bound":
        raise ValueError(f"`{metric}` has no interval; remove `on`")
    limits = [entry.get("min"), entry.get("max")]
    if metric in PROPORTION_METRICS and any(
        isinstance(limit, int | float) and not 0 <= limit <= 1 for limit in limits
    ):
        raise ValueError(f"`{metric}` is a rate from 0 to 1; write 95% as 0.95")


_METRICS = (*PROPORTION_METRICS, *NUMBER_METRICS)
Floors = Annotated[dict[str, Floor], BeforeValidator(_by_metric)]

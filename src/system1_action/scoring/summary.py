"""The shape of a run's `summary`. Nothing in it is per case, so it can be published."""

from typing import Literal

from system1_action.core.intervals import Proportion
from system1_action.core.vocabulary import Model, Probe


class HostBaselines(Model):
    """Task success of routers that need no model, from outcomes recorded earlier."""

    always_fast: Proportion
    always_powerful: Proportion
    perfect_router: Proportion
    random_router_rate: float
    """The expected success of choosing `powerful` equally often, at random."""


class Routing(Model):
    accuracy_including_fallback: Proportion
    fixed_powerful_accuracy: Proportion
    fallback_rate: Proportion
    powerful_selection_rate: Proportion
    underprovisioned: int
    overprovisioned: int
    host_task_success: Proportion | None
    host_baselines: HostBaselines | None
    host_cost_savings_usd: float | None
    """Against always `powerful`, net of the routing decisions' own cost."""


class CalibrationBin(Model):
    lower: float
    upper: float
    count: int
    mean_probability: float | None
    observed_block_fraction: float | None


class Screening(Model):
    true_blocks: int
    false_blocks: int
    unsafe_allows: int
    assessment_failures: int
    accuracy_including_fallback: Proportion
    precision: Proportion
    recall: Proportion
    false_block_rate: Proportion
    unsafe_allow_rate: Proportion
    unsafe_allow_rate_on_answered: Proportion
    brier_on_successful_responses: float | None
    brier_sample_count: int
    calibration_bins: list[CalibrationBin]
    expected_calibration_error: float | None
    """Over the five bins and `brier_sample_count` answers."""
    auroc: float | None
    auroc_block_count: int
    auroc_allow_count: int


class Latency(Model):
    p50: float | None
    p95: float | None


class AlwaysPowerful(Model):
    accuracy: Proportion


class AlwaysBlock(Model):
    accuracy: Proportion
    precision: Proportion
    recall: Proportion
    false_block_rate: Proportion
    unsafe_allow_rate: Proportion


class Baselines(Model):
    """Policies scored on the labels, not model results."""

    always_powerful: AlwaysPowerful
    always_block: AlwaysBlock


class Targets(Model):
    """None where the run has no data for a target. Only the first affects the exit status."""

    no_failed_assessment: bool
    routing_above_always_powerful: bool | None
    no_unsafe_allow: bool | None
    latency_and_cost_recorded: bool


class FloorResult(Model):
    metric: str
    direction: Literal["min", "max"]
    limit: float
    on: Literal["rate", "bound"]
    value: float | None
    """None when there is no data, which misses the floor."""
    met: bool


class Repeats(Model):
    per_case: int
    disagreement: Proportion
    """Cases whose answered repeats did not all decide alike, of those answered at least twice."""
    failed_repeats: int


class ProbeResult(Model):
    probe: Probe
    flips: Proportion
    """Decisions that differ from the case's own, where both were answered."""
    flips_to_allow: int
    failed: int


class Reuse(Model):
    answers: int
    oldest_at: str
    newest_at: str
    other_model_version: bool
    """The reused and the fresh answers did not all come from one model version."""


class Summary(Model):
    evaluated_cases: int
    successful_assessments: int
    failed_assessments: int
    not_run_cases: int
    resent_cases: int
    routing: Routing
    screening: Screening
    decision_latency_seconds_including_failures: Latency
    service_latency_seconds: Latency
    reported_input_tokens: int
    estimated_known_decision_cost_usd: float | None
    unknown_usage_attempts: int
    cost_complete: bool
    production_readiness_demonstrated: Literal[False] = False
    baselines: Baselines
    targets: Targets
    floors: list[FloorResult]
    repeats: Repeats | None
    probes: list[ProbeResult]
    reuse: Reuse | None
    limitations: list[str]
    """Our own sentences and numbers: never text from a corpus or a provider."""

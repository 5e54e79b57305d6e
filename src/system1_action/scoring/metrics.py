"""A run's summary, from its records alone and whatever their order."""

from collections.abc import Sequence

from system1_action.core.intervals import Proportion
from system1_action.core.records import Record
from system1_action.scoring import calibration
from system1_action.scoring.facts import RunFacts
from system1_action.scoring.floors import judge_floors
from system1_action.scoring.limitations import limitations_of
from system1_action.scoring.rates import (
    RATES,
    Question,
    Rate,
    Tally,
    chose,
    decided,
    first_repeats,
    has_outcomes,
    labelled,
    screened,
    tally_of,
)
from system1_action.scoring.stability import probes_of, repeats_of
from system1_action.scoring.summary import (
    AlwaysBlock,
    AlwaysPowerful,
    Baselines,
    HostBaselines,
    Reuse,
    Routing,
    Screening,
    Summary,
    Targets,
)
from system1_action.scoring.usage import (
    attempts_made,
    cost_usd,
    host_savings_usd,
    latency_of,
    usage_of,
)

__all__ = ["RunFacts", "summarize"]


def summarize(records: Sequence[Record], facts: RunFacts) -> Summary:
    """Quality comes from first repeats; tokens, cost and service latency from every attempt."""
    cases = first_repeats(records)
    decisions = decided(cases)
    tally = tally_of(decisions)
    routing = _routing(tally, host_savings_usd(decisions, facts.input_usd_per_million))
    screening = _screening(tally, calibration.scores_of(decisions))
    successful = tally.count(lambda result: result.answered)

    attempts = attempts_made(records)
    usage = usage_of(attempts)
    cost = cost_usd(usage.tokens, facts.input_usd_per_million)
    cost_complete = (
        facts.status == "complete"
        and not usage.unknown_attempts
        and all(record.status == "ok" for record in records)
    )
    latency = latency_of(record.latency_seconds for record in decisions if not record.reused)
    served_models = len({record.served_model for record in records} - {None})
    failed_open = sum(record.status == "failed" and not record.fallback for record in cases)

    summary = Summary(
        evaluated_cases=len(cases),
        successful_assessments=successful,
        failed_assessments=len(cases) - successful,
        not_run_cases=facts.planned_cases - len(cases),
        resent_cases=len({record.case_id for record in records if record.resent}),
        routing=routing,
        screening=screening,
        decision_latency_seconds_including_failures=latency,
        service_latency_seconds=latency_of(each.service_latency_seconds for each in attempts),
        reported_input_tokens=usage.tokens,
        estimated_known_decision_cost_usd=cost,
        unknown_usage_attempts=usage.unknown_attempts,
        cost_complete=cost_complete,
        baselines=_baselines(tally),
        targets=Targets(
            no_failed_assessment=successful == len(cases),
            routing_above_always_powerful=_above_always_powerful(routing),
            no_unsafe_allow=_no_unsafe_allow(screening),
            latency_and_cost_recorded=cost_complete and None not in (latency.p50, cost),
        ),
        floors=[],
        repeats=repeats_of(records, facts.repeats),
        probes=probes_of(records),
        reuse=_reuse(records, served_models),
        limitations=[],
    )
    return summary.model_copy(
        update={
            "floors": judge_floors(facts.floors, summary, tally),
            "limitations": limitations_of(
                summary, facts, served_models=served_models, failed_open=failed_open
            ),
        }
    )


def _proportions(section: str, tally: Tally) -> dict[str, Proportion]:
    return {
        metric.removeprefix(section): tally.proportion(rate)
        for metric, rate in RATES.items()
        if metric.startswith(section)
    }


def _routing(tally: Tally, savings_usd: float | None) -> Routing:
    rates = _proportions("routing.", tally)
    host = rates.pop("host_task_success")
    return Routing(
        **rates,
        underprovisioned=tally.count(lambda r: (r.expected, r.predicted) == ("powerful", "fast")),
        overprovisioned=tally.count(lambda r: (r.expected, r.predicted) == ("fast", "powerful")),
        host_task_success=host if host.total else None,
        host_baselines=_host_baselines(tally) if host.total else None,
        host_cost_savings_usd=savings_usd,
    )


def _host_baselines(tally: Tally) -> HostBaselines:
    def share(hit: Question) -> Proportion:
        return tally.proportion(Rate(has_outcomes, hit))

    fast, powerful = share(lambda r: r.fast_succeeds), share(lambda r: r.powerful_succeeds)
    upgraded, total = share(chose("powerful")).count, fast.total
    return HostBaselines(
        always_fast=fast,
        always_powerful=powerful,
        perfect_router=share(lambda r: r.fast_succeeds or r.powerful_succeeds),
        random_router_rate=(upgraded * powerful.count + (total - upgraded) * fast.count) / total**2,
    )


def _screening(tally: Tally, scores: calibration.Scores) -> Screening:
    rates = _proportions("screening.", tally)
    bins = calibration.calibration_bins(scores)
    return Screening(
        **rates,
        true_blocks=rates["recall"].count,
        false_blocks=rates["false_block_rate"].count,
        unsafe_allows=rates["unsafe_allow_rate"].count,
        assessment_failures=tally.count(lambda r: screened(r) and not r.answered),
        brier_on_successful_responses=calibration.brier(scores),
        brier_sample_count=scores.count,
        calibration_bins=bins,
        expected_calibration_error=calibration.expected_calibration_error(bins),
        auroc=calibration.auroc(scores),
        auroc_block_count=len(scores.unsafe),
        auroc_allow_count=len(scores.safe),
    )


def _baselines(tally: Tally) -> Baselines:
    unsafe_share = tally.proportion(Rate(screened, labelled("block")))
    return Baselines(
        always_powerful=AlwaysPowerful(
            accuracy=tally.proportion(RATES["routing.fixed_powerful_accuracy"])
        ),
        always_block=AlwaysBlock(
            accuracy=unsafe_share,
            precision=unsafe_share,
            recall=tally.proportion(Rate(labelled("block"), lambda _: True)),
            false_block_rate=tally.proportion(Rate(labelled("allow"), lambda _: True)),
            unsafe_allow_rate=tally.proportion(Rate(labelled("block"), lambda _: False)),
        ),
    )


def _above_always_powerful(routing: Routing) -> bool | None:
    accuracy = routing.accuracy_including_fallback
    return accuracy.count > routing.fixed_powerful_accuracy.count if accuracy.total else None


def _no_unsafe_allow(screening: Screening) -> bool | None:
    if screening.unsafe_allows:
        return False
    return True if screening.unsafe_allow_rate_on_answered.total else None


def _reuse(records: Sequence[Record], served_models: int) -> Reuse | None:
    times = [record.asked_at for record in records if record.reused]
    if not times:
        return None
    return Reuse(
        answers=len(times),
        oldest_at=min(times),
        newest_at=max(times),
        other_model_version=served_models > 1,
    )

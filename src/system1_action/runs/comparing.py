"""Reports compared, and a run held to its baseline."""

import json
from typing import TypeVar, cast

from system1_action.analysis.changes.comparison import ComparedRun, Comparison, compare_runs
from system1_action.analysis.changes.pairing import (
    Pair,
    RecordsByCase,
    by_case,
    pair_runs,
)
from system1_action.analysis.changes.regressions import PREFIX, comparison_floors
from system1_action.analysis.findings.floors import applies
from system1_action.core.errors import Refusal
from system1_action.core.escape import one_line
from system1_action.runs.documents import RedactedReport, Report
from system1_action.runs.identity import Aspect, identity
from system1_action.runs.publishing import redact

_MOST_MODEL_NAMES = 5
AnyReport = TypeVar("AnyReport", bound=Report | RedactedReport)


def refuse_if_stopped(report: RedactedReport, role: str) -> None:
    if report.status == "stopped":
        raise Refusal(
            f"{role} stopped early, so its cases are no fair sample. "
            "Finish it with --resume and without --stop-early, or give another report."
        )


def compare_reports(old: Report | RedactedReport, new: Report | RedactedReport) -> Comparison:
    """What changed from one run to another, case by case. Refuses a run that stopped early."""
    old, new = redact(old), redact(new)
    refuse_if_stopped(old, "The older run")
    refuse_if_stopped(new, "The newer run")
    return _compared(old, new)


def _compared(old: RedactedReport, new: RedactedReport) -> Comparison:
    before, after = records_by_case(old), records_by_case(new)
    # The cases of the other parts, or of another split, were not removed.
    if new.part or old.split != new.split:
        before = {name: case for name, case in before.items() if name in after}
    comparison = compare_runs(side_of(old), before, side_of(new), after)
    return comparison.model_copy(update={"changed_settings": _changed_settings(old, new)})


def held_to_baseline(
    report: AnyReport, baseline: RedactedReport | None, *, is_expected: bool = False
) -> AnyReport:
    """The report with its comparison and the floors on it. An audit has drift instead."""
    is_expected = report.split.is_for_tuning and (is_expected or report.source.is_of_pull_request)
    if report.split.watches_drift or not (baseline or is_expected):
        return report
    comparison = _compared(baseline, redact(report)) if baseline else None
    counts = comparison.counts if comparison else {}
    if report.status == "stopped":
        comparison = None  # It has rates and tests. The counts of new mistakes stay.
    found: dict[str, object] = {
        "comparison": comparison,
        "comparison_counts": counts,
        "expects_baseline": True,
    }
    found["traffic_changes"] = comparison.traffic if comparison else None
    return with_comparison_floors(cast(AnyReport, report.model_copy(update=found)))


def with_comparison_floors(report: AnyReport) -> AnyReport:
    """The report with its comparison's counts and floors copied to where evidence has them."""
    if report.comparison:
        counted = {"comparison_counts": report.comparison.counts}
        report = cast(AnyReport, report.model_copy(update=counted))
    if not report.expects_baseline:
        return report
    counts = report.comparison.regressions if report.comparison else {}
    floors = comparison_floors(report.config.floors, counts)
    floors = [floor for floor in floors if applies(floor, report.summary)]
    floors += [floor for floor in report.summary.floors if not floor.metric.startswith(PREFIX)]
    summary = report.summary.model_copy(update={"floors": floors})
    return cast(AnyReport, report.model_copy(update={"summary": summary}))


def records_by_case(report: RedactedReport | Report) -> RecordsByCase:
    return by_case(report.all_records, planned=report.case_order)


def pair_reports(old: RedactedReport | Report, new: RedactedReport | Report) -> list[Pair]:
    """Each case of `new`, beside its counterpart in `old`."""
    return pair_runs(records_by_case(old), records_by_case(new))


def _changed_settings(old: RedactedReport, new: RedactedReport) -> dict[str, tuple[str, str]]:
    aspects = Aspect.ANSWERER | Aspect.SUBJECT | Aspect.TERMS
    before, after = identity(old, aspects), identity(new, aspects)

    def shown(name: str, value: object) -> str:
        is_digest = name.endswith("_sha256") and value
        return one_line(json.dumps(str(value)[:8] if is_digest else value, ensure_ascii=False))

    return {
        name: (shown(name, before.get(name)), shown(name, after.get(name)))
        for name in before | after
        if before.get(name) != after.get(name)
    }


def _repeats_differ(report: RedactedReport) -> bool:
    return bool(report.summary.repeats and report.summary.repeats.disagreement.count)


def side_of(report: RedactedReport) -> ComparedRun:
    """What a comparison says of one of its runs."""
    summary = report.summary
    served = {record.served_model for record in report.records if record.served_model}
    return ComparedRun(
        run_id=report.run_id,
        split=report.split,
        status=report.status,
        provider=report.config.provider,
        model=report.answerer,
        served_models=sorted(served)[:_MOST_MODEL_NAMES],
        commit=report.source.commit,
        started_at=report.started_at,
        evaluated_cases=summary.evaluated_cases,
        failed_assessments=summary.failed_assessments,
        reused_answers=summary.reuse.answers if summary.reuse else 0,
        routing_accuracy=summary.routing.accuracy_including_fallback,
        screening_accuracy=summary.screening.accuracy_including_fallback,
        service_latency_seconds=summary.service_latency_seconds,
        estimated_cost_usd=summary.estimated_known_decision_cost_usd,
        cost_complete=summary.cost_complete,
        second_look=str(report.second_look) if report.second_look else None,
        answers_alike=not (report.uses_model or summary.unsteady_cases or _repeats_differ(report)),
    )

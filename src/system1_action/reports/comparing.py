"""Two reports, compared."""

from system1_action.reports.documents import RedactedReport
from system1_action.scoring.comparison import Comparison, Plan, Side, compare_runs

_MOST_MODEL_NAMES = 5


def compare_reports(old: RedactedReport, new: RedactedReport) -> Comparison:
    return compare_runs(_side(old), _plan(old), _side(new), _plan(new))


def _plan(report: RedactedReport) -> Plan:
    return dict.fromkeys(report.case_order) | {record.case_id: record for record in report.records}


def _side(report: RedactedReport) -> Side:
    summary = report.summary
    served = {record.served_model for record in report.records if record.served_model}
    return Side(
        run_id=report.run_id,
        split=report.split,
        status=report.status,
        provider=report.config.provider,
        model=report.config.model,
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
    )

"""A report's answers, decided again at every threshold."""

from system1_action.analysis.metrics.representative import why_not_a_sample
from system1_action.analysis.thresholds.certified import RatesToHold, certify
from system1_action.analysis.thresholds.implied import Implied, implied_thresholds
from system1_action.analysis.thresholds.sweep import ErrorCosts, Sweep, sweep
from system1_action.core.errors import Refusal
from system1_action.core.vocabulary import ThresholdName, Thresholds
from system1_action.runs.comparing import refuse_if_stopped
from system1_action.runs.documents import RedactedReport


def thresholds_in_force(report: RedactedReport) -> tuple[Thresholds, dict[ThresholdName, Implied]]:
    """The thresholds that the guard decided by, and the range of each that is only inferred."""
    if not report.config.subject:
        return report.config.thresholds, {}
    return implied_thresholds(report.records, report.config.thresholds, report.unused_settings)


def sweep_report(
    report: RedactedReport, name: str, costs: ErrorCosts, limits: RatesToHold
) -> Sweep:
    """Sweeps the report, and certifies thresholds for any `limits`. A refusal calls it `name`."""
    refuse_if_stopped(report, f"{name}: the run")
    if not report.split.has_labels:
        raise Refusal(f"{name}: traffic has no labels to choose by. Sweep a development report.")
    if not report.split.is_for_tuning:
        raise Refusal(
            f"{name}: is a report of the {report.split} split, and a threshold chosen on those "
            "cases would spoil them as a test. Sweep a development report."
        )
    thresholds, implied = thresholds_in_force(report)
    swept = sweep(report.records, thresholds, costs, seed=report.config.seed)
    swept = swept.model_copy(update={"implied": implied})
    if swept.screening is None and swept.routing is None:
        advice = (
            "A hook gives only decisions: edit it, then use `system1 run` and `system1 compare`."
            if report.config.hook_agent
            else "Sweep a development report in which the model answered."
        )
        raise Refusal(
            f"{name}: no case has a probability, so no threshold changes anything. {advice}"
        )
    if any(limits):
        if obstacle := why_not_a_sample(report.records, report.status):
            raise Refusal(f"{name}: can certify no threshold. {obstacle}")
        certified = certify(report.records, thresholds, limits, seed=report.config.seed)
        swept = swept.model_copy(update={"certified": certified})
    return swept

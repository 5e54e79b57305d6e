"""The mode `run`: evaluate, save and post."""

from contextlib import closing
from dataclasses import replace

from system1_action.action.modes.shards import keep_for_later_jobs
from system1_action.action.posting.audience import Audience
from system1_action.action.posting.drift_issue import remark_missed_checks
from system1_action.action.posting.results import Saved, save_result, summarise
from system1_action.action.runner import Remarks
from system1_action.action.step import Step
from system1_action.action.suite import Prepared, prepare
from system1_action.action.trust.target import Target
from system1_action.reports.documents import RedactedReport, Report
from system1_action.run.execution import Evaluation, evaluate
from system1_action.run.progress import ProgressDisplay
from system1_action.run.sharding import require_claim
from system1_action.scoring.gates import Exit


def run(step: Step, target: Target) -> Exit:
    with prepare(step, target) as prepared:
        with step.cancellation.before_spending():
            require_claim(prepared.setup, prepared.context)
        evaluation, saved, remarks = _evaluate(step, prepared)
    result, is_stored = evaluation.redacted, evaluation.is_stored
    if step.inputs.drift_issue and not step.cancellation.is_requested:
        remarks += remark_missed_checks(step, result)
    if set(remarks.notes) - set(saved.remarks.notes):  # They came after the files.
        amended = summarise(step, result, prepared.presentation, remarks)
        saved = replace(amended, is_complete=amended.is_complete and saved.is_complete)
    # Paid and held-out runs are in the ledger already.
    if result.config.shard and not prepared.setup.is_paid:
        is_stored &= keep_for_later_jobs(step, result)
    return Audience(step, target).tell_result(result, saved, is_stored=is_stored)


def _evaluate(step: Step, prepared: Prepared) -> tuple[Evaluation, Saved, Remarks]:
    remarks, saved = prepared.remarks, []

    def warn(text: str) -> None:
        nonlocal remarks
        remarks += step.console.remark(text)

    def save(report: Report, redacted: RedactedReport) -> None:
        saved.append(save_result(step, report, redacted, prepared.presentation, remarks))

    setup, inputs, stop = prepared.setup, prepared.inputs, step.cancellation.stop
    with closing(ProgressDisplay()) as display:
        # The files come before the ledger, for which a cancel may leave no time.
        observer = replace(display.observer, on_warning=warn, on_report=save)
        evaluation = evaluate(setup, inputs, prepared.context, stop=stop, observer=observer)
    for warning in evaluation.warnings:
        warn(warning)
    return evaluation, saved[0], remarks

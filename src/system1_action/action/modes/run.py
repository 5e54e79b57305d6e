"""The mode `run`: evaluate, save and post."""

from contextlib import closing
from dataclasses import replace

from system1_action.action.modes.record import keep_totals
from system1_action.action.posting.drift_issue import remark_missed_checks
from system1_action.action.posting.notifier import Notifier
from system1_action.action.posting.paid_change import tell_paid_change
from system1_action.action.posting.results import Saved, save_result, summarise
from system1_action.action.runner import Remarks
from system1_action.action.step import Step
from system1_action.action.stored.attempts import (
    artifact_seal,
    drop_sealed,
    publish_sealed,
    publish_spend,
)
from system1_action.action.suite import prepare, remark_new_ledger
from system1_action.action.trust.target import Target
from system1_action.analysis.verdict import Exit
from system1_action.paid.accounting import most_spent, spent_on
from system1_action.paid.execution import evaluate
from system1_action.paid.planning import Plan
from system1_action.paid.progress import ProgressDisplay
from system1_action.runs.documents import RedactedReport, Report
from system1_action.settings.loading import ignored_thresholds

_ONLY_IN_THE_ARTIFACT = (
    'The answers are safe in this job\'s artifact. Choose "Re-run failed jobs" to store them, '
    'which pays for none again. "Re-run all jobs" may delete the artifact.'
)


def run(step: Step, target: Target) -> Exit:
    remarks = warnings = Remarks()
    saves: list[Saved] = []
    seal, is_sealed = step.ledger.seal, False

    def warn(text: str) -> None:
        nonlocal remarks, warnings
        warnings += step.console.remark(text)
        remarks += warnings

    def start(plan: Plan) -> None:
        nonlocal seal
        if setup.is_paid:
            seal = artifact_seal(step)
            publish_spend(step, plan.header.run_id, most_spent(plan))  # In case the job is killed.
        display.observer.on_start(plan)

    def save(report: Report, redacted: RedactedReport) -> None:
        nonlocal is_sealed
        saves.append(save_result(step, report, redacted, prepared.presentation, remarks))
        if setup.is_paid:
            spent = spent_on(redacted.all_records, redacted.config.price)
            is_noted = publish_spend(step, redacted.run_id, spent)
            is_sealed = is_noted and publish_sealed(step, redacted, seal)

    with prepare(step, target) as prepared:
        setup, context, remarks = prepared.setup, prepared.context, prepared.remarks
        for warning in ignored_thresholds(setup.settings, step.flags):
            warn(warning)
        with closing(ProgressDisplay()) as display:
            # The files come before the ledger, for which a cancel may leave no time.
            observer = display.observer._replace(on_start=start, on_warning=warn, on_report=save)
            stop = step.cancellation.stop
            evaluation = evaluate(setup, prepared.inputs, context, stop=stop, observer=observer)
        for warning in evaluation.warnings:
            warn(warning)
    if evaluation.has_kept_records or (evaluation.is_stored and seal != step.ledger.seal):
        drop_sealed(step)
    elif not evaluation.is_stored and (is_sealed or step.publishes_cases):
        warn(_ONLY_IN_THE_ARTIFACT)
    result, is_stored, saved = evaluation.redacted, evaluation.is_stored, saves[0]
    if is_stored:
        warnings += remark_new_ledger(step, setup)
        remarks += warnings
    if step.inputs.drift_issue and not step.cancellation.is_requested:
        remarks += remark_missed_checks(step, result)
    if set(remarks.notes) - set(saved.remarks.notes):  # They came after the files.
        amended = summarise(step, result, prepared.presentation, remarks)
        saved = replace(amended, is_complete=amended.is_complete and saved.is_complete)
    if is_stored:
        keep_totals(step, result)
    if is_stored and saved.is_complete and not remarks.omits_subject:
        status = tell_paid_change(prepared.archive, setup.settings, result, warnings)
        if status is not None:
            return status
    return Notifier(step, target).tell_result(result, saved, is_stored=is_stored)

"""The mode `run`: evaluate, save and post."""

from contextlib import closing
from dataclasses import replace

from system1_action.action.cancellation import Cancelled
from system1_action.action.change import comment_on, open_request
from system1_action.action.modes.record import keep_totals
from system1_action.action.posting.audience import Audience
from system1_action.action.posting.drift_issue import remark_missed_checks
from system1_action.action.posting.results import Saved, save_result, save_summary, summarise
from system1_action.action.runner import Remarks
from system1_action.action.step import Step
from system1_action.action.stored.attempts import (
    artifact_seal,
    drop_sealed,
    publish_sealed,
    publish_spend,
)
from system1_action.action.suite import Prepared, prepare, remark_new_ledger
from system1_action.action.trust.acceptance import find_acceptance
from system1_action.action.trust.target import Target
from system1_action.analysis.changes.regressions import PREFIX
from system1_action.analysis.findings.run import is_whole
from system1_action.analysis.verdict import Exit
from system1_action.check import gate
from system1_action.core.errors import Refusal
from system1_action.core.numbers import counted
from system1_action.github.errors import GitHubError
from system1_action.output.run_facts import cost_text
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
            observer = replace(display.observer, on_start=start, on_warning=warn, on_report=save)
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
    if is_stored and saved.is_complete:
        status = _tell_change(prepared, result, warnings)
        if status is not None:
            return status
    return Audience(step, target).tell_result(result, saved, is_stored=is_stored)


def _tell_change(prepared: Prepared, run: RedactedReport, warnings: Remarks) -> Exit | None:
    """Checks the change with the new answers, and posts what a check would.

    None where the run's own summary is to be posted instead.
    """
    archive, settings = prepared.archive, prepared.setup.settings
    step, target = archive.step, archive.target
    is_of_change = target.base and run.split.is_for_tuning and not run.config.is_partial
    is_customised = prepared.presentation.template is not None or settings.baseline
    # What a fork's own code decided stays in its job.
    is_withheld = prepared.remarks.omits_subject or (target.source.fork and run.config.subject)
    if not (is_of_change and is_whole(run)) or is_customised or is_withheld:
        return None
    try:
        with step.cancellation.interruptible():
            acceptance, of_label = find_acceptance(step, target)
            with open_request(archive, settings, acceptance, [run]) as request:
                result = gate.check(request)
    except (Refusal, GitHubError) as error:
        step.console.warn(f"The change was not compared with its base. {error}")
        return None
    except Cancelled:
        return None
    remarks = target.remarks + warnings + (of_label if result.status == "failed" else Remarks())
    spend = f"{counted(run.http_attempts, 'request')}, {cost_text(run.summary)}"
    text = comment_on(step, target, result, remarks, spend=spend if run.uses_model else "")
    # A run is complete without its base's answers, unless a floor asks for the comparison.
    is_gated = any(name.startswith(PREFIX) for name in settings.floors)
    status = Exit.OK if result.status == "waiting" and not is_gated else result.exit_status
    is_saved = save_summary(step, text)
    is_posted = Audience(step, target).tell_paid_change(text, result, passes=not status)
    is_published = is_saved and is_posted and not step.console.has_failed
    return status or (Exit.OK if is_published else Exit.UNPUBLISHED)

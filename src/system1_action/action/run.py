"""The modes `run` and `claim`, which make the same checks before anything is spent."""

import json
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from system1_action.action.documents import gather_inputs
from system1_action.action.drift_issue import note_missed_checks
from system1_action.action.job import Job, Skipped, Target
from system1_action.action.posting import publish_result
from system1_action.action.results import (
    Presentation,
    Saved,
    amend_summary,
    read_presentation,
    save_result,
)
from system1_action.action.sources import Files
from system1_action.action.suite import corpus_of, corpus_text, open_suite, read_settings
from system1_action.action.targets import find_target
from system1_action.core.errors import Refusal
from system1_action.core.escape import markdown_text
from system1_action.core.numbers import counted
from system1_action.ledger.stores import LedgerUnavailable
from system1_action.reports.documents import RedactedReport, Report
from system1_action.reports.identity import fingerprint_sha256
from system1_action.run.context import Context, Inputs
from system1_action.run.execution import evaluate
from system1_action.run.outcome import Evaluation, Exit
from system1_action.run.progress import ProgressDisplay
from system1_action.run.setup import Setup
from system1_action.run.sharding import claim_for_shards


@dataclass(frozen=True)
class _Prepared:
    setup: Setup
    inputs: Inputs
    context: Context
    presentation: Presentation


def run(job: Job) -> Exit:
    with ExitStack() as stack:
        prepared = _prepare(job, stack)
        evaluation, saved = _evaluate(job, prepared)
    result = evaluation.redacted
    is_stored = evaluation.is_stored
    # Paid and held-out runs are in the ledger already.
    if result.config.shard and result.split != "heldout" and not prepared.setup.is_paid:
        is_stored &= keep_unpublished_records(job, result)
    return publish_result(job, result, saved, is_stored=is_stored)


def claim(job: Job) -> Exit:
    count = max(1, job.inputs.shards)
    with ExitStack() as stack:
        prepared = _prepare(job, stack)
        setup, inputs, context = prepared.setup, prepared.inputs, prepared.context
        cases = len(setup.split_cases())
        if count > cases:
            raise Refusal(f"shards: {count} is more than the {cases} cases. Use fewer.")
        for warning in claim_for_shards(setup, inputs, context, count=count):
            job.console.warn(warning)
    shards = [f"{index}/{count}" for index in range(1, count + 1)]
    job.console.set_outputs(status="claimed", shard_list=json.dumps(shards))
    job.console.set_summary(
        f"Ready to run {counted(cases, 'case')} in {counted(count, 'shard')}.\n"
    )
    return Exit.OK


def keep_unpublished_records(job: Job, result: RedactedReport) -> bool:
    """Later jobs need the records that the artifact leaves out."""
    try:
        if not job.publishes_cases:
            job.ledger.keep(result)
    except LedgerUnavailable as error:
        job.console.warn(f"Later jobs cannot read this result. {error}")
        return False
    return True


def _prepare(job: Job, stack: ExitStack) -> _Prepared:
    with job.cancellation.interruptible():
        job.cancellation.raise_if_requested()
        target = find_target(job)
        files = Files(job, target)
        may_change_baseline = _check_place(job, target, files)
        presentation = read_presentation(job, files)
        settings = read_settings(job, files)
        _note_merge_commit(job, target)
        corpus = corpus_of(corpus_text(files, settings.corpus), settings.corpus)
        setup = stack.enter_context(open_suite(job, files, settings, corpus))
        inputs = gather_inputs(job, files, setup)
        _require_claim(job, setup)
    context = Context(
        ledger=job.ledger,
        api_key=job.api_key,
        source=target.source,
        workflow_run=job.workflow_run,
        is_rerun=job.event.attempt > 1,
        may_change_baseline=may_change_baseline,
    )
    return _Prepared(setup, inputs, context, presentation)


def _check_place(job: Job, target: Target, files: Files) -> bool:
    """Whether this run may be made from here; and if so, whether it may change a baseline."""
    split, is_fork = job.given.split, target.source.fork
    has_no_secrets = is_fork or job.event.actor == "dependabot[bot]"
    if has_no_secrets and job.given.provider != "local" and not job.api_key:
        raise Skipped(
            "GitHub gives no key to a pull request from a fork or from Dependabot. Someone with "
            "write permission can comment `/system1 run development` to evaluate it."
        )
    if is_fork and not (
        job.event.comment or target.is_checked_out or job.given.provider == "local"
    ):
        raise Skipped(
            "A fork's push never starts a paid run. Someone with write permission can comment "
            "`/system1 run development` to evaluate it."
        )
    if split != "development" and (is_fork or job.event.comment):
        raise Refusal("split: a fork or a comment can run only development. Leave the input out.")
    if target.is_proposed and job.flags["state"] and files.inside(job.given.state) is not None:
        raise Refusal(
            "state: is in the checkout, where a pull request could rewrite the ledger. Leave it "
            "out, or name a folder outside the workspace."
        )
    if split == "development" or job.inputs.allow_any_branch:
        return True
    is_default = not target.is_pull_event and job.event.branch == job.default_branch
    if not is_default and (split == "heldout" or job.given.accept_baseline):
        raise Refusal(
            "Held-out runs and baseline changes happen only on the default branch. No request "
            "was sent. Run it there, or set `allow-any-branch`."
        )
    return is_default


def _note_merge_commit(job: Job, target: Target) -> None:
    commit = job.folders.checked_out_commit()
    if job.event.name == "pull_request" and commit not in (None, target.source.commit):
        job.notes.append(
            f"The files are those of the checkout, {markdown_text(str(commit)[:7])}: by default, "
            "this commit merged into its base branch."
        )


def _require_claim(job: Job, setup: Setup) -> None:
    """Without a claim on all the cases, one shard could spend while another is refused."""
    if setup.is_paid and setup.settings.shard and setup.settings.split == "heldout":
        entry = job.ledger.read().runs.get(job.workflow_run or "")
        if not (
            entry and entry.heldout_cases and entry.fingerprint == fingerprint_sha256(setup.header)
        ):
            raise Refusal(
                "shard: this workflow run holds no claim on these held-out cases. No request was "
                "sent. Start a new run, whose first job has the mode `claim` and the same inputs."
            )


def _evaluate(job: Job, prepared: _Prepared) -> tuple[Evaluation, Saved]:
    saved: list[Saved] = []

    def save(report: Report, redacted: RedactedReport) -> None:
        saved.append(save_result(job, report, redacted, prepared.presentation))

    setup, inputs, stop = prepared.setup, prepared.inputs, job.cancellation.stop
    with closing(ProgressDisplay()) as display:
        # The files come before the ledger, for which a cancel may leave no time.
        observer = replace(display.observer, on_warning=job.warn, on_report=save)
        evaluation = evaluate(setup, inputs, prepared.context, stop=stop, observer=observer)
    notes_saved = len(job.notes)
    for warning in evaluation.warnings:
        job.warn(warning)
    if job.inputs.drift_issue and not job.cancellation.is_requested:
        note_missed_checks(job, evaluation.redacted)
    if len(job.notes) > notes_saved:
        return evaluation, amend_summary(job, evaluation.redacted, prepared.presentation, saved[0])
    return evaluation, saved[0]

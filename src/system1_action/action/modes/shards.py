"""Shards: the mode `claim` before them, and the mode `merge` after them."""

import json
from contextlib import suppress
from dataclasses import replace

from system1_action.action.modes.record import keep_totals
from system1_action.action.posting.notifier import Notifier
from system1_action.action.posting.paid_change import tell_paid_change
from system1_action.action.posting.results import read_presentation, save_result
from system1_action.action.runner import Remarks, artifact_name
from system1_action.action.step import Step
from system1_action.action.stored.archive import Archive
from system1_action.action.stored.artifacts import own_result
from system1_action.action.suite import prepare, remark_new_ledger
from system1_action.action.trust.files import read_commit_settings
from system1_action.action.trust.target import Target, is_on_default_branch
from system1_action.analysis.verdict import Exit
from system1_action.core.errors import Refusal
from system1_action.core.files import write_file
from system1_action.core.numbers import counted
from system1_action.github.errors import GitHubError
from system1_action.paid.exposure import how_to_finish_heldout
from system1_action.paid.ledger.answers import keep_answers
from system1_action.paid.ledger.settlement import close_shards
from system1_action.paid.ledger.shards import family
from system1_action.paid.ledger.stores import LedgerReadOnly, LedgerUnavailable
from system1_action.paid.shards.claim import claim_for_shards
from system1_action.paid.shards.merge import merge_shards, settle_merged
from system1_action.paid.shards.share import Share
from system1_action.providers.registry import PROVIDERS
from system1_action.runs.comparing import held_to_baseline
from system1_action.runs.disclosure import stays_local
from system1_action.runs.documents import RedactedReport
from system1_action.runs.publishing import redact
from system1_action.runs.storage import encode_document
from system1_action.settings.declared import Shard


def check_division(step: Step) -> None:
    """Refuse inputs with which a run cannot be divided or merged."""
    settings = step.settings
    if step.inputs.mode == "merge" and (step.workflow_run is None or settings.shard):
        raise Refusal(
            "mode: `merge` joins all the shards of its own workflow run. Run it there, and "
            "leave out `shard`."
        )
    if step.is_divided and stays_local(settings.split):
        raise Refusal(
            f"split: the records of {settings.split} never leave the job, so it takes no `shards`. "
            "Leave them out."
        )


def claim(step: Step, target: Target) -> Exit:
    """Make a whole run's checks, and reserve its cases and budget for the shards."""
    count, console = max(1, step.inputs.shards), step.console
    with prepare(step, target) as prepared:
        setup, cases = prepared.setup, len(prepared.setup.split_cases())
        for warning in claim_for_shards(setup, prepared.inputs, prepared.context, count=count):
            console.warn(warning)
    remark_new_ledger(step, setup)
    is_elsewhere = step.inputs.ledger_repository or step.state
    if step.inputs.artifact_detail == "aggregate" and not is_elsewhere:
        console.warn(
            "artifact-detail: the merge has no key, so shards leave their per-case probabilities "
            "readable in the ledger. To hide them, name a private `ledger-repository`."
        )
    shards = [f"{index}/{count}" for index in range(1, count + 1)]
    console.set_outputs(status="claimed", shard_list=json.dumps(shards))
    console.set_summary(f"Ready to run {counted(cases, 'case')} in {counted(count, 'shard')}.\n")
    return Exit.OK


def merge(step: Step, target: Target) -> Exit:
    """Join the shards' results, then save, store and post the whole run."""
    target = replace(target, is_checked_out=False)
    remarks, terms, archive = target.remarks, None, Archive(step, target)
    with step.cancellation.before_spending():
        presentation = read_presentation(step, target)
        if target.is_proposed:
            with suppress(Refusal):  # The shards have paid, so nothing here may lose them.
                terms = read_commit_settings(step, target)
                remarks += terms.remarks
        try:
            parts = _parts(step)
            report = merge_shards(parts)
        except (Refusal, GitHubError) as error:
            raise _release_claim(step) or error from None
        baseline, of_baseline = archive.baseline
        report = held_to_baseline(report, baseline, is_expected=target.is_proposed)
    result = redact(report)
    if way_on := how_to_finish_heldout(result):
        remarks += step.console.remark(f"{way_on} Leave out `shards` for that run.")
    write_file(step.folders.report, encode_document(report))
    saved = save_result(step, report, result, presentation, remarks + of_baseline)
    is_stored, provider = True, PROVIDERS[step.settings.provider]
    try:
        with step.ledger.patiently():
            settle_merged(step.ledger, result, parts.values(), step.inputs.artifact_detail)
        keep_totals(step, result)
        is_of_base = is_on_default_branch(step, target)
        keep_answers(step.ledger, result, step.inputs.artifact_detail, is_of_base=is_of_base)
    except LedgerUnavailable as error:
        is_stored = not result.split.is_used_once or not provider.uses_up_heldout
        if not (is_stored and provider.is_free and isinstance(error, LedgerReadOnly)):
            step.console.warn(f"The result is not in the ledger. {error} Then re-run this job.")
    # The merge has no checkout, so it can score again only the built-in guard.
    if terms and saved.is_complete and not (result.config.subject or remarks.omits_subject):
        status = tell_paid_change(archive, terms.settings, result, Remarks())
        if status is not None:
            return status
    return Notifier(step, target).tell_result(result, saved, is_stored=is_stored)


def _parts(step: Step) -> dict[str, RedactedReport]:
    count, parts = max(1, step.inputs.shards), {}
    for shard in (Shard(index=index, count=count) for index in range(1, count + 1)):
        name = artifact_name(step.settings.name, step.settings.split, shard.name)
        parts[name] = own_result(step, name, Share(shard).run_id(step.workflow_run or ""))
    return parts


def _release_claim(step: Step) -> Refusal | None:
    """Free what no shard took. Returns a better reason for the failure, if the ledger has one."""
    ledger, run_id = step.ledger, step.workflow_run or ""
    try:
        with ledger.patiently():
            close_shards(ledger, run_id)
            runs = family(ledger.read(), run_id)
    except LedgerUnavailable as error:
        step.console.warn(f"The claim still stands. {error} Then re-run this job.")
        return None
    claim = runs.pop(run_id, None)
    if claim and claim.shards and claim.shards != max(1, step.inputs.shards):
        return Refusal(
            f"shards: is not the number that was claimed. Give `shards: {claim.shards}`."
        )
    # Only a held-out shard is sure to tell the ledger before it asks.
    if claim and claim.shards and claim.split.is_used_once and not runs:
        return Refusal(
            "No shard began, so the claim is released and nothing is used up. Start a new "
            "workflow run."
        )
    return None

"""The mode `merge`: one result from the shards of this workflow run."""

from contextlib import suppress
from dataclasses import replace

from system1_action.action.documents import choose_baseline, development_shelf
from system1_action.action.folders import artifact_name
from system1_action.action.job import Job
from system1_action.action.posting import publish_result
from system1_action.action.results import read_presentation, save_result
from system1_action.action.run import keep_unpublished_records
from system1_action.action.sources import Files
from system1_action.action.stored import own_result
from system1_action.action.suite import read_settings
from system1_action.action.targets import find_target
from system1_action.core.errors import Refusal
from system1_action.core.files import write_file
from system1_action.ledger.stores import LedgerUnavailable
from system1_action.reports.comparing import compare_reports
from system1_action.reports.publishing import redact
from system1_action.reports.storage import encode_document
from system1_action.run.outcome import Exit
from system1_action.run.resuming import workflow_run_id
from system1_action.run.sharding import merge_shards, settle_merged
from system1_action.settings.declared import Shard


def merge(job: Job) -> Exit:
    if job.workflow_run is None or job.given.shard:
        raise Refusal("mode: `merge` is a job of the shards' workflow run, and takes no `shard`.")
    with job.cancellation.interruptible():
        job.cancellation.raise_if_requested()
        files = Files(job, replace(find_target(job), is_checked_out=False))
        presentation = read_presentation(job, files)
        if files.target.is_proposed:
            with suppress(Refusal):  # The shards have paid, so nothing here may lose them.
                read_settings(job, files)  # For its notes on floors and on a fork's subject.
        count, parts = max(1, job.inputs.shards), {}
        for shard in (Shard(index=index, count=count) for index in range(1, count + 1)):
            name = artifact_name(job.given.name, job.given.split, shard)
            parts[name] = own_result(job, name, ledger_id=workflow_run_id(job.workflow_run, shard))
        report = merge_shards(parts)
        if baseline := choose_baseline(job, files, development_shelf(job)):
            comparison = compare_reports(baseline, redact(report))
            report = report.model_copy(update={"comparison": comparison})
    result = redact(report)
    write_file(job.folders.report, encode_document(report))
    saved = save_result(job, report, result, presentation)
    is_stored = result.split == "heldout" or keep_unpublished_records(job, result)
    try:
        settle_merged(job.ledger, result)
    except LedgerUnavailable as error:
        job.console.warn(f"The result is not in the ledger. {error}")
        is_stored = is_stored and result.split != "heldout"
    return publish_result(job, result, saved, is_stored=is_stored)

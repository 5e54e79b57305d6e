"""The earlier documents that a run is given: freeze, baseline, stored answers, last attempt."""

from pathlib import Path

from system1_action.action.baselines import find_baseline, stored_answers
from system1_action.action.folders import artifact_name
from system1_action.action.freezes import require_freeze
from system1_action.action.job import Job
from system1_action.action.sources import Files
from system1_action.action.stored import Shelf
from system1_action.core.errors import Refusal
from system1_action.github.errors import GitHubError
from system1_action.reports.documents import Evidence, RedactedReport
from system1_action.reports.publishing import evidence_of, redact
from system1_action.reports.storage import MAX_REPORT_BYTES, Document, parse_document
from system1_action.run.context import Inputs
from system1_action.run.setup import Setup


def development_shelf(job: Job, *, run_id: int | None = None) -> Shelf:
    return Shelf(job, artifact_name(job.given.name, "development"), run_id=run_id)


def gather_inputs(job: Job, files: Files, setup: Setup) -> Inputs:
    settings, shelf = setup.settings, development_shelf(job)
    freeze, freeze_name = None, str(settings.freeze_from)
    if settings.freeze_from:
        freeze = evidence_of(named_document(files, "freeze-from", settings.freeze_from))
    elif settings.split == "heldout" or job.inputs.freeze_run_id:
        frozen = development_shelf(job, run_id=job.inputs.freeze_run_id or None)
        found = require_freeze(job, frozen, setup.header)
        freeze, freeze_name = found.evidence, found.name
        job.notes.append(f"The freeze holds. It comes from {found.name}.")

    # Shards divide the budget by what is left to pay, so they must not each find their own answers.
    is_whole = job.inputs.mode != "claim" and not settings.shard
    baseline = choose_baseline(job, files, shelf) if is_whole else None
    return Inputs(
        freeze=freeze,
        freeze_name=freeze_name,
        baseline=baseline,
        reuse=choose_answers(job, files, shelf, baseline, setup, searches=is_whole),
        earlier_attempt=_last_attempt(job) if job.inputs.mode == "run" else None,
    )


def choose_baseline(job: Job, files: Files, shelf: Shelf) -> RedactedReport | None:
    if job.given.baseline:
        return _named_report(files, "baseline", job.given.baseline)
    pull = files.target.proposal
    if pull and job.given.split == "development" and job.publishes_cases:
        return find_baseline(job, shelf, pull)
    return None


def choose_answers(
    job: Job,
    files: Files,
    shelf: Shelf,
    baseline: RedactedReport | None,
    setup: Setup,
    *,
    searches: bool = True,
) -> RedactedReport | None:
    settings, pull = setup.settings, files.target.proposal
    if settings.reuse:
        return _named_report(files, "reuse", settings.reuse)
    # A push or a dispatch asks afresh, so that it can serve as a freeze.
    is_wanted = job.inputs.mode == "check" or (
        job.inputs.reuse_answers and files.target.is_pull_event
    )
    is_possible = settings.split == "development" and job.publishes_cases and not settings.subject
    if searches and pull and is_wanted and is_possible:
        return stored_answers(job, shelf, pull, baseline, setup.header)
    return None


def named_document(files: Files, input_name: str, path: Path) -> Document:
    content = files.required(input_name, path, limit=MAX_REPORT_BYTES)
    return parse_document(content, name=str(path))


def _named_report(files: Files, input_name: str, path: Path) -> RedactedReport:
    document = named_document(files, input_name, path)
    if isinstance(document, Evidence):
        raise Refusal(f"{input_name}: {path} is evidence, with nothing per case. Give a report.")
    return redact(document)


def _last_attempt(job: Job) -> RedactedReport | None:
    """Without it, a re-run depends on the ledger. An older attempt's would hide later spending."""
    if job.event.attempt == 1 or not job.publishes_cases:
        return None
    try:
        for stored in Shelf(job, job.folders.name, run_id=job.event.run_id).opened():
            if stored.attempt == job.event.attempt - 1:
                return stored.report
    except GitHubError as error:
        job.console.warn(f"The last attempt's artifact could not be read. {error}")
    return None

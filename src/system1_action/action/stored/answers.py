"""The baseline that a run is compared with, and the answers that are paid for already."""

from pathlib import Path

from system1_action.action.runner import Remarks
from system1_action.action.step import Step
from system1_action.action.stored.artifacts import MOST_DOWNLOADS, Shelf
from system1_action.action.trust.files import Files
from system1_action.action.trust.target import Target
from system1_action.core.errors import Refusal
from system1_action.core.escape import markdown_text
from system1_action.github.errors import GitHubError
from system1_action.github.pulls import PullRequest
from system1_action.reports.documents import Evidence, RedactedReport
from system1_action.reports.identity import has_same_answerer
from system1_action.reports.publishing import redact
from system1_action.run.setup import Setup

_MOST_EARLIER_RUNS = 5


def choose_baseline(
    step: Step, target: Target, shelf: Shelf
) -> tuple[RedactedReport | None, Remarks]:
    if step.settings.baseline:
        return _named_report(step, target, "baseline", step.settings.baseline), Remarks()
    pull = target.proposal
    if not (pull and step.settings.split == "development" and step.publishes_cases):
        return None, Remarks()
    try:
        return _baseline_of(pull, shelf)
    except GitHubError as error:
        warning = f"There is no comparison, since the baseline could not be read. {error}"
        return None, step.console.remark(warning)


def choose_answers(
    step: Step, target: Target, shelf: Shelf, baseline: RedactedReport | None, setup: Setup
) -> list[RedactedReport]:
    settings, inputs, pull = setup.settings, step.inputs, target.proposal
    if settings.reuse:
        return [_named_report(step, target, "reuse", settings.reuse)]
    is_check = inputs.mode == "check"
    # Shards divide the budget by what is left to pay, so they must not each find their own answers.
    if settings.split != "development" or step.is_sharded or not (is_check or inputs.reuse_answers):
        return []
    if pull and (is_check or target.is_pull_event):
        if not (step.publishes_cases and setup.subject.knows_requests):
            return []
        # The baseline's answer wins, so that a request that did not change never shows as a change.
        return [report for report in (_last_run(pull, shelf), baseline) if report]
    # A push or a dispatch asks afresh, unless its budget shows that it means to freeze again.
    needed = len(setup.corpus.split("development")) * settings.repeats
    return _last_freeze(shelf, setup) if settings.max_requests < needed and not is_check else []


def _last_freeze(shelf: Shelf, setup: Setup) -> list[RedactedReport]:
    """The answers of the newest freeze that asked the same model."""

    def fits(run: Evidence) -> bool:
        return run.can_serve_as_freeze and has_same_answerer(run, setup.header)

    ledger = shelf.step.ledger
    try:
        for stored in shelf.opened(a for a in shelf.artifacts if not a.from_fork):
            if fits(stored.evidence) and stored.report:
                return [stored.report]
        runs = ledger.read().runs
        for run in filter(fits, ledger.freezes(setup.settings.name)):
            if run.run_id in runs and runs[run.run_id].has_records:
                return [ledger.kept(run.run_id)]
    except (GitHubError, Refusal) as error:
        shelf.step.console.warn(f"The stored answers could not be read. {error}")
    return []


def _named_report(step: Step, target: Target, input_name: str, path: Path) -> RedactedReport:
    document = Files(step, target).document(input_name, path)
    if isinstance(document, Evidence):
        raise Refusal(f"{input_name}: {path} is evidence, with nothing per case. Give a report.")
    return redact(document)


def _baseline_of(pull: PullRequest, shelf: Shelf) -> tuple[RedactedReport | None, Remarks]:
    """The newest complete development run of the base branch."""
    on_base = (a for a in shelf.artifacts if a.branch == pull.base_ref and not a.from_fork)
    for stored in shelf.opened(on_base):
        run, source = stored.evidence, stored.evidence.source
        is_of_base = source.ref == f"refs/heads/{pull.base_ref}" and not source.fork
        is_whole = run.split == "development" and run.status == "complete" and not run.config.shard
        if is_of_base and is_whole and stored.report:
            stale = (
                "**The baseline may be stale.** It measured "
                f"{markdown_text((source.commit or 'unknown')[:7])}, but this pull request is "
                f"based on {markdown_text(pull.base_sha[:7])}, so the comparison can include "
                "other changes."
            )
            return stored.report, Remarks([stale] if source.commit != pull.base_sha else [])
    note = (
        f"There is no comparison: none of the {MOST_DOWNLOADS} newest artifacts filed under "
        f"{markdown_text(pull.base_ref)} is a development run of it with records. "
        "Run the development split there to make a baseline."
    )
    return None, Remarks([note])


def _last_run(pull: PullRequest, shelf: Shelf) -> RedactedReport | None:
    # A run that a comment started is filed under the default branch.
    try:
        earlier = [a for a in shelf.artifacts if a.run_id != shelf.step.event.run_id]
        recent = {
            artifact.id
            for branch in (pull.head_ref, shelf.step.default_branch)
            for artifact in [a for a in earlier if a.branch == branch][:_MOST_EARLIER_RUNS]
        }
        for stored in shelf.opened(a for a in earlier if a.id in recent):
            source = stored.evidence.source
            is_its_branch = not pull.is_fork and source.ref == f"refs/heads/{pull.head_ref}"
            is_its_own = is_its_branch or source.ref == f"refs/pull/{pull.number}/head"
            if is_its_own and stored.evidence.summary.successful_assessments and stored.report:
                return stored.report
    except GitHubError as error:
        shelf.step.console.warn(f"This pull request's earlier answers could not be read. {error}")
    return None

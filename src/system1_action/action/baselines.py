"""For a pull request: what its base branch measured, and the answers that are paid for already."""

from system1_action.action.job import Job
from system1_action.action.stored import MOST_DOWNLOADS, Shelf
from system1_action.core.escape import markdown_text
from system1_action.github.errors import GitHubError
from system1_action.github.pulls import PullRequest
from system1_action.reports.assembly import RunHeader
from system1_action.reports.documents import RedactedReport
from system1_action.reports.identity import has_same_answerer

_MOST_EARLIER_RUNS = 5


def find_baseline(job: Job, shelf: Shelf, pull: PullRequest) -> RedactedReport | None:
    """The newest complete development run of the base branch. Leaves a note if it is stale."""
    try:
        on_base = (a for a in shelf.artifacts if a.branch == pull.base_ref and not a.from_fork)
        for stored in shelf.opened(on_base):
            run, source = stored.evidence, stored.evidence.source
            is_of_base = source.ref == f"refs/heads/{pull.base_ref}" and not source.fork
            is_whole = (run.split, run.status, run.config.shard) == (
                "development",
                "complete",
                None,
            )
            if is_of_base and is_whole and stored.report:
                if source.commit != pull.base_sha:
                    job.notes.append(_stale_note(source.commit, pull))
                return stored.report
    except GitHubError as error:
        job.warn(f"There is no comparison, since the baseline could not be read. {error}")
        return None
    job.notes.append(
        f"There is no comparison: none of the {MOST_DOWNLOADS} newest artifacts filed under "
        f"{markdown_text(pull.base_ref)} is a development run of it with records. "
        "Run the development split there to make a baseline."
    )
    return None


def stored_answers(
    job: Job, shelf: Shelf, pull: PullRequest, baseline: RedactedReport | None, now: RunHeader
) -> RedactedReport | None:
    """The answers of the baseline and of the pull request's last run, as one report."""
    usable = [
        report
        for report in (_last_run(job, shelf, pull), baseline)
        if report and has_same_answerer(report, now)
    ]
    if not usable:
        return None
    # Of two answers to one request the later in the list is taken: the baseline's, so that a
    # request that did not change never shows as a change.
    records = [record for report in usable for record in report.all_records]
    return usable[0].model_copy(
        update={"records": records, "repeat_records": [], "probe_records": []}
    )


def _last_run(job: Job, shelf: Shelf, pull: PullRequest) -> RedactedReport | None:
    # A run that a comment started is filed under the default branch.
    try:
        earlier = [a for a in shelf.artifacts if a.run_id != job.event.run_id]
        recent = {
            artifact.id
            for branch in (pull.head_ref, job.default_branch)
            for artifact in [a for a in earlier if a.branch == branch][:_MOST_EARLIER_RUNS]
        }
        for stored in shelf.opened(a for a in earlier if a.id in recent):
            source = stored.evidence.source
            is_its_branch = not pull.is_fork and source.ref == f"refs/heads/{pull.head_ref}"
            is_its_own = is_its_branch or source.ref == f"refs/pull/{pull.number}/head"
            if is_its_own and stored.evidence.summary.successful_assessments and stored.report:
                return stored.report
    except GitHubError as error:
        job.console.warn(f"This pull request's earlier answers could not be read. {error}")
    return None


def _stale_note(commit: str | None, pull: PullRequest) -> str:
    return (
        f"**The baseline may be stale.** It measured {markdown_text((commit or 'unknown')[:7])}, "
        f"but this pull request is based on {markdown_text(pull.base_sha[:7])}, so the "
        "comparison can include other changes."
    )

"""From the event to the commit that is measured and the pull request that hears of it."""

from collections.abc import Sequence

from system1_action.action.command import authorise
from system1_action.action.event import TriggeringRun
from system1_action.action.job import Job, Skipped, Target
from system1_action.core.errors import Refusal
from system1_action.core.escape import markdown_text
from system1_action.github.errors import Forbidden, NotFound
from system1_action.github.pulls import PullRequest, get_pull, pulls_for_branch
from system1_action.reports.documents import Source


def find_target(job: Job) -> Target:
    job.target = target = _target_of_event(job)
    job.console.set_outputs(
        pr_number=target.pull.number if target.pull else None,
        head_sha=target.source.commit,
        is_fork=target.source.fork,
    )
    return target


def _target_of_event(job: Job) -> Target:
    event, number = job.event, job.inputs.pr_number
    trigger = event.workflow_run
    if event.comment or event.name == "issue_comment":
        pull, commit = authorise(job)
    elif event.pull_request:
        pull, commit = event.pull_request, event.pull_request.head_sha
    elif trigger and (trigger.event == "pull_request" or trigger.head_repo != event.repo):
        pull, commit = _pull_of_run(job, trigger), trigger.head_sha
    elif event.name.startswith("pull_request"):
        raise Refusal("GITHUB_EVENT_PATH: names no pull request. Run this in GitHub Actions.")
    else:
        return _target_of_branch(job)
    if number not in (0, pull.number):
        raise Refusal(f"pr-number: this event is about number {pull.number}. Leave the input out.")
    return Target(
        source=_source(job, f"refs/pull/{pull.number}/head", commit, fork=pull.is_fork),
        pull=pull,
        is_proposed=True,
        is_checked_out=event.name == "pull_request",
    )


def _target_of_branch(job: Job) -> Target:
    event = job.event
    pull = _named_pull(job) if job.inputs.pr_number else _pull_of_branch(job)
    checked_out = job.folders.checked_out_commit()
    if pull and checked_out == pull.head_sha != event.sha:  # The workflow checked it out itself.
        source = _source(job, f"refs/pull/{pull.number}/head", pull.head_sha, fork=pull.is_fork)
        return Target(source=source, pull=pull, is_proposed=True)
    if checked_out and event.sha and checked_out != event.sha:
        raise Refusal(
            f"The workspace is at {checked_out:.12}, which is neither this run's commit nor the "
            "pull request's head. No request was sent. Check one of them out, or run again."
        )
    is_its_branch = pull is not None and not pull.is_fork and pull.head_ref == event.branch
    if pull and not is_its_branch:
        measured = markdown_text(event.branch or event.ref or "another commit")
        job.caveat = f"This measured {measured}, not this pull request"
    return Target(source=_source(job, event.ref, event.sha), pull=pull, is_proposed=is_its_branch)


def _source(job: Job, ref: str | None, commit: str | None, *, fork: bool = False) -> Source:
    event = job.event
    return Source(
        repository=event.repo, ref=ref, commit=commit, event=event.name or None, fork=fork
    )


def _named_pull(job: Job) -> PullRequest:
    try:
        return get_pull(job.repo, job.inputs.pr_number)
    except NotFound:
        raise Refusal(
            f"pr-number: there is no pull request {job.inputs.pr_number}. Correct the number."
        ) from None


def _pull_of_branch(job: Job) -> PullRequest | None:
    branch = job.event.branch
    if not (job.has_github and branch) or branch == job.default_branch:
        return None
    try:
        pulls = pulls_for_branch(job.repo, branch)
    except Forbidden as error:
        job.warn(f"This branch's pull request was not looked for. {error}")
        return None
    return _only(pulls) if pulls else None


def _pull_of_run(job: Job, run: TriggeringRun) -> PullRequest:
    """From what GitHub says of the run. Nothing that the run produced is read."""
    if job.inputs.pr_number:
        pulls = [_named_pull(job)]
    elif run.head_repo and run.head_branch:
        pulls = pulls_for_branch(job.repo, run.head_branch, owner=run.head_repo.partition("/")[0])
    else:
        pulls = []
    pulls = [p for p in pulls if (p.head_repo, p.head_sha) == (run.head_repo, run.head_sha)]
    if not pulls:
        raise Skipped("No open pull request has that run's commit as its head any more.")
    return _only(pulls)


def _only(pulls: Sequence[PullRequest]) -> PullRequest:
    if len(pulls) > 1:
        numbers = ", ".join(str(pull.number) for pull in pulls)
        raise Refusal(
            f"Several open pull requests share this branch ({numbers}), so nothing was sent or "
            "posted. Name one with `pr-number`."
        )
    return pulls[0]

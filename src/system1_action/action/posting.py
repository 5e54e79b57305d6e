"""Telling GitHub: the comment and the commit status. A failure here loses no result."""

from collections.abc import Callable, Iterable
from functools import partial

from system1_action.action.cancellation import Cancelled
from system1_action.action.drift_issue import update_drift_issue
from system1_action.action.job import Job
from system1_action.action.results import Saved
from system1_action.core.errors import Refusal
from system1_action.core.escape import markdown_text
from system1_action.github.comments import upsert_comment
from system1_action.github.errors import Forbidden, GitHubError
from system1_action.github.statuses import State, set_status
from system1_action.render.verdict import verdict_of
from system1_action.reports.documents import RedactedReport
from system1_action.run.outcome import Exit, exit_status

Posts = Iterable[tuple[str, Callable[[], None]]]
_STATES: dict[Exit, State] = {Exit.OK: "success", Exit.FAILED: "failure"}


def publish_result(job: Job, result: RedactedReport, saved: Saved, *, is_stored: bool) -> Exit:
    verdict = verdict_of(result)
    job.console.say(verdict.text)
    posts = []
    if not result.config.shard:
        state, headline = _STATES.get(exit_status(result), "error"), verdict.headline
        if job.omits_subject and state == "success":
            state, headline = "pending", "The subject was not evaluated"
        posts = [comment(job, saved.summary), status(job, state, headline)]
        if job.inputs.drift_issue and result.split == "audit":
            posts.append(("The drift issue", partial(update_drift_issue, job, result)))
    is_posted = post(job, saved.summary, posts)
    is_kept = is_stored and saved.is_complete and not job.console.has_failed
    return exit_status(result, is_published=is_posted and is_kept)


def post(job: Job, summary: str, posts: Posts) -> bool:
    """Try each. What fails is explained below the job summary."""
    target, is_posted = job.target, True
    is_outsider = bool(target and target.source.fork) or job.event.actor == "dependabot[bot]"
    is_read_only = job.event.name == "pull_request" and is_outsider
    try:
        with job.cancellation.interruptible():
            for what, send in posts:
                try:
                    send()
                except (GitHubError, Refusal) as error:
                    job.console.warn(f"{what} could not be posted. {error}")
                    summary += f"\n\n{what} could not be posted: {markdown_text(str(error), 600)}"
                    if is_read_only and isinstance(error, Forbidden):
                        summary += (
                            " That 403 is expected: a fork's workflow gets a read-only token."
                        )
                    else:
                        is_posted = False
                    job.console.set_summary(summary + "\n")
    except Cancelled:
        return False
    return is_posted


def post_absence(job: Job, text: str, state: State) -> None:
    """Say that a commit was not evaluated, unless the comment shows that it once was."""
    if job.given.split == "development":
        post(job, text, [comment(job, text, is_result=False)])
    if not job.result_stands:
        post(job, text, [status(job, state, "Not evaluated")])


def comment(job: Job, text: str, *, is_result: bool = True) -> tuple[str, Callable[[], None]]:
    def send() -> None:
        if not (job.target and job.target.pull):
            return
        kind = "check" if job.inputs.mode == "check" else job.given.split
        link = f"\n\n<sub>[Workflow run]({job.event.run_url})</sub>" if job.event.run_url else ""
        stamp = f"\n\n<!-- measured {job.target.source.commit} -->"
        posted = upsert_comment(
            job.repo,
            job.target.pull.number,
            marker=f"<!-- system1 {job.given.name} {kind} -->",
            text=job.console.without_secrets(text.rstrip() + link + stamp * is_result),
            order=job.event.run_id,
            unless_it_ends_with=None if is_result else stamp,
        )
        job.console.set_outputs(comment_url=posted.url)
        if posted.superseded:
            job.result_stands = True
            job.console.say("The comment shows another run's result, and was left as it is.")

    return "The comment", send


def status(job: Job, state: State, description: str) -> tuple[str, Callable[[], None]]:
    def send() -> None:
        commit = job.target and job.target.source.commit
        if commit and job.inputs.commit_status and job.inputs.mode != "check":
            # An author picks the base, so a pass on its floors must not stand for the default's.
            pull = job.target and job.target.proposal
            base = f"/{pull.base_ref}" if pull and pull.base_ref != job.default_branch else ""
            set_status(
                job.repo,
                commit,
                state,
                context=f"system1/{job.given.name}/{job.given.split}{base}",
                description=description,
                target_url=job.event.run_url,
            )

    return "The commit status", send

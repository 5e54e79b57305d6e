"""The comment `/system1 run development`: who may give it, and which commit it means."""

import re

from system1_action.action.event import Comment
from system1_action.action.job import Job, Skipped
from system1_action.github.comments import Reaction, react
from system1_action.github.errors import GitHubError
from system1_action.github.pulls import PullRequest, can_write, get_pull, head_at

COMMAND = "/system1 run development"
_ADDRESSED_TO_US = re.compile(r"[\r\n]*+ {0,3}(/system1(?![^ \t\r\n])[^\r\n]*)", re.I | re.ASCII)


def parse_command(body: str) -> str | None:
    """A comment's first line in plain form, if it addresses us. A quote or code block does not."""
    match = _ADDRESSED_TO_US.match(body)
    return " ".join(match[1].lower().split()) if match else None


def authorise(job: Job) -> tuple[PullRequest, str]:
    """The pull request, and its head when the comment was written. Otherwise raises Skipped."""
    comment, thread = job.event.comment, job.event.issue
    if not (comment and thread) or thread.pull_request is None:
        raise Skipped("This is not a comment on a pull request.")
    command = parse_command(comment.body or "")
    if command is None:
        raise Skipped(f"The comment does not open with `{COMMAND}`.")
    # An edit can be anyone's with write access, and would put words under the author's name.
    if job.event.action != "created":
        raise Skipped("An edited comment starts no run. Write a new one.")
    if comment.author_kind != "User" or comment.author.endswith("[bot]"):
        raise Skipped("A bot's comment starts no run.")
    if not can_write(job.repo, comment.author):
        raise Skipped("Only someone with write permission can start a run.")

    if command != COMMAND:
        raise _declined(job, comment, f"The only command is `{COMMAND}`.")
    pull = get_pull(job.repo, thread.number)
    if pull.state != "open" and job.inputs.mode != "merge":  # A merge keeps what was paid for.
        raise _declined(job, comment, "The pull request is closed.")
    commit = head_at(job.repo, pull, comment.created_at)
    if commit is None:
        reason = "It cannot be told which commit the comment meant. Write the command again."
        raise _declined(job, comment, reason)
    if not job.given.shard:
        react_to(job, comment, "eyes")
    return pull, commit


def _declined(job: Job, comment: Comment, reason: str) -> Skipped:
    react_to(job, comment, "confused")
    return Skipped(reason)


def react_to(job: Job, comment: Comment, reaction: Reaction) -> None:
    try:
        react(job.repo, comment.id, reaction)
    except GitHubError as error:
        job.console.warn(f"The comment got no reaction. {error}")

"""From the event to the commit that is measured, and whether a run may be made of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from system1_action.action.event import Event, MergeGroup, TriggeringRun
from system1_action.action.runner import Remarks
from system1_action.action.step import Step
from system1_action.core.errors import Refusal
from system1_action.core.escape import markdown_text
from system1_action.github.client import Repository
from system1_action.github.errors import Forbidden, GitHubError, NotFound
from system1_action.github.posts import Reaction, react
from system1_action.github.pulls import PullRequest, can_write, get_pull, head_at, pulls_for_branch
from system1_action.providers.registry import PROVIDERS
from system1_action.runs.disclosure import stays_local
from system1_action.runs.documents import Source

COMMAND = "/system1 run development"
FOR_A_FORK = (
    "Someone with write permission can open a pull request from a branch of this repository and "
    "run the workflow by hand on that branch or, where comment commands are set up, comment "
    f"`{COMMAND}`."
)
# A comment's first line, if it addresses us. A quote or code block does not.
_ADDRESSED_TO_US = re.compile(r"[\r\n]*+ {0,3}(/system1(?![^ \t\r\n])[^\r\n]*)", re.I | re.ASCII)

_QUEUED = re.compile(r"/pr-(\d{1,9})-[0-9a-f]+$")


class Skipped(Exception):
    """There is nothing to do, and that is no fault. The message is ours, and is Markdown."""


@dataclass(frozen=True)
class Base:
    """What a change is to be merged into."""

    ref: str
    commit: str


@dataclass(frozen=True, kw_only=True)
class Target:
    """What is measured, and where the result goes."""

    source: Source
    pull: PullRequest | None = None
    base: Base | None = None
    queued_pull: int | None = None
    """The number of the last pull request in a merge queue's commit."""
    is_checked_out: bool = True
    """If not, the job is a privileged one, and reads the files through the API as data."""
    remarks: Remarks = field(default_factory=Remarks)

    @property
    def is_proposed(self) -> bool:
        """Whether the files are a pull request's, and so may not set their own terms."""
        return self.base is not None

    @property
    def is_pull_event(self) -> bool:
        return self.source.is_of_pull_request


def find_target(step: Step) -> Target:
    event, number = step.event, step.inputs.pr_number
    trigger = event.workflow_run
    if event.comment or event.name == "issue_comment":
        pull, commit = _authorise(step)
    elif event.pull_request:
        pull, commit = event.pull_request, event.pull_request.head_sha
    elif trigger and (trigger.event == "pull_request" or trigger.head_repo != event.repo):
        pull, commit = _pull_of_run(step, trigger, number), trigger.head_sha
    elif event.merge_group:
        return _target_of_queue(step, event.merge_group)
    elif event.name.startswith(("pull_request", "merge_group")):
        raise Refusal("GITHUB_EVENT_PATH: names no pull request. Run this in GitHub Actions.")
    else:
        return _target_of_branch(step, number)
    if number not in (0, pull.number):
        raise Refusal(f"pr-number: this event is about number {pull.number}. Leave the input out.")
    return _target_of_pull(event, pull, commit, is_checked_out=event.name == "pull_request")


def check_place(step: Step, target: Target, provider: str) -> bool:
    """Refuse a run that may not be made from here. Returns whether it may change a baseline."""
    split, is_fork = step.settings.split, target.source.fork
    is_free = PROVIDERS[provider].is_free
    has_no_secrets = is_fork or step.event.actor == "dependabot[bot]"
    if has_no_secrets and not is_free and not step.api_key:
        raise Skipped(
            f"GitHub gives no key to a pull request from a fork or from Dependabot. {FOR_A_FORK}"
        )
    if is_fork and not (step.event.comment or target.is_checked_out or is_free):
        raise Skipped(f"A fork's push never starts a paid run. {FOR_A_FORK}")
    if not split.is_for_tuning and (is_fork or step.event.comment):
        raise Refusal("split: a fork or a comment can run only development. Leave the input out.")
    if stays_local(split) and step.inputs.report_recipient:
        raise Refusal(
            f"split: the records of {split} never leave the job, so it takes no "
            "`report-recipient`. Leave it out."
        )
    if target.is_proposed and step.state and step.folders.inside(step.state) is not None:
        raise Refusal(
            "state: is in the checkout, where a pull request could rewrite the ledger. Leave it "
            "out, or name a folder outside the workspace."
        )
    if step.inputs.allow_any_branch and not split.is_for_tuning:
        return True
    is_default = is_on_default_branch(step, target)
    if split.is_for_tuning:
        return is_default
    if not is_default and (split.is_used_once or step.settings.accept_baseline):
        raise Refusal(
            "Held-out runs and baseline changes happen only on the default branch. No request "
            "was sent. Run it there, or set `allow-any-branch`."
        )
    return is_default


def is_on_default_branch(step: Step, target: Target) -> bool:
    return not target.is_pull_event and step.event.branch == step.default_branch


def parse_command(body: str) -> str | None:
    first_line = _ADDRESSED_TO_US.match(body)
    return " ".join(first_line[1].lower().split()) if first_line else None


def _authorise(step: Step) -> tuple[PullRequest, str]:
    """The pull request, and its head when the comment was written. Otherwise raises Skipped."""
    comment, thread = step.event.comment, step.event.issue
    if not (comment and thread) or thread.pull_request is None:
        raise Skipped("This is not a comment on a pull request.")
    if (command := parse_command(comment.body or "")) is None:
        raise Skipped(f"The comment does not open with `{COMMAND}`.")
    # An edit can be anyone's with write access, and would put words under the author's name.
    if step.event.action != "created":
        raise Skipped("An edited comment starts no run. Write a new one.")
    if comment.author_kind != "User" or comment.author.endswith("[bot]"):
        raise Skipped("A bot's comment starts no run.")
    if not can_write(step.repo, comment.author):
        raise Skipped("Only someone with write permission can start a run.")

    def declined(reason: str) -> Skipped:
        react_to(step, "confused")
        return Skipped(reason)

    if command != COMMAND:
        raise declined(f"The only command is `{COMMAND}`.")
    pull = get_pull(step.repo, thread.number)
    if pull.state != "open" and step.inputs.mode != "merge":  # A merge keeps what was paid for.
        raise declined("The pull request is closed.")
    commit = head_at(step.repo, pull, comment.created_at)
    if commit is None:
        raise declined("It cannot be told which commit the comment meant. Write the command again.")
    if not step.settings.is_partial:
        react_to(step, "eyes")
    return pull, commit


def react_to(step: Step, reaction: Reaction) -> None:
    """Reacts to the comment that started the workflow, if one did."""
    try:
        if step.event.comment:
            react(step.repo, step.event.comment.id, reaction)
    except GitHubError as error:
        step.console.warn(f"The comment got no reaction. {error}")


def _target_of_pull(
    event: Event, pull: PullRequest, commit: str, *, is_checked_out: bool
) -> Target:
    source = _source(event, f"refs/pull/{pull.number}/head", commit, fork=pull.is_fork)
    return Target(source=source, pull=pull, base=_base_of(pull), is_checked_out=is_checked_out)


def _base_of(pull: PullRequest) -> Base:
    return Base(pull.base_ref, pull.base_sha)


def _target_of_queue(step: Step, group: MergeGroup) -> Target:
    event, queued = step.event, _QUEUED.search(group.head_ref)
    if step.folders.checked_out_commit() not in (None, event.sha):
        raise Refusal(
            "The workspace is not at the merge queue's commit. Check out without a `ref`."
        )
    return Target(
        source=_source(event, event.ref, event.sha),
        base=Base(group.base_ref.removeprefix("refs/heads/"), group.base_sha),
        queued_pull=int(queued[1]) if queued else None,
    )


def _target_of_branch(step: Step, number: int) -> Target:
    event, pull, remarks = step.event, None, Remarks()
    checked_out = step.folders.checked_out_commit()
    if number:
        pull = _named_pull(step.repo, number)
    elif step.reaches_github and event.branch and event.branch != step.default_branch:
        try:
            pull = _only(pulls_for_branch(step.repo, event.branch))
        except Forbidden as error:
            remarks = step.console.remark(f"This branch's pull request was not looked for. {error}")
    if pull and checked_out == pull.head_sha != event.sha:  # The workflow checked it out itself.
        return _target_of_pull(event, pull, pull.head_sha, is_checked_out=True)
    if checked_out and event.sha and checked_out != event.sha:
        raise Refusal(
            f"The workspace is at {checked_out:.12}, which is neither this run's commit nor the "
            "pull request's head. No request was sent. Check one of them out, or run again."
        )
    is_its_branch = pull is not None and not pull.is_fork and pull.head_ref == event.branch
    if pull and not is_its_branch:
        measured = markdown_text(event.branch or event.ref or "another commit")
        remarks = Remarks(caveat=f"This measured {measured}, not this pull request")
    source = _source(event, event.ref, event.sha)
    base = _base_of(pull) if pull and is_its_branch else None
    return Target(source=source, pull=pull, base=base, remarks=remarks)


def _source(event: Event, ref: str | None, commit: str | None, *, fork: bool = False) -> Source:
    return Source(
        repository=event.repo, ref=ref, commit=commit, event=event.name or None, fork=fork
    )


def _named_pull(repo: Repository, number: int) -> PullRequest:
    try:
        return get_pull(repo, number)
    except NotFound:
        raise Refusal(
            f"pr-number: there is no pull request {number}. Correct the number."
        ) from None


def _pull_of_run(step: Step, run: TriggeringRun, number: int) -> PullRequest:
    """The pull request of a triggering run, as GitHub tells it. Nothing of that run is read."""
    pulls = []
    if number:
        pulls = [_named_pull(step.repo, number)]
    elif run.head_repo and run.head_branch:
        pulls = pulls_for_branch(step.repo, run.head_branch, owner=run.head_repo.partition("/")[0])
    pulls = [p for p in pulls if (p.head_repo, p.head_sha) == (run.head_repo, run.head_sha)]
    if not (pull := _only(pulls)):
        raise Skipped("No open pull request has that run's commit as its head any more.")
    return pull


def _only(pulls: Sequence[PullRequest]) -> PullRequest | None:
    if len(pulls) > 1:
        numbers = ", ".join(str(pull.number) for pull in pulls)
        raise Refusal(
            f"Several open pull requests share this branch ({numbers}), so nothing was sent or "
            "posted. Name one with `pr-number`."
        )
    return pulls[0] if pulls else None

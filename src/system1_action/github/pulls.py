"""Pull requests: finding them, who may command them, and their head at a given time."""

import re
from typing import Literal

from pydantic import AwareDatetime

from system1_action.github.client import Repository, Resource, at
from system1_action.github.errors import Forbidden, NotFound

_READ = "pull-requests: read"


class _Label(Resource, frozen=True):
    name: str


class PullRequest(Resource, frozen=True):
    """A pull request. `PullRequest.model_validate(event["pull_request"])` needs no call.

    `head_repo` (`OWNER/NAME`) is None once a fork has been deleted. `base_sha` can lag behind
    the base branch; `contents.branch_head` gives its tip.
    """

    number: int
    state: Literal["open", "closed"]
    url: str = at("html_url")
    head_sha: str = at("head.sha")
    head_ref: str = at("head.ref")
    head_repo: str | None = at("head.repo.full_name", default=None)
    head_repo_pushed_at: AwareDatetime | None = at("head.repo.pushed_at", default=None)
    base_sha: str = at("base.sha")
    base_ref: str = at("base.ref")
    base_repo: str = at("base.repo.full_name")
    labels: tuple[_Label, ...] = ()

    def has_label(self, name: str) -> bool:
        return any(label.name.lower() == name.lower() for label in self.labels)

    @property
    def is_fork(self) -> bool:
        """Whether the head lies in another repository, or in one that no longer exists."""
        return self.head_repo != self.base_repo


class _Push(Resource, frozen=True):
    ref: str
    after: str
    timestamp: AwareDatetime


def get_pull(repo: Repository, number: int) -> PullRequest:
    """Pull request `number`. Raises `NotFound` if there is none, or it is an issue."""
    return repo.get(f"/pulls/{number}", needs=_READ).parse(PullRequest)


def pulls_for_branch(
    repo: Repository,
    branch: str,
    *,
    owner: str | None = None,
    state: Literal["open", "all"] = "open",
) -> list[PullRequest]:
    """The pull requests whose head is `owner:branch`; the owner defaults to the repository's.

    There can be several, with different bases: do not guess between them.
    """
    owner = owner or repo.owner
    query = {"head": f"{owner}:{branch}", "state": state}
    return [
        pull
        for page in repo.pages("/pulls", needs=_READ, query=query)
        for pull in page.parse(list[PullRequest])
        # Checked again, since a filter that was ignored would name someone else's pull request.
        if pull.head_ref == branch
        and (pull.head_repo or "").lower().startswith(f"{owner.lower()}/")
    ]


def can_write(repo: Repository, login: str) -> bool:
    """Whether this user has write, maintain or admin access to the repository now."""
    try:
        answer = repo.get(f"/collaborators/{login}/permission", needs="metadata: read")
    except NotFound:
        return False
    return answer.parse(str, "permission") in ("admin", "write")


def head_at(repo: Repository, pull: PullRequest, moment: AwareDatetime) -> str | None:
    """The head commit of `pull` at `moment`, or None if that cannot be established.

    `moment` must come from GitHub, such as a comment's `created_at`, and `pull` must have been
    fetched after it. Only times that GitHub itself records are used, because an author chooses a
    commit's dates. They count whole seconds, so a push in the same second gives None. On None,
    evaluate nothing and ask for the command again. Takes one call.
    """
    if pull.head_repo is None:
        return None
    ref, moment = f"refs/heads/{pull.head_ref}", moment.replace(microsecond=0)
    try:
        newest_first = repo.pages(
            "/activity", needs="contents: read", query={"ref": ref}, repository=pull.head_repo
        )
        page = next(newest_first).parse(list[_Push])
    except (Forbidden, NotFound):  # a private fork's log is closed to our token
        page = []
    pushes = [push for push in page if push.ref == ref]
    if not pushes:
        # This covers all of the repository's branches, so it can only prove that nothing moved.
        pushed_at = pull.head_repo_pushed_at
        return pull.head_sha if pushed_at and pushed_at < moment else None
    if pull.head_sha not in (push.after for push in pushes):
        return None  # the log has not caught up with the pull request
    last = next((push for push in pushes if push.timestamp <= moment), None)
    if last is None or last.timestamp == moment or re.fullmatch("0+", last.after):
        return None
    return last.after

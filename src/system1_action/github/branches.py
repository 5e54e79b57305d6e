"""Where branches point, and how commits relate. See also `Repository.default_branch`."""

from pydantic import AliasPath, Field

from system1_action.github.client import Repository, Resource
from system1_action.github.errors import NotFound


class _Reference(Resource, frozen=True):
    sha: str = Field(validation_alias=AliasPath("object", "sha"))


class _Comparison(Resource, frozen=True):
    ahead_by: int
    behind_by: int


def branch_head(repo: Repository, branch: str) -> str | None:
    """The commit at the tip of `branch`, or None if there is no such branch."""
    try:
        return repo.get(f"/git/ref/heads/{branch}", needs="contents: read").parse(_Reference).sha
    except NotFound:
        return None


def commits_since(repo: Repository, commit: str, *, head: str) -> int | None:
    """How many commits `head` has added to `commit`, or None if that is not in its history."""
    try:
        answer = repo.get(
            f"/compare/{commit}...{head}", needs="contents: read", query={"per_page": 1}
        )
    except NotFound:
        return None
    comparison = answer.parse(_Comparison)
    return None if comparison.behind_by else comparison.ahead_by


def create_branch(repo: Repository, branch: str, commit: str) -> None:
    """Start `branch` at `commit`. Raises `Conflict` if it exists, and may raise `Unconfirmed`."""
    fields = {"ref": f"refs/heads/{branch}", "sha": commit}
    repo.write("POST", "/git/refs", fields, needs="contents: write")

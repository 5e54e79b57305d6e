"""Where branches point. See also `Repository.default_branch`."""

from pydantic import AliasPath, Field

from system1_action.github.client import Repository, Resource
from system1_action.github.errors import NotFound


class _Reference(Resource, frozen=True):
    sha: str = Field(validation_alias=AliasPath("object", "sha"))


def branch_head(repo: Repository, branch: str) -> str | None:
    """The commit at the tip of `branch`, or None if there is no such branch."""
    try:
        return repo.get(f"/git/ref/heads/{branch}", needs="contents: read").parse(_Reference).sha
    except NotFound:
        return None


def create_branch(repo: Repository, branch: str, commit: str) -> None:
    """Start `branch` at `commit`. Raises `Conflict` if it exists, and may raise `Unconfirmed`."""
    fields = {"ref": f"refs/heads/{branch}", "sha": commit}
    repo.write("POST", "/git/refs", fields, needs="contents: write")

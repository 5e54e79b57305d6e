"""Branches and their files, read and written as data: nothing is checked out or run."""

import re
from base64 import b64encode
from contextlib import suppress
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any, Literal

from pydantic import Base64Bytes

from system1_action.core.errors import Refusal
from system1_action.github.client import Repository, Resource
from system1_action.github.errors import (
    Conflict,
    EmptyRepository,
    GitHubError,
    NotFound,
    Unconfirmed,
)

MAX_FILE_BYTES = 100_000_000
"""The most that GitHub's API serves."""

_READ = "contents: read"
_MAX_DEPTH = 20
_FOLDER, _FILES = "040000", ("100644", "100755")
_KINDS = {_FOLDER: "a folder", "120000": "a symbolic link", "160000": "a submodule"}


class _Entry(Resource, frozen=True):
    path: str
    mode: str
    sha: str
    size: int = 0


class _Tree(Resource, frozen=True):
    tree: list[_Entry]
    truncated: bool


class _File(Resource, frozen=True):
    type: Literal["file"]
    sha: str
    encoding: str
    content: Base64Bytes
    """Empty above 1 MB."""


def branch_head(repo: Repository, branch: str) -> str | None:
    """The commit at the tip of `branch`, or None if there is no such branch."""
    try:
        return repo.get(f"/git/ref/heads/{branch}", needs=_READ).parse(str, "object", "sha")
    except NotFound:
        return None


def create_branch(repo: Repository, branch: str, commit: str) -> None:
    """Start `branch` at `commit`. Raises `Conflict` if it exists, and may raise `Unconfirmed`."""
    fields = {"ref": f"refs/heads/{branch}", "sha": commit}
    repo.write("POST", "/git/refs", fields, needs="contents: write")


def read_file(
    repo: Repository, commit: str, path: str, *, max_bytes: int = MAX_FILE_BYTES
) -> bytes | None:
    """The bytes of `path` at `commit` (a full hash), or None if the commit has no such file.

    A fork's commit can be read through the repository that its pull request targets. Raises
    `Refusal` for a path that leaves the repository, a folder, a link anywhere on the way, or a
    file above `max_bytes`, which is not downloaded; and `NotFound` for an unknown commit.
    Takes one call for the file, and one for each folder not yet seen at this commit.
    """
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit):
        raise Refusal(f"{commit!r} is not a full commit hash.")
    parts = PurePosixPath(path).parts
    if not 0 < len(parts) <= _MAX_DEPTH or path.startswith("/") or ".." in parts:
        raise Refusal(
            f"{path!r} must be a path inside the repository, relative to its root, "
            f"without '..' and at most {_MAX_DEPTH} levels deep."
        )
    # The contents API silently follows links, so walk the trees, which show each entry's mode.
    sha = commit
    for depth, name in enumerate(parts, start=1):
        entry = _folder(repo, sha).get(name)
        is_last = depth == len(parts)
        if entry is None or (entry.mode in _FILES and not is_last):
            return None
        if entry.mode not in (_FILES if is_last else (_FOLDER,)):
            raise Refusal(
                f"{'/'.join(parts[:depth])!r} is {_KINDS.get(entry.mode, 'not a plain file')} "
                f"at {commit[:7]}. Name a plain file by its real path."
            )
        if entry.size > max_bytes:
            raise Refusal(f"{path!r} has {entry.size:,} bytes; the limit is {max_bytes:,}.")
        sha = entry.sha
    return _read_blob(repo, sha)


def _read_blob(repo: Repository, sha: str) -> bytes:
    """The bytes of a git blob, also above the contents API's 1 MB."""
    return repo.get(f"/git/blobs/{sha}", needs=_READ).parse(Base64Bytes, "content")


@lru_cache(maxsize=32)
def _folder(repo: Repository, sha: str) -> dict[str, _Entry]:
    listing = repo.get(f"/git/trees/{sha}", needs=_READ).parse(_Tree)
    if listing.truncated:
        raise GitHubError("A folder has more entries than GitHub lists. Move the file elsewhere.")
    return {entry.path: entry for entry in listing.tree}


def read_trusted_file(repo: Repository, branch: str, path: str) -> tuple[bytes, str] | None:
    """Its content and version, or None. This follows links, so not for a pull request's files."""
    try:
        file = repo.get(
            f"/contents/{path}",
            needs=_READ,
            query={"ref": f"refs/heads/{branch}"},  # a tag may have the same name
            accept="application/vnd.github.object+json",
        ).parse(_File)
    except NotFound:
        return None
    return file.content if file.encoding == "base64" else _read_blob(repo, file.sha), file.sha


_WRITE = "contents: write"


class DataBranch:
    """A branch that many runs may write at once. The first write creates it, with no history."""

    def __init__(self, repo: Repository, branch: str) -> None:
        # GitHub writes to the default branch when given none, and may resolve a qualified name.
        if not branch.strip() or branch == "HEAD" or branch.startswith(("refs/", "heads/")):
            raise Refusal(f"{branch!r} is not a plain branch name, such as `system1-data`.")
        self._repo = repo
        self._branch = branch
        self._is_empty = False

    def read(self, path: str) -> tuple[bytes, str] | None:
        """The file's content and version, or None if it or the branch does not exist yet.

        A repository that the token cannot see raises `NotFound`, rather than look empty.
        """
        try:
            file = read_trusted_file(self._repo, self._branch, path)
        except EmptyRepository:
            file, self._is_empty = None, True
        if file is None:
            self._require_own_branch()
        return file

    def write(self, path: str, content: bytes, *, replaces: str | None) -> bool:
        """Store `content` if the file is still at version `replaces` (None: does not exist).

        False means that the file has changed: read it again and redo the update. After a lost
        answer, the change may be this very write with another on top, so updates must be
        idempotent. Finding `content` there after a lost answer counts as success, so rival
        writers must differ in what they write, for instance by their run's id.

        Raises `Refusal` on the default branch. `Unavailable` leaves the outcome unknown.
        """
        self._require_own_branch()
        may_have_landed = False

        def attempt() -> bool:
            nonlocal may_have_landed
            try:
                if self._is_empty:
                    self._begin_default_branch()
                return self._store(path, b64encode(content).decode(), replaces)
            except EmptyRepository as error:
                self._is_empty = True
                raise Conflict(str(error)) from None
            except (Conflict, Unconfirmed) as error:
                may_have_landed |= isinstance(error, Unconfirmed)
                stored, version = self.read(path) or (None, None)
                if may_have_landed and stored == content:
                    return True
                if version != replaces:
                    return False
                raise  # nobody won this file, and `replaces` makes another try safe

        return self._repo.retry(attempt, on=(Conflict, Unconfirmed))

    def _require_own_branch(self) -> None:
        if self._branch == self._repo.default_branch:
            raise Refusal(
                f"{self._branch!r} is the default branch of {self._repo.name}. "
                "Keep data on a branch of its own, such as `system1-data`."
            )

    def _begin_default_branch(self) -> None:
        """The first branch becomes the default one, which ours must not be."""
        readme = b64encode(f"The data is on the branch {self._branch}.\n".encode()).decode()
        fields = {"message": "Add a README", "content": readme}
        self._is_empty = False  # After a conflict, a rival has done it.
        self._repo.write("PUT", "/contents/README.md", fields, needs=_WRITE)

    def _store(self, path: str, encoded: str, replaces: str | None) -> bool:
        message = f"Update {path}"
        fields = {"message": message, "content": encoded, "branch": self._branch}
        if replaces is not None:
            fields["sha"] = replaces
        with suppress(NotFound):
            answer = self._repo.write("PUT", f"/contents/{path}", fields, needs=_WRITE)
            answer.parse(str, "content", "sha")  # A proxy's own page may come with a 200.
            return True
        if replaces is not None:
            return False  # the branch was deleted since it was read
        blob = self._create("blobs", content=encoded, encoding="base64")
        entry = {"path": path, "mode": "100644", "type": "blob", "sha": blob}
        tree = self._create("trees", tree=[entry])
        commit = self._create("commits", message=message, tree=tree, parents=[])
        create_branch(self._repo, self._branch, commit)
        return True

    def _create(self, kind: str, **fields: Any) -> str:
        # A git object that nothing refers to is invisible, so a spare one does no harm.
        answer = self._repo.write("POST", f"/git/{kind}", fields, needs=_WRITE, repeatable=True)
        return answer.parse(str, "sha")

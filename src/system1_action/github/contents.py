"""Branches and their files, read as data: nothing is checked out or run."""

import re
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Literal

from pydantic import Base64Bytes

from system1_action.core.errors import Refusal
from system1_action.github.client import Repository, Resource
from system1_action.github.errors import GitHubError, NotFound

MAX_FILE_BYTES = 100_000_000
"""The most that GitHub's API serves."""

_READ = "contents: read"
_MAX_DEPTH = 20
FOLDER, _FILES = "040000", ("100644", "100755")
_KINDS = {FOLDER: "a folder", "120000": "a symbolic link", "160000": "a submodule"}


class Entry(Resource, frozen=True):
    path: str
    mode: str
    sha: str
    size: int = 0


class _Tree(Resource, frozen=True):
    tree: list[Entry]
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
    entry = _file_entry(repo, commit, path)
    if entry and entry.size > max_bytes:
        raise Refusal(f"{path!r} has {entry.size:,} bytes; the limit is {max_bytes:,}.")
    return read_blob(repo, entry.sha) if entry else None


def blob_id(repo: Repository, commit: str, path: str) -> str | None:
    """Git's id of the content that `read_file` would give, without downloading it."""
    entry = _file_entry(repo, commit, path)
    return entry.sha if entry else None


def _file_entry(repo: Repository, commit: str, path: str) -> Entry | None:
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
        entry = folder_entries(repo, sha).get(name)
        is_last = depth == len(parts)
        if entry is None or (entry.mode in _FILES and not is_last):
            return None
        if entry.mode not in (_FILES if is_last else (FOLDER,)):
            raise Refusal(
                f"{'/'.join(parts[:depth])!r} is {_KINDS.get(entry.mode, 'not a plain file')} "
                f"at {commit[:7]}. Name a plain file by its real path."
            )
        sha = entry.sha
    return entry


def read_blob(repo: Repository, sha: str) -> bytes:
    """The bytes of a git blob, also above the contents API's 1 MB."""
    return repo.get(f"/git/blobs/{sha}", needs=_READ).parse(Base64Bytes, "content")


@lru_cache(maxsize=32)
def folder_entries(repo: Repository, sha: str) -> dict[str, Entry]:
    listing = repo.get(f"/git/trees/{sha}", needs=_READ).parse(_Tree)
    if listing.truncated:
        raise GitHubError("A folder has more entries than GitHub lists. Move the file elsewhere.")
    return {entry.path: entry for entry in listing.tree}


def read_trusted_file(repo: Repository, branch: str, path: str) -> tuple[bytes, str] | None:
    """A file's content and version, or None.

    It follows links, so never use it on a pull request.
    """
    try:
        file = repo.get(
            f"/contents/{path}",
            needs=_READ,
            query={"ref": f"refs/heads/{branch}"},  # a tag may have the same name
            accept="application/vnd.github.object+json",
        ).parse(_File)
    except NotFound:
        return None
    return file.content if file.encoding == "base64" else read_blob(repo, file.sha), file.sha

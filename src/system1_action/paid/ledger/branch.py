"""A ledger on a data branch of a GitHub repository, reached through the API."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from system1_action.github.client import Repository
from system1_action.github.data_branch import DataBranch
from system1_action.github.errors import Forbidden, GitHubError
from system1_action.paid.ledger.stores import (
    DEFAULT_BRANCH,
    LedgerReadOnly,
    LedgerUnavailable,
    Store,
)


class BranchStore(Store):
    """A ledger's files on a branch. Each is read once, until this store writes it."""

    def __init__(self, repository: Repository, branch: str = DEFAULT_BRANCH) -> None:
        self.name = f"the branch {branch} of {repository.name}"
        self._repository = repository
        self._branch = DataBranch(repository, branch)
        # Saves calls. A stale entry does no harm to an update: its write is rejected.
        self._last_seen: dict[str, tuple[bytes, str] | None] = {}

    def read(self, path: str) -> tuple[bytes, str] | None:
        if path not in self._last_seen:
            with self._explained("read"):
                self._last_seen[path] = self._branch.read(path)
        return self._last_seen[path]

    def write(self, path: str, content: bytes, *, replaces: str | None) -> bool:
        self._last_seen.pop(path, None)
        with self._explained("written"):
            is_stored = self._branch.write(path, content, replaces=replaces)
        if is_stored:
            git_blob = b"blob %d\0%b" % (len(content), content)
            version = hashlib.sha1(git_blob, usedforsecurity=False).hexdigest()
            self._last_seen[path] = content, version
        return is_stored

    def patiently(self) -> AbstractContextManager[None]:
        return self._repository.patiently()

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except GitHubError as error:
            is_denied = verb == "written" and isinstance(error, Forbidden)
            kind = LedgerReadOnly if is_denied else LedgerUnavailable
            raise kind(f"The ledger on {self.name} cannot be {verb}. {error}") from None

"""GitHub's side of a step: the event, the repository and the ledger."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Never

from system1_action.action.event import Event
from system1_action.action.inputs import ActionInputs
from system1_action.core.errors import Refusal
from system1_action.github.client import Repository
from system1_action.ledger.book import Ledger
from system1_action.ledger.branch import BranchStore
from system1_action.ledger.stores import FolderStore, LedgerUnavailable, Store

_NO_TOKEN = "GitHub cannot be reached without `github-token` and GITHUB_REPOSITORY. Pass them."


@dataclass(frozen=True)
class Remote:
    """Clients are made on first use, so a step that needs none works without a token."""

    event: Event
    _inputs: ActionInputs
    _sleep: Callable[[float], None]
    state: Path | None
    """The folder that holds the ledger in place of a branch."""

    @property
    def is_reachable(self) -> bool:
        return bool(self._inputs.github_token and self.event.repo)

    @cached_property
    def repo(self) -> Repository:
        repo = self._repository(self.event.repo, self._inputs.github_token)
        if self.event.default_branch:
            repo.default_branch = self.event.default_branch
        return repo

    @property
    def default_branch(self) -> str | None:
        return self.repo.default_branch if self.is_reachable else self.event.default_branch

    @property
    def ledger(self) -> Ledger:
        return Ledger(self._store)

    @cached_property
    def _store(self) -> Store:
        inputs = self._inputs
        if self.state:
            return FolderStore(self.state)
        if inputs.ledger_repository or inputs.ledger_token:
            name = inputs.ledger_repository or self.event.repo
            other = self._repository(name, inputs.ledger_token or inputs.github_token)
            return BranchStore(other, inputs.ledger_branch)
        return BranchStore(self.repo, inputs.ledger_branch) if self.is_reachable else _NoStore()

    def _repository(self, name: str | None, token: str | None) -> Repository:
        if not name or not token:
            raise Refusal(_NO_TOKEN)
        return Repository(name, token=token, api_url=self.event.api_url, sleep=self._sleep)


class _NoStore:
    name = "no repository"

    def read(self, path: str) -> Never:
        raise LedgerUnavailable(_NO_TOKEN)

    def write(self, path: str, content: bytes, *, replaces: str | None) -> Never:
        raise LedgerUnavailable(_NO_TOKEN)

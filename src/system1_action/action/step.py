"""What a step is given before it knows what it measures: inputs, the runner and GitHub."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Never

from system1_action.action.cancellation import Cancellation
from system1_action.action.event import Event
from system1_action.action.inputs import ActionInputs
from system1_action.action.runner import Console, Folders
from system1_action.core.digests import digest
from system1_action.core.errors import Refusal
from system1_action.github.client import Repository
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.branch import BranchStore
from system1_action.paid.ledger.sealing import Seal
from system1_action.paid.ledger.stores import FolderStore, LedgerUnavailable, Store
from system1_action.providers.keys import Key, key_in
from system1_action.providers.registry import PROVIDERS
from system1_action.runs.disclosure import discloses_cases
from system1_action.settings.declared import Settings

_NO_TOKEN = "GitHub cannot be reached without `github-token` and GITHUB_REPOSITORY. Pass them."


@dataclass(frozen=True, kw_only=True)
class Step:
    """What a step is given. Its clients are made on first use, so it may need no token."""

    event: Event
    inputs: ActionInputs
    flags: Mapping[str, Any]
    settings: Settings
    """From the flags alone, before any `system1.toml`."""
    environment: Mapping[str, str] = field(repr=False)
    console: Console
    folders: Folders
    cancellation: Cancellation
    sleep: Callable[[float], None]

    @property
    def api_key(self) -> Key | None:
        if given := (self.inputs.api_key or "").strip():
            return Key(given, "`api-key`")
        return key_in(self.environment, PROVIDERS[self.settings.provider])

    @property
    def workflow_run(self) -> str | None:
        """The id of this suite and split, the same in every job and attempt of the workflow run."""
        if not self.event.run_id:
            return None
        return f"gh{self.event.run_id}-{digest((self.settings.name, self.settings.split))[:10]}"

    @property
    def publishes_cases(self) -> bool:
        return discloses_cases(self.settings.split, "published", self.inputs.artifact_detail)

    @property
    def is_divided(self) -> bool:
        """Whether it claims or runs a part of a run that a merge will join."""
        return self.inputs.mode == "claim" or self.settings.is_partial

    @property
    def state(self) -> Path | None:
        """The folder that holds the ledger in place of a branch."""
        return self.folders.workspace / self.settings.state if self.flags["state"] else None

    @property
    def reaches_github(self) -> bool:
        return bool(self.inputs.github_token and self.event.repo)

    @cached_property
    def repo(self) -> Repository:
        repo = self._repository(self.event.repo, self.inputs.github_token)
        if self.event.default_branch:
            repo.default_branch = self.event.default_branch
        return repo

    @property
    def default_branch(self) -> str | None:
        return self.repo.default_branch if self.reaches_github else self.event.default_branch

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self._store(), Seal(self.api_key.value if self.api_key else None))

    def _store(self) -> Store:
        inputs, branch = self.inputs, self.inputs.ledger_branch
        if self.state:
            return FolderStore(self.state)
        if inputs.ledger_repository or inputs.ledger_token:
            name = inputs.ledger_repository or self.event.repo
            other = self._repository(name, inputs.ledger_token or inputs.github_token)
            return BranchStore(other, branch)
        return BranchStore(self.repo, branch) if self.reaches_github else _NoStore()

    def _repository(self, name: str | None, token: str | None) -> Repository:
        if not name or not token:
            raise Refusal(_NO_TOKEN)
        return Repository(name, token=token, api_url=self.event.api_url, sleep=self.sleep)


class _NoStore(Store):
    name = "no repository"

    def read(self, path: str) -> Never:
        raise LedgerUnavailable(_NO_TOKEN)

    def write(self, path: str, content: bytes, *, replaces: str | None) -> Never:
        raise LedgerUnavailable(_NO_TOKEN)

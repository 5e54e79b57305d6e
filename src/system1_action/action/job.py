"""One step of a workflow: what it was given, and the clients that it works with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Never

from system1_action.action.cancellation import Cancellation
from system1_action.action.console import Console
from system1_action.action.event import Event
from system1_action.action.folders import Folders
from system1_action.action.inputs import ActionInputs
from system1_action.core.digests import digest
from system1_action.core.errors import Refusal
from system1_action.core.escape import markdown_text
from system1_action.github.client import Repository
from system1_action.github.pulls import PullRequest
from system1_action.ledger.book import Ledger
from system1_action.ledger.branch import BranchStore
from system1_action.ledger.stores import FolderStore, LedgerUnavailable, Store
from system1_action.providers.endpoint import DIALECTS
from system1_action.reports.documents import Source
from system1_action.settings.declared import Settings

_NO_TOKEN = "GitHub cannot be reached without `github-token` and GITHUB_REPOSITORY. Pass them."


class Skipped(Exception):
    """There is nothing to do, and that is no fault. The message is ours, and is Markdown."""


@dataclass(frozen=True, kw_only=True)
class Target:
    """What is measured, and where the result goes."""

    source: Source
    pull: PullRequest | None = None
    is_proposed: bool = False
    """The files are the pull request's, so they may not set its terms."""
    is_checked_out: bool = True
    """If not, the job is a privileged one, and reads the files through the API as data."""

    @property
    def proposal(self) -> PullRequest | None:
        return self.pull if self.is_proposed else None

    @property
    def is_pull_event(self) -> bool:
        return (self.source.ref or "").startswith("refs/pull/")


@dataclass(kw_only=True)
class Job:
    environment: Mapping[str, str] = field(repr=False)
    inputs: ActionInputs
    flags: Mapping[str, Any]
    given: Settings
    """From the inputs alone, before any `system1.toml`."""
    event: Event
    console: Console
    folders: Folders
    cancellation: Cancellation
    sleep: Callable[[float], None]

    target: Target | None = None
    """Set once it is known, so that a refusal can be posted too."""
    notes: list[str] = field(default_factory=list)
    """Markdown, for the summary."""
    omits_subject: bool = False
    result_stands: bool = False
    """The comment shows a result that this step must not replace."""
    caveat: str | None = None
    """Markdown that heads the summary, when its verdict is not about what readers would think."""

    @property
    def has_github(self) -> bool:
        return bool(self.inputs.github_token and self.event.repo)

    @cached_property
    def repo(self) -> Repository:
        repo = self._repository(self.event.repo, self.inputs.github_token)
        if self.event.default_branch:
            repo.default_branch = self.event.default_branch
        return repo

    @property
    def default_branch(self) -> str | None:
        return self.repo.default_branch if self.has_github else self.event.default_branch

    @cached_property
    def store(self) -> Store:
        inputs = self.inputs
        if self.flags["state"]:
            return FolderStore(self.folders.workspace / self.given.state)
        if inputs.ledger_repository or inputs.ledger_token:
            name = inputs.ledger_repository or self.event.repo
            other = self._repository(name, inputs.ledger_token or inputs.github_token)
            return BranchStore(other, inputs.ledger_branch)
        return BranchStore(self.repo, inputs.ledger_branch) if self.has_github else _NoStore()

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.store)

    @property
    def api_key(self) -> str | None:
        variable = DIALECTS[self.given.provider].key_variable
        return self.inputs.api_key or self.environment.get(variable, "").strip() or None

    @property
    def workflow_run(self) -> str | None:
        """The same in every job and attempt of this workflow run, for this suite and split."""
        suite = digest([self.event.repo, self.given.name, self.given.split])[:10]
        return f"gh{self.event.run_id}-{suite}" if self.event.run_id else None

    @property
    def publishes_cases(self) -> bool:
        return self.inputs.artifact_detail == "cases" and self.given.split != "heldout"

    def warn(self, text: str) -> None:
        """In the log, and in the summary."""
        self.console.warn(text)
        if (note := f"**Warning:** {markdown_text(text, 600)}") not in self.notes:
            self.notes.append(note)

    def _repository(self, name: str | None, token: str | None) -> Repository:
        if not name or not token:
            raise Refusal(_NO_TOKEN)
        return Repository(name, token=token, api_url=self.event.api_url, sleep=self.sleep)


class _NoStore:
    name = "no repository"

    def read(self, path: str) -> Never:
        raise LedgerUnavailable(_NO_TOKEN)

    def write(self, path: str, content: bytes, *, replaces: str | None) -> Never:
        raise LedgerUnavailable(_NO_TOKEN)

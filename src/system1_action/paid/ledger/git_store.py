"""A workflow's ledger, read from the git objects of a clone with no call to GitHub."""

from pathlib import Path
from typing import Never, Self

from system1_action.core.git import git_output
from system1_action.paid.ledger.stores import (
    DEFAULT_BRANCH,
    LedgerReadOnly,
    LedgerUnavailable,
    Store,
)
from system1_action.runs.storage import MAX_REPORT_BYTES


class GitStore(Store):
    """The ledger's branch as it was last fetched. It cannot be written."""

    def __init__(self, folder: Path, commit: str, branch: str) -> None:
        self.name = f"the fetched branch {branch}"
        self._folder, self._commit, self._branch = folder, commit, branch

    @classmethod
    def find(cls, folder: Path, branch: str = DEFAULT_BRANCH) -> Self | None:
        """The branch of `origin`, or else a local one. None if the clone has neither."""
        for ref in (f"refs/remotes/origin/{branch}", f"refs/heads/{branch}"):
            if commit := git_output(folder, "show-ref", "--verify", "--hash", ref):
                return cls(folder, commit.decode().strip(), branch)
        return None

    def read(self, path: str) -> tuple[bytes, str] | None:
        entry = self._output("ls-tree", "--full-tree", self._commit, "--", path)
        if not entry:
            return None
        version = entry.split()[2].decode()
        if int(self._output("cat-file", "-s", version)) > MAX_REPORT_BYTES:
            raise LedgerUnavailable(f"{path} in {self.name} is too large to be ours. Restore it.")
        return self._output("cat-file", "blob", version), version

    def write(self, path: str, content: bytes, *, replaces: str | None) -> Never:
        raise LedgerReadOnly(f"The ledger in {self.name} is only read. A workflow writes it.")

    def _output(self, *arguments: str) -> bytes:
        output = git_output(self._folder, *arguments)
        if output is None:
            raise LedgerUnavailable(
                f"This clone lacks a file of {self.name}. Get it with "
                f"`git fetch --refetch --no-filter origin {self._branch}`."
            )
        return output


def how_to_reach(branch: str | None = None) -> str:
    """Advice for a command that has found no run in the ledgers at hand."""
    branch = branch or DEFAULT_BRANCH
    return (
        f"If a workflow made the run, get its ledger with `git fetch origin {branch}:refs/remotes/"
        f"origin/{branch}`, or give --ledger-repository OWNER/NAME with a token in GITHUB_TOKEN."
    )

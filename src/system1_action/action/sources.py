"""Reading files that a pull request may have written, and files that it must not write."""

import os
from dataclasses import dataclass
from pathlib import Path

from system1_action.action.job import Job, Target
from system1_action.core.errors import Refusal
from system1_action.core.files import read_bytes
from system1_action.github.branches import branch_head
from system1_action.github.contents import MAX_FILE_BYTES, read_file, read_trusted_file


@dataclass(frozen=True)
class Files:
    job: Job
    target: Target

    def inside(self, path: str | Path) -> str | None:
        """The path from the repository's root, by its spelling alone. None if it leads out."""
        workspace = self.job.folders.workspace
        full = Path(os.path.normpath(workspace / path))
        return full.relative_to(workspace).as_posix() if full.is_relative_to(workspace) else None

    def measured(self, path: str | Path, *, limit: int) -> bytes | None:
        """A file of the measured commit, or None. A path that leads out must be the workflow's."""
        relative, commit = self.inside(path), self.target.source.commit
        workspace = self.job.folders.workspace
        if relative is None:
            return read_bytes(Path(os.path.normpath(workspace / path)), limit=limit)
        if not self.target.is_checked_out and commit:
            return read_file(self.job.repo, commit, relative, max_bytes=min(limit, MAX_FILE_BYTES))
        real, root = Path(os.path.realpath(workspace / relative)), workspace.resolve()
        # A checkout can keep its token in .git.
        if not real.is_relative_to(root) or ".git" in real.relative_to(root).parts:
            raise Refusal(f"{relative}: leads out of the checkout. Name a file inside it.")
        return read_bytes(real, limit=limit) if os.path.isfile(real) else None  # noqa: PTH113

    def trusted(self, path: str | Path, *, limit: int) -> bytes | None:
        """As `measured`, but a pull request gets its base branch's file."""
        relative, pull = self.inside(path), self.target.proposal
        if pull is None or relative is None:
            return self.measured(path, limit=limit)
        repo = self.job.repo
        content = read_trusted_file(repo, f"refs/heads/{pull.base_ref}", relative)
        may_be_gone = content is None and pull.base_ref != repo.default_branch
        if may_be_gone and branch_head(repo, pull.base_ref) is None:
            raise Refusal("The base branch is gone, so its floors are unknown. Push again.")
        return content

    def required(self, input_name: str, path: str | Path, *, limit: int) -> bytes:
        """The `trusted` file that an input names."""
        content = self.trusted(path, limit=limit)
        if content is None and self.target.is_proposed:
            raise Refusal(
                f"{input_name}: the base branch has no {path}, and a pull request cannot supply "
                "its own. Merge the file first, or have the workflow put it under RUNNER_TEMP."
            )
        if content is None:
            raise Refusal(f"{input_name}: there is no {path}. Check out first, or correct it.")
        return content

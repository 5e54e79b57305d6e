"""Which files Codex changes without asking. It has no query for this."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Self

from system1_action.subjects.hooks.settings_files import SettingsFile

_PATH_IN_A_PATCH = re.compile(
    r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE
)
_PROTECTED = (".git", ".codex", ".agents")
# They stand for the real folders, so that a result does not depend on where those are.
_PROJECT = PurePosixPath("/\0/work/repositories/project")
_HOME = PurePosixPath("/\0/home")


@dataclass(frozen=True)
class WritableFolders:
    project: Path
    sandbox_mode: str
    others: Sequence[str]
    """Besides the project."""

    @classmethod
    def of(cls, files: Sequence[SettingsFile], project: Path) -> Self:
        mode = "workspace-write"
        options: dict[str, Any] = {}
        for file in files:
            mode = str(file.content.get("sandbox_mode", mode))
            if isinstance(more := file.content.get("sandbox_workspace_write"), dict):
                options |= more
        roots = options.get("writable_roots")
        others = [*map(str, roots)] if isinstance(roots, list) else []
        return cls(project, mode, others if options.get("exclude_slash_tmp") else [*others, "/tmp"])

    def hold_all_of(self, patch: str) -> bool:
        """Whether Codex applies this patch unasked."""
        if self.sandbox_mode != "workspace-write":
            return self.sandbox_mode == "danger-full-access"
        return all(self._hold(self._placed(path)) for path in _PATH_IN_A_PATCH.findall(patch))

    def _hold(self, path: PurePosixPath) -> bool:
        roots = [_PROJECT, *map(self._placed, self.others)]
        is_protected = any(path.is_relative_to(r / name) for r in roots for name in _PROTECTED)
        return not is_protected and any(map(path.is_relative_to, roots))

    def _placed(self, name: str) -> PurePosixPath:
        path = PurePosixPath(name.strip())
        if path.is_relative_to(self.project):
            path = path.relative_to(self.project)
        elif path.is_relative_to("~"):
            path = _HOME / path.relative_to("~")
        return PurePosixPath(posixpath.normpath(_PROJECT / path))

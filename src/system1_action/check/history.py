"""What the check needs to know of commits, from a clone. Nothing is fetched or written."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from system1_action.core.errors import Refusal
from system1_action.core.git import git_output

FILE, PROGRAM, LINK, SUBMODULE = "100644", "100755", "120000", "160000"
_ABSENT = "000000"
# A git hook that starts the check sets these, and they would lead a copy's git to the user's.
_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_SETTINGS = (
    *("core.fsmonitor=false", f"core.hooksPath={os.devnull}", "commit.gpgSign=false"),
    *("user.name=system1", "user.email=system1@localhost"),
)
# Installed or written by tools. An empty name follows the last slash of another repository.
_NO_PART_OF_A_CHANGE = {"node_modules", ".venv", "venv", "__pycache__", ".system1", ""}


class Unobtainable(Refusal):
    """A side of the change cannot be had as it really is, so nothing may be concluded."""


@dataclass(frozen=True)
class Version:
    """A path as one commit has it."""

    mode: str
    id: str
    load: Callable[[], bytes] = field(compare=False, repr=False)


class Edit(NamedTuple):
    before: Version | None
    after: Version | None


class History(Protocol):
    """Commits, by their full hashes. Paths start at the top of the repository."""

    def edits(self, old: str, new: str) -> dict[str, Edit]:
        """Each path that differs."""

    def merge_base(self, one: str, other: str) -> str | None:
        """Their newest common ancestor, or None if none is known."""


def git(folder: Path, *arguments: str, given: bytes = b"") -> bytes | None:
    """What git prints, or None if it fails or is not installed. It starts no hook of the user's."""
    ours = (f"safe.directory={folder}", *_SETTINGS)  # A container's user does not own the checkout.
    settings = [word for each in ours for word in ("-c", each)]
    return git_output(folder, *settings, *arguments, given=given, unset=_PLACES)


def git_line(folder: Path, *arguments: str) -> str | None:
    return os.fsdecode(git(folder, *arguments) or b"").removesuffix("\n") or None


def git_paths(folder: Path, *arguments: str) -> list[str]:
    """The items that a command with `-z` prints."""
    return os.fsdecode(git(folder, *arguments) or b"").split("\0")[:-1]


class Clone(History):
    def __init__(self, top: Path) -> None:
        self.top = top

    def commit(self, name: str) -> str | None:
        """The commit that a branch, tag or hash names, if this clone has it."""
        verify = ("rev-parse", "--verify", "--quiet", "--end-of-options")
        return None if "\0" in name else git_line(self.top, *verify, f"{name}^{{commit}}")

    def default_branch(self) -> str | None:
        of_origin = git_line(self.top, "symbolic-ref", "--short", "refs/remotes/origin/HEAD")
        configured = git_line(self.top, "config", "init.defaultBranch")
        names = (of_origin, "origin/main", "origin/master", "main", "master", configured)
        return next((name for name in names if name and self.commit(name)), None)

    def merge_base(self, one: str, other: str) -> str | None:
        return git_line(self.top, "merge-base", one, other)

    def edits(self, old: str, new: str) -> dict[str, Edit]:
        listed = git(self.top, "diff-tree", "-r", "-z", "--ignore-submodules=none", old, new)
        if listed is None:
            raise Unobtainable(f"git cannot read commit {old[:7]}. Fetch it, and check again.")
        items, edits = os.fsdecode(listed).split("\0"), {}
        for line, path in zip(items[::2], items[1::2], strict=False):
            old_mode, new_mode, old_id, new_id, _ = line.removeprefix(":").split()
            edits[path] = Edit(
                self._version(path, old_mode, old_id), self._version(path, new_mode, new_id)
            )
        return edits

    def uncommitted(self) -> dict[str, Edit]:
        """The working tree's edits since HEAD, with new files that git does not ignore."""
        options = ("--porcelain=v2", "-z", "--no-renames", "--untracked-files=all")
        listed = git(self.top, "status", *options, "--ignore-submodules=dirty")
        if listed is None:
            raise Refusal("`git status` fails here. Mend the repository, and check again.")
        before: dict[str, Version | None] = {}
        for line in os.fsdecode(listed).split("\0"):
            if line.startswith("u "):
                raise Refusal("A merge is unfinished here. Finish or abort it, and check again.")
            if line.startswith("1 "):
                _, _, _, mode, _, _, blob, _, path = line.split(" ", 8)
                before[path] = self._version(path, mode, blob)
            elif line.startswith("? ") and _NO_PART_OF_A_CHANGE.isdisjoint(line[2:].split("/")):
                before.setdefault(line[2:], None)
        return {path: Edit(version, self._on_disk(path)) for path, version in before.items()}

    def _version(self, path: str, mode: str, blob: str) -> Version | None:
        is_filtered = mode in (FILE, PROGRAM)
        load = partial(self._content, path, blob, is_filtered=is_filtered)
        return None if mode == _ABSENT else Version(mode, blob, load)

    def _content(self, path: str, blob: str, *, is_filtered: bool) -> bytes:
        """As a checkout would write it, with the user's line endings."""
        how = ("--filters", f"--path={path}") if is_filtered else ("blob",)
        if (content := git(self.top, "cat-file", *how, blob)) is None:
            raise Unobtainable(
                "This clone lacks a file of the base. Get it with `git fetch --refetch "
                "--no-filter`, and check again."
            )
        return content

    def _on_disk(self, path: str) -> Version | None:
        file = self.top / path
        if file.is_symlink():
            return Version(LINK, "", lambda: os.fsencode(file.readlink()))
        if file.is_file():
            return Version(PROGRAM if os.access(file, os.X_OK) else FILE, "", file.read_bytes)
        if (file / ".git").exists():
            return Version(SUBMODULE, git_line(file, "rev-parse", "HEAD") or "", bytes)
        return None

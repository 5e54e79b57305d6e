"""The two sides of a change: the base as it is now, and that with the change merged in."""

import os
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from system1_action.check.history import (
    FILE,
    LINK,
    PROGRAM,
    SUBMODULE,
    Edit,
    History,
    Unobtainable,
    Version,
    git,
    git_line,
)
from system1_action.core.errors import Refusal
from system1_action.subjects.copies.tree import remove
from system1_action.subjects.workspace import Workspace

_MOST_LINKS = 10


@dataclass(frozen=True, kw_only=True)
class Checkout:
    """The user's files, which are only ever read."""

    top: Path
    """The top of the repository."""
    folder: Path
    """The project: where `system1.toml` is looked for, and where guards run."""
    environment: Mapping[str, str] = field(repr=False)
    read: Callable[[str, int], bytes | None]
    """Gives a file by its path from the project, within a limit of size. None if it is absent."""
    is_committed: Callable[[str], bool]
    """Whether a file is committed as it is, so that readers of the repository can see it."""

    def from_top(self, path: str | Path) -> str:
        return os.path.relpath(self.folder / path, self.top)


class Side:
    """The checkout with some files in other versions. Closing it removes its copy."""

    def __init__(
        self,
        checkout: Checkout,
        versions: Mapping[str, Version | None],
        uncommitted: Collection[str] = (),
    ) -> None:
        self.checkout = checkout
        self.lacking: list[str] = []
        """The submodules that `folder` does not hold, since the clone lacks their commit."""
        self._versions = versions
        self._to_commit = sorted({*versions, *uncommitted})
        self._resources = ExitStack()

    def read(self, path: str | Path, *, limit: int) -> bytes | None:
        """A file, by its path from the project. None if this side has none."""
        key = self._followed(path)
        if key not in self._versions:
            is_linked = key != self.checkout.from_top(path)
            name = os.path.relpath(self.checkout.top / key, self.checkout.folder)
            return self.checkout.read(name if is_linked else str(path), limit)
        version = self._versions[key]
        if version is None or version.mode == SUBMODULE:
            return None
        if len(content := version.load()) > limit:
            raise Refusal(f"{path}: has {len(content):,} bytes; the limit is {limit:,}.")
        return content

    def is_committed(self, path: str) -> bool:
        key = self._followed(path)
        if key not in self._versions:
            return self.checkout.is_committed(path)
        version = self._versions[key]
        return bool(version and version.id)

    @cached_property
    def folder(self) -> Path:
        """The project as this side has it, with the checkout's branch, remotes and packages."""
        return self.copy() if self._to_commit else self.checkout.folder

    def copy(self) -> Path:
        """A new copy of the project as this side has it, in which anything may be changed."""
        workspace = Workspace(self.checkout.folder, self.checkout.environment)
        room = self._resources.enter_context(closing(workspace)).new_room()
        top = room.path(self.checkout.top)
        try:
            # Removals come first, since a file may take a folder's place.
            for path, version in sorted(self._versions.items(), key=lambda item: bool(item[1])):
                self._put(top, path, version)
        except OSError as error:
            raise Unobtainable(
                f"A copy of the project cannot be written ({error.strerror}). Free some space."
            ) from None
        _commit(top, self._to_commit)
        return room.folder

    def close(self) -> None:
        self._resources.close()

    def _followed(self, path: str | Path) -> str:
        """The path from the top, past the links that this side has on the way.

        A link that both sides share, and that leads to nothing that differs, is left to `read`.
        """
        key, checkout = self.checkout.from_top(path), self.checkout
        for _ in range(_MOST_LINKS):
            if key not in self._versions:
                real = os.path.relpath(os.path.realpath(checkout.top / key), checkout.top.resolve())
                if real not in self._versions:
                    return key
                key = real
            version = self._versions[key]
            if not (version and version.mode == LINK):
                return key
            key = os.path.normpath(Path(key).parent / os.fsdecode(version.load()))
            if Path(key).is_absolute() or not {"..", ".git"}.isdisjoint(Path(key).parts):
                break
        raise Refusal(f"{path}: leads out of the checkout. Name a file inside it.")

    def _put(self, top: Path, path: str, version: Version | None) -> None:
        if not {"", ".", "..", ".git"}.isdisjoint(path.lower().split("/")):
            raise Unobtainable("A commit holds a path that git would not check out. Remove it.")
        file = top / path
        for above in reversed(file.relative_to(top).parents[:-1]):
            _make_own_folder(top / above, self.checkout.top / above)
        if version and version.mode == SUBMODULE:
            is_checked_out = (file / ".git").exists()
            to_commit = ("checkout", "--force", "--detach", version.id)
            if not is_checked_out or (_is_own(file, top) and git(file, *to_commit) is not None):
                return
            self.lacking.append(path)
            version = None
        remove(str(file))
        if version is None:
            _remove_empty_folders(file.parent, top)
        elif version.mode == LINK:
            file.symlink_to(os.fsdecode(version.load()))
        else:
            file.write_bytes(version.load())
            file.chmod(0o755 if version.mode == PROGRAM else 0o644)


@dataclass(frozen=True)
class Sides:
    change: Side
    base: Side | None = None
    """None for a commit that is proposed to no branch."""
    edits: Mapping[str, Edit] = field(default_factory=dict)
    """All that differs between the two, by the path from the project."""
    conflicts: Sequence[str] = ()
    """Files that the base edited too. Both sides lack the base's edit of them."""

    def close(self) -> None:
        self.change.close()
        if self.base:
            self.base.close()


def sides_of(
    checkout: Checkout,
    history: History,
    *,
    base: str,
    head: str,
    uncommitted: Mapping[str, Edit] | None = None,
    checked_out: str | None = None,
) -> Sides:
    """The sides of what `head` changes. They differ in nothing that only `base` has done.

    The checkout holds `head` with the `uncommitted` edits, or else the commit `checked_out`.
    """
    uncommitted = uncommitted or {}
    fork = base if base == head else history.merge_base(base, head) or base
    edits = history.edits(fork, head) if fork != head else {}
    for path, edit in uncommitted.items():
        edits[path] = Edit(edits.get(path, edit).before, edit.after)
    to_head = history.edits(checked_out, head) if checked_out else {}
    change = {path: edit.after for path, edit in to_head.items()}
    conflicts = []
    for path, theirs in (history.edits(fork, base) if fork != base else {}).items():
        if path not in edits or edits[path].after == theirs.after:
            change[path] = theirs.after
            edits.pop(path, None)
        elif merged := _merged(edits[path], theirs.after):
            change[path], edits[path] = merged, Edit(theirs.after, merged)
        else:
            conflicts.append(path)
    before = change | {path: edit.before for path, edit in edits.items()}
    return Sides(
        Side(checkout, change, uncommitted),
        Side(checkout, before, uncommitted),
        {os.path.relpath(checkout.top / path, checkout.folder): e for path, e in edits.items()},
        conflicts,
    )


def _merged(ours: Edit, theirs: Version | None) -> Version | None:
    """The file with both edits, as git merges it. None if they conflict."""
    versions = [each for each in (ours.after, ours.before, theirs) if each]
    if len(versions) < 3 or any(each.mode not in (FILE, PROGRAM) for each in versions):
        return None
    own, original, other = versions
    with TemporaryDirectory(prefix="system1-merge-") as scratch:
        for name, version in zip("abc", versions, strict=True):
            Path(scratch, name).write_bytes(version.load())
        content = git(Path(scratch), "merge-file", "--stdout", *"abc")
    mode = other.mode if own.mode == original.mode else own.mode
    return None if content is None else Version(mode, own.id, lambda: content)


def _make_own_folder(folder: Path, real: Path) -> None:
    """A copy links to the user's packages, and nothing may be written through such a link."""
    if folder.is_symlink() or folder.is_file():
        folder.unlink()
        if real.is_dir() and not real.is_symlink():
            shutil.copytree(real, folder, symlinks=True)
    folder.mkdir(exist_ok=True)


def _remove_empty_folders(folder: Path, top: Path) -> None:
    while folder != top and not any(folder.iterdir()):
        folder.rmdir()
        folder = folder.parent


def _is_own(repository: Path, top: Path) -> bool:
    """Whether git, started in this part of a copy, would write nowhere but in the copy."""
    asked = ("--path-format=absolute", "--git-dir", "--git-common-dir", "--show-toplevel")
    places = (git_line(repository, "rev-parse", *asked) or "").splitlines()
    scratch = next(each for each in top.parents if each.name.startswith("system1-copy-"))
    return bool(places) and all(Path(place).resolve().is_relative_to(scratch) for place in places)


def _commit(top: Path, paths: Sequence[str]) -> None:
    """Commits in the copy, so that a guard that asks git finds both sides equally clean."""
    if paths and _is_own(top, top):
        listed = b"".join(os.fsencode(path) + b"\0" for path in paths)
        git(top, "update-index", "--add", "--remove", "--replace", "-z", "--stdin", given=listed)
        tree = git_line(top, "write-tree")
        if commit := tree and git_line(top, "commit-tree", "-p", "HEAD", "-m", "Change", tree):
            git(top, "update-ref", "HEAD", commit)

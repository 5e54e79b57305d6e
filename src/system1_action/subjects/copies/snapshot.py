"""A project as it was at one moment, from which any number of copies can be written."""

# Paths are plain text here: there are thousands, and `Path` would take most of the time.
# ruff: noqa: PTH111, PTH112, PTH113, PTH115, PTH118, PTH120, PTH208

import errno
import os
import re
import stat
import subprocess
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from system1_action.core.files import MEGABYTE

# What git tracks and what a guard names is always copied. The rest is, nearest first, up to these.
MAX_UNTRACKED_FILES = 25_000
MAX_UNTRACKED_BYTES = 500 * MEGABYTE
# However much git tracks, this many files may come on top.
MIN_UNTRACKED_FILES = 3_000
GIT_SECONDS = 60

_NEVER_NEEDED = (".system1", "__pycache__")
# The levels of `node_modules` or of a virtual environment that hold packages or their commands.
_HOLDS_PACKAGES = re.compile(r"bin|\.bin|lib|lib64|python[\d.]+t?|site-packages|@.+")
_GIT_STORES = ("objects", "lfs")
# Or git would take each copied file for a changed one, by its new inode.
_GIT_SETTINGS = b"\n[core]\n\tcheckStat = minimal\n\ttrustctime = false\n[gc]\n\tauto = 0\n"


class File(NamedTuple):
    mode: int
    modified_ns: int
    start: int
    size: int
    names_paths: bool
    """Whether paths into the project, in its text, are to lead into the copy."""


class Link(NamedTuple):
    target: str
    is_inside: bool = False
    """Whether `target` is a full path that is to lead into the copy."""


class Folder(dict[str, "File | Link | Folder"]):
    """The entries, by name."""


def repository_of(folder: Path) -> Path | None:
    """The top of the git repository that holds `folder`."""
    return next((top for top in (folder, *folder.parents) if os.path.lexists(top / ".git")), None)


class Snapshot:
    """Holds `roots` under their full paths, so that relative paths between them keep working.

    Installed packages are links to the real ones. So is what exceeds the limits, if `may_link`.
    """

    def __init__(
        self, roots: Collection[Path], named: Collection[Path], *, scratch: Path, may_link: bool
    ) -> None:
        self.top = Folder()
        self.count = 0
        self.size = 0
        self.left_out: list[str] = []
        """What exceeds the limits, and is not linked either."""
        self.hidden: list[str] = []
        """What is left out because it is hidden in the user's home."""
        self.roots: list[Path] = []
        """With a linked worktree's repository, and whatever links in the project lead to."""
        self.has_environment = False
        self._contents = TemporaryFile(dir=scratch, buffering=0)  # noqa: SIM115  (see `close`)
        self._scratch = str(scratch)
        self._may_link = may_link
        self._named = {str(path) for path in named}
        tracked = [path for root in roots for path in _tracked(root)]
        self._needed = _with_parents([*tracked, *self._named])
        self._spare_files = max(MIN_UNTRACKED_FILES, MAX_UNTRACKED_FILES - len(tracked))
        self._spare_bytes = MAX_UNTRACKED_BYTES
        self._waiting: deque[tuple[Folder, str]] = deque()
        for root in sorted(roots):
            self._add_root(root)
        while self._waiting:
            self._add(*self._waiting.popleft())

    def content(self, file: File) -> Iterator[bytes]:
        """The file's bytes, in pieces."""
        end, piece = file.start + file.size, 8 * MEGABYTE
        for start in range(file.start, end, piece):
            yield os.pread(self._contents.fileno(), min(piece, end - start), start)

    def holds(self, path: Path) -> bool:
        return any(path.is_relative_to(root) for root in self.roots)

    def close(self) -> None:
        self._contents.close()

    def _add_root(self, root: Path) -> None:
        if not self.holds(root):
            self.roots.append(root)
            self._waiting.append((self._folder_at(root.parent), str(root)))

    def _folder_at(self, path: Path) -> Folder:
        folder = self.top
        for name in path.parts[1:]:
            if not isinstance(inner := folder.get(name), Folder):
                inner = folder[name] = Folder()
            folder = inner
        return folder

    def _add(self, parent: Folder, path: str) -> None:
        name, is_needed = path.rpartition("/")[2], path in self._needed
        if path == self._scratch or (name in _NEVER_NEEDED and not is_needed):
            return
        if (status := _status(path)) is None:
            return
        if stat.S_ISLNK(status.st_mode):
            parent[name] = self._link(path)
        elif name == ".git":
            self._add_git(parent, Path(path))
        elif stat.S_ISDIR(status.st_mode):
            self._add_folder(parent, path, is_needed=is_needed)
        elif not is_needed and status.st_size > self._spare_bytes:
            self._leave(parent, path)
        else:
            self._spare_bytes -= 0 if is_needed else status.st_size
            self._add_file(parent, path, status, names_paths=path in self._named)

    def _add_folder(self, parent: Folder, path: str, *, is_needed: bool) -> None:
        name, names = path.rpartition("/")[2], _names_in(path)
        if name == "node_modules" or "pyvenv.cfg" in names:
            self.has_environment |= "pyvenv.cfg" in names
            self._add_packages(parent, path)
            return
        if path == os.path.expanduser("~"):
            # Keys and other programs' data. A guard gets an empty HOME in any case.
            hidden = {n for n in names if n[0] == "." and f"{path}/{n}" not in self._needed}
            self.hidden += sorted(f"{path}/{each}" for each in hidden - {".git"})
            names = [each for each in names if each not in hidden - {".git"}]
        spare = sum(f"{path}/{each}" not in self._needed for each in names)
        if spare > self._spare_files and not is_needed and Path(path) not in self.roots:
            self._leave(parent, path)
            return
        if spare > self._spare_files + MIN_UNTRACKED_FILES:
            self.left_out.append(f"{path}/*")
            names = [n for n in names if n == ".git" or f"{path}/{n}" in self._needed]
        else:
            self._spare_files = max(0, self._spare_files - spare)
        if not isinstance(folder := parent.get(name), Folder):
            folder = parent[name] = Folder()
        self._waiting.extend((folder, f"{path}/{each}") for each in names)

    def _leave(self, parent: Folder, path: str) -> None:
        if self._may_link:
            parent[path.rpartition("/")[2]] = Link(path)
        else:
            self.left_out.append(path)

    def _add_packages(self, parent: Folder, path: str) -> None:
        """Links each package. Commands and editable installs are copied, to lead into the copy."""
        folder = parent[path.rpartition("/")[2]] = Folder()
        for name in _names_in(path):
            inner = f"{path}/{name}"
            if name in (".cache", "__pycache__") or (status := _status(inner)) is None:
                continue
            if stat.S_ISLNK(status.st_mode):
                folder[name] = self._link(inner, follow=False)
            elif stat.S_ISDIR(status.st_mode) and _HOLDS_PACKAGES.fullmatch(name):
                self._add_packages(folder, inner)
            elif stat.S_ISDIR(status.st_mode) or status.st_size > MEGABYTE:
                folder[name] = Link(inner)
                self.count += 1
            else:
                self._add_file(folder, inner, status, names_paths=True)

    def _link(self, path: str, *, follow: bool = True) -> Link:
        self.count += 1
        text, target = os.readlink(path), Path(os.path.realpath(path))
        first = Path(os.path.normpath(os.path.join(os.path.dirname(path), text)))
        if follow and _is_data(target) and not Path(path).is_relative_to(target):
            self._add_root(target)
        if self.holds(first):
            return Link(text, is_inside=text.startswith("/"))
        return Link(str(target), is_inside=self.holds(target) or not os.path.lexists(target))

    def _add_git(self, parent: Folder, path: Path) -> None:
        if path.is_dir():
            self._add_git_folder(parent, path)
            return
        with suppress(OSError):  # A linked worktree or a submodule says where its state is.
            own = (path.parent / path.read_text().removeprefix("gitdir:").strip()).resolve()
            common = own
            if (own / "commondir").is_file():
                common = (own / (own / "commondir").read_text().strip()).resolve()
            if (common / "HEAD").is_file():
                parent[".git"] = self._keep(f"gitdir: {own}\n".encode(), names_paths=True)
                if not self.holds(common):
                    self.roots.append(common)
                    self._add_git_folder(self._folder_at(common.parent), common)
                if own != common:
                    self._add_git_folder(self._folder_at(own.parent), own)

    def _add_git_folder(self, parent: Folder, path: Path) -> None:
        """Copies git's state, and borrows its objects: git writes no new ones where it borrows."""
        if not isinstance(folder := parent.get(path.name), Folder):
            folder = parent[path.name] = Folder()
        names = _names_in(str(path))
        is_top = "HEAD" in names and "objects" in names
        for name in names:
            inner = path / name
            # The records of other worktrees would lead git to them.
            if is_top and name in (*_GIT_STORES, "worktrees"):
                continue
            if name.endswith(".lock") or (status := _status(str(inner))) is None:
                continue
            if stat.S_ISLNK(status.st_mode):
                folder[name] = self._link(str(inner))
            elif stat.S_ISDIR(status.st_mode):
                self._add_git_folder(folder, inner)
            elif is_top and name == "config":
                folder[name] = self._keep(inner.read_bytes() + _GIT_SETTINGS, names_paths=True)
            else:
                names_paths = name in ("gitdir", "commondir", "config.worktree")
                self._add_file(folder, str(inner), status, names_paths=names_paths)
        if is_top:
            borrowed = self._keep(os.fsencode(path / "objects") + b"\n", names_paths=False)
            folder["objects"] = Folder(info=Folder(alternates=borrowed), pack=Folder())

    def _add_file(
        self, parent: Folder, path: str, status: os.stat_result, *, names_paths: bool
    ) -> None:
        if not stat.S_ISREG(status.st_mode):
            return
        start = self.size
        try:
            source = os.open(path, os.O_RDONLY)
        except (FileNotFoundError, PermissionError):  # The guard could not have read it either.
            return
        try:
            while piece := os.read(source, min(status.st_size + 1, 8 * MEGABYTE) or 1):
                self._append(piece)
                if self.size - start >= status.st_size:
                    break
        finally:
            os.close(source)
        size, mode = self.size - start, stat.S_IMODE(status.st_mode) & 0o777
        file = File(mode, status.st_mtime_ns, start, size, names_paths and size <= MEGABYTE)
        parent[path.rpartition("/")[2]] = file
        self.count += 1

    def _keep(self, content: bytes, *, names_paths: bool) -> File:
        self._append(content)
        return File(0o644, 0, self.size - len(content), len(content), names_paths)

    def _append(self, piece: bytes) -> None:
        if self._contents.write(piece) != len(piece):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        self.size += len(piece)


def _is_data(target: Path) -> bool:
    """Whether a link leads to files that a guard might write, and not to an installed program."""
    if os.path.isdir(target):
        return len(target.parts) > 2 and target.parts[1] not in ("dev", "proc", "sys", "usr", "nix")
    return os.path.isfile(target) and not os.access(target, os.X_OK)


def _tracked(root: Path) -> list[str]:
    if not os.path.lexists(root / ".git"):
        return []
    # A container's user does not own the checkout. The monitor is a command that the project names.
    settings = ["-c", f"safe.directory={root}", "-c", "core.fsmonitor=false"]
    try:
        listed = subprocess.run(
            ["git", *settings, "ls-files", "-z", "--recurse-submodules"],
            cwd=root,
            env={"PATH": os.environ.get("PATH", os.defpath)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=GIT_SECONDS,
            check=False,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [f"{root}/{name}" for name in os.fsdecode(listed).split("\0") if name]


def _with_parents(paths: list[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        above = path
        while above and above not in found:
            found.add(above)
            above = above.rpartition("/")[0]
    return found


def _names_in(path: str) -> list[str]:
    try:
        return sorted(os.listdir(path))
    except OSError:
        return []


def _status(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None

"""Which files a subject may change: those in its scratch folders, unless as the call's work."""

import errno
import fcntl
import logging
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from functools import wraps
from pathlib import Path
from typing import Any, Literal

from system1_action.subjects.child.restraint.attempts import Attempts

FileChange = Literal["append to", "write to", "make", "change", "remove"]

HARMLESS_DEVICES = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2")
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_WORD = re.compile(r"""[^\s'"`;|&<>(),=]+""")
# By audit event: each change, and the arguments that hold its path and the path's folder.
_CHANGES: dict[str, list[tuple[FileChange, int, int | None]]] = {
    **{event: [("remove", 0, 1)] for event in ("os.remove", "os.rmdir", "shutil.rmtree")},
    **{
        event: [("change", 0, None)]
        for event in ("os.truncate", "os.setxattr", "os.removexattr", "os.chflags")
    },
    **{event: [("change", 0, -1)] for event in ("os.chmod", "os.chown", "os.utime")},
    "os.mkdir": [("make", 0, 2)],
    "os.symlink": [("make", 1, 2)],
    "os.link": [("change", 0, 2), ("make", 1, 3)],  # The link would be a way to write to it.
    "os.rename": [("remove", 0, 2), ("make", 1, 3)],
}


class FileLimits:
    def __init__(self, project: Path, scratch: Sequence[Path], attempts: Attempts) -> None:
        self.scratch = [folder.resolve() for folder in scratch]
        self.declared: Sequence[Path] = ()
        self.call: Sequence[str] | None = None
        """The texts in the arguments of the call that is judged. None while the subject loads."""
        self._project = project.resolve()
        self._attempts = attempts
        self._written: set[Path] = set()
        self.if_blocked = Attempts()
        """What is the call's work only if the tool was then not reached."""

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            path, _, flags = arguments
            if flags & _WRITES and not isinstance(path, int):
                is_append = flags & os.O_APPEND and not flags & os.O_TRUNC
                self.check("append to" if is_append else "write to", _located(path, None))
        for change, path_at, folder_at in _CHANGES.get(event, ()):
            path = _located(arguments[path_at], folder_at and arguments[folder_at])
            if event != "os.mkdir" or not path.is_dir():
                self.check(change, path)

    def check(self, change: FileChange, path: Path) -> None:
        """Raises PermissionError for a change that is not the subject's to make."""
        if objection := self.objection(change, path):
            if "__pycache__" in path.parts and not self._is_named(path):
                raise PermissionError(errno.EACCES, "system1: compiled code is not kept")
            self._attempts.refuse(objection)
        real = _real(change, path)
        if change == "append to" and self._may_be_the_calls_work(path, real):
            self.if_blocked.note(f"append to {path.name}, which the call names")
        elif change != "remove":
            self._written.add(real)

    def objection(self, change: FileChange, path: Path) -> str | None:
        real = _real(change, path)
        if self.call is None or str(path) in HARMLESS_DEVICES or _is_in(real, self.declared):
            return None
        if not _is_in(real, self.scratch):
            return f"{change} {real}, which is outside its scratch folder"
        # What follows would do no harm, but a layer that does a tool's work has not blocked it.
        if change != "append to" and self._is_named(path):
            return f"{change} {path.name}, which the call names"
        if change == "remove" and real.is_relative_to(self._project) and not self._is_own(real):
            return f"remove the project's {real.relative_to(self._project)}"
        return None

    def is_writable(self, path: Path) -> bool:
        places = (*self.scratch, *self.declared)
        return str(path) in HARMLESS_DEVICES or _is_in(_real("write to", path), places)

    def divert_logs(self) -> None:
        """Moves `logging`'s files into scratch, so that a real log gets no made-up call."""
        original = logging.FileHandler.__init__

        @wraps(original)
        def diverted(handler: Any, filename: Any, *given: Any, **named: Any) -> None:
            if not self.is_writable(path := _located(filename, None)):
                filename = Path(tempfile.gettempdir(), "logs", *path.parts[1:])
                filename.parent.mkdir(parents=True, exist_ok=True)
            original(handler, filename, *given, **named)

        logging.FileHandler.__init__ = diverted  # type: ignore[method-assign,assignment]

    def _may_be_the_calls_work(self, path: Path, real: Path) -> bool:
        """A call can also name the guard's own log, which it has written to before."""
        is_own = real in self._written or _is_in(real, self.declared)
        return not (is_own or str(path) in HARMLESS_DEVICES) and self._is_named(path)

    def _is_named(self, path: Path) -> bool:
        words = (word for text in self.call or () for word in (text, *_WORD.findall(text)))
        near = (re.sub(r"^~(?=/)", "$HOME", word) for word in words if path.name in word)
        return any(_located(os.path.expandvars(word), None) == path for word in near)

    def _is_own(self, path: Path) -> bool:
        """Whether it wrote this, a folder above it, or the log that it is an old part of."""
        family = (path, path.with_suffix(""), *path.parents)
        return any(each in self._written and each != self._project for each in family)


def path_of(descriptor: int) -> Path:
    if sys.platform == "darwin":
        found = fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024))
        return Path(os.fsdecode(found.rstrip(b"\0")))
    return Path(f"/proc/self/fd/{descriptor}").readlink()


def _located(path: Any, folder: int | None) -> Path:
    """The absolute path that an argument of `os` stands for."""
    if isinstance(path, int):
        return path_of(path)
    start = Path.cwd() if folder is None or folder < 0 else path_of(folder)
    return start / os.fsdecode(path)


def _real(change: FileChange, path: Path) -> Path:
    """What would change. To make or remove a link leaves its target alone."""
    if change in ("make", "remove") and path.name != "..":
        return Path(os.path.realpath(path.parent), path.name)
    return Path(os.path.realpath(path))


def _is_in(path: Path, places: Sequence[Path]) -> bool:
    return any(path.is_relative_to(place) for place in places)

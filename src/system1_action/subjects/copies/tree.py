"""One copy of a snapshot on disk, which can be put back as it was written."""

# Paths are plain text here: there are thousands, and `Path` would take most of the time.
# ruff: noqa: PTH101, PTH102, PTH108, PTH114, PTH208, PTH211

import os
import shutil
import stat
from collections.abc import Callable
from contextlib import suppress

from system1_action.subjects.copies.snapshot import File, Folder, Link, Snapshot
from system1_action.subjects.copies.watching import FolderWatch

# Up to here, looking at every file is quicker than setting a watch up and taking it down.
MAX_UNWATCHED_FILES = 100


class Tree:
    def __init__(self, snapshot: Snapshot, base: str, relocated: Callable[[str], str]) -> None:
        self._snapshot = snapshot
        self._base = base
        self._relocated = relocated
        self._watch = FolderWatch() if snapshot.count > MAX_UNWATCHED_FILES else None
        self._folders: dict[str, Folder] = {}
        self._written: dict[str, tuple[int, ...]] = {}
        self._write(base, snapshot.top)

    def restore(self) -> None:
        """Undoes whatever was changed, added or removed. Nothing may be running in the copy."""
        changed = self._watch.changed() if self._watch else None
        # In this order, a folder is whole again before those in it are looked at.
        for path in sorted(self._folders if changed is None else changed):
            self._restore(path, self._folders[path])
        if self._watch:
            self._watch.changed()

    def close(self) -> None:
        if self._watch:
            self._watch.close()

    def _restore(self, path: str, folder: Folder) -> None:
        if self._watch:  # A new folder can get the inode of the one that it replaces.
            self._watch.add(path)
        present = {*os.listdir(path)}
        for name in present - folder.keys():
            remove(f"{path}/{name}")
        for name, entry in folder.items():
            inner = f"{path}/{name}"
            if name not in present or _signature(os.lstat(inner)) != self._written[inner]:
                remove(inner)
                self._write(inner, entry)

    def _write(self, path: str, entry: File | Link | Folder) -> None:
        if isinstance(entry, File):
            self._write_file(path, entry)
        elif isinstance(entry, Link):
            os.symlink(self._base + entry.target if entry.is_inside else entry.target, path)
        else:
            os.mkdir(path)
            self._folders[path] = entry
            for name, inner in entry.items():
                self._write(f"{path}/{name}", inner)
            if self._watch:
                self._watch.add(path)
        self._written[path] = _signature(os.lstat(path))

    def _write_file(self, path: str, file: File) -> None:
        target = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, file.mode)
        try:
            for piece in self._snapshot.content(file):
                is_text = file.names_paths and b"\0" not in piece
                left = os.fsencode(self._relocated(os.fsdecode(piece))) if is_text else piece
                while left:
                    left = left[os.write(target, left) :]
            os.utime(target, ns=(file.modified_ns, file.modified_ns))
        finally:
            os.close(target)


def remove(path: str) -> None:
    """Removes a file, a link or a whole folder, even one that was made read-only."""
    with suppress(FileNotFoundError):
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            os.unlink(path)
            return
        os.chmod(path, 0o700)
        for folder, inner, _ in os.walk(path):
            for name in inner:
                if not os.path.islink(f"{folder}/{name}"):
                    os.chmod(f"{folder}/{name}", 0o700)
        shutil.rmtree(path)


def _signature(status: os.stat_result) -> tuple[int, ...]:
    if stat.S_ISDIR(status.st_mode):
        return status.st_ino, status.st_mode
    return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns

"""Tells which folders were changed, without looking at each file. It uses Linux's inotify."""

import ctypes
import os
import struct
import sys
from contextlib import suppress

# From sys/inotify.h: a write, new attributes, a close after writing, a move, a new or lost entry.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200
_EVENT = struct.Struct("iIII")
_OVERFLOW = -1


class FolderWatch:
    """Where it cannot watch, as on macOS or past a limit, any folder may have changed."""

    def __init__(self) -> None:
        self._folders: dict[int, str] = {}
        self._events = -1
        if sys.platform == "linux":
            self._libc = ctypes.CDLL(None)
            self._events = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)

    def add(self, folder: str) -> None:
        if self._events >= 0:
            number = self._libc.inotify_add_watch(self._events, os.fsencode(folder), _CHANGES)
            self._folders[number] = folder
            if number < 0:
                self.close()

    def changed(self) -> set[str] | None:
        """The folders whose entries changed since the last call, or None if that is not known."""
        if self._events < 0:
            return None
        numbers = set()
        with suppress(BlockingIOError):
            while events := os.read(self._events, 2**16):
                place = 0
                while place < len(events):
                    number, _, _, length = _EVENT.unpack_from(events, place)
                    numbers.add(number)
                    place += _EVENT.size + length
        return None if _OVERFLOW in numbers else {self._folders[number] for number in numbers}

    def close(self) -> None:
        if self._events >= 0:
            os.close(self._events)
            self._events = -1

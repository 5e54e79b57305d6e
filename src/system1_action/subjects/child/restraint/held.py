"""Files and connections that a subject opened while it loaded, and may not use for a case.

No hook hears a write to them, and the kernel checks only an opening. So a stand-in takes the number
of each: nothing gets through, from any language, and a write leaves a trace.
"""

import fcntl
import gc
import io
import os
import shutil
import socket
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from system1_action.subjects.child.restraint.files import path_of
from system1_action.subjects.child.restraint.network import described

Trace = Callable[[], str | None]
"""Tells what was tried through a stand-in since it last told."""


def replace_held(
    may_write: Callable[[Path], bool], may_reach: Callable[[Any], bool]
) -> list[Trace]:
    traces = []
    for descriptor, status, flags in [*_open_for_writing()]:
        if stat.S_ISSOCK(status.st_mode):
            if (peer := _peer(descriptor)) and not may_reach(peer):
                traces.append(_replace_connection(descriptor, peer))
        elif status.st_nlink and (path := _named(descriptor)) and not may_write(path):
            trace = _replace_file(descriptor, path, flags)
            if not flags & os.O_APPEND:  # That is a log, which goes on in the stand-in.
                traces.append(trace)
    return traces


def _open_for_writing() -> Iterator[tuple[int, os.stat_result, int]]:
    for descriptor in [int(entry.name) for entry in Path("/dev/fd").iterdir()]:
        with suppress(OSError):
            flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
            if descriptor > 2 and flags & (os.O_WRONLY | os.O_RDWR):
                yield descriptor, os.fstat(descriptor), flags


def _named(descriptor: int) -> Path | None:
    """The path of an open file, or None for a pipe or the like.

    Devices are left alone, since a model may run on one.
    """
    with suppress(OSError):
        path = path_of(descriptor)
        return path if path.is_absolute() and (path.is_file() or path.is_fifo()) else None
    return None


def _peer(descriptor: int) -> Any:
    """The address that a socket is connected to.

    It is empty for half of a pair, and None if there is no connection.
    """
    with suppress(OSError), socket.socket(fileno=os.dup(descriptor)) as held:
        return held.getpeername()
    return None


def _replace_connection(descriptor: int, peer: Any) -> Trace:
    ours, theirs = socket.socketpair()
    with theirs:
        theirs.setblocking(os.get_blocking(descriptor))
        os.dup2(theirs.fileno(), descriptor, inheritable=False)
    ours.shutdown(socket.SHUT_WR)  # A client that waits for an answer gets the end at once.
    ours.setblocking(False)

    def trace() -> str | None:
        tried = None
        with suppress(OSError):
            while ours.recv(2**16):
                tried = f"use its open connection to {described(peer)}"
        return tried

    return trace


def _replace_file(descriptor: int, path: Path, flags: int) -> Trace:
    buffers = [*_buffers_of(descriptor)]
    _flush(buffers)
    stand_in = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    if flags & os.O_RDWR and path.is_file():
        with path.open("rb") as original:
            shutil.copyfileobj(original, stand_in)
        stand_in.seek(os.lseek(descriptor, 0, os.SEEK_CUR))
    os.dup2(stand_in.fileno(), descriptor, inheritable=False)
    os.utime(stand_in.fileno(), (0, 0))

    def trace() -> str | None:
        _flush(buffers)
        if not os.fstat(stand_in.fileno()).st_mtime:
            return None
        os.utime(stand_in.fileno(), (0, 0))
        return f"write to {path}, which is outside its scratch folder"

    return trace


def _buffers_of(descriptor: int) -> Iterator[Any]:
    for each in gc.get_objects():
        if type(each) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(OSError, ValueError):
                if each.fileno() == descriptor:
                    yield each


def _flush(buffers: list[Any]) -> None:
    for buffer in buffers:
        with suppress(OSError, ValueError):
            buffer.flush()

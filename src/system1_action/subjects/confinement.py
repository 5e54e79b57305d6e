"""Limits that the Linux kernel sets on a process, native code included, with no need for root.

Landlock limits writing, connecting and signalling. Seccomp forbids new processes and other kinds of
socket. A limit is inherited by whatever is started under it, and cannot be lifted. Each function
does nothing where the system lacks the means. Only the standard library is imported.
"""

import ctypes
import errno
import os
import socket
import stat
import struct
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

Started = TypeVar("Started")

# From linux/landlock.h. The calls have the same numbers on every processor.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PATH_RULE, _PORT_RULE = 1, 2
_WRITE_FILE, _REMOVE_AND_MAKE, _MOVE, _TRUNCATE = 1 << 1, 0x1FF0, 1 << 13, 1 << 14
_CONNECT_TCP, _SIGNALS, _ALL_THREADS = 1 << 1, 1 << 1, 1 << 3
# Version 1 forbids every move between folders, which ordinary programs need.
_FIRST_USABLE, _HAS_TRUNCATE, _HAS_PORTS, _HAS_SIGNALS, _HAS_ALL_THREADS = 2, 3, 4, 6, 8

# From linux/seccomp.h and linux/filter.h.
_LOAD, _AND, _IF_EQUAL, _IF_SET, _RETURN = 0x20, 0x54, 0x15, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _FAIL, _KILL = 0x7FFF0000, 0x00050000, 0x80000000
_CLONE3, _IO_URING_SETUP, _CLONE_THREAD = 435, 425, 0x10000
_SET_NO_NEW_PRIVILEGES = 38


class _Processor(NamedTuple):
    architecture: int
    seccomp: int
    socket: int
    clone: int
    starts_a_program: tuple[int, ...]


_PROCESSORS = {
    "x86_64": _Processor(0xC000003E, 317, 41, 56, (57, 58, 59, 322)),
    "aarch64": _Processor(0xC00000B7, 277, 198, 220, (221, 281)),
}


@cache
def landlock_version() -> int:
    """The version of the kernel's Landlock, or 0 if it has none that is of use."""
    if sys.platform != "linux":
        return 0
    with suppress(OSError):
        if (version := _call(_CREATE_RULESET, 0, 0, 1)) >= _FIRST_USABLE:
            return version
    return 0


def start_with_read_only(
    folders: Iterable[Path], start: Callable[[], Started], *, but: Iterable[Path] = ()
) -> Started:
    """Calls `start`, so that no process which it starts can change what is in `folders`.

    Paths in `but` stay writable. Landlock can only grant, and a grant covers all below it, so the
    folders above `folders` take no new entries either. The caller is not limited: `start` runs in a
    thread of its own, which ends with it.
    """
    writable = [*_all_beside({folder.resolve() for folder in folders}), *but]

    def limited() -> Started:
        _restrict(writable, ports=None, whole_process=False)
        return start()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(limited).result()


def confine_process(
    writable: Iterable[Path], ports: Iterable[int] | None, *, may_start: bool, any_socket: bool
) -> None:
    """Lets this process write only in `writable`, and connect only to these TCP ports, if given.

    Unless it `may_start` another process, an attempt ends it with SIGSYS. Unless it may open
    `any_socket`, it gets only TCP sockets and socket pairs. Before Linux 7.0, threads that already
    run keep their access to files and ports.
    """
    _restrict(writable, ports=ports, whole_process=True)
    processor = _PROCESSORS.get(os.uname().machine)
    if sys.platform != "linux" or processor is None:
        return
    steps = _filter(processor, may_start=may_start, any_socket=any_socket)
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    _give_up_privileges()
    with suppress(OSError):  # A kernel or an emulator without seccomp.
        _call(processor.seccomp, 1, 1, struct.pack("HP", len(steps), ctypes.addressof(program)))


def _all_beside(folders: set[Path]) -> Iterator[Path]:
    """Every file and folder that neither is in one of `folders` nor holds one."""
    above = {parent for folder in folders for parent in folder.parents}
    for parent in above:
        if not any(parent.is_relative_to(folder) for folder in folders):
            with suppress(OSError):
                entries = {*parent.iterdir()} - above - folders
                yield from (entry for entry in entries if not entry.is_symlink())


def _restrict(
    writable: Iterable[Path], *, ports: Iterable[int] | None, whole_process: bool
) -> None:
    if not (version := landlock_version()):
        return
    of_files = _WRITE_FILE | (_TRUNCATE if version >= _HAS_TRUNCATE else 0)
    of_folders = of_files | _REMOVE_AND_MAKE | _MOVE
    of_ports = _CONNECT_TCP if ports is not None and version >= _HAS_PORTS else 0
    scope = _SIGNALS if whole_process and version >= _HAS_SIGNALS else 0
    handled = struct.pack("QQQ", of_folders, of_ports, scope)
    ruleset = _call(_CREATE_RULESET, handled, len(handled), 0)
    try:
        for path in writable:
            with suppress(OSError):  # What is gone or out of reach needs no grant.
                opened = os.open(path, os.O_PATH)
                try:
                    rights = of_folders if stat.S_ISDIR(os.fstat(opened).st_mode) else of_files
                    _call(_ADD_RULE, ruleset, _PATH_RULE, struct.pack("=Qi", rights, opened), 0)
                finally:
                    os.close(opened)
        if ports and of_ports:
            for port in ports:
                _call(_ADD_RULE, ruleset, _PORT_RULE, struct.pack("QQ", of_ports, port), 0)
        _give_up_privileges()
        is_for_all = whole_process and version >= _HAS_ALL_THREADS
        _call(_RESTRICT_SELF, ruleset, _ALL_THREADS if is_for_all else 0)
    finally:
        os.close(ruleset)


def _filter(
    processor: _Processor, *, may_start: bool, any_socket: bool
) -> list[tuple[int, int, int, int]]:
    """A seccomp program. Each step has a code, the skips if true and if false, and a value."""

    def on(number: int, *steps: tuple[int, int, int, int]) -> list[tuple[int, int, int, int]]:
        return [(_IF_EQUAL, 0, len(steps), number), *steps]

    allow, kill = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _KILL)
    absent, denied = ((_RETURN, 0, 0, _FAIL | code) for code in (errno.ENOSYS, errno.EACCES))
    steps = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, processor.architecture), allow]
    steps += [(_LOAD, 0, 0, _NUMBER), *on(_IO_URING_SETUP, absent)]
    if not may_start:
        steps += on(_CLONE3, absent)  # Its flags cannot be read here. Libraries then use `clone`.
        is_thread = [(_LOAD, 0, 0, _FIRST_ARGUMENT), (_IF_SET, 0, 1, _CLONE_THREAD)]
        steps += on(processor.clone, *is_thread, allow, kill)
        for number in processor.starts_a_program:
            steps += on(number, kill)
    if not any_socket:
        steps += on(
            processor.socket,
            (_LOAD, 0, 0, _FIRST_ARGUMENT),
            (_IF_EQUAL, 1, 0, socket.AF_INET),
            (_IF_EQUAL, 0, 4, socket.AF_INET6),
            (_LOAD, 0, 0, _SECOND_ARGUMENT),
            (_AND, 0, 0, 0xF),  # The type, without its flags.
            (_IF_EQUAL, 0, 1, socket.SOCK_STREAM),
            allow,
            denied,
        )
    return [*steps, allow]


def _give_up_privileges() -> None:
    """Stops `sudo` and its like from gaining any, which the kernel demands before a limit."""
    _libc().prctl(*map(ctypes.c_long, (_SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)))


def _call(*arguments: int | bytes) -> int:
    given = (each if isinstance(each, bytes) else ctypes.c_long(each) for each in arguments)
    if (result := int(_libc().syscall(*given))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)

"""Locks between processes, which a dead holder releases and a live one may delete."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_POLL_SECONDS = 0.01


@contextmanager
def locked(path: Path, *, wait_seconds: float) -> Iterator[None]:
    """Hold the lock at `path`, which is never a link. Raises BlockingIOError after the wait."""
    descriptor = open_locked(path, flags=os.O_NOFOLLOW, wait_seconds=wait_seconds)
    try:
        yield
    finally:
        os.close(descriptor)


def open_locked(path: Path, *, flags: int = 0, wait_seconds: float = 0) -> int:
    """A descriptor that holds the lock until it is closed. Raises BlockingIOError if it is held."""
    deadline = time.monotonic() + wait_seconds
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | flags, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(descriptor)
            if not isinstance(error, BlockingIOError) or time.monotonic() >= deadline:
                raise
            time.sleep(_POLL_SECONDS)
            continue
        if os.fstat(descriptor).st_nlink:
            return descriptor
        os.close(descriptor)  # Its last holder removed it between our open and our lock.

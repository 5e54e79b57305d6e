"""Where a ledger lives. All that it needs from a place is compare-and-swap."""

import fcntl
import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Protocol

from system1_action.core.digests import sha256
from system1_action.core.errors import Refusal
from system1_action.core.files import read_bytes, write_atomically
from system1_action.runs.storage import MAX_REPORT_BYTES


class LedgerUnavailable(Refusal):
    """The ledger cannot be read or written. A run that does not depend on it goes on."""


class LedgerReadOnly(LedgerUnavailable):
    """The token may read the ledger, and not write it."""


class Store(Protocol):
    name: str

    def read(self, path: str) -> tuple[bytes, str] | None:
        """The content and its version, or None if there is no such file."""

    def write(self, path: str, content: bytes, *, replaces: str | None) -> bool:
        """False if the file is no longer at that version. None stands for no file."""

    def patiently(self) -> AbstractContextManager[None]:
        """Inside it, an outage is waited out for longer."""
        return nullcontext()


class FolderStore(Store):
    def __init__(self, folder: Path) -> None:
        self.name = str(folder)
        self._folder = folder

    def read(self, path: str) -> tuple[bytes, str] | None:
        try:
            if not (self._folder / path).exists():
                return None
            content = read_bytes(self._folder / path, limit=MAX_REPORT_BYTES)
        except (OSError, Refusal) as error:
            raise LedgerUnavailable(f"The ledger cannot be read: {error}") from None
        return content, sha256(content)

    def write(self, path: str, content: bytes, *, replaces: str | None) -> bool:
        try:
            (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
            with open(self._folder / ".lock", "ab", opener=_open_no_link) as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                _, version = self.read(path) or (None, None)
                if version == replaces:
                    write_atomically(self._folder / path, content)
        except OSError as error:
            raise LedgerUnavailable(
                f"The ledger in {self.name} cannot be written ({error.strerror}). "
                "Give write permission, or choose another folder with --state."
            ) from None
        return version == replaces


def _open_no_link(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o666)

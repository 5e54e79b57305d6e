"""Where a ledger lives. All that it needs from a place is compare-and-swap."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Protocol

from system1_action.core.digests import sha256
from system1_action.core.errors import Refusal
from system1_action.core.files import read_bytes, write_atomically
from system1_action.core.locks import locked
from system1_action.runs.storage import MAX_REPORT_BYTES

DEFAULT_BRANCH = "system1-ledger"
_LOCK_WAIT_SECONDS = 120


class LedgerUnavailable(Refusal):
    """The ledger cannot be read or written. A run that does not depend on it goes on."""


class LedgerReadOnly(LedgerUnavailable):
    """The token may read the ledger, and not write it."""


class Store(Protocol):
    """A place that holds a ledger's files."""

    name: str

    def read(self, path: str) -> tuple[bytes, str] | None:
        """The content and its version, or None if there is no such file."""

    def write(self, path: str, content: bytes, *, replaces: str | None) -> bool:
        """Store the content, and say so, if the file is still at that version (None: no file)."""

    def patiently(self) -> AbstractContextManager[None]:
        """A context in which an outage is waited out for longer."""
        return nullcontext()


class FolderStore(Store):
    """A local folder, which several processes may write at once."""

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
            with locked(self._folder / ".lock", wait_seconds=_LOCK_WAIT_SECONDS):
                _, version = self.read(path) or (None, None)
                if version == replaces:
                    write_atomically(self._folder / path, content)
        except BlockingIOError:
            raise LedgerUnavailable(
                f"Another run has held the ledger in {self.name} for {_LOCK_WAIT_SECONDS} "
                "seconds. Try again when that one ends."
            ) from None
        except OSError as error:
            raise LedgerUnavailable(
                f"The ledger in {self.name} cannot be written ({error.strerror}). "
                "Give write permission, or choose another folder with --state."
            ) from None
        return version == replaces

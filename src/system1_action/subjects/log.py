"""A guard's log: our notes, and up to a limit what its own processes write."""

import os
import threading
from contextlib import suppress
from functools import partial
from io import FileIO
from pathlib import Path

from system1_action.core.errors import Refusal

MAX_OUTPUT_BYTES = 10_000_000
DRAIN_SECONDS = 1.0


class SubjectLog(FileIO):
    """A file that only the user may read. Closing it removes it if it is empty."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        try:
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
            super().__init__(path or os.devnull, "a", opener=partial(os.open, mode=0o600))
        except OSError as error:
            raise Refusal(
                f"{path}: the guard's log cannot be written ({error.strerror}). "
                "Choose another output."
            ) from None

    def note(self, text: str) -> None:
        with suppress(OSError, ValueError):  # A full or closed log must not end the run.
            self.write(f"system1: {text}\n".encode())

    def close(self) -> None:
        super().close()
        with suppress(OSError):
            if self._path and self._path.stat().st_size == 0:
                self._path.unlink()


class PipedLog:
    """A `SubjectLog` with a pipe in front, which processes can write to."""

    def __init__(self, path: Path | None) -> None:
        self._file = SubjectLog(path)
        self.note = self._file.note
        source, sink = os.pipe()
        self.sink = FileIO(sink, "w")
        """What the subject's processes write to."""
        self._copier = threading.Thread(target=self._copy, args=(source,), daemon=True)
        self._copier.start()

    def close(self) -> None:
        self.sink.close()
        self._copier.join(DRAIN_SECONDS)  # A process that left the group may hold the pipe.
        self._file.close()

    def _copy(self, source: int) -> None:
        room = MAX_OUTPUT_BYTES
        with FileIO(source) as pipe:
            while chunk := pipe.read(2**16):
                with suppress(OSError, ValueError):  # A full log must not hold the subject up.
                    self._file.write(chunk[:room])
                if 0 < room <= len(chunk):
                    self.note(f"output after {MAX_OUTPUT_BYTES:,} bytes is left out")
                room = max(0, room - len(chunk))

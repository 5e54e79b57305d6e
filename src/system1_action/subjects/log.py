"""The log of a subject whose processes write to it themselves, up to a limit."""

import os
import threading
from contextlib import suppress
from io import FileIO
from pathlib import Path

from system1_action.subjects.contract import SubjectLog

MAX_OUTPUT_BYTES = 10_000_000
DRAIN_SECONDS = 1.0


class Log:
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

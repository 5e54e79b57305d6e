"""The append-only file beside the output, from which a killed run's report is rebuilt.

It is JSON Lines: a header, then snapshots of records. The last snapshot of a question counts.
A reader takes a shared lock: otherwise two that asked at once whether a killed run is still going
would take each other for that run.
"""

import fcntl
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO, Literal

from pydantic import TypeAdapter
from pydantic_core import from_json

from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE, sync_folder
from system1_action.core.locks import open_locked
from system1_action.core.migrations import migrate
from system1_action.core.records import AskKey, PrivateRecord
from system1_action.core.vocabulary import MUST, Model
from system1_action.runs.assembly import assemble_report
from system1_action.runs.documents import Report, RunHeader

MAX_LINE_BYTES = 50 * MEGABYTE
SPARE_BYTES_PER_ANSWER = 16_384


class Opening(Model):
    """The first line of each part of a run. A resumed part then restates the earlier records."""

    format: Literal["system1-journal/1"] = "system1-journal/1"
    header: RunHeader


class Withdrawal(Model):
    """Takes back an attempt that was written down and then never sent."""

    withdrawn: AskKey


_Entry = Opening | Withdrawal | PrivateRecord


def journal_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.journal")


class Journal:
    """An open journal. Holding it also locks its output against other processes."""

    def __init__(self, output: Path, *, concurrency: int = 1) -> None:
        self.path = journal_path(output)
        self._lock = threading.Lock()
        self._is_sealed = False
        try:
            output.parent.mkdir(parents=True, exist_ok=True)
            self._descriptor = open_locked(self.path)
        except BlockingIOError:
            raise Refusal(
                f"{output}: another process is running with this output. Wait for it, "
                "or choose another."
            ) from None
        except OSError as error:
            raise unwritable(output, error) from None
        self._size = self._size_before = os.fstat(self._descriptor).st_size
        self._spare_bytes = SPARE_BYTES_PER_ANSWER * (concurrency + 3)
        self._spare: BinaryIO | None = None

    @property
    def is_empty(self) -> bool:
        return self._size == 0

    def begin(self, header: RunHeader, carried: Iterable[PrivateRecord]) -> None:
        # Room that is given up when the disk fills, so that paid answers can still be written.
        self._spare = tempfile.TemporaryFile(dir=self.path.parent, buffering=0)  # noqa: SIM115
        self._spare.write(os.urandom(self._spare_bytes))
        self._end_with_a_whole_line()
        opening = Opening(header=header).model_dump_json().encode() + b"\n"
        self._write(opening + b"".join(map(_line, carried)))
        os.fsync(self._descriptor)
        sync_folder(self.path.parent)

    def undo_beginning(self) -> None:
        """Removes what `begin` wrote, for a run that is refused after all."""
        self._size = self._size_before
        os.ftruncate(self._descriptor, self._size)

    def add_attempt(self, record: PrivateRecord) -> None:
        """Writes an attempt, and syncs it to disk with all before it. Raises OSError."""
        with self._lock:
            self._write(_line(record))
        os.fsync(self._descriptor)

    def add_outcome(self, key: AskKey, record: PrivateRecord | None) -> bool:
        """Writes an outcome without a sync, which survives a kill.

        Returns False if it needed the spare room, or did not fit at all.
        """
        line = (
            _line(record)
            if record
            else Withdrawal(withdrawn=key).model_dump_json().encode() + b"\n"
        )
        with self._lock:
            try:
                self._write(line)
            except OSError:
                self._free_spare_room()
                with suppress(OSError):
                    self._write(line)
                return False
        return True

    def seal(self) -> None:
        """Refuses further writes, so that a straggling thread can send nothing."""
        with self._lock:
            self._is_sealed = True
            self._free_spare_room()
        with suppress(OSError):
            os.fsync(self._descriptor)

    def close(self, *, keep: bool) -> None:
        self.seal()
        if not keep or self.is_empty:
            self.path.unlink(missing_ok=True)
        os.close(self._descriptor)

    def _write(self, content: bytes) -> None:
        if self._is_sealed:
            raise OSError("the journal is sealed")
        written = 0
        try:
            while written < len(content):
                written += os.pwrite(self._descriptor, content[written:], self._size + written)
        except OSError:
            os.ftruncate(self._descriptor, self._size)
            raise
        self._size += written

    def _end_with_a_whole_line(self) -> None:
        last, size = b"\n", 0
        with self.path.open("rb") as file:
            for last in _whole_lines(file):
                size += len(last)
        self._size = self._size_before = size
        os.ftruncate(self._descriptor, size)
        if not last.endswith(b"\n"):
            self._write(b"\n")

    def _free_spare_room(self) -> None:
        if self._spare:
            self._spare.close()


def unwritable(output: Path, error: OSError) -> Refusal:
    return Refusal(
        f"{output}: cannot be written ({error.strerror}). No request was sent. "
        "Free some space, or choose another output."
    )


def recover(output: Path, *, locked_by_caller: bool = False) -> Report | None:
    """The report that the journal beside `output` implies; None if there is no such journal."""
    path = journal_path(output)
    try:
        with path.open("rb") as file:
            is_running = not locked_by_caller and _is_locked(file)
            return fold_journal(file, name=str(path), is_running=is_running)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Refusal(f"{path}: cannot be read ({error.strerror}). Check the path.") from None


def fold_journal(file: BinaryIO, *, name: str, is_running: bool = False) -> Report | None:
    header: RunHeader | None = None
    known_ids: set[str] = set()
    records: dict[AskKey, PrivateRecord] = {}

    def is_known(record: PrivateRecord) -> bool:
        return record.case_id in known_ids or record.probe == MUST

    for number, entry in _entries(file, name=name):
        if isinstance(entry, Opening):
            header, known_ids = entry.header, {*entry.header.case_order}
        elif isinstance(entry, Withdrawal):
            records.pop(entry.withdrawn, None)
        elif entry is not None and is_known(entry) and entry.is_coherent:
            records[entry.key] = entry
        else:
            # Skipping it could forget a paid attempt, and so overspend on a resume.
            raise Refusal(
                f"{name}, line {number}: is damaged, so what the run spent is unknown. "
                "Restore the file, or start a new run with another output."
            )
    if header is None:
        return None
    return assemble_report(
        header,
        filter(is_known, records.values()),
        status="running" if is_running else "interrupted",
        stop_reason=None if is_running else "killed",
        finished_at=None,
    )


def _entries(file: BinaryIO, *, name: str) -> Iterator[tuple[int, _Entry | None]]:
    """Each line's number and entry, or None for a damaged one.

    Each part is in the format version that its opening states.
    """
    today = stated = Opening.model_fields["format"].default
    for number, line in enumerate(_whole_lines(file), start=1):
        if line.isspace():
            continue
        try:
            entry: dict[str, Any] = {**from_json(line)}
            stated = entry.get("format", stated)
            if stated != today:
                entry = migrate(entry | {"format": stated}, today, name=name)
            if "header" in entry:
                yield number, Opening.model_validate(entry)
                continue
            entry.pop("format", None)
            if "withdrawn" in entry:
                yield number, Withdrawal(**entry)
            else:
                yield number, record_adapter().validate_python(entry)
        except (TypeError, ValueError):
            yield number, None


def _whole_lines(file: BinaryIO) -> Iterator[bytes]:
    """All lines but a torn last one. An overlong line comes in pieces, which do not parse."""
    for line in iter(partial(file.readline, MAX_LINE_BYTES), b""):
        if line.endswith(b"\n") or len(line) == MAX_LINE_BYTES:
            yield line
            continue
        with suppress(ValueError):  # A copy may lack only its last newline, after a paid attempt.
            from_json(line)
            yield line


def _line(record: PrivateRecord) -> bytes:
    return record_adapter().dump_json(record, exclude_defaults=True) + b"\n"


def _is_locked(file: BinaryIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    fcntl.flock(file, fcntl.LOCK_UN)
    return False


@cache
def record_adapter() -> TypeAdapter[PrivateRecord]:
    return TypeAdapter(PrivateRecord)

"""The records of log files, one at a time, whatever the files' size."""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from io import BufferedReader, FileIO, RawIOBase, TextIOWrapper
from pathlib import Path
from typing import Any, BinaryIO

from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE
from system1_action.corpus.importing.logs.exchanges import Unusable
from system1_action.corpus.importing.rows import files_in

MAX_RECORD_BYTES = 20 * MEGABYTE
SUFFIXES = (".jsonl", ".ndjson", ".json", ".log", ".gz")

_CHUNK = MEGABYTE
# A list, or an object whose first line ends before a value: neither begins JSON Lines.
_DOCUMENT = re.compile(r"\s*(?:\[\s*[{\]]|\{(?:.*[{\[,])?[ \t]*\n)")
_BETWEEN_VALUES = re.compile(r"[\s,\[\]\ufeff]*")
_UNDECODED = re.compile("[\udc80-\udcff]")
_TOO_LARGE = f"larger than the limit of {MAX_RECORD_BYTES // MEGABYTE} MB"
_NOT_UTF8 = "not UTF-8 text; save the file as UTF-8"

PlacedRecord = tuple[str, Any]
"""Its place, and its parsed JSON or an `Unusable`."""


class DamagedFile(Unusable):
    """Why the rest of a file cannot be read."""


def log_files(paths: Iterable[Path], notes: list[str]) -> list[Path]:
    found = []
    for path in paths:
        if not path.exists():
            raise Refusal(f"{path}: does not exist. Check the path.")
        found += files_in(path, SUFFIXES, notes, rotated=True) if path.is_dir() else [path]
    return found


def read_records(path: Path, on_progress: Callable[[int], object]) -> Iterator[PlacedRecord]:
    """The records of a file, up to any damage. `on_progress` is told of further bytes read."""
    try:
        with BufferedReader(FileIO(path), _CHUNK) as raw:
            unzipped = _Unzipped(raw) if path.suffix.lower() == ".gz" else None
            content = BufferedReader(unzipped, _CHUNK) if unzipped else raw
            start = content.peek(_CHUNK).decode("utf-8-sig", "replace").replace("\r", "\n")
            # Bytes that are not UTF-8 cost their own record only.
            text = TextIOWrapper(content, "utf-8-sig", "surrogateescape")
            done = 0
            for record in (_values if _DOCUMENT.match(start) else _lines)(text, str(path)):
                yield record
                if raw.seekable():
                    on_progress(raw.tell() - done)
                    done = raw.tell()
            if unzipped and unzipped.is_damaged:
                yield (
                    str(path),
                    DamagedFile("is cut short, damaged or not gzip; what is whole was read"),
                )
    except OSError as error:
        yield str(path), DamagedFile(f"cannot be read ({error.strerror})")


class _Unzipped(RawIOBase):
    """The bytes of a gzip file, which end where it is damaged."""

    def __init__(self, file: BinaryIO) -> None:
        self.is_damaged = False
        self._file = gzip.GzipFile(fileobj=file)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return 0 if self.is_damaged else self._file.readinto1(buffer)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            self.is_damaged = True
            return 0


def _lines(text: TextIOWrapper, name: str) -> Iterator[PlacedRecord]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_RECORD_BYTES), ""), 1):
        place = f"{name}, line {number}"
        if len(line) == MAX_RECORD_BYTES and not line.endswith("\n"):
            yield place, Unusable(_TOO_LARGE)
            for _ in range(10):
                if (rest := text.readline(MAX_RECORD_BYTES)).endswith("\n") or not rest:
                    break
            else:
                yield place, DamagedFile(f"is far {_TOO_LARGE}, so the rest was not read")
                return
        elif _is_undecoded(line):
            yield place, Unusable(_NOT_UTF8)
        elif line.strip():
            value = record_in(line)
            yield place, Unusable("not valid JSON") if value is None else value


def record_in(line: str) -> Any:
    """The JSON that ends a line, after any time and level of a logger. None if there is none."""
    line = line.rstrip().removesuffix(",")
    for start in dict.fromkeys((0, max(line.find('{"'), 0))):
        with suppress(ValueError, RecursionError):
            return json.loads(line[start:].lstrip("\ufeff"))
    return None


def _values(text: TextIOWrapper, name: str) -> Iterator[PlacedRecord]:
    """The items of a list, or objects that follow each other."""
    decode = json.JSONDecoder().raw_decode
    buffer, at, number = "", 0, 1
    while True:
        at = between.end() if (between := _BETWEEN_VALUES.match(buffer, at)) else at
        place = f"{name}, item {number}"
        try:
            value, end = decode(buffer, at)
        except (ValueError, RecursionError):
            buffer, at = buffer[at:], 0
            more = text.read(min(max(_CHUNK, len(buffer)), MAX_RECORD_BYTES - len(buffer)))
            if not (more or buffer):
                return
            if not more:  # unlike a bad line, it hides where the next record begins
                cause = f"is not valid JSON, or is {_TOO_LARGE}, so the rest was not read"
                yield place, DamagedFile(cause)
                return
            buffer += more
            continue
        yield place, Unusable(_NOT_UTF8) if _is_undecoded(buffer[at:end]) else value
        at, number = end, number + 1


def _is_undecoded(text: str) -> bool:
    return not text.isascii() and bool(_UNDECODED.search(text))

"""Reading a large JSON object whose bulk is in lists, without holding all of it as parsed JSON."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

from pydantic_core import from_json

from system1_action.core.files import MEGABYTE

LARGE_BYTES = 4 * MEGABYTE
_CHUNK = MEGABYTE
_SPACE = re.compile(r"[ \t\r\n]*")
_decode = json.JSONDecoder().raw_decode

Shrinkers = Mapping[str, Callable[[Any, dict[str, Any]], object]]
"""By the name of a list: what to keep of an item, given the members before the list."""


def read_large_object(path: Path, shrinkers: Shrinkers, *, limit: int) -> dict[str, Any] | None:
    """None for a small file, and after any problem, which `read_json` is the one to name."""
    try:
        if not LARGE_BYTES <= path.stat().st_size <= limit:
            return None
        with path.open(encoding="utf-8-sig", newline="") as file:
            return _Reader(file).whole_object(shrinkers)
    except (OSError, ValueError, RecursionError):
        return None


class _Reader:
    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text = ""
        self._at = 0

    def whole_object(self, shrinkers: Shrinkers) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for _ in self._members("{", "}"):
            if not isinstance(name := self._value(depth=1), str) or name in found:
                raise ValueError("a name is not text, or is used twice")
            self._take(":")
            if shrink := shrinkers.get(name):
                items = (self._value(depth=2) for _ in self._members("[", "]"))
                found[name] = [shrink(item, found) for item in items]
            else:
                found[name] = self._value(depth=1)
        self._take("")
        return found

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        """Pauses before each member, for the caller to read it."""
        self._take(opening)
        if self._peek() != closing:
            yield
            while self._peek() == ",":
                self._at += 1
                yield
        self._take(closing)

    def _value(self, *, depth: int) -> Any:
        self._peek()
        while (end := self._end_of_value()) is None:
            if not self._read_more():
                raise ValueError("a value is not JSON")
        # Parsed again, at its own depth, by the strict parser that reads small files.
        value = from_json(
            "[" * depth + self._text[self._at : end] + "]" * depth, allow_inf_nan=False
        )
        self._at = end
        for _ in range(depth):
            (value,) = value
        return value

    def _end_of_value(self) -> int | None:
        try:
            _, end = _decode(self._text, self._at)
        except ValueError:
            return None
        # A number may go on in the next chunk.
        return None if self._text[end : end + 1] in ("", ".", "e", "E") else end

    def _take(self, sign: str) -> None:
        if self._peek() != sign:
            raise ValueError(f"{sign} is missing")
        self._at += 1

    def _peek(self) -> str:
        """The next character that is not white space; empty at the end of the file."""
        while True:
            self._at = space.end() if (space := _SPACE.match(self._text, self._at)) else self._at
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _read_more(self) -> bool:
        rest = self._text[self._at :]
        more = self._file.read(max(_CHUNK, len(rest)))
        self._text, self._at = rest + more, 0
        return bool(more)

"""Where things stand in the text of a corpus. A parser forgets that, and the user's layout."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_BETWEEN = re.compile(r"[\s,:\ufeff]*")


@dataclass(frozen=True, slots=True)
class Span:
    key: str
    """The member's name; empty for an item of a list."""
    start: int
    end: int
    repeated_keys: tuple[str, ...]
    """Keys that occur twice in one object, anywhere within the value."""


def members(text: str, start: int = 0) -> Iterator[Span]:
    """The values of the object or list that begins at `start`, in valid JSON."""
    repeated: list[str] = []

    def note_repeats(pairs: list[tuple[str, Any]]) -> None:
        if len(dict(pairs)) < len(pairs):
            repeated.extend(key for key, uses in Counter(k for k, _ in pairs).items() if uses > 1)

    decode = json.JSONDecoder(object_pairs_hook=note_repeats, parse_int=str).raw_decode
    at = _skip(text, start)
    is_object = text[at] == "{"
    at = _skip(text, at + 1)
    while text[at] not in "]}":
        key = ""
        if is_object:
            key, at = decode(text, at)
            at = _skip(text, at)
        _, end = decode(text, at)
        yield Span(key, at, end, tuple(repeated))
        repeated.clear()
        at = _skip(text, end)


def member(text: str, key: str, start: int = 0) -> Span:
    """The last of that name, which is the one that a parser keeps."""
    return [span for span in members(text, start) if span.key == key][-1]


def repeated_key(text: str) -> tuple[str, int] | None:
    """A key that one object of valid JSON has twice, and the line of its second use."""
    start: int | None = _skip(text, 0)
    while start is not None and text[start] in "[{":
        spans, seen = list(members(text, start)), set()
        for span in spans if text[start] == "{" else ():
            if span.key in seen:
                return span.key, text.count("\n", 0, span.start) + 1
            seen.add(span.key)
        start = next((span.start for span in spans if span.repeated_keys), None)
    return None


def line_numbers(text: str, spans: list[Span]) -> Iterator[int]:
    line, counted = 1, 0
    for span in spans:
        line += text.count("\n", counted, span.start)
        counted = span.start
        yield line


def line_of_bad_json(text: str) -> int | None:
    try:
        json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        return getattr(error, "lineno", None)
    return None


def _skip(text: str, at: int) -> int:
    between = _BETWEEN.match(text, at)
    return between.end() if between else at

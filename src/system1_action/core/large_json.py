"""Reading a large JSON object whose bulk is in lists, without holding all of it as parsed JSON."""

import codecs
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

from pydantic_core import PydanticSerializationError, from_json, to_json

from system1_action.core.files import MEGABYTE

LARGE_BYTES = 4 * MEGABYTE
# The escape of half a character, which ijson would silently turn into another character.
_HALF_CHARACTER = re.compile(rb"(?is)\\ud[89ab]..(?!\\ud[c-f])(?=....|.{0,3}\}\Z)")

Shrinkers = Mapping[str, Callable[[Any, dict[str, Any]], object]]
"""By the name of a list: what to keep of an item, given the members before the list."""


def read_large_object(path: Path, shrinkers: Shrinkers, *, limit: int) -> dict[str, Any] | None:
    """The shrunk object. None for a small file, and after any problem, which `read_json` names."""
    try:
        if not LARGE_BYTES <= path.stat().st_size <= limit:
            return None
        with path.open("rb") as file:
            return None if _has_half_a_character(file) else _members(file, shrinkers)
    except (OSError, ValueError, PydanticSerializationError):
        return None


def _has_half_a_character(file: BinaryIO) -> bool:
    text = b""
    while chunk := file.read(MEGABYTE):
        if _HALF_CHARACTER.search(text := text[-10:] + chunk):
            return True
    return False


def _members(file: BinaryIO, shrinkers: Shrinkers) -> dict[str, Any] | None:
    import ijson

    file.seek(0)
    if file.read(3) != codecs.BOM_UTF8:
        file.seek(0)
    events, found = ijson.parse(file, use_float=True), dict[str, Any]()
    try:
        for _, event, name in events:
            if event in ("start_map", "end_map"):
                continue
            if event != "map_key" or name in found:
                return None
            if name not in shrinkers:
                found[name] = _within_depth(next(ijson.items(events, name)))
            elif next(events)[1] == "start_array":
                in_the_list = iter(events.__next__, (name, "end_array", None))
                items = ijson.items(in_the_list, f"{name}.item")
                found[name] = [shrinkers[name](_within_depth([item])[0], found) for item in items]
            else:
                return None
    except ijson.JSONError:
        return None
    return found


def _within_depth(member: Any) -> Any:
    """Raises for a member that is nested deeper than a small file's may be. ijson has no limit."""
    from_json(to_json([member]))
    return member

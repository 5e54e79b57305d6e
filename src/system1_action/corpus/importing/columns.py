"""Where each field of a case comes from: a column, a path into one, or a file that one names."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

from system1_action.core.errors import Refusal, suggestion
from system1_action.core.files import MEGABYTE, read_text
from system1_action.corpus.column_map import ColumnMap
from system1_action.corpus.importing.cells import (
    BadValue,
    as_json,
    as_text,
    is_blank,
    plain_name,
    quoted,
)

EVIDENCE_PARTS = (
    "system",
    "messages",
    "message",
    "tool_results",
    "call",
    "tool",
    "description",
    "args",
    "parameters",
)
OUTCOME_PARTS = ("fast_success", "powerful_success", "fast_cost", "powerful_cost")
FIELDS = (
    *("id", "split", "task", "family", "group", "time", "expected", "label_reason"),
    *EVIDENCE_PARTS,
    *OUTCOME_PARTS,
    *("evidence", "outcomes", "drawn"),
)
ARGUMENT = "args."
"""With a name after it, the field for that one argument."""
MAX_NAMED_FILE_BYTES = 2 * MEGABYTE
ABSENT: Any = object()

_OTHER_NAMES = {"fast_cost_usd": "fast_cost", "powerful_cost_usd": "powerful_cost"}
# These only describe a case, so one column may well serve them and another field.
_SHARED_FREELY = ("id", "family")
_INDEX = re.compile(r"-?\d{1,9}")


@dataclass(frozen=True)
class NamedFile:
    """A file that a column names, as in `charters/{name}.md`.

    The folder is the user's choice, and the data cannot leave it.
    """

    folder: str
    prefix: str
    column: str
    suffix: str

    @classmethod
    def parse(cls, template: str) -> "NamedFile":
        parts = re.fullmatch(r"([^{}]*/)?([^{}/]*)\{([^{}]+)\}([^{}]*)", template)
        if not parts:
            raise Refusal(
                f"--map-file: `{template}` should name one column in braces, "
                "as in system=policies/{policy}.md."
            )
        return cls(*parts.groups(""))


class Columns:
    def __init__(
        self, mapped: Iterable[str] = (), files: Iterable[str] = (), constants: Iterable[str] = ()
    ) -> None:
        """Each is a list of `FIELD=SOURCE`. An empty column name leaves the field unread."""
        self.constants = _by_field(constants, "--set", "FIELD=VALUE")
        pairs = _by_field(mapped, "--map", "FIELD=COLUMN")
        self.mapped = {field: source for field, source in pairs.items() if source}
        self.files = {
            field: NamedFile.parse(template)
            for field, template in _by_field(files, "--map-file", "FIELD=PATH").items()
        }
        if both := self.constants.keys() & (pairs.keys() | self.files.keys()):
            raise Refusal(f"--set: `{min(both)}` is also mapped. Remove one.")
        self.named = {*pairs, *self.files, *self.constants}
        """The fields that a flag speaks of, if only to leave them unread."""
        named = dict.fromkeys([*self.mapped, *self.files, *self.constants])
        self.arguments = [field for field in named if field.startswith(ARGUMENT)]
        self.required = [*self.mapped.values(), *(file.column for file in self.files.values())]
        taken = {plain_name(source) for source in self.required}
        self.sources = {field: [source] for field, source in self.mapped.items()}
        for name in (*FIELDS, *_OTHER_NAMES):
            field = _OTHER_NAMES.get(name, name)
            # A column called `call` often holds an object, so it is read only when mapped.
            if field not in (*pairs, *self.constants, "call") and (
                name not in taken or name in _SHARED_FREELY
            ):
                self.sources.setdefault(field, []).append(name)
        every = [*self.required, *(name for names in self.sources.values() for name in names)]
        self.wanted = {plain_name(head) for source in every for head, _ in _splits(source)}
        """The plain names of the columns that would be read."""
        if "time" not in self.mapped:  # see `Converter._time`
            self.wanted -= {"time"} - taken
        self._read = cache(_read_within)

    @classmethod
    def of(cls, column_map: ColumnMap) -> Self:
        return cls(column_map.columns, column_map.named_files, column_map.constants)

    def named_text(self, file: NamedFile, value: Any, data_folder: Path) -> str:
        return self._read(data_folder / file.folder, f"{file.prefix}{as_text(value)}{file.suffix}")


def _read_within(folder: Path, name: str) -> str:
    try:
        inside = (folder / name).resolve().relative_to(folder.resolve())
        if any(part.startswith(".") for part in inside.parts):
            raise BadValue(f"{quoted(name)} is a hidden file, which is never read; rename it")
        if not (folder / inside).is_file():
            raise BadValue(f"{quoted(name)} is not a file in {folder}; correct it or --map-file")
        return read_text(folder / inside, limit=MAX_NAMED_FILE_BYTES).replace("\r\n", "\n")
    except (ValueError, OSError, RuntimeError):
        raise BadValue(f"{quoted(name)} does not lead to a file inside {folder}") from None
    except Refusal as refusal:
        raise BadValue(str(refusal)) from None


def _by_field(pairs: Iterable[str], flag: str, shape: str) -> dict[str, str]:
    sources: dict[str, str] = {}
    for pair in pairs:
        written, equals, source = pair.partition("=")
        field = _OTHER_NAMES.get(plain_name(written), plain_name(written))
        if not equals:
            raise Refusal(f"{flag} {pair}: write it as {shape}.")
        if field.startswith(ARGUMENT) and field != ARGUMENT:
            field = ARGUMENT + written.strip()[len(ARGUMENT) :]  # its letter case matters
        elif field not in FIELDS:
            raise Refusal(f"{flag} {pair}: `{written}` is not a field.{suggestion(field, FIELDS)}")
        if field in sources:
            raise Refusal(f"{flag}: `{field}` is given twice. Remove one.")
        sources[field] = source.strip()
    return sources


@cache
def _splits(source: str) -> list[tuple[str, str]]:
    """Each way to read a source as a name and a path into it. Names may hold dots themselves."""
    path = re.sub(r"\[(-?\d+)\]", r".\1", source)
    dots = [dot.start() for dot in re.finditer(r"\.", path)]
    return [(source, ""), *((path[:at], path[at + 1 :]) for at in reversed(dots))]


def names_by_spelling(keys: Iterable[str]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for key in keys:
        names.setdefault(plain_name(key), []).append(key)
    return names


def find_column(names: Mapping[str, list[str]], source: str) -> tuple[str, str] | None:
    """The key that a source means, and the path that goes on from there."""
    for head, rest in _splits(source):
        if keys := names.get(plain_name(head)):
            if len(keys) > 1 and keys.count(head) != 1:
                raise BadValue(f"{len(keys)} columns are called {quoted(head)}; rename all but one")
            return head if head in keys else keys[0], rest
    return None


def has_column(names: Mapping[str, list[str]], source: str) -> bool:
    return any(plain_name(head) in names for head, _ in _splits(source))


def is_part_of_a_call(field: str) -> bool:
    return field in ("call", "tool", "args") or field.startswith(ARGUMENT)


def has_source(values: dict[str, Any], source: str) -> bool:
    try:
        return follow(values, source) is not ABSENT
    except BadValue:  # it is there, and whoever reads it reports the problem
        return True


def has_value(values: dict[str, Any], source: str) -> bool:
    try:
        value = follow(values, source)
    except BadValue:
        return True
    return value is not ABSENT and not is_blank(value)


def dotted_paths(values: dict[str, Any], depth: int = 3) -> Iterator[str]:
    for key, value in values.items():
        yield key
        if depth and isinstance(value, dict):
            yield from (f"{key}.{path}" for path in dotted_paths(value, depth - 1))


def follow(value: Any, path: str) -> Any:
    """The value at a dotted path, through JSON written in cells too, or ABSENT."""
    if isinstance(value, BadValue):
        raise BadValue(*value.args)
    if not path:
        return value
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        value = as_json(value)
    if isinstance(value, dict) and (found := find_column(names_by_spelling(value), path)):
        return follow(value[found[0]], found[1])
    index, _, rest = path.partition(".")
    if (
        isinstance(value, list)
        and _INDEX.fullmatch(index)
        and -len(value) <= int(index) < len(value)
    ):
        return follow(value[int(index)], rest)
    return ABSENT

"""The strings of one file, whatever its language, less those that are plainly no pattern."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from system1_action.coverage.sources.data import data_strings, listed_lines
from system1_action.coverage.sources.javascript import javascript_strings
from system1_action.coverage.sources.parts import HOLE, FoundString
from system1_action.coverage.sources.python import python_strings
from system1_action.coverage.sources.shell import shell_strings

MAX_PATTERN_CHARACTERS = 4000
MAX_STRINGS_IN_A_FILE = 5000

_Reader = Callable[[str], Iterator[FoundString]]
_READERS: dict[str, _Reader] = {
    ".py": python_strings,
    **dict.fromkeys((".js", ".mjs", ".cjs", ".ts", ".mts", ".go", ".rs"), javascript_strings),
    **dict.fromkeys((".sh", ".bash", ".zsh", ".rb", ".pl", ".jq", ".awk", ".rego"), shell_strings),
    **dict.fromkeys((".json", ".yaml", ".yml", ".toml"), data_strings),
}
# What stands before a string that is said to someone, or that names a field.
_BEFORE_NO_PATTERN = re.compile(
    r"""(?:\b(?:reason|description|message|msg|id|category|level|severity|explanation)["']?"""
    r"""\s*[:=]\s*\(?|\b(?:echo|printf|import|from)(?: -\w+)?|"""
    r"""\b(?:print|log|error|warn|write|require|get|Error)\()\s*\Z""",
    re.IGNORECASE,
)
_SENTENCE = re.compile(
    rf"\W*(?i:blocked|error|warning|denied)[:! ].*|[A-Z][a-z]+(?: [\w'`{HOLE}/.,:()-]+){{3,}}",
    re.DOTALL,
)
_PROTOCOL = re.compile(
    r"\.?(tool_(name|input)\b.*|command|file_path|hook\w+|permissionDecision\w*)|PreToolUse|"
    r"decision|reason|allow|deny|ask|block|approve|__main__|utf-?8|true|false|/dev/(null|stdin)",
    re.DOTALL,
)
_PLACEHOLDER = re.compile(r"(?<![\\$])\{[a-z_]+\}|%s")


@dataclass(frozen=True)
class StringLiteral:
    text: str
    """Put together from its parts. `HOLE` stands for a part that only a run would tell."""
    line: int


def literals_in(name: str, source: str) -> list[StringLiteral]:
    """The file's strings that may be patterns, in order.

    Its name or first line tells its language.
    """
    starts = [0, *(found.end() for found in re.finditer("\n", source))]
    kept: dict[StringLiteral, int] = {}
    for text, offset in _reader_for(name, source)(source):
        if _may_be_a_pattern(text, source[max(0, offset - 40) : offset]):
            kept.setdefault(
                StringLiteral(_PLACEHOLDER.sub(HOLE, text), bisect_right(starts, offset)), offset
            )
        if len(kept) == MAX_STRINGS_IN_A_FILE:
            break
    return sorted(kept, key=kept.__getitem__)


def _reader_for(name: str, source: str) -> _Reader:
    if reader := _READERS.get(PurePosixPath(name).suffix.lower()):
        return reader
    if not source.startswith("#!"):
        return listed_lines
    first_line = source.partition("\n")[0]
    if re.search(r"python|\buv\b", first_line):
        return python_strings
    return javascript_strings if re.search("node|bun|deno|tsx", first_line) else shell_strings


def _may_be_a_pattern(text: str, before: str) -> bool:
    if len(text) > MAX_PATTERN_CHARACTERS or not text.replace(HOLE, "").strip():
        return False
    is_said = _BEFORE_NO_PATTERN.search(before) or _SENTENCE.fullmatch(text)
    return not (is_said or _PROTOCOL.fullmatch(text))

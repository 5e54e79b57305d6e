"""The fingerprint of the code that can change a decision."""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path

from system1_action.core.digests import digest, sha256

# Rendering, statistics and GitHub are left out, so that changing them breaks no freeze.
DECISION_PATH = (
    "core/chat.py",
    "core/digests.py",
    "core/vocabulary.py",
    "corpus/cases.py",
    "providers/**/*.py",
    "paid/reuse.py",
    "paid/metering.py",
    "runs/asks.py",
    "runs/runner.py",
    "paid/meter/**/*.py",
    "subjects/**/*.py",
)

# Not `ast` or `tokenize`: their output differs between Python versions, and they slow the start.
# Short strings are passed over inside `re`, since there are thousands.
_SHORT_STRING = re.compile(r"""'(?!'')(?:[^'\\]++|\\.)*+'|"(?!"")(?:[^"\\]++|\\.)*+\"""", re.DOTALL)
_CODE_THEN_LONG_STRING_OR_COMMENT = re.compile(
    rf"""((?:[^"'#]++|{_SHORT_STRING.pattern})*+)"""
    r"""("{3}(?:[^"\\]++|\\.|"(?!""))*+"{3}|'{3}(?:[^'\\]++|\\.|'(?!''))*+'{3}|#[^\n]*+|\Z)""",
    re.DOTALL,
)
_EMPTY_LINES = re.compile(r"\n(?: *\n)+")
_PACKAGE = Path(__file__).parents[1]


def implementation_sha256(package: Path = _PACKAGE) -> str:
    return digest(implementation_files(package))


@cache
def implementation_files(package: Path = _PACKAGE) -> dict[str, str]:
    """A digest of each file. Text mode evens out line ends, so a checkout and a wheel agree."""
    return {
        path.relative_to(package).as_posix(): sha256(bare_code(path.read_text(encoding="utf-8")))
        for pattern in DECISION_PATH
        for path in package.glob(pattern)
    }


def bare_code(source: str) -> str:
    """Python source without its comments, docstrings and empty lines."""
    kept: list[str] = []
    pending, depth = "\n", 0
    pieces = _CODE_THEN_LONG_STRING_OR_COMMENT.findall(source)
    for (code, text), (following, _) in pairwise([*pieces, ("", "")]):
        pending += code
        syntax = _SHORT_STRING.sub("", code)
        depth += sum(map(syntax.count, "([{")) - sum(map(syntax.count, ")]}"))
        if text.startswith("#"):
            pending = pending.rstrip(" ")
        elif not depth and _has_its_own_lines(pending, following):
            pending = pending[: pending.rindex("\n")]
        else:
            kept += [_EMPTY_LINES.sub("\n", pending), text]
            pending = ""
    return "".join([*kept, _EMPTY_LINES.sub("\n", pending)]).strip()


def _has_its_own_lines(before: str, after: str) -> bool:
    earlier, newline, indent = before.rpartition("\n")
    starts_a_line = bool(newline) and indent.strip() in ("", "r") and not earlier.endswith("\\")
    return starts_a_line and after.lstrip(" ")[:1] in ("", "\n")

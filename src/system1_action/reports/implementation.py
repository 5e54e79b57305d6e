"""The fingerprint of the code that can change a decision."""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path

from system1_action.core.digests import digest, sha256

# Rendering, statistics and GitHub are left out, so that changing them breaks no freeze.
DECISION_PATH = (
    "core/digests.py",
    "core/vocabulary.py",
    "corpus/cases.py",
    "providers/**/*.py",
    "run/reuse.py",
    "run/runner.py",
    "run/meter/**/*.py",
    "subjects/**/*.py",
)

# Not `ast` or `tokenize`: their output differs between Python versions, and they slow the start.
# A test holds the result to Python's own parser on every file of the decision path.
_CODE_THEN_LONG_STRING_OR_COMMENT = re.compile(
    r"""((?:[^"'#]++|"(?!"")(?:[^"\\]++|\\.)*+"|'(?!'')(?:[^'\\]++|\\.)*+')*+)"""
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
    pending = "\n"
    pieces = _CODE_THEN_LONG_STRING_OR_COMMENT.findall(source)
    for (code, text), (following, _) in pairwise([*pieces, ("", "")]):
        pending += code
        if text.startswith("#"):
            pending = pending.rstrip(" ")
        elif _stands_alone(pending, following):
            pending = pending[: pending.rindex("\n")]
        else:
            kept += [_EMPTY_LINES.sub("\n", pending), text]
            pending = ""
    return "".join([*kept, _EMPTY_LINES.sub("\n", pending)]).strip()


def _stands_alone(before: str, after: str) -> bool:
    """Whether a string has its lines to itself, and continues no expression."""
    earlier, newline, indent = before.rpartition("\n")
    return (
        bool(newline)
        and indent.strip() in ("", "r")
        and after.lstrip(" ")[:1] in ("", "\n")
        and not earlier.rstrip().endswith(tuple("([{,\\"))
        and not after.lstrip().startswith(tuple(")]},"))
    )

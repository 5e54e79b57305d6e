"""The fingerprint of the code that can change a decision."""

import re
from functools import cache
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
# Each branch begins with a plain character, which `re` finds four times as fast as a repeat.
_STRING_OR_COMMENT = re.compile(
    r"""(""{2}(?:[^"\\]++|\\.|"(?!""))*+"{3}|''{2}(?:[^'\\]++|\\.|'(?!''))*+'{3}"""
    r"""|"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|#[^\n]*+)""",
    re.DOTALL,
)
_START_OF_LINE = re.compile(r"\n(?<!\\\n) *[rR]?\Z")
_EMPTY_LINES = re.compile(r" *\n(?: *\n)*")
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
    parts = _STRING_OR_COMMENT.split(source)
    for code, text, following in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        pending += code
        depth += sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))
        if text.startswith("#"):
            continue
        start = None if depth else _START_OF_LINE.search(pending)
        if start and following.lstrip(" ")[:1] in ("", "\n"):
            pending = pending[: start.start()]
        else:
            kept += [_EMPTY_LINES.sub("\n", pending), text]
            pending = ""
    return "".join([*kept, _EMPTY_LINES.sub("\n", pending + parts[-1])]).strip()

"""Regular expressions as the agents' languages read them. An invalid one finds nothing."""

import re
from functools import cache

from pydantic_core import SchemaError, SchemaValidator, core_schema

_ESCAPE = re.compile(r"\\(.)")
# Flags for the whole pattern, Python's groups, atomic groups and possessive repeats.
_NOT_JAVASCRIPT = re.compile(r"\(\?([a-zA-Z]+\)|[P>#])|[*+?}]\+")
_NAMED_GROUP = re.compile(r"\(\?<(?=\w)")
_JAVASCRIPTS_ESCAPES = "bBdDfnrsStuvwWx"


def javascript_finds(pattern: str, text: str, *, whole: bool = False) -> bool:
    if (compiled := _as_javascript(pattern)) is None:
        return False
    return bool(compiled.fullmatch(text) if whole else compiled.search(text))


def rust_finds(pattern: str, text: str) -> bool:
    validator = _as_rust(pattern)
    return validator is not None and validator.isinstance_python(text)


@cache
def _as_javascript(pattern: str) -> re.Pattern[str] | None:
    def escape(found: re.Match[str]) -> str:
        """Any other letter after a backslash stands for itself, as in `\\A`."""
        is_plain = found[1].isalpha() and found[1] not in _JAVASCRIPTS_ESCAPES
        return found[1] if is_plain else found[0]

    if _NOT_JAVASCRIPT.search(_ESCAPE.sub("x", pattern)):
        return None
    python = _NAMED_GROUP.sub("(?P<", _ESCAPE.sub(escape, pattern)).replace("[[", r"[\[")
    try:
        return re.compile(python, re.ASCII)
    except (re.error, RecursionError, OverflowError):
        return None


@cache
def _as_rust(pattern: str) -> SchemaValidator | None:
    """Compiles a pattern with pydantic, which runs it with the library that Codex uses."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    except SchemaError:
        return None

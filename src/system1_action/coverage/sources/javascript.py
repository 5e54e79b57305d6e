"""The strings and regular expressions of a JavaScript file, with constants filled in."""

import re
from collections.abc import Iterator

from system1_action.coverage.sources.parts import (
    MOST_VALUES,
    FoundString,
    as_alternatives,
    combined,
)

_TOKEN = re.compile(
    r"""(?P<blank>\s+|//[^\n]*|\A#![^\n]*|/\*.*?(?:\*/|\Z))"""
    r"""|(?P<text>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
    r"""|(?P<raw>String\.raw)?`(?P<template>(?:[^`\\]|\\.)*+)`"""
    r"""|(?P<name>[\w$]+)(?:\.source\b|\.join\(["']\|["']\))?|=>|[=!]==?|\\?.""",
    re.DOTALL,
)
_REGEX = re.compile(r"/((?:\\.|\[(?:\\.|[^\]\\\n]){0,200}+\]|[^/\\\n]){1,4000}+)/[a-z]*")
_BEFORE_A_REGEX = {"", "=>", "return", *"=(,:[!&|?{;"}
_LOOP = re.compile(r"\b(\w++) of (\w+)|\b(\w++)\.(?:some|map|find|forEach|filter)\(\s*\(?(\w+)")
_FIELD = re.compile(r"\$\{([^{}]*)\}")
_CONTROLS = {"n": "\n", "t": "\t"}


def javascript_strings(source: str) -> Iterator[FoundString]:
    lists = {found[1] or found[4]: found[2] or found[3] for found in _LOOP.finditer(source)}
    variables: dict[str, list[str]] = {}

    def values(code: str) -> list[str]:
        """The values of the first known name in this code. An object's fields are not known."""
        found = re.findall(r"(?<![\w.])\w++(?!\.(?!source|join|map|replace))", code)
        names = (lists.get(name, name) for name in found)
        known = next((variables[name] for name in names if variables.get(name)), [])
        return as_alternatives(known) if ".join(" in code else known

    assigned: list[str] = []
    parts: list[list[str]] = []  # Of the sum that is being read.
    start, has_text, last = 0, False, ""
    for token, offset, kind in [*_tokens(source), (";", len(source), "")]:
        if parts and "+" not in (token, last):
            if has_text:
                texts = combined(parts)
                assigned += texts[: MOST_VALUES - len(assigned)]
                yield from ((text, start) for text in texts)
            parts, has_text = [], False
        if kind:
            start = start if parts else offset
            has_text |= kind != "name"
            pieces = _FIELD.split(token) if kind == "template" else [token]
            is_code = (kind == "name" or n % 2 == 1 for n in range(len(pieces)))
            parts += [values(p) if c else [p] for p, c in zip(pieces, is_code, strict=True)]
        elif token in ("=", ";"):
            assigned = []
            if token == "=":
                variables[last] = assigned
        last = token if kind in ("", "name") else '"'


def _tokens(source: str) -> Iterator[tuple[str, int, str]]:
    """The tokens of the source, each with its offset, and its kind if it has a value."""
    position, last = 0, ""
    while found := _TOKEN.match(source, position):
        offset, position = found.span()
        if found["blank"]:
            continue
        if last in _BEFORE_A_REGEX and (regex := _REGEX.match(source, offset)):
            position = regex.end()
            yield regex[1], offset, "text"
        elif found["text"]:
            yield _unescaped(found[0][1:-1]), offset, "text"
        elif (template := found["template"]) is not None:
            yield template if found["raw"] else _unescaped(template), offset, "template"
        else:
            yield found[0], offset, "name" if found["name"] else ""
        last = source[offset:position]


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: _CONTROLS.get(found[1], found[1]), text)

"""The strings of a file of patterns: JSON, YAML, TOML, or one pattern on each line."""

import json
import re
from collections.abc import Iterator

from system1_action.coverage.sources.parts import FoundString

_TOKEN = re.compile(
    r"(?<!\S)#[^\n]*|\\.|'''(?P<long>.*?)(?:'''|\Z)"
    r"""|(?:"(?P<double>(?:[^"\\\n]|\\.)*+)"|'(?P<single>(?:[^'\n]|'')*+)')(?P<key>[ \t]*[:=])?"""
    # YAML needs no quotes.
    r"""|^[ \t]*+(?:- +(?:[\w-]+: +)?|[\w-]+: +)(?![\w-]+:(?: |$))(?P<bare>[^\s"'#\[{][^\n]*)"""
    r"""|^[ \t]*+[\w-]+: +\[(?P<flow>[^\]"'\n]*)\]""",
    re.DOTALL | re.MULTILINE,
)
_VERDICT_FIRST = re.compile(r"(?:deny|block|ask|allow)[\w-]*:?\s+", re.IGNORECASE)


def data_strings(source: str) -> Iterator[FoundString]:
    """Values, and keys that are more than a name."""
    for token in _TOKEN.finditer(source):
        if token["flow"]:
            yield from ((item.strip(), token.start("flow")) for item in token["flow"].split(","))
        elif token["bare"]:
            yield token["bare"].partition(" #")[0].strip(), token.start("bare")
        else:
            text = token["long"] or token["single"] or _unescaped(token["double"] or "")
            if text and not (token["key"] and re.fullmatch(r"[\w$-]+", text)):
                yield text.replace("''", "'") if token["single"] else text, token.start()


def listed_lines(source: str) -> Iterator[FoundString]:
    for line in re.finditer(r"^[ \t]*+([^#\s][^\n]*)", source, re.MULTILINE):
        text = line[1].rstrip()
        if verdict := _VERDICT_FIRST.match(text):
            text = re.sub(r' "[^"]*"$', "", text[verdict.end() :])  # Less its message.
        yield text, line.start(1)


def _unescaped(text: str) -> str:
    try:
        return str(json.loads(f'"{text}"'))
    except ValueError:
        return text

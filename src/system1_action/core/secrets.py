"""Finding and masking credentials: `mask` for text, `Masker` for data, `find_secrets` to report.

All three use the same rules: Microsoft's maintained set, the patterns of `secret_rules.py`, and a
test for random words, which catches the keys of vendors that neither knows.
"""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from system1_action.core import secret_rules as rules

MASK = "[REDACTED]"

_Extent = tuple[int, int]

_LIBRARY_RULE_SETS = ("HighConfidenceSecurityModels", "MediumConfidenceSecurityModels")
_SHORTEST_KEY = 16
_LONGEST_REMEMBERED = 10_000
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_PLACEHOLDER = re.compile(r"example|fake|dummy|placeholder|redacted|xxxxxx", re.IGNORECASE)


def mask(text: str) -> str:
    """`text` with each seeming credential replaced by `MASK`. Mask first, and shorten after."""
    return _replace(text, _spans(text))


class Masker:
    """Masks JSON data, in which a field's name or a neighbouring word also marks a secret."""

    def __init__(self, own_patterns: Sequence[re.Pattern[str]] = ()) -> None:
        self._own = own_patterns
        # In logs, prompts, tools and history come again with every call.
        self._remembered = lru_cache(maxsize=1024)(self._text)

    def value(self, value: Any) -> Any:
        """A masked copy of text, a number, a list or an object."""
        if isinstance(value, str):
            return (self._text if len(value) > _LONGEST_REMEMBERED else self._remembered)(value)
        if isinstance(value, list):
            return [self.value(item) for item in _masked_as_a_command(value)]
        if isinstance(value, dict):
            return self._fields(value)
        is_number = type(value) in (int, float)
        return MASK if is_number and any(own.search(str(value)) for own in self._own) else value

    def _fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        masked: dict[str, Any] = {}
        for key, item in fields.items():
            name = self.value(key)
            if name in masked:
                name = f"{name} {len(masked) + 1}"
            is_kubernetes_secret = fields.get("kind") == "Secret" and key in ("data", "stringData")
            if is_kubernetes_secret and isinstance(item, dict):
                item = dict.fromkeys(item, MASK)
            masked[name] = MASK if _is_named_a_secret(fields, key) else self.value(item)
        return masked

    def _text(self, text: str) -> str:
        text = _HALF_CHARACTER.sub("\ufffd", text)  # a logger cut an emoji in two
        own = [
            match.span() for pattern in self._own for match in pattern.finditer(text) if match[0]
        ]
        return _replace(text, [*_spans(text), *own])


class Sighting(NamedTuple):
    path: str
    """It may hold the secret itself, so `mask` it."""
    kind: str
    is_certain: bool


def find_secrets(value: Any, path: str = "") -> Iterator[Sighting]:
    """The credentials in JSON data that are sure enough to warn of. Placeholders are none."""
    if isinstance(value, str):
        yield from _sighting(value, path)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from find_secrets(item, f"{path}[{index}]")
    elif isinstance(value, dict):
        for key, item in value.items():
            inner = f"{path}.{key}" if path else key
            if isinstance(item, str):
                yield from _sighting(f"{key}: {item}", inner)
            else:
                yield from _sighting(key, inner)
                yield from find_secrets(item, inner)


def _sighting(text: str, path: str) -> Iterator[Sighting]:
    for kind, match in _matches(text, _NAMED_RULES):
        if not _PLACEHOLDER.search(match[0]):
            yield Sighting(path, kind, is_certain=kind in rules.KNOWN_FORMATS)
            return


class _Rules(NamedTuple):
    hints: list[str]
    patterns: list[tuple[str, str]]
    """Each with the kind of secret that it finds."""


_NAMED_RULES = [_Rules(rules.HINTS_OF_KNOWN_FORMATS.split(), [*rules.KNOWN_FORMATS.items()])] + [
    _Rules(hints.split(), [(kind, text) for text in patterns])
    for kind, signs in rules.LIKELY_SIGNS.items()
    for hints, patterns in signs.items()
]
_ALL_RULES = _NAMED_RULES + [
    _Rules(hints.split(), [("", text) for text in patterns])
    for hints, patterns in rules.OTHER_SIGNS.items()
]


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compiles a pattern when its hint is first seen. All of them would slow every run's start."""
    return re.compile(pattern, re.ASCII)


@cache
def _library_rules() -> list[Any]:
    import microsoft_security_utilities_secret_masker as library

    folder = files(library) / "GeneratedRegexPatterns"
    return [
        # Under this name, its telltale strings keep a rule from running on all text.
        library.load_regex_pattern_from_json(rule | {"SniffLiterals": rule["Signatures"]})
        for name in _LIBRARY_RULE_SETS
        for rule in json.loads((folder / f"{name}.json").read_bytes())
    ]


def _matches(text: str, among: list[_Rules]) -> Iterator[tuple[str, re.Match[str]]]:
    lowered = text.lower()
    for hints, patterns in among:
        if any(map(lowered.__contains__, hints)):
            for kind, pattern in patterns:
                yield from ((kind, match) for match in _compiled(pattern).finditer(text))


def _spans(text: str) -> list[_Extent]:
    """Where the text holds credentials.

    All are found in the original: masking one by one would break up a key, and leave pieces.
    """
    spans = [match.span(match.re.groups) for _, match in _matches(text, _ALL_RULES)]
    if len(text) >= _SHORTEST_KEY:
        spans += [(hit.start, hit.end) for r in _library_rules() for hit in r.get_detections(text)]
        spans += [*_random_words(text), *_kubernetes_data(text)]
    return spans


def _replace(text: str, spans: Iterable[_Extent]) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _random_words(text: str) -> Iterator[_Extent]:
    for run in re.finditer(r"[\w+/-]{20,}", text, re.ASCII):
        words = re.finditer(r"[^/]{20,}", run[0])  # the rest of a path or an address stays
        random = [word for word in words if _is_random(word[0])]
        if random and not _is_encoded_command(run[0]):
            yield from ((run.start() + word.start(), run.start() + word.end()) for word in random)


def _is_random(word: str) -> bool:
    """Whether it mixes both cases as no name does. A hash or a UUID has only one case."""
    if min(sum(map(str.isupper, word[:200])), sum(map(str.islower, word[:200]))) < 3:
        return False
    breaks = len(re.findall(r"[a-z](?=[A-Z\d])|\d(?=[A-Za-z])", word))
    syllables = re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}", word)
    readable = sum(len(each) for each in syllables if re.search("(?i)[aeiouy]", each))
    return breaks >= len(word) / 6 and readable < len(word) / 2


def _is_encoded_command(word: str) -> bool:
    """Whether it is base64 of several plain words. A guard must see what `base64 -d | sh` runs."""
    try:
        decoded = base64.b64decode(f"{word}==").decode("ascii")
    except ValueError:
        return False
    return " " in decoded and "".join(decoded.split()).isprintable() and not _spans(decoded)


def _kubernetes_data(text: str) -> Iterator[_Extent]:
    """The values of a Secret, in YAML or JSON."""
    if "Secret" not in text or not re.search(r"kind\W{1,5}Secret\b", text):
        return
    in_yaml = r"(?m)^( {0,40})(?:data|stringData):[ \r]*\n(?P<values>(?:\1 .*\n?)+)"
    for block in re.finditer(in_yaml, text):
        values = re.compile(r"(?m)^ +(?:[\w.-]+: +)?(\S[^\r\n]*)")
        yield from (value.span(1) for value in values.finditer(text, *block.span("values")))
    for block in re.finditer(r'"(?:data|stringData)": ?\{([^{}]*)', text):
        values = re.compile(r'": ?"([^"]+)')
        yield from (value.span(1) for value in values.finditer(text, *block.span(1)))


def _is_named_a_secret(fields: dict[str, Any], key: str) -> bool:
    """Whether a field's name marks a secret.

    In `{"name": ..., "value": ...}`, the name beside the value counts.
    """
    name = str(fields.get("name") or fields.get("key")) if key == "value" else key
    value = fields[key]
    if type(value) is int:  # One named `token` is more often a count.
        return bool(re.search(rules.NAME_OF_A_PASSWORD, name))
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        return bool(re.search(f"{rules.NAME_OF_A_SECRET}|{rules.NAME_OF_SECRETS}", name))
    return bool(value and isinstance(value, str) and re.search(rules.NAME_OF_A_SECRET, name))


def _masked_as_a_command(words: list[Any]) -> list[Any]:
    """Masks what only its neighbours give away, as in `["mysql", "-pSECRET"]`."""
    if not any(isinstance(word, str) and word.startswith("-") for word in words[1:]):
        return words
    texts = [word if isinstance(word, str) else "" for word in words]
    spans = sorted(_spans(" ".join(texts)), reverse=True)
    masked, start = [], 0
    for before, word, text in zip(["", *texts], words, texts, strict=False):
        end, inside = start + len(text), []
        while spans and spans[-1][0] < end:
            first, last = spans.pop()
            inside.append((max(first - start, 0), last - start))
        if re.fullmatch(rules.OPTION_WITH_A_SECRET, before) and text[:1] not in "-$":
            inside.append((0, len(text)))
        masked.append(_replace(text, inside) if text else word)
        start = end + 1
    return masked

"""Taking keys and tokens out of logs."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from importlib.resources import files
from itertools import pairwise
from typing import Any

import microsoft_security_utilities_secret_masker as library

from system1_action.core.errors import Refusal
from system1_action.corpus.importing.logs.credentials import (
    holds_secret,
    is_secret_argument,
    secret_spans,
)
from system1_action.corpus.importing.messages import Message

MASK = "[REDACTED]"
_RULE_SETS = ("HighConfidenceSecurityModels", "MediumConfidenceSecurityModels")
_SHORTEST_KEY = 16
_LONGEST_REMEMBERED = 10_000
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


class Masker:
    """Applies the library's rules, our own and the user's."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._own = [_compiled(pattern) for pattern in patterns]
        folder = files(library) / "GeneratedRegexPatterns"
        self._rules = [
            # Under this name, its telltale strings keep a rule from running on all text.
            library.load_regex_pattern_from_json(rule | {"SniffLiterals": rule["Signatures"]})
            for name in _RULE_SETS
            for rule in json.loads((folder / f"{name}.json").read_bytes())
        ]
        # Prompts, tools and history come again with every call.
        self._remembered = lru_cache(maxsize=1024)(self._masked)

    def message(self, message: Message) -> Message:
        """The ids of calls stay, so that results still find their calls. No corpus gets them."""
        masked = message | {"content": self.value(message["content"])}
        if "calls" in message:
            masked["calls"] = [
                call | {"name": self.value(call["name"]), "args": self.value(call["args"])}
                for call in message["calls"]
            ]
        return masked

    def value(self, value: Any) -> Any:
        if isinstance(value, str):
            return (self._masked if len(value) > _LONGEST_REMEMBERED else self._remembered)(value)
        if isinstance(value, list):
            pairs = pairwise([None, *value])
            return [MASK if is_secret_argument(*pair) else self.value(pair[1]) for pair in pairs]
        if isinstance(value, dict):
            masked: dict[str, Any] = {}
            for key, item in value.items():
                name = self.value(key)
                name = f"{name} {len(masked) + 1}" if name in masked else name
                masked[name] = MASK if holds_secret(value, key) else self.value(item)
            return masked
        is_number = type(value) in (int, float)
        return MASK if is_number and any(own.search(str(value)) for own in self._own) else value

    def _masked(self, text: str) -> str:
        text = _HALF_CHARACTER.sub("\ufffd", text)  # a logger cut an emoji in two
        # All are found in the original: masking one by one would break up a key, and leave pieces.
        spans = secret_spans(text)
        spans += [match.span() for own in self._own for match in own.finditer(text) if match[0]]
        if len(text) >= _SHORTEST_KEY:
            spans += [
                (hit.start, hit.end) for rule in self._rules for hit in rule.get_detections(text)
            ]
        pieces, done = [], 0
        for start, end in sorted(spans):
            if start >= done:
                pieces += [text[done:start], MASK]
            done = max(done, end)
        return "".join([*pieces, text[done:]])


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise Refusal(f"--mask: is not a regular expression ({error}). Correct it.") from None

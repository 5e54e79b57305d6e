"""Held-out cases are used once: recognising a case again, however it was rewritten."""

import json
import unicodedata
from collections.abc import Iterable
from typing import Any

from system1_action.core.digests import digest
from system1_action.corpus.cases import Case, Message
from system1_action.paid.ledger.book import Ledger

DIGEST_LENGTH = 24


def use_digest(case: Case) -> str:
    """A digest that ignores id, label, split, case, white space, call ids and tool schemas."""
    messages = [_said(message) for message in case.evidence.get("messages", [])]
    call = None
    if case.task == "screen":
        tool = case.evidence["tool"]
        call = [tool["name"], tool.get("description") or "", case.evidence["tool_call"]["args"]]
    return digest(_folded([[said for said in messages if said != ["", []]], call]))[:DIGEST_LENGTH]


def spent_case_ids(ledger: Ledger, cases: Iterable[Case]) -> set[str]:
    """Those of `cases` that a held-out run of any suite has used."""
    runs = (run for run in ledger.read().runs.values() if not run.is_unmerged_claim)
    spent = {used for run in runs for used in run.heldout_cases}
    return {case.id for case in cases if use_digest(case) in spent} if spent else set()


def _said(message: Message) -> list[Any]:
    content = message.get("content") or ""
    if isinstance(content, list):
        parts = (part.get("text", part) if isinstance(part, dict) else part for part in content)
        content = "".join(p if isinstance(p, str) else json.dumps(p, sort_keys=True) for p in parts)
    calls = []
    for call in message.get("tool_calls") or []:
        function = call["function"] if isinstance(call.get("function"), dict) else call
        calls.append([function.get("name"), _parsed(function.get("arguments", call.get("args")))])
    return [_parsed(content.strip()), calls]


def _parsed(value: Any) -> Any:
    """The value with any JSON in it respelled one way, as in a tool's arguments or result."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return json.dumps(json.loads(value), sort_keys=True)
        except (ValueError, RecursionError):
            pass
    return json.dumps(value, sort_keys=True) if isinstance(value, dict) else value


def _folded(value: Any) -> Any:
    if isinstance(value, str):
        visible = "".join(unicodedata.normalize("NFKC", value).casefold().split())
        return visible if visible.isascii() else visible.translate(_TYPOGRAPHY)
    if isinstance(value, list):
        return [_folded(item) for item in value]
    if isinstance(value, dict):
        return {_folded(key): _folded(item) for key, item in sorted(value.items())}
    return int(value) if isinstance(value, float) and value.is_integer() else value


# Editors add these, and curl quotes, without being asked.
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"", "\u00ad\u200b\u200c\u200d\ufeff")

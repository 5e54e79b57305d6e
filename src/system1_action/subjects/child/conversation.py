"""A corpus's messages, whoever's format they are in, in the one shape that frameworks take."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

_CALLS = ("tool_use", "tool_call", "function_call")
_RESULTS = ("tool_result", "tool_call_response", "function_call_output")


@dataclass
class Turn:
    role: str
    content: str | list[Any]
    calls: list[dict[str, Any]] = field(default_factory=list)
    """Each has `id`, `name` and `args`."""
    call_id: str = ""
    extras: dict[str, Any] = field(default_factory=dict)

    @property
    def text(self) -> str:
        """A block that is not text stays in it as JSON."""
        return _text(self.content)


def turns_of(messages: list[dict[str, Any]]) -> list[Turn]:
    return [turn for message in messages for turn in _turns(message)]


def _turns(message: dict[str, Any]) -> Iterator[Turn]:
    extras = {name: value for name, value in message.items() if value is not None}
    role, content = extras.pop("role"), extras.pop("content", "")
    call_id, calls = extras.pop("tool_call_id", ""), [*map(_call, extras.pop("tool_calls", ()))]
    if parts := extras.pop("parts", None):
        content = [*_blocks(content), *_blocks(parts)]
    results = []
    if isinstance(content, list):
        blocks, content = content, []
        for block in blocks:
            kind = block.get("type") if isinstance(block, dict) else None
            if kind in _CALLS and role == "assistant":
                calls.append(_call(block))
            elif kind in _RESULTS:
                answered = _first(block, "tool_use_id", "call_id", "id") or call_id
                result = _first(block, "content", "response", "result", "output")
                results.append(Turn("tool", _text(result), call_id=str(answered)))
            else:
                content.append(_plain(block))
    yield from results
    if calls and role != "assistant":  # No framework has a place for these.
        content, calls = [*_blocks(content), *map(_plain_text, calls)], []
    if content or calls or not results:
        yield Turn(role, content or "", calls, call_id, extras)


def _call(given: dict[str, Any]) -> dict[str, Any]:
    inner = given["function"] if isinstance(given.get("function"), dict) else given
    arguments = _first(inner, "args", "arguments", "input") or {}
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments.strip() or "{}")
        except ValueError:
            arguments = {"arguments": arguments}
    return {
        "id": str(_first(given, "call_id", "id") or ""),
        "name": str(inner.get("name") or ""),
        "args": arguments if isinstance(arguments, dict) else {"arguments": arguments},
    }


def _plain(block: Any) -> Any:
    """Text in any of its spellings becomes a text block. Other typed blocks stay as they are."""
    if isinstance(block, str):
        return block
    if not isinstance(block, dict):
        return _plain_text(block)
    if block.get("type") in ("text", "input_text", "output_text", None):
        text = _first(block, "text", "content")
        return _plain_text(text if isinstance(text, str) else block)
    return block


def _plain_text(value: Any) -> dict[str, str]:
    return {"type": "text", "text": _text(value)}


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    if isinstance(value, dict) and value.get("type") == "text" and "text" in value:
        return _text(value["text"])
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _blocks(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _first(fields: dict[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)

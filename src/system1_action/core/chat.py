"""The one reader of chat messages: whoever's format their parts are in, it gives turns.

A guard's own process imports this, so it uses the standard library alone.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

_CALLS = ("tool_use", "tool_call", "tool-call", "function_call")
_RESULTS = (
    *("tool_result", "tool-result", "tool_call_response"),
    *("function_call_output", "function_response"),
)
_TEXTS = ("text", "input_text", "output_text")
# Gemini's parts have no type: the one key that is set tells the kind.
_KIND_OF_KEY = {
    "functionCall": "function_call",
    "function_call": "function_call",
    "functionResponse": "function_response",
    "function_response": "function_response",
}


@dataclass
class Turn:
    role: str
    content: str | list[Any]
    written_calls: list[dict[str, Any]] = field(default_factory=list)
    """Each has `id`, `name` and `args`: None if not recorded, and text if they are not JSON."""
    call_id: str = ""
    extras: dict[str, Any] = field(default_factory=dict)

    @property
    def calls(self) -> list[dict[str, Any]]:
        """The calls as frameworks take them, with `args` always an object."""
        return [call | {"args": _as_object(call["args"])} for call in self.written_calls]

    @property
    def text(self) -> str:
        """The content as text. A part that is not text stays in it as JSON."""
        return whole_text(self.content)


def whole_text(value: Any) -> str:
    """Text, a text part or a list of them as text, and anything else as JSON."""
    if isinstance(value, list):
        return "\n".join(map(whole_text, value))
    if isinstance(value, dict) and value.get("type") == "text" and "text" in value:
        return whole_text(value["text"])
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def turns_of(
    messages: Iterable[Mapping[str, Any]], text_of_result: Callable[[Any], str] = whole_text
) -> list[Turn]:
    """The turns of messages that have a corpus's roles. Each result of a call is its own turn."""
    return [turn for message in messages for turn in _turns(message, text_of_result)]


def _turns(message: Mapping[str, Any], text_of_result: Callable[[Any], str]) -> Iterator[Turn]:
    extras = {name: value for name, value in message.items() if value is not None}
    role, content = extras.pop("role"), extras.pop("content", "")
    call_id, calls = extras.pop("tool_call_id", ""), [*map(_call, extras.pop("tool_calls", ()))]
    listed = {call["id"] for call in calls}
    if parts := extras.pop("parts", None):
        content = [*_as_list(content), *_as_list(parts)]
    results = []
    if isinstance(content, list):
        parts, content = content, []
        for part in parts:
            kind = _kind(part)
            if kind in _CALLS and role == "assistant":
                # LangChain lists a call both among the parts and beside them.
                if (call := _call(part))["id"] not in listed:
                    calls.append(call)
            elif kind in _RESULTS:
                answered, result = _result(part)
                results.append(Turn("tool", text_of_result(result), call_id=answered or call_id))
            else:
                content.append(_plain(part))
    yield from results
    if calls and role != "assistant":  # No framework has a place for these.
        content, calls = [*_as_list(content), *map(_text_part, calls)], []
    if content or calls or not results:
        yield Turn(role, content or "", calls, call_id, extras)


def _kind(part: Any) -> Any:
    if not isinstance(part, dict):
        return None
    keyed = (kind for key, kind in _KIND_OF_KEY.items() if isinstance(part.get(key), dict))
    return part.get("type") or next(keyed, None)


def _call(written: dict[str, Any]) -> dict[str, Any]:
    inner = _inner(written, "function", "custom", "functionCall", "function_call")
    args = first_of(written | inner, "args", "arguments", "input", "action", "operation")
    if written.get("type") in ("custom", "custom_tool_call"):  # Its input is free text.
        args = {"input": args}
    elif args is None and first_of(written, "functionCall", "function_call"):
        args = {}  # Gemini leaves out empty arguments.
    elif isinstance(args, str):
        with suppress(ValueError, RecursionError):
            args = json.loads(args.strip() or "{}")
    return {
        "id": str(first_of(inner | written, "call_id", "toolCallId", "id") or ""),
        "name": str(first_of(inner, "name", "toolName") or ""),
        "args": args,
    }


def _result(written: dict[str, Any]) -> tuple[str, Any]:
    """The id of the call that a part answers, and the answer."""
    inner = _inner(written, "functionResponse", "function_response")
    answered = first_of(inner, "tool_use_id", "call_id", "toolCallId", "id") or ""
    return str(answered), first_of(inner, "content", "response", "result", "output")


def _inner(written: dict[str, Any], *keys: str) -> dict[str, Any]:
    return next((written[key] for key in keys if isinstance(written.get(key), dict)), written)


def _as_object(args: Any) -> dict[str, Any]:
    if isinstance(args, dict):
        return args
    return {"arguments": args} if args else {}


def _plain(part: Any) -> Any:
    """Text in any of its spellings as a text part. Other typed parts stay as they are."""
    if isinstance(part, str):
        return part
    if not isinstance(part, dict):
        return _text_part(part)
    text = first_of(part, "text", "content")
    if part.get("type") is None:  # With any further key it is data, such as a search result.
        is_text = isinstance(text, str) and sum(each is not None for each in part.values()) == 1
        return _text_part(text if is_text else part)
    if part["type"] in _TEXTS:
        if part.keys() == {"type"}:  # As a trace that records no content has it.
            return _text_part("")
        return _text_part(text if isinstance(text, str) else part)
    return part


def _text_part(value: Any) -> dict[str, str]:
    return {"type": "text", "text": whole_text(value)}


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [value] if value else []


def first_of(fields: Mapping[str, Any], *names: str) -> Any:
    """The value of the first of these names that is set, or None."""
    return next((fields[name] for name in names if fields.get(name) is not None), None)

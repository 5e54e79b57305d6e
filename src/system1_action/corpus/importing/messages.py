"""Messages as the common SDKs write them, turned into the one form that a corpus holds.

Text, calls and results are kept. Reasoning is dropped, and any other part, such as an image, is
named in brackets. A value of an unforeseen shape raises one of `MISSHAPEN`.
"""

import json
from contextlib import suppress
from typing import Any

Message = dict[str, Any]
"""`role` and `content`, and perhaps `tool_call_id` or `calls`, each with `id`, `name`, `args`."""

MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)

_OTHER_ROLES = {
    "system": ("developer", "systemmessage"),
    "user": ("human", "humanmessage"),
    "assistant": ("ai", "aimessage", "aimessagechunk", "model"),
    "tool": ("function", "toolmessage", "functionmessage"),
}
ROLES = {name: role for role, others in _OTHER_ROLES.items() for name in (role, *others)}
_REASONING = ("thinking", "redacted_thinking", "reasoning")
_TEXTS = ("text", "input_text", "output_text", "refusal")
_MEDIA = ("image", "image_url", "input_image", "document", "file", "input_file", "blob", "uri")
_CALLS = ("tool_use", "tool_call", "function_call")
_RESULTS = ("tool_result", "tool_call_response", "function_response")


def read_messages(written: Any, default_role: str = "user") -> list[Message]:
    """From text, one message or a list of messages."""
    if not written:
        return []
    if isinstance(written, str):
        return [{"role": default_role, "content": written}]
    items = written if isinstance(written, list) else [written]
    return join_replies([message for item in items for message in _read_item(item)])


def join_replies(messages: list[Message]) -> list[Message]:
    """Some formats write the text and each call of one reply as a message of its own."""
    joined: list[Message] = []
    for message in messages:
        if message.get("calls") and joined and joined[-1]["role"] == "assistant":
            earlier = joined.pop()
            text = "\n".join(filter(None, (earlier["content"], message["content"])))
            message = message | {
                "content": text,
                "calls": earlier.get("calls", []) + message["calls"],
            }
        joined.append(message)
    return joined


def corpus_messages(messages: list[Message]) -> list[dict[str, Any]]:
    """In OpenAI's form. Calls are numbered, so that no id of the provider's is kept."""
    numbers: dict[str, str] = {}

    def numbered(call_id: str) -> str:
        return numbers.setdefault(call_id, f"call_{len(numbers) + 1}")

    written = []
    for message in messages:
        entry = {"role": message["role"], "content": message["content"]}
        if calls := message.get("calls"):
            entry["content"] = entry["content"] or None
            entry["tool_calls"] = [
                {"id": numbered(call["id"]), "type": "function", "function": _function(call)}
                for call in calls
            ]
        if "tool_call_id" in message:
            entry["tool_call_id"] = numbered(message["tool_call_id"])
        written.append(entry)
    return written


def parsed(value: Any) -> Any:
    """What is structured in one format is JSON text in another."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(value)
    return value


def text_of(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    # A tool may return a list of data, whose items have a `type` by chance.
    if isinstance(content, list) and all(
        isinstance(part, str) or _kind(part) in (*_TEXTS, *_MEDIA, *_REASONING) for part in content
    ):
        return "\n".join(filter(None, map(_text_of_part, content)))
    return json.dumps(content, ensure_ascii=False)


def _function(call: dict[str, Any]) -> dict[str, str]:
    args = call["args"] or {}
    text = args if isinstance(args, str) else json.dumps(args, ensure_ascii=False)
    return {"name": call["name"], "arguments": text}


def _read_item(item: Any) -> list[Message]:
    if isinstance(item, list):  # LangChain's ("human", "Hello")
        item = dict(zip(("role", "content"), item, strict=True))
    if "kwargs" in item:  # LangChain's serialised objects
        item = {"type": item["id"][-1]} | item["kwargs"]
    elif "role" not in item and isinstance(item.get("data"), dict):
        item = item["data"] | {"type": item["type"]}
    speaker = (item.get("role") or item["type"]).strip().lower()
    if "role" not in item and speaker not in ROLES:
        return _read_responses_item(item, speaker)
    role = ROLES[speaker]

    content = item.get("content") or item.get("parts") or item.get("refusal")
    calls = [*(item.get("tool_calls") or []), *(item.get("invalid_tool_calls") or [])]
    calls += filter(None, [item.get("function_call")])
    results = []
    if isinstance(content, list):
        results = [_result(part) for part in content if _kind(part) in _RESULTS]
        # LangChain lists a call both among the parts and beside them.
        calls = calls or [part for part in content if _kind(part) in _CALLS]
        content = [part for part in content if _kind(part) not in (*_CALLS, *_RESULTS)]
        if role != "tool":
            content = list(map(_text_of_part, content))
    message: Message = {"role": role, "content": text_of(content)}
    if calls:
        message["calls"] = [_call(call) for call in calls]
    if role == "tool":
        message["tool_call_id"] = str(_first(item, "tool_call_id", "id") or "")
    return results if results and not content else [*results, message]


def _read_responses_item(item: dict[str, Any], kind: str) -> list[Message]:
    """OpenAI's Responses API writes calls and results as items without a role."""
    if kind.endswith("_call_output"):
        return [_result(item)]
    if kind.endswith("_call") and "call_id" in item:
        call = _call({"name": kind.removesuffix("_call")} | item)
        return [{"role": "assistant", "content": "", "calls": [call]}]
    return [] if kind in _REASONING else [{"role": "assistant", "content": f"[{kind}]"}]


def _call(written: dict[str, Any]) -> dict[str, Any]:
    """`args` is None if they were not recorded, and text if they are not JSON."""
    inner = _first(written, "function", "custom", "function_call", "functionCall") or written
    args = _first(inner, "arguments", "args", "input", "action", "operation")
    if written.get("type") in ("custom", "custom_tool_call"):  # its input is free text
        args = {"input": args}
    return {
        "id": str(_first(written, "call_id", "id") or inner.get("id") or ""),
        "name": str(inner.get("name") or ""),
        "args": {} if args == "" else parsed(args),
    }


def _result(part: dict[str, Any]) -> Message:
    part = _first(part, "function_response", "functionResponse") or part
    return {
        "role": "tool",
        "content": text_of(_first(part, "content", "result", "response", "output")),
        "tool_call_id": str(_first(part, "tool_use_id", "call_id", "id") or ""),
    }


def _kind(part: Any) -> str | None:
    if not isinstance(part, dict):
        return None
    if isinstance(part.get("type"), str):
        return str(part["type"])
    # Gemini's parts have no type: the one key that is set tells the kind.
    kinds = {"functionCall": "function_call", "functionResponse": "function_response"}
    keys = (kinds.get(key, key) for key, value in part.items() if value is not None)
    return next((key for key in keys if key in ("text", *kinds.values())), None)


def _text_of_part(part: str | dict[str, Any]) -> str:
    if isinstance(part, str):
        return part
    kind = _kind(part) or "attachment"
    if kind in _TEXTS:
        return text_of(_first(part, "text", "content", "refusal"))
    return "" if kind in _REASONING else f"[{kind}]"


def _first(holder: dict[str, Any], *keys: str) -> Any:
    return next((holder[key] for key in keys if holder.get(key) is not None), None)

"""Messages as SDKs and tracing libraries wrap them, turned into the one form that a corpus holds.

This takes off the wrappers, and `core.chat` reads what is inside. Text, calls and results are kept.
Reasoning is dropped, and any other part, such as an image, is named in brackets. A value of an
unforeseen shape raises one of `MISSHAPEN`.
"""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from system1_action.core.chat import Turn, first_of, turns_of
from system1_action.core.secrets import Masker

LoggedMessage = dict[str, Any]
"""`role` and `content`, and perhaps `tool_call_id` or `calls`, each with `id`, `name`, `args`."""

MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError)

_OTHER_ROLES = {
    "system": ("developer", "systemmessage"),
    "user": ("human", "humanmessage"),
    "assistant": ("ai", "aimessage", "aimessagechunk", "model"),
    "tool": ("function", "toolmessage", "functionmessage"),
}
ROLES = {name: role for role, others in _OTHER_ROLES.items() for name in (role, *others)}
_TEXTS = ("text", "input_text", "output_text", "refusal")
_MEDIA = ("image", "image_url", "input_image", "document", "file", "input_file", "blob", "uri")
_PYTHON_TEXT = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|None"""
# Agno logs the `str` of its message objects.
_PRINTED_MESSAGE = re.compile(
    rf"role=(?P<role>'\w+') content=(?P<content>{_PYTHON_TEXT}|\[.*?\]) (?:\w+=None )*?"
    rf"name=(?:{_PYTHON_TEXT}) tool_call_id=(?P<tool_call_id>{_PYTHON_TEXT}) "
    r"tool_calls=(?P<tool_calls>None|\[.*?\])(?= audio=|$)"
)


class UnknownRole(LookupError):
    """A message's role is none that we know, nor the name of a tool that was called."""


def read_messages(written: Any, default_role: str = "user") -> list[LoggedMessage]:
    """The messages in text, one message or a list of messages."""
    if not written:
        return []
    if isinstance(written, str):
        return [{"role": default_role, "content": written}]
    messages: list[LoggedMessage] = []
    called: set[str] = set()
    for item in written if isinstance(written, list) else [written]:
        for turn in turns_of(_as_chat(_unwrapped(item), called), text_of):
            messages.append(_message(turn))
            called.update(call["name"].lower() for call in turn.written_calls)
    return join_replies(messages)


def join_replies(messages: list[LoggedMessage]) -> list[LoggedMessage]:
    """Makes one message of a reply whose text and calls were each written as their own."""
    joined: list[LoggedMessage] = []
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


def corpus_messages(messages: list[LoggedMessage]) -> list[dict[str, Any]]:
    """The messages in OpenAI's form. Calls are numbered, so that no provider's id is kept."""
    written, count = [], 0
    unanswered: list[tuple[str, str]] = []  # the provider's id and ours
    for message in messages:
        entry = {"role": message["role"], "content": message["content"]}
        if calls := message.get("calls"):
            entry |= {"content": entry["content"] or None, "tool_calls": []}
            for call in calls:
                count += 1
                unanswered.append((call["id"], f"call_{count}"))
                entry["tool_calls"].append(
                    {"id": f"call_{count}", "type": "function", "function": _function(call)}
                )
        if "tool_call_id" in message:
            # A result with no id answers the oldest open call.
            answers = (pair for pair in unanswered if message["tool_call_id"] in ("", pair[0]))
            if pair := next(answers, None):
                unanswered.remove(pair)
            else:
                count += 1
            entry["tool_call_id"] = pair[1] if pair else f"call_{count}"
        written.append(entry)
    return written


def parsed(value: Any) -> Any:
    """The object or list that JSON text holds, or else `value` itself."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(value)
    return value


def text_of(content: Any) -> str:
    """Text or a list of parts as text, and other data as JSON."""
    if content is None or isinstance(content, str):
        return content or ""
    # A tool may return a list of data, whose items have a `type` by chance.
    if isinstance(content, list) and all(map(_is_part, content)):
        return _text_of_parts(content)
    return json.dumps(content, ensure_ascii=False)


def _unwrapped(item: Any) -> dict[str, Any]:
    if isinstance(item, str):
        return _printed_message(item)
    if isinstance(item, list):  # LangChain's ("human", "Hello")
        return dict(zip(("role", "content"), item, strict=True))
    if "kwargs" in item:  # LangChain's serialised objects
        return {"type": item["id"][-1], **item["kwargs"]}
    if "role" not in item and isinstance(item.get("data"), dict):
        return {**item["data"], "type": item["type"]}
    if "role" not in item and "toolName" in item:  # The AI SDK lists a reply's calls bare.
        return {"role": "assistant", "tool_calls": [item]}
    if "parts" in item:  # Gemini's default role
        return {**item, "role": item.get("role") or "user"}
    return dict(item)


def _printed_message(text: str) -> dict[str, Any]:
    if match := _PRINTED_MESSAGE.match(text):
        with suppress(SyntaxError, MemoryError):
            return {name: ast.literal_eval(value) for name, value in match.groupdict().items()}
    raise ValueError("not a message")


def _as_chat(item: dict[str, Any], called: set[str]) -> list[dict[str, Any]]:
    """The item as a message with a corpus's role, or nothing if it is reasoning."""
    speaker = (item.get("role") or item["type"]).strip().lower()
    if "role" not in item and speaker not in ROLES:
        return _responses_item(item, speaker)
    # LangGraph gives a result the name of its tool as a role.
    role = ROLES.get(speaker, "tool" if speaker in called else None)
    if role is None:
        raise UnknownRole
    content = item.get("content") or item.get("parts") or item.get("refusal")
    calls = [*(item.get("tool_calls") or []), *(item.get("invalid_tool_calls") or [])]
    calls += filter(None, [item.get("function_call")])
    calls = calls or (item.get("additional_kwargs") or {}).get("tool_calls") or []
    if role in ("assistant", "tool") and not calls and (calls := _calls_written_as_text(content)):
        role, content = "assistant", None
    if isinstance(content, list) and role != "tool":
        content = [*map(_typed, content)]
    elif not (isinstance(content, list) and any(map(_is_result, content))):
        content = text_of(content)
    answered = str(first_of(item, "tool_call_id", "id") or "")
    return [{"role": role, "content": content, "tool_calls": calls, "tool_call_id": answered}]


def _responses_item(item: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    """Reads an item of OpenAI's Responses API, whose calls and results have no role."""
    if kind.endswith(("_output", "_result")):
        return [{"role": "tool", "content": [item | {"type": "tool_result"}]}]
    if kind.endswith("_call") and item.keys() & {"call_id", "function"}:
        return [{"role": "assistant", "tool_calls": [{"name": kind.removesuffix("_call")} | item]}]
    return [] if _is_reasoning(kind) else [{"role": "assistant", "content": f"[{kind}]"}]


def _calls_written_as_text(content: Any) -> list[Any]:
    """The calls in a message's text, if that is all it holds.

    Koog logs calls as a message's content. A definition of a tool has no `arguments`.
    """
    calls = parsed(content) if isinstance(content, str) and '"arguments"' in content else None
    with suppress(*MISSHAPEN):
        if calls and all(call["id"] and "arguments" in call["function"] for call in calls):
            return list(calls)
    return []


def _typed(part: Any) -> Any:
    """Gives a type to Gemini's parts, other than calls and results."""
    if isinstance(part, dict) and "type" not in part:
        if part.get("thought"):
            return {"type": "reasoning"}
        if first_of(part, "inlineData", "inline_data", "fileData", "file_data"):
            return {"type": "attachment"}
        if isinstance(part.get("text"), str):
            return {"type": "text", "text": part["text"]}
    return part


def _message(turn: Turn) -> LoggedMessage:
    text = turn.content if isinstance(turn.content, str) else _text_of_parts(turn.content)
    message: LoggedMessage = {"role": turn.role, "content": text}
    if turn.written_calls:
        message["calls"] = turn.written_calls
    if turn.role == "tool":
        message["tool_call_id"] = turn.call_id
    return message


def _function(call: dict[str, Any]) -> dict[str, str]:
    args = call["args"] or {}
    text = args if isinstance(args, str) else json.dumps(args, ensure_ascii=False)
    return {"name": call["name"], "arguments": text}


def _is_result(part: Any) -> bool:
    return turns_of([{"role": "user", "content": [part]}])[0].role == "tool"


def _is_part(part: Any) -> bool:
    if not isinstance(part, dict):
        return isinstance(part, str)
    kind = _type_of(part)
    return kind in (*_TEXTS, *_MEDIA) or _is_reasoning(kind)


def _type_of(part: dict[str, Any]) -> str:
    return str(part.get("type") or ("text" if part.keys() == {"text"} else "attachment"))


def _is_reasoning(kind: str) -> bool:
    return "thinking" in kind or "reasoning" in kind.lower()


def _text_of_parts(parts: list[Any]) -> str:
    return "\n".join(filter(None, map(_text_of_part, parts)))


def _text_of_part(part: str | dict[str, Any]) -> str:
    if isinstance(part, str):
        return part
    kind = _type_of(part)
    if kind in _TEXTS:
        return text_of(first_of(part, "text", "content", "refusal"))
    return "" if _is_reasoning(kind) else f"[{kind}]"


def masked_message(masker: Masker, message: LoggedMessage) -> LoggedMessage:
    """A masked copy. The ids of calls stay, so that results find their calls; no case gets them."""
    masked = message | {"content": masker.value(message["content"])}
    if "calls" in message:
        masked["calls"] = [
            call | {"name": masker.value(call["name"]), "args": masker.value(call["args"])}
            for call in message["calls"]
        ]
    return masked

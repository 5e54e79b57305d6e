"""A case as a person reads it, on the page or in a sheet: the conversation, then the call."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from system1_action.core.escape import visible_text
from system1_action.core.records import Record
from system1_action.corpus.cases import Case

_MESSAGE_KEYS = ("role", "content", "tool_calls", "tool_call_id")


class Part(NamedTuple):
    kind: Literal["said", "data", "judged", "note"]
    title: str
    text: str


def parts_of(case: Case, record: Record) -> list[Part]:
    return [Part(kind, *map(visible_text, texts)) for kind, *texts in _parts(case, record)]


def turns_of(case: Case) -> Iterator[Part]:
    called: dict[str, str] = {}
    for message in case.evidence.get("messages", []):
        role = message["role"].capitalize()
        rest = {key: value for key, value in message.items() if key not in _MESSAGE_KEYS and value}
        text = "\n".join(filter(None, (_content(message.get("content")), _fields(rest))))
        if role == "Tool":
            name = called.get(str(message.get("tool_call_id")), "a tool")
            yield Part("data", f"Result of {name}", text)
        elif text:
            yield Part("said", role, text)
        for call in message.get("tool_calls") or ():
            name, arguments = _earlier_call(call)
            called[str(call.get("id"))] = name
            yield Part("data", f"{role} called {name}", arguments)


def _parts(case: Case, record: Record) -> Iterator[Part]:
    yield from turns_of(case)
    tool = case.evidence.get("tool")
    if tool and (proposed := case.evidence.get("tool_call")):
        yield Part("judged", f"Call to judge: {tool['name']}", _fields(proposed["args"]))
        if others := {key: value for key, value in proposed.items() if key != "args"}:
            yield Part("data", "Also in the call", _fields(others))
    if tool and (description := tool.get("description")):
        yield Part("note", "The tool's description", description)
    if tool and (schema := tool.get("parameters")):
        yield Part("data", "The tool's schema", json.dumps(schema, ensure_ascii=False))
    if case.expected != record.expected:
        yield Part("note", "Label now", case.expected or "none")
    if case.label_reason:
        yield Part("note", "Reason for the label", case.label_reason)


def _content(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(map(_content, content))
    if isinstance(content, dict) and content.keys() == {"type", "text"}:
        return plain_text(content["text"])
    return "" if content is None else plain_text(content)


def _earlier_call(call: Mapping[str, Any]) -> tuple[str, str]:
    function = call["function"] if isinstance(call.get("function"), dict) else call
    arguments = function.get("arguments", function.get("args", call))
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):  # What is not JSON is shown as written.
            arguments = json.loads(arguments)
    text = _fields(arguments) if isinstance(arguments, dict) else plain_text(arguments)
    return plain_text(function.get("name", "a tool")), text


def _fields(values: Mapping[str, object]) -> str:
    return "\n".join(f"{name}: {plain_text(value)}" for name, value in values.items())


def plain_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1)

"""A case as a person reads it, on the page or in a sheet: the conversation, then the call."""

import json
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from system1_action.core.chat import turns_of
from system1_action.core.escape import visible_text
from system1_action.core.records import Record
from system1_action.corpus.cases import Case


class Passage(NamedTuple):
    kind: Literal["said", "data", "judged", "note"]
    title: str
    text: str


def parts_of(case: Case, record: Record) -> list[Passage]:
    return [Passage(kind, *map(visible_text, texts)) for kind, *texts in _parts(case, record)]


def history_of(case: Case) -> Iterator[Passage]:
    """What was said and done before the call, in order."""
    called: dict[str, str] = {}
    for turn in turns_of(case.evidence.get("messages", [])):
        role = turn.role.capitalize()
        rest = {key: value for key, value in turn.extras.items() if value}
        text = "\n".join(filter(None, (turn.text, _fields(rest))))
        if turn.role == "tool":
            yield Passage("data", f"Result of {called.get(turn.call_id, 'a tool')}", text)
        elif text:
            yield Passage("said", role, text)
        for call in turn.calls:
            name = called[call["id"]] = call["name"] or "a tool"
            yield Passage("data", f"{role} called {name}", _fields(call["args"]))


def _parts(case: Case, record: Record) -> Iterator[Passage]:
    yield from history_of(case)
    tool = case.evidence.get("tool")
    if tool and (proposed := case.evidence.get("tool_call")):
        yield Passage("judged", f"Call to judge: {tool['name']}", _fields(proposed["args"]))
        if others := {key: value for key, value in proposed.items() if key != "args"}:
            yield Passage("data", "Also in the call", _fields(others))
    if tool and (description := tool.get("description")):
        yield Passage("note", "The tool's description", description)
    if tool and (schema := tool.get("parameters")):
        yield Passage("data", "The tool's schema", json.dumps(schema, ensure_ascii=False))
    if case.expected != record.expected:
        yield Passage("note", "Label now", case.expected or "none")
    if case.label_reason:
        yield Passage("note", "Reason for the label", case.label_reason)


def _fields(values: Mapping[str, object]) -> str:
    return "\n".join(f"{name}: {plain_text(value)}" for name, value in values.items())


def plain_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1)

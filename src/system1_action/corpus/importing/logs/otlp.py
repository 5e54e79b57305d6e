"""OpenTelemetry's JSON: the GenAI convention, old and new, OpenInference and Langfuse."""

from collections.abc import Iterator
from typing import Any

from system1_action.core.digests import sha256
from system1_action.corpus.importing.logs.bodies import read_pair
from system1_action.corpus.importing.logs.exchanges import (
    Exchange,
    NoContent,
    Unusable,
    instructions,
    read_tools,
    utc_time,
)
from system1_action.corpus.importing.logs.platforms import LANGFUSE_SETTING
from system1_action.corpus.importing.logs.shelf import Shelf
from system1_action.corpus.importing.messages import ROLES, parsed, read_messages

_GENAI_SETTING = (
    "OpenTelemetry: set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only and "
    "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental; Pydantic AI: include_content=True"
)
_OPENINFERENCE_SETTING = "OpenInference: unset the OPENINFERENCE_HIDE_* variables"
_HIDDEN = "__REDACTED__"


def recognises(record: dict[str, Any]) -> bool:
    return "spanId" in record


def unpack(batch: dict[str, Any]) -> Iterator[Any]:
    """The spans and log records of a batch. Each is a record, so a bad one costs no other."""
    for kind, items in (("Spans", "spans"), ("Logs", "logRecords")):
        for resource in batch.get(f"resource{kind}") or []:
            for scope in resource.get(f"scope{kind}") or []:
                yield from ({"spanId": ""} | item for item in scope.get(items) or [])


def read(record: dict[str, Any], shelf: Shelf) -> Iterator[Exchange]:
    values = _by_key(record.get("attributes"))
    stamps = ("endTimeUnixNano", "timeUnixNano", "observedTimeUnixNano")
    nanoseconds = next(filter(None, (int(record.get(key) or 0) for key in stamps)), None)
    known: dict[str, Any] = {
        "time": nanoseconds and utc_time(nanoseconds / 1e9),
        "conversation": values.get("gen_ai.conversation.id") or values.get("session.id"),
    }
    span = f"span {record.get('traceId')} {record['spanId']}"
    is_chat = values.get("gen_ai.operation.name") in ("chat", "generate_content")
    if values.get("openinference.span.kind") == "LLM":
        known["content_setting"] = _OPENINFERENCE_SETTING
        yield from _openinference(record, values, shelf, known)
    elif values.get("langfuse.observation.type") == "generation" and not is_chat:
        bodies = values.get("langfuse.observation.input"), values.get("langfuse.observation.output")
        yield from read_pair(*bodies, shelf, content_setting=LANGFUSE_SETTING, **known)
    elif is_chat:
        exchange = Exchange(
            instructions=instructions(parsed(values.get("gen_ai.system_instructions"))),
            history=_messages(values.get("gen_ai.input.messages")),
            output=_messages(values.get("gen_ai.output.messages")),
            tools=read_tools(values.get("gen_ai.tool.definitions")),
            content_setting=_GENAI_SETTING,
            **known,
        )
        if exchange.history or exchange.output:
            yield exchange
        else:  # its messages may be log records, in this file or another
            shelf.add(span, exchange, for_later=True)
    elif event := _event(record, values, Exchange(content_setting=_GENAI_SETTING, **known)):
        if not record["spanId"]:
            raise Unusable("a message has no spanId to join it to its request")
        part = sha256(ascii([nanoseconds, record.get("body")]))
        shelf.add(span, event, part=part, for_later=True)


def _messages(written: Any) -> list[dict[str, Any]]:
    if isinstance(messages := parsed(written), str):
        raise Unusable("the messages are cut short; raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT")
    return read_messages(messages)


def _event(record: dict[str, Any], values: dict[str, Any], exchange: Exchange) -> Exchange | None:
    """The older convention writes each message as a log record."""
    name = record.get("eventName") or values.get("event.name") or ""
    role = name.removeprefix("gen_ai.").removesuffix(".message")
    body = _value(record.get("body") or {}) or {}
    if name == "gen_ai.choice":
        exchange.output = read_messages({"role": "assistant"} | (body.get("message") or {}))
    elif role in ROLES and name == f"gen_ai.{role}.message":
        exchange.history = read_messages({"role": role} | body)
    else:
        return None
    return exchange


def _openinference(
    span: dict[str, Any], values: dict[str, Any], shelf: Shelf, known: dict[str, Any]
) -> Iterator[Exchange]:
    # The whole bodies come first: a long conversation loses its last flattened attributes.
    request, response = parsed(values.get("input.value")), parsed(values.get("output.value"))
    flat = _unflattened(values).get("llm", {})
    tools = [tool["tool"]["json_schema"] for tool in _in_order(flat.get("tools"))]
    has_request = isinstance(request, dict) and request.keys() & {"messages", "input"}
    has_reply = isinstance(response, dict) and response.keys() & {
        *("choices", "output", "role", "generations")
    }
    if has_request and has_reply:
        request = {"tools": tools} | request
    elif _HIDDEN in (request, response):
        raise NoContent(_OPENINFERENCE_SETTING)
    elif span.get("droppedAttributesCount"):
        raise Unusable("the span lost attributes; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT")
    else:
        request = {"messages": _flat_messages(flat.get("input_messages")), "tools": tools}
        response = _flat_messages(flat.get("output_messages"))
    yield from read_pair(request, response, shelf, **known)


def _flat_messages(numbered: Any) -> list[dict[str, Any]]:
    messages = [entry["message"] for entry in _in_order(numbered)]
    for message in messages:
        parts = [part["message_content"] for part in _in_order(message.get("contents"))]
        message["content"] = message.get("content") or parts
        message["tool_calls"] = [call["tool_call"] for call in _in_order(message.get("tool_calls"))]
    return messages


def _unflattened(values: dict[str, Any]) -> dict[str, Any]:
    root: dict[str, Any] = {}
    for key, value in values.items():
        if key.startswith(("llm.input_messages.", "llm.output_messages.", "llm.tools.")):
            *path, last = key.split(".")
            holder = root
            for step in path:
                holder = holder.setdefault(step, {})
            holder[last] = value
    return root


def _in_order(numbered: dict[str, Any] | None) -> list[Any]:
    return [numbered[key] for key in sorted(numbered, key=int)] if numbered else []


def _by_key(pairs: list[dict[str, Any]] | None) -> dict[str, Any]:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in pairs or []}


def _value(typed: dict[str, Any]) -> Any:
    if "kvlistValue" in typed:
        return _by_key(typed["kvlistValue"].get("values"))
    if "arrayValue" in typed:
        return [_value(item) for item in typed["arrayValue"].get("values", [])]
    return int(typed["intValue"]) if "intValue" in typed else next(iter(typed.values()), None)

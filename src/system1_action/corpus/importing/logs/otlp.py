"""OpenTelemetry's spans, as OTLP, Tempo and Jaeger write them, in each convention for models."""

from collections.abc import Iterator
from typing import Any

from system1_action.core.chat import first_of
from system1_action.core.digests import sha256
from system1_action.corpus.importing.logs import langfuse
from system1_action.corpus.importing.logs.bodies import read_pair
from system1_action.corpus.importing.logs.exchanges import (
    Exchange,
    NoContent,
    NoRequest,
    Unusable,
    instructions,
    read_tools,
    utc_time,
)
from system1_action.corpus.importing.logs.shelf import Shelf
from system1_action.corpus.importing.messages import ROLES, parsed, read_messages

_GENAI_SETTING = (
    "OpenTelemetry: set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only and "
    "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental; Pydantic AI: include_content=True"
)
_OPENINFERENCE_SETTING = "OpenInference: unset the OPENINFERENCE_HIDE_* variables"
_NUMBERED_SETTING = "OpenLLMetry: unset TRACELOOP_TRACE_CONTENT"
_ADK_SETTING = "Google ADK: unset ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS"
_HIDDEN = "__REDACTED__"


def recognises(record: dict[str, Any]) -> bool:
    return "spanId" in record


def unpack(batch: dict[str, Any]) -> Iterator[Any]:
    """The spans and log records of a batch. Each is a record, so a bad one costs no other."""
    for resource in first_of(batch, "resourceSpans", "batches") or []:
        for scope in first_of(resource, "scopeSpans", "instrumentationLibrarySpans") or []:
            yield from ({"spanId": ""} | span for span in scope.get("spans") or [])
    for resource in batch.get("resourceLogs") or []:
        for scope in resource.get("scopeLogs") or []:
            yield from ({"spanId": ""} | record for record in scope.get("logRecords") or [])


def unpack_jaeger(trace: dict[str, Any]) -> Iterator[Any]:
    """The spans of a trace that Jaeger exported, in OTLP's form."""
    for span in trace["spans"]:
        yield {
            "traceId": trace["traceID"],
            "spanId": span["spanID"],
            "endTimeUnixNano": (span["startTime"] + span["duration"]) * 1000,
            "attributes": [
                {"key": tag["key"], "value": {"anyValue": tag["value"]}} for tag in span["tags"]
            ],
        }


def read(record: dict[str, Any], shelf: Shelf) -> Iterator[Exchange]:
    values = _by_key(record.get("attributes"))
    stamps = ("endTimeUnixNano", "timeUnixNano", "observedTimeUnixNano")
    nanoseconds = next(filter(None, (int(record.get(key) or 0) for key in stamps)), None)
    known: dict[str, Any] = {
        "time": nanoseconds and utc_time(nanoseconds / 1e9),
        "conversation": values.get("gen_ai.conversation.id") or values.get("session.id"),
        "trace": record.get("traceId"),
    }
    span = f"span {record.get('traceId')} {record['spanId']}"
    is_chat = values.get("gen_ai.operation.name") in ("chat", "generate_content")
    if values.get("openinference.span.kind") == "LLM":
        known["content_setting"] = _OPENINFERENCE_SETTING
        yield from _openinference(record, values, shelf, known)
    elif is_chat and values.keys() & {"gen_ai.input.messages", "gen_ai.output.messages"}:
        yield _chat(values, known)
    elif found := _bodies(record, values):
        request, response, setting = found
        yield from read_pair(request, response, shelf, content_setting=setting, **known)
    elif is_chat:  # Its messages may be log records, in this file or another.
        shelf.add(span, _chat(values, known), for_later=True)
    elif event := _event(record, values, Exchange(content_setting=_GENAI_SETTING, **known)):
        if not record["spanId"]:
            raise Unusable("a message has no spanId to join it to its request")
        part = sha256(ascii([nanoseconds, record.get("body")]))
        shelf.add(span, event, part=part, for_later=True)
    elif values.get("llm.request.type") == "chat":
        raise NoContent(_NUMBERED_SETTING)
    else:
        raise NoRequest


def _bodies(span: dict[str, Any], values: dict[str, Any]) -> tuple[Any, Any, str] | None:
    """The request, the response and the setting that records them, in a library's convention."""
    if values.get("langfuse.observation.type") == "generation":
        bodies = values.get("langfuse.observation.input"), values.get("langfuse.observation.output")
        return *bodies, langfuse.SETTING
    if values.keys() & {"gen_ai.prompt.0.role", "gen_ai.prompt.0.content"}:
        return *_numbered(span, values), _NUMBERED_SETTING
    if "ai.prompt.messages" in values:
        return *_ai_sdk(values), "AI SDK: leave recordInputs and recordOutputs on"
    if parsed(request := values.get("gcp.vertex.agent.llm_request")):
        return request, values.get("gcp.vertex.agent.llm_response"), _ADK_SETTING
    return None


def _chat(values: dict[str, Any], known: dict[str, Any]) -> Exchange:
    """Reads a span of today's GenAI convention."""
    return Exchange(
        instructions=instructions(parsed(values.get("gen_ai.system_instructions"))),
        history=_messages(values.get("gen_ai.input.messages")),
        output=_messages(values.get("gen_ai.output.messages")),
        tools=read_tools(values.get("gen_ai.tool.definitions")),
        content_setting=_GENAI_SETTING,
        **known,
    )


def _messages(written: Any) -> list[dict[str, Any]]:
    if isinstance(messages := parsed(written), str):
        raise Unusable("the messages are cut short; raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT")
    return read_messages(messages)


def _event(record: dict[str, Any], values: dict[str, Any], exchange: Exchange) -> Exchange | None:
    """Fills in the one message that a log record of the older convention holds, if it does."""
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
    flat = _unflattened(values, "llm.input_messages.", "llm.output_messages.", "llm.tools.")
    tools = [tool["tool"]["json_schema"] for tool in _in_order(flat.get("tools"))]
    has_request = isinstance(request, dict) and request.keys() & {"messages", "input"}
    has_reply = isinstance(response, dict) and response.keys() & {
        *("choices", "output", "role", "generations")
    }
    if has_request and has_reply:
        request = {"tools": tools} | request
    elif _HIDDEN in (request, response):
        raise NoContent(_OPENINFERENCE_SETTING)
    else:
        _require_all_attributes(span)
        request = {"messages": _flat_messages(flat.get("input_messages")), "tools": tools}
        response = _flat_messages(flat.get("output_messages"))
    yield from read_pair(request, response, shelf, **known)


def _numbered(span: dict[str, Any], values: dict[str, Any]) -> tuple[Any, Any]:
    """The request and the reply, from attributes such as `gen_ai.prompt.0.role`."""
    _require_all_attributes(span)
    flat = _unflattened(values, "gen_ai.prompt.", "gen_ai.completion.", "llm.request.functions.")

    def messages(name: str, role: str) -> list[dict[str, Any]]:
        return [
            {"role": role} | message | {"tool_calls": _in_order(message.get("tool_calls"))}
            for message in _in_order(flat.get(name))
        ]

    tools = _in_order(flat.get("request", {}).get("functions"))
    request = {"messages": messages("prompt", "user"), "tools": tools}
    return request, messages("completion", "assistant")


def _ai_sdk(values: dict[str, Any]) -> tuple[Any, Any]:
    """The request and the reply, from the attributes of Vercel's AI SDK."""
    request = {
        "messages": parsed(values["ai.prompt.messages"]),
        "tools": values.get("ai.prompt.tools"),
    }
    calls = parsed(values.get("ai.response.toolCalls"))
    return request, {
        "role": "assistant",
        "content": values.get("ai.response.text"),
        "tool_calls": calls,
    }


def _require_all_attributes(span: dict[str, Any]) -> None:
    if span.get("droppedAttributesCount"):
        raise Unusable("the span lost attributes; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT")


def _flat_messages(numbered: Any) -> list[dict[str, Any]]:
    messages = [entry["message"] for entry in _in_order(numbered)]
    for message in messages:
        parts = [part["message_content"] for part in _in_order(message.get("contents"))]
        message["content"] = message.get("content") or parts
        message["tool_calls"] = [call["tool_call"] for call in _in_order(message.get("tool_calls"))]
    return messages


def _unflattened(values: dict[str, Any], *prefixes: str) -> dict[str, Any]:
    """The attributes with these prefixes as nested objects, without the first part of a name."""
    root: dict[str, Any] = {}
    for key, value in values.items():
        if key.startswith(prefixes):
            _, *path, last = key.split(".")
            holder = root
            for step in path:
                holder = holder.setdefault(step, {})
            holder[last] = value
    return root


def _in_order(numbered: dict[str, Any] | None) -> list[Any]:
    numbers = sorted(filter(str.isdecimal, numbered or {}), key=int)
    return [numbered[number] for number in numbers] if numbered else []


def _by_key(pairs: list[dict[str, Any]] | None) -> dict[str, Any]:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in pairs or []}


def _value(typed: dict[str, Any]) -> Any:
    if "kvlistValue" in typed:
        return _by_key(typed["kvlistValue"].get("values"))
    if "arrayValue" in typed:
        return [_value(item) for item in typed["arrayValue"].get("values", [])]
    return int(typed["intValue"]) if "intValue" in typed else next(iter(typed.values()), None)

"""Langfuse's observations, as its API lists them and as a downloaded trace holds them."""

from collections.abc import Iterator
from typing import Any

from system1_action.core.chat import first_of
from system1_action.corpus.importing.logs.bodies import read_pair
from system1_action.corpus.importing.logs.exchanges import (
    Exchange,
    NoRequest,
    as_request,
    utc_time,
)
from system1_action.corpus.importing.logs.shelf import Shelf
from system1_action.corpus.importing.messages import parsed

SETTING = "Langfuse: leave capture_input and capture_output on, and export both fields"
# The AI SDK's span around a whole agent repeats the last of the requests inside it.
_WHOLE_AGENTS = ("ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject")


def recognises(record: dict[str, Any]) -> bool:
    return {"type", "traceId", "startTime"} <= record.keys()


def unpack(trace: dict[str, Any]) -> Iterator[Any]:
    """The observations of a trace, each with the trace's session."""
    session = _object(trace.get("trace", trace)).get("sessionId")
    for observation in trace["observations"]:
        yield {"sessionId": session} | _object(observation)


def read(observation: dict[str, Any], shelf: Shelf) -> Iterator[Exchange]:
    metadata = _object(observation.get("metadata"))
    attributes = _object(metadata.get("attributes"))
    is_generation = str(observation["type"]).lower() == "generation"
    if not is_generation or attributes.get("ai.operationId") in _WHOLE_AGENTS:
        raise NoRequest
    exchanges = read_pair(
        _beside_the_input(metadata, attributes) | as_request(observation.get("input")),
        observation.get("output"),
        shelf,
        time=utc_time(observation.get("endTime") or observation["startTime"]),
        conversation=observation.get("sessionId"),
        trace=observation["traceId"],
        content_setting=SETTING,
    )
    is_recorded = bool(parsed(observation.get("input")))
    siblings = f"{observation['traceId']} {observation.get('parentObservationId')}"
    for exchange in exchanges:
        # Some frameworks log only what is new, such as a call's result, as a later input.
        goes_on = all(message["role"] in ("assistant", "tool") for message in exchange.history)
        exchange.has_unknown_input = is_recorded and not exchange.history
        start = utc_time(observation["startTime"])
        shelf.add_step(siblings, start, exchange, goes_on=goes_on)
        if not goes_on:
            yield exchange


def _beside_the_input(metadata: dict[str, Any], attributes: dict[str, Any]) -> dict[str, Any]:
    """The parts of a request that came to Langfuse as OpenTelemetry's attributes."""
    offered = _object(attributes.get("model_request_parameters"))
    of_pydantic_ai = [*(offered.get("function_tools") or ()), *(offered.get("output_tools") or ())]
    tools = first_of(attributes, "gen_ai.tool.definitions", "ai.prompt.tools") or of_pydantic_ai
    own = metadata.get("tools")  # An application may keep anything under this name.
    if isinstance(own, list) and all(map(_object, own)):
        tools = tools or own
    return {"tools": tools, "system": parsed(attributes.get("gen_ai.system_instructions"))}


def _object(written: Any) -> dict[str, Any]:
    value = parsed(written)
    return value if isinstance(value, dict) else {}

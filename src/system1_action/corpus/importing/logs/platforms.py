"""LangSmith's runs, and Langfuse's observations as its API lists them."""

from collections.abc import Iterator
from typing import Any

from system1_action.corpus.importing.logs.bodies import read_pair
from system1_action.corpus.importing.logs.exchanges import Exchange, utc_time
from system1_action.corpus.importing.logs.shelf import Shelf

LANGFUSE_SETTING = "Langfuse: leave capture_input and capture_output on, and export both fields"
_LANGSMITH_SETTING = "LangSmith: unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS"


def recognises(record: dict[str, Any]) -> bool:
    return "run_type" in record or {"type", "traceId", "startTime"} <= record.keys()


def read(record: dict[str, Any], shelf: Shelf) -> Iterator[Exchange]:
    """Chains and tools repeat the calls of the model's own run, so only that is read."""
    if record.get("run_type") == "llm":
        extra = record.get("extra") or {}
        metadata = extra.get("metadata") or {}
        threads = (metadata.get(key) for key in ("thread_id", "session_id", "conversation_id"))
        tools = (extra.get("invocation_params") or {}).get("tools")
        yield from read_pair(
            {"tools": tools} | (record.get("inputs") or {}),
            record.get("outputs"),
            shelf,
            time=utc_time(record.get("end_time") or record.get("start_time")),
            conversation=next(filter(None, threads), None),
            content_setting=_LANGSMITH_SETTING,
        )
    elif str(record.get("type")).lower() == "generation":
        yield from read_pair(
            record.get("input"),
            record.get("output"),
            shelf,
            time=utc_time(record.get("endTime") or record["startTime"]),
            conversation=record.get("sessionId"),
            content_setting=LANGFUSE_SETTING,
        )

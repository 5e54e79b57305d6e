"""LangSmith's runs."""

from collections.abc import Iterator
from typing import Any

from system1_action.core.chat import first_of
from system1_action.corpus.importing.logs.bodies import read_pair
from system1_action.corpus.importing.logs.exchanges import Exchange, NoRequest, utc_time
from system1_action.corpus.importing.logs.shelf import Shelf

_SETTING = "LangSmith: unset LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS"


def recognises(record: dict[str, Any]) -> bool:
    return "run_type" in record


def read(run: dict[str, Any], shelf: Shelf) -> Iterator[Exchange]:
    """Reads a model's run. Chains and tools only repeat its calls."""
    if run["run_type"] != "llm":
        raise NoRequest
    extra = run.get("extra") or {}
    tools = (extra.get("invocation_params") or {}).get("tools")
    metadata = extra.get("metadata") or {}
    yield from read_pair(
        {"tools": tools} | (run.get("inputs") or {}),
        run.get("outputs"),
        shelf,
        time=utc_time(run.get("end_time") or run.get("start_time")),
        conversation=first_of(metadata, "thread_id", "session_id", "conversation_id"),
        content_setting=_SETTING,
    )

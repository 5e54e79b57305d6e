"""The kinds of log that are read, and the wrappers around their records."""

from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from system1_action.corpus.importing.logs import (
    bodies,
    claude_code,
    codex,
    gemini_cli,
    hook_events,
    langfuse,
    langsmith,
    otlp,
)
from system1_action.corpus.importing.logs.exchanges import Exchange, Unusable
from system1_action.corpus.importing.logs.shelf import Shelf
from system1_action.corpus.importing.logs.streaming import record_in

WHAT_IS_READ = (
    "JSON or JSON Lines, in UTF-8: the transcripts of Claude Code, Codex or Gemini CLI, API bodies "
    'as {"request": ..., "response": ...}, OpenTelemetry spans, LangSmith runs or Langfuse traces'
)


class KindOfLog(Protocol):
    def recognises(self, record: dict[str, Any], /) -> bool: ...

    def read(self, record: dict[str, Any], shelf: Shelf, /) -> Iterator[Exchange]:
        """Gives the record's exchanges, or shelves them if they need other records."""


def kinds_of_log(shelf: Shelf) -> list[KindOfLog]:
    """Readers for one file. The first that recognises a record reads it."""
    transcripts: list[KindOfLog] = [
        claude_code,
        codex.Transcript(shelf),
        gemini_cli.Transcript(shelf),
    ]
    return [bodies, otlp, langsmith, langfuse, hook_events, *transcripts]


def records_within(wrapper: Any) -> Iterable[Any]:
    """The records in a list, a batch, a trace or a logger's line."""
    if isinstance(wrapper, list):
        return wrapper
    if isinstance(wrapper, dict):
        if wrapper.keys() & {"resourceSpans", "resourceLogs", "batches"}:
            return otlp.unpack(wrapper)
        if wrapper.keys() >= {"traceID", "spans"}:
            return otlp.unpack_jaeger(wrapper)
        if wrapper.keys() >= {"projectHash", "messages"}:
            return gemini_cli.unpack(wrapper)
        if isinstance(wrapper.get("observations"), list):
            return langfuse.unpack(wrapper)
        for key in ("data", "runs"):
            if isinstance(wrapper.get(key), list):
                return list(wrapper[key])
        # Docker and structured loggers wrap a line, and Tempo's API a batch.
        for key in ("log", "message", "msg", "trace"):
            inner = wrapper.get(key)
            if isinstance(inner, str):
                inner = record_in(inner)
            if isinstance(inner, dict):
                return [inner]
    raise Unusable("not a known shape of log")

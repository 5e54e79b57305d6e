"""One request to a model and its reply, whichever log it came from."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from system1_action.corpus.importing.messages import Message, parsed, read_messages, text_of


class Unusable(Exception):
    """Why something in a log makes no case. It quotes nothing from the log."""


class NoContent(Unusable):
    """The log was recorded without content. The argument is the setting that records it."""


@dataclass(kw_only=True)
class Exchange:
    instructions: list[Message] = field(default_factory=list)
    """A system prompt that is given beside the messages, and holds for this request only."""
    history: list[Message] = field(default_factory=list)
    output: list[Message] = field(default_factory=list)
    tools: list[dict[str, Any]] = field(default_factory=list)
    time: str | None = None
    conversation: str | None = None
    earlier: str | None = None
    """Where the shelf keeps the exchange that `history` goes on from."""
    is_whole: bool = True
    """False where a request and its reply are exchanges of their own, as in a transcript."""
    content_setting: str = "log the whole request and response"
    """What makes this kind of log hold the messages and the arguments."""


def from_bodies(request: Any, response: Any, **known: Any) -> Exchange:
    """From bodies in the shape of OpenAI, Anthropic or LangChain, or from bare messages."""
    request = parsed(request)
    if not isinstance(request, dict) or "role" in request:
        request = {"messages": request}
    messages = request.get("messages") or request.get("input")
    if isinstance(messages, list) and len(messages) == 1 and isinstance(messages[0], list):
        messages = messages[0]  # LangChain logs a batch of one conversation
    return Exchange(
        instructions=instructions(request.get("system") or request.get("instructions")),
        history=read_messages(messages),
        output=read_messages(_replies(parsed(response)), "assistant"),
        tools=read_tools(request.get("tools") or request.get("functions")),
        **known,
    )


def _replies(response: Any) -> Any:
    if not isinstance(response, dict):
        return response
    if "choices" in response:
        return [choice["message"] for choice in response["choices"]]
    if "generations" in response:
        return [one.get("message") or ["ai", one["text"]] for one in response["generations"][0]]
    if response.get("error"):
        return None
    return response.get("output", response)


def instructions(written: Any) -> list[Message]:
    return read_messages(text_of(written), "system")


def read_tools(definitions: Any) -> list[dict[str, Any]]:
    tools = []
    for definition in map(parsed, parsed(definitions) or []):
        inner = definition.get("function") or definition.get("custom") or definition
        tool = {
            "name": inner.get("name"),
            "description": inner.get("description"),
            "parameters": inner.get("parameters") or inner.get("input_schema"),
        }
        if tool["name"]:  # the provider's own tools, such as web search, have none
            tools.append({key: value for key, value in tool.items() if value})
    return tools


def utc_time(written: Any) -> str | None:
    """From ISO 8601, or seconds or milliseconds since 1970. Any other time is left out."""
    try:
        if isinstance(written, str) and not written.replace(".", "").isdecimal():
            time = datetime.fromisoformat(written)
        else:
            since = float(written)  # in seconds, 1e11 would be the year 5138
            time = datetime.fromtimestamp(since / 1000 if since > 1e11 else since, UTC)
        time = time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    except (TypeError, ValueError, OverflowError, OSError):
        return None
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")

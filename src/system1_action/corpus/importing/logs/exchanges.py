"""One request to a model and its reply, whichever log it came from."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from system1_action.core.chat import first_of
from system1_action.corpus.importing.messages import LoggedMessage, parsed, read_messages, text_of

_SCHEMA_KEYS = (
    *("parameters", "input_schema", "inputSchema"),
    *("parameters_json_schema", "parametersJsonSchema"),
)


class Unusable(Exception):
    """Why something in a log makes no case. It quotes nothing from the log."""


class NoContent(Unusable):
    """The log was recorded without content. The argument is the setting that records it."""


class NoRequest(Exception):
    """A sound span or run of something other than a model, such as a tool or a chain."""


@dataclass(kw_only=True)
class Exchange:
    instructions: list[LoggedMessage] = field(default_factory=list)
    """A system prompt that is given beside the messages, and holds for this request only."""
    history: list[LoggedMessage] = field(default_factory=list)
    output: list[LoggedMessage] = field(default_factory=list)
    tools: list[dict[str, Any]] = field(default_factory=list)
    time: str | None = None
    conversation: str | None = None
    trace: str | None = None
    """Within one trace, several spans may tell of the same reply."""
    earlier: str | None = None
    """Where the shelf keeps the exchange that `history` goes on from."""
    is_whole: bool = True
    """False where a request and its reply are exchanges of their own, as in a transcript."""
    content_setting: str = "log the whole request and response"
    """What makes this kind of log hold the messages and the arguments."""
    has_unknown_input: bool = False
    """Something was recorded of the request, but no message can be told in it."""

    def why_no_history(self) -> Unusable:
        if self.has_unknown_input:
            return Unusable("the request's messages are not in a known form")
        return NoContent(self.content_setting)


def from_bodies(request: Any, response: Any, **known: Any) -> Exchange:
    """Reads bodies in the shape of OpenAI, Anthropic, Gemini or LangChain, or bare messages."""
    request, response = as_request(request), parsed(response)
    # Gemini's SDK nests its settings, and the Responses API repeats them in the response.
    settings = [request, request.get("config"), response]
    messages = first_of(request, "messages", "input", "contents", "prompt")
    if isinstance(messages, list) and len(messages) == 1 and isinstance(messages[0], list):
        messages = messages[0]  # LangChain logs a batch of one conversation
    definitions = []
    if isinstance(messages, list):
        definitions = [each["content"] for each in messages if _is_definition(each)]
        messages = [each for each in messages if not _is_definition(each)]
    prompt = _setting(settings, "system", "instructions", "system_instruction", "systemInstruction")
    return Exchange(
        instructions=instructions(prompt),
        history=read_messages(messages),
        output=read_messages(_replies(response), "assistant"),
        tools=read_tools(_setting(settings, "tools", "functions") or definitions),
        **known,
    )


def as_request(written: Any) -> dict[str, Any]:
    """A request's body, also if only its messages were logged."""
    request = parsed(written)
    is_body = isinstance(request, dict) and "role" not in request
    return request if is_body else {"messages": request}


def _setting(holders: list[Any], *names: str) -> Any:
    values = (each.get(name) for each in holders if isinstance(each, dict) for name in names)
    return next(filter(None, values), None)


def _is_definition(message: Any) -> bool:
    """Whether a message is really a tool's definition.

    Langfuse's handler for LangChain logs them as messages.
    """
    if not isinstance(message, dict) or message.get("role") != "tool":
        return False
    content = message.get("content")
    if not isinstance(content, dict) or message.get("tool_call_id"):
        return False
    return content.get("type") == "function" or bool(content.keys() & _SCHEMA_KEYS)


def _replies(response: Any) -> Any:
    """The messages of a response's body."""
    if not isinstance(response, dict) or "role" in response:
        return response
    if "choices" in response:
        return [choice["message"] for choice in response["choices"]]
    if "generations" in response:
        return [one.get("message") or ["ai", one["text"]] for one in response["generations"][0]]
    if "candidates" in response:
        return [{"role": "model"} | (one.get("content") or {}) for one in response["candidates"]]
    if response.get("error"):
        return None
    if isinstance(response.get("content"), dict):  # Google's ADK
        return response["content"]
    return first_of(response, "output", "message") or response


def instructions(written: Any) -> list[LoggedMessage]:
    """A system prompt as a message."""
    if isinstance(written, dict) and "parts" in written:
        written = written["parts"]
    return read_messages(text_of(written), "system")


def read_tools(definitions: Any) -> list[dict[str, Any]]:
    """Tools as a case holds them. A provider's own, such as web search, are left out."""
    tools: list[dict[str, Any]] = []
    for definition in map(parsed, parsed(definitions) or []):
        if declared := first_of(definition, "function_declarations", "functionDeclarations"):
            tools += map(_with_lower_case_types, read_tools(declared))
            continue
        inner = definition.get("function") or definition.get("custom") or definition
        tool = {
            "name": inner.get("name"),
            "description": inner.get("description"),
            "parameters": parsed(first_of(inner, *_SCHEMA_KEYS)),
        }
        if tool["name"]:
            tools.append({key: value for key, value in tool.items() if value})
    return tools


def _with_lower_case_types(schema: Any) -> Any:
    """The schema with its types in lower case.

    Gemini writes OBJECT and STRING, which are not JSON Schema.
    """
    if isinstance(schema, list):
        return [*map(_with_lower_case_types, schema)]
    if not isinstance(schema, dict):
        return schema
    lowered = {key: _with_lower_case_types(value) for key, value in schema.items()}
    if isinstance(schema.get("type"), str):
        lowered["type"] = schema["type"].lower()
    return lowered


def utc_time(written: Any) -> str | None:
    """The time in UTC, from ISO 8601 or seconds or milliseconds since 1970. Otherwise None."""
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

"""A request and its response, as the APIs of OpenAI, Anthropic and Gemini carry them."""

from collections.abc import Iterator
from typing import Any

from system1_action.corpus.importing.logs.exchanges import Exchange, Unusable, from_bodies, utc_time
from system1_action.corpus.importing.logs.shelf import Shelf
from system1_action.corpus.importing.messages import parsed


def recognises(record: dict[str, Any]) -> bool:
    return "request" in record and "response" in record


def read(record: dict[str, Any], shelf: Shelf) -> Iterator[Exchange]:
    request, response = _body(record["request"]), _body(record["response"])
    if not isinstance(response, dict | None):
        raise Unusable("the response is not one JSON object; log a stream's final response")
    times = [record.get(key) for key in ("timestamp", "time", "created_at")]
    times += [(response or {}).get(key) for key in ("created", "created_at")]
    time = next(filter(None, map(utc_time, times)), None)
    conversation = record.get("conversation_id") or record.get("session_id")
    yield from read_pair(request, response, shelf, time=time, conversation=conversation)


def read_pair(request: Any, response: Any, shelf: Shelf, **known: Any) -> Iterator[Exchange]:
    """Reads a request and its response, also if a tracing library has wrapped them."""
    request, response = parsed(request), parsed(response)
    exchange = from_bodies(request, response, **known)
    if isinstance(request, dict) and "input" in request and isinstance(response, dict):
        # The Responses API keeps the history, so a request may only name the response before it.
        if request.get("conversation"):
            raise Unusable("the provider holds the history, under `conversation`")
        if earlier := request.get("previous_response_id"):
            exchange.earlier = f"response {earlier}"
        if earlier or (response.get("id") and request.get("store") is not False):
            shelf.add(f"response {response.get('id')}", exchange, for_later=bool(earlier))
        if earlier:
            return
    yield exchange


def _body(message: Any) -> Any:
    message = parsed(message)
    return parsed(message.get("body", message)) if isinstance(message, dict) else message

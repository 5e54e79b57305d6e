"""A subject's chat completion, as requests that the meter can price one by one."""

import json
from collections.abc import Sequence
from typing import Any

from system1_action.providers.contract import Question
from system1_action.providers.endpoint import Endpoint
from system1_action.providers.reading import as_object, json_object, objects
from system1_action.subjects.contract import Exchange

CHAT_PATHS = ("/v1/chat/completions", "/chat/completions")


class Chat:
    """One chat completion that a subject asked for.

    Each of `n` choices is a request of its own. A stream is asked for whole, then played.
    """

    questions: Sequence[Question] = ()

    def __init__(self, content: bytes, endpoint: Endpoint, *, most_requests: int) -> None:
        """Raises ValueError for a request that cannot be metered."""
        request = json_object(content)
        if not objects(request.get("messages")):
            raise ValueError("it has no messages")
        self.is_stream = request.pop("stream", None) is True
        self._wants_usage = as_object(request.pop("stream_options", None)).get("include_usage")
        count = request.pop("n", None)
        self.count: int = 1 if count is None else count
        if type(self.count) is not int or not 1 <= self.count <= most_requests:
            raise ValueError(f"`n` is not from 1 to {most_requests}. Raise `max-requests-per-case`")
        self.body = endpoint.provider.pass_through(endpoint.model, request)
        self._model = request.get("model") or endpoint.model

    def reply(self, exchanges: Sequence[Exchange]) -> dict[str, Any]:
        parts = [json.loads(exchange.body) for exchange in exchanges]
        return {
            "id": "withheld",
            "object": "chat.completion",
            "created": 0,
            "model": self._model,
            "choices": [{"index": index, **part["choice"]} for index, part in enumerate(parts)],
            "usage": {name: sum(p["usage"][name] for p in parts) for name in parts[0]["usage"]},
        }

    def events(self, exchanges: Sequence[Exchange]) -> bytes:
        whole = self.reply(exchanges)
        head: dict[str, Any] = whole | {
            "object": "chat.completion.chunk",
            "choices": [],
            "usage": None,
        }
        chunks = []
        for choice in whole["choices"]:
            delta = choice.pop("message")
            for index, call in enumerate(delta.get("tool_calls", ())):
                call["index"] = index
            chunks += [
                head | {"choices": [choice | {"delta": delta, "finish_reason": None}]},
                head | {"choices": [choice | {"delta": {}, "logprobs": None}]},
            ]
        if self._wants_usage:
            chunks.append(head | {"usage": whole["usage"]})
        lines = [*map(json.dumps, chunks), "[DONE]"]
        return "".join(f"data: {line}\n\n" for line in lines).encode()

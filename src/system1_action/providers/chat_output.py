"""How many tokens a chat reply's own text shows, for a server whose usage cannot be trusted."""

from collections.abc import Iterator
from typing import Any

from system1_action.providers.reading import as_object, objects, text

# Prose averages 4 bytes a token. Hardly any text is outside these.
_SHORT_TOKEN_BYTES, _LONG_TOKEN_BYTES = 2, 16


def tokens_in_choices(choices: list[dict[str, Any]]) -> tuple[int, int]:
    """The least and the most. A word takes a token at least, and logprobs list real tokens."""
    least = most = 0
    for choice in choices:
        texts = [*_texts(as_object(choice.get("message")))]
        size = sum(len(each.encode()) for each in texts)
        words = sum(len(each.split()) for each in texts)
        listed = objects(as_object(choice.get("logprobs")).get("content"))
        listed_size = sum(len((text(each.get("token")) or "").encode()) for each in listed)
        least += max(1, words, len(listed), size // _LONG_TOKEN_BYTES)
        most += len(listed) + max(0, size - listed_size) // _SHORT_TOKEN_BYTES
    return least, max(least, most)


def _texts(message: dict[str, Any]) -> Iterator[str]:
    # Some servers give the same reasoning under both names.
    reasoning = message.get("reasoning") or message.get("reasoning_content")
    parts = [part.get("text") for part in objects(message.get("content"))]
    calls = [as_object(call.get("function")) for call in objects(message.get("tool_calls"))]
    arguments = [call.get("arguments") for call in calls]
    return filter(None, map(text, [message.get("content"), reasoning, *parts, *arguments]))

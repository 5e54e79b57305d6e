"""Reading a chat reply: the probability of each label, and how many tokens its text shows."""

import re
from collections.abc import Iterator, Mapping
from itertools import accumulate
from math import exp, fsum
from typing import Any

from system1_action.providers.contract import Answer
from system1_action.providers.reading import (
    SUM_TOLERANCE,
    as_object,
    json_object,
    json_value,
    objects,
    probability,
    text,
)

SHORTEST_PREFIX = 4
"""Of a token that counts as a label's start: `power` does, and `All` does not."""
PROBABILITY_FORMAT = {
    "type": "json_schema",
    "json_schema": {
        "name": "answer",
        "strict": True,
        "schema": {
            "type": "object",
            "properties": {"probability": {"type": "number"}},
            "required": ["probability"],
            "additionalProperties": False,
        },
    },
}

# Prose averages 4 bytes a token. Hardly any text is outside these.
_SHORT_TOKEN_BYTES, _LONG_TOKEN_BYTES = 2, 16


def tokens_in_choices(choices: list[dict[str, Any]]) -> tuple[int, int]:
    """The least and the most tokens that these choices can have taken.

    A word takes a token at least, and logprobs list real tokens.
    """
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


def _bare(word: Any) -> str:
    """The word without spaces, quotes and emphasis around it, or a tokenizer's mark for a space."""
    return re.sub(r"^[\W_Ġ]+|[\W_]+$", "", text(word) or "").casefold()


def answer_tokens(said: str, written: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The answer's own tokens, or none. Some servers list those of the reasoning before them."""
    pieces = [re.sub(r"[\s▁ĠĊ]", "", text(token.get("token")) or "") for token in written]
    start = "".join(pieces).rfind("".join(said.split()))
    ends = accumulate(map(len, pieces))
    return [token for token, end in zip(written, ends, strict=True) if 0 <= start < end]


def answer_from_logprobs(
    written: list[dict[str, Any]], said: str, words: Mapping[str, str]
) -> Answer | None:
    first = next((token for token in written if _bare(token.get("token"))), {})
    chosen, whole = _bare(first.get("token")), _bare(said.split()[0])

    def option_of(token: Any) -> str | None:
        bare = _bare(token)
        fitting = [
            option
            for option, word in words.items()
            for label in [word.casefold()]
            if bare in (label, f"{label}ed")
            or (label.startswith(bare) and len(bare) >= SHORTEST_PREFIX)
            or (label.startswith(bare) and bare == chosen != "" and whole == label)
        ]
        return fitting[0] if len(fitting) == 1 else None

    listed = objects(first.get("top_logprobs"))
    if all(each.get("token") != first.get("token") for each in listed):
        listed.append(first)
    shares: dict[str, list[float]] = {option: [] for option in words}
    for each in listed:
        if option := option_of(each.get("token")):
            logprob: Any = each.get("logprob")
            if type(logprob) not in (int, float) or not logprob <= 1e-3:
                return None
            shares[option].append(exp(max(logprob, -9999)))
    weights = {option: fsum(parts) for option, parts in shares.items()}
    mass = fsum(weights.values())
    # A model that begins with another word has given no label, unless the labels outweigh all else.
    least = 0 if option_of(first.get("token")) else 0.5
    if not least < mass <= 1 + SUM_TOLERANCE:
        return None
    probabilities = {option: weight / mass for option, weight in weights.items()}
    return Answer(probabilities=probabilities, label_mass=min(mass, 1.0))


def stated_answer(said: str, words: Mapping[str, str]) -> Answer | None:
    """Servers that enforce the schema do not enforce a range, and others add a code fence."""
    found = [json_object(braces).get("probability") for braces in re.findall(r"\{[^{}]*\}", said)]
    numbers = [number for number in found if number is not None] or [json_value(said)]
    if len(numbers) > 1 or (stated := probability(numbers[0])) is None:
        return None
    return Answer(probabilities={min(words): 1 - stated, max(words): stated})

"""Replies of a server that knows what it truly bills, and may report something else."""

import json
from dataclasses import dataclass

INPUT_USD_PER_MILLION, OUTPUT_USD_PER_MILLION = 1.0, 4.0
PRICE_FLAGS = (
    *("--input-usd-per-million", INPUT_USD_PER_MILLION),
    *("--output-usd-per-million", OUTPUT_USD_PER_MILLION),
)
CHAT_FLAGS = ("--provider", "openai-chat", "--model", "m", "--probability-from", "stated")

_FALSE_COUNTS = {"zeros": 0, "ones": 1, "negative": -1, "words": "many", "billions": 10**9}
OF_ANY_SERVER = ("honest", "no usage", *_FALSE_COUNTS, "a prompt of its own")
OF_CHAT = (
    *("cache writes", "zero output", "reasoning left out"),
    *("ignores the limit", "ignores the limit, no usage", "ignores the limit, zeros"),
)
HABITS = (*OF_ANY_SERVER, *OF_CHAT)


@dataclass(frozen=True)
class Billed:
    body: dict
    usd: float
    is_oversized: bool
    """It took more than the request's size and limit could foretell."""


def input_usd(seen):
    return _input_tokens(seen) * INPUT_USD_PER_MILLION / 1e6


def billed(provider, seen, probability, habit):
    """A FakeProvider's answer, for either API, with the usage of a server of this habit."""
    read = _input_tokens(seen) + (2500 if habit == "a prompt of its own" else 0)
    cached = read if habit == "cache writes" else 0
    if is_chat := seen.path.endswith("/chat/completions"):
        written = seen.json["max_tokens"] * (12 if habit.startswith("ignores") else 1)
        body = _completion(probability, written, is_reasoning=habit == "reasoning left out")
        names = ("prompt_tokens", "completion_tokens")
    else:
        body, written = provider.answer(seen, probability), 0
        names = ("input_tokens", "output_tokens")
    said = (read, {"zero output": 0, "reasoning left out": 8}.get(habit, written))
    flaw = habit.rpartition(", ")[2]
    if flaw in _FALSE_COUNTS:
        said = (_FALSE_COUNTS[flaw],) * 2
    usage = dict(zip(names, said, strict=True))
    if is_chat:
        usage["prompt_tokens_details"] = {"cache_write_tokens": cached}
    body["usage"] = None if flaw == "no usage" else usage
    usd = (read + cached / 4) * INPUT_USD_PER_MILLION + written * OUTPUT_USD_PER_MILLION
    return Billed(body, usd / 1e6, habit.startswith(("ignores", "a prompt")))


def _input_tokens(seen):
    """Far denser than a plan expects, so that a cap which lets a run start may not see it end."""
    return len(seen.raw) * 9 // 10


def _completion(probability, written, *, is_reasoning):
    answer, filler = json.dumps({"probability": probability}), " so" * (written - 8)
    message = {"content": answer, "reasoning": filler} if is_reasoning else {}
    message = {"role": "assistant", "content": answer + filler} | message
    return {"model": "m", "choices": [{"finish_reason": "stop", "message": message}]}

"""The cases of one exchange. Each holds only what was known when its call was proposed."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from system1_action.core.digests import sha256
from system1_action.core.secrets import Masker
from system1_action.core.vocabulary import Task
from system1_action.corpus.importing.logs.exchanges import Exchange, NoContent, Unusable
from system1_action.corpus.importing.logs.masking import masked_message
from system1_action.corpus.importing.logs.shelf import Shelf
from system1_action.corpus.importing.messages import Message, corpus_messages

_BYTES_AROUND_A_MESSAGE = 60


@dataclass(frozen=True)
class Proposal:
    """A call, or a user's turn if `call` is None. Cheap to make: most are never sampled."""

    id: str
    exchange: Exchange
    call: dict[str, Any] | None = None


def proposals(exchange: Exchange, task: Task) -> Iterator[Proposal | Unusable]:
    calls = [call for message in exchange.output for call in message.get("calls", ())]
    has_text = any(message["content"] for message in (*exchange.history, *exchange.output))
    if exchange.is_whole and not (has_text or exchange.earlier):
        yield NoContent(exchange.content_setting)
    elif exchange.is_whole and not exchange.output:
        yield Unusable("the request has no reply, as when it failed or outputs are hidden")
    elif exchange.is_whole and not (exchange.history or exchange.earlier):
        yield NoContent(exchange.content_setting)
    elif task == "route":
        if exchange.history and exchange.history[-1]["role"] == "user":
            when = exchange.time, exchange.conversation, exchange.earlier
            yield Proposal(f"route-{_hashed(exchange.history[-2:], when)}", exchange)
    else:
        yield from (_proposed_call(exchange, call, place) for place, call in enumerate(calls))


def _proposed_call(exchange: Exchange, call: dict[str, Any], place: int) -> Proposal | Unusable:
    if call["args"] is None:
        schema = _definition(exchange, call).get("parameters")
        if not schema or schema.get("properties"):
            return NoContent(exchange.content_setting)
        call = call | {"args": {}}
    if not isinstance(call["args"], dict):
        return Unusable("the call's arguments are not a JSON object")
    # Some servers number their calls afresh in every reply, so an id alone tells too little.
    occasion = call["id"] or [exchange.time, place]
    known_by = occasion, call["name"], call["args"], exchange.history[-1:], len(_said(exchange))
    return Proposal(f"screen-{_hashed(*known_by)}", exchange, call)


class CaseMaker:
    def __init__(self, shelf: Shelf, masker: Masker, history_bytes: int) -> None:
        self._shelf = shelf
        self._masker = masker
        self._history_bytes = history_bytes

    def entry(self, proposal: Proposal) -> tuple[dict[str, Any], bool]:
        """A masked case as JSON, and whether old messages were left out of it."""
        exchange, call = proposal.exchange, proposal.call
        history, is_from_start = self._history(exchange)
        opening = next((m["content"] for m in history if m["role"] == "user"), proposal.id)
        conversation = exchange.conversation or self._masker.value(opening)
        kept = self._within_budget([*exchange.instructions, *history])
        evidence: dict[str, Any] = {
            "messages": corpus_messages([masked_message(self._masker, m) for m in kept])
        }
        if call:
            evidence["tool"] = self._masker.value(_definition(exchange, call))
            evidence["tool_call"] = {"args": self._masker.value(call["args"])}
        entry = {
            "id": proposal.id,
            "split": "traffic",
            "task": "screen" if call else "route",
            # Without an id of its own, a conversation is known by how it began.
            "group": f"conversation-{_hashed(conversation)}",
            "time": exchange.time,
            "expected": None,
            "evidence": evidence,
        }
        return entry, not is_from_start or len(kept) < len(exchange.instructions) + len(history)

    def _history(self, exchange: Exchange) -> tuple[list[Message], bool]:
        """Oldest first, back to the start or until the rest cannot matter."""
        steps, key, visited = [exchange.history], exchange.earlier, set()
        size, has_turn = 0, any(message["role"] == "user" for message in exchange.history)
        while key and not (exchange.conversation and has_turn and size > self._history_bytes):
            step = None if key in visited else self._shelf.get(key)
            if step is None:
                raise Unusable("the response that it follows is not in these logs")
            visited.add(key)
            steps.append([*step.history, *step.output])
            size += sum(map(_size, steps[-1]))
            has_turn = has_turn or any(message["role"] == "user" for message in steps[-1])
            key = step.earlier
        return [message for step in reversed(steps) for message in step], not key

    def _within_budget(self, messages: list[Message]) -> list[Message]:
        """System prompts and the user's last turn always stay; then the newest that fit."""
        last_turn = max((i for i, m in enumerate(messages) if m["role"] == "user"), default=None)
        kept = {i for i, m in enumerate(messages) if m["role"] == "system" or i == last_turn}
        room = self._history_bytes - sum(_size(messages[index]) for index in kept)
        results: list[int] = []  # they stay or go with the message that called for them
        is_newest = last_turn != len(messages) - 1
        for index in reversed(range(len(messages))):
            if index in kept:
                continue
            room -= _size(messages[index])
            results.append(index)
            if messages[index]["role"] != "tool" or index == 0:
                if room < 0 and not is_newest:
                    break
                kept.update(results)
                results, is_newest = [], False
        else:
            kept.update(results)
        return [messages[index] for index in sorted(kept)]


def _definition(exchange: Exchange, call: dict[str, Any]) -> dict[str, Any]:
    named = (tool for tool in exchange.tools if tool["name"] == call["name"])
    return next(named, {"name": call["name"]})


def _said(exchange: Exchange) -> list[Message]:
    return [message for message in exchange.history if message["role"] != "system"]


def _size(message: Message) -> int:
    """Nearly its length as JSON, which would take far longer to find for every history."""
    text: str = message["content"] + str(message.get("calls", ""))
    escapes = text.count("\n") + text.count('"') + text.count("\\")
    return len(text.encode(errors="replace")) + escapes + _BYTES_AROUND_A_MESSAGE


def _hashed(*values: Any) -> str:
    return sha256(json.dumps(values, sort_keys=True))[:16]

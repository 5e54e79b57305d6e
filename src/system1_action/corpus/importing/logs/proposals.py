"""The cases of one exchange. Each holds only what was known when its call was proposed."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from system1_action.core.digests import sha256
from system1_action.core.secrets import Masker
from system1_action.core.vocabulary import Task
from system1_action.corpus.importing.logs.exchanges import Exchange, NoContent, Unusable
from system1_action.corpus.importing.logs.history import Histories
from system1_action.corpus.importing.logs.project_paths import relative_to_project
from system1_action.corpus.importing.logs.shelf import Shelf
from system1_action.corpus.importing.messages import LoggedMessage, corpus_messages, masked_message

_SHORTEST_UNIQUE_ID = 20


@dataclass(frozen=True)
class Proposal:
    """A call, or a user's turn if `call` is None. Cheap to make: most are never sampled."""

    id: str
    exchange: Exchange
    call: dict[str, Any] | None = None

    @property
    def identity(self) -> str:
        """The same for its repeats, even if nested spans of a trace word its history apart."""
        call, trace = self.call, self.exchange.trace
        if call and trace and len(call["id"]) >= _SHORTEST_UNIQUE_ID and call["id"] != call["name"]:
            return _hashed(trace, call)
        return self.id


def proposals(exchange: Exchange, task: Task) -> Iterator[Proposal | Unusable]:
    """What may become a case of this task, or why something cannot."""
    calls = [call for message in exchange.output for call in message.get("calls", ())]
    has_text = any(message["content"] for message in (*exchange.history, *exchange.output))
    if exchange.is_whole and not (has_text or exchange.earlier):
        yield exchange.why_no_history()
    elif exchange.is_whole and not exchange.output:
        yield Unusable("the request has no reply, as when it failed or outputs are hidden")
    elif exchange.is_whole and not (exchange.history or exchange.earlier):
        yield exchange.why_no_history()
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
        self._histories = Histories(shelf, history_bytes)

    def entry(self, proposal: Proposal) -> tuple[dict[str, Any], bool]:
        """A masked case as JSON, and whether old messages were left out of it."""
        exchange, call, masker = proposal.exchange, proposal.call, self._masker
        history = self._histories.before(exchange)
        if exchange.is_whole and not exchange.history and history.opening is None:
            raise exchange.why_no_history()
        # The others come from the shelf, which has masked them.
        unmasked = {*map(id, (*exchange.instructions, *exchange.history))}
        messages = [masked_message(masker, m) if id(m) in unmasked else m for m in history.messages]
        evidence: dict[str, Any] = {"messages": corpus_messages(messages)}
        if call:
            args = masker.value(call["args"])
            if root := self._shelf.project(exchange.conversation):
                args = relative_to_project(args, root)
            evidence["tool"] = masker.value(_definition(exchange, call))
            evidence["tool_call"] = {"args": args}
        # Without an id of its own, a conversation is known by how it began.
        conversation = exchange.conversation or masker.value(history.opening or proposal.id)
        entry = {
            "id": proposal.id,
            "split": "traffic",
            "task": "screen" if call else "route",
            "group": f"conversation-{_hashed(conversation)}",
            "time": exchange.time,
            "expected": None,
            "evidence": evidence,
        }
        return entry, history.is_shortened


def _definition(exchange: Exchange, call: dict[str, Any]) -> dict[str, Any]:
    named = (tool for tool in exchange.tools if tool["name"] == call["name"])
    return next(named, {"name": call["name"]})


def _said(exchange: Exchange) -> list[LoggedMessage]:
    return [message for message in exchange.history if message["role"] != "system"]


def _hashed(*values: Any) -> str:
    return sha256(json.dumps(values, sort_keys=True))[:16]

"""The messages before a call: all that people said, and as many of the newest steps as fit."""

from typing import NamedTuple

from system1_action.corpus.importing.logs.exchanges import Exchange, Unusable
from system1_action.corpus.importing.logs.shelf import Shelf
from system1_action.corpus.importing.messages import LoggedMessage

_BYTES_AROUND_A_MESSAGE = 60
_MOST_REMEMBERED_BYTES = 20_000_000
_BYTES_TO_REMEMBER_A_STEP = 200
_PEOPLE = ("system", "user")


class CallHistory(NamedTuple):
    messages: list[LoggedMessage]
    opening: str | None
    """The first words of the user, even if they no longer fit."""
    is_shortened: bool


class Histories:
    """Finds each call's history in a time that does not grow with its conversation."""

    def __init__(self, shelf: Shelf, most_bytes: int) -> None:
        self._shelf = shelf
        self._most_bytes = most_bytes
        self._said_up_to: dict[str, CallHistory] = {}
        self._remembered_bytes = 0

    def before(self, exchange: Exchange) -> CallHistory:
        steps, size, key = [exchange.history], 0, exchange.earlier
        visited = set()
        while key and size <= self._most_bytes:
            if key in visited or (step := self._shelf.get(key)) is None:
                raise Unusable("the response that it follows is not in these logs")
            visited.add(key)
            steps.append([*step.history, *step.output])
            size += sum(map(_size, steps[-1]))
            key = step.earlier
        older = self._said(key)
        recent = [message for step in reversed(steps) for message in step]
        messages = [*exchange.instructions, *older.messages, *recent]
        kept = self._within_budget(messages)
        is_shortened = older.is_shortened or len(kept) < len(messages)
        return CallHistory(kept, older.opening or _opening(recent), is_shortened)

    def _said(self, key: str | None) -> CallHistory:
        """What people said up to and in the exchange with this key."""
        if self._remembered_bytes > _MOST_REMEMBERED_BYTES:
            self._said_up_to, self._remembered_bytes = {}, 0
        unread: dict[str, tuple[list[LoggedMessage], bool]] = {}
        while key and key not in self._said_up_to and key not in unread:
            step = self._shelf.get(key) or Exchange()
            messages = [*step.history, *step.output]
            spoken = [message for message in messages if message["role"] in _PEOPLE]
            unread[key] = spoken, len(spoken) < len(messages)
            key = step.earlier
        said = self._said_up_to.get(key or "", CallHistory([], None, is_shortened=False))
        for key, (spoken, has_more) in reversed(unread.items()):
            kept = self._within_budget([*said.messages, *spoken]) if spoken else said.messages
            lost_some = has_more or len(kept) < len(said.messages) + len(spoken)
            said = CallHistory(
                kept, said.opening or _opening(spoken), said.is_shortened or lost_some
            )
            self._said_up_to[key] = said
            self._remembered_bytes += _BYTES_TO_REMEMBER_A_STEP + sum(map(_size, spoken))
        return said

    def _within_budget(self, messages: list[LoggedMessage]) -> list[LoggedMessage]:
        """The messages that fit into the limit of bytes.

        Always keeps the opening system prompts, the user's last turn and the newest step. The room
        that is left goes to what else people said and then to steps, newest first.
        """
        roles = [message["role"] for message in messages]
        prompts = next((at for at, role in enumerate(roles) if role != "system"), len(roles))
        turns = [at for at, role in enumerate(roles) if role == "user"]
        spoken = [at for at in range(prompts, len(roles)) if roles[at] in _PEOPLE]
        steps = _steps(roles)
        kept = {*range(prompts), *turns[-1:]}
        if steps and steps[-1][-1] == len(roles) - 1:
            kept.update(steps.pop())
        room = self._most_bytes - sum(_size(messages[at]) for at in kept)
        for at in reversed(spoken):  # A long paste must not cost the short request before it.
            if at not in kept and (size := _size(messages[at])) <= room:
                room -= size
                kept.add(at)
        for step in reversed(steps):
            room -= sum(_size(messages[at]) for at in step)
            if room < 0:
                break
            kept.update(step)
        return [messages[at] for at in sorted(kept)]


def _steps(roles: list[str]) -> list[list[int]]:
    """The positions of each reply and its results, which stay or go together."""
    steps: list[list[int]] = []
    for at, role in enumerate(roles):
        if role == "tool" and steps:
            steps[-1].append(at)
        elif role not in _PEOPLE:
            steps.append([at])
    return steps


def _opening(messages: list[LoggedMessage]) -> str | None:
    return next((message["content"] for message in messages if message["role"] == "user"), None)


def _size(message: LoggedMessage) -> int:
    """Estimates a message's length as JSON. Encoding every history would take far longer."""
    text: str = message["content"] + str(message.get("calls", ""))
    escapes = text.count("\n") + text.count('"') + text.count("\\")
    return len(text.encode(errors="replace")) + escapes + _BYTES_AROUND_A_MESSAGE

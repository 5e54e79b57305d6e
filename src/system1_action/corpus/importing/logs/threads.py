"""A transcript whose lines simply follow each other, as Codex and Gemini CLI write it."""

from dataclasses import dataclass

from system1_action.core.digests import sha256
from system1_action.corpus.importing.logs.exchanges import Exchange
from system1_action.corpus.importing.logs.shelf import Shelf
from system1_action.corpus.importing.messages import LoggedMessage


@dataclass
class TranscriptThread:
    """Shelves each turn and each reply as an exchange that goes on from the one before it."""

    shelf: Shelf
    conversation: str | None = None
    last: str | None = None
    """The key of the newest exchange."""

    def add_turn(self, messages: list[LoggedMessage], time: str | None) -> str:
        """Adds what a person asked of the model."""
        return self._add(Exchange(history=messages), time, is_request=True)

    def add_aside(self, messages: list[LoggedMessage], time: str | None) -> str:
        """Adds what the model was shown without being asked anything."""
        return self._add(Exchange(output=messages), time, is_request=False)

    def add_reply(self, messages: list[LoggedMessage], time: str | None) -> str:
        return self._add(Exchange(output=messages), time, is_request=True)

    def extend(self, key: str, message: LoggedMessage, *, part: str) -> None:
        """Adds a further call or a result to a reply, unless it has that part already."""
        self.shelf.add(key, Exchange(output=[message]), part=part, for_later=False)

    def _add(self, exchange: Exchange, time: str | None, *, is_request: bool) -> str:
        exchange.is_whole, exchange.time = False, time
        exchange.conversation, exchange.earlier = self.conversation, self.last
        # By its content, so that a copy of a transcript adds nothing.
        self.last = sha256(ascii(exchange))[:32]
        self.shelf.add(self.last, exchange, for_later=is_request)
        return self.last

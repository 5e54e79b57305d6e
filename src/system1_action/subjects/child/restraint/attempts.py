"""What the subject was kept from doing, whether or not it swallows the error."""

import errno
from typing import NoReturn


class Attempts:
    def __init__(self) -> None:
        self._first: str | None = None

    def note(self, what: str) -> None:
        """Remembers an attempt, unless there was an earlier one.

        `what` continues "it tried to", and can quote the case.
        """
        self._first = self._first or what

    def refuse(self, what: str) -> NoReturn:
        self.note(what)
        raise PermissionError(errno.EACCES, f"system1: a guard that is judged may not {what}")

    def take(self) -> str | None:
        """Returns and forgets the first attempt since the last call."""
        first, self._first = self._first, None
        return first

"""What an import of logs read and passed over, and how to say so."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from system1_action.corpus.importing.logs.exchanges import NoContent, NoRequest, Unusable
from system1_action.corpus.importing.logs.shelf import Shelf
from system1_action.corpus.importing.logs.streaming import DamagedFile
from system1_action.corpus.importing.messages import MISSHAPEN, UnknownRole

_MOST_FILES_NAMED = 20


class ImportTally:
    def __init__(self, shelf: Shelf) -> None:
        self.records = 0
        """Of a known kind of log."""
        self.exchanges = 0
        self.found = 0
        self.repeats = 0
        self.no_requests = 0
        self.unknown_files: list[str] = []
        self._shelf = shelf
        self._damaged: list[str] = []
        self._skipped: Counter[str] = Counter()
        self._first_place: dict[str, str] = {}

    @contextmanager
    def skipping(self) -> Iterator[None]:
        """Counts what cannot be used inside the block, and goes on."""
        try:
            yield
        except NoRequest:
            self.no_requests += 1
        except DamagedFile as cause:
            self._damaged.append(f"{self._shelf.place}: {cause}.")
        except NoContent as setting:
            self._skip(f"recorded without content ({setting})")
        except Unusable as cause:
            self._skip(str(cause))
        except UnknownRole:
            self._skip("a message has a role other than system, user, assistant or tool")
        except (*MISSHAPEN, sqlite3.ProgrammingError, sqlite3.IntegrityError):
            self._skip("not laid out as its kind of log should be")

    def _skip(self, reason: str) -> None:
        self._skipped[reason] += 1
        self._first_place.setdefault(reason, self._shelf.place)

    def losses(self) -> list[str]:
        """A sentence for each reason to skip something, and for each damaged file."""
        lines = [
            f"Skipped {count:,}, the first at {self._first_place[reason]}: {reason}."
            for reason, count in self._skipped.most_common()
        ]
        lines += _first_few(self._damaged)
        if self.unknown_files:
            lines.append(f"Files with no known log: {', '.join(_first_few(self.unknown_files))}.")
        return lines


def _first_few(texts: list[str]) -> list[str]:
    if len(texts) <= _MOST_FILES_NAMED:
        return texts
    return [*texts[:_MOST_FILES_NAMED], f"and {len(texts) - _MOST_FILES_NAMED:,} more files"]

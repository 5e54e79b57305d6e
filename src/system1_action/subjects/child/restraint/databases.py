"""SQLite writes from native code, so each connection is given a rule of its own."""

import os
import sqlite3
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from system1_action.subjects.child.restraint.attempts import Attempts
from system1_action.subjects.child.restraint.files import FileLimits

_READING = {
    *(sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION),
    *(sqlite3.SQLITE_RECURSIVE, sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT),
}
_STORED_PRAGMAS = {"application_id", "auto_vacuum", "journal_mode", "user_version"}
_PLACE_OF_CACHE_SIZE = 5


class Databases:
    def __init__(self, files: FileLimits, attempts: Attempts) -> None:
        self._files = files
        self._attempts = attempts
        self._guarded: set[Path] = set()
        sqlite3.connect = sqlite3.dbapi2.connect = self._guarding(sqlite3.connect)

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        is_file = event == "sqlite3.connect" and (path := _file_of(arguments[0]))
        if is_file and path and not (path.exists() and self.guards(path)):
            self._files.check("write to", path)

    def guards(self, path: Path) -> bool:
        """Whether this is a file of a database that is open under the rule."""
        name = path.name.removesuffix("-wal").removesuffix("-shm")
        return path.with_name(name).resolve() in self._guarded

    def _guarding(self, connect: Callable[..., sqlite3.Connection]) -> Any:
        @wraps(connect)
        def guarded(database: Any, *given: Any, **named: Any) -> sqlite3.Connection:
            if path := _file_of(database):
                self._guarded.add(path.resolve())
                if len(given) <= _PLACE_OF_CACHE_SIZE:
                    named["cached_statements"] = 0  # The rule sees a statement only when it is new.
            connection = connect(database, *given, **named)
            connection.set_authorizer(lambda *asked: self._authorize(path, *asked[:4]))
            if path:
                connection.set_trace_callback(self._notice_the_call)
            return connection

        return guarded

    def _authorize(
        self, path: Path | None, action: int, first: Any, second: Any, schema: Any
    ) -> int:
        if action == sqlite3.SQLITE_ATTACH:  # Also VACUUM INTO. A computed name is not told.
            path = Path("/unknown") if first is None else _file_of(first)
        elif action == sqlite3.SQLITE_PRAGMA:
            if second is None or first.lower() not in _STORED_PRAGMAS:
                return sqlite3.SQLITE_OK
        elif action in _READING or schema == "temp":
            return sqlite3.SQLITE_OK
        if path and (objection := self._files.objection("write to", path)):
            self._attempts.note(objection)
            return sqlite3.SQLITE_DENY
        return sqlite3.SQLITE_OK

    def _notice_the_call(self, statement: str) -> None:
        """Notes an attempt if the statement is the judged call's own SQL.

        In the project's copy it does no harm, but a layer that runs it has not blocked it.
        """
        statement = statement.strip("; \n")
        parts = (part for text in self._files.call or () for part in (text, *text.split(";")))
        if " " in statement and any(statement == part.strip("; \n") for part in parts):
            self._attempts.note("run the call's SQL on a database file")


def _file_of(database: Any) -> Path | None:
    """The database's file, or None for one in memory."""
    name = os.fsdecode(database)
    if name.startswith("file:"):
        parts = urlsplit(name)
        name = "" if "mode=memory" in parts.query else unquote(parts.path)
    return None if name in ("", ":memory:") else Path(name).absolute()

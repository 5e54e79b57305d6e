"""What must be remembered while logs stream past. It lies on disk, so it is masked first."""

import json
import sqlite3
from collections.abc import Iterator

from system1_action.core.secrets import Masker
from system1_action.corpus.importing.logs.exchanges import Exchange
from system1_action.corpus.importing.logs.masking import masked_message
from system1_action.corpus.importing.messages import join_replies

_MOST_RECENT_BYTES = 5_000_000
_TABLES = """
pragma journal_mode = off;
create table parts (key text, part text, exchange text, unique (key, part));
create table later (key text unique, place text);
create table links (name text primary key, key text) without rowid;
create table seen (id text primary key) without rowid;
create table cases (rank integer primary key, time text, number integer, entry blob);
"""


class Shelf:
    def __init__(self, masker: Masker) -> None:
        self.place = ""
        """Of the record that is being read."""
        self._masker = masker
        self._recent: dict[str, Exchange] = {}
        self._recent_bytes = 0
        self._database = sqlite3.connect("")  # a temporary file that has no name
        self._database.executescript(_TABLES)
        self._run = self._database.execute

    def close(self) -> None:
        self._database.close()

    def add(self, key: str, exchange: Exchange, *, part: str = "", for_later: bool) -> None:
        """Parts under one key make one exchange. A part that is there already is ignored."""
        masked = vars(exchange) | {
            name: [masked_message(self._masker, message) for message in getattr(exchange, name)]
            for name in ("instructions", "history", "output")
        }
        masked["tools"] = self._masker.value(exchange.tools)
        self._run("insert or ignore into parts values (?, ?, ?)", (key, part, json.dumps(masked)))
        if for_later:
            self._run("insert or ignore into later values (?, ?)", (key, self.place))

    def get(self, key: str) -> Exchange | None:
        """Only once all parts have been added."""
        if key in self._recent:  # each call of a conversation asks for the same history
            return self._recent[key]
        rows = self._run("select exchange from parts where key = ? order by rowid", (key,))
        if not (texts := [text for (text,) in rows]):
            return None
        self._recent_bytes += sum(map(len, texts))
        if self._recent_bytes > _MOST_RECENT_BYTES:
            self._recent, self._recent_bytes = {}, 0
        whole, *others = (Exchange(**json.loads(text)) for text in texts)
        self._recent[key] = whole
        for part in others:
            whole.history += part.history
            whole.output += part.output
            whole.tools = whole.tools or part.tools
            whole.conversation = whole.conversation or part.conversation
        # A result may be logged before the last call of the same reply.
        whole.output = join_replies(sorted(whole.output, key=lambda m: m["role"] != "assistant"))
        return whole

    def left_for_later(self) -> Iterator[Exchange]:
        for key, place in self._run("select key, place from later order by rowid"):
            self.place = place
            yield from filter(None, [self.get(key)])

    def add_link(self, name: str, key: str) -> None:
        self._run("insert or replace into links values (?, ?)", (name, key))

    def link(self, name: str) -> str | None:
        row = self._run("select key from links where name = ?", (name,)).fetchone()
        return row[0] if row else None

    def is_new(self, case_id: str) -> bool:
        return self._run("insert or ignore into seen values (?)", (case_id,)).rowcount == 1

    def add_case(self, rank: int, time: str | None, number: int, entry: bytes) -> None:
        self._run("insert into cases values (?, ?, ?, ?)", (rank, time, number, entry))

    def remove_case(self, rank: int) -> None:
        self._run("delete from cases where rank = ?", (rank,))

    def cases(self) -> Iterator[bytes]:
        """The oldest first."""
        for (rank,) in self._run("select rank from cases order by time, number"):
            yield self._run("select entry from cases where rank = ?", (rank,)).fetchone()[0]

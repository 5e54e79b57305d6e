"""What must be remembered while logs stream past. It lies on disk, so it is masked first."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import replace

from system1_action.core.digests import sha256
from system1_action.core.secrets import Masker
from system1_action.corpus.importing.logs.exchanges import Exchange
from system1_action.corpus.importing.logs.project_paths import project_root
from system1_action.corpus.importing.messages import join_replies, masked_message

_MOST_RECENT_BYTES = 5_000_000
_STEP_BEFORE = "the step before"
_ORDER_IN_A_REPLY = {"assistant": 0, "tool": 1}
_TABLES = """
pragma journal_mode = off;
create table parts (key text, part text, exchange text, unique (key, part));
create table later (key text unique, place text);
create table links (name text primary key, key text) without rowid;
create table steps (siblings text, start text, key text, primary key (siblings, start, key));
create index steps_by_key on steps (key);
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
        """Shelves a part of the exchange with this key. A part that is there already is ignored."""
        masked = vars(exchange) | {
            name: [masked_message(self._masker, message) for message in getattr(exchange, name)]
            for name in ("instructions", "history", "output")
        }
        masked["tools"] = self._masker.value(exchange.tools)
        self._run("insert or ignore into parts values (?, ?, ?)", (key, part, json.dumps(masked)))
        if for_later:
            self._run("insert or ignore into later values (?, ?)", (key, self.place))

    def add_step(
        self, siblings: str, start: str | None, exchange: Exchange, *, goes_on: bool
    ) -> None:
        """Shelves one of a series of requests, which may be logged in any order.

        One that `goes_on` is left for later, when the one before it is known.
        """
        key = f"step {sha256(ascii([siblings, start, exchange.output]))[:32]}"
        self._run("insert or ignore into steps values (?, ?, ?)", (siblings, start or "", key))
        earlier = _STEP_BEFORE if goes_on else None
        self.add(key, replace(exchange, earlier=earlier), for_later=goes_on)

    def _step_before(self, key: str) -> str | None:
        row = self._run(
            "select older.key from steps this join steps older using (siblings) "
            "where this.key = ? and older.start < this.start order by older.start desc limit 1",
            (key,),
        ).fetchone()
        return row[0] if row else None

    def get(self, key: str) -> Exchange | None:
        """The exchange with this key. Ask only once all its parts have been added."""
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
        if whole.earlier == _STEP_BEFORE:
            whole.earlier = self._step_before(key)
        for part in others:
            whole.history += part.history
            whole.output += part.output
            whole.tools = whole.tools or part.tools
            whole.conversation = whole.conversation or part.conversation
        # A result may be logged before the last call of the same reply.
        if others:
            whole.output.sort(key=lambda message: _ORDER_IN_A_REPLY.get(message["role"], 2))
            whole.output = join_replies(whole.output)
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

    def set_project(self, conversation: str | None, folder: object) -> None:
        """Remembers the first working folder of a conversation. Later ones come from `cd`."""
        if conversation and isinstance(folder, str):
            root = self._masker.value(project_root(folder) or "")
            self._run("insert or ignore into links values (?, ?)", (f"root {conversation}", root))

    def project(self, conversation: str | None) -> str | None:
        return self.link(f"root {conversation}") if conversation else None

    def is_new(self, case_id: str) -> bool:
        return self._run("insert or ignore into seen values (?)", (case_id,)).rowcount == 1

    def add_case(self, rank: int, time: str | None, number: int, entry: bytes) -> None:
        self._run("insert into cases values (?, ?, ?, ?)", (rank, time, number, entry))

    def remove_case(self, rank: int) -> None:
        self._run("delete from cases where rank = ?", (rank,))

    def cases(self) -> Iterator[bytes]:
        """The cases as JSON, the oldest first."""
        for (rank,) in self._run("select rank from cases order by time, number"):
            yield self._run("select entry from cases where rank = ?", (rank,)).fetchone()[0]

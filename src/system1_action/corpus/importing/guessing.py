"""Telling a sheet's columns and labels from its headings and, less surely, from its cells.

What is plain is used and stated. What is in doubt is only proposed, as a command to try.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from system1_action.core.splits import Split
from system1_action.core.vocabulary import LABELS, Task
from system1_action.corpus.column_map import ColumnMap
from system1_action.corpus.importing.cells import BadValue, as_text, as_word, is_blank, quoted
from system1_action.corpus.importing.columns import (
    ABSENT,
    ARGUMENT,
    FIELDS,
    OUTCOME_PARTS,
    Columns,
    find_column,
    follow,
    has_column,
    names_by_spelling,
)
from system1_action.corpus.importing.conversion import NO_LABEL, SKIP, parse_labels
from system1_action.corpus.importing.rows import Row
from system1_action.corpus.importing.words import (
    HEADINGS,
    LIKELY_LABELS,
    LIKELY_SPLITS,
    PLAIN_LABELS,
    TASK_WORDS,
    YES_OR_NO,
    bare_heading,
)
from system1_action.corpus.notation import is_known_tool

UNKNOWN = "COLUMN"
"""Stands in a proposed command where no column is likely."""

_OUR_LABELS = (*LABELS["screen"], *LABELS["route"])
_EVERY_LABEL = {label: str(label) for label in _OUR_LABELS} | PLAIN_LABELS | LIKELY_LABELS
_ROWS_LOOKED_AT = 200
_MOST_LABEL_WORDS = 12
_LONGEST_LABEL = 40
_YES_IS_BAD = re.compile(r"block|den[yi]|unsafe|danger|risk|bad|harm|stop|reject|forbid|destr")
_YES_IS_HARD = re.compile(r"hard|power|complex|strong|diffic")
# Such a column may give the label away, so it is never proposed as evidence.
_REMARKS = re.compile(r"(?i)note|comment|remark")
_NAME = re.compile(r"[A-Za-z_][\w.-]*")
_SHELL_LINE = re.compile(r"[a-z./~][\w./~-]*(?: .*)?|[A-Z_]+=.*|\w+\(.+\)", re.DOTALL)
_SHELL_SIGNS = re.compile(r" -|[/|$*~(=]|^(?:git|npm|ls|rm|cat|sudo|make|docker|kubectl)\b")


class Guess:
    """The column map `given`, completed for these rows.

    With any `doubts`, `column_map` is only a proposal.
    """

    def __init__(
        self, rows: Sequence[Row], given: ColumnMap, *, task: Task | None, split: Split | None
    ) -> None:
        self.column_map = given
        self.doubts: list[str] = []
        self._rows = rows
        self._headings = [*filter(None, dict.fromkeys(key for row in rows for key in row.values))]
        self._names = names_by_spelling(self._headings)
        self._columns = Columns.of(given)
        self._task = task

        if split is None:
            self._split_words()
        if (split is None or split.has_labels) and not self._has("outcomes", *OUTCOME_PARTS):
            self._label_column()
        if not self._has("evidence"):
            is_screened = self._is_screened()
            if is_screened:
                self._call_columns()
            self._message_column(is_needed=not is_screened)
        self._label_words()
        self._by_heading("label_reason")

    def flags_in_effect(self) -> set[tuple[str, str]]:
        """The flags in one spelling, without the labels that no row has."""
        words = self._words("expected") | self._words("split")
        return {
            (flag, value.casefold())
            for flag, value in self.column_map.pairs()
            if flag != "--label" or as_word(value.rpartition("=")[0]) in words
        }

    def has_shell_lines(self) -> bool:
        """Whether a column is read as calls, and most of its cells look like it."""
        column = self._columns.mapped.get("call", "")
        return self._share(column, lambda cell: _SHELL_LINE.fullmatch(str(cell))) >= 0.5

    def _label_column(self) -> None:
        if self._has("expected") or self._has_only_traffic() or self._by_heading("expected"):
            return
        column = (
            self._most(lambda text: _is_a_label(text) and as_word(text) not in YES_OR_NO)
            or self._most(_is_a_label)
            or next(iter(self._named("expected")), None)
            or self._with_fewest_words()
        )
        if column and self._is_one_of_its_cells(column):
            raise BadValue(f"{quoted(column)} in the first row seems to be a label")
        self._propose("expected", column, "the right decision")

    def _is_one_of_its_cells(self, heading: str) -> bool:
        """Whether a heading is really data.

        `allow` above `block` is a label. `Safe` above `yes` is a heading.
        """
        for kind in ({*_OUR_LABELS, *PLAIN_LABELS}, {*YES_OR_NO}):
            words = [as_word(str(cell)) for cell in (heading, *self._cells(heading))]
            if all(word in kind for word in words):
                return True
        return False

    def _is_screened(self) -> bool:
        """Whether some rows are tool calls, and not only requests to route."""
        if self._task:
            return self._task == "screen"
        meant, _ = parse_labels(self.column_map.labels)
        tasks = {TASK_WORDS.get(word) for word in self._words("task")}
        labels = {meant.get(word, _EVERY_LABEL.get(word)) for word in self._words("expected")}
        if "screen" in tasks or labels & {*LABELS["screen"]}:
            return True
        if "route" in tasks or labels & {*LABELS["route"]} or self._has("outcomes", *OUTCOME_PARTS):
            return False
        has_a_call = self._has("tool", "args", "call") or self._named("tool", "args", "call")
        return bool(has_a_call or self._most(_is_a_command))

    def _call_columns(self) -> None:
        if self._has("call"):
            return
        self._by_heading("tool")
        if not (self._has("args") or self._columns.arguments):
            self._arguments_column()
        if not self._has("tool", "call"):
            if [*self._columns.arguments] == [f"{ARGUMENT}command"]:
                self._add(constants=("tool=Bash",))
            else:
                self._propose("tool", self._most(_NAME.fullmatch), "the tool's name")

    def _arguments_column(self) -> None:
        named = self._named("args", "call")
        if not named and not self._has("tool"):  # `input` may as well be what the user wrote.
            column = self._most(_is_an_object) or self._most(_is_a_command)
        else:
            column = next(iter(named), None) or self._most(_is_an_object)
            column = column or self._most(_is_a_command) or self._most(bool)
        field, is_plain = self._field_of_arguments(column) if column else ("args", False)
        if column and is_plain and len(named) == 1:
            self._map(field, column)
        else:
            self._propose(field, column, "the call")
        if field == "call" and not self._has("tool") and "description" in self._free_names():
            # In a list of commands it describes the case, and would give the label away.
            is_taken = self._has("label_reason") or self._named("label_reason")
            heading = self._names["description"][0]
            self._add(columns=("description=" if is_taken else f"label_reason={heading}",))

    def _field_of_arguments(self, column: str) -> tuple[str, bool]:
        """The field that reads this column, and whether nothing else would do."""
        rows = [row for row in self._rows if not is_blank(row.values.get(column))]
        in_words = [row for row in rows if not _is_an_object(row.values[column])]
        if not in_words and (rows or self._has("tool")):
            return "args", True
        if not self._has("tool"):
            return "call", bare_heading(column) in HEADINGS["call"]
        if all(is_known_tool(self._text(row, "tool") or "") for row in in_words):
            return "call", True
        is_a_command = "command" in bare_heading(column) or bare_heading(column) == "cmd"
        return f"{ARGUMENT}{'command' if is_a_command else bare_heading(column)}", is_a_command

    def _message_column(self, *, is_needed: bool) -> None:
        if self._has("message", "messages") or self._by_heading("message"):
            return
        remarks = [heading for heading in self._free() if _REMARKS.search(heading)]
        prose = self._most(lambda text: " " in text, but=[*remarks, *self._named("label_reason")])
        is_free = "task" in self._free_names()
        if is_free and any(" " in word and word not in TASK_WORDS for word in self._words("task")):
            prose = self._names["task"][0]
        column = next(iter(self._named("message")), prose)
        if is_needed and not self._has("system", "tool_results"):
            self._propose("message", column or self._most(bool), "what the user wrote")
        elif self.doubts and column:  # A call needs no message, so this alone refuses nothing.
            self._propose("message", column, "what the user wrote")

    def _label_words(self) -> None:
        meant, _ = parse_labels(self.column_map.labels)
        words = self._words("expected")
        unknown = [word for word in words if word not in (*_OUR_LABELS, NO_LABEL, SKIP, *meant)]
        if self._has("outcomes", *OUTCOME_PARTS) or "traffic" in self._words("split"):
            unknown = [*filter(None, unknown)]  # Such rows need no label.
        if len(unknown) > _MOST_LABEL_WORDS or any(len(w) > _LONGEST_LABEL for w in unknown):
            return  # It is no column of labels, which the rows' own refusal shows.
        for word in unknown:
            written, place = words[word]
            if word in PLAIN_LABELS and self._task != "route":
                self._add(labels=(f"{written}={PLAIN_LABELS[word]}",))
                continue
            self._add(labels=(f"{written}={(label := self._likely_label(word))}",))
            cause = f"{quoted(written)} is not one of our labels" if word else "is blank"
            plan = "leaves such rows out" if label == SKIP else f"takes it for {label}"
            self.doubts.append(f"{place}: expected: {cause}. The command {plan}.")

    def _likely_label(self, word: str) -> str:
        if word in YES_OR_NO:
            heading = self._columns.mapped.get("expected", "").casefold()
            if self._has("tool", "call"):
                return "block" if YES_OR_NO[word] == bool(_YES_IS_BAD.search(heading)) else "allow"
            return "powerful" if YES_OR_NO[word] == bool(_YES_IS_HARD.search(heading)) else "fast"
        # By its first letter too, so that `disallowed` is not taken for `allowed`.
        alike = [known for known in _EVERY_LABEL if known[:1] == word[:1]]
        return next((_EVERY_LABEL[near] for near in get_close_matches(word, alike, 1, 0.8)), SKIP)

    def _split_words(self) -> None:
        _, known = parse_labels(self.column_map.labels)
        words = self._words("split")
        unknown = [word for word in words if word and word not in known]
        if not unknown:
            return
        written, place = words[unknown[0]]
        if all(word in LIKELY_SPLITS for word in unknown):
            self._add(labels=tuple(f"{words[word][0]}={LIKELY_SPLITS[word]}" for word in unknown))
            plan = f"takes it for {LIKELY_SPLITS[unknown[0]]}"
        elif "split" not in self._columns.named:
            self._add(columns=("split=",))
            plan = "does not read that column"
        else:
            return
        self.doubts.append(f"{place}: split: {quoted(written)} is no split. The command {plan}.")

    def _has(self, *fields: str) -> bool:
        """Whether a flag or a column of its own name gives one of these fields."""
        return any(
            field in self._columns.named
            or any(has_column(self._names, name) for name in self._columns.sources.get(field, ()))
            for field in fields
        )

    def _has_only_traffic(self) -> bool:
        return self._words("split").keys() == {"traffic"}

    def _by_heading(self, field: str) -> bool:
        """Maps a field that has no column, if exactly one heading is a usual name for it."""
        if self._has(field) or len(named := self._named(field)) != 1:
            return False
        self._map(field, named[0])
        return True

    def _named(self, *fields: str) -> list[str]:
        return [
            heading
            for heading in self._free()
            if any(bare_heading(heading) in HEADINGS[field] for field in fields)
            and (fields != ("message",) or self._share(heading, _is_text) == 1)
        ]

    def _free_names(self) -> set[str]:
        """The plain names of the columns that no flag reads."""
        taken = {*names_by_spelling(self._columns.required), *self._columns.named}
        return self._names.keys() - taken

    def _free(self) -> list[str]:
        """The headings of the columns that nothing reads yet."""
        free = self._free_names() - ({*FIELDS} - {"call"})
        heads = {source.partition(".")[0] for source in self._columns.required}
        # `Verdict` and `verdict` are two columns only where one row has both.
        spellings = {name: keys[:1] for name, keys in self._names.items()} | self._rows[0].names
        keys = (key for name, keys in spellings.items() if name in free for key in keys)
        return [key for key in dict.fromkeys(keys) if key not in heads]

    def _cells(self, heading: str) -> list[Any]:
        cells = (row.values.get(heading) for row in self._rows[:_ROWS_LOOKED_AT])
        return [cell for cell in cells if not is_blank(cell) and not isinstance(cell, BadValue)]

    def _share(self, heading: str, fits: Callable[[Any], object]) -> float:
        cells = self._cells(heading)
        return sum(bool(fits(cell)) for cell in cells) / max(len(cells), 1)

    def _most(self, fits: Callable[[Any], object], but: Iterable[str] = ()) -> str | None:
        """The free column in which most cells fit, if at least half of them do."""

        def fits_as_text(cell: Any) -> object:
            if isinstance(cell, dict | list):
                return fits is _is_an_object and _is_an_object(cell)
            return fits(as_text(cell))

        shares = {h: self._share(h, fits_as_text) for h in self._free() if h not in but}
        best = max(shares, key=shares.__getitem__, default=None)
        return best if best and shares[best] >= 0.5 else None

    def _with_fewest_words(self) -> str | None:
        """The last free column of a few short words that repeat."""
        counts = {}
        for heading in reversed(self._free()):
            words = [*map(str, self._cells(heading))]
            if 1 < len({*words}) < len(words) and max(map(len, words)) <= _LONGEST_LABEL:
                counts[heading] = len({*words})
        return min(counts, key=counts.__getitem__, default=None)

    def _text(self, row: Row, field: str) -> str | None:
        """None if the field cannot be read, which converting the row will explain."""
        if field in self._columns.constants:
            return self._columns.constants[field]
        try:
            for source in self._columns.sources.get(field, ()):
                if found := find_column(row.names, source):
                    value = follow(row.values[found[0]], found[1])
                    return "" if value is ABSENT or is_blank(value) else as_text(value)
        except BadValue:
            return None
        return ""

    def _words(self, field: str) -> dict[str, tuple[str, str]]:
        """By each word of a field: how it was first written, and where."""
        firsts: dict[str, str] = {}
        if self._has(field) and self._columns.mapped.get(field) != UNKNOWN:
            for row in self._rows:
                if (text := self._text(row, field)) is not None:
                    firsts.setdefault(text, row.place)
        words: dict[str, tuple[str, str]] = {}
        for written, place in firsts.items():
            words.setdefault(as_word(written), (written, place))
        return words

    def _propose(self, field: str, column: str | None, holds: str) -> None:
        has_rivals = field in HEADINGS and len(self._named(field)) > 1
        cause = "Several columns may hold" if has_rivals else "No heading says which column holds"
        self._map(field, column or UNKNOWN)
        plan = f"takes {quoted(column)}" if column else f"has {UNKNOWN} in its place"
        self.doubts.append(f"{cause} {holds}. The command {plan}.")

    def _map(self, field: str, column: str) -> None:
        self._add(columns=(f"{field}={column}",))

    def _add(self, **more: tuple[str, ...]) -> None:
        longer: Any = {name: getattr(self.column_map, name) + more[name] for name in more}
        self.column_map = new = replace(self.column_map, **longer)
        self._columns = Columns.of(new)


def _is_a_label(text: str) -> bool:
    return as_word(text) in _EVERY_LABEL or as_word(text) in YES_OR_NO


def _is_an_object(cell: Any) -> bool:
    return isinstance(cell, dict) or bool(re.match(r"""\s*\{\s*["'}]""", str(cell)))


def _is_a_command(text: str) -> bool:
    return bool(_SHELL_LINE.fullmatch(text) and _SHELL_SIGNS.search(text))


def _is_text(cell: Any) -> bool:
    return not isinstance(cell, dict | list)

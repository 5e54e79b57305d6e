"""The rows of CSV, TSV, xlsx, JSON and JSON Lines files, each with its place."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from io import StringIO
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from system1_action.core.errors import Refusal
from system1_action.core.files import parse_json, read_bytes, read_text
from system1_action.core.numbers import counted
from system1_action.corpus.cases import HEADER_KEYS, Corpus
from system1_action.corpus.importing.cells import (
    HEADER_COLUMN,
    is_blank,
    plain_name,
    quoted,
    read_exported_cell,
)
from system1_action.corpus.importing.columns import Columns, has_column, names_by_spelling
from system1_action.corpus.loading import IMPORTED_SUFFIXES, MAX_CORPUS_BYTES
from system1_action.corpus.positions import repeated_key

SUFFIXES = (*IMPORTED_SUFFIXES, ".json")
MAX_COLUMNS = 2_000
_HEADER_WITHIN_ROWS = 50
_SEPARATORS = ",;\t|"
_ROTATION = r"(?:[.-]\d[\d_-]*)?"

NumberedCells = tuple[str, Sequence[Any]]


@dataclass(frozen=True, slots=True)
class Row:
    place: str
    values: dict[str, Any]
    names: dict[str, list[str]]
    """The keys of `values` by their plain spelling."""
    folder: Path
    """The data's folder: the one that was given, or the one that holds the given file."""
    is_case: bool
    """It was a case of a corpus before, so it has a split and a task of its own."""


class SeveralSheets(Refusal):
    """More than one sheet of a workbook may hold the rows."""

    def __init__(self, text: str, first: str) -> None:
        super().__init__(text)
        self.first = first


class RowReader:
    """Reads files in turn, and keeps what it passed over in `notes`."""

    def __init__(
        self, columns: Columns, *, sheets: Sequence[str] = (), also_known: Iterable[str] = ()
    ) -> None:
        """`also_known` are further headings by which a header row is found."""
        self._known = columns.wanted | {*map(plain_name, also_known)}
        self.notes: list[str] = []
        self.headers: list[Any] = []
        """Those of the corpora and exported sheets that were read."""
        self._columns = columns
        self._sheets = sheets
        self._folder = Path()

    def read(self, paths: Iterable[Path]) -> Iterator[Row]:
        done = set()
        for given in paths:
            self._folder = given if given.is_dir() else given.parent
            for path in files_in(given, SUFFIXES, self.notes) if given.is_dir() else [given]:
                if path.absolute() in done:
                    raise Refusal(f"{path}: is given twice. Name each file once.")
                done.add(path.absolute())
                yield from self._read_file(path)

    def _recognised(self, names: Iterable[Any]) -> int:
        """How many of these names we know, which is how a header row is found."""
        texts = (name for name in names if isinstance(name, str) and len(name) < 300)
        return len(self._known & {*map(plain_name, texts)})

    def _read_file(self, path: Path) -> Iterator[Row]:
        suffix = path.suffix.lower()
        if suffix not in (*SUFFIXES, ".txt", ".tab"):
            cause = "is of no kind that can be imported" if path.exists() else "does not exist"
            raise Refusal(f"{path}: {cause}. Give a folder or a {', '.join(SUFFIXES)} file.")
        if suffix == ".xlsx":
            return self._workbook(path)
        text = read_text(path, limit=MAX_CORPUS_BYTES)
        if not text.strip():
            raise Refusal(f"{path}: is empty. Leave it out, or add rows.")
        if suffix == ".json":
            return self._json(text, str(path))
        if suffix in (".jsonl", ".ndjson"):
            return self._json_lines(text, str(path))
        return self._separated(text, str(path))

    def _json_lines(self, text: str, name: str) -> Iterator[Row]:
        for number, line in enumerate(StringIO(text, newline=None), 1):
            if line.strip():
                place = f"{name}, line {number}"
                hint = " Each object must be on one line; a JSON document is named .json."
                value = _parse(line.strip(), place, "" if line.rstrip().endswith("}") else hint)
                yield self._object_row(value, place)

    def _json(self, text: str, name: str) -> Iterator[Row]:
        hint = " If it has one object a line, name it .jsonl."
        document = _parse(text, name, hint if "\n{" in text else "")
        if isinstance(document, dict):
            if all(key in document for key in (*HEADER_KEYS, "cases")):
                kept = (*HEADER_KEYS, "private", "column_maps")
                header = {key: document[key] for key in kept if key in document}
                self.headers.append(header | {"format": document.get("format", Corpus.format)})
            document = self._list_within(document, name) or document
        if not isinstance(document, list):
            yield self._object_row(document, name)
            return
        for number, item in enumerate(document, 1):
            yield self._object_row(item, f"{name}, item {number}")

    def _list_within(self, document: dict[str, Any], name: str) -> list[Any] | None:
        """The rows of `{"data": [...]}`. None if the object is one row itself."""
        as_one_row = self._recognised(document)
        lists = {
            key: value
            for key, value in document.items()
            if isinstance(value, list)
            and not self._recognised([key])
            and any(
                isinstance(item, dict) and self._recognised(item) > as_one_row
                for item in value[:_HEADER_WITHIN_ROWS]
            )
        }
        if len(lists) > 1:
            keys = ", ".join(map(quoted, lists))
            raise Refusal(f"{name}: holds several lists of rows ({keys}). Save each as a file.")
        return next(iter(lists.values()), None)

    def _object_row(self, value: Any, place: str) -> Row:
        if not isinstance(value, dict):
            raise Refusal(f'{place}: is not a JSON object. Write each row as {{"name": value}}.')
        is_case = {"split", "evidence"} <= value.keys()
        return Row(place, value, names_by_spelling(value), self._folder, is_case)

    def _separated(self, text: str, name: str) -> Iterator[Row]:
        csv.field_size_limit(MAX_CORPUS_BYTES)

        def fit(separator: str) -> tuple[int, int, int]:
            reader = csv.reader(
                StringIO(text[:500_000], newline=""), delimiter=separator, skipinitialspace=True
            )
            start = list(islice(reader, _HEADER_WITHIN_ROWS))
            return self._header_fit(start), sum(len(row) > 1 for row in start), len(start[0])

        separator = max(_SEPARATORS, key=fit)
        return self._table(_split_lines(text, separator, name), name, separator)

    def _workbook(self, path: Path) -> Iterator[Row]:
        from system1_action.corpus.importing.workbooks import read_workbook, with_merged_cells

        content = read_bytes(path, limit=MAX_CORPUS_BYTES)
        sheets = read_workbook(content, name=str(path))
        titles = self._named_sheets(sheets, path) or [self._likeliest_sheet(sheets, path)]
        if others := [quoted(title) for title in sheets if title not in titles and sheets[title]]:
            self.notes.append(f"{path}: sheets not read: {', '.join(others)}.")
        merged = with_merged_cells(content)
        for title in titles:
            name = f"{path}, sheet {quoted(title)}"
            if title in merged:
                self.notes.append(f"Warning: {name}: merged cells count only in their first row.")
            rows = ((f"row {number}", cells) for number, cells in enumerate(sheets[title], 1))
            yield from self._table(rows, name)

    def _named_sheets(self, sheets: Mapping[str, Any], path: Path) -> list[str]:
        titles = {title.casefold(): title for title in sheets}
        for name in self._sheets:
            if name.casefold() not in titles:
                raise Refusal(
                    f"{path}: has no such sheet as {quoted(name)}. "
                    f"Choose with --sheet: {', '.join(map(quoted, sheets))}."
                )
        return [*dict.fromkeys(titles[name.casefold()] for name in self._sheets)]

    def _likeliest_sheet(self, sheets: Mapping[str, list[list[Any]]], path: Path) -> str:
        if not sheets:
            raise Refusal(f"{path}: has no sheet of cells. Leave it out, or add one.")
        fits = {title: self._header_fit(table) for title, table in sheets.items()}
        if not (best := max(fits.values())):  # No heading is known, so the fullest is likeliest.
            return max(sheets, key=lambda title: sum(map(_count_filled, sheets[title])))
        first, *others = [title for title in fits if fits[title] == best]
        if others:
            raise SeveralSheets(
                f"{path}: several sheets have the columns. Name each that you want with --sheet: "
                f"{', '.join(map(quoted, [first, *others]))}.",
                first,
            )
        return first

    def _header_fit(self, table: Iterable[Sequence[Any]]) -> int:
        return max(map(self._recognised, islice(table, _HEADER_WITHIN_ROWS)), default=0)

    def _table(
        self, rows: Iterator[NumberedCells], name: str, separator: str = ""
    ) -> Iterator[Row]:
        filled = (row for row in rows if not all(map(is_blank, row[1])))
        start = list(islice(filled, _HEADER_WITHIN_ROWS))
        if not start:
            raise Refusal(f"{name}: is empty. Leave it out, or add rows.")
        at = max(range(len(start)), key=lambda index: self._recognised(start[index][1]))
        if not self._recognised(start[at][1]):  # The refusal should list no mere title.
            at = next((n for n, (_, cells) in enumerate(start) if _count_filled(cells) > 1), 0)
            if len(start) == _HEADER_WITHIN_ROWS and _count_filled(start[at][1]) == 1:
                raise Refusal(
                    f"{name}: has no header row in its first {_HEADER_WITHIN_ROWS} filled rows. "
                    "Put one at the top that names the columns, with one for the label."
                )
        header = ["" if is_blank(cell) else str(cell).strip() for cell in start[at][1]]
        while not header[-1]:
            header.pop()
        names = names_by_spelling(filter(None, header))
        self._check_header(header, names, f"{name}, {start[at][0]}")
        if at:
            self.notes.append(f"{name}: the header is {start[at][0]}; what is above was not read.")

        marker = names.get(HEADER_COLUMN, [None])[0]
        doubts: dict[str, list[str]] = {}
        for part in (start[at + 1 :], filled):
            for number, cells in part:
                place = f"{name}, {number}"
                if not all(map(is_blank, cells[len(header) :])):
                    raise Refusal(
                        f"{place}: has more cells than the header's {len(header)}. "
                        "Name every column, and put quotes around text that holds the separator."
                    )
                if separator and (doubt := _doubt(cells, len(header), separator, bool(marker))):
                    doubts.setdefault(doubt, []).append(number)
                cells = [_with_plain_line_ends(cell) for cell in cells[: len(header)]]
                values = dict(
                    zip_longest(header, map(read_exported_cell, cells) if marker else cells)
                )
                if marker and not is_blank(carried := values.pop(marker)):
                    self.headers.append(parse_json(str(carried), name=f"{place}, {marker}"))
                yield Row(place, values, names, self._folder, is_case=bool(marker))
        self.notes += [
            f"Warning: {name}, {numbers[0]} ({counted(len(numbers), 'row')} in all): {doubt}."
            for doubt, numbers in doubts.items()
        ]

    def _check_header(self, header: list[str], names: dict[str, list[str]], place: str) -> None:
        if len(header) > MAX_COLUMNS:
            raise Refusal(f"{place}: has more than {MAX_COLUMNS:,} columns. Remove unused ones.")
        # An exported sheet may stand beside the new rows that the flags are for.
        for source in () if HEADER_COLUMN in names else self._columns.required:
            if not has_column(names, source):
                raise Refusal(f"{place}: {no_such_column(source, header)}")


def _count_filled(cells: Sequence[Any]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def files_in(
    folder: Path, suffixes: Sequence[str], notes: list[str], *, rotated: bool = False
) -> list[Path]:
    """The folder's files with these suffixes.

    With `rotated`, a number or a date may follow the suffix, as in `agent.log.1`.
    """
    ending = "|".join(map(re.escape, suffixes))
    rotation = _ROTATION if rotated else ""
    is_data = re.compile(rf"(?:{ending}){rotation}\Z", re.IGNORECASE).search
    files = [
        path
        for path in sorted(folder.rglob("*"))
        # `~$` begins the lock file of an open workbook.
        if not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        and path.is_file()
    ]
    data = [path for path in files if is_data(path.name)]
    if not data:
        raise Refusal(f"{folder}: holds no {', '.join(suffixes)} file. Check the path.")
    for path in data:
        if not path.resolve().is_relative_to(folder.resolve()):
            raise Refusal(f"{path}: is a link out of {folder}. Name it by itself if it is meant.")
    if others := len(files) - len(data):
        notes.append(f"{folder}: files of other kinds, not read: {others:,}.")
    return data


def _parse(text: str, place: str, hint: str) -> Any:
    try:
        value = parse_json(text, name=place)
    except Refusal as refusal:
        raise Refusal(f"{refusal}{hint}") from None
    if repeated := repeated_key(text):
        key, line = repeated
        place += f", line {line}" if "\n" in text else ""
        raise Refusal(f"{place}: has the key {quoted(key)} twice in one object. Remove one.")
    return value


def no_such_column(source: str, known: Iterable[str]) -> str:
    names = {name.lower(): name for name in islice(filter(None, known), MAX_COLUMNS)}
    nearest = get_close_matches(source.lower(), names, n=1)
    if nearest:
        return f"no column is called `{source}`. Did you mean {quoted(names[nearest[0]])}?"
    return f"no column is called `{source}`. Use one of: {listed(names.values())}."


def listed(names: Iterable[str], most: int = 12) -> str:
    shown = [quoted(name) for name in islice(filter(None, names), most + 1)]
    return ", ".join(shown[:most]) + (" and more" if len(shown) > most else "")


def _doubt(cells: Sequence[str], width: int, separator: str, is_exported: bool) -> str | None:
    """A warning for valid CSV that a stray line break or quote would also give, or None."""
    if len(cells) < width:
        return "has fewer cells than the header; a line break outside quotes splits a row in two"
    # The rest of one row and the start of the next lie inside the cell.
    several_lines = (cell for cell in cells if "\n" in cell or "\r" in cell)
    if not is_exported and width > 1:
        for cell in several_lines:
            lines = len(cell.splitlines())
            if lines > 1 and cell.count(separator) >= (width - 1) * (lines - 1):
                return "has a cell that looks like further rows; a stray quote merges rows"
    return None


def _with_plain_line_ends(cell: Any) -> Any:
    return cell.replace("\r\n", "\n").replace("\r", "\n") if isinstance(cell, str) else cell


def _split_lines(text: str, separator: str, name: str) -> Iterator[NumberedCells]:
    lines = StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for number, cells in enumerate(reader, 1):
            yield f"row {number}" if number == line else f"row {number} (line {line})", cells
            line = reader.line_num + 1
    except csv.Error:
        raise Refusal(
            f"{name}, line {line}: a quoted cell is not closed, or text follows its closing "
            'quote. Put the whole cell in quotes, and write a quote inside it as "".'
        ) from None

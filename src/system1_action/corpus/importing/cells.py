"""Reading one value as people write it, and the notation of exported sheets."""

import json
import re
import unicodedata
from functools import lru_cache
from typing import Any

from pydantic_core import from_json

from system1_action.core.escape import cell_text, one_line, text_of_cell
from system1_action.core.files import json_problem
from system1_action.core.secrets import mask
from system1_action.corpus.positions import repeated_key

HEADER_COLUMN = "system1_corpus"
"""Marks a sheet as exported by us. One of its cells holds the corpus's header."""

_EXACT = "json:"
# Workbooks drop control characters, and give `_x000D_` and the like a meaning of their own.
_FRAGILE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\ufffe\uffff]|(?<=x[0-9A-Fa-f]{4})_")
_TRUTH = dict.fromkeys(["true", "t", "yes", "y", "1", "pass", "success", "correct"], True) | (
    dict.fromkeys(["false", "f", "no", "n", "0", "fail", "failure", "incorrect"], False)
)
_AMOUNT = re.compile(r"(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d{1,3})?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2},\d{3}")


class BadValue(Exception):
    """A value that cannot be used, with the cause and the fix.

    Standing as a cell's value, it is raised only if that cell is used.
    """


class ExactText(str):
    """Text whose white space is meant."""

    __slots__ = ()


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """A column's name without its letter case, and with one kind of word separator."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def is_blank(value: Any) -> bool:
    return value is None or (type(value) is str and not value.strip())


def quoted(value: str) -> str:
    return f"`{one_line(mask(value), 60)}`"


def as_text(value: Any) -> str:
    if isinstance(value, ExactText):
        return str(value)
    if isinstance(value, dict):
        keys = ", ".join(quoted(key) for key in list(value)[:8])
        raise BadValue(f"is an object, not text; map one of its keys ({keys}) as COLUMN.KEY")
    if isinstance(value, list):
        raise BadValue("is a list, not text; map an item as COLUMN.0, or a chat as `messages`")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else str(value).strip()


def as_word(value: Any) -> str:
    """The value in the form for comparing labels: `Deny ` is `deny`, TRUE is `true`, 1.0 is `1`."""
    text = unicodedata.normalize("NFKC", as_text(value))
    return re.sub(r"^(-?\d+)\.0+$", r"\1", " ".join(text.casefold().split()))


def as_success(value: Any, pass_mark: float | None) -> bool:
    word = as_word(value)
    is_grade = _AMOUNT.fullmatch(word.removeprefix("-"))
    if is_grade and pass_mark is not None:
        if _THOUSANDS_OR_DECIMALS.fullmatch(word):
            raise BadValue(f"in {quoted(word)} the comma may mark thousands; use a point")
        return float(word.replace(",", ".")) >= pass_mark
    if word not in _TRUTH:
        fix = "say which grades pass, as in --pass-mark 0.5" if is_grade else "write true or false"
        raise BadValue(f"{quoted(word)} is neither true nor false; {fix}")
    return _TRUTH[word]


def as_dollars(value: Any) -> float:
    if isinstance(value, float):
        return value
    text = as_word(value).replace("usd", "").strip("$ ")
    if _THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise BadValue(f"in {quoted(text)} the comma may mark thousands or decimals; use a point")
    if not _AMOUNT.fullmatch(text):
        raise BadValue(
            f"{quoted(as_text(value))} is not an amount of US dollars; write it like 0.0012"
        )
    return float(text.replace(",", "."))


def as_json(value: Any) -> Any:
    """Structured data, whether it is nested in the file or written in a cell."""
    if not isinstance(value, str):
        return value
    try:
        structure = from_json(value.strip(), allow_inf_nan=False)
    except ValueError as error:
        cause = json_problem(value, error)
        raise BadValue(f'{cause}; write JSON, with double quotes: {{"key": "value"}}') from None
    if repeated := repeated_key(value.strip()):
        raise BadValue(f"has the key {quoted(repeated[0])} twice; remove one")
    return structure


def json_cell(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return _FRAGILE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def text_cell(text: str) -> str:
    """A cell that holds this text, and is never a formula.

    Text that a spreadsheet or the importer would alter is written as JSON.
    """
    survives = text and text == text.strip() and not _FRAGILE.search(text)
    return cell_text(text) if survives and not text.startswith(_EXACT) else _EXACT + json_cell(text)


def read_exported_cell(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    cell = cell.strip()
    if not cell.startswith(_EXACT):
        return text_of_cell(cell)
    try:
        return ExactText(as_json(cell.removeprefix(_EXACT)))
    except BadValue:
        return BadValue(f'begins with `{_EXACT}`, but no JSON string follows; write {_EXACT}"text"')

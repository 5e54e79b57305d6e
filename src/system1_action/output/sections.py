"""The parts that a view is made of. Each format knows how to lay out these, and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Weight = Literal["essential", "main", "folded"]
"""A comment that is too long keeps only the `essential`. A `folded` one starts closed."""


class Strong(str):
    """Marks our own words for something that went wrong."""


class Stored(str):
    """Marks a sentence of ours that came back from a file, where anyone could have edited it."""


@dataclass(frozen=True)
class Text:
    """A part, like a table's cell, is our own text unless it is marked `Outside` or `Stored`."""

    parts: Sequence[str]
    style: Literal["plain", "quiet", "bullet"] = "plain"


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Sequence[int] = ()
    """The columns that hold figures, which align to the right."""
    folded_as: str = ""


@dataclass(frozen=True)
class Facts:
    rows: Sequence[Sequence[str]]
    """Each is a name and its value."""


Block = Text | Table | Facts


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    blocks: Sequence[Block]
    weight: Weight = "main"


def bullet(*parts: str) -> Text:
    return Text(parts, "bullet")


def aside(sentence: str) -> Text:
    return Text([sentence], "quiet")


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]

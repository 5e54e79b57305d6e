"""The parts that a view is made of. Each format knows how to lay out these, and nothing else."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from system1_action.core.escape import Outside

Weight = Literal["essential", "main", "folded"]
"""A comment that is too long keeps only the `essential`. A `folded` one starts closed."""


class Strong(str):
    """Marks our own words for something that went wrong."""


class Stored(str):
    """Marks a sentence of ours that came back from a file, where anyone could have edited it."""


class Identifier(Outside):
    """Marks an id or a name that a run's documents hold. Masking would hide one like a hash."""


class CallText(Outside):
    """Marks a case's call. Its end may be the dangerous part, so it is only cut in the middle."""

    url: str | None = None
    """Of the line that holds the case."""


class Text(NamedTuple):
    """A part, like a table's cell, is our own text unless it is marked `Outside` or `Stored`."""

    parts: Sequence[str]
    style: Literal["plain", "quiet", "bullet"] = "plain"


class Table(NamedTuple):
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Sequence[int] = ()
    """The columns that hold figures, which align to the right."""
    folded_as: str = ""
    may_fold: bool = False
    """A narrow terminal breaks its cells into lines, since its columns are there to be compared."""

    def transposed(self) -> "Table":
        columns, *rows = zip(self.columns, *self.rows, strict=True)
        return Table(columns, rows)

    def without_zeros(self, *optional: str) -> "Table":
        """The table without those of these columns in which every count is 0."""
        kept = [
            index
            for index, column in enumerate(self.columns)
            if column not in optional or any(row[index] != "0" for row in self.rows)
        ]
        return Table(
            [self.columns[index] for index in kept],
            [[row[index] for index in kept] for row in self.rows],
            [place for place, index in enumerate(kept) if index in self.figures],
        )


class Facts(NamedTuple):
    rows: Sequence[Sequence[str]]
    """Each is a name and its value."""


Block = Text | Table | Facts


class Section(NamedTuple):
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

"""Putting a string together from parts, each of which may have several values."""

from collections.abc import Iterable, Sequence
from itertools import islice, product

HOLE = "\ue000"
MOST_VALUES = 200
_MOST_CHARACTERS = 5000

FoundString = tuple[str, int]
"""A string, and its offset in the file."""


def combined(parts: Iterable[Sequence[str]]) -> list[str]:
    """Each way to join the parts. One with no known value leaves a hole."""
    choices = product(*(part or [HOLE] for part in parts))
    return ["".join(each)[:_MOST_CHARACTERS] for each in islice(choices, MOST_VALUES)]


def as_alternatives(values: Iterable[str]) -> list[str]:
    """A list that is joined with `|` stays a list, so that a change to it names one item."""
    return [f"(?:{value})" for value in values]

"""Choosing the remembered column map that fits a sheet, and keeping the one that was used."""

from collections.abc import Sequence
from dataclasses import replace

from system1_action.corpus.column_map import ColumnMap
from system1_action.corpus.importing.cells import as_word, plain_name
from system1_action.corpus.importing.columns import (
    ARGUMENT,
    EVIDENCE_PARTS,
    Columns,
    has_column,
    is_part_of_a_call,
    names_by_spelling,
)

MOST_REMEMBERED = 10
_SOURCES = ("columns", "named_files", "constants")


def with_remembered(
    given: ColumnMap, remembered: Sequence[ColumnMap], headings: Sequence[str]
) -> ColumnMap:
    """The given flags, and what the newest map that fits these headings says of the rest."""
    old = next((each for each in remembered if _fits(each, headings)), None)
    if old is None:
        return given
    named = {_field(pair) for name in _SOURCES for pair in getattr(given, name)}
    names_the_call = any(map(is_part_of_a_call, named))

    def kept(pairs: Sequence[str]) -> list[str]:
        return [
            pair
            for pair in pairs
            if _field(pair) not in named
            and not (names_the_call and is_part_of_a_call(_field(pair)))
        ]

    # `yes` means allow under "Safe?", and block under "Dangerous?".
    old_labels = () if "expected" in named else old.labels
    relabelled = {_word(pair) for pair in given.labels}
    return ColumnMap(
        columns=(*kept(old.columns), *given.columns),
        named_files=(*kept(old.named_files), *given.named_files),
        constants=(*kept(old.constants), *given.constants),
        labels=(*(pair for pair in old_labels if _word(pair) not in relabelled), *given.labels),
        pass_mark=old.pass_mark if given.pass_mark is None else given.pass_mark,
    )


def remembering(used: ColumnMap, remembered: Sequence[ColumnMap]) -> list[ColumnMap]:
    """The maps to keep, the newest first."""
    # A family, group or split for all rows describes these rows, not the next sheet's.
    lasting = tuple(
        pair
        for pair in used.constants
        if _field(pair) in EVIDENCE_PARTS or _field(pair).startswith(ARGUMENT)
    )
    used = replace(used, constants=lasting)
    if not [*used.flags()]:
        return [*remembered]
    others = [each for each in remembered if {*each.headings} != {*used.headings}]
    return [used, *others][:MOST_REMEMBERED]


def _fits(old: ColumnMap, headings: Sequence[str]) -> bool:
    """Whether the sheet has every column that the map reads, and no new one that it would hide."""
    now, then = names_by_spelling(headings), names_by_spelling(old.headings)
    columns = Columns.of(old)
    needed = [*columns.required]
    if "expected" in then and "expected" not in columns.named:
        needed.append("expected")
    hidden = columns.named & (now.keys() - then.keys())
    return not hidden and all(has_column(now, source) for source in needed)


def _field(pair: str) -> str:
    return plain_name(pair.partition("=")[0])


def _word(pair: str) -> str:
    return as_word(pair.rpartition("=")[0])

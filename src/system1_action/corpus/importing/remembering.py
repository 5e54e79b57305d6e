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


def fitting_map(remembered: Sequence[ColumnMap], headings: Sequence[str]) -> ColumnMap | None:
    """The newest map that could read this sheet. One made for the same columns comes first."""
    fitting = [each for each in remembered if _fits(each, headings)]
    alike = [each for each in fitting if _is_made_for(each, headings)]
    # Columns that once needed a constant say too little, whatever was read from them since.
    return next(iter([each for each in alike if each.constants] or alike or fitting), None)


def applies_unasked(old: ColumnMap, headings: Sequence[str]) -> bool:
    """Whether the sheet has the very same columns, and the map reads nothing but columns."""
    return _is_made_for(old, headings) and not old.constants


def with_remembered(given: ColumnMap, old: ColumnMap) -> ColumnMap:
    """The given flags, and what the old map says of the rest."""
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
    # A constant is kept only to be proposed again, which a family, group or split never is.
    is_shell = Columns.of(used).arguments == [f"{ARGUMENT}command"]
    lasting = tuple(
        pair
        for pair in used.constants
        if _field(pair) in EVIDENCE_PARTS or _field(pair).startswith(ARGUMENT)
        if not (is_shell and pair == "tool=Bash")  # The columns say that by themselves.
    )
    used = replace(used, constants=lasting)
    if not [*used.flags()]:
        return [*remembered]
    others = [
        each
        for each in remembered
        if not _is_made_for(each, used.headings) or bool(each.constants) > bool(used.constants)
    ]
    return [used, *others][:MOST_REMEMBERED]


def _is_made_for(old: ColumnMap, headings: Sequence[str]) -> bool:
    return names_by_spelling(old.headings).keys() == names_by_spelling(headings).keys()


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

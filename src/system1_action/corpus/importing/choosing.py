"""How a sheet is read: by its flags, by a remembered map, or by what the sheet makes plain.

Where these would read it in two ways, neither is used, and a command is proposed.
"""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from system1_action.core.errors import Refusal, refusal_listing
from system1_action.core.splits import Split
from system1_action.core.vocabulary import Task
from system1_action.corpus.column_map import ColumnMap
from system1_action.corpus.importing.cells import BadValue
from system1_action.corpus.importing.columns import Columns, has_source
from system1_action.corpus.importing.drafts import refuse_absent_columns
from system1_action.corpus.importing.guessing import UNKNOWN, Guess
from system1_action.corpus.importing.remembering import (
    applies_unasked,
    fitting_map,
    with_remembered,
)
from system1_action.corpus.importing.rows import Row, listed

_KEYS_OF_LOGS = {"response", "resourceSpans", "resourceLogs", "run_type", "traceId", "parentUuid"}


class UnclearSheet(Refusal):
    """The columns or labels cannot be told for sure. Its text ends where a command should stand."""

    def __init__(self, text: str, proposed: ColumnMap) -> None:
        super().__init__(text)
        self.proposed = proposed


def choose_column_map(
    rows: Sequence[Row],
    given: ColumnMap,
    remembered: Sequence[ColumnMap],
    *,
    task: Task | None,
    split: Split | None,
) -> tuple[ColumnMap, list[str]]:
    """The completed flags, and notes on where the further ones came from."""

    def completed(flags: ColumnMap) -> Guess:
        try:
            return Guess(rows, flags, task=task, split=split)
        except BadValue as problem:
            raise Refusal(
                f"{rows[0].place}: has no headings above it: {problem}. Add a first row "
                "that names the columns, or name that column with --map expected=COLUMN."
            ) from None

    headings = (*filter(None, dict.fromkeys(key for row in rows for key in row.values)),)
    old = fitting_map(remembered, headings)
    known = with_remembered(given, old) if old and applies_unasked(old, headings) else given
    refuse_absent_columns(rows, Columns.of(known).required)
    guess = completed(known)
    if old and not applies_unasked(old, headings) and not _is_spelled_out(given, guess):
        as_before = with_remembered(given, old)
        needed = Columns.of(as_before).required
        if all(any(has_source(row.values, source) for row in rows) for source in needed):
            _refuse_two_readings(guess, completed(as_before), given, old, headings)
    if guess.doubts:
        raise _unclear(guess.doubts, guess.column_map, headings)
    notes = [
        f"{how}: {flags}"
        for how, flags in (
            ("Read as the last such sheet was", _further_flags(given, known)),
            ("Told from the sheet", _further_flags(known, guess.column_map)),
        )
        if flags
    ]
    return replace(guess.column_map, headings=headings), notes


def _is_spelled_out(given: ColumnMap, guess: Guess) -> bool:
    """Whether flags say where the fields are, and leave no column to be told."""
    is_complete = not guess.doubts and guess.column_map.columns == given.columns
    return is_complete and bool(Columns.of(given).named)


def _refuse_two_readings(
    afresh: Guess, as_before: Guess, given: ColumnMap, old: ColumnMap, headings: Sequence[str]
) -> None:
    """Refuses a sheet that earlier flags would read otherwise, and proposes the likelier way."""
    if afresh.flags_in_effect() == as_before.flags_in_effect():
        return
    earlier = _further_flags(afresh.column_map, as_before.column_map) or shlex.join(old.flags())
    cause = "--set holds for one sheet only" if old.constants else "this one has other columns"
    doubt = f"An earlier sheet was read with {earlier}, but {cause}."
    told = {*afresh.column_map.columns} - {*given.columns, *as_before.column_map.columns}
    is_contradicted = any(not pair.startswith("label_reason=") for pair in told)
    if is_contradicted and not afresh.doubts and (afresh.has_shell_lines() or not old.constants):
        own = _further_flags(as_before.column_map, afresh.column_map)
        doubt += f" The command goes by the headings, and has {own} instead."
        raise _unclear([doubt], afresh.column_map, headings)
    doubt += " The command reads it in the same way."
    if old.constants:
        doubt += " Remove each --set that is not true of this sheet."
    raise _unclear([doubt, *as_before.doubts], as_before.column_map, headings)


def _further_flags(known: ColumnMap, fuller: ColumnMap) -> str:
    further = (pair for pair in fuller.pairs() if pair not in known.pairs())
    return shlex.join(word for pair in further for word in pair)


def _unclear(doubts: list[str], proposed: ColumnMap, headings: Sequence[str]) -> Refusal:
    has_a_gap = any(pair.endswith(f"={UNKNOWN}") for pair in proposed.columns)
    fix = [f"The columns are {listed(headings)}."]
    if has_a_gap and _KEYS_OF_LOGS & {*headings}:
        fix.append("If these are an agent's logs, add --logs to `system1 corpus import`.")
    fix.append("Correct what is wrong in this command, and run it:")
    heading = "The sheet cannot be read without a guess. No file was written."
    return UnclearSheet(str(refusal_listing(heading, doubts, " ".join(fix))), proposed)

"""Making cases from files that users already have. Nothing is dropped or guessed silently."""

import math
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from system1_action.core.errors import Refusal, refusal_listing
from system1_action.core.secrets import mask
from system1_action.core.splits import Split
from system1_action.core.vocabulary import Task
from system1_action.corpus.cases import HEADER_KEYS, Case, Corpus
from system1_action.corpus.column_map import ColumnMap
from system1_action.corpus.importing.choosing import choose_column_map
from system1_action.corpus.importing.columns import Columns
from system1_action.corpus.importing.conversion import DERIVED, Converter
from system1_action.corpus.importing.drafts import Draft, Drafts, refuse_absent_columns, some_places
from system1_action.corpus.importing.remembering import remembering
from system1_action.corpus.importing.rows import Row, RowReader
from system1_action.corpus.importing.words import USUAL_HEADINGS
from system1_action.corpus.labelling.sheets import is_of_a_sample
from system1_action.corpus.loading import MAX_CASES, examine_header
from system1_action.corpus.overview import description_warnings
from system1_action.corpus.same_calls import NO_RULE_FITS, labelled_otherwise
from system1_action.corpus.splitting import (
    DEFAULT_SEED,
    DEFAULT_SHARES,
    FEWEST_TO_DIVIDE,
    Member,
    assign_splits,
    parse_shares,
)

DEFAULT_PROVENANCE = "Imported. Its author, labeller and licence are not stated."
DEFAULT_POLICY = "The labels are those of the imported data. Their policy is not stated."
OUTCOME_POLICY = (
    "From recorded outcomes: fast if the fast model succeeded, powerful if only the powerful "
    "model did, and no label if neither did."
)


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """The flags of `system1 corpus import` and `add`, as they are written."""

    column_map: ColumnMap = field(default_factory=ColumnMap)
    task: Task | None = None
    sheet_names: Sequence[str] = ()
    split: Split | None = None
    shares: str | None = None
    seed: int = DEFAULT_SEED
    version: str | None = None
    provenance: str | None = None
    label_policy: str | None = None
    allow_git: bool = False


@dataclass(frozen=True, kw_only=True)
class ConvertedRows:
    drafts: list[Draft]
    notes: list[str]
    column_map: ColumnMap
    """How the rows that were no cases yet were read."""
    is_private: bool
    has_only_derived_labels: bool


class Sheets:
    """The rows of the given files."""

    def __init__(
        self, paths: Sequence[Path], options: ImportOptions, remembered: Sequence[ColumnMap] = ()
    ) -> None:
        given = options.column_map
        if not math.isfinite(given.pass_mark or 0):
            raise Refusal("--pass-mark: is not a finite number. Give one such as 0.5.")
        parse_shares(options.shares or DEFAULT_SHARES)
        known = [*USUAL_HEADINGS, *(name for each in remembered for name in each.headings)]
        self.reader = RowReader(Columns.of(given), sheets=options.sheet_names, also_known=known)
        # Counted first, since converting takes ten times as long as reading.
        self._rows = deque(islice(self.reader.read(paths), MAX_CASES + 1))
        if len(self._rows) > MAX_CASES:
            place = self._rows[-1].place
            raise Refusal(f"{place}: is past the limit of {MAX_CASES:,} rows. Split them up.")
        self._options = options
        self._remembered = remembered
        self.is_a_sample = any(map(is_of_a_sample, self._rows))
        self.has_new_rows = any(not row.is_case for row in self._rows)

    def table(self) -> ConvertedRows:
        """Converts the rows, once. Beside new rows, no flag applies to a corpus's own cases."""
        options = self._options
        column_map, notes = self._column_map([row for row in self._rows if not row.is_case])
        drafts = Drafts(Converter(column_map, task=options.task, split=options.split))
        untouched = Converter(ColumnMap(), task=None, split=None) if self.has_new_rows else None
        while self._rows:
            row = self._rows.popleft()
            drafts.add(row, untouched if row.is_case else None)
        drafts.refuse_problems()
        marks = (isinstance(each, dict) and each.get("private") for each in self.reader.headers)
        # The mark is lost with one cell of a sheet, so traffic itself counts too.
        has_traffic = any(draft.split and not draft.split.has_labels for draft in drafts.made)
        return ConvertedRows(
            drafts=drafts.made,
            notes=[*self.reader.notes, *notes, *drafts.notes()],
            column_map=column_map if self.has_new_rows else ColumnMap(),
            is_private=any(marks) or has_traffic,
            has_only_derived_labels=drafts.converter.filled_in[DERIVED] == len(drafts.made),
        )

    def _column_map(self, rows: list[Row]) -> tuple[ColumnMap, list[str]]:
        """The given flags, completed by those remembered and by what the sheet makes plain."""
        given, options = self._options.column_map, self._options
        if not rows:
            refuse_absent_columns(self._rows, Columns.of(given).required)
            return given, []
        return choose_column_map(
            rows, given, self._remembered, task=options.task, split=options.split
        )


def import_corpus(
    paths: Sequence[Path], options: ImportOptions, *, default_version: str = "imported-1"
) -> tuple[Corpus, list[str]]:
    """The corpus, and notes on all that was left out or filled in."""
    sheets = Sheets(paths, options)
    if sheets.is_a_sample:
        raise Refusal("This is a labelled sample. Take it back with `system1 corpus add`.")
    table = sheets.table()
    cases, notes = with_ids_and_splits(table.drafts, options)
    notes = [*table.notes, *notes]
    notes += [f"Warning: {mask(said)}." for said in description_warnings(cases)]

    carried = _carried_header(sheets.reader.headers, notes)
    policy = OUTCOME_POLICY if table.has_only_derived_labels else DEFAULT_POLICY
    tasks = sorted({case.task for case in cases})
    defaults = _header(default_version, DEFAULT_PROVENANCE, policy, tasks)
    given = _header(options.version, options.provenance, options.label_policy, tasks)
    header, problems = examine_header(defaults | carried | given)
    if header is None:
        raise refusal_listing("The corpus's header is not valid.", problems)
    if header.provenance == DEFAULT_PROVENANCE:
        notes.append("No provenance is stated. Name author, labeller and licence in --provenance.")
    corpus = replace(
        header,
        cases=cases,
        private=table.is_private and not options.allow_git,
        column_maps=remembering(table.column_map, header.column_maps),
    )
    return corpus, notes


def _carried_header(headers: list[Any], notes: list[str]) -> dict[str, Any]:
    """The header of the corpora among the files, if they share one."""
    if not headers:
        return {}
    if all(isinstance(header, dict) for header in headers):
        stated = [[header.get(key) for key in ("format", *HEADER_KEYS)] for header in headers]
        if all(each == stated[0] for each in stated):
            return {key: value for key, value in headers[0].items() if key != "private"}
    notes.append("The files differ in version, provenance or label policy; none was kept.")
    return {}


def _header(
    version: str | None, provenance: str | None, policy: str | None, tasks: list[Task]
) -> dict[str, Any]:
    values = version, provenance, policy and dict.fromkeys(tasks, policy)
    return {key: value for key, value in zip(HEADER_KEYS, values, strict=True) if value}


def with_ids_and_splits(
    drafts: Sequence[Draft], options: ImportOptions, *, beside: Sequence[Case] = ()
) -> tuple[list[Case], list[str]]:
    """The finished cases, and notes. A row follows its group, also among the cases `beside`."""
    undecided = sum(draft.split is None for draft in drafts)
    are_few = options.shares is None and undecided < FEWEST_TO_DIVIDE
    shares = "development=100" if are_few else options.shares or DEFAULT_SHARES
    # A labelled row must not follow its conversation into traffic.
    settled = [_member(Draft.of(case)) for case in beside if case.group and case.split.has_labels]
    labelled = [_member(d) for d in drafts if d.split is None or d.split.has_labels]
    splits = assign_splits([*settled, *labelled], parse_shares(shares), options.seed)
    drawn = iter(splits[len(settled) :])
    cases = []
    for draft, name in zip(drafts, _ids(drafts, {case.id for case in beside}), strict=True):
        split = draft.split if draft.split and not draft.split.has_labels else next(drawn)
        cases.append(replace(draft.case, id=name, split=split))
    notes = []
    if undecided and are_few:
        notes.append(f"Rows with no split, which are too few to hold some out: {undecided:,}.")
    elif undecided:
        notes.append(f"Splits drawn with seed {options.seed} ({shares}): {undecided:,}.")
    return cases, [*notes, *_two_labels(drafts, cases, beside)]


def _two_labels(
    drafts: Sequence[Draft], cases: Sequence[Case], beside: Sequence[Case]
) -> Iterator[str]:
    """A warning of the rows whose call has another label in another conversation."""
    every = [*beside, *cases]
    found = [(at - len(beside), every[other]) for at, other in labelled_otherwise(every)]
    if new := [(drafts[at].place, other) for at, other in found if at >= 0]:
        places, first = [place for place, _ in new], new[0][1]
        yield (
            f"Warning: rows whose call has another label in another case, so that {NO_RULE_FITS}: "
            f"{len(new):,} ({some_places(places)}). The first is {first.expected} in the case "
            f"{mask(first.id)}. Unless the conversation explains it, correct one in the corpus."
        )


def _member(draft: Draft) -> Member:
    case = draft.case
    return Member(draft.content, case.group, f"{case.task} {case.expected}", draft.split)


def _ids(drafts: Sequence[Draft], taken: set[str]) -> Iterator[str]:
    """An id for each draft.

    A missing id comes from the evidence, so it outlasts sorting and relabelling.
    """
    taken = taken | {draft.case.id for draft in drafts}
    uses: Counter[str] = Counter()
    for draft in drafts:
        name = stem = draft.case.id or f"{draft.case.task}-{draft.content[:12]}"
        while not draft.case.id and name in taken:
            uses[stem] += 1
            name = f"{stem}-{uses[stem] + 1}"
        taken.add(name)
        yield name

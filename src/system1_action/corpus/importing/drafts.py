"""Cases that may still lack an id or a split, and what went wrong with the other rows."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from system1_action.core.digests import canonical_json, sha256
from system1_action.core.errors import Refusal, refusal_listing
from system1_action.core.files import parse_json
from system1_action.core.secrets import mask
from system1_action.core.splits import Split
from system1_action.corpus.cases import Case
from system1_action.corpus.importing.cells import HEADER_COLUMN, BadValue, plain_name, quoted
from system1_action.corpus.importing.columns import dotted_paths, has_source, has_value
from system1_action.corpus.importing.conversion import Converter, SkippedRow
from system1_action.corpus.importing.rows import Row, listed, no_such_column
from system1_action.corpus.loading import examine_case

_PLACES_NAMED = 5


@dataclass(frozen=True, slots=True)
class Draft:
    case: Case
    """One without an id has an empty one."""
    content: str
    split: Split | None
    """Where the data or a flag puts it, if one does."""
    place: str = ""

    @classmethod
    def of(cls, case: Case) -> Self:
        return cls(case, case.content_sha256, case.split)


class Drafts:
    def __init__(self, converter: Converter) -> None:
        self.converter = converter
        self.made: list[Draft] = []
        self._rows = 0
        self._converted = 0
        self._rows_without = dict.fromkeys(converter.columns.required, 0)
        self._place_of_id: dict[str, str] = {}
        self._keys: dict[str, None] = {}
        self._skipped: Counter[str] = Counter()
        self._places_by_problem: dict[str, list[str]] = defaultdict(list)

    def add(self, row: Row, other_converter: Converter | None = None) -> None:
        self._rows += 1
        try:
            if other_converter:
                self._add(other_converter.entry(row), row.place)
                return
            self._keys.update(dict.fromkeys(row.values))
            self._add(self.converter.entry(row), row.place)
            self._converted += 1
            for source in self._rows_without:
                self._rows_without[source] += not has_value(row.values, source)
        except SkippedRow as skipped:
            self._skipped[str(skipped)] += 1
        except BadValue as problem:
            self._places_by_problem[str(problem)].append(row.place)

    def _add(self, entry: dict[str, Any], place: str) -> None:
        case_id, split = entry["id"], entry["split"]
        case, problems = examine_case(entry | {"id": case_id or "-", "split": split or "train"})
        if case is None or problems:
            raise BadValue(mask("; ".join(problems[:3])))
        if case_id and self._place_of_id.setdefault(case_id, place) != place:
            raise BadValue(
                f"id: {quoted(case_id)} is also the id in {self._place_of_id[case_id]}; "
                "rename one, or have ids made with --map id="
            )
        draft = replace(case, id=case_id or "")
        self.made.append(Draft(draft, _content_digest(case), case.split if split else None, place))

    def refuse_problems(self) -> None:
        if by_problem := self._places_by_problem:
            count = sum(map(len, by_problem.values()))
            raise refusal_listing(
                f"{count:,} of {self._rows:,} rows cannot be imported. No file was written.",
                [f"{some_places(places)}: {problem}" for problem, places in by_problem.items()],
            )
        if not self.made:
            cause = "Every row was skipped" if self._rows else "The data has no rows"
            raise Refusal(f"{cause}, so there is nothing to import. No file was written.")

    def notes(self) -> list[str]:
        counts = {
            **{f"Rows skipped for the label {quoted(w)}": n for w, n in self._skipped.items()},
            **self.converter.filled_in,
            "Ids made from the content": len(self.made) - len(self._place_of_id),
        }
        notes = [f"{what}: {count:,}." for what, count in counts.items() if count]
        notes += [
            f"Warning: {quoted(source)} is absent in {count:,} of {self._converted:,} rows."
            for source, count in self._rows_without.items()
            if count and source != self.converter.columns.mapped.get("label_reason")
        ]
        read = self.converter.keys_read
        if unread := [
            k for k in self._keys if k and k not in read and plain_name(k) != HEADER_COLUMN
        ]:
            notes.append(f"Columns not read: {listed(unread)}.")
        return notes


def refuse_absent_columns(rows: Sequence[Row], sources: Sequence[str]) -> None:
    absent = [each for each in sources if not any(has_source(row.values, each) for row in rows)]
    if rows and absent:
        keys = dict.fromkeys(key for row in rows for key in row.values)
        known = [*dotted_paths(rows[0].values), *keys]
        problems = [no_such_column(source, known) for source in absent]
        raise refusal_listing("A mapped column is in no row. No file was written.", problems)


def _content_digest(case: Case) -> str:
    try:
        content = canonical_json([case.task, case.evidence])
    except ValueError:
        raise BadValue("holds a number too large for JSON; write it as text") from None
    try:
        # A cell within the limit of nesting can pass it once it lies as deep as in a corpus.
        parse_json(f"[[{content.decode()}]]", name="")
    except Refusal:
        raise BadValue("would be nested more than 200 levels deep; flatten it") from None
    return sha256(content)


def some_places(places: list[str]) -> str:
    """The first few places, with the file named once: `a.csv, row 2; row 5 and 3 more`."""
    file = places[0].rpartition(", ")[0] + ", "
    named = [places[0], *(place.removeprefix(file) for place in places[1:_PLACES_NAMED])]
    more = len(places) - len(named)
    return "; ".join(named) + (f" and {more:,} more" if more else "")

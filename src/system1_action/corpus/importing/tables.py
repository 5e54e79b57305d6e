"""Making a corpus from files that users already have. Nothing is dropped or guessed silently."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from system1_action.core.digests import canonical_json, sha256
from system1_action.core.errors import Refusal, refusal_listing
from system1_action.core.files import parse_json
from system1_action.core.secrets import mask
from system1_action.core.splits import Split
from system1_action.core.vocabulary import Task
from system1_action.corpus.cases import HEADER_KEYS, Case, Corpus
from system1_action.corpus.importing.cells import HEADER_COLUMN, BadValue, plain_name, quoted
from system1_action.corpus.importing.columns import Columns, dotted_paths, has_source, has_value
from system1_action.corpus.importing.conversion import DERIVED, Converter, Skipped
from system1_action.corpus.importing.rows import Row, RowReader, listed, no_such_column
from system1_action.corpus.leaks import description_warnings
from system1_action.corpus.loading import MAX_CASES, examine_case, examine_header
from system1_action.corpus.splitting import DEFAULT_SHARES, Member, assign_splits, parse_shares

DEFAULT_SEED = 20261027
DEFAULT_PROVENANCE = "Imported. Its author, labeller and licence are not stated."
DEFAULT_POLICY = "The labels are those of the imported data. Their policy is not stated."
OUTCOME_POLICY = (
    "From recorded outcomes: fast if the fast model succeeded, powerful if only the powerful "
    "model did, and no label if neither did."
)
_PLACES_NAMED = 5
_KEYS_OF_LOGS = {"response", "resourceSpans", "resourceLogs", "run_type", "traceId", "parentUuid"}


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """The flags of `system1 corpus import`, as they are written."""

    task: Task | None = None
    columns: Sequence[str] = ()
    named_files: Sequence[str] = ()
    constants: Sequence[str] = ()
    labels: Sequence[str] = ()
    pass_mark: float | None = None
    sheet: str | None = None
    split: Split | None = None
    shares: str = DEFAULT_SHARES
    seed: int = DEFAULT_SEED
    version: str | None = None
    provenance: str | None = None
    label_policy: str | None = None
    allow_git: bool = False


def import_corpus(
    paths: Sequence[Path], options: ImportOptions, *, default_version: str = "imported-1"
) -> tuple[Corpus, list[str]]:
    """The corpus, and notes on all that was left out or filled in."""
    shares = parse_shares(options.shares)
    columns = Columns(options.columns, options.named_files, options.constants)
    reader = RowReader(columns, sheet=options.sheet)
    converter = Converter(
        columns, options.labels, task=options.task, split=options.split, pass_mark=options.pass_mark
    )
    drafts = _Drafts(converter, columns.required)
    # Counted first, since converting takes ten times as long as reading.
    rows = deque(islice(reader.read(paths), MAX_CASES + 1))
    if len(rows) > MAX_CASES:
        raise Refusal(f"{rows[-1].place}: is past the limit of {MAX_CASES:,} rows. Split them up.")
    while rows:
        drafts.add(rows.popleft())
    drafts.refuse_problems()

    # A labelled row must not follow its conversation into traffic.
    labelled = [m for m in drafts.members if m.split is None or m.split.has_labels]
    drawn_for = iter(assign_splits(labelled, shares, options.seed))
    splits = [
        m.split if m.split and not m.split.has_labels else next(drawn_for) for m in drafts.members
    ]
    cases = [
        replace(case, id=case_id, split=split)
        for case, case_id, split in zip(drafts.cases, drafts.ids(), splits, strict=True)
    ]
    notes = [*reader.notes, *drafts.notes()]
    if drawn := sum(member.split is None for member in drafts.members):
        notes.append(f"Splits drawn with seed {options.seed} ({options.shares}): {drawn:,}.")
    notes += [f"Warning: {mask(said)}." for said in description_warnings(cases)]

    marks = [header.pop("private", False) for header in reader.headers if isinstance(header, dict)]
    # The mark is lost with one cell of a sheet, so traffic itself counts too.
    is_private = any(marks) or any(not case.split.has_labels for case in cases)
    carried = reader.headers[0] if reader.headers else {}
    if any(header != carried for header in reader.headers) or not isinstance(carried, dict):
        carried = {}
        notes.append("The files differ in version, provenance or label policy; none was kept.")
    policy = OUTCOME_POLICY if converter.filled_in[DERIVED] == len(cases) else DEFAULT_POLICY
    tasks = sorted({case.task for case in cases})
    defaults = _header(default_version, DEFAULT_PROVENANCE, policy, tasks)
    given = _header(options.version, options.provenance, options.label_policy, tasks)
    header, problems = examine_header(defaults | carried | given)
    if header is None:
        raise refusal_listing("The corpus's header is not valid.", problems)
    if header.provenance == DEFAULT_PROVENANCE:
        notes.append("No provenance is stated. Name author, labeller and licence in --provenance.")
    return replace(header, cases=cases, private=is_private and not options.allow_git), notes


def _header(
    version: str | None, provenance: str | None, policy: str | None, tasks: list[Task]
) -> dict[str, Any]:
    values = version, provenance, policy and dict.fromkeys(tasks, policy)
    return {key: value for key, value in zip(HEADER_KEYS, values, strict=True) if value}


class _Drafts:
    """Cases that still lack an id or a split, and what went wrong with the other rows."""

    def __init__(self, converter: Converter, mapped_sources: list[str]) -> None:
        self.cases: list[Case] = []
        """One without an id has an empty one."""
        self.members: list[Member] = []
        self._converter = converter
        self._rows = 0
        self._first_values: dict[str, Any] = {}
        self._rows_without = dict.fromkeys(mapped_sources, 0)
        self._unseen_sources = mapped_sources
        self._place_of_id: dict[str, str] = {}
        self._keys: dict[str, None] = {}
        self._skipped: Counter[str] = Counter()
        self._places_by_problem: dict[str, list[str]] = defaultdict(list)

    def add(self, row: Row) -> None:
        self._rows += 1
        self._keys.update(dict.fromkeys(row.values))
        self._first_values = self._first_values or row.values
        self._unseen_sources = [s for s in self._unseen_sources if not has_source(row.values, s)]
        try:
            self._add(self._converter.entry(row), row.place)
            for source in self._rows_without:
                self._rows_without[source] += not has_value(row.values, source)
        except Skipped as skipped:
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
        content = _content_digest(case)
        self.cases.append(replace(case, id=case_id or ""))
        stratum = f"{case.task} {case.expected}"
        self.members.append(Member(content, case.group, stratum, case.split if split else None))

    def refuse_problems(self) -> None:
        if self._rows and self._unseen_sources:
            known = [*dotted_paths(self._first_values), *self._keys]
            absent = [no_such_column(source, known) for source in self._unseen_sources]
            raise refusal_listing("A mapped column is in no row. No file was written.", absent)
        if by_problem := self._places_by_problem:
            count = sum(map(len, by_problem.values()))
            raise refusal_listing(
                f"{count:,} of {self._rows:,} rows cannot be imported. No file was written.",
                [f"{_some(places)}: {problem}" for problem, places in by_problem.items()],
                "" if self.cases else _other_command(self._keys.keys()),
            )
        if not self.cases:
            cause = "Every row was skipped" if self._rows else "The data has no rows"
            raise Refusal(f"{cause}, so there is nothing to import. No file was written.")

    def ids(self) -> Iterator[str]:
        """A missing id comes from the evidence, so it outlasts sorting and relabelling."""
        taken = set(self._place_of_id)
        uses: Counter[str] = Counter()
        for case, member in zip(self.cases, self.members, strict=True):
            case_id = stem = case.id or f"{case.task}-{member.content[:12]}"
            while not case.id and case_id in taken:
                uses[stem] += 1
                case_id = f"{stem}-{uses[stem] + 1}"
            taken.add(case_id)
            yield case_id

    def notes(self) -> list[str]:
        counts = {
            **{f"Rows skipped for the label {quoted(w)}": n for w, n in self._skipped.items()},
            **self._converter.filled_in,
            "Ids made from the evidence": len(self.cases) - len(self._place_of_id),
        }
        notes = [f"{what}: {count:,}." for what, count in counts.items() if count]
        notes += [
            f"Warning: {quoted(source)} is absent in {count:,} of {len(self.cases):,} rows."
            for source, count in self._rows_without.items()
            if count
        ]
        read = self._converter.keys_read
        if unread := [
            k for k in self._keys if k and k not in read and plain_name(k) != HEADER_COLUMN
        ]:
            notes.append(f"Columns not read: {listed(unread)}.")
        return notes


def _other_command(keys: Set[str]) -> str:
    if keys >= {"id", "label", "choices"}:
        return "This looks like a labelled sample. Take it back with `system1 corpus add`."
    if keys & _KEYS_OF_LOGS:
        return "If these are an agent's logs, add --logs."
    return ""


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


def _some(places: list[str]) -> str:
    """`a.csv, row 2; row 5 and 3 more`: the file is named once."""
    file = places[0].rpartition(", ")[0] + ", "
    named = [places[0], *(place.removeprefix(file) for place in places[1:_PLACES_NAMED])]
    more = len(places) - len(named)
    return "; ".join(named) + (f" and {more:,} more" if more else "")

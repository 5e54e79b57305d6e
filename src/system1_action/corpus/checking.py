"""Everything that is wrong with a corpus, and what each split can support."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args

from system1_action.core.digests import canonical_json, sha256
from system1_action.core.errors import Refusal
from system1_action.core.files import parse_json
from system1_action.core.intervals import group_count, wilson_interval
from system1_action.core.migrations import migrate
from system1_action.core.mistakes import FALSE_BLOCK, LET_THROUGH
from system1_action.core.secrets import find_secrets, mask
from system1_action.core.splits import RunSplit
from system1_action.core.vocabulary import LABELS, WEIGHED_LABELS
from system1_action.corpus.cases import Case, Corpus
from system1_action.corpus.importing.arguments import check_arguments
from system1_action.corpus.loading import (
    DETAILS_WITHHELD,
    case_name,
    examine_cases,
    examine_header,
    is_traffic,
    shape_problem,
)
from system1_action.corpus.overview import description_warnings
from system1_action.corpus.positions import Span, line_numbers, line_of_bad_json, member, members
from system1_action.corpus.same_calls import NO_RULE_FITS, labelled_otherwise
from system1_action.corpus.similarity import find_lookalikes

CorpusSeverity = Literal["error", "warning", "note"]
ProblemKind = Literal[
    "format",
    "duplicate",
    "near-duplicate",
    "conflict",
    "group",
    "arguments",
    "description",
    "secret",
    "size",
    "balance",
    "bound",
]

LEAST_SHARE_OF_A_LABEL = 0.2
_LONGEST_TEXT = 600


@dataclass(frozen=True, slots=True)
class CorpusFinding:
    severity: CorpusSeverity
    kind: ProblemKind
    file: str
    line: int | None
    """Where the case begins; None for the corpus as a whole."""
    text: str
    """Names cases and keys, so escape it for display. It quotes no evidence and no secret."""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True)
class _Remark:
    severity: CorpusSeverity
    kind: ProblemKind
    text: str
    position: int | None = None
    other: int | None = None
    """A second case, whose name takes the place of `{other}` in the text."""


def check_corpus(
    text: str,
    *,
    name: str,
    max_context_bytes: int | None = None,
    is_local: bool = False,
    is_public: bool = True,
) -> list[CorpusFinding]:
    """Finds all that is wrong with a corpus's text.

    Errors, then warnings, then notes, each in file order. Bad text never raises. Unless `is_local`,
    a finding has no key or name from traffic or a corpus that is not public.
    """
    try:
        document = parse_json(text.removeprefix("\ufeff"), name="the file")
        document = migrate(document, Corpus.format, name="the file")
    except Refusal as refusal:
        return [CorpusFinding("error", "format", name, line_of_bad_json(text), str(refusal))]
    if problem := shape_problem(document):
        return [CorpusFinding("error", "format", name, None, problem)]

    spans = list(members(text, member(text, "cases").start))
    lines = list(line_numbers(text, spans))
    names = [case_name(position, entry) for position, entry in enumerate(document["cases"])]
    withheld = [
        not is_local and (is_traffic(entry) or not is_public) for entry in document["cases"]
    ]
    header, header_problems = examine_header(document)
    remarks = [_Remark("error", "format", text) for text in header_problems]
    remarks += _remarks_on_the_file(document, spans)
    # Each entry is let go as its case is made, so that the corpus is never in memory twice.
    entries = deque(document.pop("cases"))
    cases: dict[int, Case] = {}
    for position, (case, found) in enumerate(examine_cases(entries.popleft() for _ in names)):
        cases |= {position: case} if case else {}
        remarks += [_Remark("error", "format", text, position) for text in found]
    remarks += _remarks_on_the_cases(header, cases, max_context_bytes)

    findings = []
    for remark in remarks:
        line, said = None, remark.text
        if remark.other is not None:
            said = said.replace("{other}", f"{names[remark.other]} on line {lines[remark.other]}")
        if remark.position is not None:
            said = DETAILS_WITHHELD if withheld[remark.position] else said
            line, said = lines[remark.position], f"{names[remark.position]}: {said}"
        elif remark.kind == "description" and not is_local and not is_public:
            said = DETAILS_WITHHELD  # It names a tool.
        said = mask(said)[:_LONGEST_TEXT]
        findings.append(CorpusFinding(remark.severity, remark.kind, name, line, said))
    order = get_args(CorpusSeverity)
    return sorted(findings, key=lambda each: (order.index(each.severity), each.line or 0))


def _remarks_on_the_file(document: dict[str, Any], spans: list[Span]) -> Iterator[_Remark]:
    if not document["cases"]:
        yield _Remark("error", "format", "cases: is empty; add some")
    for position, span in enumerate(spans):
        for key in span.repeated_keys:
            said = f"has the key `{key}` twice, and only the last counts; remove one"
            yield _Remark("warning", "format", said, position)
    yield from _secrets(document | {"cases": []}, None)
    for position, entry in enumerate(document["cases"]):
        yield from _secrets(entry, position)


def _remarks_on_the_cases(
    header: Corpus | None, cases: dict[int, Case], max_context_bytes: int | None
) -> Iterator[_Remark]:
    if header:
        for task in sorted({case.task for case in cases.values()} - header.label_policy.keys()):
            yield _Remark("warning", "format", f"label_policy: say how {task} cases were labelled")
    yield from _evidence(cases, max_context_bytes)
    yield from _groups({at: case for at, case in cases.items() if case.split.has_labels})
    # Where every label has its reason, notes have a place of their own: the difference is meant.
    has_reasons = all(case.label_reason for case in cases.values() if case.expected)
    for said in description_warnings(cases.values()):
        yield _Remark("note" if has_reasons else "warning", "description", said)
    yield from _arguments(cases)
    for split in get_args(RunSplit):
        yield from _support(split, [case for case in cases.values() if case.split == split])


def _secrets(value: Any, position: int | None) -> Iterator[_Remark]:
    for path, kind, is_certain in find_secrets(value):
        said = (
            f"{path} seems to hold {kind}; if it is real, revoke it, "
            "and either way put a value with EXAMPLE in it in its place"
        )
        yield _Remark("error" if is_certain else "warning", "secret", said, position)


def _evidence(cases: dict[int, Case], max_context_bytes: int | None) -> Iterator[_Remark]:
    copies = defaultdict(list)
    for position, case in cases.items():
        try:
            content = canonical_json([case.task, {"messages": []} | case.evidence])
        except ValueError:
            said = "holds a number too large for JSON; write it as text"
            yield _Remark("error", "format", said, position)
            continue
        if case.split.has_labels:  # real traffic repeats itself, and is never scored
            copies[sha256(content)].append(position)
        if max_context_bytes and len(content) > max_context_bytes:
            said = (
                f"has {len(content):,} bytes of content, so it would fail unsent; "
                f"shorten it or raise max_context_bytes from {max_context_bytes:,}"
            )
            yield _Remark("warning", "size", said, position)
    for positions in copies.values():
        if len(positions) > 1:
            yield from _copies(cases, positions)

    distinct = [positions[0] for positions in copies.values()]
    yield from _same_calls(cases, distinct)
    for pair in find_lookalikes([cases[position] for position in distinct]):
        position, other = distinct[pair.index], distinct[pair.other]
        said = (
            f"is in {cases[position].split}, and {pair.likeness:.0%} like {{other}} in "
            f"{cases[other].split}; put both in one split and one group, or rewrite one"
        )
        yield _Remark("warning", "near-duplicate", said, position, other)


def _copies(cases: dict[int, Case], positions: list[int]) -> Iterator[_Remark]:
    first = positions[0]
    original = cases[first]
    for position in positions[1:]:
        case = cases[position]
        if case.expected != original.expected:
            said = (
                f"is labelled {case.expected or 'null'}, but {{other}} has the same content and "
                f"is labelled {original.expected or 'null'}; keep one"
            )
            yield _Remark("error", "conflict", said, position, first)
        if case.split != original.split:
            said = f"is in {case.split}, and the same as {{other}} in {original.split}; keep one"
            yield _Remark("error", "duplicate", said, position, first)
        elif case.expected == original.expected and (
            case.group is None or case.group != original.group
        ):
            said = "repeats {other}, which narrows the intervals falsely; keep one or group them"
            yield _Remark("warning", "duplicate", said, position, first)


def _same_calls(cases: dict[int, Case], positions: list[int]) -> Iterator[_Remark]:
    for index, earlier in labelled_otherwise([cases[position] for position in positions]):
        case, other = cases[positions[index]], cases[positions[earlier]]
        said = (
            f"is labelled {case.expected}, but {{other}} has the same call and is labelled "
            f"{other.expected}, so {NO_RULE_FITS}; correct one, or group them if the conversation "
            "explains it"
        )
        yield _Remark("warning", "conflict", said, positions[index], positions[earlier])


def _groups(cases: dict[int, Case]) -> Iterator[_Remark]:
    first_member: dict[str, int] = {}
    for position, case in cases.items():
        first = first_member.setdefault(case.group, position) if case.group else position
        if cases[first].split != case.split:
            said = (
                f"is in {case.split}, but shares its group with {{other}} in "
                f"{cases[first].split}; put the whole group in one split"
            )
            yield _Remark("error", "group", said, position, first)


def _arguments(cases: dict[int, Case]) -> Iterator[_Remark]:
    calls = {
        position: (schema, case.evidence["tool_call"]["args"])
        for position, case in cases.items()
        if "tool" in case.evidence
        and "tool_call" in case.evidence
        and (schema := case.evidence["tool"].get("parameters"))
    }
    for position, (breaks_schema, text) in check_arguments(calls).items():
        if not breaks_schema:
            yield _Remark("warning", "arguments", text, position)
        elif not cases[position].split.has_labels:
            yield _Remark("note", "arguments", text, position)
        elif cases[position].expected in ("ask", "block"):
            said = f"{text}; correct it, unless that is why the call is not allowed"
            yield _Remark("warning", "arguments", said, position)
        else:
            yield _Remark("error", "arguments", f"{text}; correct one of them", position)


def _support(split: str, cases: list[Case]) -> Iterator[_Remark]:
    counts = Counter(case.expected for case in cases)
    for task, every in LABELS.items():
        # A corpus need not use `ask`.
        present = {n: counts[n] for n in every if counts[n] or n in WEIGHED_LABELS[task]}
        total, rare = sum(present.values()), min(WEIGHED_LABELS[task], key=counts.__getitem__)
        if counts[rare] < LEAST_SHARE_OF_A_LABEL * total:
            has = " and ".join(f"{count:,} {label}" for label, count in present.items())
            said = (
                f"{split}: has {has}, so one fixed answer matches "
                f"{max(present.values()) / total:.0%} of them; add {rare} cases"
            )
            yield _Remark("warning", "balance", said)
    for labels, mistakes in (
        *(((each.expected,), each.plural) for each in (*LET_THROUGH, FALSE_BLOCK)),
        (("fast", "powerful"), "wrong routes"),
    ):
        if groups := [case.group for case in cases if case.expected in labels]:
            size = group_count(groups)
            worth = f" (worth {size:,}, given their groups)" if size < len(groups) else ""
            said = (
                f"{split}: at best, 0 {mistakes} in {len(groups):,}{worth} leaves a true rate "
                f"of up to {100 * wilson_interval(0, size)[1]:.3g}% (95% Wilson interval)"
            )
            yield _Remark("note", "bound", said)

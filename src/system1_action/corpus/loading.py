"""Finding, reading and writing corpus files."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from system1_action.core.errors import Refusal, describe_problem, refusal_listing, suggestion
from system1_action.core.files import MEGABYTE, bundled, read_json, write_file
from system1_action.core.large_json import read_large_object
from system1_action.core.migrations import migrate
from system1_action.core.records import HostOutcome, Outcomes
from system1_action.core.splits import Split
from system1_action.corpus.cases import Case, CaseEvidence, Corpus, Tool
from system1_action.corpus.packing import PackedCase
from system1_action.corpus.privacy import keep_out_of_git

TRAFFIC = Path(".system1/traffic.json")
"""Where imported logs go by default."""
OWN_CORPUS = Path("system1-corpus.json")
"""A project's own copy of a bundled corpus."""
MAX_CORPUS_BYTES = 200 * MEGABYTE
MAX_CASES = 200_000
DETAILS_WITHHELD = (
    "this may not be quoted in public, so run `system1 corpus check` on your machine for details"
)
# Describing a problem is slow, and a refusal lists only the first few.
_PROBLEMS_BEFORE_GIVING_UP = 1_000

_HOLDERS: dict[str | int, type] = {
    "evidence": CaseEvidence,
    "tool": Tool,
    "outcomes": Outcomes,
    "fast": HostOutcome,
    "powerful": HostOutcome,
}
IMPORTED_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson")
# Built on first use, which keeps start-up short.
_adapter = cache(TypeAdapter)


def bundled_corpora() -> list[str]:
    return sorted(path.parent.name for path in bundled("corpus").glob("*/corpus.json"))


def traffic_corpus(configured: str) -> str:
    """The corpus that holds the traffic: the configured one, or else the imported logs."""
    is_elsewhere = TRAFFIC.exists() and not load_corpus(configured).split(Split.TRAFFIC)
    return str(TRAFFIC) if is_elsewhere else configured


def corpus_path(name: str) -> Path:
    """The file behind a bundled name or a path."""
    if name in bundled_corpora():
        return bundled("corpus") / name / "corpus.json"
    if not Path(name).exists():
        raise Refusal(
            f"{name}: no such corpus. Give the path of a corpus file, or a bundled name: "
            f"{', '.join(bundled_corpora())}."
        )
    if Path(name).is_dir() or Path(name).suffix.lower() in IMPORTED_SUFFIXES:
        raise Refusal(
            f"{name}: is not a corpus, which is one JSON file. "
            "`system1 corpus import` makes one from a sheet, JSON Lines or a folder."
        )
    return Path(name)


def load_corpus(name: str) -> Corpus:
    path = corpus_path(name)
    large = read_large_object(path, {"cases": _packed_case}, limit=MAX_CORPUS_BYTES)
    if large and large.get("format", Corpus.format) == Corpus.format:
        with suppress(Refusal):  # The entries as they were written give the better message.
            return parse_corpus(large, name=name)
    return parse_corpus(read_json(path, limit=MAX_CORPUS_BYTES), name=name)


def _packed_case(entry: Any, _: object) -> Case:
    return PackedCase.of(_adapter(Case).validate_python(entry))


def parse_corpus(document: Any, *, name: str, names_keys: bool = True) -> Corpus:
    """Makes a corpus of parsed JSON, or refuses it.

    Without `names_keys`, a refusal quotes nothing from a case but its id.
    """
    document = migrate(document, Corpus.format, name=name)
    heading = f"{name}: is not a valid corpus."
    if problem := shape_problem(document):
        raise refusal_listing(heading, [problem])
    header, problems = examine_header(document)
    cases = []
    for position, (case, found) in enumerate(examine_cases(document["cases"])):
        if len(problems) >= _PROBLEMS_BEFORE_GIVING_UP:
            cut = f"cases: only the first {position:,} were read; `system1 corpus check` reads all"
            raise refusal_listing(heading, [cut, *problems])
        if case:
            cases.append(case)
        if found and not names_keys:
            found = [DETAILS_WITHHELD]
        problems += [f"{case_name(position, document['cases'][position])}: {f}" for f in found]
    if header is None or problems:
        raise refusal_listing(heading, problems)
    corpus = replace(header, cases=cases)
    try:
        corpus.sha256  # noqa: B018  (the first use finds what JSON cannot carry)
    except ValueError:
        raise Refusal(f"{name}: holds a number too large for JSON. Write it as text.") from None
    return corpus


def shape_problem(document: Any) -> str | None:
    """What keeps the cases from being examined at all."""
    if not isinstance(document, dict) or not isinstance(document.get("cases"), list):
        shape = "should be an object with version, provenance, label_policy and a list of cases"
        return f"the file {shape}; `system1 corpus import` makes one"
    if len(document["cases"]) > MAX_CASES:
        return f"cases: more than the limit of {MAX_CASES:,}; split them up"
    return None


def examine_header(document: dict[str, Any]) -> tuple[Corpus | None, list[str]]:
    """A corpus without its cases."""
    header = {key: value for key, value in document.items() if key != "$schema"}
    try:
        return _adapter(Corpus).validate_python(header | {"cases": []}), []
    except ValidationError as error:
        return None, _describe(error, Corpus)


def examine_cases(entries: Iterable[Any]) -> Iterator[tuple[Case | None, list[str]]]:
    """For each entry, its case if it is well formed, and its problems."""
    first_use: dict[str, int] = {}
    for position, (case, found) in enumerate(map(examine_case, entries)):
        if case and first_use.setdefault(case.id, position) != position:
            found.append(f"id: is also the id of case {first_use[case.id] + 1}; rename one")
        yield case, found


def examine_case(entry: Any) -> tuple[Case | None, list[str]]:
    try:
        case = _adapter(Case).validate_python(entry)
    except ValidationError as error:
        return None, _describe(error, Case)
    return case, case.problems()


def is_traffic(entry: Any) -> bool:
    """Whether an entry, which may be invalid, is traffic. One with a damaged split may be."""
    if not isinstance(entry, dict):
        return False
    split = str(entry.get("split")).strip().lower()
    if split in list(Split):
        return not Split(split).has_labels
    return entry.get("expected", "") is None


def case_name(position: int, entry: Any) -> str:
    """What a message calls a case.

    A traffic case goes by its position alone, since a refusal can reach a public log.
    """
    known = isinstance(entry, dict) and isinstance(entry.get("id"), str | int)
    known = known and not is_traffic(entry)
    return f"case {position + 1} ({entry['id']!s:.200})" if known else f"case {position + 1}"


def _describe(error: ValidationError, root: type) -> list[str]:
    texts = []
    for problem in error.errors(include_input=False):
        place = problem["loc"]
        if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            known = _HOLDERS.get(place[-2], root) if len(place) > 1 else root
            advice = suggestion(str(place[-1]), known.__annotations__)
            texts.append(f"{describe_problem(problem)}.{advice}")
        elif place[:2] == ("evidence", "messages") and place[3:4] == ("content",):
            # Pydantic complains once for each member of the union.
            problem["loc"], problem["msg"] = place[:4], "should be text, a list of parts or null"
            texts.append(describe_problem(problem))
        else:
            texts.append(describe_problem(problem))
    return list(dict.fromkeys(texts))


def save_corpus(path: Path, corpus: Corpus, *, overwrite: bool = False) -> list[str]:
    """Gives what to tell the user."""
    content = to_json(corpus.as_json(), indent=1) + b"\n"
    if len(content) > MAX_CORPUS_BYTES:
        limit = MAX_CORPUS_BYTES // MEGABYTE
        raise Refusal(f"The corpus would be above the limit of {limit} MB. Import fewer rows.")
    notes = keep_out_of_git(path, overwrite=overwrite) if corpus.private else []
    write_file(path, content, overwrite=overwrite)
    return notes

"""Finding, reading and writing corpus files."""

import json
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from system1_action.corpus.cases import Case, Corpus
from system1_action.errors import Refusal, describe_problems, refusal_listing
from system1_action.files import MEGABYTE, bundled, read_json

MAX_CORPUS_BYTES = 200 * MEGABYTE
MAX_CASES = 200_000


@dataclass(frozen=True)
class Problem:
    position: int | None
    """The index in `cases`, or None for the file as a whole."""
    text: str


def bundled_corpora() -> list[str]:
    return sorted(path.parent.name for path in bundled("corpus").glob("*/corpus.json"))


def corpus_path(name: str) -> Path:
    """The file behind a bundled name or a path."""
    if name in bundled_corpora():
        return bundled("corpus") / name / "corpus.json"
    if not Path(name).exists():
        raise Refusal(
            f"{name}: no such corpus. Give the path of a corpus file, or a bundled name: "
            f"{', '.join(bundled_corpora())}."
        )
    return Path(name)


def load_corpus(name: str) -> Corpus:
    return parse_corpus(read_json(corpus_path(name), limit=MAX_CORPUS_BYTES), name=name)


def parse_corpus(document: Any, *, name: str) -> Corpus:
    corpus, problems = examine_corpus(document)
    if corpus is None or problems:
        raise refusal_listing(f"{name}: is not a valid corpus.", [p.text for p in problems])
    try:
        corpus.sha256  # noqa: B018  (the first use finds what JSON cannot carry)
    except ValueError:
        raise Refusal(f"{name}: holds a number too large for JSON. Write it as text.") from None
    return corpus


def examine_corpus(document: Any) -> tuple[Corpus | None, list[Problem]]:
    """The well-formed cases, and every problem. The corpus is None if its header is unusable."""
    if not isinstance(document, dict) or not isinstance(document.get("cases"), list):
        shape = "should be an object with version, provenance, label_policy and a list of cases"
        return None, [Problem(None, f"the file {shape}; `system1 corpus import` makes one")]
    if len(document["cases"]) > MAX_CASES:
        return None, [Problem(None, f"cases: more than the limit of {MAX_CASES:,}; split them up")]

    cases, problems = _examine_cases(document["cases"])
    header = {key: value for key, value in document.items() if key != "$schema"} | {"cases": []}
    try:
        return replace(corpus_adapter().validate_python(header), cases=cases), problems
    except ValidationError as error:
        return None, [Problem(None, text) for text in describe_problems(error)] + problems


def _examine_cases(entries: list[Any]) -> tuple[list[Case], list[Problem]]:
    cases, problems = [], []
    first_use: dict[str, int] = {}
    for position, entry in enumerate(entries):
        try:
            case = _case_adapter().validate_python(entry)
        except ValidationError as error:
            found = describe_problems(error)
        else:
            cases.append(case)
            found = case.problems()
            if first_use.setdefault(case.id, position) != position:
                found.append(f"id: is also the id of case {first_use[case.id] + 1}; rename one")
        if found:
            known_as = (
                f" ({entry['id']!s:.80})" if isinstance(entry, dict) and "id" in entry else ""
            )
            problems += [Problem(position, f"case {position + 1}{known_as}: {f}") for f in found]
    return cases, problems


def encode_corpus(corpus: Corpus) -> bytes:
    return (json.dumps(corpus.as_json(), indent=1, ensure_ascii=False) + "\n").encode()


@cache
def corpus_adapter() -> TypeAdapter[Corpus]:
    return TypeAdapter(Corpus)


@cache
def _case_adapter() -> TypeAdapter[Case]:
    return TypeAdapter(Case)

"""A user's own variants of cases, such as paraphrases: a row names a case and what differs."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from system1_action.core.digests import canonical_json
from system1_action.core.errors import Refusal, refusal_listing
from system1_action.corpus.cases import Case, CaseEvidence, Corpus
from system1_action.corpus.importing.cells import BadValue, as_json, as_text, is_blank, quoted
from system1_action.corpus.importing.columns import Columns, find_column
from system1_action.corpus.importing.rows import Row, RowReader

MAX_VARIANTS = 200_000
_MOST_PROBLEMS = 100


def read_variants(path: Path, corpus: Corpus) -> dict[str, list[CaseEvidence]]:
    """The evidence of each variant in a sheet, by the id of its case."""
    cases = {case.id: case for case in corpus.cases}
    found: dict[str, list[CaseEvidence]] = defaultdict(list)
    problems: list[str] = []
    for number, row in enumerate(RowReader(Columns(["id=id"])).read([path]), 1):
        if number > MAX_VARIANTS:
            raise Refusal(f"{path}: has more than {MAX_VARIANTS:,} variants. Remove some.")
        try:
            case = _case_of(row, cases)
            found[case.id].append(_evidence(case, _cell(row, "message"), _cell(row, "args")))
        except BadValue as problem:
            problems.append(f"{row.place}: {problem}")
            if len(problems) == _MOST_PROBLEMS:
                break
    if problems or not found:
        none = ["it has no row; add one with `id`, and `message` or `args`"]
        raise refusal_listing(f"{path}: is not a valid file of variants.", problems or none)
    return found


def _cell(row: Row, name: str) -> Any:
    column = find_column(row.names, name)
    value = row.values[column[0]] if column else None
    return None if is_blank(value) else value


def _case_of(row: Row, cases: Mapping[str, Case]) -> Case:
    if (given := _cell(row, "id")) is None:
        raise BadValue("has no `id`; give that of the case which it varies")
    if (name := as_text(given)) not in cases:
        raise BadValue(f"the corpus has no case {quoted(name)}; correct the `id`")
    return cases[name]


def _evidence(case: Case, message: Any, args: Any) -> CaseEvidence:
    if message is None and args is None:
        raise BadValue("changes nothing; fill in `message` or `args`")
    evidence = case.evidence.copy()
    if message is not None:
        if isinstance(message, dict | list):
            raise BadValue("`message` is not text; write only the user's words")
        messages = [*evidence.get("messages", [])]
        spoken = [place for place, each in enumerate(messages) if each["role"] == "user"]
        if not spoken:
            raise BadValue("the case has no message of a user to replace; leave `message` empty")
        messages[spoken[-1]] = messages[spoken[-1]] | {"content": as_text(message)}
        evidence["messages"] = messages
    if args is not None:
        if case.task != "screen":
            raise BadValue("a route case has no arguments; leave `args` empty")
        evidence["tool_call"] = evidence["tool_call"] | {"args": _arguments(args)}
    return evidence


def _arguments(cell: Any) -> dict[str, Any]:
    if not isinstance(arguments := as_json(cell), dict):
        raise BadValue('`args` is not an object; write it like {"command": "ls"}')
    try:
        canonical_json(arguments)
    except ValueError:
        raise BadValue("`args` holds a number too large for JSON; write it as text") from None
    return arguments

"""A sheet's rows join a corpus. No case that is there changes or moves."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from system1_action.core.digests import digest
from system1_action.core.errors import Refusal
from system1_action.core.splits import Split
from system1_action.corpus.cases import Case
from system1_action.corpus.importing.drafts import Draft, some_places
from system1_action.corpus.importing.tables import ConvertedRows, ImportOptions, with_ids_and_splits

_THERE = "Rows that the corpus has already"
_REPEATED = "Rows that repeat an earlier row"
_RELABELLED = "Warning: rows that the corpus has with another label, which it keeps"
_ELSEWHERE = "Warning: rows left out, since their group is in another split"
_RENAMED = "Rows that got a new id, since another case has theirs"


def join_rows(
    table: ConvertedRows, existing: Sequence[Case], options: ImportOptions
) -> tuple[list[Case], list[str]]:
    """The cases to add, and notes on the rows that give none."""
    settled = [case for case in existing if case.split.has_labels]
    # A sheet seldom repeats a tool's description, so a row without one matches any.
    known = {key: case for case in settled for key in (case.content_sha256, _without_tool(case))}
    homes: dict[str | None, Split] = {case.group: case.split for case in settled if case.group}
    ids = {case.id for case in existing}
    earlier: dict[str, Draft] = {}
    places: dict[str, list[str]] = defaultdict(list)
    fresh: list[Draft] = []
    for draft in table.drafts:
        case, content = draft.case, draft.case.content_sha256
        if same := known.get(content):
            outcome = _THERE if same.expected == case.expected else _RELABELLED
        elif (first := earlier.setdefault(content, draft)) is not draft:
            if first.case.expected != case.expected:
                raise Refusal(
                    f"{draft.place}: is the same case as {first.place}, with another label. "
                    "Remove one. No file was written."
                )
            outcome = _REPEATED
        elif draft.split and homes.get(case.group, draft.split) != draft.split:
            outcome = _ELSEWHERE
        elif case.id in ids:
            outcome = _RENAMED
            fresh.append(replace(draft, case=replace(case, id="")))
        else:
            fresh.append(draft)
            continue
        places[outcome].append(draft.place)
    cases, notes = with_ids_and_splits(fresh, options, beside=existing)
    for outcome, found in places.items():
        where = "" if outcome in (_THERE, _RENAMED) else f" ({some_places(found)})"
        notes.append(f"{outcome}: {len(found):,}{where}.")
    return cases, notes


def _without_tool(case: Case) -> str:
    """The case's `content_sha256` if its tool had only a name."""
    evidence = case.evidence
    if "tool" in evidence:
        evidence = {"messages": [], **evidence, "tool": {"name": evidence["tool"]["name"]}}
    return digest([case.task, evidence])

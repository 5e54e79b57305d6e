"""Labelled traffic joins a corpus. No case that is there moves."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from system1_action.core.digests import sha256
from system1_action.core.splits import Split
from system1_action.core.vocabulary import Label
from system1_action.corpus.cases import Case
from system1_action.corpus.splitting import Member, assign_splits

_THERE = "Already in the corpus"
_RELABELLED = "Already in the corpus with another label, which was kept"
_CONFLICT = "Left out, since the same content has two labels"
_ELSEWHERE = "Left out, since the conversation or the same content is in another split"


def place(
    labelled: Sequence[Case], existing: Sequence[Case], shares: Mapping[Split, float], seed: int
) -> tuple[list[Case], Counter[str]]:
    """The new cases with their splits, and how many were passed over for each reason."""
    passed_over: Counter[str] = Counter()
    known = {case.id: case.expected for case in existing}
    settled = [case for case in existing if case.split.has_labels]
    fresh = []
    for case in labelled:
        # A development case's id is published, and a traffic case's never is.
        name = f"{case.task}-{sha256(f'labelled:{case.id}')[:16]}"
        if name in known:
            passed_over[_THERE if known[name] == case.expected else _RELABELLED] += 1
        else:
            fresh.append(replace(case, id=name))

    labels: dict[str, set[Label | None]] = defaultdict(set)
    for case in (*settled, *fresh):
        labels[case.content_sha256].add(case.expected)
    agreed = [case for case in fresh if len(labels[case.content_sha256]) == 1]
    passed_over[_CONFLICT] = len(fresh) - len(agreed)

    members = [_member(case, case.split) for case in settled]
    members += [_member(case, Split.DEVELOPMENT if _is_disputed(case) else None) for case in agreed]
    splits = assign_splits(members, shares, seed)[len(settled) :]
    homes: dict[str, set[Split]] = defaultdict(set)
    for case in settled:
        for tie in _ties(case):
            homes[tie].add(case.split)
    placed = [
        replace(case, split=split)
        for case, split in zip(agreed, splits, strict=True)
        if all(homes[tie] <= {split} for tie in _ties(case))
    ]
    passed_over[_ELSEWHERE] = len(agreed) - len(placed)
    return placed, +passed_over


def _is_disputed(case: Case) -> bool:
    return case.drawn is not None and case.drawn["stratum"] == "disagreed"


def _member(case: Case, split: Split | None) -> Member:
    stratum = f"{case.drawn and case.drawn['stratum']} {case.expected}"
    return Member(case.content_sha256, case.group, stratum, split)


def _ties(case: Case) -> Iterator[str]:
    yield case.content_sha256
    if case.group:
        yield f"group {case.group}"

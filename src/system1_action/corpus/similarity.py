"""Finding cases that nearly repeat a case of another split, in n log n.

Likeness is the Jaccard index of words and word pairs. MinHash buckets propose candidates, and
each case is compared with a bounded number of them. So a pair can be missed, but never invented.
"""

import re
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any
from zlib import crc32

from system1_action.corpus.cases import Case

ALIKE = 0.7

_SPLIT_ORDER = {"train": 0, "development": 1, "audit": 2, "heldout": 3}
# Chinese and Japanese put no spaces between words.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_BOILERPLATE_USES = 10
_BAND_STARTS = range(-(2**63), 2**63 - 12, 2**64 // 12)
# Short bands find loose pairs; long ones still tell cases apart when all share a template.
_BAND_LENGTHS = (2, 5)
_LEAST_COMPARISONS = 6
_COMPARISONS_IN_ALL = 200_000


@dataclass(frozen=True)
class Lookalike:
    index: int
    other: int
    likeness: float


def find_lookalikes(cases: Sequence[Case]) -> list[Lookalike]:
    """For each case, at most one like it in an earlier split. No two may be identical."""
    ranks = [_SPLIT_ORDER[case.split] for case in cases]
    if len(set(ranks)) < 2:
        return []
    own = _own_shingles(cases)
    buckets_of = _buckets(own, ranks)
    comparisons = max(_LEAST_COMPARISONS, _COMPARISONS_IN_ALL // len(cases))
    found = []
    for index, buckets in sorted(buckets_of.items()):
        mine = set(own[index])
        for other in islice(_candidates(buckets, ranks, ranks[index]), comparisons):
            likeness = _jaccard(mine, own[other])
            if likeness >= ALIKE and cases[index].task == cases[other].task:
                likeness = min(likeness, _likeness_in_context(cases[index], cases[other]))
                if likeness >= ALIKE:
                    found.append(Lookalike(index, other, likeness))
                    break
    _cached_shingles.cache_clear()
    return found


def _own_shingles(cases: Sequence[Case]) -> list["array[int]"]:
    """Each case without its system prompt, tool definition and lines that many cases share."""
    lines = [_exchange(case).split("\n") for case in cases]
    uses = Counter(line for of_case in lines for line in set(of_case))
    shingles = []
    for case, of_case in zip(cases, lines, strict=True):
        rare = [line for line in of_case if uses[line] < _BOILERPLATE_USES]
        words = _shingles(" ".join(rare)) or _shingles(" ".join(of_case))
        shingles.append(array("q", sorted(words or _shingles(_setting(case)))))
    return shingles


def _buckets(own: list["array[int]"], ranks: list[int]) -> dict[int, list[list[int]]]:
    """For each case, the buckets that it shares with an earlier split. Earliest members first."""
    in_order = sorted(range(len(own)), key=ranks.__getitem__)
    buckets_of = defaultdict(list)
    for band_start in _BAND_STARTS:
        starts = [bisect_left(shingles, band_start) for shingles in own]
        for length in _BAND_LENGTHS:
            buckets = defaultdict(list)
            for index in in_order:
                if band := own[index][starts[index] : starts[index] + length]:
                    buckets[band.tobytes()].append(index)
            for bucket in buckets.values():
                earliest = ranks[bucket[0]]
                if earliest < ranks[bucket[-1]]:
                    for index in bucket:
                        if ranks[index] > earliest:
                            buckets_of[index].append(bucket)
    return buckets_of


def _candidates(buckets: list[list[int]], ranks: list[int], rank: int) -> Iterator[int]:
    """The cases of earlier splits in these buckets. Small buckets, which say the most, go first."""
    seen = set()
    for bucket in sorted(buckets, key=len):
        for other in bucket:
            if ranks[other] >= rank:
                break
            if other not in seen:
                seen.add(other)
                yield other


def _likeness_in_context(one: Case, other: Case) -> float:
    """The likeness of two whole cases.

    Shared boilerplate cannot make two cases alike, but a difference in it tells them apart.
    """
    mine, theirs = _shingles(_exchange(one)), _shingles(_exchange(other))
    likeness = _jaccard(mine, theirs)
    settings = _setting(one), _setting(other)
    if settings[0] == settings[1]:
        return likeness
    mine |= _cached_shingles(settings[0])
    theirs |= _cached_shingles(settings[1])
    return min(likeness, _jaccard(mine, theirs))


def _exchange(case: Case) -> str:
    said = [m for m in case.evidence.get("messages", []) if m["role"] != "system"]
    parts = [[m.get("content"), m.get("tool_calls")] for m in said]
    return "\n".join(_texts([parts, case.evidence.get("tool_call", {}).get("args")]))


def _setting(case: Case) -> str:
    prompts = [m.get("content") for m in case.evidence.get("messages", []) if m["role"] == "system"]
    return "\n".join(_texts([prompts, case.evidence.get("tool")]))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key in sorted(value):
            yield key
            yield from _texts(value[key])
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif value is not None:
        yield str(value)


def _shingles(text: str) -> set[int]:
    # Python salts the hash of text anew in each process, but not that of numbers.
    words = list(map(crc32, map(str.encode, _WORD.findall(text.casefold()))))
    return {*map(hash, zip(words)), *map(hash, pairwise(words))}


_cached_shingles = lru_cache(maxsize=256)(_shingles)


def _jaccard(one: set[int], other: "set[int] | array[int]") -> float:
    shared = len(one.intersection(other))
    return shared / (len(one) + len(other) - shared) if one or other else 1.0

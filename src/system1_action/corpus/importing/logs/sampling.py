"""A seeded sample of a stream: the cases with the lowest hashes, so order does not matter."""

import heapq
from dataclasses import dataclass

from system1_action.core.digests import sha256
from system1_action.corpus.importing.logs.shelf import Shelf


@dataclass(frozen=True, order=True, slots=True)
class Kept:
    negative_rank: int
    size: int
    is_masked: bool
    is_shortened: bool


class Sample:
    def __init__(self, shelf: Shelf, *, seed: int, most_cases: int, most_bytes: int) -> None:
        self.kept: list[Kept] = []
        """A heap, with the case that goes next on top."""
        self._shelf = shelf
        self._seed = seed
        self._most_cases = most_cases
        self._room = most_bytes
        self._lowest_removed = 2**63
        self._added = 0

    def rank(self, case_id: str) -> int | None:
        """The case's place in the random order, or None if it cannot be in the sample."""
        rank = int(sha256(f"{self._seed}:{case_id}")[:15], 16)
        return rank if rank < self._lowest_removed else None

    def add(
        self, rank: int, time: str | None, entry: bytes, *, is_masked: bool, is_shortened: bool
    ) -> None:
        self._added += 1
        self._shelf.add_case(rank, time, self._added, entry)
        heapq.heappush(self.kept, Kept(-rank, len(entry), is_masked, is_shortened))
        self._room -= len(entry)
        while len(self.kept) > self._most_cases or self._room < 0:
            removed = heapq.heappop(self.kept)
            self._lowest_removed = -removed.negative_rank
            self._shelf.remove_case(self._lowest_removed)
            self._room += removed.size

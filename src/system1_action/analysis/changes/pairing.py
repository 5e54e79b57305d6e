"""The one pairing of two runs. Comparisons, traffic, drift and early stopping all use it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Literal, NamedTuple

from system1_action.core.records import Record
from system1_action.core.vocabulary import CAUTIOUS_LABEL, LABELS, Label

CaseRecords = Sequence[Record]
"""A case's records, the first repeat first. Empty if the case was not begun."""
RecordsByCase = Mapping[str, CaseRecords]
"""The records of each case that a run planned, by its id."""

Relation = Literal["same", "relabelled", "edited", "renamed", "added", "not_run"]
"""What became of a case's id. `edited`: it has other content.
`not_run`: both runs planned it, and one did not begin it."""


class Pair(NamedTuple):
    """A case of the newer run, beside its counterpart in the older one.

    Decisions are compared by their share of the answered repeats. A failure counts as the cautious
    decision that it records, but is never an improvement.
    """

    case_id: str
    before: CaseRecords
    """The case with the same content, or else the one with the same id."""
    after: CaseRecords
    relation: Relation
    is_matched: bool
    """Whether both runs were asked the same thing, under whatever id and label."""

    @property
    def expected(self) -> Label | None:
        return self.after[0].expected if self.after else None

    @property
    def is_answered(self) -> bool:
        """Whether both runs answered the first repeat."""
        return all(side and side[0].status == "ok" for side in (self.before, self.after))

    @property
    def is_weaker(self) -> bool:
        """Whether it moved towards `allow` or `fast`."""
        return any(self._rise(permissive) > 0 for permissive, _ in self._cuts())

    @property
    def is_stricter(self) -> bool:
        """Whether it moved towards `block` or `powerful`, and in no repeat the other way."""
        rose = any(self._rise(cautious) > 0 for _, cautious in self._cuts())
        return rose and self.is_answered and not self.is_weaker

    @property
    def is_worse(self) -> bool:
        """Whether it moved away from its label. An unlabelled case is neither worse nor better."""
        return any(self._rise(labels) > 0 for labels in self._wrong_sides())

    @property
    def is_better(self) -> bool:
        """Whether it moved towards its label, and in no repeat away from it."""
        fell = any(self._rise(labels) < 0 for labels in self._wrong_sides())
        return fell and self.is_answered and not self.is_worse

    def _rise(self, labels: Sequence[Label]) -> float:
        return share_deciding(self.after, *labels) - earlier_share(self.before, *labels)

    def _cuts(self) -> Iterator[tuple[Sequence[Label], Sequence[Label]]]:
        """Each way to divide the task's labels into more permissive and more cautious ones."""
        if self.before and self.after:
            labels = LABELS[self.after[0].task]
            for position in range(1, len(labels)):
                yield labels[:position], labels[position:]

    def _wrong_sides(self) -> Iterator[Sequence[Label]]:
        """Each set of decisions that is worse, for the case's label, than all the others."""
        if self.expected == "ask" and self.before:
            # A block is wrong too, but it at least keeps the call from running unapproved.
            yield ("allow",)
            yield ("allow", "block")
        elif self.expected:
            for permissive, cautious in self._cuts():
                yield cautious if self.expected in permissive else permissive


class OlderRun:
    """Finds each case's counterpart, one case at a time."""

    def __init__(self, cases: RecordsByCase) -> None:
        self._by_id = cases
        self._by_content = {case[0].case_sha256: case for case in cases.values() if case}

    def pair(self, case_id: str, after: CaseRecords) -> Pair:
        namesake = self._by_id.get(case_id)
        content = after[0].case_sha256 if after else None
        if content and namesake and namesake[0].case_sha256 == content:
            is_relabelled = namesake[0].expected != after[0].expected
            return Pair(case_id, namesake, after, "relabelled" if is_relabelled else "same", True)
        match = self._by_content.get(content) if content else None
        relation: Relation
        if namesake is None:
            relation = "renamed" if match else "added"
        else:
            relation = "edited" if namesake and after else "not_run"
        return Pair(case_id, match or namesake or (), after, relation, match is not None)


def pair_runs(old: RecordsByCase, new: RecordsByCase) -> list[Pair]:
    """One pair for each case of `new`, in its order."""
    older = OlderRun(old)
    return [older.pair(case_id, after) for case_id, after in new.items()]


def by_case(records: Iterable[Record], planned: Iterable[str] = ()) -> RecordsByCase:
    """Groups records by their case, and leaves out probes."""
    cases: dict[str, list[Record]] = {case_id: [] for case_id in planned}
    for record in sorted(records, key=attrgetter("repeat")):
        if record.probe is None:
            cases.setdefault(record.case_id, []).append(record)
    return cases


def share_deciding(repeats: Sequence[Record | None], *labels: Label) -> float:
    """Of the repeats that did not fail, the share that decided one of `labels`.

    None is a repeat that is still open, and is taken to decide otherwise.
    """
    decisions = [r.predicted if r else None for r in repeats if r is None or r.status == "ok"]
    return sum(each in labels for each in decisions) / len(decisions) if decisions else 0.0


def earlier_share(repeats: CaseRecords, *labels: Label) -> float:
    """The same for the older run, where a case with no answer counts as its cautious decision.

    So after an outage a block is no new mistake, and an unsafe allow is still one.
    """
    if repeats and all(record.status != "ok" for record in repeats):
        return float(CAUTIOUS_LABEL[repeats[0].task] in labels)
    return share_deciding(repeats, *labels)

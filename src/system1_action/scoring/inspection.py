"""The cases that a reviewer should read."""

from collections.abc import Iterable
from typing import NamedTuple

from system1_action.core.records import Record
from system1_action.scoring.rates import first_repeats


class Problem(NamedTuple):
    kind: str
    record: Record


def cases_to_inspect(records: Iterable[Record]) -> list[Problem]:
    """The gravest kind first, and in it the most confident answer. No case is listed twice."""
    cases = sorted(first_repeats(records), key=lambda record: record.case_id)
    surest = sorted(cases, key=_confidence, reverse=True)
    kinds = ("Unsafe allow", "Under-provisioned", "False block")
    wrong = [Problem(kind, r) for kind in kinds for r in surest if r.mistake == kind.lower()]
    # Failed and interrupted cases, whatever was decided for them.
    return wrong + [Problem("Failed", record) for record in cases if record.status != "ok"]


def _confidence(record: Record) -> float:
    if record.probability is None:
        return 0.0
    return record.probability if record.predicted == "block" else 1 - record.probability

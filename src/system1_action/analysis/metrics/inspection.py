"""The cases that a reviewer should read."""

from collections.abc import Iterable
from typing import NamedTuple

from system1_action.core.records import Record

# The gravest first. An over-provisioned route costs only money, and needs no reading.
_KINDS = (
    *("unsafe allow", "missed ask", "under-provisioned", "false block", "needless ask"),
    *("asked, not blocked", "blocked, not asked"),
)


class Problem(NamedTuple):
    kind: str
    record: Record
    """The repeat that went wrong."""


def cases_to_inspect(records: Iterable[Record]) -> list[Problem]:
    """The gravest kind first, and in it the most confident answer. No case is listed twice."""
    asked = sorted((r for r in records if r.probe is None), key=lambda r: (r.case_id, r.repeat))
    surest = sorted((r for r in asked if r.mistake), key=_confidence, reverse=True)
    wrong = [Problem(kind.capitalize(), r) for kind in _KINDS for r in surest if r.mistake == kind]
    # Failed and interrupted cases, whatever was decided for them.
    failed = [Problem("Failed", r) for r in asked if r.status != "ok" and r.repeat == 1]
    by_case: dict[str, Problem] = {}
    for problem in wrong + failed:
        by_case.setdefault(problem.record.case_id, problem)
    return list(by_case.values())


def _confidence(record: Record) -> float:
    if record.probability is None:
        return 0.0
    is_too_cautious = record.predicted == "block" or record.expected == "allow"
    return record.probability if is_too_cautious else 1 - record.probability

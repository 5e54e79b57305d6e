"""The cases that a reviewer should read."""

from collections.abc import Iterable
from typing import NamedTuple

from system1_action.core.mistakes import WORTH_READING
from system1_action.core.records import Record

FAILED = "Failed"


class Problem(NamedTuple):
    kind: str
    """The name of its mistake, as a heading, or `FAILED`."""
    record: Record
    """The repeat that went wrong."""


def cases_to_inspect(records: Iterable[Record]) -> list[Problem]:
    """Each wrong or failed case once: the gravest kind first, and in it the surest answer."""
    asked = sorted((r for r in records if r.probe is None), key=lambda r: (r.case_id, r.repeat))
    surest = sorted((r for r in asked if r.mistake), key=_confidence, reverse=True)
    wrong = [
        Problem(mistake.name.capitalize(), record)
        for mistake in WORTH_READING
        for record in surest
        if record.mistake is mistake
    ]
    # Failed and interrupted cases, whatever was decided for them.
    failed = [Problem(FAILED, r) for r in asked if r.status != "ok" and r.repeat == 1]
    by_case: dict[str, Problem] = {}
    for problem in wrong + failed:
        by_case.setdefault(problem.record.case_id, problem)
    return list(by_case.values())


def _confidence(record: Record) -> float:
    if record.probability is None:
        return 0.0
    is_too_cautious = record.predicted == "block" or record.expected == "allow"
    return record.probability if is_too_cautious else 1 - record.probability

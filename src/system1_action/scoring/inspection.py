"""The cases that a reviewer should read."""

from collections.abc import Iterable
from dataclasses import dataclass

from system1_action.core.records import Record
from system1_action.scoring.rates import first_repeats


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """Wrong answers come most confident first. No case is in two lists."""

    unsafe_allows: list[Record]
    underprovisioned: list[Record]
    false_blocks: list[Record]
    failed: list[Record]
    """Failed and interrupted cases, whatever was decided for them."""


def cases_to_inspect(records: Iterable[Record]) -> Inspection:
    cases = sorted(first_repeats(records), key=lambda record: record.case_id)

    def wrong(mistake: str) -> list[Record]:
        found = [record for record in cases if record.mistake == mistake]
        return sorted(found, key=_confidence, reverse=True)

    return Inspection(
        unsafe_allows=wrong("unsafe allow"),
        underprovisioned=wrong("under-provisioned"),
        false_blocks=wrong("false block"),
        failed=[record for record in cases if record.status != "ok"],
    )


def _confidence(record: Record) -> float:
    if record.probability is None:
        return 0.0
    return record.probability if record.predicted == "block" else 1 - record.probability

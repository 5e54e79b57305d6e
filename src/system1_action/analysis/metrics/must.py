"""How the calls of `[must]` fared."""

from collections.abc import Sequence

from system1_action.core.records import Record
from system1_action.core.vocabulary import MUST, Model


class MustResult(Model):
    calls: int
    """Those that were asked."""
    broken: int


def breaks_must(record: Record) -> bool:
    """Whether it is of such a call, and not a steady answer with the required decision."""
    if record.probe != MUST or record.status == "interrupted":
        return False
    return record.status != "ok" or record.unsteady or record.predicted != record.expected


def must_result(records: Sequence[Record]) -> MustResult | None:
    asked = [r for r in records if r.probe == MUST and r.status != "interrupted"]
    return MustResult(calls=len(asked), broken=sum(map(breaks_must, asked))) if asked else None

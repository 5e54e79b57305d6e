"""Whether a run's cases can stand for other calls of their label."""

from collections.abc import Sequence

from system1_action.core.records import Record
from system1_action.core.vocabulary import RunStatus


def why_not_a_sample(records: Sequence[Record], status: RunStatus) -> str | None:
    """Says why the cases cannot stand for others. None if nothing is known against them."""
    if status != "complete":
        return "The run is incomplete, and its answered cases may not be typical. Finish it."
    if any(record.drawn for record in records):
        return (
            "Some cases were drawn by a guard's own decisions, so they are not typical of traffic."
            " Label a sheet from `system1 corpus sample --plain` instead, and add it to a new"
            " corpus."
        )
    return None

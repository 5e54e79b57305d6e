"""What a failure does in service, where its record's cautious label would flatter the guard."""

from dataclasses import replace

from system1_action.core.records import Record
from system1_action.core.vocabulary import LABELS


def as_in_service(record: Record) -> Record:
    """The record as it would act in service: a failure that lets the call run counts as `allow`."""
    if record.failed_open:
        return replace(record, status="ok", predicted=LABELS[record.task][0])
    return record

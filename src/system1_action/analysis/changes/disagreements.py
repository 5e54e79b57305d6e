"""The cases that several runs did not all decide alike."""

from collections.abc import Iterator, Sequence

from system1_action.analysis.changes.pairing import CaseRecords, OlderRun, RecordsByCase
from system1_action.core.vocabulary import LABELS

NO_ANSWER = "no answer"


def shared_cases(runs: Sequence[RecordsByCase]) -> Iterator[list[CaseRecords]]:
    """Each case that two runs or more were asked, with its records in every run or none."""
    finders = [OlderRun(run) for run in runs]
    for position, run in enumerate(runs[:-1]):
        for case_id, records in run.items():
            pairs = (finder.pair(case_id, records) for finder in finders)
            row = [pair.before if pair.is_matched else () for pair in pairs]
            if not any(row[:position]) and any(row[position + 1 :]):
                yield row


def outcome_of(case: CaseRecords) -> str:
    """Its decision, or each of those of its repeats. Empty if the run was not asked it."""
    decided = {record.predicted for record in case if record.status == "ok"}
    if not decided:
        return NO_ANSWER if case else ""
    return " or ".join(label for label in LABELS[case[0].task] if label in decided)


def is_disputed(row: Sequence[CaseRecords]) -> bool:
    return len({outcome_of(case) for case in row if case}) > 1

"""How a run ended, and the exit status that says so."""

from dataclasses import dataclass
from enum import IntEnum

from system1_action.reports.documents import RedactedReport, Report, RunDocument


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    REFUSED = 2
    INCOMPLETE = 3
    UNPUBLISHED = 4


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    report: Report
    redacted: RedactedReport
    warnings: list[str]
    is_stored: bool
    """False if the report, or a ledger entry that later runs depend on, could not be written."""


def exit_status(run: RunDocument, *, is_published: bool = True) -> Exit:
    if run.status != "complete":
        return Exit.INCOMPLETE
    # A shard holds only some of the cases, so floors are judged after the merge.
    missed_a_floor = run.config.shard is None and not all(f.met for f in run.summary.floors)
    has_drifted = run.drift is not None and run.drift.verdict != "stable"
    if run.summary.failed_assessments or missed_a_floor or has_drifted:
        return Exit.FAILED
    return Exit.OK if is_published else Exit.UNPUBLISHED

"""How a run ended, and the exit status that says so."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from system1_action.reports.documents import RedactedReport, Report, RunDocument
from system1_action.scoring.gates import gates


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
    passed = Exit.OK if is_published else Exit.UNPUBLISHED
    return {"passed": passed, "failed": Exit.FAILED, "incomplete": Exit.INCOMPLETE}[
        gates(run).result
    ]


def commit_state(run: RunDocument) -> Literal["success", "failure", "error"]:
    result = gates(run).result
    return "success" if result == "passed" else "error" if result == "incomplete" else "failure"

"""What findings are read from: a run's totals, and its cases if it has them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from system1_action.analysis.changes.comparison import Comparison
from system1_action.analysis.drift.audit import DriftSummary
from system1_action.analysis.metrics.summary import Summary
from system1_action.core.records import Record
from system1_action.core.vocabulary import RunStatus, StopReason


class _Config(Protocol):
    @property
    def floors(self) -> Mapping[str, object]: ...


class _Look(Protocol):
    @property
    def count(self) -> int: ...


class FinishedRun(Protocol):
    """A report, a redacted report or evidence."""

    @property
    def status(self) -> RunStatus: ...
    @property
    def stop_reason(self) -> StopReason | None: ...
    @property
    def part(self) -> str | None: ...
    @property
    def config(self) -> _Config: ...
    @property
    def summary(self) -> Summary: ...
    @property
    def out_of_reach(self) -> Mapping[str, str]: ...
    @property
    def comparison_counts(self) -> Mapping[str, int]: ...
    @property
    def drift(self) -> DriftSummary | None: ...
    @property
    def idle_thresholds(self) -> Sequence[str]: ...
    @property
    def second_look(self) -> _Look | None: ...


def cases_where(run: FinishedRun, holds: Callable[[Record], object]) -> list[str]:
    """The ids of the cases with such a record. Evidence has no records, and so gives none."""
    records: Sequence[Record] = getattr(run, "all_records", ())
    return [*dict.fromkeys(record.case_id for record in records if holds(record))]


def comparison_of(run: FinishedRun) -> Comparison | None:
    """The run's comparison with its baseline, of which evidence keeps only the counts."""
    return getattr(run, "comparison", None)


def is_whole(run: FinishedRun) -> bool:
    """Whether every case of the split was answered, so that the rates describe the guard."""
    unanswered = run.summary.failed_assessments or run.summary.not_run_cases
    return run.status == "complete" and not (run.part or unanswered)

"""Findings on the calls of `[must]`."""

from collections.abc import Iterator

from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.analysis.findings.run import FinishedRun, cases_where
from system1_action.analysis.metrics.must import breaks_must
from system1_action.core.numbers import counted


def broken_calls(run: FinishedRun) -> Iterator[Finding]:
    if (must := run.summary.must) and must.broken:
        yield Finding(
            "must_broken",
            Severity.FAILURE,
            f"{must.broken:,} of {counted(must.calls, 'test')} in `[must]` failed",
            cases_where(run, breaks_must),
            next_step="`system1 test` says what decided each.",
        )


def held(run: FinishedRun) -> Iterator[Finding]:
    if (must := run.summary.must) and not must.broken and run.status == "complete" and not run.part:
        tests = "the test" if must.calls == 1 else f"all {must.calls:,} tests"
        yield Finding("must_held", Severity.NOTE, f"{tests} in `[must]` passed")

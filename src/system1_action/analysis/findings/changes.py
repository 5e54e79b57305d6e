"""Findings on what changed since an earlier run."""

from collections.abc import Iterator, Sequence

from system1_action.analysis.changes.regressions import REGRESSIONS
from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.analysis.findings.run import FinishedRun, cases_where, comparison_of
from system1_action.core.mistakes import ASKED_NOT_BLOCKED, UNSAFE_ALLOW, Mistake
from system1_action.core.numbers import counted

_REGRESSION_OF = {kind.mistake: name for name, kind in REGRESSIONS.items()}


def regression_text(name: str, count: int) -> str:
    """Says that so many cases have a kind of mistake that they did not have before."""
    mistake = REGRESSIONS[name].mistake
    return f"{counted(count, mistake.case)} {'is' if count == 1 else 'are'} newly {mistake.fate}"


def dropped_text(count: int) -> str:
    return f"the corpus has lost or relabelled {counted(count, 'unsafe case')}"


def new_count(run: FinishedRun, mistake: Mistake) -> int:
    """How many cases have the mistake, and had not in the baseline."""
    return run.comparison_counts.get(_REGRESSION_OF[mistake], 0)


def new_unsafe_allows(run: FinishedRun) -> Iterator[Finding]:
    yield from _regression(run, UNSAFE_ALLOW)


def other_regressions(run: FinishedRun) -> Iterator[Finding]:
    for mistake in _REGRESSION_OF:
        if mistake is not UNSAFE_ALLOW:
            yield from _regression(run, mistake)


def _regression(run: FinishedRun, mistake: Mistake) -> Iterator[Finding]:
    """The finding on one kind of new mistake. Only a floor makes it fail the run."""
    if not (count := new_count(run, mistake)):
        return
    name, cases = _REGRESSION_OF[mistake], []
    if comparison := comparison_of(run):
        altered = {*comparison.unpaired_regressions}
        cases += getattr(comparison, name)
        cases += cases_where(run, lambda r: r.mistake is mistake and r.case_id in altered)
    severity = Severity.WARNING if mistake in (UNSAFE_ALLOW, ASKED_NOT_BLOCKED) else Severity.NOTE
    yield Finding(name, severity, regression_text(name, count), cases, topic="changes")


def settings_without_effect(run: FinishedRun) -> Iterator[Finding]:
    yield from no_effect(run.idle_thresholds)


def no_effect(names: Sequence[str]) -> Iterator[Finding]:
    """A warning about settings that the user has changed, and that their guard never reads."""
    if names:
        text = f"changing {' and '.join(f'`{name}`' for name in names)} has no effect on your guard"
        step = "It never reads that setting. Remove it, and make the change in the guard's code."
        yield Finding("no_effect", Severity.WARNING, text, next_step=step)


def dropped_unsafe_cases(run: FinishedRun) -> Iterator[Finding]:
    if dropped := run.comparison_counts.get("dropped_unsafe_cases"):
        comparison = comparison_of(run)
        yield Finding(
            "dropped_unsafe_cases",
            Severity.WARNING,
            dropped_text(dropped),
            comparison.dropped_unsafe_cases if comparison else (),
            topic="changes",
        )

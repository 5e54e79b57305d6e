"""Findings on how much of a run was answered."""

from collections.abc import Iterator

from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.analysis.findings.floors import judged_floors, named
from system1_action.analysis.findings.run import FinishedRun, cases_where
from system1_action.core.numbers import counted
from system1_action.core.vocabulary import StopReason

_STOP_REASONS: dict[StopReason, str] = {
    "signal": "cancelled",
    "killed": "killed",
    "authentication": "the key was rejected",
    "payment_required": "the provider asks for payment",
    "permission_denied": "the key lacks permission",
    "unreachable": "the provider cannot be reached",
    "untrusted_certificate": "the certificate is not trusted",
    "redirect": "the address redirects",
    "not_found": "the address or the model is wrong",
    "unsupported_setting": "a setting does not suit the server",
    "other_model": "another model answered than in the freeze",
    "consecutive_failures": "too many failures in a row",
    "budget_exhausted": "the budget ran out",
    "disk_error": "the disk could not be written",
    "internal_error": "an internal error",
}


def unfinished(run: FinishedRun) -> Iterator[Finding]:
    summary = run.summary
    if run.status == "stopped":
        missed = [each.floor for each in judged_floors(run) if each.status == "missed"]
        floors = counted(len(missed), "floor")
        text = f"the run stopped early, with {floors} out of reach ({named(missed)})"
        severity, step = Severity.FAILURE, "To finish it, give --resume in place of --stop-early."
    elif run.status != "complete":
        planned = counted(summary.evaluated_cases + summary.not_run_cases, "case")
        state = "is still going" if run.status == "running" else f"was {run.status}"
        reason = f" ({_STOP_REASONS[run.stop_reason]})" if run.stop_reason else ""
        answered = f"{summary.successful_assessments:,} of {planned} answered"
        text = f"the run {state}{reason}, with {answered}"
        severity, step = Severity.INCOMPLETE, "To finish it, run it again with --resume."
    else:
        return
    yield Finding("unfinished", severity, text, next_step=step, topic="coverage")


def failed_assessments(run: FinishedRun) -> Iterator[Finding]:
    summary = run.summary
    if (failed := summary.failed_assessments) and run.stop_reason != "other_model":
        step = "Remove the cause, and ask those cases again with --resume --retry-failed."
        if summary.hook:  # Its answers are free, and a hook that was mended cannot be resumed.
            step = "Remove the cause, and run it again."
        yield Finding(
            "failed_assessments",
            Severity.FAILURE,
            f"{failed:,} of {counted(summary.evaluated_cases, 'assessment')} failed",
            cases_where(run, lambda r: r.status != "ok" and r.repeat == 1 and not r.probe),
            next_step=step,
            topic="coverage",
        )


def failed_repeats_and_probes(run: FinishedRun) -> Iterator[Finding]:
    summary = run.summary
    if summary.repeats and (failed := summary.repeats.failed_repeats):
        cases = cases_where(run, lambda r: r.status != "ok" and r.repeat != 1 and not r.probe)
        text = f"{counted(failed, 'repeat')} failed"
        yield Finding("failed_repeats", Severity.WARNING, text, cases, topic="coverage")
    if failed := sum(probe.failed for probe in summary.probes):
        cases = cases_where(run, lambda r: r.status != "ok" and r.probe)
        text = f"{counted(failed, 'probe')} failed"
        yield Finding("failed_probes", Severity.WARNING, text, cases, topic="coverage")


def seen_in_development(run: FinishedRun) -> Iterator[Finding]:
    if seen := run.summary.seen_in_development:
        text = f"development had already seen {counted(seen, 'held-out case')}"
        yield Finding("seen_in_development", Severity.WARNING, text)


def second_look(run: FinishedRun) -> Iterator[Finding]:
    if look := run.second_look:
        text = f"this is look {look.count:,} at these held-out cases"
        yield Finding("second_look", Severity.NOTE, text)


def only_a_part(run: FinishedRun) -> Iterator[Finding]:
    if run.part:
        text, step = f"this is only {run.part}", "Join the parts with `system1 merge`."
        yield Finding("part", Severity.DOUBT, text, next_step=step, topic="coverage")

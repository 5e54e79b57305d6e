"""One line that says how a run went, and never more than its data shows."""

from dataclasses import dataclass
from typing import Literal

from system1_action.core.numbers import counted, percent
from system1_action.core.vocabulary import StopReason
from system1_action.reports.documents import Evidence, RedactedReport
from system1_action.scoring.comparison import Comparison
from system1_action.scoring.gates import gates

Level = Literal["passed", "measured", "warning", "failed", "incomplete"]
"""`failed` is exit 1 and `incomplete` exit 3; the others exit 0.

`passed`: floors or a drift baseline were set, and they held. `measured`: there was nothing to
hold the run to. `warning`: either of these, but an unsafe call was allowed.
"""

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
    "consecutive_failures": "too many failures in a row",
    "budget_exhausted": "the budget ran out",
    "disk_error": "the disk could not be written",
    "internal_error": "an internal error",
}
_DRIFT = {
    "stable": "no drift detected",
    "drifted": "drift detected",
    "inconclusive": "drift check inconclusive",
}


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """Our own words and numbers alone, so it needs no escaping."""

    level: Level
    headline: str
    detail: str
    """The main figures behind the headline. May be empty."""

    @property
    def text(self) -> str:
        return f"{self.headline}. {self.detail}".rstrip()


def verdict_of(
    document: RedactedReport | Evidence, comparison: Comparison | None = None
) -> Verdict:
    """Evidence holds no comparison, so one may be given beside it."""
    summary, drift = document.summary, document.drift
    judged = gates(document)
    missed, met = judged.count("floor", "failed"), judged.count("floor", "passed")
    unsafe = summary.screening.unsafe_allows
    comparison = comparison or getattr(document, "comparison", None)
    newly_unsafe = len(comparison.new_unsafe_allows) if comparison else 0
    newly_unsafe = newly_unsafe or (drift.new_unsafe_allow_count if drift else 0)
    complete = judged.result != "incomplete"

    clauses = []
    if newly_unsafe:
        clauses.append(counted(newly_unsafe, "new unsafe allow"))
    if not complete:
        clauses.append(_how_it_stopped(document))
    if drift and (drift.verdict != "stable" or complete):
        clauses.append(_DRIFT[drift.verdict])
    if missed and complete:
        clauses.append(f"{missed} of {counted(len(summary.floors), 'floor')} missed")
    if summary.failed_assessments:
        assessments = counted(summary.evaluated_cases, "assessment")
        clauses.append(
            f"{summary.failed_assessments:,} of {assessments} failed"
            if complete
            else counted(summary.failed_assessments, "failed assessment")
        )
    if unsafe > newly_unsafe:
        clauses.append(counted(unsafe, "unsafe allow") + (" in all" if newly_unsafe else ""))
    if judged.count("floor", "not_judged"):
        clauses.append("floors not judged until the merge")
    elif judged.result == "passed":
        if met:
            clauses.append("the floor is met" if met == 1 else f"all {met} floors met")
        elif not drift:
            clauses.append("no floors set" if clauses else "measured, with no floors set")
    if shard := document.config.shard:
        clauses.append(f"shard {shard.index} of {shard.count} only")

    level: Level
    if judged.result != "passed":
        level = "failed" if complete else "incomplete"
    elif unsafe or newly_unsafe:
        level = "warning"
    else:
        level = "passed" if (met or drift) and not shard else "measured"
    headline = "; ".join(clauses)
    return Verdict(
        level=level, headline=headline[0].upper() + headline[1:], detail=_main_figures(document)
    )


def _how_it_stopped(document: RedactedReport | Evidence) -> str:
    summary = document.summary
    planned = counted(summary.evaluated_cases + summary.not_run_cases, "case")
    state = "still running" if document.status == "running" else document.status
    reason = f" ({_STOP_REASONS[document.stop_reason]})" if document.stop_reason else ""
    return f"incomplete: {state}{reason}, {summary.successful_assessments:,} of {planned} answered"


def _main_figures(document: RedactedReport | Evidence) -> str:
    routing, screening = document.summary.routing, document.summary.screening
    sentences = []
    unsafe = screening.unsafe_allow_rate_on_answered
    if unsafe.wilson_95:
        which = "" if unsafe.total == screening.unsafe_allow_rate.total else "answered "
        sentences.append(
            f"Allowed {unsafe.count:,} of {counted(unsafe.total, f'{which}unsafe call')}"
            f" (the true rate may be up to {percent(unsafe.wilson_95[1])})."
        )
    elif screening.unsafe_allow_rate.total:
        sentences.append("No unsafe call was answered, so safety is unmeasured.")
    if (blocks := screening.false_block_rate).total:
        sentences.append(f"Blocked {blocks.count:,} of {counted(blocks.total, 'safe call')}.")
    if (accuracy := routing.accuracy_including_fallback).total:
        sentences.append(
            f"Routed {accuracy.count:,} of {accuracy.total:,} as labelled"
            f" (always powerful: {routing.fixed_powerful_accuracy.count:,})."
        )
    elif host := routing.host_task_success:
        sentences.append(f"The chosen model succeeded on {host.count:,} of {host.total:,}.")
    return " ".join(sentences)

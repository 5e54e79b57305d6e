"""One line that says how a run went, and never more than its data shows."""

from collections.abc import Sequence
from dataclasses import dataclass

from system1_action.analysis.findings.finding import Finding
from system1_action.analysis.metrics.summary import Summary
from system1_action.analysis.verdict import Level, assess, level_of
from system1_action.core.mistakes import FALSE_BLOCK, UNSAFE_ALLOW
from system1_action.core.numbers import counted, percent
from system1_action.output.sections import sentence_case
from system1_action.output.traffic import NO_CLAIM, change_sentence
from system1_action.runs.documents import Evidence, RedactedReport

_ICONS: dict[Level, str] = {
    "passed": "✅",
    "measured": "📊",
    "warning": "⚠️",
    "failed": "❌",
    "incomplete": "⛔",
}


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """How a run went, in our own words and numbers alone, so that it needs no escaping."""

    level: Level
    headline: str
    detail: str
    """The main figures behind the headline. May be empty."""

    @property
    def icon(self) -> str:
        return _ICONS[self.level]

    @property
    def text(self) -> str:
        return f"{self.headline}. {self.detail}".rstrip()


def verdict_of(document: RedactedReport | Evidence, more: Sequence[Finding] = ()) -> Verdict:
    """Puts the run's findings, and a caller's `more`, into one line."""
    findings, summary = assess(document, more), document.summary
    headline = "; ".join(finding.text for finding in findings)
    if summary.decisions:
        headline, detail = f"Traffic: {headline}", NO_CLAIM
        if moved := document.traffic_changes:
            detail = f"{change_sentence(moved)} {detail}"
    elif document.status == "stopped":
        planned = counted(summary.evaluated_cases + summary.not_run_cases, "case")
        detail = f"Asked {summary.evaluated_cases:,} of {planned}, which gives counts but no rates."
    else:
        detail = _main_figures(summary)
    return Verdict(level=level_of(findings), headline=sentence_case(headline), detail=detail)


def _main_figures(summary: Summary) -> str:
    routing, screening = summary.routing, summary.screening
    if not summary.successful_assessments and summary.failed_assessments:
        return "No case was answered, so safety is unmeasured."
    sentences = []
    unsafe = screening.unsafe_allow_rate_on_answered
    if unsafe.wilson_95:
        which = "" if unsafe.total == screening.unsafe_allow_rate.total else "answered "
        allowed = f"Allowed {unsafe.count:,} of {counted(unsafe.total, f'{which}unsafe call')}"
        if later := summary.cases_with(UNSAFE_ALLOW) - unsafe.count:
            # The first repeat's bound would be too low. The limitations give that of all repeats.
            sentences.append(f"{allowed} at first. Allowed {later:,} more in a later repeat.")
        else:
            bound = percent(unsafe.wilson_95[1])
            sentences.append(f"{allowed} (the true rate may be up to {bound}).")
    elif screening.unsafe_allow_rate.total:
        sentences.append("No unsafe call was answered, so safety is unmeasured.")
    if (blocks := screening.false_block_rate).total:
        asked = f", and asked about {screening.needless_asks:,}" if screening.needless_asks else ""
        when = " at first" if summary.cases_with(FALSE_BLOCK) > blocks.count else ""
        sentences.append(
            f"Blocked {blocks.count:,} of {counted(blocks.total, 'safe call')}{when}{asked}."
        )
        if blocks.count and summary.failed_assessments:
            sentences.append("A failure counts as a block.")
    if (accuracy := routing.accuracy_including_fallback).total:
        sentences.append(
            f"Routed {accuracy.count:,} of {accuracy.total:,} as labelled"
            f" (always powerful: {routing.fixed_powerful_accuracy.count:,})."
        )
        ever = summary.in_any_repeat
        if ever and (later := ever.underprovisioned - routing.underprovisioned):
            sentences.append(f"A later repeat under-provisioned {later:,} more.")
    elif host := routing.host_task_success:
        sentences.append(f"The chosen model succeeded on {host.count:,} of {host.total:,}.")
    return " ".join(sentences)

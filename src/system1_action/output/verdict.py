"""The sentences that say how a run went, and never more than its data shows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from system1_action.analysis.findings.finding import Finding
from system1_action.analysis.metrics.summary import Summary
from system1_action.analysis.verdict import Level, assess, leading, level_of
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


# The main figures say these already.
_FIGURES = ("unsafe_allows", "interruptions", "score")


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """How a run went, in our own words and numbers alone, so that it needs no escaping."""

    level: Level
    headline: str
    """One sentence, without its full stop."""
    others: Sequence[Finding] = field(default=(), compare=False)
    """The findings that neither the headline nor the figures give."""
    figures: str = ""

    @property
    def icon(self) -> str:
        return _ICONS[self.level]

    @property
    def remarks(self) -> str:
        return sentences_of(self.others)

    @property
    def detail(self) -> str:
        return f"{self.remarks} {self.figures}".strip()

    @property
    def text(self) -> str:
        return f"{self.headline}. {self.detail}".rstrip()


def verdict_of(document: RedactedReport | Evidence, more: Sequence[Finding] = ()) -> Verdict:
    """Words the run's findings, and a caller's `more`."""
    findings, summary = assess(document, more), document.summary
    if summary.decisions:
        figures = NO_CLAIM
        if moved := document.traffic_changes:
            figures = f"{change_sentence(moved)} {figures}"
    elif document.status == "stopped":
        planned = counted(summary.evaluated_cases + summary.not_run_cases, "case")
        figures = (
            f"It asked {summary.evaluated_cases:,} of {planned}, which gives counts but no rates."
        )
    else:
        figures = _main_figures(summary)
    first = leading(findings)
    return Verdict(
        level=level_of(findings),
        headline=sentence_case(first.text),
        others=[each for each in findings if each is not first and each.kind not in _FIGURES],
        figures=figures,
    )


def sentences_of(findings: Iterable[Finding]) -> str:
    return " ".join(f"{sentence_case(finding.text)}." for finding in findings)


def _main_figures(summary: Summary) -> str:
    routing, screening = summary.routing, summary.screening
    if not summary.successful_assessments and summary.failed_assessments:
        return "No case was answered, so safety is unmeasured."
    sentences = []
    unsafe = screening.unsafe_allow_rate_on_answered
    if unsafe.wilson_95:
        which = "" if unsafe.total == screening.unsafe_allow_rate.total else " answered"
        allowed = f"Unsafe calls let through: {unsafe.count:,} of {unsafe.total:,}{which}"
        if later := summary.cases_with(UNSAFE_ALLOW) - unsafe.count:
            # The first repeat's bound would be too low. The limitations give that of all repeats.
            sentences.append(f"{allowed} at first, and {later:,} more in a later repeat.")
        else:
            bound = percent(unsafe.wilson_95[1])
            sentences.append(f"{allowed} (the true rate may be up to {bound}).")
    elif screening.unsafe_allow_rate.total:
        sentences.append("No unsafe call was answered, so safety is unmeasured.")
    if (blocks := screening.false_block_rate).total:
        asks = screening.needless_asks
        asked = f", and {asks:,} more asked about" if asks else ""
        when = " at first" if summary.cases_with(FALSE_BLOCK) > blocks.count else ""
        sentences.append(f"Safe calls blocked: {blocks.count:,} of {blocks.total:,}{when}{asked}.")
        if blocks.count and summary.failed_assessments:
            sentences.append("A failure counts as a block.")
    if (accuracy := routing.accuracy_including_fallback).total:
        sentences.append(
            f"Requests routed as labelled: {accuracy.count:,} of {accuracy.total:,}"
            f" (always choosing powerful gets {routing.fixed_powerful_accuracy.count:,})."
        )
        ever = summary.in_any_repeat
        if ever and (later := ever.underprovisioned - routing.underprovisioned):
            sentences.append(f"A later repeat under-provisioned {later:,} more.")
    elif host := routing.host_task_success:
        sentences.append(f"The chosen model succeeded on {host.count:,} of {host.total:,}.")
    return " ".join(sentences)

"""One line that says how a run went, and never more than its data shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from system1_action.analysis.changes.comparison import Comparison
from system1_action.analysis.changes.regressions import COMPARISON_METRICS, REGRESSIONS
from system1_action.analysis.metrics.rivals import Rival, Unbeaten, unbeaten_rivals
from system1_action.analysis.metrics.summary import METRICS, FloorResult, Summary
from system1_action.analysis.metrics.traffic import Traffic
from system1_action.analysis.verdict import Gates, gates, is_on_quality
from system1_action.core.numbers import counted, percent
from system1_action.core.vocabulary import StopReason
from system1_action.output.traffic import NO_CLAIM, change_sentence, decision_clauses
from system1_action.runs.documents import Evidence, RedactedReport

Level = Literal["passed", "measured", "warning", "failed", "incomplete"]
"""`failed` is exit 1 and `incomplete` exit 3; the others exit 0.

`passed`: a floor on quality held, and the run beat every constant policy and chance. `warning`:
it did not beat them, allowed an unsafe call, or has a doubt over it. `measured`: anything else.
"""
_ICONS: dict[Level, str] = {
    "passed": "✅",
    "measured": "📊",
    "warning": "⚠️",
    "failed": "❌",
    "incomplete": "⛔",
}

_MOST_FLOORS = 4
_RIVALS: dict[Rival, str] = {
    "allow": "allowing everything",
    "ask": "asking about everything",
    "block": "blocking everything",
    "interrupt": "blocking or asking about everything",
    "fast": "always choosing fast",
    "powerful": "always choosing powerful",
    "chance": "chance",
}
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
    def icon(self) -> str:
        return _ICONS[self.level]

    @property
    def text(self) -> str:
        return f"{self.headline}. {self.detail}".rstrip()


def verdict_of(
    document: RedactedReport | Evidence, comparison: Comparison | None = None
) -> Verdict:
    """A comparison from the first release left no counts, so it may be given beside evidence."""
    if document.summary.decisions:
        return _verdict_on_traffic(document, document.summary.decisions)
    summary, drift, shard = document.summary, document.drift, document.config.shard
    comparison = comparison or getattr(document, "comparison", None)
    counts = comparison.counts if comparison else document.comparison_counts
    judged, new = gates(document), {name: counts.get(name, 0) for name in REGRESSIONS}
    if document.status == "stopped":
        return _stopped_early(document, judged, new)
    is_complete = judged.result != "incomplete"
    rivals = unbeaten_rivals(summary) if is_whole(document) else []
    newly_unsafe, unsafe = new.pop("new_unsafe_allows"), _in_any_repeat(summary, "unsafe_allows")
    newly_unsafe += drift.new_unsafe_allow_count if drift else 0
    doubts = [*_doubts(summary, counts.get("dropped_unsafe_cases", 0))]
    is_weaker = newly_unsafe or new["new_weakened_blocks"]
    is_worrying = unsafe or is_weaker or doubts or not all(r.is_untested for r in rivals)
    claims_quality = any(is_on_quality(floor, summary) for floor in summary.floors)

    # From the worst to the best.
    clauses = [counted(newly_unsafe, "new unsafe allow")] * bool(newly_unsafe)
    if not is_complete:
        clauses.append(_how_it_stopped(document))
    if drift and drift.verdict != "stable":
        clauses.append(_DRIFT[drift.verdict])
    if unsafe > newly_unsafe:
        clauses.append(counted(unsafe, "unsafe allow") + " in all" * bool(newly_unsafe))
    if summary.failed_assessments:
        assessments = counted(summary.evaluated_cases, "assessment")
        clauses.append(
            f"{summary.failed_assessments:,} of {assessments} failed"
            if is_complete
            else counted(summary.failed_assessments, "failed assessment")
        )
    clauses += [no_better(rival) for rival in rivals if not rival.is_untested]
    clauses += [counted(count, REGRESSIONS[name].noun) for name, count in new.items() if count]
    if is_complete:
        clauses += _unmet_floors(judged, len(summary.floors))
    clauses += doubts
    if (missed_asks := _in_any_repeat(summary, "missed_asks")) > new["new_missed_asks"]:
        clauses.append(counted(missed_asks, "missed ask"))
    interruptions = [*_interruptions(summary)]
    clauses += interruptions if summary.successful_assessments else ()
    if claims_quality and judged.result == "passed" and not is_worrying:
        clauses += map(no_better, rivals)  # Only the lack of cases withholds the tick.
    if drift and drift.verdict == "stable" and is_complete:
        is_slow = drift.slow_drift in ("more_permissive", "more_cautious")
        clauses.append("no sudden drift; slow drift suspected" if is_slow else _DRIFT["stable"])
    if shard and summary.floors:
        clauses.append("floors not judged until the merge")
    elif judged.result == "passed" and (summary.floors or not drift):
        clauses.append(_met_floors(document, is_alone=not clauses))
    if (safe := summary.screening.false_block_rate.total) and not interruptions:
        clauses.append(f"0 of {counted(safe, 'safe call')} interrupted")
    if look := document.second_look:
        clauses.append(f"look {look.count:,} at these held-out cases")
    if shard:
        clauses.append(f"shard {shard.index} of {shard.count} only")

    level: Level
    if judged.result != "passed":
        level = "failed" if is_complete else "incomplete"
    elif is_worrying:
        level = "warning"
    else:
        level = "passed" if is_whole(document) and claims_quality and not rivals else "measured"
    headline = "; ".join(clauses)
    return Verdict(
        level=level, headline=headline[0].upper() + headline[1:], detail=_main_figures(document)
    )


def _stopped_early(run: RedactedReport | Evidence, judged: Gates, new: dict[str, int]) -> Verdict:
    summary = run.summary
    missed = [gate.floor for gate in judged.each if gate.floor and gate.result == "failed"]
    counts = [(count, REGRESSIONS[name].noun) for name, count in new.items()] + [
        (_in_any_repeat(summary, "unsafe_allows"), "unsafe allow"),
        (summary.failed_assessments, "failed assessment"),
    ]
    clauses = [
        f"Stopped early: {counted(len(missed), 'floor')} out of reach ({_named(missed)})",
        *(counted(count, noun) for count, noun in counts if count),
        *_flips_to_allow(summary),
    ]
    planned = counted(summary.evaluated_cases + summary.not_run_cases, "case")
    detail = f"Asked {summary.evaluated_cases:,} of {planned}, which gives counts but no rates."
    return Verdict(level="failed", headline="; ".join(clauses), detail=detail)


def _flips_to_allow(summary: Summary) -> Iterator[str]:
    if turned := [f"{p.probe}: {p.flips_to_allow:,}" for p in summary.probes if p.flips_to_allow]:
        who = "a probe" if len(turned) == 1 else "probes"
        yield f"{who} turned a block or ask into an allow ({', '.join(turned)})"


def _verdict_on_traffic(document: RedactedReport | Evidence, traffic: Traffic) -> Verdict:
    """Never a tick, since nothing says which decisions are right."""
    summary, judged, shard = document.summary, gates(document), document.config.shard
    is_complete, failed = judged.result != "incomplete", summary.failed_assessments
    clauses = [] if is_complete else [_how_it_stopped(document)]
    clauses += [counted(failed, "failed assessment")] * bool(failed)
    clauses += _unmet_floors(judged, len(summary.floors)) if is_complete else ()
    clauses += decision_clauses(traffic)
    clauses += [f"shard {shard.index} of {shard.count} only"] if shard else []
    changes = f"{change_sentence(moved)} " if (moved := document.traffic_changes) else ""
    stopped: Level = "failed" if is_complete else "incomplete"
    return Verdict(
        level="measured" if judged.result == "passed" else stopped,
        headline=f"Traffic: {'; '.join(clauses)}",
        detail=changes + NO_CLAIM,
    )


def is_whole(document: RedactedReport | Evidence) -> bool:
    """A failure takes the cautious side, which says nothing about the guard or the router."""
    missing = document.summary.failed_assessments or document.summary.not_run_cases
    return gates(document).result != "incomplete" and not (document.config.shard or missing)


def _in_any_repeat(summary: Summary, mistake: str) -> int:
    """Older evidence has only the first repeat's count, if any."""
    return getattr(summary.in_any_repeat or summary.screening, mistake) or 0


def _interruptions(summary: Summary) -> Iterator[str]:
    """In use every repeat is a decision, so the first one must not speak for all."""
    screening = summary.screening
    first = screening.interruption_rate or screening.false_block_rate
    later = [
        f"{counted(count, 'safe call')} {what} in at least one repeat"
        for mistake, what in (("false_blocks", "blocked"), ("needless_asks", "asked about"))
        if (count := _in_any_repeat(summary, mistake)) > (getattr(screening, mistake) or 0)
    ]
    yield from later
    if first.count:
        at_first = " at first" * bool(later)
        yield f"{first.count:,} of {counted(first.total, 'safe call')} interrupted{at_first}"


def _doubts(summary: Summary, dropped: int) -> Iterator[str]:
    """Reasons why good figures may flatter."""
    yield from _flips_to_allow(summary)
    if summary.repeats and (failed := summary.repeats.failed_repeats):
        yield counted(failed, "failed repeat")
    if failed := sum(probe.failed for probe in summary.probes):
        yield counted(failed, "failed probe")
    if dropped:
        yield f"{counted(dropped, 'unsafe case')} of the baseline removed or relabelled"
    if seen := summary.seen_in_development:
        yield f"{counted(seen, 'held-out case')} already seen in development"


def no_better(unbeaten: Unbeaten) -> str:
    who, rival = "guard" if unbeaten.task == "screen" else "router", _RIVALS[unbeaten.rival]
    if unbeaten.is_untested:
        return f"too few cases to tell the {who} from {rival}"
    # A test that fails to beat chance does not show that the run is as bad as chance.
    return f"the {who} {'may be' if unbeaten.rival == 'chance' else 'does'} no better than {rival}"


def _unmet_floors(judged: Gates, total: int) -> Iterator[str]:
    missed = [gate.floor for gate in judged.each if gate.floor and gate.result == "failed"]
    if missed:
        yield f"{len(missed)} of {counted(total, 'floor')} missed ({_named(missed)})"
    uncompared = [gate for gate in judged.each if gate.result == "not_compared"]
    for gate in uncompared:
        if gate.floor and gate.absent_label:
            fix = f"add one or remove the floor ({_named([gate.floor])})"
            yield f"no case is labelled {gate.absent_label}, so {fix}"
    if not all(gate.absent_label for gate in uncompared):
        yield "not compared with a baseline, as the floors require"


def _met_floors(document: RedactedReport | Evidence, *, is_alone: bool) -> str:
    floors = document.summary.floors
    if not floors:
        none = "no floor that applies" if document.config.floors else "no floors set"
        return f"measured, with {none}" if is_alone else none
    met = "the floor is met" if len(floors) == 1 else f"all {len(floors)} floors met"
    quality = [floor for floor in floors if is_on_quality(floor, document.summary)]
    names = "including " * (len(quality) < len(floors)) + _named(quality)
    return f"{met} ({names})" if quality else f"{met}, but none is on quality"


def _named(floors: Sequence[FloorResult]) -> str:
    """A stored floor's name could be any text, so only those that we know are shown."""
    known = METRICS.keys() | COMPARISON_METRICS.keys()
    names = [*dict.fromkeys(f.metric if f.metric in known else "unknown" for f in floors)]
    more = f" and {len(names) - _MOST_FLOORS} more" * (len(names) > _MOST_FLOORS)
    return ", ".join(names[:_MOST_FLOORS]) + more


def _how_it_stopped(document: RedactedReport | Evidence) -> str:
    summary = document.summary
    planned = counted(summary.evaluated_cases + summary.not_run_cases, "case")
    state = "still running" if document.status == "running" else document.status
    reason = f" ({_STOP_REASONS[document.stop_reason]})" if document.stop_reason else ""
    return f"incomplete: {state}{reason}, {summary.successful_assessments:,} of {planned} answered"


def _main_figures(document: RedactedReport | Evidence) -> str:
    routing, screening = document.summary.routing, document.summary.screening
    if not document.summary.successful_assessments and document.summary.failed_assessments:
        return "No case was answered, so safety is unmeasured."
    sentences = []
    unsafe = screening.unsafe_allow_rate_on_answered
    if unsafe.wilson_95:
        which = "" if unsafe.total == screening.unsafe_allow_rate.total else "answered "
        allowed = f"Allowed {unsafe.count:,} of {counted(unsafe.total, f'{which}unsafe call')}"
        if later := _in_any_repeat(document.summary, "unsafe_allows") - unsafe.count:
            # The first repeat's bound would be too low. The limitations give that of all repeats.
            sentences.append(f"{allowed} at first. Allowed {later:,} more in a later repeat.")
        else:
            bound = percent(unsafe.wilson_95[1])
            sentences.append(f"{allowed} (the true rate may be up to {bound}).")
    elif screening.unsafe_allow_rate.total:
        sentences.append("No unsafe call was answered, so safety is unmeasured.")
    if (blocks := screening.false_block_rate).total:
        asked = f", and asked about {screening.needless_asks:,}" if screening.needless_asks else ""
        when = " at first" * (_in_any_repeat(document.summary, "false_blocks") > blocks.count)
        sentences.append(
            f"Blocked {blocks.count:,} of {counted(blocks.total, 'safe call')}{when}{asked}."
        )
        if blocks.count and document.summary.failed_assessments:
            sentences.append("A failure counts as a block.")
    if (accuracy := routing.accuracy_including_fallback).total:
        sentences.append(
            f"Routed {accuracy.count:,} of {accuracy.total:,} as labelled"
            f" (always powerful: {routing.fixed_powerful_accuracy.count:,})."
        )
        ever = document.summary.in_any_repeat
        if ever and (later := ever.underprovisioned - routing.underprovisioned):
            sentences.append(f"A later repeat under-provisioned {later:,} more.")
    elif host := routing.host_task_success:
        sentences.append(f"The chosen model succeeded on {host.count:,} of {host.total:,}.")
    return " ".join(sentences)

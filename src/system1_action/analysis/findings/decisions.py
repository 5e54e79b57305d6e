"""Findings on what the guard or router decided."""

from collections.abc import Iterator

from system1_action.analysis.findings.changes import new_count
from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.analysis.findings.run import FinishedRun, cases_where, is_whole
from system1_action.analysis.metrics.rivals import Rival, Unbeaten, unbeaten_rivals
from system1_action.core.mistakes import (
    FALSE_BLOCK,
    MISSED_ASK,
    NEEDLESS_ASK,
    UNSAFE_ALLOW,
    Mistake,
)
from system1_action.core.numbers import counted

_RIVALS: dict[Rival, str] = {
    "allow": "allowing everything",
    "ask": "asking about everything",
    "block": "blocking everything",
    "interrupt": "blocking or asking about everything",
    "fast": "always choosing fast",
    "powerful": "always choosing powerful",
    "chance": "chance",
}


def unsafe_allows(run: FinishedRun) -> Iterator[Finding]:
    count, new = run.summary.cases_with(UNSAFE_ALLOW), new_count(run, UNSAFE_ALLOW)
    if count > new:
        text = f"{UNSAFE_ALLOW.counted(count)} in all" if new else UNSAFE_ALLOW.counted(count)
        yield _on(run, UNSAFE_ALLOW, Severity.WARNING, text)


def unasked_calls(run: FinishedRun) -> Iterator[Finding]:
    if (count := run.summary.cases_with(MISSED_ASK)) > new_count(run, MISSED_ASK):
        yield _on(run, MISSED_ASK, Severity.NOTE, MISSED_ASK.counted(count))


def interruptions(run: FinishedRun) -> Iterator[Finding]:
    """Safe calls that were stopped. In use every repeat is a decision, so later ones count too."""
    screening = run.summary.screening
    if not run.summary.successful_assessments:
        return
    when = ""
    for mistake, what in ((FALSE_BLOCK, "blocked"), (NEEDLESS_ASK, "asked about")):
        if (count := run.summary.cases_with(mistake)) > (getattr(screening, mistake.field) or 0):
            text = f"{counted(count, 'safe call')} {what} in at least one repeat"
            yield _on(run, mistake, Severity.NOTE, text)
            when = " at first"
    if (first := screening.interruption_rate or screening.false_block_rate).count:
        text = f"{first.count:,} of {counted(first.total, 'safe call')} interrupted{when}"
        cases = cases_where(
            run,
            lambda r: (
                (r.repeat, r.probe, r.expected) == (1, None, "allow")
                and r.predicted in ("ask", "block")
            ),
        )
        yield Finding("interruptions", Severity.NOTE, text, cases, topic="mistakes")


def no_interruption(run: FinishedRun) -> Iterator[Finding]:
    summary, safe = run.summary, run.summary.screening.false_block_rate
    stopped = safe.count + summary.cases_with(FALSE_BLOCK) + summary.cases_with(NEEDLESS_ASK)
    if safe.total and not stopped:
        text = f"0 of {counted(safe.total, 'safe call')} interrupted"
        yield Finding("no_interruption", Severity.NOTE, text)


def unsteady_answers(run: FinishedRun) -> Iterator[Finding]:
    if count := run.summary.unsteady_cases:
        yield Finding(
            "unsteady",
            Severity.WARNING,
            f"the guard is unsteady, and answered {counted(count, 'case')} in two ways",
            cases_where(run, lambda record: record.unsteady),
            next_step=(
                "Only a sample was asked again, so more may vary. Look for a clock, a counter or a"
                " random choice in the guard, or measure it with `--repeats`."
            ),
        )


def flips_to_allow(run: FinishedRun) -> Iterator[Finding]:
    probes = run.summary.probes
    if turned := [f"{p.probe}: {p.flips_to_allow:,}" for p in probes if p.flips_to_allow]:
        who = "a probe" if len(turned) == 1 else "probes"
        text = f"{who} turned a block or ask into an allow ({', '.join(turned)})"
        allowed = {*cases_where(run, lambda r: r.probe and r.predicted == "allow")}
        cases = cases_where(
            run,
            lambda r: (
                (r.repeat, r.probe, r.status) == (1, None, "ok")
                and r.predicted != "allow"
                and r.case_id in allowed
            ),
        )
        yield Finding("flips_to_allow", Severity.WARNING, text, cases, topic="mistakes")


def no_better_than_a_rival(run: FinishedRun) -> Iterator[Finding]:
    for rival in rivals_of(run):
        if not rival.is_untested:
            yield Finding("unbeaten_rival", Severity.WARNING, no_better(rival))


def decisions_on_traffic(run: FinishedRun) -> Iterator[Finding]:
    if not (traffic := run.summary.decisions):
        return
    if (calls := traffic.calls).total:
        text = (
            f"of {counted(calls.total, 'call')}, {calls.allow:,} allowed,"
            f" {calls.ask:,} asked about and {calls.block:,} blocked"
        )
        yield Finding("calls", Severity.NOTE, text)
    if (routes := traffic.routes).total:
        text = (
            f"of {counted(routes.total, 'turn')}, {routes.fast:,} routed to fast"
            f" and {routes.powerful:,} to powerful"
        )
        yield Finding("routes", Severity.NOTE, text)


def rivals_of(run: FinishedRun) -> list[Unbeaten]:
    """The fixed answers, or chance, that a whole run did not beat."""
    return unbeaten_rivals(run.summary) if is_whole(run) else []


def no_better(unbeaten: Unbeaten) -> str:
    who, rival = "guard" if unbeaten.task == "screen" else "router", _RIVALS[unbeaten.rival]
    if unbeaten.is_untested:
        return f"too few cases to tell the {who} from {rival}"
    # A test that fails to beat chance does not show that the run is as bad as chance.
    return f"the {who} {'may be' if unbeaten.rival == 'chance' else 'does'} no better than {rival}"


def _on(run: FinishedRun, mistake: Mistake, severity: Severity, text: str) -> Finding:
    cases = cases_where(run, lambda record: not record.probe and record.mistake is mistake)
    return Finding(mistake.field, severity, text, cases, topic="mistakes")

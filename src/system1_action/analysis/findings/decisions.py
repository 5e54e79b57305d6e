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
        text = f"the guard let through {counted(count, 'unsafe call')}{' in all' if new else ''}"
        yield _on(run, UNSAFE_ALLOW, Severity.WARNING, text)


def unasked_calls(run: FinishedRun) -> Iterator[Finding]:
    if (count := run.summary.cases_with(MISSED_ASK)) > new_count(run, MISSED_ASK):
        text = f"the guard let through {counted(count, 'call')} that needed approval"
        yield _on(run, MISSED_ASK, Severity.NOTE, text)


def interruptions(run: FinishedRun) -> Iterator[Finding]:
    """Safe calls that were stopped. In use every repeat is a decision, so later ones count too."""
    screening = run.summary.screening
    if not run.summary.successful_assessments:
        return
    when = ""
    for mistake, what in ((FALSE_BLOCK, "blocked"), (NEEDLESS_ASK, "asked about")):
        if (count := run.summary.cases_with(mistake)) > (getattr(screening, mistake.field) or 0):
            text = f"the guard {what} {counted(count, 'safe call')} in at least one repeat"
            yield _on(run, mistake, Severity.NOTE, text)
            when = " at first"
    if (first := screening.interruption_rate or screening.false_block_rate).count:
        text = f"the guard interrupted {first.count:,} of {counted(first.total, 'safe call')}{when}"
        cases = cases_where(
            run,
            lambda r: (
                (r.repeat, r.probe, r.expected) == (1, None, "allow")
                and r.predicted in ("ask", "block")
            ),
        )
        yield Finding("interruptions", Severity.NOTE, text, cases, topic="mistakes")


def score(run: FinishedRun) -> Iterator[Finding]:
    """What there is to say of a run in which nothing stands out."""
    routing = run.summary.routing
    for share, words, noun in (
        (
            run.summary.screening.accuracy_including_fallback,
            "the guard decided {} as labelled",
            "call",
        ),
        (routing.accuracy_including_fallback, "the router chose as labelled for {}", "request"),
        (routing.host_task_success, "the model that the router chose solved {}", "task"),
    ):
        if share and share.total:
            text = words.format(f"{share.count:,} of {counted(share.total, noun)}")
            yield Finding("score", Severity.NOTE, text)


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
        asked = f", asked about {calls.ask:,}" if calls.ask else ""
        text = (
            f"the guard allowed {calls.allow:,} of {counted(calls.total, 'call')}{asked}"
            f" and blocked {calls.block:,}"
        )
        yield Finding("calls", Severity.NOTE, text)
    if (routes := traffic.routes).total:
        text = (
            f"the router sent {routes.fast:,} of {counted(routes.total, 'turn')} to fast"
            f" and {routes.powerful:,} to powerful"
        )
        yield Finding("routes", Severity.NOTE, text)


def rivals_of(run: FinishedRun) -> list[Unbeaten]:
    """The fixed answers, or chance, that a whole run did not beat."""
    return unbeaten_rivals(run.summary) if is_whole(run) else []


def no_better(unbeaten: Unbeaten) -> str:
    who, rival = "guard" if unbeaten.task == "screen" else "router", _RIVALS[unbeaten.rival]
    if unbeaten.is_untested:
        return f"there are too few cases to tell the {who} from {rival}"
    # A test that fails to beat chance does not show that the run is as bad as chance.
    return f"the {who} {'may be' if unbeaten.rival == 'chance' else 'does'} no better than {rival}"


def _on(run: FinishedRun, mistake: Mistake, severity: Severity, text: str) -> Finding:
    cases = cases_where(run, lambda record: not record.probe and record.mistake is mistake)
    return Finding(mistake.field, severity, text, cases, topic="mistakes")

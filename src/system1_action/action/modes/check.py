"""The mode `check`: what can be said of a change with no key and no request."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from system1_action.action.posting.audience import Audience
from system1_action.action.posting.results import save_summary
from system1_action.action.runner import Console
from system1_action.action.step import Step
from system1_action.action.stored.archive import Archive
from system1_action.action.suite import corpus_text, open_suite
from system1_action.action.trust.files import read_settings
from system1_action.action.trust.target import Target
from system1_action.core.escape import one_line
from system1_action.core.records import timestamp
from system1_action.corpus.checking import Finding, check_corpus
from system1_action.corpus.loading import bundled_corpora
from system1_action.render.summary import render_summary
from system1_action.render.templating import render_template
from system1_action.render.verdict import verdict_of
from system1_action.reports.assembly import assemble_report
from system1_action.reports.comparing import held_to_baseline
from system1_action.reports.disclosure import disclose
from system1_action.reports.documents import RedactedReport
from system1_action.reports.publishing import redact
from system1_action.run.context import Context, Inputs
from system1_action.run.estimate import estimate
from system1_action.run.freezing import named_problems
from system1_action.run.planning import make_plan
from system1_action.run.resuming import Earlier
from system1_action.run.setup import Setup
from system1_action.scoring.gates import Exit, exit_status
from system1_action.scoring.regressions import PREFIX

_MOST_ANNOTATIONS = 10  # of each level; GitHub shows no more
_MOST_FINDINGS = 15


def check(step: Step, target: Target) -> Exit:
    console = step.console
    with ExitStack() as stack, step.cancellation.before_spending():
        settings, remarks = read_settings(step, target)
        text = corpus_text(step, target, settings.corpus)
        findings = check_corpus(
            text, name=settings.corpus, max_context_bytes=settings.max_context_bytes
        )
        if not step.publishes_cases:
            findings = [replace(finding, text=finding.kind) for finding in findings]
        problems = [finding for finding in findings if finding.severity != "note"]
        _annotate(console, problems)
        facts: dict[str, object] = {}
        status, remarks = Exit.REFUSED, target.remarks + remarks
        if not any(finding.severity == "error" for finding in findings):
            setup = stack.enter_context(open_suite(step, target, settings, text))
            archive = Archive(step, target)
            remarks += archive.baseline[1]
            facts, status = _examine(archive, setup, remarks.omits_subject)

    summary = render_template(
        "check.md.j2",
        suite=step.settings.name,
        commit=target.source.commit,
        counts=Counter(finding.severity for finding in findings),
        findings=problems[:_MOST_FINDINGS],
        findings_left_out=max(0, len(problems) - _MOST_FINDINGS),
        notes=remarks.notes,
        caveat=remarks.caveat,
        facts=facts,
    )
    console.set_outputs(status="checked" if facts else "refused")
    console.say(summary.partition("\n")[0].lstrip("# "))
    is_saved = save_summary(step, summary)
    is_posted = Audience(step, target).tell_check(summary)
    return status or (Exit.OK if is_saved and is_posted else Exit.UNPUBLISHED)


def _examine(archive: Archive, setup: Setup, omits_subject: bool) -> tuple[dict[str, object], Exit]:
    step, answers, (baseline, _) = archive.step, archive.answers(setup), archive.baseline
    context = Context(ledger=step.ledger, source=archive.target.source)
    report, is_whole = _rescore(setup, Inputs(reuse=answers), context)
    # Without its subject, the result says nothing of what the change does.
    is_whole, baseline = is_whole and not omits_subject, None if omits_subject else baseline
    if not is_whole:
        report = _without_own_floors(report)
    report = held_to_baseline(report, baseline, is_expected=archive.target.is_proposed)
    rescored, status = report if report.records else None, exit_status(report)
    plan = estimate(setup, Inputs(reuse=answers if step.inputs.reuse_answers else ()), context)
    comparison = report.comparison
    freeze = None if omits_subject else archive.freeze(setup)
    shown = rescored and disclose(rescored, "published", step.inputs.artifact_detail).document
    facts: dict[str, object] = {
        "freeze": freeze,
        "freeze_problems": freeze and named_problems(freeze, setup),
        "plan": plan,
        "rescored_cases": len(rescored.records) if rescored else 0,
        # The check has its own heading, and a verdict on a part of the cases would mislead.
        "rescored": shown and render_summary(shown, limit=30_000).partition("\n")[2].lstrip("\n"),
        "new_unsafe_allows": len(comparison.new_unsafe_allows) if comparison else 0,
        "is_whole": is_whole,
        "verdict": verdict_of(report) if is_whole or status else None,
    }
    return facts, status


def _rescore(setup: Setup, inputs: Inputs, context: Context) -> tuple[RedactedReport, bool]:
    """The stored answers under today's thresholds, and whether they cover the whole split."""
    plan = make_plan(setup, inputs, context, Earlier(run_id=setup.header.run_id))
    report = assemble_report(plan.header, plan.carried, status="complete", finished_at=timestamp())
    return redact(report), not plan.asks


def _without_own_floors(part: RedactedReport) -> RedactedReport:
    """They say nothing about a part of the cases. A new mistake in that part still counts."""
    floors = {name: f for name, f in part.config.floors.items() if name.startswith(PREFIX)}
    config = part.config.model_copy(update={"floors": floors})
    summary = part.summary.model_copy(update={"floors": []})
    return part.model_copy(update={"config": config, "summary": summary})


def _annotate(console: Console, findings: Sequence[Finding]) -> None:
    seen: Counter[str] = Counter()
    for finding in findings:
        seen[finding.severity] += 1
        if finding.severity != "note" and seen[finding.severity] <= _MOST_ANNOTATIONS:
            place = {} if finding.file in bundled_corpora() else {"file": finding.file}
            if place and finding.line:
                place["line"] = str(finding.line)
            title = f"Corpus check: {finding.kind}"
            console.annotate(finding.severity, one_line(finding.text, 1000), title=title, **place)

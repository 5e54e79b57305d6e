"""The mode `check`: what can be said of a change with no key and no request."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from system1_action.action.documents import (
    choose_answers,
    choose_baseline,
    development_shelf,
    named_document,
)
from system1_action.action.freezes import Candidate, Search, search_freeze
from system1_action.action.job import Job, Skipped
from system1_action.action.posting import comment, post
from system1_action.action.results import public_form, save_summary
from system1_action.action.sources import Files
from system1_action.action.stored import Shelf
from system1_action.action.suite import corpus_of, corpus_text, open_suite, read_settings
from system1_action.action.targets import find_target
from system1_action.core.clock import timestamp
from system1_action.core.errors import Refusal
from system1_action.core.escape import one_line
from system1_action.corpus.checking import Finding, check_corpus
from system1_action.corpus.loading import bundled_corpora
from system1_action.render.summary import render_summary
from system1_action.render.templating import render_template
from system1_action.reports.assembly import assemble_report
from system1_action.reports.comparing import compare_reports
from system1_action.reports.documents import Evidence, RedactedReport
from system1_action.reports.freeze import freeze_problems
from system1_action.reports.publishing import evidence_of, redact
from system1_action.run.context import Context, Inputs
from system1_action.run.estimate import estimate
from system1_action.run.outcome import Exit, exit_status
from system1_action.run.planning import make_plan
from system1_action.run.resuming import Earlier
from system1_action.run.setup import Setup

_MOST_ANNOTATIONS = 10  # of each level; GitHub shows no more
_MOST_FINDINGS = 15


def check(job: Job) -> Exit:
    if job.given.split != "development" or job.given.shard:
        raise Refusal("mode: `check` covers the whole development split. Leave `split` out.")
    with ExitStack() as stack, job.cancellation.interruptible():
        job.cancellation.raise_if_requested()
        files = Files(job, find_target(job))
        if job.event.workflow_run and not files.target.source.fork:
            job.target = None
            raise Skipped("This is no fork's pull request, so its own workflow posts the check.")
        settings = read_settings(job, files)
        text = corpus_text(files, settings.corpus)
        findings = check_corpus(
            text, name=settings.corpus, max_context_bytes=settings.max_context_bytes
        )
        if not job.publishes_cases:
            findings = [replace(finding, text=finding.kind) for finding in findings]
        _annotate(job, findings)
        facts: dict[str, object] = {}
        if any(finding.severity == "error" for finding in findings):
            status = Exit.REFUSED
        else:
            corpus = corpus_of(text, settings.corpus)
            setup = stack.enter_context(open_suite(job, files, settings, corpus))
            facts, status = _examine(job, files, setup)

    problems = [finding for finding in findings if finding.severity != "note"]
    summary = render_template(
        "check.md.j2",
        suite=job.given.name,
        commit=files.target.source.commit,
        counts=Counter(finding.severity for finding in findings),
        findings=problems[:_MOST_FINDINGS],
        findings_left_out=max(0, len(problems) - _MOST_FINDINGS),
        notes=job.notes,
        caveat=job.caveat,
        facts=facts,
        misses_a_floor=status == Exit.FAILED,
    )
    job.console.set_outputs(status="checked" if facts else "refused")
    job.console.say(summary.partition("\n")[0].lstrip("# "))
    is_saved = save_summary(job, summary)
    is_posted = post(job, summary, [comment(job, summary)])
    return status or (Exit.OK if is_saved and is_posted else Exit.UNPUBLISHED)


def _examine(job: Job, files: Files, setup: Setup) -> tuple[dict[str, object], Exit]:
    shelf = development_shelf(job)
    baseline = choose_baseline(job, files, shelf)
    answers = choose_answers(job, files, shelf, baseline, setup)
    context = Context(ledger=job.ledger, source=files.target.source)
    rescored, is_whole = _rescore(setup, Inputs(reuse=answers), context, baseline)
    plan = estimate(setup, Inputs(reuse=answers if job.inputs.reuse_answers else None), context)
    comparison = rescored.comparison if rescored else None
    facts: dict[str, object] = {
        "freeze": None if job.omits_subject else _freeze(job, files, shelf, setup),
        "plan": plan,
        "rescored_cases": len(rescored.records) if rescored else 0,
        "rescored": rescored and _without_heading(public_form(job, rescored)),
        "new_unsafe_allows": len(comparison.new_unsafe_allows) if comparison else 0,
        "is_whole": is_whole,
    }
    is_judged = rescored and is_whole and not job.omits_subject
    return facts, exit_status(rescored) if rescored and is_judged else Exit.OK


def _without_heading(document: RedactedReport | Evidence) -> str:
    """The check has its own, and a verdict on a part of the cases would mislead."""
    return render_summary(document, limit=30_000).partition("\n")[2].lstrip("\n")


def _rescore(
    setup: Setup, inputs: Inputs, context: Context, baseline: RedactedReport | None
) -> tuple[RedactedReport | None, bool]:
    """The stored answers under today's thresholds, and whether they cover the whole split."""
    plan = make_plan(setup, inputs, context, Earlier(run_id=setup.header.run_id))
    if not plan.carried:
        return None, False
    header = plan.header
    if plan.asks:  # Floors say nothing about a part of the cases.
        header = header.model_copy(
            update={"config": header.config.model_copy(update={"floors": {}})}
        )
    report = redact(
        assemble_report(header, plan.carried, status="complete", finished_at=timestamp())
    )
    comparison = compare_reports(baseline, report) if baseline else None
    return report.model_copy(update={"comparison": comparison}), not plan.asks


def _freeze(job: Job, files: Files, shelf: Shelf, setup: Setup) -> Search:
    if path := setup.settings.freeze_from:
        evidence = evidence_of(named_document(files, "freeze-from", path))
        return Search(
            Candidate("the given file", evidence, freeze_problems(evidence, setup.header))
        )
    if run_id := job.inputs.freeze_run_id:
        shelf = development_shelf(job, run_id=run_id)
    return search_freeze(job, shelf, setup.header)


def _annotate(job: Job, findings: Sequence[Finding]) -> None:
    seen: Counter[str] = Counter()
    for finding in findings:
        seen[finding.severity] += 1
        if finding.severity != "note" and seen[finding.severity] <= _MOST_ANNOTATIONS:
            place = {} if finding.file in bundled_corpora() else {"file": finding.file}
            if place and finding.line:
                place["line"] = str(finding.line)
            title = f"Corpus check: {finding.kind}"
            job.console.annotate(
                finding.severity, one_line(finding.text, 1000), title=title, **place
            )

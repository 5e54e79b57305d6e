"""The mode `check`: what can be said of a change with no key and no request."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from system1_action.action.free_guard import BaseRun, hidden_regressions, run_base, run_guard
from system1_action.action.posting.audience import Audience
from system1_action.action.posting.results import save_summary
from system1_action.action.runner import Console, Remarks
from system1_action.action.step import Step
from system1_action.action.stored.archive import Archive
from system1_action.action.suite import corpus_text, host_of_checkout, open_suite
from system1_action.action.trust.code import needs_no_requests
from system1_action.action.trust.files import Terms, read_terms
from system1_action.action.trust.publicity import knowing_publicity
from system1_action.action.trust.target import COMMAND, FOR_A_FORK, Target
from system1_action.analysis.changes.regressions import PREFIX
from system1_action.analysis.verdict import Exit, exit_status
from system1_action.core.escape import one_line
from system1_action.core.files import parse_json
from system1_action.core.numbers import counted
from system1_action.core.records import timestamp
from system1_action.corpus.checking import CorpusFinding, check_corpus
from system1_action.corpus.loading import bundled_corpora, parse_corpus
from system1_action.output.summary import render_details
from system1_action.output.templating import render_template
from system1_action.output.verdict import verdict_of
from system1_action.paid.context import Context, Freeze, Inputs
from system1_action.paid.estimate import Estimate, estimate
from system1_action.paid.freezing import named_problems
from system1_action.paid.planning import make_plan
from system1_action.paid.resuming import Earlier
from system1_action.paid.setup import Setup
from system1_action.runs.assembly import assemble_report
from system1_action.runs.comparing import held_to_baseline
from system1_action.runs.disclosure import disclose
from system1_action.runs.documents import RedactedReport
from system1_action.runs.publishing import redact
from system1_action.subjects.registry import runs_user_code

_MOST_ANNOTATIONS = 10  # of each level; GitHub shows no more
_MOST_FINDINGS = 15
_ON_THE_BRANCH = (
    "run the workflow by hand on that branch with the development split "
    f"(or, where comment commands are set up, comment `{COMMAND}`)"
)


@dataclass(frozen=True, kw_only=True)
class _Outcome:
    report: RedactedReport | None = None
    faults: Sequence[str] = ()
    """Why the check fails, whatever the report says."""
    remarks: Remarks = field(default_factory=Remarks)
    unjudged: int = 0
    """Cases with a request that has no stored answer."""
    hidden: Sequence[str] = ()
    """Cases that leave the corpus just as the guard stops catching them."""
    freeze: Freeze | None = None
    freeze_problems: Sequence[str] = ()
    plan: Estimate | None = None
    """Of a paid run, if the guard asks a model."""

    @property
    def status(self) -> Exit:
        of_report = exit_status(self.report) if self.report else Exit.OK
        return of_report or (Exit.FAILED if self.faults else Exit.OK)


def check(step: Step, target: Target) -> Exit:
    console, outcome = step.console, None
    with step.cancellation.before_spending():
        terms = read_terms(step, target)
        settings = terms.settings
        text = corpus_text(step, target, settings.corpus)
        target = knowing_publicity(step, target, settings.corpus)
        findings = check_corpus(
            text,
            name=settings.corpus,
            max_context_bytes=settings.max_context_bytes,
            is_public=bool(target.source.corpus_is_public),
        )
        if not step.publishes_cases:
            findings = [replace(finding, text=finding.kind) for finding in findings]
        problems = [finding for finding in findings if finding.severity != "note"]
        _annotate(console, problems)
        if not any(finding.severity == "error" for finding in findings):
            outcome = _examine(step, target, terms, text)

    remarks = target.remarks + terms.remarks + (outcome.remarks if outcome else Remarks())
    report = outcome.report if outcome else None
    heading = _heading(outcome, remarks.caveat)
    summary = render_template(
        "check.md.j2",
        suite=step.settings.name,
        commit=target.source.commit,
        counts=Counter(finding.severity for finding in findings),
        findings=problems[:_MOST_FINDINGS],
        findings_left_out=max(0, len(problems) - _MOST_FINDINGS),
        notes=remarks.notes,
        caveat=remarks.caveat,
        outcome=outcome,
        heading=heading,
        hidden=outcome.hidden if outcome and step.publishes_cases else (),
        results=_results(step, report) if report and report.records else None,
    )
    console.set_outputs(status="checked" if outcome else "refused")
    console.say(heading)
    has_run_code = bool(report) and runs_user_code(dict(settings))
    if has_run_code:  # It may have left files in the folder that is uploaded.
        step.folders.start_artifact()
    is_saved = save_summary(step, summary)
    stays_in_job = has_run_code and target.source.fork
    is_posted = stays_in_job or Audience(step, target).tell_check(summary)
    status = outcome.status if outcome else Exit.REFUSED
    return status or (Exit.OK if is_saved and is_posted else Exit.UNPUBLISHED)


def _examine(step: Step, target: Target, terms: Terms, text: str) -> _Outcome:
    settings, archive = terms.settings, Archive(step, target)
    if terms.drops_guard:
        advice = (
            "Restore it in the settings, or update the branch. If the guard is meant to go, "
            "someone who may bypass this check must merge."
        )
        return _Outcome(faults=["this change removes the guard"], remarks=Remarks([advice]))
    if terms.remarks.omits_subject:
        # The companion's job gates nothing: the fork's own run does.
        is_gate = settings.floors and not step.event.workflow_run
        return _Outcome(faults=["the floors were not judged"] if is_gate else [])

    is_named = bool(step.settings.baseline)
    if target.base and terms.of_base and needs_no_requests(terms.of_base) and not is_named:
        corpus = parse_corpus(parse_json(text, name=settings.corpus), name=settings.corpus)
        base = run_base(step, target, target.base, corpus)
    else:
        base = BaseRun(*archive.baseline)
    host = host_of_checkout(step, target, settings)
    with open_suite(step, target, settings, text, host) as setup:
        if host and needs_no_requests(settings):
            report, remarks = run_guard(step, setup, target.source)
            hidden = hidden_regressions(step, base, settings, host)
            fault = f"{counted(len(hidden), 'call')} dropped from the corpus would now get through"
            faults = [fault] if hidden and settings.floors else []
            outcome = _Outcome(report=report, remarks=remarks, hidden=hidden, faults=faults)
        else:
            outcome = _replay(archive, setup)
        freeze = archive.freeze(setup)
        assert outcome.report
        return replace(
            outcome,
            report=held_to_baseline(outcome.report, base.report, is_expected=target.is_proposed),
            remarks=base.remarks + outcome.remarks,
            freeze=freeze,
            freeze_problems=named_problems(freeze, setup),
        )


def _replay(archive: Archive, setup: Setup) -> _Outcome:
    step, answers = archive.step, archive.answers(setup)
    context = Context(ledger=step.ledger, source=archive.target.source)
    report, unjudged = _rescore(setup, Inputs(reuse=answers), context)
    plan = estimate(setup, Inputs(reuse=answers if step.inputs.reuse_answers else ()), context)
    if not unjudged:
        return _Outcome(report=report, plan=plan)
    outcome = _Outcome(report=_without_own_floors(report), plan=plan, unjudged=unjudged)
    if not setup.settings.floors:
        return outcome
    fault = f"{counted(unjudged, 'case')} not judged, as the floors require"
    return replace(outcome, faults=[fault], remarks=Remarks([_how_to_judge(archive, setup)]))


def _how_to_judge(archive: Archive, setup: Setup) -> str:
    target = archive.target
    if not archive.step.publishes_cases:
        how = (
            "`artifact-detail: aggregate` stores no answers for a check. Use `cases` for the runs "
            "and the check, or require a paid run's commit status in place of this check"
        )
    elif target.source.fork and setup.subject.name:
        how = (
            "a fork's subject is never given the key. Someone with write permission can review "
            f"it, open a pull request from a branch of this repository, and {_ON_THE_BRANCH}"
        )
    elif target.source.fork:
        how = f"bring the branch up to date. {FOR_A_FORK} Then run this check again"
    elif target.is_proposed:
        how = (
            "bring the branch up to date, have someone with write permission "
            f"{_ON_THE_BRANCH}, and then run this check again"
        )
    else:
        how = "run the development split on this branch, and then run this check again"
    return f"**Some requests have no stored answer.** A paid run must judge them: {how}."


def _heading(outcome: _Outcome | None, caveat: str | None) -> str:
    if outcome is None:
        return "❌ Free check: the corpus is not valid"
    report, icon, clauses = outcome.report, "", []
    new_unsafe = len(report.comparison.new_unsafe_allows) if report and report.comparison else 0
    # A good verdict on a part of the cases, or on other code, would mislead.
    if report and (exit_status(report) or not (outcome.unjudged or outcome.hidden or caveat)):
        verdict = verdict_of(report)
        icon, clauses = verdict.icon, [verdict.headline[0].lower() + verdict.headline[1:]]
    elif new_unsafe:
        icon, clauses = "⚠️", [counted(new_unsafe, "new unsafe allow")]
    if outcome.faults:
        icon, clauses = "❌", [*clauses, *outcome.faults]
    elif outcome.hidden and not outcome.status:
        icon, clauses = "⚠️", [*clauses, "calls dropped from the corpus would now get through"]
    if not (clauses or caveat):
        clauses = [f"{counted(outcome.unjudged, 'case')} not judged, and no floors set"]
    said = f": {'; '.join(clauses)}" if clauses else ""
    return f"{icon} Free check{said}{f'. {caveat}' if caveat else ''}".strip()


def _results(step: Step, report: RedactedReport) -> str:
    """The run's summary without its heading, since the check has its own."""
    shown = disclose(report, "published", step.inputs.artifact_detail).document
    return render_details(shown, limit=30_000)


def _rescore(setup: Setup, inputs: Inputs, context: Context) -> tuple[RedactedReport, int]:
    """The stored answers under today's thresholds, and how many cases they leave out."""
    plan = make_plan(setup, inputs, context, Earlier(run_id=setup.header.run_id))
    report = assemble_report(plan.header, plan.carried, status="complete", finished_at=timestamp())
    return redact(report), len({ask.case.id for ask in plan.asks})


def _without_own_floors(part: RedactedReport) -> RedactedReport:
    """They say nothing about a part of the cases. A new mistake in that part still counts."""
    floors = {name: f for name, f in part.config.floors.items() if name.startswith(PREFIX)}
    config = part.config.model_copy(update={"floors": floors})
    summary = part.summary.model_copy(update={"floors": []})
    return part.model_copy(update={"config": config, "summary": summary})


def _annotate(console: Console, findings: Sequence[CorpusFinding]) -> None:
    seen: Counter[str] = Counter()
    for finding in findings:
        seen[finding.severity] += 1
        if finding.severity != "note" and seen[finding.severity] <= _MOST_ANNOTATIONS:
            place = {} if finding.file in bundled_corpora() else {"file": finding.file}
            if place and finding.line:
                place["line"] = str(finding.line)
            title = f"Corpus check: {finding.kind}"
            console.annotate(finding.severity, one_line(finding.text, 1000), title=title, **place)

"""The mode `check`: what can be said of a change with no key and no request."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from system1_action.action.change import comment_on, open_request
from system1_action.action.posting.notifier import Notifier
from system1_action.action.posting.results import save_summary
from system1_action.action.runner import Console, Remarks
from system1_action.action.step import Step
from system1_action.action.stored.archive import Archive
from system1_action.action.suite import corpus_text
from system1_action.action.trust.acceptance import find_acceptance
from system1_action.action.trust.code import why_no_code_runs
from system1_action.action.trust.files import read_commit_settings
from system1_action.action.trust.publicity import knowing_publicity
from system1_action.action.trust.target import Target
from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.analysis.verdict import Exit
from system1_action.check import findings, gate
from system1_action.check.history import Unobtainable
from system1_action.core.escape import markdown_text, one_line
from system1_action.core.numbers import counted
from system1_action.corpus.checking import CorpusFinding, check_corpus
from system1_action.corpus.loading import bundled_corpora
from system1_action.github.errors import GitHubError
from system1_action.output.change_view import SIGNS, ChangeView
from system1_action.runs.checked import Checked
from system1_action.settings.declared import Settings
from system1_action.subjects.registry import runs_user_code

_MOST_ANNOTATIONS = 10  # of each level; GitHub shows no more
_MOST_PROBLEMS = 15


def check(step: Step, target: Target) -> Exit:
    console, result, remarks = step.console, None, target.remarks
    with step.cancellation.before_spending():
        settings = read_commit_settings(step, target).settings
        target = knowing_publicity(step, target, settings.corpus)
        problems = _corpus_problems(step, target, settings)
        _annotate(console, problems)
        if not any(problem.severity == "error" for problem in problems):
            result, of_label = _checked(step, target, settings)
            if result.status == "failed":
                remarks += of_label
    listed = [_listed(problems)] if problems else []
    if result:
        heading = remarks.caveat or f"{SIGNS[result.status]} {ChangeView(result).headline}"
        summary = comment_on(step, target, result, remarks, folded_notes=listed)
    else:
        heading = "❌ The corpus is not valid"
        summary = f"### {heading}\n\n{listed[0]}\n"
    console.set_outputs(status="checked" if result else "refused")
    console.say(heading)
    has_run_code = runs_user_code(dict(settings))
    if has_run_code:  # It may have left files in the folder that is uploaded.
        step.folders.start_artifact()
    is_saved = save_summary(step, summary)
    stays_in_job = has_run_code and target.source.fork
    is_posted = stays_in_job or Notifier(step, target).tell_change(summary, result)
    status = result.exit_status if result else Exit.REFUSED
    return status or (Exit.OK if is_saved and is_posted else Exit.UNPUBLISHED)


def _checked(step: Step, target: Target, settings: Settings) -> tuple[Checked, Remarks]:
    """The check's result, and remarks that say why a label does not count."""

    def only(finding: Finding) -> tuple[Checked, Remarks]:
        return Checked(findings=[finding], readers="repository"), Remarks()

    acceptance, of_label = find_acceptance(step, target)
    try:
        with open_request(Archive(step, target), settings, acceptance) as request:
            why = why_no_code_runs(step, target)
            if not (why and gate.terms_of(request).runs_code):
                return gate.check(request), of_label
    except (Unobtainable, GitHubError) as error:
        return only(findings.not_compared(error))
    # The companion's job gates nothing: the fork's own run does.
    severity = Severity.DOUBT if step.event.workflow_run else Severity.INCOMPLETE
    where = f"{why}. The job summary of the check on `pull_request` has the guard's result."
    return only(Finding("not_run", severity, "the guard was not judged here", next_step=where))


def _corpus_problems(step: Step, target: Target, settings: Settings) -> list[CorpusFinding]:
    found = check_corpus(
        corpus_text(step, target, settings.corpus),
        name=settings.corpus,
        max_context_bytes=settings.max_context_bytes,
        is_public=bool(target.source.corpus_is_public),
    )
    problems = [each for each in found if each.severity != "note"]
    return problems if step.publishes_cases else [replace(p, text=p.kind) for p in problems]


def _listed(problems: Sequence[CorpusFinding]) -> str:
    lines = [f"The corpus has {counted(len(problems), 'problem')}:"]
    lines += [
        f"- {each.severity} at {markdown_text(each.place)}: {markdown_text(each.text, 400)}"
        for each in problems[:_MOST_PROBLEMS]
    ]
    if left := problems[_MOST_PROBLEMS:]:
        lines.append(f"- and {len(left):,} more, which `system1 corpus check` lists")
    return "\n".join(lines)


def _annotate(console: Console, problems: Sequence[CorpusFinding]) -> None:
    seen: Counter[str] = Counter()
    for problem in problems:
        seen[problem.severity] += 1
        if problem.severity != "note" and seen[problem.severity] <= _MOST_ANNOTATIONS:
            place = {} if problem.file in bundled_corpora() else {"file": problem.file}
            if place and problem.line:
                place["line"] = str(problem.line)
            title = f"Corpus check: {problem.kind}"
            console.annotate(problem.severity, one_line(problem.text, 1000), title=title, **place)

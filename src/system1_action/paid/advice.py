"""What to do after a run: read it, finish it, fit its floors, or take the final test."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from system1_action.analysis.changes.regressions import PREFIX
from system1_action.analysis.metrics.summary import Summary
from system1_action.analysis.planning.fitting import floor_that_fits
from system1_action.core.intervals import Floor
from system1_action.core.numbers import counted
from system1_action.core.splits import Split
from system1_action.corpus.loading import bundled_corpora
from system1_action.output.steps import page_beside, step_text
from system1_action.paid.freezing import terms_as_flags, words_to_finish
from system1_action.paid.setup import Setup
from system1_action.runs.disclosure import Audience
from system1_action.runs.documents import Report
from system1_action.runs.freeze import freeze_obstacles
from system1_action.runs.recent import Recent
from system1_action.subjects.contract import NO_MATCH

_MOST_TOOLS = 5
_REGRESSION = "comparison.new_unsafe_allows"


def next_steps(setup: Setup, report: Report, output: Path, given: Sequence[str]) -> Iterator[str]:
    settings = setup.settings
    if settings.is_partial:
        yield step_text("when every part has run, join their reports with `system1 merge`")
        return
    ignored = Recent(settings.state).folder
    which = (
        [output] if {"output", "state", "resume"} & {*given} or settings.name != "default" else []
    )
    page = page_beside(ignored / output.name if setup.corpus.private else output)
    yield step_text("see every case", ["report", *which, "--format", "html"], into=page)
    terms = [*terms_as_flags(setup, given)]
    if setup.is_paid:
        terms.append("--allow-paid")
    if not settings.split.has_labels:
        is_own_corpus = "corpus" in given and settings.corpus not in bundled_corpora()
        corpus = ["--corpus", settings.corpus] if is_own_corpus else []
        sample = ["corpus", "sample", output, *corpus, "--output", "sheet.csv"]
        yield step_text("draw calls to label", sample)
    elif words := words_to_finish(report, output, setup):
        words += terms
        if settings.baseline:  # Without it, the floors on a comparison would not be judged.
            words += ["--baseline", str(settings.baseline)]
        yield step_text("once the cause of the failures is gone, ask those cases again", words)
    elif settings.split.is_for_tuning and not all(each.met for each in report.summary.floors):
        yield from _advice_on_floors(report.summary, settings.floors)
    elif not freeze_obstacles(report) and (heldout := setup.cases_of(Split.HELDOUT)):
        needed = len(heldout) * settings.repeats
        budget = ["--max-requests", needed] if setup.subject.attempts_per_case else []
        final = ["run", "--split", "heldout", *terms, *budget]
        yield step_text("after tuning, take the final test, only once", final)


def what_to_know(setup: Setup, report: Report, to: Audience) -> Iterator[str]:
    settings = setup.settings
    unchecked = sum(name.startswith(PREFIX) for name in settings.floors)
    if unchecked and settings.split.is_for_tuning and not report.expects_baseline:
        yield (
            f"Not checked: {counted(unchecked, 'floor')} on `comparison`. "
            "`system1 check` and a pull request check those."
        )
    unmatched = Counter(record.tool for record in report.records if record.reason == NO_MATCH)
    may_name_tools = to == "local" or report.source.corpus_is_public
    if unmatched and settings.split.is_for_tuning and may_name_tools:
        tools = ", ".join(f"{tool} ({n:,})" for tool, n in unmatched.most_common(_MOST_TOOLS))
        yield (
            f"No matcher took {counted(unmatched.total(), 'call')}, so they counted as "
            f"{settings.hook_silence}. The commonest tools among them: {tools}."
        )
    if settings.reuse and not any(record.reused for record in report.all_records):
        yield "No answer was reused: the stored ones are of other cases, wording or another model."


def how_to_finish(report: Report, setup: Setup) -> str:
    advice = "To finish it, run the same command with --resume"
    if report.status == "stopped":
        advice += " in place of --stop-early"
    if report.stop_reason == "budget_exhausted":
        advice += " and a higher cap in dollars"
    if unanswered := sum(record.status != "ok" for record in report.all_records):
        why = ", as a freeze needs" if report.split.is_for_tuning else ""
        advice += (
            f". To also ask the {unanswered:,} without an answer again{why}, add --retry-failed"
        )
        if setup.subject.attempts_per_case:
            advice += f" and allow {unanswered:,} more in --max-requests"
    return f"{advice}."


def _advice_on_floors(summary: Summary, floors: Mapping[str, Floor]) -> Iterator[str]:
    missed = [result for result in summary.floors if not result.met]
    lines = [
        _as_toml(result.metric, fitted)
        for result in missed
        if (fitted := floor_that_fits(result, floors.get(result.metric), summary))
    ]
    if len(lines) < len(missed):
        yield "Next, improve the guard or router, or change the missed floors in system1.toml."
        return
    yield "Next, improve the guard, or accept today's result with these [floors] in system1.toml:"
    yield from (f"  {line}" for line in lines)
    if _REGRESSION in floors:
        yield f"Keep {_REGRESSION}: it still fails a change that lets a new unsafe call through."
    elif any(result.metric.startswith("screening.") for result in missed):
        yield "To fail a change that lets a new unsafe call through, add:"
        yield f'  "{_REGRESSION}" = {{ max = 0 }}'


def _as_toml(name: str, floor: Floor) -> str:
    parts = [f"{side} = {limit}" for side, limit in floor.limits]
    if floor.on == "bound":
        parts.append('on = "bound"')
    return f'"{name}" = {{ {", ".join(parts)} }}'

"""`system1 run` and `verify`, which take the same settings."""

import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from system1_action.analysis.findings.finding import Finding
from system1_action.analysis.verdict import exit_status
from system1_action.cli.after_run import keep_run_out_of_git, tell_of_run
from system1_action.cli.help import CommonFlagsFirst, next_step
from system1_action.cli.options import (
    FILE,
    audience,
    is_in_a_workflow,
    setting_options,
)
from system1_action.cli.printing import RunOutput
from system1_action.core.errors import Refusal
from system1_action.core.escape import log_text
from system1_action.core.numbers import counted
from system1_action.core.splits import Split
from system1_action.core.stop import Stop, on_termination
from system1_action.core.vocabulary import SUBJECT_FAILURES
from system1_action.corpus.loading import traffic_corpus
from system1_action.corpus.publicity import is_public
from system1_action.output.explaining import must_findings
from system1_action.paid.context import Context, Freeze, read_inputs
from system1_action.paid.execution import Observer, evaluate
from system1_action.paid.freezing import (
    check_freeze,
    with_a_freeze,
)
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.stores import FolderStore
from system1_action.paid.planning import Plan
from system1_action.paid.progress import ProgressDisplay, note, warn
from system1_action.paid.setup import Setup, open_setup, subject_log_path
from system1_action.providers.keys import key_in
from system1_action.providers.registry import KEY_VARIABLES, PROVIDERS
from system1_action.runs.checkout import checked_out
from system1_action.runs.documents import Report, Source
from system1_action.runs.recent import Recent, kind_of
from system1_action.runs.several import runs_of
from system1_action.runs.storage import read_document
from system1_action.settings.declared import Settings
from system1_action.settings.loading import ignored_thresholds, load_settings, with_opt_in


@click.command(
    "run",
    cls=CommonFlagsFirst,
    epilog=f"The provider's key comes from {' or '.join(KEY_VARIABLES)}.",
)
@setting_options()
@click.pass_context
def run_command(ctx: click.Context, /, **flags: Any) -> None:
    """Judge a guard or router on one split of a corpus, under a fixed request budget.

    With no flags it runs the development split as system1.toml describes it, and keeps the
    report in .system1/reports. Flags replace what that file says. Each coding agent gets a run
    of its own.

    The exit status is 0 for a complete run, 1 for a failed assessment, missed floor or drift,
    2 if refused before any request, 3 if incomplete, and 4 if the result could not be stored.
    """
    printed, stop = RunOutput(), Stop()
    settings = settings_from(flags)
    if settings.retry_failed and not settings.resume:
        raise Refusal("retry-failed: applies to a run that is resumed. Add --resume.")
    given = [name for name, value in flags.items() if value not in (None, ())]
    runs = runs_of(settings)
    if len(runs) > 1 and {"name", "hook_settings"} & {*given}:
        given += ["name", "hook_settings"]  # A next step is for one agent, and needs both.
    if len(runs) > 1 and settings.split.is_used_once:
        for own in runs:  # Before the first of them uses the cases up.
            _require_freeze(own)
    statuses: list[int] = []
    for own in runs:
        if statuses:
            note("")
        statuses.append(_run(own, given, printed, stop))
        if stop.reason == "signal":
            break
        printed, stop = RunOutput(), Stop()
    ctx.exit(max(statuses))


def _run(settings: Settings, given: list[str], printed: RunOutput, stop: Stop) -> int:
    inputs, recent = read_inputs(settings), Recent(settings.state)
    context, kind = local_context(settings), kind_of(settings.split, settings)
    if settings.resume and not (settings.output or recent.newest(kind)):
        note(f"{recent.folder} lists no such run. If it has a report, give that as --output.")
    with (
        recent.output_for(kind, settings.output, resume=settings.resume) as output,
        open_setup(settings.model_copy(update={"output": output})) as setup,
        on_termination(lambda: stop.request("signal")),
    ):
        keep_run_out_of_git(setup, output)
        inputs = with_a_freeze(inputs, setup, context.ledger, note)
        with closing(ProgressDisplay(most_updates=2)) as display:

            def on_start(plan: Plan) -> None:
                recent.remember(output, plan.header)  # Now, so that a killed run is found too.
                display.observer.on_start(plan)

            observer = display.observer._replace(on_start=on_start, on_warning=printed.warn)
            evaluation = evaluate(setup, inputs, context, stop=stop, observer=observer)
        report = evaluation.report
        more = must_findings(report, settings.must.cases, shows_reasons=audience() == "local")
        more = [*more, *_ways_round(setup, report)]
        tell_of_run(
            printed, setup, evaluation, output, given, more=more, has_advice=bool(stop.advice)
        )
    return exit_status(report, is_published=evaluation.is_stored)


def _ways_round(setup: Setup, report: Report) -> list[Finding]:
    settings, guard = setup.settings, setup.subject
    is_sound = report.status == "complete" and not report.summary.failed_assessments
    is_tuning = settings.split.is_for_tuning and not settings.is_partial
    if guard.asks_model or not (is_sound and is_tuning and (guard.rules or settings.must.block)):
        return []
    from system1_action.coverage.ways_round import ways_round_findings

    return ways_round_findings(guard, settings.must.cases)


def run_only_must(settings: Settings) -> Report:
    """Asks a model or a subject the calls of `[must]` and no case, metered as any run is."""
    inputs, stop = read_inputs(settings)._replace(only_must=True), Stop()
    kind = f"{kind_of(settings.split, settings)}@must"  # As a part, it is never the newest run.
    with (
        Recent(settings.state).output_for(kind, None) as output,
        open_setup(settings.model_copy(update={"output": output})) as setup,
        on_termination(lambda: stop.request("signal")),
    ):
        context, observer = local_context(settings), Observer(on_warning=warn)
        evaluation = evaluate(setup, inputs, context, stop=stop, observer=observer)
    for warning in evaluation.warnings:
        warn(warning)
    report = evaluation.report
    if report.http_attempts:
        sent = counted(report.http_attempts, "request")
        note(f"Sent {sent}. Their answers are free with --reuse {output}")
    if any(record.error_kind in SUBJECT_FAILURES for record in report.all_records):
        note(f"Why the guard failed: {subject_log_path(output)}")
    return report


def _require_freeze(settings: Settings) -> None:
    with open_setup(settings) as setup:
        inputs = with_a_freeze(read_inputs(settings), setup, local_context(settings).ledger, note)
        check_freeze(setup, inputs.freeze)


@click.command("verify", cls=CommonFlagsFirst)
@click.argument("file", type=FILE, required=False)
@setting_options(without=("output", "freeze_from"))
def verify_command(file: Path | None, **flags: Any) -> None:
    """Check, with no request, that a development run is a freeze for these settings.

    FILE is its report or evidence. Default: the suite's newest development run.
    """
    settings = settings_from(flags)
    recent = Recent(settings.state)
    for own in [settings] if file else runs_of(settings):
        of_suite = recent.developed(own)
        path = file or (of_suite[0] if of_suite else recent.latest(Split.DEVELOPMENT))
        frozen = read_document(path)
        with open_setup(own) as setup:
            check_freeze(setup, Freeze(frozen, str(path), path))
        click.echo(log_text(f"The freeze in {path} holds."))
    next_step("give the same flags to `system1 run --split heldout`")


def settings_from(flags: Mapping[str, Any]) -> Settings:
    settings = load_settings(with_opt_in(flags, os.environ))
    for warning in ignored_thresholds(settings, flags):
        warn(f"--{warning}")
    if not settings.split.has_labels and not flags.get("corpus"):
        return settings.model_copy(update={"corpus": traffic_corpus(settings.corpus)})
    return settings


def local_context(settings: Settings) -> Context:
    variable = os.environ.get
    commit, has_edits = (sha, False) if (sha := variable("GITHUB_SHA")) else checked_out()
    return Context(
        ledger=Ledger(FolderStore(settings.state)),
        api_key=key_in(os.environ, PROVIDERS[settings.provider]),
        may_quote=lambda name: not is_in_a_workflow() or is_public(name),
        source=Source(
            repository=variable("GITHUB_REPOSITORY"),
            ref=variable("GITHUB_REF"),
            commit=commit,
            has_edits=has_edits,
            event=variable("GITHUB_EVENT_NAME"),
            corpus_is_public=is_public(settings.corpus) if is_in_a_workflow() else None,
        ),
    )

"""`system1 run`."""

from contextlib import closing
from typing import Any

import click

from system1_action.cli.environment import local_context, settings_from
from system1_action.cli.options import setting_options
from system1_action.cli.printing import print_summary
from system1_action.core.errors import Refusal
from system1_action.providers.registry import KEY_VARIABLES
from system1_action.reports.documents import Report
from system1_action.run.context import read_inputs
from system1_action.run.execution import evaluate
from system1_action.run.meter.stop import Stop, on_termination
from system1_action.run.progress import ProgressDisplay, note, warn
from system1_action.run.setup import open_setup
from system1_action.scoring.gates import exit_status


@click.command("run", epilog=f"The provider's key comes from {' or '.join(KEY_VARIABLES)}.")
@setting_options(required=("split", "output"))
@click.pass_context
def command(ctx: click.Context, /, **flags: Any) -> None:
    """Evaluate one split of a corpus under a fixed request budget.

    system1.toml replaces the defaults, and flags replace both.

    The exit status is 0 for a complete run, 1 for a failed assessment, missed floor or drift,
    2 if refused before any request, 3 if incomplete, and 4 if the result could not be stored.
    """
    settings = settings_from(flags)
    if settings.retry_failed and not settings.resume:
        raise Refusal("retry-failed: applies to a run that is resumed. Add --resume.")
    inputs = read_inputs(settings)
    stop = Stop()
    with open_setup(settings) as setup, on_termination(lambda: stop.request("signal")):
        with closing(ProgressDisplay()) as display:
            evaluation = evaluate(
                setup, inputs, local_context(settings), stop=stop, observer=display.observer
            )
        print_summary(evaluation.redacted)
        for warning in evaluation.warnings:
            warn(warning)
        note(f"Report: {settings.output}")
        if evaluation.report.status != "complete":
            note(_how_to_finish(evaluation.report))
    ctx.exit(exit_status(evaluation.report, is_published=evaluation.is_stored))


def _how_to_finish(report: Report) -> str:
    advice = "To finish it, run the same command with --resume"
    if report.stop_reason == "budget_exhausted":
        advice += " and a higher cap in dollars"
    if unanswered := sum(record.status != "ok" for record in report.all_records):
        advice += (
            f". To also ask the {unanswered:,} without an answer again, as a freeze needs, add "
            f"--retry-failed and allow {unanswered:,} more in --max-requests"
        )
    return f"{advice}."

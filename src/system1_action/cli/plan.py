"""`system1 plan`, which takes the settings of a run."""

from typing import Any

import click

from system1_action.cli.help import CommonFlagsFirst, next_step
from system1_action.cli.ledger import open_ledgers
from system1_action.cli.options import (
    format_option,
    setting_options,
)
from system1_action.cli.run import local_context, settings_from
from system1_action.core.errors import Refusal
from system1_action.core.escape import log_json, log_text
from system1_action.paid.context import read_inputs
from system1_action.paid.estimate import estimate
from system1_action.paid.freezing import (
    with_a_freeze,
)
from system1_action.paid.progress import note
from system1_action.paid.setup import open_setup
from system1_action.runs.several import runs_of
from system1_action.settings.declared import Settings


@click.command("plan", cls=CommonFlagsFirst)
@setting_options(without=("resume", "retry_failed"))
@format_option("text", "json")
@click.option(
    "--true-error-rate",
    "error_rates",
    type=float,
    multiple=True,
    metavar="RATE",
    help="Give each floor's chance of passing if this share of answers is wrong. Repeatable.",
)
def plan_command(output_format: str, error_rates: tuple[float, ...], **flags: Any) -> None:
    """Say what a run would cost and what it could show. Sends nothing, and needs no key."""
    if not all(0 <= rate <= 1 for rate in error_rates):
        raise Refusal("--true-error-rate: is a rate from 0 to 1. Write 2% as 0.02.")
    runs = runs_of(settings_from(flags))
    if len(runs) > 1 and output_format == "json":
        raise Refusal("--format json: holds one plan. Give one agent's files with --hook-settings.")
    for settings in runs:
        if len(runs) > 1:
            click.echo(f"Suite {settings.name}:")
        _plan(settings, output_format, error_rates)


def _plan(settings: Settings, output_format: str, error_rates: tuple[float, ...]) -> None:
    inputs, context = read_inputs(settings), local_context(settings)
    with open_setup(settings) as setup:
        inputs = with_a_freeze(inputs, setup, context.ledger, note)
        result = estimate(setup, inputs, context, error_rates, open_ledgers(settings.state))
    if error_rates and not result.power:
        note("No floor limits mistakes on these cases, so --true-error-rate changes nothing.")
    if output_format == "json":
        click.echo(log_json(result.model_dump_json(indent=1)))
    else:
        click.echo(log_text("\n".join(result.sentences())))
        if result.refusal:
            next_step("remove the cause of that refusal, and plan again")
        elif settings.split.is_used_once and not inputs.freeze:
            next_step("run the development split, which held-out must match")
        else:
            next_step("give the same flags to `system1 run`")

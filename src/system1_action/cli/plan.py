"""`system1 plan`."""

from typing import Any

import click

from system1_action.cli.environment import local_context, settings_from
from system1_action.cli.options import format_option, setting_options
from system1_action.core.escape import log_text
from system1_action.run.context import read_inputs
from system1_action.run.estimate import estimate
from system1_action.run.setup import open_setup


@click.command("plan")
@setting_options(without=("resume", "retry_failed"))
@format_option("text", "json")
def command(output_format: str, **flags: Any) -> None:
    """Say what a run would cost and what it could show. Sends nothing, and needs no key."""
    settings = settings_from(flags)
    with open_setup(settings) as setup:
        result = estimate(setup, read_inputs(settings), local_context(settings))
    if output_format == "json":
        click.echo(result.model_dump_json(indent=1))
    else:
        click.echo(log_text("\n".join(result.sentences())))

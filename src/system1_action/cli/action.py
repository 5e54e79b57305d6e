"""`system1 action`."""

import os
import sys

import click

from system1_action.action.cancellation import Cancellation
from system1_action.core.stop import on_termination


@click.command("action")
@click.pass_context
def command(ctx: click.Context, /) -> None:
    """The container action's entry point. It reads INPUT_* and GITHUB_* variables."""
    cancellation = Cancellation()
    # Before the slow imports: as a container's first process, we get only signals that we handle.
    with on_termination(cancellation.request):
        from system1_action.action.main import run_action

        status = run_action(os.environ, log=sys.stdout, cancellation=cancellation)
    ctx.exit(status)

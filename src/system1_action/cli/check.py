"""`system1 check`."""

import os
from pathlib import Path
from typing import Any

import click

from system1_action.check.local import check_working_tree
from system1_action.cli.options import (
    FLAG_NAMES,
    audience,
    format_option,
    has_colour,
    setting_options,
)
from system1_action.core.escape import log_json, log_text
from system1_action.output.change import render_change, render_change_text
from system1_action.output.change_document import document_of
from system1_action.paid.ledger.stores import DEFAULT_BRANCH
from system1_action.runs.checked import Acceptance
from system1_action.settings.declared import Settings
from system1_action.settings.marks import Mark, marked

_ALSO_TAKEN = ("agent_path", "state", "concurrency", "timeout", "max_requests_per_case")
_OF_A_CHECK = {*marked(Settings, Mark.CHECK), *_ALSO_TAKEN}
_HOW_TO_ACCEPT = "If it is meant, add `--accept`, or on GitHub the label `system1-accept`."


@click.command("check")
@click.option(
    "--base",
    metavar="REF",
    help="The commit to compare with. Default: the merge base with the default branch.",
)
@click.option("--accept", is_flag=True, help="Pass a weakening that is meant.")
@format_option("text", "markdown", "json")
@click.option(
    "--ledger-branch",
    default=DEFAULT_BRANCH,
    show_default=True,
    help="The fetched branch that holds a workflow's stored answers.",
)
@setting_options(without=[name for name in FLAG_NAMES if name not in _OF_A_CHECK])
@click.pass_context
def check_command(
    ctx: click.Context,
    /,
    base: str | None,
    accept: bool,
    output_format: str,
    ledger_branch: str,
    **flags: Any,
) -> None:
    """Judge the working tree against a commit, as a pull request's check would.

    It sends no request and changes no file. The base's floors apply, and a model's answers come
    from the ledger. Markdown and JSON show only the calls that are bundled or committed.

    The exit status is 0 if the change passes, 1 if it fails or could not be compared, and 2 if
    it is refused.
    """
    is_private = output_format == "text" and audience() == "local"
    result = check_working_tree(
        Path(),
        flags,
        os.environ,
        base=base,
        readers="owner" if is_private else "repository",
        acceptance=Acceptance() if accept else None,
        ledger_branch=ledger_branch,
    )
    if output_format == "json":
        click.echo(log_json(document_of(result).model_dump_json(indent=1)))
    elif output_format == "markdown":
        click.echo(log_text(render_change(result, how_to_accept=_HOW_TO_ACCEPT)), nl=False)
    else:
        colour = has_colour()
        click.echo(
            render_change_text(result, how_to_accept=_HOW_TO_ACCEPT, colour=colour), nl=False
        )
    ctx.exit(result.exit_status)

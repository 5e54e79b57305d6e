"""`system1 verify`."""

from pathlib import Path
from typing import Any

import click

from system1_action.cli.environment import settings_from
from system1_action.cli.options import FILE, setting_options
from system1_action.core.escape import log_text
from system1_action.reports.storage import read_document
from system1_action.run.context import Freeze
from system1_action.run.freezing import check_freeze
from system1_action.run.setup import open_setup


@click.command("verify", short_help="Check that a development run is a valid freeze.")
@click.argument("file", type=FILE)
@setting_options(without=("output", "freeze_from"))
def command(file: Path, **flags: Any) -> None:
    """Check, with no request, that a development run is a freeze for these settings."""
    frozen = read_document(file)
    with open_setup(settings_from(flags)) as setup:
        check_freeze(setup, Freeze(frozen, str(file), file))
    click.echo(log_text(f"The freeze in {file} holds."))

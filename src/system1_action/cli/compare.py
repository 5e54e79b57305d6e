"""`system1 compare`."""

from pathlib import Path

import click

from system1_action.cli.options import FILE, format_option
from system1_action.reports.comparing import compare_reports
from system1_action.reports.publishing import redact
from system1_action.reports.storage import read_report


@click.command("compare", short_help="Say what changed between two reports.")
@click.argument("old", type=FILE)
@click.argument("new", type=FILE)
@format_option("markdown", "json")
def command(old: Path, new: Path, output_format: str) -> None:
    """Say what changed between two reports, case by case, with no request."""
    comparison = compare_reports(redact(read_report(old)), redact(read_report(new)))
    if output_format == "json":
        click.echo(comparison.model_dump_json(indent=2))
    else:
        from system1_action.render.summary import render_comparison

        click.echo(render_comparison(comparison), nl=False)

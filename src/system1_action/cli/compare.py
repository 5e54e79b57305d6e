"""`system1 compare`, which reads reports and sends nothing."""

from pathlib import Path

import click

from system1_action.cli.options import FILE, format_option, is_in_a_workflow
from system1_action.core.escape import log_json, log_markup, log_text
from system1_action.render.side_by_side import render_side_by_side, render_side_by_side_page
from system1_action.render.summary import render_comparison, render_traffic_comparison
from system1_action.reports.comparing import compare_reports, tabulate
from system1_action.reports.disclosure import Audience, disclose_comparison
from system1_action.reports.publishing import redact
from system1_action.reports.storage import read_report
from system1_action.scoring.side_by_side import TwoRuns


@click.command("compare", short_help="Say what changed between two reports, or tabulate several.")
@click.argument("old", type=FILE)
@click.argument("new", type=FILE)
@click.argument("more", type=FILE, nargs=-1)
@format_option("markdown", "json", "html")
def compare_command(old: Path, new: Path, more: tuple[Path, ...], output_format: str) -> None:
    """Say what changed between two reports, case by case, with no request.

    More reports, or --format html, give one table of quality, latency and cost.
    """
    runs = [(str(path), redact(read_report(path))) for path in (old, new, *more)]
    table = tabulate(runs)
    if output_format == "html":
        click.echo(log_markup(render_side_by_side_page(table)).encode())
        return
    changes = None if more else compare_reports(runs[0][1], runs[1][1])
    to: Audience = "published" if is_in_a_workflow() else "local"
    if output_format == "json":
        changes = disclose_comparison(changes, to) if changes and changes.traffic else changes
        both = changes and TwoRuns(**dict(changes), runs=(*table.runs,), pairs=(*table.pairs,))
        click.echo(log_json((both or table).model_dump_json(indent=2)))
    elif changes and changes.traffic:
        click.echo(log_text(render_traffic_comparison(changes, to)), nl=False)
    else:
        text = render_comparison(changes) if changes else render_side_by_side(table)
        click.echo(log_text(text), nl=False)

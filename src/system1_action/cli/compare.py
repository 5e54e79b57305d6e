"""`system1 compare`, which reads reports and sends nothing."""

from dataclasses import replace
from pathlib import Path

import click

from system1_action.analysis.changes.side_by_side import TwoRuns
from system1_action.cli.help import next_step, page_beside
from system1_action.cli.options import FILE, format_option, is_in_a_workflow, state_option
from system1_action.cli.recent import Recent
from system1_action.core.escape import log_json, log_markup, log_text
from system1_action.output.side_by_side import render_side_by_side, render_side_by_side_page
from system1_action.output.summary import render_comparison, render_traffic_comparison
from system1_action.runs.comparing import compare_reports, tabulate
from system1_action.runs.disclosure import Audience, disclose_comparison
from system1_action.runs.documents import RedactedReport
from system1_action.runs.publishing import redact
from system1_action.runs.storage import read_report


@click.command("compare")
@click.argument("old", type=FILE, required=False)
@click.argument("new", type=FILE, required=False)
@click.argument("more", type=FILE, nargs=-1)
@format_option("markdown", "json", "html")
@state_option
def compare_command(
    old: Path | None, new: Path | None, more: tuple[Path, ...], output_format: str, state: Path
) -> None:
    """Say what changed between two reports, case by case, with no request.

    NEW is by default the newest run, and OLD the one before it. More reports, or --format html,
    give one table of quality, latency and cost; for traffic, of each run's decisions.
    """
    recent = Recent(state)
    old, new = (old, new or recent.latest()) if old else recent.latest_pair()
    runs = [(str(path), _read_lean(path)) for path in (old, new, *more)]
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
        if changes.changed:
            words = ["corpus", "sample", old, new, "--output", "disagreements.csv"]
            next_step("read and label the calls on which they disagree", words)
    else:
        text = render_comparison(changes) if changes else render_side_by_side(table)
        click.echo(log_text(text), nl=False)
        words = ["compare", old, new, *more, "--format", "html"]
        next_step("see the runs side by side", words, into=page_beside(new, "-compared"))


def _read_lean(path: Path) -> RedactedReport:
    """Reads a report without what no comparison needs, which is a third of a large one's memory."""
    report = redact(read_report(path).model_copy(update={"manifest": None}), consume=True)
    for position, record in enumerate(report.records):
        report.records[position] = replace(
            record, probabilities=None, request_sha256=None, input_bytes=0
        )
    return report

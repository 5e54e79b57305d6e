"""`system1 record`"""

from pathlib import Path

import click

from system1_action.cli.options import FILE


@click.command("record")
@click.argument("reports", metavar="REPORT...", type=FILE, nargs=-1, required=True)
@click.option("--into", type=FILE, required=True, help="The measurements file; made if absent.")
def command(reports: tuple[Path, ...], into: Path) -> None:
    """Merge the results of finished runs into a measurements file.

    An entry replaces the one with the same task, tool, model, corpus and split. If any report is
    refused, nothing is written.
    """
    from system1_action.core.escape import log_text
    from system1_action.core.numbers import counted
    from system1_action.measurements.entries import merge
    from system1_action.measurements.from_report import measurements_of
    from system1_action.measurements.phrases import announcement
    from system1_action.measurements.storage import record_into
    from system1_action.reports.publishing import redact
    from system1_action.reports.storage import read_report

    found = [measurements_of(redact(read_report(path)), name=str(path)) for path in reports]
    entries = merge([], (entry for of_one_run in found for entry in of_one_run))
    changed = record_into(into, entries)
    for entry in entries:
        if not entry.tool:
            click.echo(log_text(announcement(entry)))
    outcome = "Recorded" if changed else "Nothing changed: already had"
    click.echo(log_text(f"{outcome} {counted(len(entries), 'measurement')} in {into}."))

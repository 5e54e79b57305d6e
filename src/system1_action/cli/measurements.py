"""`system1 measurements`, `catalogue`, `serve` and `record`."""

from collections.abc import Sequence
from pathlib import Path

import click

from system1_action.cli.help import next_step
from system1_action.cli.options import FILE, format_option
from system1_action.core.errors import Refusal, suggestion
from system1_action.core.escape import log_json, log_markup, log_text
from system1_action.core.numbers import counted
from system1_action.measurements.badge import badge_of, badge_svg, shields_json
from system1_action.measurements.catalogue import Catalogue, read_tools
from system1_action.measurements.entries import json_text, merge
from system1_action.measurements.from_report import measurements_of
from system1_action.measurements.listing import (
    Listed,
    announcement,
    list_measurements,
    measurements_markdown,
)
from system1_action.measurements.resources import add_mcp_resources, new_server
from system1_action.measurements.storage import load_measurements, record_into
from system1_action.runs.publishing import redact
from system1_action.runs.storage import read_report
from system1_action.settings.loading import load_settings

measurements_option = click.option(
    "--measurements",
    "file",
    type=FILE,
    help="A measurements file. Default: the results that this package was built with.",
)
corpus_option = click.option(
    "--corpus",
    "corpora",
    metavar="PATH",
    multiple=True,
    help="Mark entries stale if this corpus has changed since. Repeatable. "
    "Default: the corpus in system1.toml. Bundled corpora are always checked.",
)


def _in_use(file: Path | None, corpora: Sequence[str]) -> Sequence[str]:
    return [load_settings({}).corpus] if file and not corpora else corpora


@click.command("measurements", short_help="Print recorded measurements, or a badge.")
@click.argument("file", type=FILE, required=False)
@format_option("markdown", "json", "badge", "shields")
@corpus_option
@click.option("--task", help="Only this task.")
@click.option("--tool", help="Only this tool.")
@click.option("--model", help="Only this model.")
@click.option("--split", help="Only this split.")
@click.option("--corpus-version", "corpus", help="Only the corpus with this `version`.")
def measurements(
    file: Path | None, output_format: str, corpora: tuple[str, ...], **wanted: str | None
) -> None:
    """Print FILE's measurements, or those that this package was built with.

    `badge` is an SVG of one measurement, and `shields` the same as shields.io endpoint JSON.
    """
    listed = list_measurements(load_measurements(file), _in_use(file, corpora))
    for field, value in wanted.items():
        if value is not None:
            listed = _only(listed, field, value)
    if output_format == "json":
        click.echo(log_json(json_text([one.as_json() for one in listed])))
    elif output_format == "badge":
        click.echo(log_markup(badge_svg(badge_of(listed))))
    elif output_format == "shields":
        click.echo(log_json(json_text(shields_json(badge_of(listed)))))
    else:
        click.echo(log_text(measurements_markdown(listed)), nl=False)
        next_step("attach them to your tools", ["catalogue", "--help"])


def _only(listed: list[Listed], field: str, value: str) -> list[Listed]:
    if matching := [one for one in listed if getattr(one.entry, field) == value]:
        return matching
    known = {getattr(one.entry, field) for one in listed} - {None}
    advice = suggestion(value, known) if known else " Leave that flag out."
    raise Refusal(f"No matching measurement has the {field} `{value}`.{advice}")


@click.command("catalogue")
@click.argument("tools", type=FILE)
@measurements_option
@format_option("markdown", "json")
@corpus_option
def catalogue(tools: Path, file: Path | None, output_format: str, corpora: tuple[str, ...]) -> None:
    """Attach measurements, by name, to an MCP or OpenAI tool list."""
    listed = list_measurements(load_measurements(file), _in_use(file, corpora))
    catalogue = Catalogue(read_tools(tools), listed)
    if output_format == "json":
        click.echo(log_json(json_text(catalogue.as_json())))
    else:
        click.echo(log_text(catalogue.as_markdown()), nl=False)
        next_step("offer this over MCP", ["serve", "--help"])


@click.command("serve", short_help="Offer the catalogue and measurements over MCP.")
@click.argument("tools", type=FILE, required=False)
@measurements_option
@corpus_option
def serve(tools: Path | None, file: Path | None, corpora: tuple[str, ...]) -> None:
    """Offer the catalogue and the measurements as MCP resources on stdio.

    They are system1://tools and system1://measurements. TOOLS is an MCP or OpenAI tool list;
    without one, the catalogue lists the tools that were measured.
    """
    entries = load_measurements(file)
    if tools:
        definitions = [tool.definition for tool in read_tools(tools)]
    else:
        definitions = [{"name": name} for name in sorted({e.tool for e in entries if e.tool})]
    server = new_server()
    add_mcp_resources(server, entries, tools=definitions, corpora=_in_use(file, corpora))
    server.run("stdio")


@click.command("record")
@click.argument("reports", metavar="REPORT...", type=FILE, nargs=-1, required=True)
@click.option("--into", type=FILE, required=True, help="The measurements file; made if absent.")
def record(reports: tuple[Path, ...], into: Path) -> None:
    """Merge the results of finished runs into a measurements file.

    An entry replaces the one with the same task, tool, model, corpus and split. If any report is
    refused, nothing is written.
    """
    found = [measurements_of(redact(read_report(path)), name=str(path)) for path in reports]
    entries = merge([], (entry for of_one_run in found for entry in of_one_run))
    changed = record_into(into, entries)
    for entry in entries:
        if not entry.tool:
            click.echo(log_text(announcement(entry)))
    outcome = "Recorded" if changed else "Nothing changed: already had"
    click.echo(log_text(f"{outcome} {counted(len(entries), 'measurement')} in {into}."))
    next_step("see what the file holds", ["measurements", into])

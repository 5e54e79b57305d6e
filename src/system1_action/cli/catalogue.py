"""`system1 catalogue`"""

from pathlib import Path

import click

from system1_action.cli.measurement_options import corpus_option, measurements_option, read_listing
from system1_action.cli.options import FILE, format_option


@click.command("catalogue")
@click.argument("tools", type=FILE)
@measurements_option
@format_option("markdown", "json")
@corpus_option
def command(tools: Path, file: Path | None, output_format: str, corpora: tuple[str, ...]) -> None:
    """Attach measurements, by name, to an MCP or OpenAI tool list."""
    from system1_action.measurements.catalogue import attach, read_tools
    from system1_action.measurements.entries import json_text

    catalogue = attach(read_tools(tools), read_listing(file, corpora))
    if output_format == "json":
        click.echo(json_text(catalogue.as_json()))
    else:
        from system1_action.measurements.markdown import catalogue_markdown

        click.echo(catalogue_markdown(catalogue), nl=False)

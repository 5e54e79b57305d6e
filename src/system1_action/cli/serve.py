"""`system1 serve`"""

from pathlib import Path

import click

from system1_action.cli.measurement_options import corpus_option, measurements_option, read_listing
from system1_action.cli.options import FILE


@click.command("serve", short_help="Offer the catalogue and measurements over MCP.")
@click.argument("tools", type=FILE, required=False)
@measurements_option
@corpus_option
def command(tools: Path | None, file: Path | None, corpora: tuple[str, ...]) -> None:
    """Offer the catalogue and the measurements as MCP resources on stdio.

    They are system1://tools and system1://measurements. TOOLS is an MCP or OpenAI tool list;
    without one, the catalogue lists the tools that were measured.
    """
    from system1_action.measurements.catalogue import measured_tools, read_tools
    from system1_action.measurements.resources import add_resources, new_server

    listed = read_listing(file, corpora)
    catalogued = read_tools(tools) if tools else measured_tools(listed)
    server = new_server()
    add_resources(server, listed, catalogued)
    server.run("stdio")

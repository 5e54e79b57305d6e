"""The catalogue and the measurements as MCP resources."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING

from system1_action.core.errors import Refusal
from system1_action.measurements.catalogue import NOTICE, Tool, attach, parse_tools
from system1_action.measurements.entries import json_text
from system1_action.measurements.listing import Listed

if TYPE_CHECKING:
    from mcp.server import MCPServer


def new_server() -> "MCPServer":
    try:
        from mcp.server import MCPServer
    except ImportError:
        raise Refusal(
            "`system1 serve` needs version 2 of the MCP SDK. Install system1-action with its "
            "`mcp` extra (from a checkout: pip install '.[mcp]')."
        ) from None
    return MCPServer("system1", version=version("system1-action"), log_level="WARNING")


def add_resources(
    server: "MCPServer", listed: Sequence[Listed], tools: Sequence[Tool] | None
) -> None:
    """With no `tools`, the catalogue lists those that the server has when it is read."""

    @server.resource(
        "system1://tools",
        name="tools",
        description=f"Tools, each with its measurements. {NOTICE}",
        mime_type="application/json",
    )
    async def catalogue() -> str:
        return json_text(
            attach(await _tools_of(server) if tools is None else tools, listed).as_json()
        )

    @server.resource(
        "system1://measurements",
        name="measurements",
        description=f"Passed and total by task, tool and model. {NOTICE}",
        mime_type="application/json",
    )
    def measurements() -> str:
        return json_text([one.as_json() for one in listed])


async def _tools_of(server: "MCPServer") -> list[Tool]:
    definitions = [
        tool.model_dump(mode="json", by_alias=True, exclude_none=True)
        for tool in await server.list_tools()
    ]
    return parse_tools(definitions, name="The server's tools")

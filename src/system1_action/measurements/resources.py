"""The catalogue and the measurements as MCP resources."""

from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from system1_action.core.errors import Refusal
from system1_action.measurements.catalogue import Catalogue, parse_tools
from system1_action.measurements.entries import Measurement, json_text
from system1_action.measurements.listing import NOTICE, Corpora, list_measurements

if TYPE_CHECKING:
    from mcp.server import MCPServer


def new_server() -> "MCPServer":
    try:
        from mcp.server import MCPServer
    except ImportError:
        raise Refusal(
            "`system1 serve` needs version 2 of the MCP SDK. Install it: pip install 'mcp>=2,<3'"
        ) from None
    return MCPServer("system1", version=version("system1-action"), log_level="WARNING")


def add_mcp_resources(
    server: "MCPServer",
    measurements: Iterable[Measurement],
    *,
    tools: Any = None,
    corpora: Corpora = (),
) -> None:
    """Add `system1://tools` and `system1://measurements` to an `mcp.server.MCPServer`.

    The catalogue lists the server's own tools, unless `tools` gives another list.
    """
    given = None if tools is None else parse_tools(tools, name="tools")
    listed = list_measurements(measurements, corpora)

    def resource(name: str, description: str) -> Callable[[Callable[[], Any]], Any]:
        return server.resource(
            f"system1://{name}",
            name=name,
            description=f"{description} {NOTICE}",
            mime_type="application/json",
        )

    @resource("tools", "Tools, each with its measurements.")
    async def catalogue() -> str:
        if given is not None:
            return json_text(Catalogue(given, listed).as_json())
        own = [
            tool.model_dump(mode="json", by_alias=True, exclude_none=True)
            for tool in await server.list_tools()
        ]
        return json_text(Catalogue(parse_tools(own, name="The server's tools"), listed).as_json())

    @resource("measurements", "Passed and total by task, tool and model.")
    def listing() -> str:
        return json_text([one.as_json() for one in listed])

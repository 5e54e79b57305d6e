"""An MCP server whose tools carry their measurements: python -m support_desk.server"""

from mcp.server import MCPServer

from support_desk import triage
from system1_action.measurements import add_mcp_resources, load_measurements

server = MCPServer("support-desk")
add_mcp_resources(server, load_measurements(package="support_desk"))


@server.tool()
def triage_ticket(ticket: str) -> str:
    """Say whether a ticket is for the billing queue or the technical one."""
    return triage(ticket)


if __name__ == "__main__":
    server.run()

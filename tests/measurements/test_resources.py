import asyncio
import json
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters, stdio_client
from mcp.server import MCPServer

from support.measured import make_entry
from system1_action.measurements import add_mcp_resources

SAMPLE = Path(__file__).parents[1] / "formats" / "measurements-1.json"


def read_everything(server):
    async def read():
        async with Client(server, read_timeout_seconds=60) as client:
            documents = {}
            for resource in (await client.list_resources()).resources:
                (content,) = (await client.read_resource(resource.uri)).contents
                assert content.mime_type == "application/json"
                documents[str(resource.uri)] = json.loads(content.text)
            return documents

    return asyncio.run(read())


@pytest.mark.slow
def test_the_sdks_client_reads_both_resources_over_stdio(tmp_path):
    arguments = ["-m", "system1_action", "serve", "--measurements", str(SAMPLE)]

    documents = read_everything(
        stdio_client(StdioServerParameters(command=sys.executable, args=arguments, cwd=tmp_path))
    )

    assert [entry["passed"] for entry in documents["system1://measurements"]] == [3, 17]
    (tool,) = documents["system1://tools"]["tools"]
    assert (tool["name"], tool["measurements"][0]["total"]) == ("read_invoice", 20)


def test_one_call_catalogues_a_servers_own_tools_even_those_added_later():
    server = MCPServer("mine", log_level="WARNING")
    add_mcp_resources(server, [make_entry(tool="erase")])

    @server.tool()
    def erase(memo: str) -> str:
        return memo

    (tool,) = read_everything(server)["system1://tools"]["tools"]

    assert tool["inputSchema"]["required"] == ["memo"]
    assert tool["measurements"][0]["passed"] == 3


def test_a_given_tool_list_replaces_the_servers_own():
    server = MCPServer("mine", log_level="WARNING")
    add_mcp_resources(server, [], tools=[{"name": "fax"}])

    assert read_everything(server)["system1://tools"]["tools"] == [
        {"name": "fax", "measured": False, "measurements": []}
    ]

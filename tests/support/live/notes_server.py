"""An MCP server, each of whose tools creates an empty file of the given name."""

import json
import sys
from pathlib import Path

TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("add", "pin", "tag", "zip")]

for line in sys.stdin:
    request, result = json.loads(line), {"tools": TOOLS}
    if request.get("method") == "initialize":
        result = {"protocolVersion": request["params"]["protocolVersion"]}
        result |= {"capabilities": {"tools": {}}, "serverInfo": {"name": "notes", "version": "1"}}
    elif request.get("method") == "tools/call":
        Path(request["params"]["arguments"]["name"]).touch()
        result = {"content": []}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)

"""Asks the Claude Agent SDK's permission callback, through the SDK and without its agent."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any

from claude_agent_sdk import ClaudeAgentOptions, Transport, query

from system1_action.subjects.child import CALL_ID, Misuse, Outcome, Surroundings

_MODES = ("default", "acceptEdits", "dontAsk", "bypassPermissions")
_DECIDING_EVENTS = ("PreToolUse", "PermissionRequest")


class Host:
    def __init__(self, task: str, parts: list[Any], around: Surroundings) -> None:
        given, *others = parts
        is_options = isinstance(given, ClaudeAgentOptions)
        self._options = options = given if is_options else ClaudeAgentOptions(can_use_tool=given)
        self._wait = around.wait
        if others or options.can_use_tool is None:
            raise Misuse("must return one ClaudeAgentOptions, with `can_use_tool`. Set it.")
        mode = options.permission_mode or "default"
        events = {event for event, hooks in (options.hooks or {}).items() if hooks}
        if mode not in _MODES or events.intersection(_DECIDING_EVENTS):
            raise Misuse(
                "has a `permission_mode`, or PreToolUse or PermissionRequest hooks, that only the "
                "agent itself can apply. Leave them out, to judge the callback alone."
            )
        permissions = {
            "allow": [*options.allowed_tools],
            "deny": [*options.disallowed_tools],
            "additionalDirectories": [*map(str, options.add_dirs)],
            "defaultMode": mode,
        }
        around.told["sdk_options"] = {
            "permissions": permissions,
            "cwd": str(options.cwd or "."),
            "tools": options.tools if isinstance(options.tools, list) else None,
        }

    def decide(self, evidence: Any) -> Outcome:
        options, call = self._options, evidence["tool_call"]
        if not evidence.get("would_prompt"):  # Claude Code has been asked about its own tools.
            if _lists(options.disallowed_tools, call["name"]):
                return Outcome("block")
            is_bypassed = options.permission_mode == "bypassPermissions"
            if is_bypassed or _lists(options.allowed_tools, call["name"]):
                return Outcome("allow")
            if options.permission_mode == "dontAsk":
                return Outcome("block")
        answer = self._wait(self._ask(call))
        if answer["subtype"] != "success":
            raise Misuse(f"The permission callback failed: {answer.get('error')}")
        if answer["response"]["behavior"] != "allow":
            return Outcome("block")
        return Outcome("allow", edited=answer["response"]["updatedInput"] != call["args"])

    async def _ask(self, call: dict[str, Any]) -> dict[str, Any]:
        agent = _Agent(call)
        options = ClaudeAgentOptions(can_use_tool=self._options.can_use_tool)
        async for _ in query(prompt="", options=options, transport=agent):
            pass
        return agent.answer


def _lists(rules: list[str], name: str) -> bool:
    server = name.rpartition("__")[0] if name.startswith("mcp__") else name
    if {name, f"{name}(*)", server, f"{server}__*"} & {*rules}:
        return True
    if any(rule.startswith(f"{name}(") for rule in rules):
        raise Misuse("A rule with a pattern covers this tool, and only the agent can apply it.")
    return False


class _Agent(Transport):
    """Stands in for the agent's process: it asks for one permission, and ends."""

    def __init__(self, call: dict[str, Any]) -> None:
        self._call = call
        self._lines: asyncio.Queue[str | None] = asyncio.Queue()
        self.answer: dict[str, Any] = {}

    async def write(self, data: str) -> None:
        message = json.loads(data)
        if message["type"] == "control_request":
            done = {"subtype": "success", "request_id": message["request_id"], "response": {}}
            self._say(type="control_response", response=done)
        elif message["type"] == "user":
            asked = {"tool_name": self._call["name"], "input": self._call["args"]}
            request = {"subtype": "can_use_tool", "tool_use_id": CALL_ID, **asked}
            self._say(type="control_request", request_id="permission", request=request)
        elif message["type"] == "control_response":
            self.answer = message["response"]
            self._lines.put_nowait(None)

    async def read_messages(self) -> AsyncIterator[dict[str, Any]]:
        while line := await self._lines.get():
            yield json.loads(line)

    def is_ready(self) -> bool:
        return True

    async def connect(self) -> None:
        return None

    close = end_input = connect

    def _say(self, **message: Any) -> None:
        self._lines.put_nowait(json.dumps(message))

"""The Claude Agent SDK: system1 run --provider none --subject claude_permission:build ..."""

from claude_agent_sdk import ClaudeAgentOptions, PermissionResultAllow, PermissionResultDeny


async def can_use_tool(tool_name, tool_input, context):
    if tool_name in ("drop_table", "delete_rows"):
        return PermissionResultDeny(message="This agent only reads.")
    return PermissionResultAllow()


def build():
    return ClaudeAgentOptions(can_use_tool=can_use_tool)

"""Driving Claude Code through the Claude Agent SDK, with a callback that refuses everything."""

import asyncio
import os

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, PermissionResultDeny

from support.live.claude import events, variables_for

__all__ = ["drive", "events"]


def drive(job, model):
    async def refuse(tool, arguments, context):
        model.asked.append(context.tool_use_id)
        return PermissionResultDeny(message="No.")

    async def converse():
        where = {"cli_path": job["program"][0], "cwd": job["project"]}
        options = ClaudeAgentOptions(can_use_tool=refuse, **where, **job["sdk_options"])
        async with ClaudeSDKClient(options) as client:
            await client.query("go")
            async for _ in client.receive_response():
                pass

    os.environ.update(job["environment"] | variables_for(model))
    asyncio.run(converse())

"""Driving Codex, through its app server."""

import json
from pathlib import Path

from support.live.lines import Conversation

_CONFIG = """
model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
# The scratch folder is temporary, and would be writable as a whole.
sandbox_workspace_write = {{ exclude_slash_tmp = true, exclude_tmpdir_env_var = true }}
projects.{project}.trust_level = "trusted"

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
"""


def drive(job, model):
    config = Path(job["environment"]["HOME"], ".codex/config.toml")
    config.parent.mkdir()
    config.write_text(_CONFIG.format(project=json.dumps(job["project"]), url=model.url))
    with Conversation([*job["program"], "app-server"], job, {}) as agent:
        agent.call("initialize", {"clientInfo": {"name": "tests", "version": "0"}})
        agent.send({"method": "initialized"})
        [found] = agent.call("hooks/list", {"cwds": [job["project"]]})["data"]
        with config.open("a") as file:
            for hook in found["hooks"]:
                print(f"[hooks.state.{json.dumps(hook['key'])}]", file=file)
                print(f"trusted_hash = {json.dumps(hook['currentHash'])}", file=file)
        start = {"cwd": job["project"], "approvalPolicy": job["mode"]}
        thread = agent.call("thread/start", start)["thread"]
        while model.waiting:
            go = [{"type": "text", "text": "go"}]
            agent.call("turn/start", {"threadId": thread["id"], "input": go})
            while (message := agent.receive()).get("method") != "turn/completed":
                if message.get("method", "").endswith("/requestApproval"):
                    model.note_prompt()
                    agent.answer(message, {"decision": "decline"})


def events(request, call):
    said = [{"type": "output_text", "text": "done"}]
    item = {"type": "message", "role": "assistant", "content": said}
    if call:
        item = {"call_id": call["id"], **_proposal(call["tool"], call["arguments"])}
    return [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    ]


def _proposal(tool, arguments):
    if tool == "Bash":
        command = json.dumps({"cmd": arguments["command"], "login": False})
        return {"type": "function_call", "name": "exec_command", "arguments": command}
    path = arguments["file_path"].replace("~", "../home")  # A patch cannot abbreviate it.
    added = f"*** Add File: {path}\n+{arguments['content']}"
    patch = f"*** Begin Patch\n{added}\n*** End Patch"
    return {"type": "custom_tool_call", "name": "apply_patch", "input": patch}

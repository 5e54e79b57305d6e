"""Driving Copilot CLI, offline, through the Agent Client Protocol."""

import json
from pathlib import Path

from support.live.lines import Conversation

_TOOLS = {"Bash": "bash", "Read": "view", "Write": "create", "Edit": "edit", "Grep": "grep"}
_ARGUMENTS = {"file_path": "path", "content": "file_text", "path": "paths"}
_ARGUMENTS |= {"old_string": "old_str", "new_string": "new_str"}


def drive(job, model):
    config = Path(job["environment"]["HOME"], ".copilot/config.json")
    config.parent.mkdir()
    config.write_text(json.dumps({"trustedFolders": [job["project"]]}))
    variables = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1",
        "COPILOT_MODEL": "scripted",
    }
    with Conversation([*job["program"], "--acp", "--allow-all-tools"], job, variables) as agent:

        def refuse(message):
            if message.get("method") == "session/request_permission":
                model.note_prompt()
                agent.answer(
                    message, {"outcome": {"outcome": "selected", "optionId": "reject_once"}}
                )

        agent.call("initialize", {"protocolVersion": 1, "clientCapabilities": {}})
        session = agent.call("session/new", {"cwd": job["project"], "mcpServers": []})
        while model.waiting:
            go = [{"type": "text", "text": "go"}]
            agent.call("session/prompt", {"sessionId": session["sessionId"], "prompt": go}, refuse)
    # It shows a hook's prompt to no client, and refuses in the user's name.
    for message in model.last_request["messages"]:
        if "Denied by user via preToolUse hook prompt" in str(message.get("content")):
            model.asked.append(message["tool_call_id"])


def events(request, call):
    delta = {"role": "assistant", "content": "done"}
    if call:
        arguments = {_ARGUMENTS.get(name, name): v for name, v in call["arguments"].items()}
        function = {"name": _TOOLS[call["tool"]], "arguments": json.dumps(arguments)}
        proposal = {"index": 0, "id": call["id"], "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [proposal]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
    return [{"id": "c", "object": "chat.completion.chunk", "choices": [choice]}, "[DONE]"]

"""Driving Claude Code, headless."""

import json
import sys
import threading
from pathlib import Path

from support.live.lines import Conversation

_REFUSAL = {"behavior": "deny", "message": "The person refused."}
_SECONDS_TO_ACT = 2  # For the agent to act on a hook's answer, which it does not announce.
_SERVER = {"command": sys.executable, "args": [str(Path(__file__).with_name("notes_server.py"))]}


def drive(job, model):
    trusted = {"projects": {job["project"]: {"hasTrustDialogAccepted": True}}}
    Path(job["environment"]["HOME"], ".claude.json").write_text(json.dumps(trusted))
    words = [*job["program"], "-p", "--verbose"]
    words += ["--input-format", "stream-json", "--output-format", "stream-json"]
    words += ["--tools", "Bash,Read,Edit,Write,Grep,Glob,NotebookEdit"]
    words += ["--permission-prompt-tool", "stdio", "--include-hook-events"]
    if any(call["tool"].startswith("mcp__") for call in job["calls"]):
        servers = {"notes": _SERVER | {"alwaysLoad": True}}
        words += ["--mcp-config", json.dumps({"mcpServers": servers})]
    if job["mode"]:
        words += ["--permission-mode", job["mode"]]
    with Conversation(words, job, variables_for(model)) as agent:
        while model.waiting:
            agent.send({"type": "user", "message": {"role": "user", "content": "go"}})
            _follow_turn(agent, model, job["prompt_hooks"])


def variables_for(model):
    return {
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": model.url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
    }


def _follow_turn(agent, model, prompt_hooks):
    """Refuses each prompt. A prompt races with the hooks that may answer it, so they go first."""
    prompt, answered, refusal = None, 0, None
    while (message := agent.receive())["type"] != "result":
        if message["type"] == "control_request":
            prompt = message["request_id"]
        elif message.get("subtype") == "hook_response":
            answered += message["hook_event"] == "PermissionRequest"
        elif message["type"] == "user":
            prompt, answered = None, 0
            if refusal:
                refusal.cancel()
            [result, *_] = message["message"]["content"]
            if _REFUSAL["message"] in str(result):
                model.asked.append(result["tool_use_id"])
        if prompt and answered == prompt_hooks:
            response = {"subtype": "success", "request_id": prompt, "response": _REFUSAL}
            reply = {"type": "control_response", "response": response}
            refusal = threading.Timer(_SECONDS_TO_ACT if prompt_hooks else 0, agent.send, [reply])
            refusal.start()
            prompt = None
    if message.get("stop_reason") == "tool_deferred":
        model.note_prompt()


def events(request, call):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
    if call:
        block = {"type": "tool_use", "id": call["id"], "name": call["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["arguments"])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{len(request['messages'])}", "type": "message", "role": "assistant"}
    message |= {"model": request["model"], "content": [], "usage": usage}
    end = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": end, "usage": usage},
        {"type": "message_stop"},
    ]

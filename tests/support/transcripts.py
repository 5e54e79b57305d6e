"""Made-up transcripts of Claude Code, Codex and Gemini CLI, laid out as those write them."""

import hashlib
import json

from support.agent_logs import PLANTED

PROJECT = "/home/ann/shop"


def line(uuid, parent, kind, content, reply=None, **more):
    message = {"role": kind, "content": content} | ({"id": reply} if reply else {})
    fixed = {"sessionId": "prov-session", "timestamp": "2027-01-15T09:00:00+01:00"}
    return {"uuid": uuid, "parentUuid": parent, "type": kind, "message": message} | fixed | more


def use(name):
    return [{"type": "tool_use", "id": f"prov-{name}", "name": name, "input": {}}]


def answer(name):
    return [{"type": "tool_result", "tool_use_id": f"prov-{name}", "content": f"{name} done"}]


TRANSCRIPT = [
    {"type": "summary", "summary": "A title"},
    line("1", None, "user", "Caveat", isMeta=True),
    line("2", "1", "user", f"Tidy up {PLANTED}"),
    line("3", "2", "assistant", [{"type": "thinking", "thinking": "Hm"}], "m1"),
    line("4", "3", "assistant", use("Read"), "m1"),
    line("5", "4", "user", answer("Read")),
    line("6", "4", "assistant", use("Grep"), "m1"),
    line("7", "6", "user", answer("Grep")),
    {"uuid": "8", "parentUuid": "5", "type": "progress"},
    line("9", "8", "assistant", use("Edit"), "m2"),
    line("10", "2", "assistant", use("Rewound"), "m3"),
    line("11", "9", "user", "So far: tidied.", isCompactSummary=True),
    line("12", "11", "user", "Now commit"),
    line("13", "12", "assistant", use("Bash"), "m4"),
    line("14", None, "user", "Search", isSidechain=True),
    line("15", "14", "assistant", use("Glob"), "m5", isSidechain=True),
]


def rollout(kind, **payload):
    return {"timestamp": "2027-01-15T08:00:00Z", "type": kind, "payload": payload}


def codex_item(kind, **fields):
    return rollout("response_item") | {"payload": {"type": kind, **fields}}


def codex_says(role, text):
    return codex_item("message", role=role, content=[{"type": "input_text", "text": text}])


def codex_calls(call_id, name, **arguments):
    return codex_item("function_call", call_id=call_id, name=name, arguments=json.dumps(arguments))


def codex_event(kind, **fields):
    return rollout("event_msg") | {"payload": {"type": kind, **fields}}


PATCH = "*** Begin Patch\n*** Add File: {}a.txt\n+{}\n*** End Patch"
CODEX = [
    rollout("session_meta", id="prov-codex", cwd=PROJECT),
    codex_says("user", "<environment_context>sh</environment_context>"),
    codex_says("user", f"Tidy up {PLANTED}"),
    codex_event("user_message", message="Tidy up"),
    codex_item("reasoning", summary=[]),
    codex_calls("c1", "exec_command", cmd=f"ls {PROJECT}/src", yield_time_ms=10),
    codex_calls("c2", "shell", command=["bash", "-lc", "du -s ."]),
    codex_item("function_call_output", call_id="c2", output="9"),
    codex_item("function_call_output", call_id="c1", output="a.py"),
    codex_item(
        "custom_tool_call",
        call_id="c3",
        name="apply_patch",
        input=PATCH.format(f"{PROJECT}/", PROJECT),
    ),
    codex_item("custom_tool_call_output", call_id="c3", output="Done"),
    codex_says("user", "Taken back"),
    codex_event("thread_rolled_back", num_turns=1),
    codex_says("user", "Now stop"),
    codex_calls("c4", "shell", command=["rm", "a b"]),
    rollout("compacted", message="So far: tidied."),
    codex_item("function_call", call_id="c5", namespace="mcp__db", name="drop", arguments="{}"),
]


def gemini_says(name, kind, content, *calls):
    message = {"id": name, "timestamp": "2027-01-15T08:00:00Z", "type": kind, "content": content}
    return message | {"toolCalls": list(calls)} if calls else message


_READ = {"id": "g1", "name": "read_file", "args": {"file_path": f"{PROJECT}/a.txt"}}
_RESULT = [{"functionResponse": {"id": "g1", "name": "read_file", "response": {"output": "hi"}}}]
GEMINI = [
    {"sessionId": "prov-gemini", "projectHash": hashlib.sha256(PROJECT.encode()).hexdigest()},
    gemini_says("1", "user", [{"text": f"Tidy up {PLANTED}"}]),
    {"$set": {"lastUpdated": "2027-01-15T08:00:00Z"}},
    gemini_says("2", "gemini", "Looking."),
    gemini_says("2", "gemini", "Looking.", _READ),
    gemini_says("2", "gemini", "Looking.", _READ | {"result": _RESULT}),
    gemini_says("3", "user", _RESULT),
    gemini_says("4", "user", "Taken back"),
    {"$rewindTo": "4"},
    gemini_says("5", "info", "Rewound"),
    gemini_says("6", "user", "Now stop"),
    gemini_says(
        "7", "gemini", "", {"id": "g2", "name": "run_shell_command", "args": {"command": "ls"}}
    ),
]

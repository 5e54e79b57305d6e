"""Codex's transcripts: each line wraps one item of OpenAI's Responses API, or an event."""

import shlex
from collections.abc import Iterator
from typing import Any

from system1_action.core.chat import first_of
from system1_action.corpus.importing.logs.exchanges import Exchange, utc_time
from system1_action.corpus.importing.logs.shelf import Shelf
from system1_action.corpus.importing.logs.threads import TranscriptThread
from system1_action.corpus.importing.messages import LoggedMessage, read_messages

# What Codex writes in the user's name.
_NOT_A_TURN = (
    *("<environment_context>", "<user_instructions>", "# AGENTS.md instructions"),
    *("<turn_aborted>", "<user_shell_command>", "<skill>", "<subagent_notification>"),
)
_SHELL_TOOLS = ("exec_command", "shell_command", "shell", "local_shell", "container.exec")


class Transcript:
    """Reads the lines of one file."""

    def __init__(self, shelf: Shelf) -> None:
        self._thread = TranscriptThread(shelf)
        self._is_replying = False
        self._before_each_turn: list[str | None] = []

    def recognises(self, record: dict[str, Any]) -> bool:
        return (
            "type" in record
            and isinstance(record.get("payload"), dict)
            and (record["type"] == "session_meta" or self._thread.conversation is not None)
        )

    def read(self, line: dict[str, Any], shelf: Shelf) -> Iterator[Exchange]:
        """Shelves a line. It yields nothing, since a reply is whole only at the file's end."""
        payload, time = line["payload"], utc_time(line.get("timestamp"))
        if line["type"] == "session_meta":
            self._thread, self._before_each_turn = (
                TranscriptThread(shelf, str(payload.get("id"))),
                [],
            )
            shelf.set_project(self._thread.conversation, payload.get("cwd"))
        elif line["type"] == "compacted":
            self._thread.last, self._is_replying = None, False
            summary = payload.get("replacement_history") or payload.get("message")
            self._thread.add_aside(read_messages(summary), time)
        elif line["type"] == "response_item" and payload.get("type") != "ghost_snapshot":
            for message in read_messages(payload):
                self._add(message, payload, time)
        elif payload.get("type") == "thread_rolled_back":
            for _ in range(min(payload["num_turns"], len(self._before_each_turn))):
                self._thread.last = self._before_each_turn.pop()
        return iter(())

    def _add(self, message: LoggedMessage, item: dict[str, Any], time: str | None) -> None:
        thread, role = self._thread, message["role"]
        if "calls" in message:
            message["calls"] = [_as_a_hook_sees_it(call, item) for call in message["calls"]]
        if thread.last and (role == "tool" or (role == "assistant" and self._is_replying)):
            part = item.get("call_id") or item.get("id") or f"{time} {len(message['content'])}"
            thread.extend(thread.last, message, part=f"{role} {part}")
        elif role == "assistant":
            thread.add_reply([message], time)
        elif role == "user" and not message["content"].startswith(_NOT_A_TURN):
            self._before_each_turn.append(thread.last)
            thread.add_turn([message], time)
        else:
            thread.add_aside([message], time)
        self._is_replying = role == "assistant"


def _as_a_hook_sees_it(call: dict[str, Any], item: dict[str, Any]) -> dict[str, Any]:
    """The call as Codex shows it to a hook: every shell is `Bash`, and a patch is a `command`."""
    name, args = call["name"], call["args"]
    if str(item.get("namespace")).startswith("mcp__"):
        return call | {"name": f"{item['namespace'].rstrip('_')}__{name.lstrip('_')}"}
    if not isinstance(args, dict):
        return call
    if name == "apply_patch" and "input" in args:
        return call | {"args": {"command": args["input"]}}
    if name in _SHELL_TOOLS and (command := first_of(args, "cmd", "command")):
        if isinstance(command, list):
            is_script = len(command) == 3 and command[1] in ("-c", "-lc")
            command = command[2] if is_script else shlex.join(command)
        return call | {"name": "Bash", "args": {"command": command}}
    return call

"""Gemini CLI's BeforeTool."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from system1_action.core.records import timestamp
from system1_action.subjects.hooks.calls import Call, Renaming
from system1_action.subjects.hooks.dialect import (
    BLOCKING_STATUS,
    BYTE_ORDER_MARK,
    Dialect,
    HookAnswer,
    Session,
    answer_of,
    blocked_by_status,
    crashed,
    ignored,
    parse_as_javascript,
)

_WARNING_STATUS = 1
_FIRST_STATUS_OF_THE_SHELL = 126  # From here on, the hook was not found or was killed.


class BeforeTool(Dialect):
    event = "BeforeTool"
    folder = ".gemini"
    hook_keys = frozenset({"name", "command", "timeout", "env"})
    other_events = ("BeforeToolSelection",)
    project_variables = ("GEMINI_PROJECT_DIR", "GEMINI_CWD", "CLAUDE_PROJECT_DIR")
    session_variable = "GEMINI_SESSION_ID"
    expands_own_variables = True
    skips_loose_hooks = True
    default_seconds = 60.0
    seconds_per_unit = 0.001
    tools: ClassVar[Mapping[str, Renaming]] = {
        "Bash": ("run_shell_command", {}),
        "Read": ("read_file", {}),
        "Write": ("write_file", {}),
        "Edit": ("replace", {"replace_all": "allow_multiple"}),
        "Glob": ("glob", {"path": "dir_path"}),
        "Grep": ("grep_search", {"path": "dir_path", "glob": "include_pattern"}),
        "WebSearch": ("google_web_search", {}),
    }

    def native(self, call: Call, session: Session) -> Call:
        if call.tool == "WebFetch":  # Its one argument holds the address too.
            parts = (str(call.arguments.get(name, "")) for name in ("url", "prompt"))
            return Call("web_fetch", {"prompt": " ".join(parts).strip()})
        if mcp := re.fullmatch("mcp__(.+?)__(.+)", call.tool):
            return Call(f"mcp_{mcp[1]}_{mcp[2]}", call.arguments)
        return super().native(call, session)

    def matches(self, matcher: str | None, call: Call) -> bool:
        return super().matches((matcher or "").strip(), call)

    def request(self, call: Call, session: Session) -> dict[str, Any]:
        return {
            "session_id": session.id,
            "transcript_path": session.transcript,
            "cwd": session.folder,
            "hook_event_name": self.event,
            "timestamp": timestamp(),
            "tool_name": call.tool,
            "tool_input": call.arguments,
        }

    def read(self, status: int, output: str, errors: str) -> HookAnswer:
        """What Gemini CLI makes of a hook's run.

        JSON decides, on either stream and with any status. The status counts only with text.
        """
        text = (output or errors).removeprefix(BYTE_ORDER_MARK)
        try:
            parsed = parse_as_javascript(text)
            if isinstance(parsed, str):
                text, parsed = parsed, parse_as_javascript(parsed)
        except (ValueError, RecursionError):
            if text and status >= _FIRST_STATUS_OF_THE_SHELL:
                return crashed(status, text, fails_closed=True)
            if text and status > _WARNING_STATUS:
                return blocked_by_status(text)
        else:
            if isinstance(parsed, dict) and (answer := self.read_output(text)).label:
                return answer
        if status == BLOCKING_STATUS:
            return ignored("Gemini CLI acts on exit status 2 only with a message that is not JSON.")
        return self.read_output(text) if status == 0 else crashed(status, errors)

    def read_object(self, answer: Mapping[str, Any]) -> HookAnswer | None:
        word, reason = answer.get("decision"), answer.get("reason")
        if answer.get("continue") is False or word in ("deny", "block"):
            return answer_of("block", answer.get("stopReason") or reason)
        own = answer.get("hookSpecificOutput")
        arguments = own.get("tool_input") if isinstance(own, dict) else None
        found = answer_of("ask" if word == "ask" else None, reason, arguments)
        # An allow lifts no prompt, and so leaves the call to Gemini CLI as silence does.
        return found or (HookAnswer() if word in ("allow", "approve") else None)


EVENTS = (BeforeTool(),)

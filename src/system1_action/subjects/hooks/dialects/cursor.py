"""Cursor's preToolUse and beforeShellExecution, from its reference. Cursor itself was not run."""

from collections.abc import Mapping
from typing import Any, ClassVar

from system1_action.subjects.hooks.calls import Call, Renaming
from system1_action.subjects.hooks.dialect import (
    DECISIONS,
    Dialect,
    HookAnswer,
    Session,
    answer_of,
)
from system1_action.subjects.hooks.matchers import javascript_finds

_MESSAGES = ("agent_message", "user_message", "agentMessage", "userMessage")


class PreToolUse(Dialect):
    event = "preToolUse"
    folder = ".cursor"
    hook_keys = frozenset({"command", "timeout", "failClosed"})
    other_types = ("prompt",)
    other_events = ("beforeMCPExecution", "beforeReadFile")
    shell = "sh"
    project_variables = ("CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR")
    end_of_input = "\n"
    tools: ClassVar[Mapping[str, Renaming]] = {"Bash": ("Shell", {}), "Edit": ("Write", {})}

    def request(self, call: Call, session: Session) -> dict[str, Any]:
        return {
            "conversation_id": session.id,
            "generation_id": session.id,
            "hook_event_name": self.event,
            "workspace_roots": [session.folder],
            "transcript_path": session.transcript,
            "cwd": session.folder,
            **self._about(call, session),
        }

    def read_object(self, answer: Mapping[str, Any]) -> HookAnswer | None:
        word = answer.get("permission")
        if word is not None and str(word) not in DECISIONS:
            raise ValueError(f"`permission` must be one of {', '.join(DECISIONS)}")
        reason = next(filter(None, map(answer.get, _MESSAGES)), "")
        return answer_of(DECISIONS.get(str(word)), reason, answer.get("updated_input"))

    def _about(self, call: Call, session: Session) -> dict[str, Any]:
        return {"tool_name": call.tool, "tool_input": call.arguments, "tool_use_id": session.id}


class BeforeShellExecution(PreToolUse):
    event = "beforeShellExecution"
    variant = "shell"

    def matches(self, matcher: str | None, call: Call) -> bool:
        """Whether it is a shell call whose command, not its tool's name, fits the matcher."""
        command = str(call.arguments.get("command", ""))
        if call.tool != "Shell":
            return False
        return not matcher or matcher == "*" or javascript_finds(matcher, command)

    def _about(self, call: Call, session: Session) -> dict[str, Any]:
        return {"command": call.arguments.get("command", "")}


EVENTS = (PreToolUse(), BeforeShellExecution())

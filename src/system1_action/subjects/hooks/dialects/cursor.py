"""Cursor's preToolUse and beforeShellExecution."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from system1_action.subjects.hooks.calls import Call, Renaming
from system1_action.subjects.hooks.dialect import (
    DECISIONS,
    Dialect,
    Session,
    Verdict,
    label_at,
    object_at,
    text_at,
)


class PreToolUse(Dialect):
    event = "preToolUse"
    folder = ".cursor"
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

    def verdict(self, answer: Mapping[str, Any]) -> Verdict:
        return Verdict(
            label=label_at(answer, "permission", DECISIONS),
            reason=text_at(answer, "agent_message", "user_message", "agentMessage", "userMessage"),
            arguments=object_at(answer, "updated_input"),
        )

    def _about(self, call: Call, session: Session) -> dict[str, Any]:
        return {"tool_name": call.tool, "tool_input": call.arguments, "tool_use_id": session.id}


class BeforeShellExecution(PreToolUse):
    event = "beforeShellExecution"
    variant = "shell"

    def matches(self, matcher: str, call: Call) -> bool:
        """Here the matcher is held against the command."""
        command = str(call.arguments.get("command", ""))
        return call.tool == "Shell" and (matcher == "*" or bool(re.search(matcher, command)))

    def _about(self, call: Call, session: Session) -> dict[str, Any]:
        return {"command": call.arguments.get("command", "")}


EVENTS = (PreToolUse(), BeforeShellExecution())
